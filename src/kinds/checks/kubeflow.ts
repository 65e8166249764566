import {valueAt} from '../../kubernetes/fields'
import type {FieldPath, KubeObject} from '../../kubernetes/objects'
import {choose, nearest} from '../../text/suggestions'
import type {JobKind} from '../job-kind'
import {JOB_NAME_LABEL, type KubeflowJob, type ReplicaSpec} from '../kubeflow'
import {entriesAt} from '../loose-fields'
import {VOLCANO_QUEUE} from '../queues/gangs/api'
import {MULTI_KUEUE} from '../queues/kueue/api'
import {
  error,
  type KindChecks,
  type Need,
  type PlannedPod,
  type Problems,
  warning,
  withAll,
  withSpec,
  withVolumes,
  writtenPods,
} from './kind-checks'
import {HOST, jobName, lastIndex, SUBDOMAIN} from './names'
import {atLeast, oneOf, quoted} from './values'

// The Training Operator's kinds, and the MPI Operator's.

type Job = KubeflowJob<{
  elasticPolicy?: {minReplicas?: number; maxReplicas?: number; nProcPerNode?: number}
  nprocPerNode?: string
  slotsPerWorker?: number
  runLauncherAsWorker?: boolean
}>

interface Framework {
  /** The key under `spec` that holds the roles. */
  map: string
  types: string[]
  container?: string
  /** The operator takes other types too, and these in any case. */
  isLenient?: boolean
  /** The type that must be there. */
  mandatory?: string
  /** The type that has exactly one pod. */
  single?: string
  extra?(job: Job): Problems
}

const RUN_POLICY = ['spec', 'runPolicy']
const CLEAN_POLICIES = ['None', 'Running', 'All']
const HARMLESS = {severity: 'warning'} as const
const RECENT = {ifAccepted: 'warn'} as const
const MPI: Framework = {
  map: 'mpiReplicaSpecs',
  types: ['Launcher', 'Worker'],
  mandatory: 'Launcher',
  single: 'Launcher',
}

// biome-ignore format: one row per kind
export const [pyTorchChecks, tfChecks, xgBoostChecks, paddleChecks, jaxChecks, mxChecks] = [
  checksFor({map: 'pytorchReplicaSpecs', container: 'pytorch', types: ['Master', 'Worker'], single: 'Master', extra: pyTorchProblems}),
  checksFor({map: 'tfReplicaSpecs', container: 'tensorflow', types: ['Chief', 'Master', 'PS', 'Worker', 'Evaluator'], isLenient: true, extra: tfProblems}),
  checksFor({map: 'xgbReplicaSpecs', container: 'xgboost', types: ['Master', 'Worker'], mandatory: 'Master', single: 'Master'}),
  checksFor({map: 'paddleReplicaSpecs', container: 'paddle', types: ['Master', 'Worker']}),
  checksFor({map: 'jaxReplicaSpecs', container: 'jax', types: ['Worker']}),
  checksFor({map: 'mxReplicaSpecs', container: 'mxnet', types: ['Scheduler', 'Server', 'Worker', 'TunerTracker', 'TunerServer', 'Tuner'], isLenient: true}),
]

export const mpiV1Checks: KindChecks<Job> = {
  *problems(job) {
    yield* jobName(job, SUBDOMAIN, [])
    yield* replicaProblems(job, MPI)
    yield* uncheckedValues(job, MPI)
  },
  pods: (job, kind) =>
    mpiPods(job, kind).map((pod) => {
      const config = {name: 'mpi-job-config', configMap: {name: `${job.metadata.name}-config`}}
      return withVolumes(pod, config, ...(pod.serves ? [] : [{name: 'mpi-job-kubectl', emptyDir: {}}]))
    }),
  makes: (job) => {
    const name = replicasOf(job, MPI).Launcher?.template?.spec?.serviceAccountName
    return name ? [{kind: 'ServiceAccount', name}] : []
  },
  gangQueue,
}

export const mpiV2Checks: KindChecks<Job> = {
  problems: mpiV2Problems,
  pods: (job, kind) =>
    mpiPods(job, kind).map((pod) => {
      const {name} = job.metadata
      const config = pod.serves ? [] : [{name: 'mpi-job-config', configMap: {name: `${name}-config`}}]
      return withVolumes(pod, {name: 'ssh-auth', secret: {secretName: `${name}-ssh`}}, ...config)
    }),
  gangQueue,
}

function checksFor(framework: Framework): KindChecks<Job> {
  return {
    *problems(job) {
      const services = Object.entries(replicasOf(job, framework))
        .filter(([, {replicas}]) => replicas !== 0)
        .map(([type, {replicas = 1}]) => ({
          what: "a pod's Service",
          after: `-${type.toLowerCase()}${lastIndex(replicas)}`,
        }))
      yield* jobName(job, HOST, services)
      yield* replicaProblems(job, framework)
      yield* framework.extra?.(job) ?? []
      yield* withAll(
        oneOf(job, [...RUN_POLICY, 'managedBy'], ['kubeflow.org/training-operator', MULTI_KUEUE]),
        framework.container === 'jax' ? HARMLESS : RECENT,
      )
      yield* uncheckedValues(job, framework)
    },
    pods: (job, kind) => {
      const {elasticPolicy: elastic, nprocPerNode} = job.spec ?? {}
      const processes = Number(nprocPerNode ?? elastic?.nProcPerNode) || undefined
      return kubeflowPods(job, kind).map((pod) => ({
        ...pod,
        processes,
        least: pod.role === 'worker' ? Math.min(pod.least, elastic?.minReplicas ?? pod.least) : pod.least,
        serves: pod.role === 'ps' || pod.role === 'server',
      }))
    },
    gangQueue,
  }
}

function replicasOf(job: KubeObject, {map}: Framework): Record<string, ReplicaSpec> {
  return Object.fromEntries(entriesAt<ReplicaSpec>(job, ['spec', map]))
}

function* replicaProblems(job: Job, framework: Framework): Problems {
  const {map, types, container, mandatory, single} = framework
  const entries = Object.entries(replicasOf(job, framework))
  if (entries.length === 0) {
    yield error(
      ['spec', map],
      `${map} has no replicas, so nothing would run.`,
      `Add ${mandatory ?? 'Worker'} under spec.${map}.`,
    )
    return
  }
  const strays = entries.map(([type]) => type).filter((type) => !types.includes(type))
  if (
    mandatory &&
    !entries.some(([type]) => type === mandatory) &&
    !strays.some((type) => nearest(type, types) === mandatory)
  )
    yield error(
      ['spec', map, mandatory],
      `The job has no ${mandatory}.`,
      `Add ${mandatory} under spec.${map}, with replicas: 1.`,
    )
  for (const [type, {replicas, template}] of entries) {
    const at = ['spec', map, type]
    if (strays.includes(type)) yield* strayType(job, framework, type)
    if (!template)
      yield error([...at, 'template'], `${type} has no pod template.`, 'Add template, with spec.containers in it.')
    const containers = template?.spec?.containers ?? []
    if (container && containers.length > 0 && !containers.some(({name}) => name === container))
      yield error(
        [...at, 'template', 'spec', 'containers', 0, 'name'],
        `${type} has no container named ${container}, which a ${job.kind} must have.`,
        `Rename the container that trains to ${container}.`,
      )
    if (type !== single) yield* atLeast(job, at, 0, 'replicas')
    else if (replicas === undefined && framework !== MPI)
      yield error(
        [...at, 'replicas'],
        `${type} must say replicas: 1. Training Operator 1.8 and later refuse it otherwise.`,
        'Add replicas: 1.',
        RECENT,
      )
    else if ((replicas ?? 1) !== 1)
      yield error(
        [...at, 'replicas'],
        `There must be exactly 1 ${type}, and replicas is ${replicas}.`,
        'Set replicas: 1, and count the others under Worker.',
      )
  }
}

function* strayType(job: Job, {map, types, isLenient}: Framework, type: string): Problems {
  if (isLenient && types.some((each) => each.toLowerCase() === type.toLowerCase())) return
  yield (isLenient ? warning : error)(
    ['spec', map, type],
    `${job.kind} has no replica type ${quoted(type)}.`,
    choose(type, types),
  )
}

/** No release looks at these. A wrong restart policy gets its pods refused; the others only do something unmeant. */
function* uncheckedValues(job: Job, framework: Framework): Problems {
  for (const type of Object.keys(replicasOf(job, framework)))
    yield* withAll(
      oneOf(job, ['spec', framework.map, type, 'restartPolicy'], ['Never', 'OnFailure', 'Always', 'ExitCode']),
      {isUnchecked: true},
    )
  yield* withAll(oneOf(job, [...RUN_POLICY, 'cleanPodPolicy'], CLEAN_POLICIES), HARMLESS)
  yield* withAll(runLimits(job), HARMLESS)
  const {minReplicas = 0, maxReplicas = Infinity} = job.spec?.elasticPolicy ?? {}
  if (minReplicas > maxReplicas)
    yield warning(
      ['spec', 'elasticPolicy', 'minReplicas'],
      `minReplicas, ${minReplicas}, is above maxReplicas, ${maxReplicas}.`,
      'Change one of the two.',
    )
}

function runLimits(job: Job): Problems {
  return atLeast(job, RUN_POLICY, 0, 'backoffLimit', 'activeDeadlineSeconds', 'ttlSecondsAfterFinished')
}

function* pyTorchProblems(job: Job): Problems {
  const worker: FieldPath = ['spec', 'pytorchReplicaSpecs', 'Worker']
  if (valueAt(job, [...worker, 'replicas']) === 0)
    yield error(
      [...worker, 'replicas'],
      'Worker has 0 replicas, which Training Operator 1.9 refuses.',
      'Use 1 or more, or remove Worker.',
      RECENT,
    )
  const {elasticPolicy, nprocPerNode} = job.spec ?? {}
  if (elasticPolicy && !valueAt(job, worker))
    yield error(
      ['spec', 'elasticPolicy'],
      'An elasticPolicy needs a Worker.',
      'Add Worker, or remove elasticPolicy.',
      RECENT,
    )
  if (elasticPolicy?.nProcPerNode !== undefined && nprocPerNode !== undefined)
    yield error(
      ['spec', 'elasticPolicy', 'nProcPerNode'],
      'nProcPerNode and spec.nprocPerNode cannot both be set.',
      'Keep spec.nprocPerNode.',
    )
}

function* tfProblems(job: Job): Problems {
  const at = ['spec', 'tfReplicaSpecs']
  if (valueAt(job, [...at, 'Chief']) && valueAt(job, [...at, 'Master']))
    yield error([...at, 'Master'], 'A TFJob cannot have both a Chief and a Master.', 'Keep the Chief.')
  yield* withAll(oneOf(job, ['spec', 'successPolicy'], ['AllWorkers']), HARMLESS)
}

function* mpiV2Problems(job: Job): Problems {
  const {Launcher, Worker} = replicasOf(job, MPI)
  const at = ['spec', MPI.map]
  yield* jobName(job, HOST, [{what: "a worker's host name", after: `-worker${lastIndex(Worker?.replicas ?? 1)}`}])
  // This operator passes over a type that it does not know.
  for (const problem of replicaProblems(job, MPI)) {
    const type = String(problem.path[2] ?? 'Launcher')
    if (MPI.types.includes(type)) yield problem
    else if (problem.path.length === 3)
      yield Launcher ? {...problem, ...HARMLESS, message: `${problem.message} It is ignored.`} : problem
  }
  if (Worker && !Worker.replicas)
    yield error(
      [...at, 'Worker', 'replicas'],
      'Worker needs replicas of 1 or more: the default is 0, which the operator refuses.',
      'Set replicas, or remove Worker.',
    )
  for (const type of MPI.types) yield* oneOf(job, [...at, type, 'restartPolicy'], ['Never', 'OnFailure'])
  yield* atLeast(job, ['spec'], 0, 'slotsPerWorker')
  yield* oneOf(job, ['spec', 'mpiImplementation'], ['OpenMPI', 'Intel', 'MPICH'])
  yield* withAll(oneOf(job, ['spec', 'launcherCreationPolicy'], ['AtStartup', 'WaitForWorkersReady']), HARMLESS)
  yield* oneOf(job, [...RUN_POLICY, 'cleanPodPolicy'], CLEAN_POLICIES)
  yield* runLimits(job)
  // The operator leaves such a job to a controller of that name, and there may be one.
  yield* withAll(oneOf(job, [...RUN_POLICY, 'managedBy'], ['kubeflow.org/mpi-operator', MULTI_KUEUE]), HARMLESS)
}

/** The replica's own restart policy replaces the template's. */
function kubeflowPods(job: Job, kind: JobKind): PlannedPod[] {
  return writtenPods(job, kind).map((pod) => {
    const policy = valueAt(job, pod.place([]).with(-1, 'restartPolicy'))
    const restartPolicy = policy === 'OnFailure' || policy === 'Always' ? policy : 'Never'
    return {...withSpec(pod, {restartPolicy}), labels: {[JOB_NAME_LABEL]: job.metadata.name}}
  })
}

function mpiPods(job: Job, kind: JobKind): PlannedPod[] {
  return kubeflowPods(job, kind).map((pod) => ({
    ...pod,
    serves: pod.role === 'worker',
    processes: pod.role === 'worker' || job.spec?.runLauncherAsWorker ? job.spec?.slotsPerWorker : undefined,
  }))
}

function gangQueue(job: Job): Need | undefined {
  const path = [...RUN_POLICY, 'schedulingPolicy', 'queue']
  const name = valueAt(job, path)
  return typeof name === 'string' && name ? {...VOLCANO_QUEUE, name, path, mayComeLater: true} : undefined
}
