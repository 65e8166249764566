import {uniqueBy} from '../../base/groups'
import {TAIL_LINES} from '../../diagnose/logs/further-back'
import {tellingLines} from '../../diagnose/progress/earlier-lines'
import {isStalled} from '../../diagnose/progress/progress'
import type {Situation} from '../../diagnose/situation'
import type {LogLine} from '../../kube/api/log-line'
import {followLog} from '../../kube/client/pods/log-follower'
import {TIMEOUTS} from '../../kube/client/timeouts'
import {type LogRequest, logKey} from '../../snapshot/snapshot'
import type {FollowedCurves} from '../followed-curves'
import type {JobOutput} from './job-output'
import type {Listener} from './listener'
import {type Judged, logsOfRanks, type Reading} from './reading'

/** An idle wait does not poll. A connection that died unnoticed looks like a stall, and a stall has the logs read anew. */
const QUIET = {timeouts: {...TIMEOUTS, quietLog: 600_000}, checkMs: 30_000}

/** Sifting the earlier lines reads them all, so it waits for this many new ones. */
const MOST_UNSIFTED = 20

/** A followed log has this long to show its steps before anything listens. */
const FIRST_LINES_MS = 2000

/** The pause after a check of a silence, and after one that could not read the logs. */
const [AFTER_CHECK_MS, AFTER_FAILURE_MS] = [5000, 30_000]

/** Keeps the tails of the few logs current by following them, and checks a silence before it may be called a stall. */
export class FollowedLogs implements Reading {
  checkedAt = 0
  private readonly open = new Map<string, AbortController>()
  private readonly listensFrom = performance.now() + FIRST_LINES_MS
  private nextCheckAt = 0

  constructor(
    private readonly output: JobOutput,
    private readonly listener: Listener,
    private readonly curves: FollowedCurves,
  ) {}

  update({running}: Pick<Judged, 'running'>): void {
    const wanted = new Map(running.map((request) => [logKey(request), request]))
    for (const [key, abort] of this.open) if (!wanted.has(key) && this.open.delete(key)) abort.abort()
    for (const [key, request] of wanted) if (!this.open.has(key)) this.follow(key, request)
  }

  startWork(job: Judged): Promise<void> | undefined {
    const now = performance.now()
    if (now >= this.nextCheckAt && isUnchecked(job.situation)) return this.checkSilence(job)
    return now >= this.listensFrom && this.listener.isDue(job) ? this.listener.listen(job, 'followed') : undefined
  }

  stop(): void {
    this.update({running: []})
  }

  private follow(key: string, {pod, container}: LogRequest): void {
    const {cluster, namespace, tails, pattern} = this.output
    const abort = new AbortController()
    this.open.set(key, abort)
    let tail: LogLine[] = []
    let unsifted = 0
    const take = (batch: LogLine[]): void => {
      this.curves.hear(key, batch)
      tail = tail.concat(batch)
      unsifted += batch.length
      if (unsifted >= MOST_UNSIFTED) {
        tail = [...tellingLines(tail.slice(0, -TAIL_LINES), pattern), ...tail.slice(-TAIL_LINES)]
        unsifted = 0
      }
      tails.keep(key, tail)
    }
    const options = {tailLines: TAIL_LINES, signal: abort.signal, stillRunning: () => true, ...QUIET}
    // Progress only adds to a wait. Before a stall ends one, the logs are read anew.
    followLog(cluster, {namespace, pod, container}, options, take).catch(() => undefined)
  }

  /** A followed log is also silent when its connection has died, or when another rank does the printing. */
  private async checkSilence(job: Judged): Promise<void> {
    const {output, listener} = this
    const startedAt = output.cluster.now()
    const read = await output.tails.readAnew(uniqueBy([...job.running, ...logsOfRanks(job.situation.progress)], logKey))
    if (output.seemsStalled(job) && listener.isDue(job, true)) await listener.listen(job, 'followed')
    this.checkedAt = output.isCheckedBy(read, job) ? startedAt : 0
    this.nextCheckAt = performance.now() + (this.checkedAt ? AFTER_CHECK_MS : AFTER_FAILURE_MS)
  }
}

/** It would be called a stall, if the silence had been checked. */
function isUnchecked({progress, now}: Situation): boolean {
  return isStalled({...progress, checkedAt: undefined}, now) && !isStalled(progress, now)
}
