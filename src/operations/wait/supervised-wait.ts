import {pause} from '../../base/cancellation'
import {EXIT} from '../../contract/exit-codes'
import {type Assessment, assess} from '../../diagnose/assess'
import {type Clocks, type Ending, NEW_CLOCKS, type Outcome} from '../../goal/goal'
import {type Standing, supervisedEnding} from '../../goal/supervised-ending'
import {uidOf} from '../../kube/api/metadata'
import {isPassing} from '../../kube/client/errors'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import {bareSnapshot} from '../../snapshot/snapshot'
import type {Supervision} from '../../supervision/record'
import {recallRuns} from '../find/kept-runs'
import {absentJob, assessAbsent, isOfRecord, type KnownJob} from '../find/recorded-jobs'
import {jobType} from '../find/served-kinds'
import {assessAgain} from '../session/tracking'
import {JobWait, type Wait, type WaitContext} from './job-wait'
import type {WaitGrounds} from './judge-again'

/** How often the supervisor's health is read: while the job runs, and while only the supervisor's word is missing. */
const [HEALTH_MS, HEALTH_AFTER_END_MS] = [20_000, 3000]

interface Attempt {
  uid: string
  wait: JobWait
  outcome?: Outcome
}

/** The wait for a job that has a record. It shows each attempt as any wait does, and the record says which is the last. */
export class SupervisedWait implements Wait {
  readonly outcome: Promise<Outcome | undefined>
  ending: Ending | undefined
  private resolve: (outcome: Outcome | undefined) => void = () => {}
  private reject: (error: unknown) => void = () => {}
  private attempt: Attempt | undefined
  /** It stands for the job while no attempt is there. */
  private absent: Assessment
  private shown: {of: Assessment; by: Supervision; assessment: Assessment} | undefined
  /** What the record said when the job was last looked for. */
  private sought: string | undefined
  private readonly wasOver: boolean
  private isDismissed = false
  private endedAt: number | undefined
  private downSince: number | undefined
  private checkedAt = Date.now()
  private isBusy = false
  private isStopped = false
  private readonly unfollow: () => void

  constructor(
    private readonly context: WaitContext,
    private readonly known: KnownJob,
    private supervision: Supervision,
  ) {
    const {observer, changes} = context
    this.outcome = new Promise((resolve, reject) => {
      this.resolve = resolve
      this.reject = reject
    })
    this.absent = assess({...bareSnapshot(known.job), supervision}, known.kind, observer.cluster.now())
    this.wasOver = supervision.record.stage === 'ended'
    this.unfollow = context.records.follow(supervision.holder, (now, isGone) => {
      if (now) this.supervision = {...now, whyDown: now.record.ending ? undefined : this.supervision.whyDown}
      this.isDismissed ||= isGone
      changes.notify(true)
    })
    this.busyWith(() => this.take(known.isAbsent ? undefined : known))
  }

  get hasJob(): boolean {
    return this.attempt !== undefined
  }

  get isResting(): boolean {
    return this.attempt?.wait.isResting ?? false
  }

  get clocks(): Clocks {
    return this.attempt?.wait.clocks ?? NEW_CLOCKS
  }

  get assessment(): Assessment | undefined {
    if (!this.attempt) return this.sought === undefined ? undefined : this.absent
    const {assessment} = this.attempt.wait
    return assessment && this.acrossAttempts(assessment)
  }

  get latest(): Assessment {
    return this.attempt ? this.acrossAttempts(this.attempt.wait.latest) : this.absent
  }

  get grounds(): WaitGrounds {
    return {assessment: this.latest, ending: this.ending}
  }

  examine(): void {
    if (this.ending) return
    this.attempt?.wait.examine()
    // Nothing else judges a job that is not there, and the time that it has waited goes on.
    if (!this.attempt)
      this.absent = {...this.absent, situation: {...this.absent.situation, now: this.context.observer.cluster.now()}}
    if (this.isBusy) return
    if (this.sought === this.news) this.judge(Date.now())
    else this.busyWith(() => this.seek())
  }

  giveUp(): void {
    this.attempt?.wait.giveUp()
    this.resolve(undefined)
  }

  /** An attempt's failure may not be the last word, so after `--timeout` only its success counts. */
  async lookAnew(observer: Observer): Promise<Ending | undefined> {
    const own = this.ending ? undefined : await this.attempt?.wait.lookAnew(observer)
    return this.ending ?? (own?.exitCode === EXIT.done ? own : undefined)
  }

  async finishLogs(readsToEnd: boolean): Promise<void> {
    await this.attempt?.wait.finishLogs(readsToEnd && this.attempt.outcome !== undefined)
  }

  stop(): void {
    this.isStopped = true
    this.unfollow()
    this.attempt?.wait.stop()
  }

  /** A change of this may mean that another attempt has the name. */
  private get news(): string {
    const {uid, stage, after} = this.supervision.record
    const whileAbsent = this.attempt ? [] : [stage, after.filter(({hasSucceeded}) => hasSucceeded).length]
    return [uid, this.isDismissed, ...whileAbsent].join()
  }

  private get standing(): Standing {
    const {attempt, wasOver, isDismissed, endedAt, downSince} = this
    const {record} = this.supervision
    return {record, hasJob: this.hasJob, own: attempt?.outcome, wasOver, isDismissed, endedAt, downSince}
  }

  private judge(now: number): void {
    const {record, whyDown} = this.supervision
    this.endedAt = record.ending && (this.endedAt ?? now)
    this.downSince = whyDown ? (this.downSince ?? now) : undefined
    const ending = supervisedEnding(this.standing, this.context.goal, now)
    const isDue = now - this.checkedAt >= (this.attempt?.outcome ? HEALTH_AFTER_END_MS : HEALTH_MS)
    if (ending) this.conclude(ending)
    else if (isDue && !record.ending && !this.isDismissed) this.busyWith(() => this.checkHealth())
  }

  private acrossAttempts(of: Assessment): Assessment {
    const {supervision: by, shown, isDismissed} = this
    if (isDismissed && by.record.stage !== 'ended') return of
    if (shown?.of === of && shown.by === by) return shown.assessment
    this.shown = {of, by, assessment: assessAgain(this.context.session, of, {supervision: by})}
    return this.shown.assessment
  }

  private async seek(): Promise<void> {
    const {cluster} = this.context.observer
    const {
      kind,
      job: {metadata},
    } = this.known
    const before = this.news
    const job = await cluster.get(await jobType(cluster, kind), metadata.namespace, metadata.name)
    if (this.news !== before) return
    const isOurs = job && isOfRecord(job, this.supervision.record)
    // The wait for an attempt that has been deleted still holds how it ended.
    const isStillLast = this.attempt && (this.isDismissed || this.attempt.uid === this.supervision.record.uid)
    if (isOurs ? uidOf(job) === this.attempt?.uid : isStillLast) this.sought = before
    else await this.take(isOurs ? {kind, job} : undefined)
  }

  private async take(live: LiveJob | undefined): Promise<void> {
    const {context, supervision, attempt: old, isDismissed} = this
    const {session} = context
    await recallRuns(session, supervision)
    if (!live) this.absent = await assessAbsent(session, absentJob(session, supervision))
    await old?.wait.finishLogs(old.outcome !== undefined)
    old?.wait.stop()
    if (this.isStopped) return
    const attempt: Attempt | undefined = live && {uid: uidOf(live.job), wait: new JobWait(context, live)}
    attempt?.wait.outcome.then((outcome) => {
      attempt.outcome = outcome
      this.checkedAt = Date.now()
      context.changes.notify(true)
    }, this.reject)
    const spent = supervision.record.retry.spent.at(-1)
    if (old && spent) session.say(`attempt ${spent.number} is over (${spent.summary})`, this.known.job.metadata.name)
    this.attempt = attempt
    this.sought = supervision === this.supervision && isDismissed === this.isDismissed ? this.news : ''
  }

  private async checkHealth(): Promise<void> {
    this.checkedAt = Date.now()
    const whyDown = await this.context.records.whyDown(this.supervision)
    if (whyDown === this.supervision.whyDown || this.supervision.record.ending) return
    this.supervision = {...this.supervision, whyDown}
    if (!this.attempt) this.sought = ''
  }

  private conclude(ending: Ending): void {
    const {record} = this.supervision
    // A job that was never made has these in its report.
    if (record.ending?.last) for (const each of record.ending.findings) this.context.session.tell(each)
    this.ending = ending
    this.resolve({assessment: this.latest, clocks: this.clocks, ending})
  }

  /** An outage is sat out, since the record will still be there. */
  private busyWith(work: () => Promise<void>): void {
    const {session, changes} = this.context
    this.isBusy = true
    void work()
      .catch((error: unknown) => (isPassing(error) ? pause(1000, session.signal) : Promise.reject(error)))
      .catch(this.reject)
      .finally(() => {
        this.isBusy = false
        changes.notify(true)
      })
  }
}
