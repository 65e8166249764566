import {atMost} from '../../cluster/parallel'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import type {Assessment} from '../../lifecycle/assess'
import {advance, type Clocks, type Ending, endingOf, type Goal, NEW_CLOCKS, type Outcome} from '../../lifecycle/goal'
import type {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import {JobTracker} from '../../observe/job-tracker'
import type {Observer} from '../../observe/observer'
import {sitOutOutage} from '../session/outage'
import type {Session} from '../session/session'
import {liveJobOf} from '../session/tracking'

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
  waitLogs?: LogsOfWait
}

/** How long a verdict waits for the logs and objects that would explain it. */
const EXPLANATION_MS = 5000

const LAST_METRICS_MS = 500

const STACKS_MS = 30_000

/** With more jobs, no line shows one's progress, and each would hold two more connections. */
const MOST_FOLLOWED = 4

/** These rest on nothing having happened, which is also how a silent connection looks, or a process that slept. */
const LIMITS: number[] = [EXIT.stuck, EXIT.timeout, EXIT.cluster]

/** The wait for one job, pinned to its UID. It is judged each time that `examine` is called. */
export class JobWait {
  /** `undefined` if the wait is given up first. */
  readonly outcome: Promise<Outcome | undefined>
  /** Absent until everything has been read once. */
  assessment: Assessment | undefined
  clocks: Clocks = NEW_CLOCKS
  ending: Ending | undefined
  private readonly tracker: JobTracker
  private resolve: (outcome: Outcome | undefined) => void = () => {}
  private reject: (error: unknown) => void = () => {}
  private isBusy = false
  private isStopped = false
  /** Everything has just been read anew, and not been judged since. */
  private isRefreshed = false
  private logsFinished: Promise<void> | undefined

  constructor(
    private readonly context: WaitContext,
    {kind, job}: LiveJob,
  ) {
    const {observer, session, changes, goal, jobCount, progressPattern} = context
    const showsProgress = goal.until === 'finished' && (jobCount <= MOST_FOLLOWED || goal.stallTimeoutMs !== undefined)
    this.outcome = new Promise((resolve, reject) => {
      this.resolve = resolve
      this.reject = reject
    })
    this.tracker = new JobTracker(observer, kind, job, {
      connectionFlags: session.connectionFlags,
      depth: 'full',
      progress: showsProgress ? 'few' : undefined,
      progressPattern,
      onChange: () => changes.notify(),
    })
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
    const assessment = tracker.assess()
    const now = Date.now()
    if (tracker.failure && assessment.verdict === undefined) throw tracker.failure
    // Until a newly found part has been read, the picture has a hole in it. Only a verdict is sure regardless.
    if (!tracker.isFamilyRead && assessment.verdict === undefined) return
    this.assessment = assessment
    this.clocks = advance(this.clocks, assessment, now, tracker.isStale)
    this.isRefreshed = false
    context.waitLogs?.update(tracker, assessment, context.jobCount)
    const ending = endingOf(assessment, context.goal, this.clocks, now)
    if (!ending) return
    if (isRefreshed || !LIMITS.includes(ending.exitCode)) this.busyWith(() => this.conclude(assessment, ending))
    else
      this.busyWith(async () => {
        await tracker.refresh()
        if (ending.stalled && !(await tracker.hearEveryRank(assessment))) this.cannotTell()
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
    const {
      goal,
      session: {connectionFlags},
    } = this.context
    const {kind, job} = liveJobOf(this.tracker.assess())
    const tracker = new JobTracker(observer, kind, job, {connectionFlags, depth: 'full'})
    tracker.masker = this.tracker.masker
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

  async finishLogs(readsToEnd: boolean): Promise<void> {
    if (!readsToEnd) return this.context.waitLogs?.finish(this.tracker, false)
    this.logsFinished ??= this.context.waitLogs?.finish(this.tracker, this.latest.report.phase !== 'Terminating')
    return this.logsFinished
  }

  stop(): void {
    this.isStopped = true
    this.tracker.stop()
    void this.finishLogs(false)
  }

  /** A log that cannot be read is not a silent one, so the stall clock starts anew. */
  private cannotTell(): void {
    this.clocks = {...this.clocks, quiet: undefined}
    const message = `--stall-timeout cannot tell whether ${this.latest.report.name} makes progress, since its log cannot be read.`
    this.context.session.ledger.add(finding('access-limited', message, {severity: 'warning'}))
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

  private async conclude(first: Assessment, firstEnding: Ending): Promise<void> {
    const {clocks} = this
    this.ending = firstEnding
    const hasEnded = first.verdict !== undefined || first.report.phase === 'Terminating'
    const assessment = hasEnded
      ? await this.explained(first)
      : firstEnding.stalled
        ? await this.withStacks(first)
        : first
    const ending = (hasEnded && endingOf(assessment, this.context.goal, clocks, Date.now())) || firstEnding
    this.assessment = assessment
    this.ending = ending
    this.resolve({assessment, clocks, ending})
  }

  private async withStacks(stalled: Assessment): Promise<Assessment> {
    const {sampleStacks} = await import('../ranks/stacks')
    return sampleStacks(this.context.session, stalled, {isAdvancing: false, limitMs: STACKS_MS})
  }

  /** They are for the history, and for the table that ends a wait for several jobs. */
  private async readLastMetrics(): Promise<void> {
    const {tracker, context} = this
    const limitMs = context.jobCount > 1 ? EXPLANATION_MS : context.session.history.isOn ? LAST_METRICS_MS : 0
    if (limitMs > 0) await atMost(limitMs, tracker.logs.readAnew(tracker.assess().wants.progress))
  }

  /** The assessment of a job that has ended, once its pods and logs have caught up with it. */
  private async explained(first: Assessment): Promise<Assessment> {
    const {tracker, context} = this
    // The job's watch can come back from an outage before its pods' does, and only they say whose fault it was.
    if (first.verdict) await sitOutOutage(() => tracker.isStale, context.session.signal).catch(() => undefined)
    await atMost(EXPLANATION_MS, tracker.catchUp(first))
    context.waitLogs?.update(tracker, tracker.assess(), context.jobCount)
    await this.finishLogs(true)
    await this.readLastMetrics()
    const settled = (await atMost(EXPLANATION_MS, tracker.settle())) ?? tracker.assess()
    const isLateVerdict = first.verdict === undefined && settled.verdict !== undefined
    return settled.report.phase === first.report.phase || isLateVerdict ? settled : first
  }
}
