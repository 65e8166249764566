import {formatDuration} from '../../base/duration'
import {groupBy, uniqueBy} from '../../base/groups'
import {mapInParallel} from '../../base/parallel'
import {count, listOf} from '../../base/phrases'
import type {CommandError} from '../../contract/command-error'
import {isCopy, type JobDraft} from '../../draft/draft'
import {isMadeByTrainctl, isMarkedAsOwned} from '../../draft/ownership'
import {uses} from '../../draft/uses'
import {kindName} from '../../kinds/kind-names'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import {queryFor} from '../../kube/api/query'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import type {TerminationOptions} from '../delete/wait-terminated'
import {assessAbsent, isOfRecord, type KnownJob} from '../find/recorded-jobs'
import {asCommandError, withAdvice} from '../session/command-errors'
import {commandFor, followingVerb, referenceTo} from '../session/job-names'
import {absentJobReport, phaseWithTime} from '../session/result-lines'
import type {JobResult} from '../session/results'
import type {Session} from '../session/session'
import {newJobReport} from '../session/tracking'
import {CATCH_UP_MS} from '../validate/quota-lag'
import {checkAgain} from '../validate/server-check'
import type {WaitGrounds} from '../wait/judge-again'
import {isRecreate, LaunchBackups} from './backups'
import {applyCompanions} from './companions'
import {createJob} from './create-job'
import {freeNames} from './free-names'
import {mend} from './mend'
import {SharedFiles} from './owned/shared'
import {adoptUnowned} from './owned/unowned'
import {isTwin} from './plan/conflicts'
import {isFresh, type JobPlan, type LaunchPlan, ownedObjectsOf, subjectOf} from './plan/plan'
import {proveRoom} from './prove-room'

export interface LaunchOptions extends TerminationOptions {
  /** A wait follows, so each name is watched from before its job exists. */
  willWait: boolean
  /** A wait has ended so for the old job. It is judged again just before its delete, which may call the launch off. */
  due?: WaitGrounds
  gates?: LaunchGates
}

/** What others do at the turning points of a launch. An error of theirs stops it. */
export interface LaunchGates {
  /** They can finish an interrupted launch themselves, so no backup is saved on this machine. */
  haveBackup?: boolean
  /** The delete of the old jobs comes next. */
  beforeDelete?(): Promise<void>
  /** The names are free, and the companions applied. */
  beforeCreate?(): Promise<void>
  /** They will make the job later, and take it over now with all that it is to own. */
  holdBack?(plan: JobPlan): Promise<KnownJob>
}

/** What a launch did, whether or not it got to its end. */
export interface Launched {
  /** These jobs now have the names. They are in the order of the input. */
  jobs: KnownJob[]
  /** The create of each of these was begun. One that was interrupted may still land. */
  sent: JobDraft[]
  results: JobResult[]
  /** Nothing was changed, since the old job is to be kept for this reason. */
  whyKept?: string
  error?: CommandError
}

/** How a job that is left as it is appears in the result, and in words. */
const KEPT = {
  skip: ['skipped', 'already exists; skipped'],
  attach: ['attached', 'already exists; attached'],
  adopt: ['recreated', 'was already recreated by an interrupted run; nothing deleted'],
} as const

/** Up to this many jobs are made in the order of the input, and told of one by one. More are made this many at once. */
const FEW = 8

/** Carries out a plan, in the one safe order: back up, delete, wait, apply companions, create. */
export function launch(
  session: Session,
  observer: Observer,
  plan: LaunchPlan,
  options: LaunchOptions,
): Promise<Launched> {
  return new Launch(session, observer, plan, options).run()
}

class Launch {
  private readonly startedAt = Date.now()
  private readonly fresh: JobPlan[]
  private readonly backups: LaunchBackups
  private readonly shared: SharedFiles
  /** The jobs whose creates have been sent and not answered. */
  private readonly inDoubt = new Set<JobPlan>()
  /** The jobs that exist, and do not own all that they should yet. */
  private readonly incomplete = new Set<JobPlan>()
  private readonly isBrief: boolean
  /** The jobs whose own objects may have been made, and do not have their owner yet. */
  private readonly begun = new Set<JobPlan>()
  /** How long a quota may still count what has been deleted. */
  private readonly quotaLagMs: number
  private readonly launched = new Map<JobPlan, KnownJob>()
  private readonly sent: JobDraft[] = []
  private readonly results = new Map<JobPlan, JobResult>()

  constructor(
    private readonly session: Session,
    private readonly observer: Observer,
    private readonly plan: LaunchPlan,
    private readonly options: LaunchOptions,
  ) {
    this.fresh = plan.jobs.filter(isFresh)
    this.quotaLagMs = this.fresh.some(({existing, backup}) => existing ?? backup) ? CATCH_UP_MS : 0
    this.backups = new LaunchBackups(session, plan)
    this.isBrief = plan.jobs.length > FEW
    this.shared = new SharedFiles(session, plan.jobs)
    // A killed command may have made a job, and not yet made it an owner.
    for (const job of plan.jobs) {
      const live = isFresh(job) || job.isAbsent ? undefined : job.existing?.situation.snapshot.job
      if (live && job.shared.some((each) => uses(live, each))) this.shared.add(live)
    }
  }

  async run(): Promise<Launched> {
    const ending = await this.carryOut().then(
      (whyKept) => ({whyKept}),
      async (error: unknown) => ({error: await this.giveUp(error).catch(asCommandError)}),
    )
    const jobs = this.plan.jobs.flatMap((job) => this.launched.get(job) ?? [])
    const results = this.plan.jobs.flatMap((job) => this.results.get(job) ?? [])
    return {...ending, jobs, sent: this.sent, results}
  }

  /** Gives the reason to keep the old job, if there is one. */
  private async carryOut(): Promise<string | undefined> {
    const freeing = {...this.options, backups: this.backups, ensureRoom: () => this.ensureRoom()}
    const whyKept = await freeNames(this.session, this.fresh, freeing)
    if (whyKept) {
      await this.rollBack()
      return whyKept
    }
    if (this.fresh.length > 0) await applyCompanions(this.session, this.plan.companions, this.quotaLagMs)
    await this.options.gates?.beforeCreate?.()
    this.tellOfFiles()
    await this.createJobs()
    await this.shared.afterCreates()
    const kept = this.plan.jobs.filter((job) => !isFresh(job))
    await mapInParallel(kept, (job) => this.keepExisting(job), this.isBrief ? FEW : 1)
    if (this.isBrief && kept.length > 0) this.session.say(`left ${count(kept.length, 'existing job')} as before`)
    await this.adoptUnowned()
    return undefined
  }

  private async rollBack(): Promise<void> {
    const owned = [...this.begun].flatMap((job) => job.owned)
    await Promise.all([
      mapInParallel(owned, (each) => each.rollBack()),
      this.shared.rollBack([...this.inDoubt].map(({draft}) => draft.object)),
    ])
  }

  private async ensureRoom(): Promise<void> {
    if (this.plan.isSureToFit) return
    for (const job of this.fresh) this.begun.add(job)
    await proveRoom(this.session, this.plan, this.shared)
  }

  /** Jobs that have the same files share one note, even if later launches make some of them. */
  private tellOfFiles(): void {
    for (const [note, jobs] of groupBy(this.fresh, ({draft}) => draft.files?.note))
      if (note) this.session.once(`note ${note}`, () => this.session.say(note, subjectOf(jobs)))
  }

  private async createJobs(): Promise<void> {
    const {session} = this
    // If room may run out, the jobs that were deleted get it first.
    const isUrgent = (job: JobPlan): boolean => this.plan.isSureToFit || isRecreate(job)
    const fresh = [...this.fresh.filter(isUrgent), ...this.fresh.filter((job) => !isUrgent(job))]
    const {holdBack} = this.options.gates ?? {}
    if (holdBack) return this.holdBack(holdBack)
    if (fresh.length === 0) return
    const what = fresh.length > 1 ? count(fresh.length, 'job') : `the ${fresh.some(isRecreate) ? 'new ' : ''}job`
    await session.step(
      {doing: `Creating ${what}`, done: `Created ${what}`, subject: subjectOf(fresh)},
      async (step) => {
        for (const {draft, isDeferred} of fresh) if (isDeferred) await checkAgain(session, draft)
        await this.shared.beforeCreates(this.quotaLagMs)
        let made = 0
        const createOne = async (plan: JobPlan): Promise<void> => {
          const {object, files} = plan.draft
          await this.create(plan)
          await this.backups.release(plan)
          // The note on the files has told of trainctl's own objects.
          const untold = listOf(
            plan.carried
              .filter((each) => !((files && isMadeByTrainctl(each)) || isMarkedAsOwned(each)))
              .map(referenceTo),
          )
          const kept = untold && `${isCopy(plan.draft) ? 'made its own' : 'kept'} ${untold}`
          if (kept) session.emit({type: 'step-did', text: kept, subject: object.metadata.name})
          step.note(fresh.length > 1 ? `${++made} of ${fresh.length}` : kept)
        }
        await mapInParallel(fresh, createOne, this.isBrief && this.plan.isSureToFit ? FEW : 1)
        if (!this.isBrief) return
        const namespaces = listOf([...new Set(fresh.map(({draft}) => namespaceOf(draft.object)))])
        const {context} = await session.cluster()
        session.emit({type: 'step-did', text: `created ${what} in namespace ${namespaces} (context ${context})`})
      },
    )
  }

  private async holdBack(takeOver: (plan: JobPlan) => Promise<KnownJob>): Promise<void> {
    for (const plan of this.fresh) {
      const known = await takeOver(plan)
      const {report} = await assessAbsent(this.session, known)
      this.launched.set(plan, known)
      this.results.set(plan, {
        report: {...report, action: 'created'},
        line: `${referenceTo(known.job)} ${report.summary}`,
        next: commandFor('watch', known.job),
      })
      await this.backups.release(plan)
    }
  }

  private async create(plan: JobPlan): Promise<void> {
    const {session, observer, quotaLagMs} = this
    const {kind, object} = plan.draft
    const {namespace, name} = object.metadata
    const {willWait} = this.options
    if (willWait) await observer.answers([observer.gather(queryFor(kind, {namespace, name}))])
    this.sent.push(plan.draft)
    this.begun.add(plan)
    for (const each of plan.owned) await each.beforeCreate(quotaLagMs)
    const onDoubt = (isInDoubt: boolean): void => {
      if (isInDoubt) this.inDoubt.add(plan)
      else this.inDoubt.delete(plan)
    }
    const job = await createJob(session, plan.draft, {willWait, quotaLagMs, onDoubt})
    this.inDoubt.delete(plan)
    this.shared.add(job)
    await this.noteCreated(plan, {kind, job})
    this.incomplete.add(plan)
    for (const each of plan.owned) await each.afterCreate(job)
    this.incomplete.delete(plan)
    this.begun.delete(plan)
  }

  private async noteCreated(plan: JobPlan, live: LiveJob): Promise<void> {
    const {session} = this
    const {kind, job} = live
    const isRecreated = isRecreate(plan)
    const report = newJobReport(kind, job, isRecreated ? 'recreated' : 'created')
    const outcome = isRecreated
      ? `recreated in ${formatDuration(Date.now() - this.startedAt)}; now ${report.phase}`
      : 'created'
    this.launched.set(plan, live)
    const {draft, carried} = plan
    session.emit({type: 'created', ...live, original: draft.original, owned: ownedObjectsOf(plan), carried})
    this.results.set(plan, {report, line: `${referenceTo(job)} ${outcome}`, next: commandFor(followingVerb(kind), job)})
    if (this.isBrief) return
    session.emit({
      type: 'step-did',
      text: `created in namespace ${report.namespace} (${kindName(kind)}, context ${(await session.cluster()).context})`,
      subject: report.name,
    })
  }

  private async keepExisting(plan: JobPlan): Promise<void> {
    const {draft, existing, action} = plan
    if (!existing) return
    const {job} = existing.situation.snapshot
    // A backup of this very job belongs to a recreate that has yet to delete it.
    if (plan.backup && plan.backup.oldUid !== uidOf(job)) {
      for (const each of plan.owned) await each.afterCreate(job)
      await this.backups.release(plan)
    } else if (!plan.isAbsent && isTwin(job, draft.object))
      await mend(
        this.session,
        job,
        plan.owned.flatMap(({objects}) => objects),
      )
    const [reported, outcome] = KEPT[action === 'skip' || action === 'attach' ? action : 'adopt']
    const report = {...existing.report, action: reported}
    const isRecorded = plan.isAbsent || (plan.supervision && isOfRecord(job, plan.supervision.record))
    const supervision = isRecorded ? plan.supervision : undefined
    this.launched.set(plan, {kind: draft.kind, job, supervision, isAbsent: plan.isAbsent})
    this.results.set(plan, {
      report,
      line: `${referenceTo(job)} ${outcome}; ${phaseWithTime(existing)}`,
      next: commandFor(followingVerb(draft.kind), job),
    })
    if (this.options.willWait && !this.isBrief) this.session.say(outcome, report.name)
  }

  private async adoptUnowned(): Promise<void> {
    const owners = [...this.launched].filter(
      ([plan, {isAbsent}]) => isFresh(plan) && !isAbsent && ownedObjectsOf(plan).length > 0,
    )
    for (const [plan, {job}] of uniqueBy(owners, ([, live]) => live.job.metadata.namespace))
      await adoptUnowned(await this.session.cluster(), job, ownedObjectsOf(plan))
  }

  /** Rolls back, and says which jobs were not made, and where a deleted one is kept. */
  private async giveUp(error: unknown): Promise<CommandError> {
    await this.rollBack()
    const {exitCode} = asCommandError(error)
    for (const plan of this.fresh.filter((job) => !this.launched.has(job))) {
      const {object} = plan.draft
      const outcome = this.inDoubt.has(plan) ? 'may have been created' : 'not created'
      this.results.set(plan, {
        report: absentJobReport(object, 'none', outcome, exitCode),
        line: `${referenceTo(object)} ${outcome}; exit ${exitCode}`,
      })
    }
    for (const incomplete of this.incomplete) {
      const made = this.results.get(incomplete)
      if (!made) continue
      const lacking = listOf(incomplete.owned.flatMap(({objects}) => objects).map(referenceTo))
      const line = `${referenceTo(incomplete.draft.object)} created, but may lack ${lacking}; exit ${exitCode}`
      this.results.set(incomplete, {report: {...made.report, exitCode}, line})
    }
    const advice = this.options.gates?.haveBackup ? undefined : await this.backups.settle(exitCode)
    return advice ? withAdvice(error, advice) : asCommandError(error)
  }
}
