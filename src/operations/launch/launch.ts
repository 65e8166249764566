import {formatDuration} from '../../base/duration'
import {uniqueBy} from '../../base/groups'
import {mapInParallel} from '../../base/parallel'
import {count, listOf} from '../../base/phrases'
import type {CommandError} from '../../contract/command-error'
import type {Assessment} from '../../diagnose/assess'
import {isFinal} from '../../diagnose/phase'
import {isCopy, type JobDraft} from '../../draft/draft'
import {isMadeByTrainctl, isMarkedAsOwned} from '../../draft/ownership'
import {uses} from '../../draft/uses'
import {kindName} from '../../kinds/kind-names'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import {queryFor} from '../../kube/api/query'
import {hasStatus, isPassing} from '../../kube/client/errors'
import type {LiveJob} from '../../observe/inspect'
import {Observer} from '../../observe/observer'
import {deleteJob} from '../delete/delete-job'
import {dismiss} from '../delete/dismiss'
import {checkForcing} from '../delete/force-delete'
import {saveLastEvidence} from '../delete/last-evidence'
import {isFree} from '../delete/leftovers'
import {lostTheRace} from '../delete/termination-errors'
import {
  outageOf,
  refuseObstructed,
  survey,
  type TerminationOptions,
  waitUntilTerminated,
  warnOfRisks,
} from '../delete/wait-terminated'
import {assessAbsent, isOfRecord, type KnownJob} from '../find/recorded-jobs'
import {asCommandError, withAdvice} from '../session/command-errors'
import {commandFor, followingVerb, referenceTo} from '../session/job-names'
import {sitOutOutage} from '../session/outage'
import {absentJobReport, phaseWithTime} from '../session/result-lines'
import type {JobResult} from '../session/results'
import type {Session} from '../session/session'
import {liveJobOf, newJobReport} from '../session/tracking'
import {CATCH_UP_MS} from '../validate/quota-lag'
import {checkAgain} from '../validate/server-check'
import {judgeAgain, type WaitGrounds} from '../wait/judge-again'
import {isRecreate, LaunchBackups} from './backups'
import {applyCompanions} from './companions'
import {createJob} from './create-job'
import {mend} from './mend'
import {SharedFiles} from './owned/shared'
import {adoptUnowned} from './owned/unowned'
import {isTwin} from './plan/conflicts'
import {isFresh, type JobPlan, type LaunchPlan, ownedObjectsOf} from './plan/plan'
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
    const whyKept = await this.clearNames()
    if (whyKept) {
      await this.rollBack()
      return whyKept
    }
    if (this.fresh.length > 0) await applyCompanions(this.session, this.plan.companions, this.quotaLagMs)
    await this.options.gates?.beforeCreate?.()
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

  /** Gives the reason if the delete has been called off. */
  private async clearNames(): Promise<string | undefined> {
    const {session, fresh, options} = this
    const cluster = await session.cluster()
    const namesToFree = fresh.map(({nameToFree}) => nameToFree)
    const replaced = fresh.filter(({action}) => action === 'replace')
    const noteDeleted = await saveLastEvidence(
      session,
      replaced.flatMap(({existing}) => existing ?? []),
    )
    // Old pods are watched from before the delete. Otherwise the usual case is a free name, which one look shows.
    const observer = new Observer(cluster, 'live', fresh.length)
    try {
      const leftovers = await survey(
        session,
        replaced.length > 0 ? observer : new Observer(cluster, 'once', fresh.length),
        namesToFree,
      )
      refuseObstructed(namesToFree, leftovers)
      warnOfRisks(session, options)
      if (replaced.length > 0) await this.readyToDelete(observer, replaced)
      const due = replaced.length > 0 ? options.due : undefined
      const whyKept = due && (await judgeAgain(session, cluster, liveJobOf(due.assessment), due))
      if (whyKept) return whyKept
      if (!options.gates?.haveBackup) await this.backups.save(fresh)
      // A supervisor would undo what follows, and a record that has ended would pass for the new job's.
      await mapInParallel(fresh, async ({supervision}) => supervision && dismiss(session, supervision, 'keeps-objects'))
      if (replaced.length > 0) await options.gates?.beforeDelete?.()
      if (replaced.length > 0) await this.deleteOld(replaced, noteDeleted)
      if (replaced.length === 0 && leftovers.every(isFree)) return undefined
      const what = options.waitTerminated ? 'the old pods to terminate' : 'the old job to go'
      const titles = {doing: `Waiting for ${what}`, done: `Waited for ${what}`, subject: this.subject}
      await session.step(titles, (step) => waitUntilTerminated(session, observer, namesToFree, options, step))
      return undefined
    } finally {
      observer.stop()
    }
  }

  /** Whatever would stop the wait for the old pods, or the creates after it, must stop the command now. */
  private async readyToDelete(observer: Observer, replaced: JobPlan[]): Promise<void> {
    const namesToFree = replaced.map(({nameToFree}) => nameToFree)
    await sitOutOutage(() => isPassing(outageOf(observer, namesToFree)), this.session.signal)
    const outage = outageOf(observer, namesToFree)
    if (outage) throw outage
    if (this.options.forceDeletePods) await checkForcing(this.session, namesToFree)
    if (this.plan.isSureToFit) return
    for (const job of this.fresh) this.begun.add(job)
    await proveRoom(this.session, this.plan, this.shared)
  }

  private async deleteOld(jobs: JobPlan[], noteDeleted: (old: Assessment) => void): Promise<void> {
    const cluster = await this.session.cluster()
    const what = jobs.length === 1 ? 'the old job' : count(jobs.length, 'old job')
    await this.session.step(
      {doing: `Deleting ${what}`, done: `Deleted ${what}`, subject: this.subject},
      async (step) => {
        await mapInParallel(jobs, async (plan) => {
          const {draft, existing} = plan
          if (!existing) return
          this.backups.expose(plan)
          try {
            await deleteJob(
              cluster,
              {kind: draft.kind, job: existing.situation.snapshot.job},
              this.options.waitTerminated ? undefined : 'Background',
            )
          } catch (error) {
            if (hasStatus(error, 400, 401, 403, 422)) this.backups.noteRefusal(plan)
            throw hasStatus(error, 409) ? lostTheRace(draft.object) : error
          }
          noteDeleted(existing)
          const was = `${isFinal(existing.report.phase) ? 'had' : 'had been'} ${phaseWithTime(existing)}`
          this.session.emit({
            type: 'step-did',
            text: `deleted the old job, which ${was}`,
            subject: draft.object.metadata.name,
          })
          if (jobs.length === 1) step.note(was)
        })
      },
    )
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
    await session.step({doing: `Creating ${what}`, done: `Created ${what}`, subject: this.subject}, async (step) => {
      for (const {draft, isDeferred} of fresh) if (isDeferred) await checkAgain(session, draft)
      await this.shared.beforeCreates(this.quotaLagMs)
      if (this.isBrief)
        for (const note of new Set(fresh.flatMap(({draft}) => draft.files?.note ?? []))) session.say(note)
      let made = 0
      const createOne = async (plan: JobPlan): Promise<void> => {
        const {object, files} = plan.draft
        await this.create(plan)
        await this.backups.release(plan)
        // The note on the files has told of trainctl's own objects.
        const untold = listOf(
          plan.carried.filter((each) => !((files && isMadeByTrainctl(each)) || isMarkedAsOwned(each))).map(referenceTo),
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
    })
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
    const {kind, object, files} = plan.draft
    const {namespace, name} = object.metadata
    const {willWait} = this.options
    if (willWait) await observer.answers([observer.gather(queryFor(kind, {namespace, name}))])
    this.sent.push(plan.draft)
    if (files?.note && !this.isBrief) session.say(files.note, name)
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

  private get subject(): string | undefined {
    return this.fresh.length === 1 ? this.fresh[0]?.draft.object.metadata.name : undefined
  }
}
