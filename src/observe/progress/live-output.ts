import {StringDecoder} from 'node:string_decoder'
import {childController} from '../../base/cancellation'
import {parseTime} from '../../base/time'
import {Turns} from '../../base/turns'
import {paceOf} from '../../diagnose/progress/pace'
import {hasStep, Redraws, withRedraws} from '../../diagnose/progress/redraws'
import type {LogLine} from '../../kube/api/log-line'
import type {Container} from '../../kube/api/objects'
import type {Cluster} from '../../kube/client/cluster'
import {hasStatus} from '../../kube/client/errors'
import {type LogRequest, logKey} from '../../snapshot/snapshot'
import type {LogTails} from '../log-tails'

const MOST_JOBS_AT_ONCE = 24
const MOST_BYTES = 256 * 1024
const MOST_KEPT = 60

/** It listens on for this long after the first step, since a second one gives the rate. */
const AFTER_STEP_MS = 300

/** The time to connect does not count as listening, and has this limit. */
const CONNECT_MS = 2500

/** What the jobs of one command share. */
const sharedByCluster = new WeakMap<Cluster, {turns: Turns; refusedIn: Set<string>}>()

interface Heard {
  redraws: LogLine[]
  /** The log's own epoch and step at the time. Once either moves, the log has caught up with the redraws. */
  loggedStep: string
  merged?: {log: LogLine[] | undefined; lines: LogLine[]}
}

export interface Speaker {
  log: LogRequest
  container: Container | undefined
}

/**
 * Hears the redraws that have not reached a job's logs, through `pods/attach`. A listener that falls behind can hold up
 * the container's output, so it listens briefly and never pauses.
 */
export class LiveOutput {
  private readonly heard = new Map<string, Heard>()
  private readonly shared: {turns: Turns; refusedIn: Set<string>}

  constructor(
    private readonly cluster: Cluster,
    private readonly namespace: string,
    private readonly tails: LogTails,
    private readonly pattern: RegExp | undefined,
  ) {
    this.shared = sharedByCluster.get(cluster) ?? {turns: new Turns(MOST_JOBS_AT_ONCE), refusedIn: new Set()}
    sharedByCluster.set(cluster, this.shared)
  }

  get isRefused(): boolean {
    return this.shared.refusedIn.has(this.namespace)
  }

  /** The tails, with what was heard. One that has not changed is the same array as before, so it is not read again. */
  get logs(): Record<string, LogLine[]> {
    const {lines} = this.tails
    if (this.heard.size === 0) return lines
    const logs = {...lines}
    for (const [key, heard] of this.heard) {
      const log = lines[key]
      if (this.loggedStep(key) !== heard.loggedStep && this.heard.delete(key)) continue
      if (!heard.merged || heard.merged.log !== log) heard.merged = {log, lines: withRedraws(log ?? [], heard.redraws)}
      logs[key] = heard.merged.lines
    }
    return logs
  }

  /** A container that has ended has all of its output in its log. */
  keepOnly(running: LogRequest[]): void {
    for (const key of this.heard.keys()) if (!running.some((each) => logKey(each) === key)) this.heard.delete(key)
  }

  /** Listens until one of them shows a step, or for `windowMs`. Returns whether one did. It never fails. */
  listen(speakers: Speaker[], windowMs: number, signal: AbortSignal): Promise<boolean> {
    return this.shared.turns.take(0, async () => {
      if (signal.aborted || this.isRefused) return false
      const listening = childController(signal)
      const endIn = (ms: number): NodeJS.Timeout => setTimeout(() => listening.abort(), ms)
      let timer = endIn(CONNECT_MS)
      let stage: 'connecting' | 'listening' | 'heard' = 'connecting'
      const advance = (from: typeof stage, to: typeof stage, ms: number): void => {
        if (stage !== from) return
        stage = to
        clearTimeout(timer)
        timer = endIn(ms)
      }
      const hooks = {
        onOpen: () => advance('connecting', 'listening', windowMs),
        onStep: () => advance('listening', 'heard', AFTER_STEP_MS),
      }
      // A runtime may close a `stdinOnce` container's input when any listener leaves.
      const safe = speakers.filter(({container}) => !container?.stdinOnce)
      await Promise.all(safe.map((speaker) => this.listenTo(speaker, listening.signal, hooks)))
      clearTimeout(timer)
      listening.abort()
      return (stage as string) === 'heard'
    })
  }

  private async listenTo(
    {log, container}: Speaker,
    signal: AbortSignal,
    {onOpen, onStep}: {onOpen(): void; onStep(): void},
  ): Promise<void> {
    const own = childController(signal)
    let bytes = 0
    const stream = (): ((data: Buffer) => void) => {
      const [decoder, redraws] = [new StringDecoder(), new Redraws()]
      return (data) => {
        const shown = redraws.take(decoder.write(data))
        if (shown !== undefined) this.keep(logKey(log), shown)
        if (shown !== undefined && hasStep(shown, this.pattern)) onStep()
        bytes += data.length
        if (bytes > MOST_BYTES) own.abort()
      }
    }
    const address = {namespace: this.namespace, pod: log.pod, container: log.container}
    const options = {stdout: stream(), stderr: stream(), hasTerminal: container?.tty, onOpen, signal: own.signal}
    await this.cluster.attach(address, options).catch((error: unknown) => {
      if (hasStatus(error, 403)) this.shared.refusedIn.add(this.namespace)
    })
  }

  private keep(key: string, shown: string): void {
    const loggedStep = this.loggedStep(key)
    const before = this.heard.get(key)
    const earlier = before && before.loggedStep === loggedStep ? before.redraws : []
    // The node's clock may be ahead, and what is heard now is still the latest.
    const ends = [earlier, this.tails.lines[key]].map((lines) => (parseTime(lines?.at(-1)?.time) ?? 0) + 1)
    const time = new Date(Math.max(this.cluster.now(), ...ends)).toISOString()
    this.heard.set(key, {
      loggedStep,
      redraws: [...earlier.slice(1 - MOST_KEPT), {time, text: `\r${shown}`, isHeard: true}],
    })
  }

  private loggedStep(key: string): string {
    const log = this.tails.lines[key]
    const {epoch, step} = (log && paceOf(log, this.pattern)) ?? {}
    return `${epoch} ${step}`
  }
}
