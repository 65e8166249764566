import {setTimeout as sleep} from 'node:timers/promises'
import {mapInParallel} from '../../base/parallel'
import {count, listOf} from '../../base/phrases'
import {formatTime} from '../../base/time'
import {EXIT} from '../../contract/exit-codes'
import {type Hint, hintOf} from '../../contract/hints'
import {submissionIdOf} from '../../draft/identity'
import {isTerminating, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {type BackupAddress, backupPath, loadBackup, removeBackup, saveBackup} from '../find/backup-files'
import {homeOf} from '../find/backup-places'
import {backupAddress} from '../find/saved-jobs'
import {namesakeOf} from '../find/served-kinds'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {areInPlace} from './owned/own'
import {type JobPlan, type LaunchPlan, ownedObjectsOf} from './plan/plan'

const MOST_LISTED = 10

/** The winner of a race makes the job first, and its Secrets a moment later. */
const WINNER_LAG_MS = 2000

export function isRecreate({action, backup}: JobPlan): boolean {
  return action === 'replace' || Boolean(backup?.oldUid)
}

/** The backups of one launch. One is removed only on proof that the cluster holds its job. */
export class LaunchBackups {
  private readonly saved = new Set<JobPlan>()
  /** Jobs that may exist only in their backups. */
  private readonly exposed = new Set<JobPlan>()
  private readonly refused = new Set<JobPlan>()
  private hasCreated = false

  constructor(
    private readonly session: Session,
    private readonly plan: LaunchPlan,
  ) {
    for (const job of plan.jobs) if (job.backup && !hasItsOldJob(job)) this.expose(job)
  }

  /** A job that replaces nothing is saved along with those that do: its backup shows that the run is unfinished. */
  async save(fresh: JobPlan[]): Promise<void> {
    if (!this.plan.jobs.some((job) => job.action === 'replace' || job.backup)) return
    const savedAt = formatTime((await this.session.cluster()).now())
    const companions = this.plan.companions.map(({manifest}) => manifest.object)
    const fingerprints = this.plan.companions.map(({fingerprint}) => fingerprint ?? null)
    await mapInParallel(fresh, async (job) => {
      const backup = {oldUid: job.nameToFree.oldUid ?? '', savedAt, job: job.draft.object, companions, fingerprints}
      const earlier = await this.addressOf(job)
      const path = await saveBackup(await homeOf(this.session, earlier), {...backup, carried: ownedObjectsOf(job)})
      this.saved.add(job)
      if (path !== backupPath(earlier)) await removeBackup(earlier)
    })
  }

  /** The old job is about to be deleted. */
  expose(job: JobPlan): void {
    this.exposed.add(job)
  }

  /** The server refused the delete. An earlier try, whose reply was lost, may have gone through all the same. */
  noteRefusal(job: JobPlan): void {
    this.refused.add(job)
  }

  /** The job exists again, with all that it was to keep. */
  async release(job: JobPlan): Promise<void> {
    this.hasCreated = true
    if (this.saved.has(job) || job.backup) await this.remove(job)
  }

  /** Removes the backups that guard nothing after a failure, and says how to finish from the others. */
  async settle(exitCode: number): Promise<Hint | undefined> {
    // A person has deleted the job, so there is nothing to finish.
    if (exitCode === EXIT.notFound) await mapInParallel([...this.saved], (job) => this.remove(job))
    const outrun = exitCode === EXIT.conflict ? await this.giveWay() : []
    await mapInParallel([...this.refused], async (job) => {
      const live = await this.liveJob(job)
      if (live && uidOf(live) === job.nameToFree.oldUid) this.exposed.delete(job)
    })
    // Once a run has changed anything, each of its backups is needed to tell a rerun how far it came.
    if (this.exposed.size === 0 && !this.hasCreated && !this.plan.jobs.some((job) => job.backup))
      await mapInParallel([...this.saved], (job) => this.releaseOwn(job))
    const open = this.plan.jobs.filter((job) => (this.saved.has(job) || this.exposed.has(job)) && !outrun.includes(job))
    return open.length > 0 ? this.howToFinish(open) : this.whatIsKept(outrun)
  }

  /** The winner of a race has made the job, so there is nothing to finish. Returns those whose backups must stay. */
  private async giveWay(): Promise<JobPlan[]> {
    const cluster = await this.session.cluster()
    const kept = await mapInParallel([...new Set([...this.saved, ...this.exposed])], async (job) => {
      const live = await this.liveJob(job)
      if (!live || uidOf(live) === job.nameToFree.oldUid) return []
      const isWhole = (): Promise<boolean> => areInPlace(cluster, job.carried, live).catch(() => false)
      if (!(await isWhole()) && !(await sleep(WINNER_LAG_MS).then(isWhole))) return [job]
      await this.remove(job)
      return []
    })
    return kept.flat()
  }

  /** Another command may have saved its own in the same place since. */
  private async releaseOwn(job: JobPlan): Promise<void> {
    const backup = await loadBackup(await this.addressOf(job)).catch(() => undefined)
    if (backup && submissionIdOf(backup.job) === submissionIdOf(job.draft.object)) await this.remove(job)
    this.saved.delete(job)
  }

  private async remove(job: JobPlan): Promise<void> {
    this.saved.delete(job)
    this.exposed.delete(job)
    await removeBackup(await this.addressOf(job))
  }

  /** The job that has the name, if it is known to be there to stay. */
  private async liveJob({draft: {object}}: JobPlan): Promise<KubeObject | undefined> {
    const cluster = await this.session.cluster()
    const live = await namesakeOf(cluster, object).catch(() => undefined)
    return live && !isTerminating(live) ? live : undefined
  }

  private async howToFinish(jobs: JobPlan[]): Promise<Hint> {
    const path = backupPath(await this.addressOf(jobs[0] as JobPlan))
    const others = jobs.length > 1 ? `, and ${count(jobs.length - 1, 'other')} beside it` : ''
    // By name, a job that is still there would be copied as it is, and not made from its new manifest.
    const gone = jobs.filter((job) => this.exposed.has(job)).slice(0, MOST_LISTED)
    const commands = gone.map(({draft}) => commandFor('recreate', draft.object))
    return hintOf(
      `The replacement is saved in the backup ${path}${others}. To finish the recreate, run the same command again${gone.length > 0 ? ', or:' : '.'}`,
      ...commands,
    )
  }

  private async whatIsKept([job]: JobPlan[]): Promise<Hint | undefined> {
    if (!job) return undefined
    const names = listOf(job.carried.map(referenceTo))
    return `The old job's ${names} went with it, and a copy stays in the backup ${backupPath(await this.addressOf(job))}.`
  }

  private addressOf({draft: {kind, object}}: JobPlan): Promise<BackupAddress> {
    return backupAddress(this.session, kind.id, object.metadata)
  }
}

function hasItsOldJob({nameToFree: {old}, backup}: JobPlan): boolean {
  return old !== undefined && !isTerminating(old) && uidOf(old) === backup?.oldUid
}
