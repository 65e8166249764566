import {uniqueBy} from '../../../base/groups'
import {mapInParallel} from '../../../base/parallel'
import {type CompanionPlan, withConfigHashes} from '../../../draft/companion-changes'
import type {Draft, JobDraft} from '../../../draft/draft'
import {type LocalFiles, withFiles} from '../../../draft/files/shipped-files'
import type {Overrides} from '../../../draft/overrides'
import {isShared} from '../../../draft/ownership'
import type {SpecChange} from '../../../draft/spec-changes'
import {uses} from '../../../draft/uses'
import {isTerminating, namespaceOf, uidOf} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import type {NameToFree} from '../../delete/leftovers'
import {warnOfRemotePods} from '../../delete/remote-pods'
import {lostTheRace} from '../../delete/termination-errors'
import type {Backup} from '../../find/backup-files'
import {refuseParts} from '../../find/parts'
import {jobKey} from '../../session/job-names'
import type {Session} from '../../session/session'
import {liveJobOf} from '../../session/tracking'
import {preflight, withOfflineErrors} from '../../validate/preflight'
import {withRuntimes} from '../../validate/runtimes'
import {placeInCluster, withSubmitter} from '../../validate/server-check'
import {carriedObjects} from '../owned/carried'
import {filesOf} from '../owned/files'
import type {OwnedObjects} from '../owned/owned-objects'
import {SharedFiles} from '../owned/shared'
import {type CarryOver, type CarryOverOptions, carriedBy, carryOverFrom} from './carry-over'
import {heldFor, planCompanion} from './companions'
import {conflictOf, type IfExists, isTwin, NamesTaken, type Twin} from './conflicts'
import type {Work} from './object-changes'
import {withOverridesAndOwned} from './originals'
import {checkOtherUsers} from './other-users'
import {withLivingOwners} from './owners'
import type {Predecessor, Predecessors} from './predecessors'
import {changesOf} from './replacement-changes'
import {asOneRun, isAlreadyMade} from './resumption'
import {checkRights} from './rights'
import {checkRoom, quotaReader} from './room'

export interface PlanOptions extends CarryOverOptions {
  ifExists: IfExists
  waitTerminated: boolean
  strict: boolean
  /** Run trainctl's own checks. The server's always run. */
  preflight: boolean
  overrides?: Overrides
  files?: LocalFiles
  retries?: number
  cleanup?: string
  yes?: boolean
  dryRun?: boolean
}

/** What will be done about one job. */
export interface JobPlan extends Predecessor {
  readonly draft: JobDraft
  /** `adopt`: an interrupted recreate had already made the replacement. */
  readonly action: 'create' | 'replace' | 'skip' | 'attach' | 'adopt'
  readonly nameToFree: NameToFree
  /** Its files, and what it carries over. */
  readonly owned: readonly OwnedObjects[]
  /** The files that it owns along with the other jobs of its sweep. */
  readonly shared: KubeObject[]
  /** What it carries over, which the user is told of. */
  readonly carried: KubeObject[]
  /** To be checked again once the predecessors are gone and the companions made. */
  readonly isDeferred: boolean
  readonly changes?: SpecChange[]
}

export interface LaunchPlan {
  readonly jobs: readonly JobPlan[]
  readonly companions: readonly CompanionPlan[]
  /** False where the quotas cannot be read, and dry runs do not show that all of it fits. */
  readonly isSureToFit: boolean
}

/** A draft that has passed every check, with what the cluster holds under its names. */
interface CheckedDraft {
  jobs: (Predecessor & {draft: JobDraft; isDeferred: boolean})[]
  companions: CompanionPlan[]
  /** Those of the companions that exist, as they are now. */
  held: KubeObject[]
}

/** Validates everything and checks every name. It changes nothing. */
export async function planLaunch(
  session: Session,
  predecessors: Predecessors,
  input: Draft,
  options: PlanOptions,
): Promise<LaunchPlan> {
  const {overrides, carryOver, ifExists} = options
  const asked = overrides ? await withOverridesAndOwned(predecessors, input, overrides, carryOver) : input
  const checked = await withOfflineErrors(session.kinds, asked, options, () =>
    check(session, predecessors, asked, options),
  )
  const {companions} = checked
  const whole = {jobs: checked.jobs.map(({draft}) => draft.object), companions}
  const conflicts = checked.jobs.flatMap(({draft, existing}) => conflictOf(draft.object, existing, whole, ifExists))
  if (conflicts.length > 0) throw new NamesTaken(conflicts, twinsIn(checked))
  const cluster = await session.cluster()
  const readQuotas = quotaReader(cluster)
  // A new job with objects of its own is sure to need the quotas, so they are read while those objects are checked.
  for (const {draft, existing} of checked.jobs)
    if (!existing && (draft.owned[0] || draft.files?.objects[0])) void readQuotas(namespaceOf(draft.object))
  const backups = checked.jobs.flatMap(({backup}) => backup ?? [])
  const jobs = await mapInParallel(asOneRun(checked.jobs, backups), (job) =>
    planJob(session, predecessors, {...job, action: actionFor(job, backups, ifExists)}, companions, options),
  )
  const launched = jobs.filter(isFresh).map(({draft}) => draft.object)
  const replaced = jobs.flatMap(({action, nameToFree}) => (action === 'replace' && nameToFree.old) || [])
  const [isSureToFit] = await Promise.all([
    checkRoom(cluster, predecessors, workOf({jobs, companions}), readQuotas),
    checkRights(cluster, replaced, checked.held),
    new SharedFiles(session, jobs).check(),
    launched.length > 0 && checkOtherUsers(session, companions, launched, options.yes ?? false),
  ])
  return {jobs, companions, isSureToFit}
}

export function workOf({jobs, companions}: Pick<LaunchPlan, 'jobs' | 'companions'>): Work {
  const fresh = jobs.filter(isFresh)
  const applied = fresh.length > 0 ? companions.map(({manifest}) => manifest.object) : []
  return {
    jobs: fresh.map(({draft}) => draft.object),
    others: [...applied, ...uniqueBy(fresh.flatMap(ownedObjectsOf), jobKey)],
    namesToFree: fresh.map(({nameToFree}) => nameToFree),
  }
}

function twinsIn({jobs, companions}: CheckedDraft): Twin[] {
  const manifests = companions.map(({manifest}) => manifest)
  return jobs.flatMap(({draft, existing}) => {
    const job = existing?.situation.snapshot.job
    const objects = [...(draft.files?.objects ?? []), ...carriedBy(draft, [], manifests)]
    return job && isTwin(job, draft.object) ? {job, objects} : []
  })
}

/** Whether the launch will create the job. */
export function isFresh({action}: JobPlan): boolean {
  return action === 'create' || action === 'replace'
}

/** A step or a note names its job only where there is just one. */
export function subjectOf([only, another]: JobPlan[]): string | undefined {
  return another ? undefined : only?.draft.object.metadata.name
}

export function ownedObjectsOf({owned, shared}: JobPlan): KubeObject[] {
  return [...owned.flatMap(({objects}) => objects), ...shared]
}

async function check(
  session: Session,
  predecessors: Predecessors,
  asked: Draft,
  options: PlanOptions,
): Promise<CheckedDraft> {
  const cluster = await session.cluster()
  const isRecreate = options.ifExists === 'recreate'
  const placed = await placeInCluster(session.kinds, cluster, asked)
  // A replacement takes after the old job. Any other draft can be checked while the names are looked up.
  const known = isRecreate ? await predecessors.of(placed.jobs, true) : undefined
  const replaced = known?.map(({existing}) => existing?.situation.snapshot.job) ?? []
  const earlier = known?.map(({backup}, place) => replaced[place] ?? backup?.job)
  const owned = await withLivingOwners(cluster, placed, replaced)
  const mayDelete = isRecreate || options.retries || (options.cleanup ?? 'never') !== 'never'
  const mountable = options.files || mayDelete ? await withRuntimes(cluster, owned) : owned
  const draft = withConfigHashes(withFiles(mountable, options.files, earlier))
  const reading = known ?? predecessors.of(draft.jobs, false)
  const predecessorOf = async (job: JobDraft): Promise<Predecessor> => (await reading)[draft.jobs.indexOf(job)] ?? {}
  const [found, held, {answers, refusal}] = await Promise.all([
    reading,
    mapInParallel(draft.companions, ({object}) => heldFor(cluster, object)),
    preflight(session, draft, {
      ...options,
      leavesTakenNames: options.ifExists === 'skip' || options.ifExists === 'attach',
      namesakeOf: async (job) => (await predecessorOf(job)).existing?.situation.snapshot.job,
      alsoMade: async (job) => {
        const saved = savedFor((await predecessorOf(job)).backup, options)
        return [...job.owned, ...(job.files?.objects ?? []), ...saved]
      },
    }),
  ])
  if (refusal) throw refusal
  const jobs = draft.jobs.map(async (job, place) => ({
    ...found[place],
    draft: await withSubmitter(cluster, job),
    isDeferred: answers.get(job)?.outcome === 'deferred',
  }))
  return {
    jobs: await Promise.all(jobs),
    companions: draft.companions.map((each, place) => planCompanion(each, held[place], answers.get(each))),
    held: held.filter((each) => typeof each === 'object'),
  }
}

function savedFor(backup: Backup | undefined, {carryOver}: PlanOptions): KubeObject[] {
  return (carryOver && backup?.carried) || []
}

function actionFor(
  {draft, existing}: CheckedDraft['jobs'][number],
  backups: Backup[],
  ifExists: IfExists,
): JobPlan['action'] {
  if (!existing) return 'create'
  const {snapshot} = existing.situation
  if (draft.replaces && uidOf(snapshot.job) !== draft.replaces) throw lostTheRace(draft.object)
  if (ifExists === 'recreate') return isAlreadyMade(draft, snapshot, backups) ? 'adopt' : 'replace'
  return isTerminating(snapshot.job) || ifExists === 'fail' ? 'create' : ifExists
}

async function planJob(
  session: Session,
  predecessors: Predecessors,
  job: CheckedDraft['jobs'][number] & Pick<JobPlan, 'action'>,
  companionPlans: CompanionPlan[],
  options: PlanOptions,
): Promise<JobPlan> {
  const cluster = await session.cluster()
  const {draft, existing, backup, action} = job
  const companions = companionPlans.map(({manifest}) => manifest)
  const old = existing?.situation.snapshot.job
  let carryOver: CarryOver = {goesWithOld: [], copies: []}
  let changes: SpecChange[] | undefined
  if (action === 'replace' && existing && old) {
    refuseParts(session.kinds, 'recreate', [liveJobOf(existing)])
    warnOfRemotePods(session, existing)
    const deleteVolumes = options.deleteVolumes || isTerminating(old)
    ;[carryOver, changes] = await Promise.all([
      carryOverFrom(session, predecessors, existing.situation.snapshot, draft, companions, {...options, deleteVolumes}),
      changesOf(session, draft, existing),
    ])
  }
  const saved = savedFor(backup, options)
  const carried = carriedBy(draft, [...saved, ...carryOver.copies], companions)
  const files = draft.files?.objects ?? []
  const isOwn = (object: KubeObject): boolean => !isShared(object)
  const owned = [
    filesOf(session, cluster, draft.object, files.filter(isOwn)),
    carriedObjects(session, cluster, draft, carried.filter(isOwn)),
  ]
  const shared = [...files, ...carried].filter((each) => isShared(each) && uses(draft.object, each))
  await Promise.all(owned.map((each) => each.check()))
  const nameToFree: NameToFree = {
    kind: draft.kind,
    manifest: draft.object,
    old,
    oldUid: old ? uidOf(old) : (draft.replaces ?? backup?.oldUid),
    owned: [...carryOver.goesWithOld, ...saved.filter(isOwn)],
    scope: options.waitTerminated ? 'name' : 'object',
  }
  return {...job, nameToFree, owned, shared, carried, changes}
}
