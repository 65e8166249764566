import {isMap, parseDocument} from 'yaml'
import {valueAt} from '../../kubernetes/fields'
import type {FieldPath, KubeObject} from '../../kubernetes/objects'
import {itemsAt} from '../loose-fields'
import {MULTI_KUEUE} from '../queues/kueue/api'
import {error, type KindChecks, type Problems, warning, withAll, withVolumes, writtenPods} from './kind-checks'
import {HOST, jobName, nameFits} from './names'
import {CLUSTER, type RayCluster, rayClusterProblems} from './ray-cluster'
import {atLeast, oneOf, required} from './values'

interface DeletionRule {
  policy?: string
  condition?: {jobStatus?: string; jobDeploymentStatus?: string; ttlSeconds?: number}
}

type Job = KubeObject<{
  rayClusterSpec?: RayCluster
  clusterSelector?: Record<string, string>
  submissionMode?: string
  entrypoint?: string
  runtimeEnvYAML?: string
  suspend?: boolean
  shutdownAfterJobFinishes?: boolean
  ttlSecondsAfterFinished?: number
  backoffLimit?: number
  submitterPodTemplate?: {spec?: {containers?: {command?: string[]}[]}}
  submitterConfig?: unknown
  deletionStrategy?: {onSuccess?: DeletionRule; onFailure?: DeletionRule; deletionRules?: DeletionRule[]}
}>

const LONGEST_NAME = 47
const CLUSTER_KEY = 'ray.io/cluster'
const SELECTOR = ['spec', 'clusterSelector']
const SHUTDOWN = ['spec', 'shutdownAfterJobFinishes']
const STRATEGY = ['spec', 'deletionStrategy']
/** From the mildest to the strongest, which is the order that they must come due in. */
const POLICIES = ['DeleteNone', 'DeleteWorkers', 'DeleteCluster', 'DeleteSelf']
const LONGEST_PARSED = 100_000

export const rayJobChecks: KindChecks<Job> = {
  *problems(job) {
    yield* [...jobName(job, HOST, [])].filter(({code}) => code !== 'name-too-long')
    yield* nameFits(job, LONGEST_NAME, 'KubeRay keeps the rest of 63 for the names of its cluster and Services')
    yield* clusterChoice(job)
    yield* modeProblems(job)
    yield* cleanupProblems(job)
    yield* runtimeEnvProblems(job.spec?.runtimeEnvYAML ?? '')
    yield* atLeast(job, ['spec'], 0, 'backoffLimit', 'ttlSecondsAfterFinished')
    yield* atLeast(job, ['spec'], 1, 'activeDeadlineSeconds', 'preRunningDeadlineSeconds')
    yield* oneOf(job, ['spec', 'managedBy'], ['ray.io/kuberay-operator', MULTI_KUEUE])
    if (job.spec?.rayClusterSpec) yield* rayClusterProblems(job, job.spec.rayClusterSpec)
  },
  pods: (job, kind) =>
    writtenPods(job, kind).map((pod) => {
      const at = pod.place([]).slice(0, -1)
      if (at.length === 1) return pod
      const cluster = job.spec?.rayClusterSpec
      const isElastic = cluster?.enableInTreeAutoscaling && at.includes('workerGroupSpecs')
      const fewest =
        Number(valueAt(job, [...at, 'minReplicas']) ?? 0) * Number(valueAt(job, [...at, 'numOfHosts']) ?? 1)
      const logs = cluster?.enableInTreeAutoscaling ? [{name: 'ray-logs', emptyDir: {}}] : []
      return {
        ...withVolumes(pod, {name: 'shared-mem', emptyDir: {medium: 'Memory'}}, ...logs),
        labels: {'ray.io/is-ray-node': 'yes'},
        least: isElastic ? Math.min(pod.least, fewest) : pod.least,
        serves: true,
        bringsSharedMemory: true,
      }
    }),
  needs: ({spec}) => {
    const name = spec?.clusterSelector?.[CLUSTER_KEY]
    return name
      ? [{group: 'ray.io', kind: 'RayCluster', name, path: [...SELECTOR, CLUSTER_KEY], mayComeLater: true}]
      : []
  },
  queuedProblems,
}

function borrows({spec}: Job): boolean {
  return Object.keys(spec?.clusterSelector ?? {}).length > 0
}

function* clusterChoice(job: Job): Problems {
  const {rayClusterSpec, suspend, backoffLimit = 0, submissionMode} = job.spec ?? {}
  if (!borrows(job)) {
    if (!rayClusterSpec)
      yield error(
        CLUSTER,
        'The job has no Ray cluster.',
        'Add rayClusterSpec, or name a running cluster in clusterSelector.',
      )
    return
  }
  yield* required(job, [...SELECTOR, CLUSTER_KEY], `Name the cluster, as in ${CLUSTER_KEY}: my-cluster.`)
  const clashes = {suspend, backoffLimit: backoffLimit > 0, submissionMode: submissionMode === 'SidecarMode'}
  for (const [key] of Object.entries(clashes).filter(([, isSet]) => isSet))
    yield error(
      ['spec', key],
      `A job with a clusterSelector cannot have this ${key}.`,
      'Remove it, or give the job a rayClusterSpec of its own.',
    )
}

function* modeProblems(job: Job): Problems {
  const {submissionMode, backoffLimit = 0, entrypoint, submitterPodTemplate} = job.spec ?? {}
  // KubeRay does not check the mode: it starts the cluster and submits nothing.
  yield* withAll(oneOf(job, ['spec', 'submissionMode'], ['K8sJobMode', 'HTTPMode', 'InteractiveMode', 'SidecarMode']), {
    isUnchecked: true,
  })
  if (submissionMode === 'InteractiveMode') {
    if (backoffLimit > 0) yield error(['spec', 'backoffLimit'], 'InteractiveMode cannot retry.', 'Remove backoffLimit.')
  } else if (!entrypoint?.trim() && !submitterPodTemplate?.spec?.containers?.[0]?.command?.length)
    yield warning(
      ['spec', 'entrypoint'],
      'The job has no entrypoint, so Ray has nothing to run.',
      'Add one, as in entrypoint: python train.py.',
    )
  const policy = ['spec', 'submitterPodTemplate', 'spec', 'restartPolicy']
  if (
    (submissionMode || 'K8sJobMode') === 'K8sJobMode' &&
    submitterPodTemplate &&
    (valueAt(job, policy) || 'Always') === 'Always'
  )
    yield error(
      policy,
      'The submitter runs as a Job, whose pods cannot have the default restartPolicy, Always.',
      'Set restartPolicy: Never.',
      {isUnchecked: true},
    )
  if (submissionMode !== 'SidecarMode') return
  for (const key of ['submitterPodTemplate', 'submitterConfig'] as const)
    if (job.spec?.[key])
      yield error(
        ['spec', key],
        `SidecarMode has no submitter pod, so it refuses ${key}.`,
        'Remove it, or use K8sJobMode.',
      )
  yield* oneOf(job, [...CLUSTER, 'headGroupSpec', 'template', 'spec', 'restartPolicy'], ['Never'])
}

function* cleanupProblems(job: Job): Problems {
  const {
    suspend,
    shutdownAfterJobFinishes: shutsDown,
    ttlSecondsAfterFinished: ttl = 0,
    deletionStrategy,
  } = job.spec ?? {}
  const add = 'Add shutdownAfterJobFinishes: true, or remove it.'
  if (suspend && !shutsDown && !borrows(job))
    yield error(['spec', 'suspend'], 'suspend needs shutdownAfterJobFinishes.', add)
  if (ttl > 0 && !shutsDown)
    yield error(['spec', 'ttlSecondsAfterFinished'], 'ttlSecondsAfterFinished needs shutdownAfterJobFinishes.', add)
  if (!deletionStrategy) return
  const {onSuccess, onFailure, deletionRules = []} = deletionStrategy
  const hasRules = deletionRules.length > 0
  if (hasRules ? onSuccess || onFailure : !onSuccess || !onFailure)
    yield error(
      STRATEGY,
      'deletionStrategy needs either deletionRules, or both onSuccess and onFailure.',
      'Use one of the two forms.',
    )
  if (hasRules && shutsDown)
    yield error(
      SHUTDOWN,
      'shutdownAfterJobFinishes cannot be used with deletionRules.',
      'Remove it, and add a DeleteCluster rule.',
    )
  const places = [['onSuccess'], ['onFailure'], ...deletionRules.map((_, place) => ['deletionRules', place])]
  for (const at of places.map((place) => [...STRATEGY, ...place]).filter((path) => valueAt(job, path))) {
    const path = [...at, 'policy']
    const policy = valueAt(job, path)
    yield* required(job, path, 'Add one, such as DeleteCluster.')
    yield* oneOf(job, path, POLICIES)
    if (borrows(job) && (policy === 'DeleteCluster' || policy === 'DeleteWorkers'))
      yield error(
        path,
        `${policy} cannot be used on a cluster that the job only borrows.`,
        'Use DeleteSelf or DeleteNone.',
      )
    else if (policy === 'DeleteWorkers' && job.spec?.rayClusterSpec?.enableInTreeAutoscaling)
      yield error(path, 'DeleteWorkers cannot be used with autoscaling.', 'Use DeleteCluster.')
    else if (policy === 'DeleteNone' && shutsDown && !hasRules)
      yield error(path, 'DeleteNone contradicts shutdownAfterJobFinishes.', 'Remove one of the two.')
  }
  yield* deletionRuleProblems(job)
}

function* deletionRuleProblems(job: Job): Problems {
  const rules = [...STRATEGY, 'deletionRules']
  const earlier = new Map<string, number>()
  for (const [place, {policy = '', condition = {}}] of itemsAt<DeletionRule>(job, rules)) {
    const at: FieldPath = [...rules, place, 'condition']
    const {jobStatus, jobDeploymentStatus, ttlSeconds = 0} = condition
    if (Boolean(jobStatus) === Boolean(jobDeploymentStatus))
      yield error(
        at,
        'A condition needs exactly one of jobStatus and jobDeploymentStatus.',
        'Give each a rule of its own.',
      )
    yield* oneOf(job, [...at, 'jobStatus'], ['SUCCEEDED', 'FAILED'])
    yield* oneOf(job, [...at, 'jobDeploymentStatus'], ['Failed'])
    yield* atLeast(job, at, 0, 'ttlSeconds')
    const keyOf = (each: string): string => `${jobStatus} ${jobDeploymentStatus} ${each}`
    const isOutOfOrder = (other: string): boolean =>
      (POLICIES.indexOf(other) - POLICIES.indexOf(policy)) * ((earlier.get(keyOf(other)) ?? ttlSeconds) - ttlSeconds) <
      0
    if (earlier.has(keyOf(policy)))
      yield error([...rules, place], `There is already a ${policy} rule for this condition.`, 'Keep one of the two.')
    else if (POLICIES.indexOf(policy) > 0 && POLICIES.slice(1).some(isOutOfOrder))
      yield error(
        [...at, 'ttlSeconds'],
        'The workers must go no later than the cluster, and the cluster no later than the job.',
        'Change the ttlSeconds of these rules.',
      )
    earlier.set(keyOf(policy), ttlSeconds)
  }
}

/** The parser's own message is left out, since it quotes the text and that often holds tokens. */
function* runtimeEnvProblems(text: string): Problems {
  if (text.trim() === '' || text.length > LONGEST_PARSED) return
  const path = ['spec', 'runtimeEnvYAML']
  const {errors, contents} = parseDocument(text, {uniqueKeys: false, version: '1.1'})
  // Go's parser lets a bracketed list go on at any indentation.
  const isBalanced = text.split(/[[{]/).length === text.split(/[\]}]/).length
  const [first] = errors
  if (first && isBalanced && /sufficiently indented/.test(first.message)) return
  if (first && first.code !== 'MULTIPLE_DOCS')
    yield error(
      path,
      `runtimeEnvYAML is not valid YAML, at its line ${first.linePos?.[0].line ?? 1}.`,
      'Check its indentation, brackets and quotes.',
    )
  else if (contents && !isMap(contents) && !/^(null|~)?$/.test(String(valueAt(contents, ['source']) ?? '[')))
    yield error(
      path,
      'runtimeEnvYAML must hold a mapping.',
      'Write keys such as pip and env_vars, with a space after each colon.',
    )
}

function* queuedProblems(job: Job): Problems {
  const {rayClusterSpec: cluster, shutdownAfterJobFinishes} = job.spec ?? {}
  if (borrows(job)) return
  if (!shutdownAfterJobFinishes)
    yield error(
      SHUTDOWN,
      'Kueue takes a RayJob only with shutdownAfterJobFinishes.',
      'Add shutdownAfterJobFinishes: true.',
    )
  if (cluster?.enableInTreeAutoscaling && job.metadata.annotations?.['kueue.x-k8s.io/elastic-job'] !== 'true')
    yield error(
      [...CLUSTER, 'enableInTreeAutoscaling'],
      'Kueue takes an autoscaling RayJob only as an elastic job.',
      'Add the annotation kueue.x-k8s.io/elastic-job: "true", or turn autoscaling off.',
    )
  for (const [place, {groupName}] of (cluster?.workerGroupSpecs ?? []).entries()) {
    if (groupName === 'head')
      yield error(
        [...CLUSTER, 'workerGroupSpecs', place, 'groupName'],
        'Kueue keeps the name head for the head group.',
        'Rename the group.',
      )
  }
}
