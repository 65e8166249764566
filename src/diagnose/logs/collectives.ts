import {type Group, groupsOf} from '../../base/groups'
import {highest} from '../../base/sums'
import type {Line} from './untangle'

/** Where one process stood in its process group when a collective timed out. */
export interface Collective {
  globalRank: number
  group: string
  /** The number of the last collective that it had entered. */
  entered: number
  /** The collective that it timed out in, with its size. */
  operation?: string
}

const TIMED_OUT =
  /collective operation timeout: WorkNCCL\(SeqNum=(\d{1,12}), OpType=(\w{1,40})(?:, NumelIn=(\d{1,15}))?/
const ENQUEUED = /last enqueued (?:NCCL )?work: (-?\d{1,12})/i
const GROUP = /\[PG (?:ID \d{1,6} PG GUID )?(\w{1,40})/

/** A process may be in several groups. Of each process, the one that it spoke of first. */
export function collectivesIn(lines: Line[]): Collective[] {
  const byRank = new Map<number, Partial<Collective>>()
  for (const {text, globalRank} of lines) {
    if (globalRank === undefined || !/NCCL|enqueued/.test(text)) continue
    const [, sequence, type, size] = TIMED_OUT.exec(text) ?? []
    const enqueued = ENQUEUED.exec(text)?.[1]
    if (!sequence && !enqueued) continue
    const known = byRank.get(globalRank) ?? {}
    byRank.set(globalRank, known)
    known.group ??= GROUP.exec(text)?.[1]
    if (sequence) known.operation ??= `${type}${size ? ` of ${size} elements` : ''}`
    known.entered ??= Number(sequence ?? enqueued)
  }
  return [...byRank].map(([globalRank, {group = '0', entered = 0, operation}]) => ({
    globalRank,
    group,
    entered,
    operation,
  }))
}

export function worldSizeIn(lines: Line[]): number | undefined {
  const sizes = lines.map(({text}) => /(?:\b|dist_)(?:world[_ ]size|nranks)\W{1,3}(\d{1,6})\b/i.exec(text)?.[1] ?? 0)
  return highest(sizes.map(Number), 0) || undefined
}

/** The one process of the job that reported no collective, where all the others timed out in the same one. */
export function unheardOf(collectives: Collective[], worldSize = 0): number | undefined {
  const heard = new Set(collectives.map(({globalRank}) => globalRank))
  const size = Math.max(worldSize, ...[...heard].map((rank) => rank + 1))
  const isAlike = new Set(collectives.map(({entered}) => entered)).size === 1
  if (!isAlike || heard.size !== size - 1 || (heard.size < 2 && !worldSize)) return undefined
  return Array.from({length: size}, (_, rank) => rank).find((rank) => !heard.has(rank))
}

export function unheardWords(globalRank: number): string {
  return `Only rank ${globalRank} logged no timeout, so it is the likely cause: it hung, or was busy with something else.`
}

export interface Straggler<T extends Collective> {
  outliers: Group<T>
  /** The words that follow their names. */
  verb: string
}

/** The few processes that stood elsewhere than the rest of their group. */
export function stragglerOf<T extends Collective>(collectives: T[]): Straggler<T> | undefined {
  for (const group of groupsOf(collectives, (each) => each.group)) {
    const stuck = groupsOf(
      group.filter(({operation}) => operation),
      ({entered}) => entered,
    ).sort((a, b) => b.length - a.length)[0]
    if (!stuck) continue
    const [{entered}] = stuck
    const [behind, ...more] = group.filter((each) => each.entered < entered).sort((a, b) => a.entered - b.entered)
    if (behind && more.length < stuck.length)
      return {
        outliers: [behind, ...more],
        verb: `never reached collective ${entered}, where the others timed out (it was at ${behind.entered})`,
      }
    const [usual, odd] = groupsOf(stuck, ({operation}) => operation).sort((a, b) => b.length - a.length)
    // In a gather or an exchange the sizes may rightly differ.
    const isUneven =
      odd?.[0].operation?.split(' ')[0] === usual?.[0].operation?.split(' ')[0] &&
      !/^(ALLREDUCE|BROADCAST)/.test(usual?.[0].operation ?? '')
    if (
      usual &&
      odd &&
      odd.length < usual.length &&
      !isUneven &&
      !/SEND|RECV|COALESCED/.test(`${usual[0].operation} ${odd[0].operation}`)
    )
      return {
        outliers: odd,
        verb: `timed out in a different collective: ${odd[0].operation}, while the others were in ${usual[0].operation}`,
      }
  }
  return undefined
}
