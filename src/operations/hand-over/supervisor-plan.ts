import {readFile} from 'node:fs/promises'
import {posix} from 'node:path'
import {gzipSync} from 'node:zlib'
import {groupBy, uniqueBy} from '../../base/groups'
import {sentence} from '../../base/phrases'
import {highest, sumOf} from '../../base/sums'
import {CommandError, localError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf, kubectl} from '../../contract/hints'
import type {JobDraft} from '../../draft/draft'
import {SECRET_BYTES} from '../../draft/files/shipped-files'
import {usesIn} from '../../draft/uses'
import {SWEEP_LABEL} from '../../kinds/sweep-marks'
import {valueAt} from '../../kube/api/fields'
import {namespaceOf} from '../../kube/api/metadata'
import type {KubeObject, PodSpec} from '../../kube/api/objects'
import {BATCH_JOB, CONFIG_MAP, NODE, SECRET, VOLUME_CLAIM} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {hasStatus, unlessForbidden} from '../../kube/client/errors'
import {MANY_JOBS} from '../../observe/observer'
import {QUEUE_SYSTEMS} from '../../queues/registry'
import {
  ARTIFACTS_PATH,
  ordersSecret,
  type Place,
  programSecret,
  runsHolder,
  supervisorJob,
} from '../../supervision/manifests'
import {DEFAULT_IMAGE, newSupervisorName} from '../../supervision/names'
import type {JobRecord, KeptObject} from '../../supervision/record'
import {rightsFor} from '../../supervision/rights'
import type {KnownJob} from '../find/recorded-jobs'
import {isOpenShift} from '../find/served-kinds'
import {mostAttempts} from '../retry/next-attempt'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {prerequisiteOf} from '../wait/prerequisites'
import {accessesOf, checkAccount, planAccount, servedRights} from './account'
import type {Conduct, Orders, SupervisorOptions} from './orders'
import {checkRoomBeside, readableQuotas} from './room'

/** Each followed log holds a connection. */
const MOST_FOLLOWED = 16

const MOST_AT_ONCE = 100

/** A job that is followed takes about as much memory as this many more pods. */
const PODS_FOR_A_JOB = 5

/** This is room for a node to come, an image to be pulled and old pods to go. */
const SET_UP_SECONDS = 3600

/** A job that is to be supervised. */
export interface Charge {
  draft: JobDraft
  /** What it owns, or will. */
  owned: KubeObject[]
}

/** All that is made for one supervisor. Dry runs have accepted it. */
export interface SupervisorPlan {
  charges: (Charge & {opening: Pick<JobRecord, 'after' | 'mostAttempts' | 'kept' | 'place' | 'maxParallel'>})[]
  job: KubeObject
  /** The Job owns these. */
  orders: KubeObject
  runs: KubeObject[]
  /** The orders own these, so that the supervisor can give up all its means with one delete. */
  means: KubeObject[]
  /** The supervisor makes the first attempts, when their time has come. */
  makesJobs: boolean
}

/** Plans the one supervisor of these jobs, which are all in one namespace. */
export async function planSupervisor(
  session: Session,
  charges: [Charge, ...Charge[]],
  after: KnownJob[],
  conduct: Conduct,
  options: SupervisorOptions,
): Promise<SupervisorPlan> {
  const cluster = await session.cluster()
  const [{draft: leader}] = charges
  const drafts = charges.map(({draft}) => draft)
  const {name, labels} = leader.object.metadata
  const place = {
    namespace: namespaceOf(leader.object),
    name: newSupervisorName(stemFor(name, labels?.[SWEEP_LABEL], charges.length)),
  }
  const {maxParallel} = conduct
  const atOnce = Math.min(charges.length, maxParallel ?? charges.length)
  if (atOnce > MOST_AT_ONCE)
    throw usageError(
      `A supervisor follows at most ${MOST_AT_ONCE} jobs at a time, and these are ${atOnce}.`,
      `Add --max-parallel ${MOST_AT_ONCE}, or less.`,
    )
  const retries = mostAttempts(conduct) > 1
  const takesTurns = atOnce < charges.length
  const makesJobs = (after.length > 0 || takesTurns) && drafts.some(({madeAs}) => !madeAs)
  const kept = keptOf(charges, retries || makesJobs)
  const rights = await servedRights(
    cluster,
    rightsFor({
      ...{supervisor: place.name, makesJobs, retries},
      jobs: drafts.map(({kind, object: job, runtime}, at) => ({kind, job, runtime, kept: kept[at] ?? []})),
      after: after.map((each) => ({...each, record: each.supervision?.record})),
      cleansUp: conduct.cleanup !== 'never',
      watchesStalls: options.goal.stallTimeoutMs !== undefined,
      forcesPods: conduct.forceDeletePods,
      listsJobs: charges.length > MANY_JOBS,
      listsAfter: after.length > MANY_JOBS,
    }),
  )
  const podsOf = ({kind, object}: JobDraft): number => sumOf(kind.templates(object), ({replicas}) => replicas)
  const pods = highest(drafts.map(podsOf), 0) * atOnce
  const orders: Orders = {
    ...place,
    ...ordersFor(session, drafts, after, conduct, options, cluster),
    shared: uniqueBy(
      kept.flat().filter(({isShared}) => isShared),
      ({kind, name}) => `${kind} ${name}`,
    ),
    followsAllLogs: pods <= MOST_FOLLOWED,
    needs: rights.flatMap((each) => (each.isOptional ? [] : accessesOf(each, place.namespace))),
  }
  const objects = {orders: ordersSecret(place, packed(orders)), runs: charges.map((_, at) => runsHolder(place, at))}
  const like = drafts.flatMap(({kind, object}) => kind.templates(object).flatMap(({template}) => template.spec ?? []))
  const size = {like, pods: pods + PODS_FOR_A_JOB * (atOnce - 1) + charges.length / 4}
  const [account, program, job, quotas] = await Promise.all([
    options.account ? checkAccount(cluster, place.namespace, options.account) : planAccount(cluster, place, rights),
    programOf(options),
    planJob(cluster, leader, {...place, ...size, extraMs: conduct.terminateTimeoutMs ?? 0}, options),
    readableQuotas(cluster, place.namespace),
    options.artifacts && checkClaim(cluster, leader.object, options.artifacts.claim),
    tryOut(cluster.create(SECRET, ordersSecret(place, Buffer.alloc(0)), {dryRun: true})),
    tryOut(cluster.create(CONFIG_MAP, runsHolder(place, 0), {dryRun: true})),
  ])
  checkRoomBeside(quotas, job, drafts)
  const alike = {
    after: after.map(prerequisiteOf),
    mostAttempts: mostAttempts(conduct),
    ...(takesTurns && {maxParallel}),
  }
  return {
    charges: charges.map((each, at) => ({
      ...each,
      opening: {...alike, kept: kept[at] ?? [], ...(charges.length > 1 && {place: at})},
    })),
    ...{job, makesJobs, ...objects},
    means: [...(account ?? []), programSecret(place, program)],
  }
}

/** A label's value may have what a name may not. */
function stemFor(name: string, sweep: string | undefined, jobs: number): string {
  return jobs > 1 && sweep && name.startsWith(sweep) ? sweep : name
}

/** What the supervisor keeps for each job. It keeps nothing where it makes no job. */
function keptOf(charges: Charge[], keeps: boolean): KeptObject[][] {
  const keyOf = ({kind, metadata}: KubeObject): string => `${kind} ${metadata.name}`
  const users = groupBy(
    charges.flatMap(({owned}) => owned),
    keyOf,
  )
  return charges.map(({owned}) =>
    (keeps ? owned : []).map((each) => ({
      kind: each.kind,
      name: each.metadata.name,
      ...((users.get(keyOf(each))?.length ?? 0) > 1 && {isShared: true}),
    })),
  )
}

function ordersFor(
  session: Session,
  drafts: JobDraft[],
  after: KnownJob[],
  conduct: Conduct,
  {goal, progressPattern, timeoutMs, notify, artifacts}: SupervisorOptions,
  cluster: Cluster,
): Omit<Orders, keyof Place | 'shared' | 'followsAllLogs' | 'needs'> {
  const {startAttempts, retries, retryOn, waitTerminated, terminateTimeoutMs, forceDeletePods} = conduct
  const {cleanup, deleteVolumes, yes, maxParallel} = conduct
  const kinds = uniqueBy([...drafts, ...after], ({kind}) => kind.id)
  const spentMs = performance.now()
  return {
    jobs: drafts.map(({object: job, runtime, madeAs}) => ({job, runtime, madeAs})),
    declarations: kinds.flatMap(({kind}) => (kind.isShipped ? [] : (kind.declaration ?? []))),
    conduct: {
      ...{startAttempts, retries, retryOn, cleanup, deleteVolumes, yes, maxParallel},
      ...{waitTerminated, terminateTimeoutMs, forceDeletePods},
    },
    goal,
    progressPattern: progressPattern?.source,
    trustsController: session.trustsController,
    timeout: timeoutMs === undefined ? undefined : {at: cluster.now() + timeoutMs - spentMs, limitMs: timeoutMs},
    notify: notify && {...notify, context: cluster.context},
    artifacts: artifacts && posix.join(ARTIFACTS_PATH, artifacts.folder),
  }
}

function packed(orders: Orders): Buffer {
  const bytes = gzipSync(JSON.stringify(orders))
  if (bytes.length <= SECRET_BYTES) return bytes
  throw usageError(
    'This is too large to supervise: the manifests must fit 1 MiB, compressed.',
    'Move the data that they hold to a volume, or ship it with --files.',
  )
}

function programOf({program}: SupervisorOptions): Promise<Buffer> {
  return readFile(program).catch((error: Error) => {
    throw localError(`The program for a supervisor cannot be read: ${error.message}`, 'Install trainctl again.')
  })
}

async function planJob(
  cluster: Cluster,
  draft: JobDraft,
  {extraMs, ...spec}: Place & {like: PodSpec[]; pods: number; extraMs: number},
  {image = DEFAULT_IMAGE, account = spec.name, artifacts}: SupervisorOptions,
): Promise<KubeObject> {
  const setUpSeconds = SET_UP_SECONDS + Math.ceil(extraMs / 1000)
  const more = {image, account, claim: artifacts?.claim, isUserAssigned: await isOpenShift(cluster), setUpSeconds}
  const job = supervisorJob({...spec, ...more})
  const {object: stored} = await tryOut(cluster.create(BATCH_JOB, job, {dryRun: true}))
  // Where a queue holds back every Job, the supervisor has to wait its turn in that of its job.
  if (valueAt(stored, ['spec', 'suspend']) === true)
    for (const each of QUEUE_SYSTEMS) each.queueLike?.(job, draft.object)
  return job
}

async function tryOut<T>(dryRun: Promise<T>): Promise<T> {
  return dryRun.catch((error: unknown) => {
    if (!hasStatus(error, 400, 403, 422)) throw error
    const message = `${sentence(`A supervisor cannot be made: ${error.message}`)} Nothing was made.`
    const hint = 'It takes the rights to create Jobs, Secrets and ConfigMaps, and room for them in any quota.'
    throw new CommandError(EXIT.cluster, [finding('supervisor-failed', message, {hint})])
  })
}

/** A supervisor that held the job's own claim on another node would keep the job from starting. */
async function checkClaim(cluster: Cluster, job: KubeObject, name: string): Promise<void> {
  const namespace = namespaceOf(job)
  const claim = await cluster.get(VOLUME_CLAIM, namespace, name).catch((error) => unlessForbidden(error) ?? 'unread')
  if (!claim)
    throw usageError(
      `--artifacts names the volume claim ${name}, which is not in namespace ${namespace}.`,
      hintOf('To see the claims:', kubectl('get', 'pvc', '-n', namespace)),
    )
  const modes = claim === 'unread' ? undefined : (valueAt(claim, ['spec', 'accessModes']) as string[] | undefined)
  const isShared = usesIn(job).some((use) => use.kind === VOLUME_CLAIM.kind && use.name === name)
  if (!isShared || !modes || modes.includes('ReadWriteMany')) return
  const nodes = await cluster.list(NODE, {limit: 2, keep: () => true}).catch(unlessForbidden)
  if (nodes?.items.length === 1 && modes.includes('ReadWriteOnce')) return
  throw usageError(
    `The claim ${name} serves one node at a time, so the supervisor could keep ${referenceTo(job)} from mounting it.`,
    'Give --artifacts a ReadWriteMany claim, or one of its own.',
  )
}
