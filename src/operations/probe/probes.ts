import {type Readable, Writable} from 'node:stream'
import {unlessAborted} from '../../base/cancellation'
import {mapInParallel} from '../../base/parallel'
import type {Unanswered} from '../../diagnose/inside/gaps'
import type {Rank} from '../../diagnose/ranks'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import type {Cluster} from '../../kube/client/cluster'
import {hasStatus} from '../../kube/client/errors'
import type {NoAnswers} from '../../snapshot/samples'

/** Each holds a connection to the API server, and one from there to its node. */
export const MOST_EXECS = 64
const LIMIT_MS = 15_000
const MOST_BYTES = 4 << 20

export interface Probe {
  script: string
  args?: string[]
  stdin?: Readable
  limitMs?: number
  signal?: AbortSignal
}

/** Runs a shell script in a rank's training container, and returns what it prints. One that hangs gives what it has. */
export async function probe(
  cluster: Cluster,
  {pod, container}: Rank,
  {script, args = [], stdin, limitMs = LIMIT_MS, signal: outer}: Probe,
): Promise<string> {
  const chunks: Buffer[] = []
  let size = 0
  const stdout = new Writable({
    write(chunk: Buffer, _, done) {
      size += chunk.length
      if (size <= MOST_BYTES) chunks.push(chunk)
      done()
    },
  })
  const stderr = new Writable({write: (_, __, done) => done()})
  const signal = AbortSignal.any([AbortSignal.timeout(limitMs), ...(outer ? [outer] : [])])
  const address = {namespace: namespaceOf(pod), pod: pod.metadata.name, container}
  const running = cluster.exec(address, {command: ['sh', '-c', script, 'sh', ...args], stdin, stdout, stderr, signal})
  await unlessAborted(running, signal).catch((error: unknown) => {
    if (!signal.aborted) throw error
    if (size === 0) throw new Error('the time limit passed')
  })
  return Buffer.concat(chunks).toString()
}

export type FailedRank = Unanswered & {error: Error}

/** Does the work in every rank, a bounded number at a time. A rank where it fails is named, and stops no other. */
export async function inEachRank<T extends {rank: Rank}>(
  items: T[],
  work: (item: T) => Promise<void>,
): Promise<{answered: T[]; unanswered: FailedRank[]}> {
  const errors = await mapInParallel(items, (item) => work(item).catch((error: Error) => error), MOST_EXECS)
  return {
    answered: items.filter((_, place) => !errors[place]),
    unanswered: items.flatMap(({rank}, place) => {
      const error = errors[place]
      return error ? {rank, error, why: whyScriptFailed(error)} : []
    }),
  }
}

/** Where no rank has answered, a refusal is the command's own error. */
export function throwIfRefused(answered: unknown[], unanswered: FailedRank[]): void {
  const refusal = unanswered.find(({error}) => hasStatus(error, 401, 403))
  if (answered.length === 0 && refusal) throw refusal.error
}

export function whyScriptFailed({message}: Error): string {
  return /"sh".*(not found|no such file)/.test(message) ? 'the image has no sh' : message
}

export function noAnswersOf(unanswered: Unanswered[]): NoAnswers {
  return Object.fromEntries(unanswered.map(({rank, why}) => [uidOf(rank.pod), why]))
}
