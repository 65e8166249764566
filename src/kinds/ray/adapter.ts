import {sumOf} from '../../base/sums'
import {dropKeys} from '../../kube/api/fields'
import {ownerOf} from '../../kube/api/metadata'
import type {KubeObject, Pod, PodTemplate} from '../../kube/api/objects'
import {type Query, queryFor} from '../../kube/api/query'
import {BATCH_JOB, type GroupKind, isKind, POD} from '../../kube/api/resources'
import {isJobVerdict} from '../batch/adapter'
import {awaitedIn} from '../hand-over'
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
import {countOr, itemsAt, textOr} from '../loose-fields'
import {hasFailedForGood} from '../pod-tally'
import {roleTemplate, trainingContainerOf} from '../training-container'
import {borrowsCluster, CLUSTER_LABEL, hasSubmitterJob, type RayClusterSpec, type RayJob, type WorkerGroup} from './api'
import {hasLostDriver, headOf, RAY_HAND_OVERS, type RayFamily} from './hand-overs'
import {obstacleOf, rayStatus, unreadyHead} from './status'

const RAY_CLUSTER: GroupKind = {group: 'ray.io', kind: 'RayCluster'}
const ORIGIN_LABEL = 'ray.io/originated-from-cr-name'
const SIDECAR = 'ray-job-submitter'
const [HEAD, SUBMITTER] = ['head', 'submitter']

export const rayJob: Adapter<RayJob> = {
  ...USUAL_KIND,
  group: 'ray.io',
  kind: 'RayJob',
  versions: ['v1', 'v1alpha1'],
  plural: 'rayjobs',
  operator: 'KubeRay',
  validatesAfterCreation: true,
  partKinds: [{...RAY_CLUSTER, isNoJob: true}, BATCH_JOB],
  replacesPods: RAY_CLUSTER,
  status,
  roles,
  position,
  templates,
  isRefusal: ({reason}) => /^InvalidRay(Job|Cluster)(Metadata|Spec)$/.test(reason ?? ''),
  isRoutine: isJobVerdict,
  cleanupHint: ({spec}: RayJob) =>
    spec?.shutdownAfterJobFinishes
      ? undefined
      : 'Set spec.shutdownAfterJobFinishes to true to remove the Ray cluster when the job ends.',
  familyQueries: (job) => nameQueries(job.metadata.name),
  nameQueries,
  bearsName,
  wasMadeFor: (pod, job) =>
    clusterOf(pod) ? !borrowsCluster(job) && clusterOf(pod) === job.status?.rayClusterName : undefined,
  dependents,
  strip,
}

/**
 * No label leads from a Ray pod to its job, so this reads every Ray pod of the namespace, and every cluster too:
 * only its cluster can show that a pod with a likely name is someone else's.
 */
function nameQueries(name: string): Query[] {
  return [
    queryFor(POD, {labels: {[CLUSTER_LABEL]: null}}),
    queryFor(POD, {labels: {'job-name': name}}),
    queryFor(RAY_CLUSTER),
    queryFor(BATCH_JOB, {name}),
  ]
}

/** The owner reference comes first, since the label is cut short for a long name. */
function clusterOf(pod: KubeObject): string | undefined {
  const owner = ownerOf(pod)
  if (owner && isKind(owner, BATCH_JOB)) return undefined
  return owner && isKind(owner, RAY_CLUSTER) ? owner.name : pod.metadata.labels?.[CLUSTER_LABEL]
}

function bearsName(object: KubeObject, name: string): boolean {
  const labels = object.metadata.labels ?? {}
  if (!isKind(object, POD)) return labels[ORIGIN_LABEL] === name && labels['ray.io/originated-from-crd'] === 'RayJob'
  const cluster = clusterOf(object)
  if (cluster === undefined) return labels['job-name'] === name
  return cluster.startsWith(name) && /^(-raycluster)?-[a-z0-9]{5}$/.test(cluster.slice(name.length))
}

/** A group may be called `head` or `submitter` too. */
function roleOfGroup(name: string): string {
  return name === HEAD || name === SUBMITTER ? `${name}-group` : name
}

function workerGroupsOf(
  cluster: unknown,
): (WorkerGroup & {role: string; place: number; pods: number; least: number})[] {
  return itemsAt<WorkerGroup>(cluster, ['workerGroupSpecs']).map(([place, group]) => {
    const hosts = group.suspend ? 0 : countOr(group.numOfHosts, 1)
    const least = countOr(group.minReplicas, 0)
    const replicas = Math.min(Math.max(countOr(group.replicas, 0), least), countOr(group.maxReplicas, 2 ** 31))
    const role = roleOfGroup(textOr(group.groupName, `group${place}`))
    return {...group, role, place, pods: replicas * hosts, least: Math.min(least, replicas) * hosts}
  })
}

function templates(job: RayJob): RoleTemplate[] {
  const submitter = roleTemplate(job, SUBMITTER, ['spec', 'submitterPodTemplate'], 1)
  if (borrowsCluster(job)) return submitter
  const cluster = ['spec', 'rayClusterSpec']
  const ofRay = [
    ...roleTemplate(job, HEAD, [...cluster, 'headGroupSpec', 'template'], 1),
    ...workerGroupsOf(job.spec?.rayClusterSpec).flatMap(({role, place, pods}) =>
      roleTemplate(job, role, [...cluster, 'workerGroupSpecs', place, 'template'], pods),
    ),
  ]
  // KubeRay takes the first container for Ray, whatever the others ask for.
  return [...ofRay, ...submitter].map((each) => ({...each, containerIndex: 0}))
}

function status(family: Family<RayJob>): ControllerStatus {
  const {job, pods} = family
  const submitters = pods.filter((pod) => clusterOf(pod) === undefined)
  const failed = submitters.filter(hasFailedForGood).length
  const nodes = pods.filter((pod) => clusterOf(pod) !== undefined)
  const ray: RayFamily = {
    ...family,
    nodes,
    submitters,
    size: sumOf(roles(family), ({helper, wanted}) => (helper ? wanted : 0)),
  }
  const told = rayStatus(job, failed)
  // KubeRay polls the driver, and can still say RUNNING when the submitter has already seen it fail.
  const doubt = failed > 0 && failed === submitters.length ? 'its submitter has failed' : undefined
  return {
    ...told,
    notRunningBecause: told.notRunningBecause ?? doubt,
    runsUnseen: submitters.length === pods.length,
    obstacle: obstacleOf(family),
    cause: (told.cause && unreadyHead(job, headOf(ray))) ?? told.cause,
    awaits: awaitedIn(RAY_HAND_OVERS, ray),
    doomed: hasLostDriver(ray),
  }
}

function roles({job, parts}: Family<RayJob>): Role[] {
  // Only the status says whether the driver runs, so the submitter is never waited for.
  const relays = ['sh', '-c', job.spec?.entrypoint ?? '']
  const submitter: Role = {name: SUBMITTER, wanted: 1, atOnce: 1, neededNow: 0, helper: false, relays}
  const submitters = hasSubmitterJob(job) ? [submitter] : []
  if (borrowsCluster(job)) return submitters
  // The autoscaler changes the cluster's counts, and not the job's.
  const live = parts.find((part) => isKind(part, RAY_CLUSTER) && part.metadata.name === job.status?.rayClusterName)
  const autoscales = job.spec?.rayClusterSpec?.enableInTreeAutoscaling
  const cluster = (autoscales && (live?.spec as RayClusterSpec | undefined)) || job.spec?.rayClusterSpec
  return [
    {name: HEAD, wanted: 1, atOnce: 1, neededNow: 1, helper: true},
    ...workerGroupsOf(cluster).map(({role, pods, least}) => ({
      name: role,
      wanted: pods,
      atOnce: autoscales ? least : pods,
      neededNow: autoscales || least > 0 ? least : pods,
      helper: true,
    })),
    ...submitters,
  ]
}

function position(pod: Pod, {job}: Family<RayJob>): Position {
  const {labels = {}} = pod.metadata
  const first = (template: PodTemplate | undefined): string =>
    template?.spec?.containers?.[0]?.name ?? trainingContainerOf(pod)
  if (clusterOf(pod) === undefined)
    return {role: SUBMITTER, index: '0', container: first(job.spec?.submitterPodTemplate), leader: true}
  if (labels['ray.io/node-type'] === 'head') {
    const hasSidecar = job.spec?.submissionMode === 'SidecarMode'
    const container = first(job.spec?.rayClusterSpec?.headGroupSpec?.template)
    return {
      role: HEAD,
      index: '0',
      container,
      leader: !hasSubmitterJob(job),
      logContainer: hasSidecar ? SIDECAR : undefined,
    }
  }
  const role = roleOfGroup(labels['ray.io/group'] ?? 'worker')
  const group = workerGroupsOf(job.spec?.rayClusterSpec).find((each) => each.role === role)
  return {role, container: first(group?.template), leader: false}
}

function dependents(job: RayJob): Dependent[] {
  const {name} = job.metadata
  const cluster = borrowsCluster(job) ? '' : textOr(job.status?.rayClusterName, '')
  return [
    ...(hasSubmitterJob(job) ? [{group: BATCH_JOB.group, kind: BATCH_JOB.kind, name}] : []),
    ...(cluster ? [{...RAY_CLUSTER, name: cluster}] : []),
    {group: '', kind: 'Service', name: `${name}-head-svc`},
  ]
}

function strip(copy: RayJob): void {
  // A cluster that outlives the job remembers the id, and would report the old run's result for it.
  if (borrowsCluster(copy) || copy.spec?.submissionMode === 'InteractiveMode') dropKeys(copy, ['spec'], ['jobId'])
}
