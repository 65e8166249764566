import {hasStatus, isPassing} from '../../cluster/errors'
import {mapInParallel} from '../../cluster/parallel'
import {kindName} from '../../kinds/registry'
import {uidOf} from '../../kubernetes/metadata'
import {queryFor} from '../../kubernetes/query'
import type {Assessment} from '../../lifecycle/assess'
import {isFinal} from '../../lifecycle/phase'
import {isFree} from '../../lifecycle/remains'
import type {LiveJob} from '../../observe/inspect'
import {Observer} from '../../observe/observer'
import {isCopy} from '../../submission/draft'
import {isMadeByTrainctl, isMarkedAsOwned} from '../../submission/ownership'
import {formatDuration} from '../../text/duration'
import {count, listOf} from '../../text/phrases'
import {checkAgain} from '../check/server-check'
import {deleteJob} from '../remove/delete-job'
import {checkForcing} from '../remove/force-delete'
import {saveLastEvidence} from '../remove/last-evidence'
import {lostTheRace} from '../remove/termination-errors'
import {
  outageOf,
  refuseObstructed,
  survey,
  type TerminationOptions,
  waitUntilTerminated,
  warnOfRisks,
} from '../remove/wait-terminated'
import {asCommandError, withAdvice} from '../session/command-errors'
import {commandFor, referenceTo} from '../session/job-names'
import {sitOutOutage} from '../session/outage'
import {absentJobReport, newJobReport, phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'
import {isRecreate, LaunchBackups} from './backups'
import {applyCompanions} from './companions'
import {createJob} from './create-job'
import {isFresh, type JobPlan, type LaunchPlan, ownedObjectsOf} from './plan/plan'

export interface LaunchOptions extends TerminationOptions {
  /** A wait follows, so each name is watched from before its job exists. */
  willWait: boolean
  /** Told just before a create is sent, since an interrupted one may still land. */
  onCreating(plan: JobPlan): void
  onCreated(plan: JobPlan, job: LiveJob): void
}

/** How a job that is left as it is appears in the result, and in words. */
const KEPT = {
  skip: ['skipped', 'already exists; skipped'],
  attach: ['attached', 'already exists; attached'],
  adopt: ['recreated', 'was already recreated by an interrupted run; nothing deleted'],
} as const

/** Carries out a plan, in the one safe order: back up, delete, wait, apply companions, create. */
export class Launch {
  private readonly startedAt = Date.now()
  private readonly fresh: JobPlan[]
  private readonly backups: LaunchBackups
  /** The job whose create has been sent and not answered. */
  private inDoubt: JobPlan | undefined
  /** The job that exists, and does not own all that it should yet. */
  private incomplete: JobPlan | undefined
  private readonly launched = new Map<JobPlan, LiveJob>()

  constructor(
    private readonly session: Session,
    private readonly observer: Observer,
    private readonly plan: LaunchPlan,
    private readonly options: LaunchOptions,
  ) {
    this.fresh = plan.jobs.filter(isFresh)
    this.backups = new LaunchBackups(session, plan)
  }

  /** The jobs that now have the names, in the order of the input. */
  async run(): Promise<LiveJob[]> {
    try {
      await this.clearNames()
      if (this.fresh.length > 0) await applyCompanions(this.session, this.plan)
      await this.createJobs()
      for (const job of this.plan.jobs) if (!this.fresh.includes(job)) await this.keepExisting(job)
      return this.plan.jobs.flatMap((job) => this.launched.get(job) ?? [])
    } catch (error) {
      throw await this.explain(error)
    }
  }

  private async clearNames(): Promise<void> {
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
      const remains = await survey(
        session,
        replaced.length > 0 ? observer : new Observer(cluster, 'once', fresh.length),
        namesToFree,
      )
      refuseObstructed(session, namesToFree, remains)
      warnOfRisks(session, options)
      if (replaced.length > 0) await this.readyToDelete(observer, replaced)
      await this.backups.save(fresh)
      if (replaced.length > 0) await this.deleteOld(replaced, noteDeleted)
      if (replaced.length === 0 && remains.every(isFree)) return
      const what = options.waitTerminated ? 'the old pods to terminate' : 'the old job to go'
      const titles = {doing: `Waiting for ${what}`, done: `Waited for ${what}`, subject: this.subject}
      await session.reporter.step(titles, (step) => waitUntilTerminated(session, observer, namesToFree, options, step))
    } finally {
      observer.stop()
    }
  }

  /** Whatever would stop the wait for the old pods must stop the command now. */
  private async readyToDelete(observer: Observer, replaced: JobPlan[]): Promise<void> {
    const namesToFree = replaced.map(({nameToFree}) => nameToFree)
    await sitOutOutage(() => isPassing(outageOf(observer, namesToFree)), this.session.signal)
    const outage = outageOf(observer, namesToFree)
    if (outage) throw outage
    if (this.options.forceDeletePods) await checkForcing(this.session, namesToFree)
  }

  private async deleteOld(jobs: JobPlan[], noteDeleted: (old: Assessment) => void): Promise<void> {
    const cluster = await this.session.cluster()
    const what = jobs.length === 1 ? 'the old job' : count(jobs.length, 'old job')
    await this.session.reporter.step(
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
            throw hasStatus(error, 409) ? lostTheRace(this.session, draft.object) : error
          }
          noteDeleted(existing)
          const was = `${isFinal(existing.report.phase) ? 'had' : 'had been'} ${phaseWithTime(existing)}`
          this.session.reporter.record(`deleted the old job, which ${was}`, draft.object.metadata.name)
          if (jobs.length === 1) step.note(was)
        })
      },
    )
  }

  private async createJobs(): Promise<void> {
    const {session, fresh} = this
    if (fresh.length === 0) return
    const what = fresh.length > 1 ? count(fresh.length, 'job') : `the ${fresh.some(isRecreate) ? 'new ' : ''}job`
    await session.reporter.step(
      {doing: `Creating ${what}`, done: `Created ${what}`, subject: this.subject},
      async (step) => {
        for (const {draft, isDeferred} of fresh) if (isDeferred) await checkAgain(session, draft)
        for (const [place, plan] of fresh.entries()) {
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
          if (kept) session.reporter.record(kept, object.metadata.name)
          step.note(fresh.length > 1 ? `${place + 1} of ${fresh.length}` : kept)
        }
      },
    )
  }

  private async create(plan: JobPlan): Promise<void> {
    const {session, observer} = this
    const {kind, object, files} = plan.draft
    const {namespace, name} = object.metadata
    const {willWait} = this.options
    if (willWait) await observer.answers([observer.gather(queryFor(kind, {namespace, name}))])
    this.options.onCreating(plan)
    if (files) session.reporter.say(files.note, name)
    try {
      for (const each of plan.owned) await each.beforeCreate?.()
      const onDoubt = (isInDoubt: boolean): void => {
        this.inDoubt = isInDoubt ? plan : undefined
      }
      const job = await createJob(session, plan.draft, {willWait, onDoubt})
      await this.recordCreated(plan, {kind, job})
      this.incomplete = plan
      for (const each of plan.owned) await each.afterCreate(job)
      this.incomplete = undefined
    } catch (error) {
      for (const each of plan.owned) await each.rollBack?.()
      throw error
    }
  }

  private async recordCreated(plan: JobPlan, live: LiveJob): Promise<void> {
    const {session} = this
    const {kind, job} = live
    const isRecreated = isRecreate(plan)
    const report = newJobReport(kind, job, isRecreated ? 'recreated' : 'created')
    const outcome = isRecreated
      ? `recreated in ${formatDuration(Date.now() - this.startedAt)}; now ${report.phase}`
      : 'created'
    this.launched.set(plan, live)
    this.options.onCreated(plan, live)
    session.ledger.record({report, line: `${referenceTo(job)} ${outcome}`, next: commandFor(session, 'watch', job)})
    session.reporter.record(
      `created in namespace ${report.namespace} (${kindName(kind)}, context ${(await session.cluster()).context})`,
      report.name,
    )
  }

  private async keepExisting(plan: JobPlan): Promise<void> {
    const {draft, existing, action} = plan
    if (!existing) return
    const {job} = existing.situation.snapshot
    // A backup of this very job belongs to a recreate that has yet to delete it.
    if (plan.backup && plan.backup.oldUid !== uidOf(job)) {
      for (const each of plan.owned) await each.afterCreate(job)
      await this.backups.release(plan)
    }
    const [reported, outcome] = KEPT[action === 'skip' || action === 'attach' ? action : 'adopt']
    const report = {...existing.report, action: reported}
    this.launched.set(plan, {kind: draft.kind, job})
    this.session.ledger.record({
      report,
      line: `${referenceTo(job)} ${outcome}; ${phaseWithTime(existing)}`,
      next: commandFor(this.session, 'watch', job),
    })
    if (this.options.willWait) this.session.reporter.say(outcome, report.name)
  }

  /** Says which jobs were not made, and where a deleted one is kept. */
  private async explain(error: unknown): Promise<Error> {
    const {exitCode} = asCommandError(error)
    for (const plan of this.fresh.filter((job) => !this.launched.has(job))) {
      const {object} = plan.draft
      const outcome = plan === this.inDoubt ? 'may have been created' : 'not created'
      this.session.ledger.record({
        report: absentJobReport(object, 'none', outcome, exitCode),
        line: `${referenceTo(object)} ${outcome}; exit ${exitCode}`,
      })
    }
    const entry = this.incomplete && this.session.ledger.entryFor(this.incomplete.draft.object)
    if (this.incomplete && entry) {
      const lacking = listOf(ownedObjectsOf(this.incomplete).map(referenceTo))
      const line = `${referenceTo(this.incomplete.draft.object)} created, but may lack ${lacking}; exit ${exitCode}`
      this.session.ledger.record({report: {...entry.report, exitCode}, line})
    }
    const advice = await this.backups.settle(exitCode)
    return advice ? withAdvice(error, advice) : asCommandError(error)
  }

  private get subject(): string | undefined {
    return this.fresh.length === 1 ? this.fresh[0]?.draft.object.metadata.name : undefined
  }
}
