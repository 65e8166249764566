import type {Curves} from '../contract/curves'
import type {Assessment} from '../diagnose/assess'
import type {LogLine} from '../kube/api/log-line'
import {logKey} from '../snapshot/snapshot'
import {FollowedCurves} from './followed-curves'
import type {LogSampler} from './log-sampler'
import type {LogTails} from './log-tails'
import type {Observer} from './observer'
import {FollowedLogs} from './progress/followed-logs'
import {JobOutput} from './progress/job-output'
import {Listener} from './progress/listener'
import type {Reading} from './progress/reading'
import {SampledLogs} from './progress/sampled-logs'
import {SingleLook} from './progress/single-look'

export interface ProgressOptions {
  /** The `few` logs that show a job's progress, which a wait follows; `all` of them; or samples of the few. */
  logs: 'few' | 'all' | LogSampler
  /** When it listens to the live output: wherever the logs show no recent step, or only before it calls a stall. */
  listens?: 'for-steps' | 'for-stalls'
  pattern?: RegExp
}

/** Keeps one job's progress current, by the way of reading that suits the command. */
export class ProgressWatch {
  private work: Promise<void> | undefined
  private readonly isLive: boolean
  private readonly output: JobOutput
  private readonly followedCurves: FollowedCurves
  private readonly reading: Reading
  private readonly stopping = new AbortController()

  constructor(
    {cluster, mode}: Observer,
    namespace: string,
    tails: LogTails,
    {logs, listens, pattern}: ProgressOptions,
    private readonly onChange: () => void,
  ) {
    const {signal} = this.stopping
    this.isLive = mode === 'live'
    this.output = new JobOutput(cluster, namespace, tails, pattern)
    this.followedCurves = new FollowedCurves(pattern)
    const listener = new Listener(this.output, listens, signal)
    if (typeof logs !== 'string')
      this.reading = new SampledLogs(this.output, listener, logs, {repeats: this.isLive, signal})
    else if (this.isLive) this.reading = new FollowedLogs(this.output, listener, this.followedCurves)
    else this.reading = new SingleLook(tails, listener, logs)
  }

  get logs(): Record<string, LogLine[]> {
    return this.output.live.logs
  }

  get curves(): Curves {
    return this.followedCurves.curves
  }

  get checkedAt(): number | undefined {
    return this.reading.checkedAt
  }

  /** What is under way, if anything. */
  get pending(): Promise<void> | undefined {
    return this.work
  }

  /** A single look at a job waits for its progress. An overview or a wait goes on without. */
  get isAwaited(): boolean {
    return this.reading instanceof SingleLook
  }

  update({wants: {progress: few}, situation}: Assessment): void {
    if (this.stopping.signal.aborted) return
    const running = few.filter(({ended}) => !ended)
    if (this.isLive) for (const log of running) this.followedCurves.hear(logKey(log), this.output.tailOf(log))
    this.output.live.keepOnly(situation.progress.ranks.flatMap(({log}) => (log.ended ? [] : log)))
    const job = {situation, few, running, isRunning: situation.phase === 'Running' && running.length > 0}
    this.reading.update(job)
    if (!job.isRunning) return
    this.work ??= this.reading.startWork(job)?.finally(() => {
      this.work = undefined
      this.onChange()
    })
  }

  stop(): void {
    this.stopping.abort()
    this.reading.stop?.()
  }
}
