import type {Cluster} from '../cluster/cluster'
import {followLog} from '../cluster/pods/log-follower'
import type {LogLine} from '../kubernetes/log-line'
import {TAIL_LINES} from '../lifecycle/logs/further-back'
import {reportsIn} from '../lifecycle/progress/steps'
import {type LogRequest, logKey} from '../lifecycle/snapshot'
import type {LogTails} from './log-tails'

/** Matches of the user's pattern are kept this far back, however much else the log holds. */
const MOST_MATCHES = 50

/** An idle wait does not poll. A connection that died unnoticed looks like a stall, and a stall has the logs read anew. */
const QUIET_MS = 600_000

/** Keeps the tails of a few logs current, by following them. */
export class ProgressLogs {
  private readonly open = new Map<string, AbortController>()

  constructor(
    private readonly cluster: Cluster,
    private readonly namespace: string,
    private readonly tails: LogTails,
    private readonly pattern: RegExp | undefined,
  ) {}

  follow(requests: LogRequest[]): void {
    const wanted = new Map(requests.filter(({ended}) => !ended).map((request) => [logKey(request), request]))
    for (const [key, abort] of this.open) if (!wanted.has(key) && this.open.delete(key)) abort.abort()
    for (const [key, request] of wanted) if (!this.open.has(key)) this.start(key, request)
  }

  private start(key: string, {pod, container}: LogRequest): void {
    const abort = new AbortController()
    this.open.set(key, abort)
    let tail: LogLine[] = []
    const take = (batch: LogLine[]): void => {
      const all = tail.concat(batch)
      const {pattern} = this
      const matches = pattern ? all.slice(0, -TAIL_LINES).filter(({text}) => reportsIn(text, pattern).length > 0) : []
      tail = [...matches.slice(-MOST_MATCHES), ...all.slice(-TAIL_LINES)]
      this.tails.keep(key, tail)
    }
    const options = {tailLines: TAIL_LINES, signal: abort.signal, stillRunning: () => true, quietMs: QUIET_MS}
    // Progress only adds to a wait. Before a stall ends one, the logs are read anew.
    followLog(this.cluster, {namespace: this.namespace, pod, container}, options, take).catch(() => undefined)
  }
}
