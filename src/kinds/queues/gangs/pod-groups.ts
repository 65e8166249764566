import {isTerminating, trueCondition} from '../../../kubernetes/metadata'
import type {KubeObject, Pod} from '../../../kubernetes/objects'
import {type Query, queryFor} from '../../../kubernetes/query'
import {isKind} from '../../../kubernetes/resources'
import type {JobKind} from '../../job-kind'
import type {VolcanoJob} from '../../volcano/api'
import type {Admission, QueueSystem, Surroundings} from '../queue-system'
import {COSCHEDULING_GROUP, DEFAULT_QUEUE, type PodGroup, VOLCANO_GROUP, VOLCANO_JOB} from './api'
import {clusterProblems} from './cluster-checks'
import {awaitsItsGroup, expectedGroups, namedGroups, podGroupsOf} from './gang'
import {queues} from './queues'

/** Gangs. Volcano's pass through a queue; the coscheduling plugin's only wait for nodes, so they have no admission. */
export const podGroups: QueueSystem = {
  queries: (family, kind) => [...expectedGroups(family.job), ...namedGroups(family, kind)],
  admission,
  // Gang schedulers mark pods, and write nothing into the job.
  restore: () => [],
  predecessorQueries,
  clusterProblems,
  queues,
  queueOf: ({job, checks}) => checks.gangQueue?.(job)?.name,
}

export function volcanoGroupOf(family: Surroundings, kind: JobKind): PodGroup | undefined {
  const groups = podGroupsOf(family, kind).filter((group) => isKind(group, VOLCANO_GROUP))
  return groups.find(isUnadmitted) ?? groups[0]
}

function isUnadmitted({status}: PodGroup): boolean {
  return !status?.phase || status.phase === 'Pending'
}

function admission(family: Surroundings, kind: JobKind): Admission | undefined {
  const {job, pods, events = []} = family
  const group = volcanoGroupOf(family, kind)
  const volcanoJob = isKind(job, VOLCANO_JOB) ? (job as VolcanoJob) : undefined
  if (!group && !volcanoJob) return undefined
  const {state, claimsRunning} = kind.status(family)
  if (state === 'suspended' || (!group && state === 'untouched' && pods.length === 0)) return undefined

  const queue = group?.spec?.queue || volcanoJob?.spec?.queue || DEFAULT_QUEUE
  const present = pods.filter((pod) => !isTerminating(pod))
  const admitted: Admission = {state: 'admitted', queue, since: admissionTime(job, present)}
  // A group drops back to Pending whenever fewer than its minimum hold a node, as when one rank has failed.
  const isUnderWay = claimsRunning || present.some((pod) => pod.spec?.nodeName)
  if (isUnderWay || (state !== 'active' && state !== 'untouched')) return admitted
  if (present.length === 0 && volcanoJob && countsPods(volcanoJob)) return admitted
  if (group) return isUnadmitted(group) ? {state: 'waiting', queue, since: group.metadata.creationTimestamp} : admitted

  // With no group to read, a pod, a retry or an attempt to make a pod is the proof of admission.
  if (present.length > 0 || volcanoJob?.status?.retryCount || events.some(({reason}) => reason === 'FailedCreate'))
    return admitted
  const isHeldUpEarlier = events.some(({reason}) => reason === 'PluginError' || reason === 'PVCError')
  return isHeldUpEarlier ? undefined : {state: 'waiting', queue}
}

function countsPods({status: {pending, running, succeeded, failed, unknown} = {}}: VolcanoJob): boolean {
  return Boolean(pending || running || succeeded || failed || unknown)
}

/** A group does not record when it was admitted, so the first thing that followed stands in. */
function admissionTime(job: KubeObject, pods: Pod[]): string | undefined {
  const firstSign = (pod: Pod): string | undefined =>
    awaitsItsGroup(job)
      ? pod.metadata.creationTimestamp
      : trueCondition(pod.status?.conditions, 'PodScheduled')?.lastTransitionTime
  return pods.flatMap((pod) => firstSign(pod) ?? []).sort()[0]
}

/** Operators reuse a group of the job's name without asking whose it is. Newer Volcano adds the job's UID to the name. */
function predecessorQueries(manifest: KubeObject): Query[] {
  if (isKind(manifest, VOLCANO_JOB)) return [queryFor(VOLCANO_GROUP)]
  const {name} = manifest.metadata
  const isKubeflow = /^(trainer\.)?kubeflow\.org\//.test(manifest.apiVersion)
  return isKubeflow ? [VOLCANO_GROUP, COSCHEDULING_GROUP].map((group) => queryFor(group, {name})) : []
}
