import {atMost} from '../../cluster/parallel'
import {CommandError} from '../../contract/command-error'
import {combineExitCodes, EXIT} from '../../contract/exit-codes'
import {finding, type ReportedFinding} from '../../contract/findings'
import {runIdOf} from '../../history/record'
import {uidOf} from '../../kubernetes/metadata'
import {type Assessment, withEachFinding} from '../../lifecycle/assess'
import type {Ending, Goal} from '../../lifecycle/goal'
import {withOffersForRun, withoutOffersOf} from '../../lifecycle/offers'
import {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import {isTimeUp, lastLook} from '../session/last-look'
import type {JobProgress} from '../session/reporter'
import {verdictLine} from '../session/result-lines'
import type {Session} from '../session/session'
import {JobWait, type LogsOfWait, type WaitContext} from './job-wait'

export interface WaitOptions {
  goal: Goal
  failFast: boolean
  progressPattern?: RegExp
  waitLogs?: LogsOfWait
  /** The command deletes its jobs once they have ended. */
  cleansUp?: boolean
}

/** Sees one job through. It may go on to wait for a job that takes its place: the last wait that it begins counts. */
export type Follow = (
  job: LiveJob,
  beginWait: (job: LiveJob, label?: string) => JobWait,
  ended: AbortSignal,
) => Promise<unknown>

interface Member {
  wait: JobWait
  label?: string
  /** What is on the screen, which an earlier wait may have left. */
  shown?: Assessment
  exitCode?: number | null
}

const TICK_MS = 1000
const LAST_LOGS_MS = 1000

const LOGS_CUT_SHORT = finding('timeout', 'The last lines of the logs may be missing: --timeout passed first.', {
  severity: 'warning',
})

/** Follows jobs until each has met the goal or cannot. Returns the command's exit code. */
export function waitForJobs(
  session: Session,
  observer: Observer,
  jobs: LiveJob[],
  options: WaitOptions,
  follow: Follow = (job, beginWait) => beginWait(job).outcome,
): Promise<number> {
  return new Group(session, observer, jobs, options).run(follow)
}

/** Gives the waits their turns, shows them together, and makes one exit code of theirs. */
class Group {
  private readonly context: WaitContext
  private readonly members: Member[] = []
  private readonly ending = new AbortController()
  private failure: unknown

  constructor(
    private readonly session: Session,
    observer: Observer,
    private readonly jobs: LiveJob[],
    private readonly options: WaitOptions,
  ) {
    const {signal, outputClosed} = session
    const changes = new Changes(AbortSignal.any([signal, outputClosed]))
    this.context = {...options, session, observer, changes, jobCount: jobs.length}
  }

  async run(follow: Follow): Promise<number> {
    this.context.observer.assumeReachable()
    const following = this.jobs.map((job, place) => this.seeThrough(job, place, follow))
    try {
      const cause = await this.takeTurns().catch((error: unknown) => error)
      this.ending.abort()
      for (const {wait} of this.members) wait.giveUp()
      // A job that is being replaced must not be left half way, nor come to exist after the cleanup.
      await Promise.all(following)
      return await this.finish(this.failure ?? cause)
    } finally {
      this.session.reporter.endProgress()
    }
  }

  private get hasEnded(): boolean {
    return this.ending.signal.aborted
  }

  private get open(): Member[] {
    return this.members.filter(({exitCode}) => exitCode === undefined)
  }

  private get exitCodes(): number[] {
    return this.members.flatMap(({exitCode}) => exitCode ?? [])
  }

  private async takeTurns(): Promise<void> {
    const {observer, changes} = this.context
    const [only, another] = this.jobs.map(({job}) => uidOf(job))
    const unsubscribe = observer.subscribe((object) => changes.notify(object && !another && uidOf(object) === only))
    try {
      while (this.open.length > 0 && !(this.options.failFast && this.exitCodes.some(Boolean))) {
        await changes.next(TICK_MS)
        if (this.failure) return
        for (const {wait} of this.open) wait.examine()
        this.show()
      }
    } finally {
      unsubscribe()
    }
  }

  private async seeThrough(first: LiveJob, place: number, follow: Follow): Promise<void> {
    const fail = (error: unknown): void => {
      // The reason for an abort says less than the error of the work that it cut short.
      if (!this.failure || this.failure === this.session.signal.reason) this.failure = error
      this.context.changes.notify(true)
    }
    await follow(
      first,
      (job, label) => {
        const wait = new JobWait(this.context, job)
        this.members[place] = {wait, label, shown: this.members[place]?.shown}
        if (this.hasEnded) wait.giveUp()
        return wait
      },
      this.ending.signal,
    ).then(() => void this.conclude(this.members[place]).catch(fail), fail)
  }

  private async conclude(member: Member | undefined): Promise<void> {
    if (!member?.wait.ending || this.hasEnded) return
    await member.wait.finishLogs(true)
    if (!this.hasEnded) this.closeWith(member, member.wait.ending)
    this.context.changes.notify(true)
  }

  private async finish(error: unknown): Promise<number> {
    await atMost(LAST_LOGS_MS, Promise.all(this.open.map(({wait}) => wait.finishLogs(false))))
    if (!error) {
      for (const each of this.open) this.close(each, null, 'no longer waited for (--fail-fast)')
      return combineExitCodes(this.exitCodes)
    }
    const exitCode = error instanceof CommandError ? error.exitCode : EXIT.cluster
    if (exitCode === EXIT.timeout && isTimeUp(this.session)) {
      await this.closeThoseThatEnded()
      if (this.open.length === 0) return combineExitCodes(this.exitCodes)
    }
    for (const each of this.open) this.close(each, exitCode, noteOn(exitCode))
    // One job's failure still outranks the time limit that the others ran into.
    throw error instanceof CommandError
      ? new CommandError(combineExitCodes([exitCode, ...this.exitCodes]), error.findings)
      : error
  }

  private async closeThoseThatEnded(): Promise<void> {
    const {session, open} = this
    const endings = await lastLook(session, open.length, (observer) =>
      Promise.all(open.map(({wait}) => wait.lookAnew(observer))),
    )
    for (const [place, member] of open.entries()) if (endings?.[place]) this.closeWith(member, endings[place])
    if (this.options.waitLogs && this.open.length < open.length) session.ledger.add(LOGS_CUT_SHORT)
  }

  private closeWith(member: Member, {exitCode, note, finding: why}: Ending): void {
    this.close(member, exitCode, note)
    if (!why) return
    const subject = this.jobs.length > 1 && exitCode === EXIT.timeout ? `${member.wait.latest.report.name}: ` : ''
    this.session.ledger.add({...why, message: subject + why.message})
  }

  private close(member: Member, exitCode: number | null, note: string | undefined): void {
    const assessment = this.withLastingHints(member.wait.latest)
    Object.assign(member, {exitCode, shown: assessment})
    member.wait.stop()
    if (member.label) this.session.ledger.noteAttempt(assessment)
    const attempt = this.session.ledger.attemptsOf(assessment.report).length || 1
    void this.session.history.record({assessment, attempt})
    const goesOn = assessment.verdict === undefined && assessment.report.phase !== 'Terminating'
    this.session.ledger.record({
      report: {...assessment.report, exitCode},
      line: verdictLine(assessment, exitCode, note, this.session.ledger.attemptsOf(assessment.report).length),
      assessment,
      next: goesOn ? assessment.situation.command('watch') : undefined,
    })
    this.show()
  }

  /** A job that has ended may be gone by the time that its hint is pasted. */
  private withLastingHints(assessment: Assessment): Assessment {
    const {verdict, situation, report} = assessment
    // A log tells of a last failure once, which may be before the verdict.
    const isOver = verdict !== undefined || (situation.status.retriesLeft === 0 && report.findings.some(isLastFailure))
    if (!isOver || !(this.options.cleansUp || situation.snapshot.gone)) return assessment
    return withEachFinding(assessment, (each) =>
      this.session.history.isOn ? withOffersForRun(runIdOf(report), each) : withoutOffersOf('logs', each),
    )
  }

  private show(): void {
    const {goal, observer} = this.context
    for (const each of this.open) each.shown = each.wait.assessment ?? each.shown
    const inWait = (shown: Assessment): Assessment =>
      withEachFinding(this.withLastingHints(shown), (each) => withoutOffersOf('watch', each))
    const jobs = this.members.flatMap(({wait: {clocks}, shown, label, exitCode}): JobProgress[] =>
      shown ? [{assessment: inWait(shown), clocks, goal, label, isFinal: exitCode !== undefined}] : [],
    )
    this.session.reporter.progress(jobs, observer.outage)
  }
}

function isLastFailure({code, severity}: ReportedFinding): boolean {
  return severity === 'error' && (code === 'container-failed' || code === 'oom-killed')
}

function noteOn(exitCode: number): string {
  if (exitCode === EXIT.timeout) return 'the time limit passed'
  return exitCode > 128 ? 'interrupted' : 'the wait failed'
}
