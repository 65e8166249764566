import {CommandError} from '../../contract/command-error'
import {combineExitCodes, EXIT} from '../../contract/exit-codes'
import {uidOf} from '../../kubernetes/metadata'
import type {Assessment} from '../../lifecycle/assess'
import {advance, type Clocks, type Ending, endingOf, type Goal, NEW_CLOCKS} from '../../lifecycle/goal'
import {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import {JobTracker} from '../../observe/job-tracker'
import type {Observer} from '../../observe/observer'
import {atMost} from '../session/concurrency'
import type {JobProgress} from '../session/reporter'
import {verdictLine} from '../session/result-lines'
import type {Session} from '../session/session'
import {liveJobOf} from '../session/tracking'

/** Follows the logs of the jobs while they are waited for. */
export interface LogsOfWait {
  update(tracker: JobTracker, assessment: Assessment, jobCount: number): void
  /** The wait for this job is over. Runs before its final report, which may use what this gathered. */
  finish(tracker: JobTracker, readsToEnd: boolean): Promise<void>
}

export interface WaitOptions {
  goal: Goal
  failFast: boolean
  /** How often a job may be started in all, and how to start it again. `undefined` for a job that must be left alone. */
  attempts?: {of: number; restart(job: LiveJob): Promise<LiveJob> | undefined}
  waitLogs?: LogsOfWait
}

interface Followed {
  tracker: JobTracker
  clocks: Clocks
  attempt: number
  /** Absent until everything has been read once. */
  assessment?: Assessment
  /** Work in hand: the first reading, a restart, or the final report. */
  task?: Promise<void>
  /** Everything has just been read anew, and not been judged since. */
  isRefreshed?: boolean
  exitCode?: number | null
}

const TICK_MS = 1000

/** How long a verdict waits for the logs and objects that would explain it. */
const EXPLANATION_MS = 5000

/** Follows jobs until each has met the goal or cannot. Returns the command's exit code. */
export function waitForJobs(
  session: Session,
  observer: Observer,
  jobs: LiveJob[],
  options: WaitOptions,
): Promise<number> {
  return new Wait(session, observer, options).run(jobs)
}

class Wait {
  private readonly changes: Changes
  private followed: Followed[] = []
  private failure: unknown

  constructor(
    private readonly session: Session,
    private readonly observer: Observer,
    private readonly options: WaitOptions,
  ) {
    this.changes = new Changes(AbortSignal.any([session.signal, session.outputClosed]))
  }

  async run(jobs: LiveJob[]): Promise<number> {
    this.observer.assumeReachable()
    this.followed = jobs.map((job) => this.follow(job, 1))
    const uids = new Set(jobs.map(({job}) => uidOf(job)))
    const unsubscribe = this.observer.subscribe((object) =>
      this.changes.notify(object && uids.size === 1 && uids.has(uidOf(object))),
    )
    try {
      while (!this.isOver()) {
        await this.changes.next(TICK_MS)
        if (this.failure) throw this.failure
        for (const each of this.followed) if (!each.task && each.exitCode === undefined) this.examine(each)
        this.show()
      }
      await this.abandonRest(null, 'no longer waited for (--fail-fast)')
      return combineExitCodes(this.followed.flatMap(({exitCode}) => exitCode ?? []))
    } catch (error) {
      await this.abandonRest(error instanceof CommandError ? error.exitCode : EXIT.cluster, noteOn(error))
      // One job's failure still outranks the time limit that the others ran into.
      const codes = this.followed.flatMap(({exitCode}) => exitCode ?? [])
      throw error instanceof CommandError
        ? new CommandError(combineExitCodes([error.exitCode, ...codes]), error.findings)
        : error
    } finally {
      unsubscribe()
      this.session.reporter.endProgress()
    }
  }

  private isOver(): boolean {
    const hasFailure = this.followed.some(({exitCode}) => exitCode)
    return this.followed.every(({exitCode}) => exitCode !== undefined) || (this.options.failFast && hasFailure)
  }

  private follow({kind, job}: LiveJob, attempt: number, into?: Followed): Followed {
    const {connectionFlags} = this.session
    const tracker = new JobTracker(this.observer, kind, job, {
      connectionFlags,
      depth: 'full',
      onChange: () => this.changes.notify(),
    })
    const followed: Followed = Object.assign(into ?? {}, {tracker, clocks: NEW_CLOCKS, attempt})
    this.start(followed, async () => {
      followed.assessment = await tracker.settle()
    })
    return followed
  }

  private start(followed: Followed, work: () => Promise<void>): void {
    const task: Promise<void> = work()
      .catch((error: unknown) => {
        this.failure ??= error
      })
      .finally(() => {
        if (followed.task === task) followed.task = undefined
        this.changes.notify(true)
      })
    followed.task = task
  }

  private examine(followed: Followed): void {
    const {tracker} = followed
    const assessment = tracker.assess()
    const now = Date.now()
    if (tracker.failure && assessment.verdict === undefined) throw tracker.failure
    // Until a newly found part has been read, the picture has a hole in it. Only a verdict is sure regardless.
    if (!tracker.isFamilyRead && assessment.verdict === undefined) return
    followed.assessment = assessment
    followed.clocks = advance(followed.clocks, assessment, now, tracker.isStale)
    this.options.waitLogs?.update(tracker, assessment, this.followed.length)
    const ending = endingOf(assessment, this.options.goal, followed.clocks, now)
    const {isRefreshed} = followed
    followed.isRefreshed = false
    if (!ending) return
    // These two rest on nothing having happened, which is also how a silent connection looks.
    if (!isRefreshed && (ending.exitCode === EXIT.stuck || ending.exitCode === EXIT.timeout)) {
      this.start(followed, async () => {
        await tracker.refresh()
        followed.isRefreshed = true
      })
    } else if (!this.restart(followed, assessment, ending))
      this.start(followed, () => this.conclude(followed, assessment, ending))
  }

  private restart(followed: Followed, assessment: Assessment, {missedStart}: Ending): boolean {
    const {report} = assessment
    const {attempts} = this.options
    if (
      !missedStart ||
      !attempts ||
      followed.attempt >= attempts.of ||
      followed.clocks.hasEverRun ||
      report.phase === 'Suspended'
    )
      return false
    const restarting = attempts.restart(liveJobOf(assessment))
    if (!restarting) return false
    const next = `attempt ${followed.attempt + 1}/${attempts.of}`
    this.session.reporter.say(
      `attempt ${followed.attempt}/${attempts.of} did not start in time (${report.summary}); recreating for ${next}`,
      report.name,
    )
    followed.tracker.stop()
    void this.options.waitLogs?.finish(followed.tracker, false)
    this.start(followed, async () => {
      this.follow(await restarting, followed.attempt + 1, followed)
    })
    return true
  }

  private async conclude(followed: Followed, first: Assessment, firstEnding: Ending): Promise<void> {
    const {tracker} = followed
    const hasEnded = first.verdict !== undefined || first.report.phase === 'Terminating'
    if (hasEnded) await atMost(EXPLANATION_MS, tracker.catchUp(first))
    this.options.waitLogs?.update(tracker, hasEnded ? tracker.assess() : first, this.followed.length)
    await this.options.waitLogs?.finish(tracker, first.report.phase !== 'Terminating')
    const settled = hasEnded ? ((await atMost(EXPLANATION_MS, tracker.settle())) ?? tracker.assess()) : first
    const isLateVerdict = first.verdict === undefined && settled.verdict !== undefined
    const assessment = settled.report.phase === first.report.phase || isLateVerdict ? settled : first
    const ending = (hasEnded && endingOf(assessment, this.options.goal, followed.clocks, Date.now())) || firstEnding
    this.close(followed, assessment, ending.exitCode, ending.note)
    if (ending.finding)
      this.session.ledger.add(
        this.followed.length > 1 && ending.exitCode === EXIT.timeout
          ? {...ending.finding, message: `${assessment.report.name}: ${ending.finding.message}`}
          : ending.finding,
      )
  }

  private async abandonRest(exitCode: number | null, note: string): Promise<void> {
    const open = this.followed.filter((each) => each.exitCode === undefined)
    await atMost(1000, Promise.all(open.map(({tracker}) => this.options.waitLogs?.finish(tracker, false))))
    for (const each of open) this.close(each, each.assessment ?? each.tracker.assess(), exitCode, note)
  }

  private close(followed: Followed, assessment: Assessment, exitCode: number | null, note: string | undefined): void {
    if (followed.exitCode !== undefined) return
    Object.assign(followed, {assessment, exitCode})
    followed.tracker.stop()
    const goesOn = assessment.verdict === undefined && assessment.report.phase !== 'Terminating'
    this.session.ledger.record({
      report: {...assessment.report, exitCode},
      line: verdictLine(assessment, exitCode, note),
      assessment,
      next: goesOn ? assessment.situation.command('watch') : undefined,
    })
    this.show()
  }

  private show(): void {
    const {goal, attempts} = this.options
    const jobs = this.followed.flatMap(({assessment, clocks, attempt, exitCode}): JobProgress[] =>
      assessment
        ? [
            {
              assessment,
              clocks,
              goal,
              attempt: {number: attempt, of: attempts?.of ?? 1},
              isFinal: exitCode !== undefined,
            },
          ]
        : [],
    )
    this.session.reporter.progress(jobs, this.observer.outage)
  }
}

function noteOn(error: unknown): string {
  if (!(error instanceof CommandError)) return 'the wait failed'
  if (error.exitCode === EXIT.timeout) return 'the time limit passed'
  return error.exitCode > 128 ? 'interrupted' : 'the wait failed'
}
