import {pause} from '../../base/cancellation'
import {formatDuration} from '../../base/duration'
import {mapInParallel} from '../../base/parallel'
import {highest} from '../../base/sums'
import {finding} from '../../contract/findings'
import type {Assessment} from '../../diagnose/assess'
import type {Motion} from '../../diagnose/inside/motion'
import {hasNewProgress} from '../../diagnose/progress/log-news'
import {reportsOf} from '../../diagnose/progress/steps'
import type {Situation} from '../../diagnose/situation'
import type {LogLine} from '../../kube/api/log-line'
import {namespaceOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {POD} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import type {LogSampler} from '../../observe/log-sampler'
import {LogTails} from '../../observe/log-tails'
import {logKey} from '../../snapshot/snapshot'
import {MOST_EXECS} from '../probe/probes'
import type {Session} from '../session/session'
import {
  LOG_UNREADABLE,
  lookAt,
  MAY_NOT_ENTER,
  type Means,
  type RankSample,
  type Subject,
  subjectsOf,
} from './rank-looks'

const [SHORTEST_GAP_MS, LONGEST_GAP_MS] = [1000, 7500]
const [LONG_AGO_MS, FRESH_LOOK_MS] = [30_000, 4000]
const HEARD_WITHIN_MS = 1000
const MOST_READ_FAR_BACK = 24

/** A shorter doubt may be a slip of the network, or a container that is just ending. */
const DOUBT_MS = 8000

interface Watched {
  sample: RankSample
  /** Since when it has been seen not to move, on this machine's clock. */
  stillSince?: number
}

export interface StallOptions {
  limitMs: number
  pattern: RegExp | undefined
  cluster: Cluster
  tails: LogTails
  /** With it, progress is heard only as often as the logs are sampled. */
  sampler?: LogSampler
  /** Another process saw the job stand still between these times. */
  earlier?: [number, number]
  onChange(): void
}

/**
 * Gathers the evidence that a job does not move. While the followed logs show no progress it looks into one rank every
 * few seconds, and into all of them once that one is still. The job has stalled when all have been still for the limit.
 */
export class StallWatch {
  hasStalled = false
  private ranks = new Map<string, Watched>()
  /** The rank that last moved, or could not be judged. While it stays so, no other needs a look. */
  private lastMover: string | undefined
  private heard = new Map<string, LogLine[]>()
  private updatedAt = 0
  private lookedAt = 0
  private nextLookAt = 0
  private isLooking = false
  private isStopped = false
  private doubt: {since: number; isTold: boolean} | undefined
  private runningSince: number | undefined
  private hasPatternMatched = false
  /** How long another process saw it stand still. That counts until anything is seen to move, and the gap never does. */
  private earlierMs: number
  private stillUntil: number | undefined

  constructor(
    private readonly session: Session,
    private readonly job: KubeObject,
    private readonly options: StallOptions,
  ) {
    const [since, until] = options.earlier ?? [0, 0]
    this.earlierMs = until - since
    // A job may wait hours for its turn, and a missing right is known now.
    void this.checkRights().catch(() => undefined)
  }

  update({report, situation}: Assessment, isStale: boolean, now: number): void {
    if (report.phase !== 'Running' || isStale) {
      this.startAnew()
      return
    }
    this.runningSince ??= now
    const lastProgressAt = (situation.progress.lastProgressAt ?? 0) - situation.now + now
    if (lastProgressAt > (this.options.earlier?.[1] ?? 0)) this.earlierMs = 0
    this.checkPattern(situation, now - this.runningSince)
    // After a rest, progress counts from when a wait that never rests would have heard it.
    const heardAt = Math.min(now, Math.max(lastProgressAt, this.updatedAt) + HEARD_WITHIN_MS)
    this.updatedAt = now
    if (this.hearsProgress(situation)) this.noteProgress(heardAt)
    if (!this.isDue(now)) return
    this.isLooking = true
    this.lookedAt = now
    void this.look(situation).finally(() => {
      this.isLooking = false
      const gapMs = this.knowsWhetherItSees ? this.gapMs : SHORTEST_GAP_MS
      this.nextLookAt = Math.max(
        this.nextLookAt,
        Math.min(now + gapMs, this.dueAt(now)),
        Date.now() + SHORTEST_GAP_MS / 2,
      )
      this.options.onChange()
    })
  }

  /** Whether it can do without an update now. A log that ends in a new step has made progress, whatever else it holds. */
  mayRest(now: number): boolean {
    const {tails, pattern} = this.options
    const lastStep = (lines: LogLine[]): number | undefined =>
      lines.slice(-1).flatMap((line) => reportsOf(line, pattern))[0]?.step
    for (const [key, before] of this.heard) {
      const lines = tails.lines[key] ?? before
      const [was = Number.POSITIVE_INFINITY, is = 0] = [lastStep(before), lastStep(lines)]
      if (is <= was) continue
      this.heard.set(key, lines)
      this.noteProgress(now)
    }
    return !this.isDue(now)
  }

  private noteProgress(heardAt: number): void {
    this.startAnew()
    if (this.knowsWhetherItSees) this.nextLookAt = heardAt + this.patienceMs
  }

  private isDue(now: number): boolean {
    return !this.isLooking && !this.hasStalled && now >= this.nextLookAt
  }

  /** Whether the job has moved since it was found stalled. It works after the wait, on any connection. */
  async motionSince({situation}: Assessment, cluster: Cluster): Promise<Motion> {
    const subjects = subjectsOf(situation)
    const means = {...this.meansFor(subjects), cluster, tails: new LogTails(cluster, namespaceOf(this.job), () => {})}
    const samples = new Map([...this.ranks].map(([key, {sample}]) => [key, sample]))
    const lookAtAll = async (): Promise<Motion> => {
      const lookAtEach = async (subject: Subject): Promise<Motion> => {
        const {sample, motion} = await lookAt(subject, samples.get(subject.key), means)
        samples.set(subject.key, sample)
        // A rank with no earlier sample has started since.
        return motion ?? 'moving'
      }
      const motions = await mapInParallel(subjects, lookAtEach, MOST_EXECS)
      if (motions.length === 0 || motions.includes('moving')) return 'moving'
      return motions.find((motion) => motion !== 'still') ?? 'still'
    }
    const motion = await lookAtAll()
    if (motion !== 'still' || Date.now() - this.lookedAt < LONG_AGO_MS) return motion
    // Work that has only just begun again is lost in a long average.
    await pause(FRESH_LOOK_MS, cluster.signal)
    return lookAtAll()
  }

  startAnew(): void {
    this.hasStalled = false
    this.ranks = new Map()
    this.earlierMs = 0
    this.stillUntil = undefined
  }

  /** Between which times it has seen no rank move. */
  get still(): [number, number] | undefined {
    if (this.stillUntil === undefined) return this.earlierMs > 0 ? this.options.earlier : undefined
    return [this.stillSince - this.earlierMs, this.stillUntil]
  }

  private get stillSince(): number {
    const times = [...this.ranks.values()].map((each) => each.stillSince ?? 0)
    return highest(times, 0)
  }

  /** This process too must see the job stand still for a while. */
  private get neededMs(): number {
    const {limitMs} = this.options
    return Math.max(limitMs - this.earlierMs, Math.min(limitMs, LONG_AGO_MS))
  }

  stop(): void {
    this.isStopped = true
  }

  /** Until then it looks however lively the log is, so that a warning comes at the start and not with the hang. */
  private get knowsWhetherItSees(): boolean {
    return this.lastMover !== undefined && (this.doubt?.isTold ?? true)
  }

  /** When the limit passes, if no rank moves and that is after `time`. */
  private dueAt(time: number): number {
    const dueAt = this.stillSince + this.neededMs
    return dueAt > time ? dueAt : Number.POSITIVE_INFINITY
  }

  private get gapMs(): number {
    return Math.min(LONGEST_GAP_MS, Math.max(SHORTEST_GAP_MS, this.options.limitMs / 4))
  }

  /** How long it waits for more progress in the logs before it looks inside. */
  private get patienceMs(): number {
    const {sampler, limitMs} = this.options
    return Math.max(this.gapMs, Math.min(1.5 * (sampler?.periodMs ?? 0), limitMs / 4))
  }

  /** A pattern that has matched nothing may be mistyped, so it cannot say what is no progress. */
  private get pattern(): RegExp | undefined {
    return this.hasPatternMatched ? this.options.pattern : undefined
  }

  private checkPattern({progress}: Situation, ranMs: number): void {
    const {pattern, limitMs} = this.options
    this.hasPatternMatched ||= progress.lastProgressAt !== undefined
    if (!pattern || this.hasPatternMatched || ranMs < limitMs) return
    const message = `--progress-pattern has matched no line of ${this.job.metadata.name} in ${formatDuration(limitMs)}. Until it does, any line counts as progress.`
    this.session.tell(finding('pattern-unmatched', message))
  }

  private hearsProgress({progress, snapshot}: Situation): boolean {
    const before = this.heard
    const keys = progress.ranks.map(({log}) => logKey(log))
    this.heard = new Map(keys.flatMap((key) => (snapshot.logs[key] ? [[key, snapshot.logs[key]]] : [])))
    return [...this.heard].some(([key, lines]) => hasNewProgress(before.get(key) ?? lines, lines, this.pattern))
  }

  private meansFor(subjects: Subject[]): Means {
    const {cluster, tails, pattern} = this.options
    const readsFarBack = pattern !== undefined && subjects.length <= MOST_READ_FAR_BACK
    return {cluster, tails, pattern: this.pattern, readsFarBack}
  }

  private async look(situation: Situation): Promise<void> {
    const subjects = subjectsOf(situation)
    const {ranks} = this
    const startedAt = Date.now()
    const means = this.meansFor(subjects)
    const lookAtAll = (some: Subject[]): Promise<(Motion | undefined)[]> =>
      mapInParallel(some, (subject) => this.lookAtOne(subject, ranks, means), MOST_EXECS)
    const first = subjects.find(({key}) => key === this.lastMover) ?? subjects.find(({leads}) => leads) ?? subjects[0]
    if (!first) {
      // A job is Running for a moment after its last pod has ended.
      this.noteDoubt(situation.ranks.length > 0 ? undefined : {doubt: 'none of its pods is in sight'})
      return
    }
    const others = subjects.filter((each) => each !== first)
    const motions = await lookAtAll([first])
    if (motions[0] === 'still') motions.push(...(await lookAtAll(others)))
    const moving = motions.indexOf('moving')
    const place = moving >= 0 ? moving : motions.findIndex((motion) => typeof motion === 'object')
    const {key} = [first, ...others][place] ?? first
    const motion = motions[place]
    this.lastMover = key
    this.noteDoubt(motion)
    if (motion === 'moving') for (const other of subjects) if (other.key !== key) ranks.delete(other.key)
    const isLongStill = (subject: Subject): boolean =>
      startedAt - (ranks.get(subject.key)?.stillSince ?? startedAt) >= this.neededMs
    // Progress that was heard meanwhile has put other samples in the place of these.
    const isStill = ranks === this.ranks && motions.every((each) => each === 'still')
    if (motion === 'moving') this.earlierMs = 0
    this.stillUntil = isStill ? startedAt : undefined
    this.hasStalled = isStill && subjects.every(isLongStill)
  }

  private async lookAtOne(subject: Subject, ranks: Map<string, Watched>, means: Means): Promise<Motion | undefined> {
    const before = ranks.get(subject.key)
    const {sample, motion} = await lookAt(subject, before?.sample, means)
    // Counters only grow, so a look that failed leaves its time for the next one to judge.
    const isUnbroken = motion === 'still' || (motion !== 'moving' && sample.inside === before?.sample.inside)
    ranks.set(subject.key, {sample, stillSince: isUnbroken ? before?.stillSince : Date.now()})
    return motion
  }

  private noteDoubt(motion: Motion | undefined): void {
    if (typeof motion !== 'object') {
      this.doubt = undefined
      return
    }
    const since = this.doubt?.since ?? Date.now()
    this.doubt = {since, isTold: Date.now() - since >= Math.min(DOUBT_MS, this.options.limitMs)}
    if (this.doubt.isTold) this.cannotTell(motion.doubt)
  }

  private async checkRights(): Promise<void> {
    const isRefused = async (subresource: string): Promise<boolean> =>
      (await this.options.cluster.allows({verb: 'get', type: POD, subresource, namespace: namespaceOf(this.job)})) ===
      false
    if (await isRefused('log')) this.cannotTell(LOG_UNREADABLE)
    else if (await isRefused('exec')) this.cannotTell(MAY_NOT_ENTER)
  }

  private cannotTell(why: string): void {
    // The end of a wait cuts its last look short.
    if (this.isStopped) return
    const message = `--stall-timeout cannot tell whether ${this.job.metadata.name} makes progress, since ${why}.`
    const hint = 'While that lasts, it will not end the wait. --timeout still does.'
    this.session.tell(finding('access-limited', message, {severity: 'warning', hint}))
  }
}
