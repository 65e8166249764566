import {atMost} from '../../base/parallel'
import {EXIT} from '../../contract/exit-codes'
import type {Assessment} from '../../diagnose/assess'
import {advance, type Clocks, type Ending, endingOf, type Goal, NEW_CLOCKS, type Outcome} from '../../goal/goal'
import {runIdOf} from '../../history/record'
import {uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import type {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import {JobTracker} from '../../observe/job-tracker'
import type {LogSampler} from '../../observe/log-sampler'
import type {Observer} from '../../observe/observer'
import type {Reader} from '../../snapshot/snapshot'
import type {RecordFeed} from '../find/record-feed'
import {sitOutOutage} from '../session/outage'
import type {Session} from '../session/session'
import {judgingOf, liveJobOf} from '../session/tracking'
import {judgeAgain, type WaitGrounds} from './judge-again'
import {restAfter, restHolds, type Signs} from './rest'
import {StallWatch} from './stall-watch'

/** Follows the logs of the jobs while they are waited for. */
export interface LogsOfWait {
  update(tracker: JobTracker, assessment: Assessment, jobCount: number): void
  /** The wait for this job is over. Runs before its final report, which may use what this gathered. */
  finish(tracker: JobTracker, readsToEnd: boolean): Promise<void>
}

/** What the waits of one command share. */
export interface WaitContext {
  session: Session
  observer: Observer
  changes: Changes
  progressPattern?: RegExp
  goal: Goal
  jobCount: number
  /** With it, the logs of the jobs' progress are sampled in turn, and not followed. */
  sampler?: LogSampler
  records: RecordFeed
  waitLogs?: LogsOfWait
  cleansUp?: boolean
}

/** How long a verdict waits for the logs and objects that would explain it. */
const EXPLANATION_MS = 5000

/** How long a verdict waits for pods that cannot be read. They say whether it was earned, and whose fault it was. */
const PODS_OUTAGE_MS = 60_000

const LAST_METRICS_MS = 500

const STACKS_MS = 15_000

/** These rest on nothing having happened, which is also how a silent connection looks, or a process that slept. */
const LIMITS: number[] = [EXIT.stuck, EXIT.timeout, EXIT.cluster]

/** What a group needs of the wait for one name. */
export type Wait = Readonly<Pick<JobWait, keyof JobWait>>

/** The wait for one job, pinned to its UID. It is judged each time that `examine` is called. */
export class JobWait {
  /** `undefined` if the wait is given up first. */
  readonly outcome: Promise<Outcome | undefined>
  /** The job was there to be looked at. */
  readonly hasJob: boolean = true
  /** Absent until everything has been read once. */
  assessment: Assessment | undefined
  ending: Ending | undefined
  /** The last `examine` let the assessment stand, so there is nothing new to show. */
  isResting = false
  private readonly tracker: JobTracker
  private readonly stall: StallWatch | undefined
  private resolve: (outcome: Outcome | undefined) => void = () => {}
  private reject: (error: unknown) => void = () => {}
  private isBusy = false
  private isStopped = false
  /** Everything has just been read anew, and not been judged since. */
  private isRefreshed = false
  /** The pods and logs that could disprove a success have been read since the controller reported one. */
  private isSuccessChecked = false
  private logsFinished: Promise<void> | undefined
  private rest: Signs | undefined

  constructor(
    private readonly context: WaitContext,
    {kind, job, hasGone}: LiveJob,
    public clocks: Clocks = NEW_CLOCKS,
  ) {
    const {observer, session, changes, goal, sampler, progressPattern: pattern} = context
    this.outcome = new Promise((resolve, reject) => {
      this.resolve = resolve
      this.reject = reject
    })
    this.tracker = new JobTracker(observer, kind, job, {
      ...judgingOf(session),
      reader: readerOf(context, job),
      hasGone,
      depth: 'full',
      progress: goal.until === 'finished' ? {logs: sampler ?? 'few', listens: 'for-steps', pattern} : undefined,
      onChange: () => changes.notify(),
    })
    const limitMs = goal.until === 'finished' ? goal.stallTimeoutMs : undefined
    const watching = {
      pattern,
      sampler,
      cluster: observer.cluster,
      tails: this.tracker.logs,
      onChange: () => changes.notify(),
    }
    this.stall =
      limitMs === undefined ? undefined : new StallWatch(session, job, {...watching, limitMs, earlier: clocks.still})
    this.busyWith(async () => {
      this.assessment = await this.tracker.settle()
    })
  }

  /** The best that is known, however little has been read. */
  get latest(): Assessment {
    return this.assessment ?? this.tracker.assess()
  }

  examine(): void {
    if (this.isBusy || this.ending) return
    const {tracker, context, isRefreshed} = this
    const signs = {now: Date.now(), changes: context.changes.count, logs: tracker.logs.lines}
    this.isResting = this.rest !== undefined && restHolds(this.rest, signs) && (this.stall?.mayRest(signs.now) ?? true)
    if (this.isResting) return
    this.rest = undefined
    const assessment = tracker.assess()
    const now = Date.now()
    if (tracker.isLearning) return
    if (tracker.failure && assessment.verdict === undefined) throw tracker.failure
    // Until a newly found part has been read, the picture has a hole in it. Only a verdict is sure regardless.
    if (!tracker.isFamilyRead && assessment.verdict === undefined) return
    this.assessment = assessment
    this.stall?.update(assessment, tracker.isStale, now)
    const {hasStalled, still} = this.stall ?? {}
    this.clocks = {...advance(this.clocks, assessment, now, tracker.isStale), hasStalled, still}
    this.isRefreshed = false
    if (context.session.isUnwatched) this.rest = restAfter(assessment, this.clocks, signs)
    context.waitLogs?.update(tracker, assessment, context.jobCount)
    const ending = endingOf(assessment, context.goal, this.clocks, now)
    const isCalledSuccess = assessment.verdict !== undefined && assessment.situation.status.state === 'succeeded'
    if (isCalledSuccess && !this.isSuccessChecked) {
      this.busyWith(() => this.checkSuccess(assessment))
      return
    }
    if (!ending) return
    if (isRefreshed || !LIMITS.includes(ending.exitCode)) this.busyWith(() => this.conclude(assessment, ending))
    else
      this.busyWith(async () => {
        await tracker.refresh()
        this.isRefreshed = true
      })
  }

  /** Nothing is to follow from this wait any more. */
  giveUp(): void {
    this.resolve(undefined)
  }

  /** Judges the job by what another observer reads now. Gives no ending unless the job and its pods could all be read. */
  async lookAnew(observer: Observer): Promise<Ending | undefined> {
    if (this.isStopped) return undefined
    if (this.ending) return this.ending
    const {goal, session} = this.context
    const {kind, job} = liveJobOf(this.tracker.assess())
    const tracker = new JobTracker(observer, kind, job, {
      ...judgingOf(session),
      reader: readerOf(this.context, job),
      depth: 'full',
    })
    // Logs and objects that only explain are not worth the verdict.
    const assessment = await tracker.settle().catch(() => tracker.assess())
    tracker.stop()
    if (!tracker.isFamilyRead || tracker.failure || tracker.isStale) return undefined
    const now = Date.now()
    const ending = endingOf(assessment, goal, advance(this.clocks, assessment, now, false), now)
    // The wait's own picture is the fuller one while it holds: it remembers pods that have gone.
    if (ending || assessment.report.phase !== this.assessment?.report.phase) this.assessment = assessment
    return ending
  }

  /** A delete that follows from this wait rests on these. */
  get grounds(): WaitGrounds {
    const {latest: assessment, ending} = this
    return {assessment, ending, stall: ending?.stalled ? this.stall : undefined}
  }

  async finishLogs(readsToEnd: boolean): Promise<void> {
    if (!readsToEnd) return this.context.waitLogs?.finish(this.tracker, false)
    this.logsFinished ??= this.context.waitLogs?.finish(this.tracker, this.latest.report.phase !== 'Terminating')
    return this.logsFinished
  }

  stop(): void {
    this.isStopped = true
    this.stall?.stop()
    this.tracker.stop()
    void this.finishLogs(false)
  }

  private busyWith(work: () => Promise<void>): void {
    this.isBusy = true
    void work()
      .catch(this.reject)
      .finally(() => {
        this.isBusy = false
        this.context.changes.notify(true)
      })
  }

  private async checkSuccess(claimed: Assessment): Promise<void> {
    await this.bringLevel(claimed)
    const {tracker} = this
    if (!tracker.isLevel(tracker.assess())) await this.readAnewThroughOutage()
    await atMost(EXPLANATION_MS, tracker.verdictLogsRead())
    this.isSuccessChecked = true
  }

  /** A pod whose end was not seen may have gone meanwhile. Then only events tell whether it had finished. */
  private async readAnewThroughOutage(): Promise<void> {
    const {tracker, context} = this
    const giveUpAt = Date.now() + PODS_OUTAGE_MS
    // No earlier list is fresh enough, since a pod can be evicted and go within a second.
    await atMost(PODS_OUTAGE_MS, tracker.refresh(0))
    while (tracker.hasStaleSource && Date.now() < giveUpAt && !context.session.signal.aborted) {
      await sitOutOutage(() => tracker.hasStaleSource, context.session.signal).catch(() => undefined)
      // The job's events name its pods, whose own events are asked for next.
      await atMost(giveUpAt - Date.now(), tracker.settle())
    }
  }

  /** The job's watch can run ahead of its pods', or come back first from an outage, and they have a say in the verdict. */
  private async bringLevel(ended: Assessment): Promise<void> {
    const {tracker, context} = this
    if (tracker.isLevel(ended)) return
    if (ended.verdict !== undefined)
      await sitOutOutage(() => tracker.isStale, context.session.signal, PODS_OUTAGE_MS).catch(() => undefined)
    await atMost(EXPLANATION_MS, tracker.catchUp(ended))
  }

  private async conclude(first: Assessment, firstEnding: Ending): Promise<void> {
    if (firstEnding.stalled) return this.concludeStall(first, firstEnding)
    const {clocks} = this
    this.ending = firstEnding
    const hasEnded = first.verdict !== undefined || first.report.phase === 'Terminating'
    const assessment = hasEnded ? await this.explained(first) : first
    const ending = (hasEnded && endingOf(assessment, this.context.goal, clocks, Date.now())) || firstEnding
    this.assessment = assessment
    this.ending = ending
    this.resolve({assessment, clocks, ending})
  }

  /** Sampling the stacks takes seconds, in which the job may go on or end. Then the wait goes on too. */
  private async concludeStall(stalled: Assessment, ending: Ending): Promise<void> {
    const {session, observer} = this.context
    const {sampleStacks} = await import('../probe/stacks')
    const assessment = await sampleStacks(session, stalled, {isAdvancing: false, isStill: true, limitMs: STACKS_MS})
    const holds = await judgeAgain(session, observer.cluster, liveJobOf(stalled), {
      assessment,
      ending,
      stall: this.stall,
    }).then(
      (whyKept) => whyKept === undefined,
      () => false,
    )
    if (!holds || this.tracker.assess().report.phase !== 'Running') return this.stall?.startAnew()
    this.assessment = assessment
    this.ending = ending
    this.resolve({assessment, clocks: this.clocks, ending})
  }

  /** The history needs the last metrics, and so does the table that ends a wait for several jobs. */
  private async readLastMetrics(): Promise<void> {
    const {tracker, context} = this
    const forHistoryMs = context.session.history.isOn ? LAST_METRICS_MS : 0
    const limitMs = context.jobCount > 1 ? EXPLANATION_MS : forHistoryMs
    if (limitMs > 0) await atMost(limitMs, tracker.logs.readAnew(tracker.assess().wants.progress))
  }

  /** The assessment of a job that has ended, once its pods and logs have caught up with it. */
  private async explained(first: Assessment): Promise<Assessment> {
    const {tracker, context} = this
    if (!this.isSuccessChecked) await this.bringLevel(first)
    context.waitLogs?.update(tracker, tracker.assess(), context.jobCount)
    await this.finishLogs(true)
    await this.readLastMetrics()
    const settled = (await atMost(EXPLANATION_MS, tracker.settle())) ?? tracker.assess()
    // A verdict may come late, and a success may yet be disproved. A failure stands.
    const isNewVerdict = !first.verdict && settled.verdict !== undefined
    return settled.report.phase === first.report.phase || isNewVerdict ? settled : first
  }
}

function readerOf({session, cleansUp}: WaitContext, job: KubeObject): Reader {
  return {isWaiting: true, deletesJob: cleansUp, run: session.history.isOn ? runIdOf({uid: uidOf(job)}) : undefined}
}
