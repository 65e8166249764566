import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {isTerminating, uidOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import type {Assessment} from '../../lifecycle/assess'
import type {NameToFree} from '../../lifecycle/remains'
import type {Manifest} from '../../manifest/manifest'
import {type Backup, loadBackup} from '../../store/backups'
import type {Draft, JobDraft} from '../../submission/draft'
import {hashOf, originHash} from '../../submission/identity'
import type {SpecChange} from '../../submission/spec-changes'
import {preflight} from '../check/preflight'
import {refuseParts} from '../find/parts'
import {backupAddress} from '../find/saved-jobs'
import {lostTheRace} from '../remove/termination-errors'
import {mapInParallel} from '../session/concurrency'
import {commandFor, referenceTo} from '../session/job-names'
import {phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'
import {inspectJobs, liveJobOf} from '../session/tracking'
import {checkHandOver} from './carried-objects'
import {type BelongingsOptions, belongingsOf} from './carry-over'
import {changesOf} from './replacement-changes'
import {isAlreadyMade, joinRun} from './resumption'

export interface PlanOptions extends BelongingsOptions {
  ifExists: 'fail' | 'skip' | 'attach' | 'recreate'
  waitTerminated: boolean
  strict: boolean
  /** Run trainctl's own checks. The server's always run. */
  preflight: boolean
}

/** What will be done about one job. */
export interface JobPlan {
  draft: JobDraft
  /** `adopt`: an interrupted recreate had already made the replacement. */
  action: 'create' | 'replace' | 'skip' | 'attach' | 'adopt'
  /** The job that has the name now. */
  existing?: Assessment
  /** Left by an interrupted recreate. */
  backup?: Backup
  nameToFree: NameToFree
  changes?: SpecChange[]
}

export interface LaunchPlan {
  jobs: JobPlan[]
  companions: Manifest[]
  /** To be checked again once the predecessors are gone and the companions made. */
  deferred: Manifest[]
}

/** Validates everything and checks every name. It changes nothing. */
export async function planLaunch(session: Session, draft: Draft, options: PlanOptions): Promise<LaunchPlan> {
  const {holders, deferred, refusal} = await preflight(session, draft, {
    ...options,
    leavesTakenNames: options.ifExists === 'skip' || options.ifExists === 'attach',
    restores: async (job) => (options.carryOver && (await backupOf(session, job, options))?.carried) || [],
  })
  if (refusal) throw refusal

  const live = draft.jobs.flatMap((each) => {
    const job = holders.get(each)
    return job ? {each, kind: each.kind, job} : []
  })
  const assessments = await inspectJobs(session, live, 'family')
  const existing = new Map(live.map(({each}, place) => [each, assessments[place]]))
  const backups = await mapInParallel(draft.jobs, (each) => backupOf(session, each, options))
  const unfinished = backups.flatMap((backup) => backup ?? [])
  joinRun(draft.jobs, unfinished)
  const jobs = draft.jobs.map((each, place) =>
    planJob(session, {draft: each, existing: existing.get(each), backup: backups[place]}, unfinished, options),
  )
  const conflicts = jobs.flatMap((plan) => conflictOf(session, plan, options))
  if (conflicts.length > 0) throw new CommandError(EXIT.conflict, conflicts)
  await mapInParallel(jobs, (plan) => prepareReplacement(session, plan, draft.companions, options))
  return {jobs, companions: draft.companions, deferred}
}

/** A plain submit takes up a backup too, which may hold the only copy of a Secret. A damaged one does not stop it. */
async function backupOf(
  session: Session,
  {kind, object}: JobDraft,
  {ifExists}: PlanOptions,
): Promise<Backup | undefined> {
  const loading = loadBackup(await backupAddress(session, kind.id, object.metadata))
  return ifExists === 'recreate' ? loading : loading.catch(() => undefined)
}

function planJob(
  session: Session,
  {draft, existing, backup}: Pick<JobPlan, 'draft' | 'existing' | 'backup'>,
  unfinished: Backup[],
  options: PlanOptions,
): JobPlan {
  const {kind, object} = draft
  const old = existing?.situation.snapshot.job
  const isRecreate = options.ifExists === 'recreate'
  if (draft.replaces && old && uidOf(old) !== draft.replaces) throw lostTheRace(session, object)
  const isLeaving = old !== undefined && isTerminating(old)
  const nameToFree: NameToFree = {
    kind,
    manifest: object,
    old,
    oldUid: old ? uidOf(old) : (draft.replaces ?? backup?.oldUid),
    owned: [],
    scope: options.waitTerminated ? 'name' : 'object',
  }
  const plan = {draft, existing, backup, nameToFree}
  if (!existing) return {...plan, action: 'create'}
  if (!isRecreate)
    return {
      ...plan,
      action: isLeaving || options.ifExists === 'fail' ? 'create' : options.ifExists === 'skip' ? 'skip' : 'attach',
    }
  return {...plan, action: isAlreadyMade(draft, existing.situation.snapshot, unfinished) ? 'adopt' : 'replace'}
}

function conflictOf(
  session: Session,
  {draft: {object}, action, existing}: JobPlan,
  {ifExists}: PlanOptions,
): Finding[] {
  const old = existing?.situation.snapshot.job
  if (!existing || !old || isTerminating(old)) return []
  const taken = `${referenceTo(object)} already exists in namespace ${object.metadata.namespace} (${phaseWithTime(existing)})`
  const rerun = 'To run this manifest in its place, add --if-exists recreate.'
  if (ifExists === 'fail')
    return [
      finding('conflict', `${taken}.`, {
        hint: hintOf(`${rerun} To look at the one that is there:`, commandFor(session, 'describe', object)),
      }),
    ]
  if (action !== 'attach' || originHash(old) === hashOf(object)) return []
  return [finding('conflict', `${taken}, and was not made from this manifest.`, {hint: rerun})]
}

async function prepareReplacement(
  session: Session,
  plan: JobPlan,
  companions: Manifest[],
  options: PlanOptions,
): Promise<void> {
  const {draft, existing, backup, nameToFree} = plan
  const saved = (options.carryOver && backup?.carried) || []
  const isSame = (a: KubeObject, b: KubeObject): boolean => a.kind === b.kind && a.metadata.name === b.metadata.name
  draft.carried = saved.filter((each) => !companions.some(({object}) => isSame(object, each)))
  nameToFree.owned = saved
  if (plan.action !== 'replace' || !existing) return
  const {job: old} = existing.situation.snapshot
  refuseParts(session, 'recreate', [liveJobOf(existing)])
  const [{doomed, carried}, changes] = await Promise.all([
    belongingsOf(session, existing.situation.snapshot, draft, companions, {
      ...options,
      deleteVolumes: options.deleteVolumes || isTerminating(old),
    }),
    changesOf(session, draft, existing),
  ])
  draft.carried = [...carried, ...draft.carried.filter((each) => !carried.some((other) => isSame(each, other)))]
  nameToFree.owned = [...doomed, ...saved]
  plan.changes = changes
  await checkHandOver(await session.cluster(), draft.carried)
}
