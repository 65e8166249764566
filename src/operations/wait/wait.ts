import {pause} from '../../base/cancellation'
import {atMost} from '../../base/parallel'
import {CommandError} from '../../contract/command-error'
import {combineExitCodes, EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import type {AttemptReport} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {attemptReport} from '../../diagnose/attempt-report'
import type {Clocks, Ending, Goal} from '../../goal/goal'
import {uidOf} from '../../kube/api/metadata'
import type {Cluster} from '../../kube/client/cluster'
import {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import {LogSampler} from '../../observe/log-sampler'
import {Observer} from '../../observe/observer'
import {RecordFeed} from '../find/record-feed'
import type {KnownJob} from '../find/recorded-jobs'
import type {JobProgress} from '../session/events'
import {isTimeUp, lastLook} from '../session/last-look'
import {attemptLabel} from '../session/result-lines'
import {failed} from '../session/results'
import type {Session} from '../session/session'
import {assessAgain} from '../session/tracking'
import {JobWait, type LogsOfWait, type Wait, type WaitContext} from './job-wait'
import {SupervisedWait} from './supervised-wait'
import {TurnWait} from './turn-wait'
import type {Waited, WaitedJob} from './waited'

export interface WaitOptions {
  goal: Goal
  failFast: boolean
  progressPattern?: RegExp
  waitLogs?: LogsOfWait
  /** The command deletes its jobs once they have ended. */
  cleansUp?: boolean
  /** Each job may be made this many times. */
  mostAttempts?: number
  /** Other waits use the same observer, and this sampler. */
  shared?: {sampler?: LogSampler}
  /** The wait for a lone job goes on from where another process left it. */
  resumed?: {spent: AttemptReport[]; clocks?: Clocks}
}

const TICK_MS = 1000
const LAST_LOGS_MS = 1000

/** Each job whose logs are followed holds two connections. */
const MOST_FOLLOWED = 4

const LOGS_CUT_SHORT = finding('timeout', 'The last lines of the logs may be missing: --timeout passed first.', {
  severity: 'warning',
})

/** With many jobs, their logs are sampled in turn. */
export function samplerFor(session: Session, cluster: Cluster, jobCount: number): LogSampler | undefined {
  return jobCount > MOST_FOLLOWED ? new LogSampler(cluster, (each) => session.tell(each)) : undefined
}

/** One name that is waited for. A later attempt takes the place of the job that has it. */
export interface Member {
  readonly job: KnownJob
  wait: Wait
  /** The attempts that this command knows to be spent. */
  spent: AttemptReport[]
  /** This is on the screen. An earlier wait may have left it. */
  shown?: Assessment
  /** It is set once the last wait is over. */
  exitCode?: number | null
}

/** Follows jobs until each has met the goal or cannot. It shows them together, and makes one exit code of theirs. */
export class WaitGroup {
  readonly members: Member[]
  private context: WaitContext
  private unsubscribe: () => void
  private readonly ending = new AbortController()
  private readonly closed: WaitedJob[] = []
  private failure: unknown

  constructor(
    private readonly session: Session,
    observer: Observer,
    private readonly jobs: KnownJob[],
    private readonly options: WaitOptions,
  ) {
    const {signal, outputClosed} = session
    const changes = new Changes(AbortSignal.any([signal, outputClosed]))
    const jobCount = jobs.length
    const sampler = options.shared?.sampler ?? samplerFor(session, observer.cluster, jobCount)
    const records = new RecordFeed(session, observer.cluster, jobCount)
    this.context = {...options, session, observer, changes, jobCount, sampler, records}
    this.unsubscribe = this.hear(observer)
    this.members = jobs.map((job) => ({
      job,
      spent: options.resumed?.spent ?? [],
      wait: this.firstWaitFor(job),
    }))
  }

  private firstWaitFor(job: KnownJob): Wait {
    const {context, options} = this
    if (job.supervision) return new SupervisedWait(context, job, job.supervision)
    return job.isAbsent ? new TurnWait(context, job) : new JobWait(context, job, options.resumed?.clocks)
  }

  /** An observer keeps all that it was ever asked for, so each attempt of a lone job gets a new one. */
  observerForNextAttempt(): Observer {
    const {observer} = this.context
    return this.members.length === 1 && !this.options.shared ? new Observer(observer.cluster, 'live') : observer
  }

  /** Goes on with this job in place of the member's last one. */
  waitFor(member: Member, job: LiveJob, spent: AttemptReport[], observer: Observer): void {
    member.wait.stop()
    if (observer !== this.context.observer) {
      this.context.observer.stop()
      this.context = {...this.context, observer}
      this.unsubscribe = this.hear(observer)
    }
    Object.assign(member, {wait: new JobWait(this.context, job), spent})
    if (this.hasEnded) member.wait.giveUp()
  }

  /** Resolves once the waits that have just ended have had their say on whether the group goes on. */
  async settled(): Promise<void> {
    const isClosing = (): boolean => this.open.some(({wait}) => wait.ending) || this.hasFailedFast
    if (!this.options.failFast) return
    while (isClosing() && !this.hasEnded) await pause(50, this.ended).catch(() => undefined)
  }

  private get hasFailedFast(): boolean {
    return this.options.failFast && this.exitCodes.some(Boolean)
  }

  /** It aborts once no further attempt is to begin. */
  get ended(): AbortSignal {
    return this.ending.signal
  }

  /** A member's wait is its last once its entry in `retries` has resolved. With no entry, its first wait is its last. */
  async run(retries: Promise<{error?: unknown}>[] = []): Promise<Waited> {
    const waits = this.members.map((member, place) => this.seeThrough(member, retries[place]))
    const cause = await this.takeTurns().catch((error: unknown) => error)
    this.ending.abort()
    for (const {wait} of this.members) wait.giveUp()
    // A job that is being replaced must not be left half way, nor come to exist after the cleanup.
    await Promise.all(waits)
    const end = await this.finish(this.failure ?? cause).catch(failed)
    if (!this.options.shared) this.context.observer.stop()
    this.session.emit({type: 'progress-ended'})
    return {...end, jobs: this.closed}
  }

  private get hasEnded(): boolean {
    return this.ending.signal.aborted
  }

  private get mostAttempts(): number {
    return this.options.mostAttempts ?? 1
  }

  private get open(): Member[] {
    return this.members.filter(({exitCode}) => exitCode === undefined)
  }

  private get exitCodes(): number[] {
    return this.members.flatMap(({exitCode}) => exitCode ?? [])
  }

  private hear(observer: Observer): () => void {
    const {changes} = this.context
    const [only, another] = this.jobs.map(({job}) => uidOf(job))
    observer.assumeReachable()
    return observer.subscribe((object) => changes.notify(object && !another && uidOf(object) === only))
  }

  private async takeTurns(): Promise<void> {
    const {changes} = this.context
    try {
      while (this.open.length > 0 && !this.hasFailedFast) {
        await changes.next(TICK_MS)
        if (this.failure) return
        for (const {wait} of this.open) wait.examine()
        if (!this.members.every(({wait}) => wait.isResting)) this.show()
      }
    } finally {
      this.unsubscribe()
    }
  }

  private async seeThrough(member: Member, retries: Promise<{error?: unknown}> | undefined): Promise<void> {
    const fail = (error: unknown): void => {
      // The reason for an abort says less than the error of the work that it cut short.
      if (!this.failure || this.failure === this.session.signal.reason) this.failure = error
      this.context.changes.notify(true)
    }
    try {
      const {error} = (await retries) ?? {}
      if (error) return fail(error)
      await member.wait.outcome
      void this.conclude(member).catch(fail)
    } catch (error) {
      fail(error)
    }
  }

  private async conclude(member: Member): Promise<void> {
    if (!member.wait.ending || this.hasEnded) return
    await member.wait.finishLogs(true)
    if (!this.hasEnded) this.closeWith(member, member.wait.ending)
    this.context.changes.notify(true)
  }

  private async finish(error: unknown): Promise<Omit<Waited, 'jobs'>> {
    await atMost(LAST_LOGS_MS, Promise.all(this.open.map(({wait}) => wait.finishLogs(false))))
    if (!error) {
      for (const each of this.open) this.close(each, null, 'no longer waited for (--fail-fast)')
      return {exitCode: combineExitCodes(this.exitCodes), errors: []}
    }
    const exitCode = error instanceof CommandError ? error.exitCode : EXIT.cluster
    if (exitCode === EXIT.timeout && isTimeUp(this.session)) {
      await this.closeThoseThatEnded()
      if (this.open.length === 0) return {exitCode: combineExitCodes(this.exitCodes), errors: []}
    }
    for (const each of this.open) this.close(each, exitCode, noteOn(exitCode))
    // One job's failure still outranks the time limit that the others ran into.
    return error instanceof CommandError
      ? {exitCode: combineExitCodes([exitCode, ...this.exitCodes]), errors: error.findings}
      : failed(error)
  }

  private async closeThoseThatEnded(): Promise<void> {
    const {session, open} = this
    const endings = await lastLook(session, open.length, (observer) =>
      Promise.all(open.map(({wait}) => wait.lookAnew(observer))),
    )
    for (const [place, member] of open.entries()) if (endings?.[place]) this.closeWith(member, endings[place])
    if (this.options.waitLogs && this.open.length < open.length) session.tell(LOGS_CUT_SHORT)
  }

  private closeWith(member: Member, {exitCode, note, finding: why}: Ending): void {
    this.close(member, exitCode, note)
    if (!why) return
    const subject = this.jobs.length > 1 && exitCode === EXIT.timeout ? `${member.wait.latest.report.name}: ` : ''
    this.session.tell({...why, message: subject + why.message})
  }

  private close(member: Member, exitCode: number | null, note: string | undefined): void {
    const {latest} = member.wait
    Object.assign(member, {exitCode, shown: latest})
    // The result is read after the wait, when another wait may be worth offering.
    const reader = {...latest.situation.snapshot.reader, isWaiting: false}
    const assessment = latest.verdict === undefined ? assessAgain(this.session, latest, {reader}) : latest
    member.wait.stop()
    const {wait, spent} = member
    const attempt = assessment.report.attempts?.at(-1)?.number ?? numberAfter(spent)
    const attempts = this.mostAttempts > 1 ? [...spent, attemptReport(assessment, attempt)] : undefined
    // A job that was never made is no run, and one that is gone has been recorded by its supervisor.
    if (wait.hasJob) this.session.emit({type: 'seen', assessment, attempt})
    this.session.emit({type: 'wait-ended', assessment, attempt, exitCode, note})
    this.closed.push({
      assessment,
      exitCode,
      note,
      attempts: assessment.report.attempts ?? attempts,
      grounds: wait.ending && wait.grounds,
      ...(wait instanceof TurnWait && {isUnmade: true, launched: wait.launched}),
    })
    this.show()
  }

  private show(): void {
    const {goal, observer} = this.context
    for (const each of this.open) each.shown = each.wait.assessment ?? each.shown
    const jobs = this.members.flatMap(({wait: {clocks}, shown, spent, exitCode}): JobProgress[] => {
      const most = shown?.situation.snapshot.supervision?.record.mostAttempts ?? this.mostAttempts
      const attempt = shown?.report.attempts?.at(-1)?.number ?? numberAfter(spent)
      const label = most > 1 ? attemptLabel(attempt, most) : undefined
      return shown ? [{assessment: shown, clocks, goal, label, isFinal: exitCode !== undefined}] : []
    })
    this.session.emit({type: 'progress', jobs, outage: observer.outage})
  }
}

function numberAfter(spent: AttemptReport[]): number {
  return (spent.at(-1)?.number ?? 0) + 1
}

function noteOn(exitCode: number): string {
  if (exitCode === EXIT.timeout) return 'the time limit passed'
  return exitCode > 128 ? 'interrupted' : 'the wait failed'
}
