import {setImmediate} from 'node:timers/promises'
import {TAIL_LINES} from '../../diagnose/logs/further-back'
import {createdAt} from '../../kube/api/metadata'
import {type LogRequest, logKey} from '../../snapshot/snapshot'
import type {LogSampler} from '../log-sampler'
import type {JobOutput} from './job-output'
import type {Listener} from './listener'
import {type Judged, logsOfRanks, type Reading} from './reading'

/** Reads the ends of the few logs in turn with the other jobs of the command. */
export class SampledLogs implements Reading {
  checkedAt = 0
  private nextSampleAt = 0
  private sampled = new Set<string>()
  /** The start of the last silence that other ranks' logs were sampled for. Once is enough. */
  private doubtedSilence: number | undefined

  constructor(
    private readonly output: JobOutput,
    private readonly listener: Listener,
    private readonly sampler: LogSampler,
    private readonly options: {repeats: boolean; signal: AbortSignal},
  ) {}

  update({isRunning}: Judged): void {
    this.sampler.jobs[isRunning ? 'add' : 'delete'](this)
  }

  startWork(job: Judged): Promise<void> | undefined {
    return performance.now() >= this.nextSampleAt ? this.sample(job) : undefined
  }

  stop(): void {
    this.sampler.jobs.delete(this)
  }

  private async sample(job: Judged): Promise<void> {
    const {output, listener} = this
    const {lead, ranks} = job.situation.progress
    const startedAt = output.cluster.now()
    // The other jobs join the sampler first, since each one's share depends on their number.
    await setImmediate()
    const leading = lead && job.running.find((log) => logKey(log) === logKey(lead.log))
    const first = leading ? [leading] : job.running.slice(0, 1)
    const read = await this.readFrom(first, job)
    if (read.length > 0 && listener.isDue(job)) await listener.listen(job, 'look')
    this.checkedAt = output.isCheckedBy(read, job) ? startedAt : 0
    // An old sample beside a new one would show a rank that went quiet.
    const kept = new Set([...read, ...first].map(logKey))
    for (const key of ranks.flatMap(({log}) => (log.ended ? [] : logKey(log))))
      if (this.sampled.has(key) && !kept.has(key)) output.tails.forgetSample(key)
    this.sampled = kept
    this.nextSampleAt = this.options.repeats ? performance.now() + this.sampler.periodMs : Number.POSITIVE_INFINITY
  }

  /** One short read is enough for a job that advances. Any other is read as `describe` would read it. */
  private async readFrom(first: LogRequest[], job: Judged): Promise<LogRequest[]> {
    const {output} = this
    const {firstLines} = this.sampler
    const read = await this.read(first, job, firstLines, false)
    if (!output.hasRecentStep(read)) {
      const mayHaveMore = (log: LogRequest): boolean =>
        firstLines < TAIL_LINES && read.includes(log) && output.tailOf(log).length >= firstLines
      const rest = job.running.filter((log) => !first.includes(log) || mayHaveMore(log))
      read.push(...(await this.read(rest, job, TAIL_LINES, true)))
    }
    const {quietSince} = output.progressOf(job)
    if (read.length === 0 || !output.seemsStalled(job) || this.doubtedSilence === quietSince) return read
    this.doubtedSilence = quietSince
    const known = new Set(job.running.map(logKey))
    const others = logsOfRanks(job.situation.progress).filter((log) => !known.has(logKey(log)))
    return [...read, ...(await this.read(others, job, firstLines, true))]
  }

  /** Returns those that could be read. */
  private async read(logs: LogRequest[], job: Judged, lines: number, isCloser: boolean): Promise<LogRequest[]> {
    const {namespace, tails} = this.output
    const sampling = {createdAt: createdAt(job.situation.snapshot.job), isCloser, lines, signal: this.options.signal}
    const readOne = async (log: LogRequest): Promise<LogRequest[]> => {
      const tail = await this.sampler.read({namespace, pod: log.pod, container: log.container}, sampling)
      if (tail) tails.keep(logKey(log), tail)
      return tail ? [log] : []
    }
    return (await Promise.all(logs.map(readOne))).flat()
  }
}
