import {parseTime, secondsAfter} from '../../base/time'
import {dropKeys} from '../../kube/api/fields'
import {createdAt, trueCondition} from '../../kube/api/metadata'
import type {Condition, Container, KubeEvent, KubeObject, PodSpec} from '../../kube/api/objects'
import {type Query, queryFor} from '../../kube/api/query'
import {BATCH_JOB, isKind} from '../../kube/api/resources'
import {
  type Adapter,
  type ControllerStatus,
  type Dependent,
  type Explanation,
  type Family,
  type ReportedProgress,
  stateFrom,
  USUAL_KIND,
} from '../job-kind'
import {claimsOf, jobSet} from '../jobset/adapter'
import {
  type JobSet,
  jobSetLabel,
  type ReplicatedJob,
  type ReplicatedJobStatus,
  replicatedPosition,
} from '../jobset/replicated-jobs'
import {countOr, entriesAt, itemsAt} from '../loose-fields'

interface Step {
  env?: Container['env']
  secretRef?: {name?: string}
}

type TrainJob = KubeObject<
  {
    trainer?: Step & {numNodes?: number}
    suspend?: boolean
    managedBy?: string
    activeDeadlineSeconds?: number
  },
  {conditions?: Condition[]; jobsStatus?: ReplicatedJobStatus[]; trainerStatus?: TrainerStatus}
>

interface TrainerStatus {
  progressPercentage?: number
  estimatedRemainingSeconds?: number
  metrics?: {name: string; value: string}[]
  lastUpdatedTime?: string
}

const CONTROLLER = 'trainer.kubeflow.org/trainjob-controller'
export const NODE_ROLE = 'node'
const INITIALIZER = /^(dataset|model)-initializer$/
/** The controller's clock and the API server's can differ by this much. */
const CLOCK_SKEW_MS = 2000

export const trainJob: Adapter<TrainJob> = {
  ...USUAL_KIND,
  group: 'trainer.kubeflow.org',
  kind: 'TrainJob',
  versions: ['v1alpha1'],
  plural: 'trainjobs',
  operator: 'Kubeflow Trainer 2',
  validatesAfterCreation: true,
  // While a TrainJob waits for its JobSet to go, Trainer makes a new one, again and again.
  propagation: 'Background',
  partKinds: [{group: jobSet.group, kind: jobSet.kind}, BATCH_JOB],
  status,
  roles: (family) => jobSet.roles(asJobSet(family)),
  position: (pod, {job, parts}) => replicatedPosition(pod, jobSetIn(parts) ?? likelyJobSet(job, []), NODE_ROLE),
  // The pod templates are in its runtime.
  templates: () => [],
  podSpecs,
  isRefusal,
  isRoutine: jobSet.isRoutine,
  silenceHint: 'A TrainJob needs the JobSet controller too.',
  familyQueries: (job) => nameQueries(job.metadata.name),
  nameQueries,
  bearsName: jobSet.bearsName,
  dependents,
  ownedClaims: (_, parts = []) => parts.filter(isJobSet).flatMap((set) => jobSet.ownedClaims(set)),
  strip,
}

function isJobSet(part: KubeObject): part is JobSet {
  return isKind(part, jobSet)
}

function jobSetIn(parts: KubeObject[]): JobSet | undefined {
  return parts.find(isJobSet)
}

function nameQueries(name: string): Query[] {
  return [...jobSet.nameQueries(name), queryFor(jobSet, {name})]
}

function asJobSet({job, parts, pods}: Family<TrainJob>): Family<JobSet> {
  const set = jobSetIn(parts)
  if (set) return {job: set, parts, pods}
  const seen = pods.flatMap((pod) => jobSetLabel(pod, 'replicatedjob-name') ?? [])
  return {job: likelyJobSet(job, seen), parts, pods}
}

/** Stands in until the JobSet is known, and follows the runtimes that come with Trainer. */
function likelyJobSet(job: TrainJob, rolesSeen: string[]): JobSet {
  const counters = job.status?.jobsStatus ?? []
  const named = [...new Set([...counters.map(({name}) => name), ...rolesSeen])]
  const steps = named.filter((name) => INITIALIZER.test(name))
  const others = named.length > steps.length ? named.filter((name) => !steps.includes(name)) : [NODE_ROLE]
  const hasLauncher = named.includes('launcher')
  const nodes = Math.max(1, countOr(job.spec?.trainer?.numNodes, 1) - Number(hasLauncher))
  const replicatedJobs: ReplicatedJob[] = [
    ...steps.map((name) => ({name})),
    ...others.map((name) => ({
      name,
      dependsOn: steps.map((step) => ({name: step, status: 'Complete'})),
      template: {spec: name === NODE_ROLE ? {parallelism: nodes, completions: nodes} : {}},
    })),
  ]
  const successPolicy = {targetReplicatedJobs: hasLauncher ? ['launcher'] : []}
  return {...job, spec: {replicatedJobs, successPolicy}, status: {replicatedJobsStatus: counters}}
}

function progressOf({metrics = [], ...figures}: TrainerStatus): ReportedProgress {
  const numbers = metrics.map(({name, value}): [string, number] => [name, Number(value)])
  return {
    percent: figures.progressPercentage,
    secondsLeft: figures.estimatedRemainingSeconds,
    metrics: Object.fromEntries(numbers.filter(([, value]) => Number.isFinite(value))),
    at: figures.lastUpdatedTime,
  }
}

function status(family: Family<TrainJob>): ControllerStatus {
  const {job, parts} = family
  const {conditions = [], jobsStatus = []} = job.status ?? {}
  const below = jobSet.status(asJobSet(family))
  const failure = trueCondition(conditions, 'Failed')
  const success = trueCondition(conditions, 'Complete')
  const deciding = failure ?? success ?? (job.spec?.suspend ? trueCondition(conditions, 'Suspended') : undefined)
  const isTouched = conditions.length + jobsStatus.length > 0 || parts.some(isJobSet)
  const isLate = failure?.reason === 'DeadlineExceeded'
  return {
    state: stateFrom({
      refused: failure?.reason === 'TrainingRuntimeNotSupported',
      failed: failure,
      succeeded: success,
      suspended: job.spec?.suspend,
      restarting: below.state === 'restarting',
      active: isTouched,
    }),
    reason: deciding?.reason,
    message: deciding?.message,
    since: deciding?.lastTransitionTime,
    conditions,
    ...(jobsStatus.length > 0
      ? claimsOf(jobsStatus)
      : {claimsRunning: below.claimsRunning, claimsPods: below.claimsPods}),
    notRunningBecause: isInitializing(family) ? 'its initializers are fetching the data or the model' : undefined,
    progress: job.status?.trainerStatus && progressOf(job.status.trainerStatus),
    retriesLeft: failure ? 0 : below.retriesLeft,
    failing: below.failing,
    missedDeadline: isLate ? job.spec?.activeDeadlineSeconds : below.missedDeadline,
    // The clock starts anew at each resumption, which is the last change of the Suspended condition.
    deadlineAt: secondsAfter(
      conditions.find(({type}) => type === 'Suspended')?.lastTransitionTime ?? job.metadata.creationTimestamp,
      job.spec?.activeDeadlineSeconds || undefined,
    ),
    expires: false,
    managedBy: job.spec?.managedBy === CONTROLLER ? undefined : job.spec?.managedBy,
    doubt: success && (borrowedVerdict(job, success) ?? below.doubt),
  }
}

function isInitializing({job, pods}: Family<TrainJob>): boolean {
  const busy = (job.status?.jobsStatus ?? []).filter(({active, ready}) => active || ready).map(({name}) => name)
  const roles = [...busy, ...pods.map((pod) => jobSetLabel(pod, 'replicatedjob-name') ?? NODE_ROLE)]
  return roles.length > 0 && roles.every((role) => INITIALIZER.test(role))
}

/** The controller copies the conditions of any JobSet of the same name, times and all. */
function borrowedVerdict(job: TrainJob, success: Condition): Explanation | undefined {
  if ((parseTime(success.lastTransitionTime) ?? Number.POSITIVE_INFINITY) >= createdAt(job) - CLOCK_SKEW_MS)
    return undefined
  return {
    headline: 'its result is older than the job itself',
    message: `The job is marked Complete as of ${success.lastTransitionTime}, before it was created. Trainer took that from an earlier JobSet of the same name, so this job may never have run.`,
  }
}

/** The same reason covers errors that a retry mends, such as a webhook that is down or a leftover in the way. */
function isRefusal(event: KubeEvent): boolean {
  const message = event.message ?? ''
  if (event.reason !== 'TrainJobResourcesCreationFailed') return jobSet.isRefusal?.(event) ?? false
  return (
    / is invalid: |jobset\S*" denied the request/.test(message) && !/already exists|existing|immutable/.test(message)
  )
}

function podSpecs({job, parts}: Family<TrainJob>): PodSpec[] {
  const made = parts.filter(isJobSet).flatMap((set) => jobSet.templates(set))
  const steps = [job.spec?.trainer, ...entriesAt<Step>(job, ['spec', 'initializer']).map(([, step]) => step)]
  const containers = steps.map((step) => ({
    name: NODE_ROLE,
    env: itemsAt<NonNullable<Step['env']>[number]>(step, ['env']).map(([, variable]) => variable),
    envFrom: [{secretRef: {name: step?.secretRef?.name}}],
  }))
  return [...made.flatMap(({template}) => template.spec ?? []), {containers}]
}

function dependents({metadata: {name}}: TrainJob): Dependent[] {
  const named = (kind: string, ...suffixes: string[]): Dependent[] =>
    suffixes.map((suffix) => ({group: '', kind, name: `${name}-${suffix}`}))
  return [
    {group: jobSet.group, kind: jobSet.kind, name},
    {group: '', kind: 'Service', name},
    ...named('ConfigMap', 'runtime-snapshot', 'mpi-hostfile', 'flux-entrypoint', 'tls-config'),
    ...named('Secret', 'mpi-ssh-auth', 'flux-curve'),
  ]
}

function strip(copy: TrainJob): void {
  for (const [place] of itemsAt(copy, ['spec', 'runtimePatches']))
    dropKeys(copy, ['spec', 'runtimePatches', place], ['time'])
}
