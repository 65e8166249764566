import {groupBy} from '../../base/groups'
import {earliest, parseTime} from '../../base/time'
import type {Condition, ContainerStatus, Pod} from '../../kube/api/objects'
import {containerStatus} from '../../kube/api/pods'
import {type Query, queryFor} from '../../kube/api/query'
import {BATCH_JOB, isKind} from '../../kube/api/resources'
import {type BatchJob, isJobVerdict, isPastLimit, retriesLeft} from '../batch/adapter'
import {
  type Adapter,
  type ControllerStatus,
  type Dependent,
  type Family,
  type Position,
  type Role,
  type RoleTemplate,
  USUAL_KIND,
} from '../job-kind'
import {countOr} from '../loose-fields'
import {countInPhase, hasFailedForGood, splitPodName} from '../pod-tally'
import {roleTemplate, trainingContainerOf} from '../training-container'
import {
  cleanPodPolicyHint,
  isLabelledFor,
  type KubeflowJob,
  kubeflowStatus,
  placesSpent,
  podsLabelled,
  type ReplicaSpec,
} from './common'

type Job = KubeflowJob<{
  mpiReplicaSpecs?: {Launcher?: ReplicaSpec; Worker?: ReplicaSpec}
  launcherCreationPolicy?: string
  runLauncherAsWorker?: boolean
}>

export const mpiJobV2: Adapter<Job> = {
  ...USUAL_KIND,
  group: 'kubeflow.org',
  kind: 'MPIJob',
  versions: ['v2beta1'],
  plural: 'mpijobs',
  operator: 'the MPI Operator (v2beta1) or the Kubeflow Training Operator (v1)',
  reportsRunning: true,
  validatesAfterCreation: true,
  partKinds: [BATCH_JOB],
  status,
  roles,
  position,
  templates,
  isRefusal: ({reason}) => reason === 'ValidationError',
  isRoutine: (event) => /^(BackoffLimitExceeded|MPIJobEvicted)/.test(event.reason ?? '') || isJobVerdict(event),
  silenceHint: 'The MPI Operator reports an invalid spec in one event, which expires after about an hour.',
  cleanupHint: cleanPodPolicyHint,
  familyQueries: (job) => nameQueries(job.metadata.name),
  nameQueries,
  bearsName: (object, name) => isLabelledFor(object, name, ['mpi-operator', 'mpijob-controller']),
  dependents,
}

function nameQueries(name: string): Query[] {
  return [podsLabelled(name), queryFor(BATCH_JOB, {name: `${name}-launcher`})]
}

function workerCount({spec}: Job): number {
  return countOr(spec?.mpiReplicaSpecs?.Worker?.replicas, 0)
}

function templates(job: Job): RoleTemplate[] {
  return [
    ...roleTemplate(job, 'launcher', ['spec', 'mpiReplicaSpecs', 'Launcher', 'template'], 1),
    ...roleTemplate(job, 'worker', ['spec', 'mpiReplicaSpecs', 'Worker', 'template'], workerCount(job)),
  ]
}

function roleOf({metadata: {labels, name}}: Pod): string {
  return labels?.['training.kubeflow.org/job-role'] ?? (/-worker-\d+$/.test(name) ? 'worker' : 'launcher')
}

function status({job, parts, pods}: Family<Job>): ControllerStatus {
  const launcherPods = pods.filter((pod) => roleOf(pod) === 'launcher')
  const told = kubeflowStatus(job, 'kubeflow.org/mpi-operator')
  const common: typeof told = outlivesEviction(job, told, launcherPods)
    ? {...told, state: 'active', reason: undefined, message: undefined, since: undefined, cause: undefined}
    : told
  const hasEnded = common.state === 'failed' || common.state === 'succeeded'
  const launcher: BatchJob = (parts.find((part) => isKind(part, BATCH_JOB)) as BatchJob | undefined) ?? {
    ...job,
    spec: {backoffLimit: job.spec?.runPolicy?.backoffLimit},
    status: {failed: job.status?.replicaStatuses?.Launcher?.failed},
  }
  return {
    ...common,
    // Its deadline is the launcher Job's, which may start much later.
    deadlineAt: undefined,
    conditions: hasEnded ? common.conditions.filter((each) => !standsInForRunning(each)) : common.conditions,
    retriesLeft: common.state === 'failed' ? 0 : retriesLeft(launcher, launcherPods),
    failing: isPastLimit(launcher, launcherPods),
    doomed: common.state === 'active' && lacksWorkersForGood(job, pods),
    // The time to live removes the launcher Job, and never the MPIJob.
    expires: false,
  }
}

function trainerStatusOf(pod: Pod, job: Job): ContainerStatus | undefined {
  return containerStatus(pod, position(pod, {job, parts: [], pods: []}).container)
}

const STARTS_ON_EVERY_HOST = /\b(mpirun|mpiexec|deepspeed)\b/
const FINDS_ITS_HOSTS = /discover|elastic|--min-n/
/** These pick some of the hosts, which may leave out the one that failed. */
const PICKS_HOSTS = /\s(-H|--?hosts?|--include|--exclude|--num_nodes)[\s=]/

/** The operator never replaces a failed worker, so a launcher that has yet to reach one never will. */
function lacksWorkersForGood(job: Job, pods: Pod[]): boolean {
  const {launcher: launchers = [], worker: workers = []} = Object.fromEntries(groupBy(pods, roleOf))
  const failed = workers.filter(hasFailedForGood)
  if (failed.length === 0 || countInPhase(launchers, 'Succeeded') > 0) return false
  if (launchers.length === 0 && job.spec?.launcherCreationPolicy === 'WaitForWorkersReady') return true
  // A launcher that ran beside a worker may have finished with it, and be saving the results.
  const launchedAt = earliest(launchers.map((pod) => parseTime(trainerStatusOf(pod, job)?.state?.running?.startedAt)))
  const unreached = failed.filter((pod) => {
    const exit = trainerStatusOf(pod, job)?.state?.terminated
    return (
      launchedAt === undefined ||
      exit?.reason === 'StartError' ||
      (parseTime(exit?.finishedAt) ?? launchedAt) < launchedAt
    )
  })
  const {command = [], args = []} = job.spec?.mpiReplicaSpecs?.Launcher?.template?.spec?.containers?.[0] ?? {}
  const words = [...command, ...args].join(' ')
  if (STARTS_ON_EVERY_HOST.test(words) && !FINDS_ITS_HOSTS.test(words) && !PICKS_HOSTS.test(words))
    return unreached.length > 0
  return !job.spec?.runLauncherAsWorker && unreached.length >= Math.max(1, workerCount(job))
}

/**
 * The operator takes back a failure for an evicted worker if the launcher then completes, as an elastic one can.
 * A launcher that has to start again cannot, since nothing replaces the worker.
 */
function outlivesEviction(
  job: Job,
  {reason, since}: Pick<ControllerStatus, 'reason' | 'since'>,
  launchers: Pod[],
): boolean {
  if (reason !== 'MPIJobEvicted' || job.status?.completionTime) return false
  return launchers.some((pod) => {
    const own = trainerStatusOf(pod, job)
    const startedAt = parseTime(own?.state?.running?.startedAt) ?? Number.POSITIVE_INFINITY
    return own?.state?.terminated?.exitCode === 0 || startedAt <= (parseTime(since) ?? 0)
  })
}

/** Two Running entries that are written for a job that was never seen to run. */
function standsInForRunning({type, reason, message}: Condition): boolean {
  return type === 'Running' && (reason === 'MPIJobSuspended' || /was never set/.test(message ?? ''))
}

function roles({job, pods}: Family<Job>): Role[] {
  const podsByRole = groupBy(pods, roleOf)
  const workers = workerCount(job)
  const launcherIsDone = countInPhase(podsByRole.get('launcher'), 'Succeeded') > 0
  const after = job.spec?.launcherCreationPolicy === 'WaitForWorkersReady' ? ['worker'] : undefined
  // The launcher counts even while it waits for the workers: they only serve, so nothing trains without it.
  const launcher: Role = {
    name: 'launcher',
    wanted: 1,
    atOnce: 1,
    neededNow: launcherIsDone ? 0 : 1,
    helper: false,
    after,
  }
  if (!job.spec?.mpiReplicaSpecs?.Worker) return [launcher]
  const neededNow = launcherIsDone ? 0 : Math.max(0, workers - placesSpent(job, podsByRole.get('worker'), true))
  return [launcher, {name: 'worker', wanted: workers, atOnce: workers, neededNow, helper: true, keepsFailedPods: true}]
}

function position(pod: Pod, {job}: Family<Job>): Position {
  const role = roleOf(pod)
  const isLauncher = role === 'launcher'
  const template = job.spec?.mpiReplicaSpecs?.[isLauncher ? 'Launcher' : 'Worker']?.template
  // By name, since the index label is one higher when the launcher counts as a worker.
  const index = isLauncher ? '0' : splitPodName(pod, job.metadata.name).index
  const first = template?.spec?.containers?.[0]?.name
  return {role, index, container: trainingContainerOf(pod, template, first), leader: isLauncher}
}

function dependents({metadata: {name}}: Job): Dependent[] {
  return [
    {group: BATCH_JOB.group, kind: BATCH_JOB.kind, name: `${name}-launcher`},
    {group: '', kind: 'Service', name},
    {group: '', kind: 'ConfigMap', name: `${name}-config`},
    {group: '', kind: 'Secret', name: `${name}-ssh`},
  ]
}
