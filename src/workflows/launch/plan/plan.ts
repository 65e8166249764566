import {mapInParallel} from '../../../cluster/parallel'
import {CommandError} from '../../../contract/command-error'
import {EXIT} from '../../../contract/exit-codes'
import {isTerminating, uidOf} from '../../../kubernetes/metadata'
import type {KubeObject} from '../../../kubernetes/objects'
import type {NameToFree} from '../../../lifecycle/remains'
import type {Backup} from '../../../store/backups'
import {type CompanionPlan, withConfigHashes} from '../../../submission/companion-changes'
import type {Draft, JobDraft} from '../../../submission/draft'
import {type LocalFiles, withFiles} from '../../../submission/files/shipped-files'
import type {Overrides} from '../../../submission/overrides'
import type {SpecChange} from '../../../submission/spec-changes'
import {preflight, withOfflineErrors} from '../../check/preflight'
import {withRuntimes} from '../../check/runtimes'
import {placeInCluster} from '../../check/server-check'
import {refuseParts} from '../../find/parts'
import {warnOfRemotePods} from '../../remove/remote-pods'
import {lostTheRace} from '../../remove/termination-errors'
import type {Session} from '../../session/session'
import {liveJobOf} from '../../session/tracking'
import {carriedObjects} from '../owned/carried'
import {shippedFiles} from '../owned/files'
import type {OwnedObjects} from '../owned/owned-objects'
import {type CarryOver, type CarryOverOptions, carriedBy, carryOverFrom} from './carry-over'
import {heldFor, planCompanion, warnOfOtherUsers} from './companions'
import {conflictOf, type IfExists} from './conflicts'
import {withOverridesAndOwned} from './originals'
import {withLivingOwners} from './owners'
import type {Predecessor, Predecessors} from './predecessors'
import {changesOf} from './replacement-changes'
import {asOneRun, isAlreadyMade} from './resumption'

export interface PlanOptions extends CarryOverOptions {
  ifExists: IfExists
  waitTerminated: boolean
  strict: boolean
  /** Run trainctl's own checks. The server's always run. */
  preflight: boolean
  overrides?: Overrides
  files?: LocalFiles
  retries?: number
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
  /** The second of those, which the user is told of. */
  readonly carried: KubeObject[]
  /** To be checked again once the predecessors are gone and the companions made. */
  readonly isDeferred: boolean
  readonly changes?: SpecChange[]
}

export interface LaunchPlan {
  readonly jobs: readonly JobPlan[]
  readonly companions: readonly CompanionPlan[]
}

/** A draft that has passed every check, with what the cluster holds under its names. */
interface CheckedDraft {
  jobs: (Predecessor & {draft: JobDraft; isDeferred: boolean})[]
  companions: CompanionPlan[]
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
  const checked = await withOfflineErrors(asked, options, () => check(session, predecessors, asked, options))
  const {companions} = checked
  const whole = {jobs: checked.jobs.map(({draft}) => draft.object), companions}
  const conflicts = checked.jobs.flatMap(({draft, existing}) =>
    conflictOf(session, draft.object, existing, whole, ifExists),
  )
  if (conflicts.length > 0) throw new CommandError(EXIT.conflict, conflicts)
  const backups = checked.jobs.flatMap(({backup}) => backup ?? [])
  const jobs = await mapInParallel(asOneRun(checked.jobs, backups), (job) =>
    planJob(session, predecessors, {...job, action: actionFor(session, job, backups, ifExists)}, companions, options),
  )
  const launched = jobs.filter(isFresh).map(({draft}) => draft.object)
  if (launched.length > 0) await warnOfOtherUsers(session, companions, launched)
  return {jobs, companions}
}

/** Whether the launch will create the job. */
export function isFresh({action}: JobPlan): boolean {
  return action === 'create' || action === 'replace'
}

export function ownedObjectsOf({owned}: JobPlan): KubeObject[] {
  return owned.flatMap(({objects}) => objects)
}

async function check(
  session: Session,
  predecessors: Predecessors,
  asked: Draft,
  options: PlanOptions,
): Promise<CheckedDraft> {
  const cluster = await session.cluster()
  const isRecreate = options.ifExists === 'recreate'
  const placed = await placeInCluster(cluster, asked)
  // A replacement takes after the old job. Any other draft can be checked while the names are looked up.
  const known = isRecreate ? await predecessors.of(placed.jobs, true) : undefined
  const replaced = known?.map(({existing}) => existing?.situation.snapshot.job) ?? []
  const earlier = known?.map(({backup}, place) => replaced[place] ?? backup?.job)
  const owned = await withLivingOwners(cluster, placed, replaced)
  const mountable = options.files || isRecreate || options.retries ? await withRuntimes(cluster, owned) : owned
  const draft = withConfigHashes(withFiles(mountable, options.files, earlier))
  const reading = known ?? predecessors.of(draft.jobs, false)
  const predecessorOf = async (job: JobDraft): Promise<Predecessor> => (await reading)[draft.jobs.indexOf(job)] ?? {}
  const [found, held, {answers, refusal}] = await Promise.all([
    reading,
    mapInParallel(draft.companions, ({object}) => heldFor(cluster, object)),
    preflight(session, draft, {
      ...options,
      leavesTakenNames: options.ifExists === 'skip' || options.ifExists === 'attach',
      holderOf: async (job) => (await predecessorOf(job)).existing?.situation.snapshot.job,
      alsoMade: async (job) => {
        const saved = savedFor((await predecessorOf(job)).backup, options)
        return [...job.owned, ...(job.files?.objects ?? []), ...saved]
      },
    }),
  ])
  if (refusal) throw refusal
  return {
    jobs: draft.jobs.map((job, place) => ({
      ...found[place],
      draft: job,
      isDeferred: answers.get(job)?.outcome === 'deferred',
    })),
    companions: draft.companions.map((each, place) => planCompanion(each, held[place], answers.get(each))),
  }
}

function savedFor(backup: Backup | undefined, {carryOver}: PlanOptions): KubeObject[] {
  return (carryOver && backup?.carried) || []
}

function actionFor(
  session: Session,
  {draft, existing}: CheckedDraft['jobs'][number],
  backups: Backup[],
  ifExists: IfExists,
): JobPlan['action'] {
  if (!existing) return 'create'
  const {snapshot} = existing.situation
  if (draft.replaces && uidOf(snapshot.job) !== draft.replaces) throw lostTheRace(session, draft.object)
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
    refuseParts(session, 'recreate', [liveJobOf(existing)])
    warnOfRemotePods(session, existing)
    const deleteVolumes = options.deleteVolumes || isTerminating(old)
    ;[carryOver, changes] = await Promise.all([
      carryOverFrom(session, predecessors, existing.situation.snapshot, draft, companions, {...options, deleteVolumes}),
      changesOf(session, draft, existing),
    ])
  }
  const saved = savedFor(backup, options)
  const carried = carriedBy(draft, [...saved, ...carryOver.copies], companions)
  const owned = [shippedFiles(session, cluster, draft), carriedObjects(cluster, draft, carried)]
  await Promise.all(owned.map((each) => each.check()))
  const nameToFree: NameToFree = {
    kind: draft.kind,
    manifest: draft.object,
    old,
    oldUid: old ? uidOf(old) : (draft.replaces ?? backup?.oldUid),
    owned: [...carryOver.goesWithOld, ...saved],
    scope: options.waitTerminated ? 'name' : 'object',
  }
  return {...job, nameToFree, owned, carried, changes}
}
