import {groupBy} from '../../base/groups'
import {valueAt} from '../../kube/api/fields'
import {isTerminating, trueCondition} from '../../kube/api/metadata'
import type {Condition, KubeObject, Metadata, Pod} from '../../kube/api/objects'
import {BATCH_JOB, isKind} from '../../kube/api/resources'
import {
  type BatchJob,
  INDEX_KEY,
  isPastLimit,
  lostRanks,
  podsAtOnce,
  podsNeededNow,
  podsSpared,
  retriesLeft,
} from '../batch/adapter'
import type {ControllerStatus, Family, Position, Role} from '../job-kind'
import {countOr, itemsAt, textOr} from '../loose-fields'
import {trainingContainerOf} from '../training-container'

// The batch Jobs of a JobSet, read as roles. A TrainJob's roles are those of its JobSet.

export interface ReplicatedJob {
  name: string
  replicas?: number
  dependsOn?: {name: string; status: string}[]
  template?: {metadata?: Partial<Metadata>; spec?: BatchJob['spec']}
}

/** It counts Jobs, not pods. */
export interface ReplicatedJobStatus {
  name: string
  ready?: number
  active?: number
  succeeded?: number
  failed?: number
}

export type JobSet = KubeObject<
  {
    replicatedJobs?: ReplicatedJob[]
    successPolicy?: {operator?: string; targetReplicatedJobs?: string[]}
    failurePolicy?: {maxRestarts?: number; rules?: {action?: string}[]}
    startupPolicy?: {startupPolicyOrder?: string}
    coordinator?: {replicatedJob?: string}
    network?: {subdomain?: string; enableDNSHostnames?: boolean}
    suspend?: boolean
    managedBy?: string
    ttlSecondsAfterFinished?: number
  },
  {
    conditions?: Condition[]
    terminalState?: string
    restarts?: number
    restartsCountTowardsMax?: number
    replicatedJobsStatus?: ReplicatedJobStatus[]
  }
>

export const LABEL_PREFIX = 'jobset.sigs.k8s.io/'

export function jobSetLabel({metadata}: KubeObject, key: string): string | undefined {
  return metadata.labels?.[LABEL_PREFIX + key] ?? metadata.annotations?.[LABEL_PREFIX + key]
}

export function replicatedJobsOf(set: JobSet): (ReplicatedJob & {replicas: number; place: number})[] {
  return itemsAt<ReplicatedJob>(set, ['spec', 'replicatedJobs']).map(([place, each]) => ({
    ...each,
    name: textOr(each.name, `job${place}`),
    replicas: countOr(each.replicas, 1),
    place,
  }))
}

export function predatesRestart(object: KubeObject, set: JobSet): boolean {
  return Number(jobSetLabel(object, 'restart-attempt')) < (set.status?.restarts ?? 0)
}

/** One Job made since the last restart, with its pods. The template stands in where only the pods are known. */
interface Member {
  job: BatchJob
  pods: Pod[]
}

function membersOf({name, template}: ReplicatedJob, {job: set, parts, pods}: Family<JobSet>): Member[] {
  const belongs = (object: KubeObject): boolean =>
    jobSetLabel(object, 'replicatedjob-name') === name && !predatesRestart(object, set)
  const indexOf = (object: KubeObject): string => jobSetLabel(object, 'job-index') ?? '0'
  const podsByJob = groupBy(pods.filter(belongs), indexOf)
  const known = parts.filter((part) => isKind(part, BATCH_JOB) && belongs(part) && !isTerminating(part))
  const jobs = new Map(known.map((job) => [indexOf(job), job as BatchJob]))
  return [...new Set([...jobs.keys(), ...podsByJob.keys()])].map((index) => ({
    job: jobs.get(index) ?? {...set, spec: template?.spec, status: {}},
    pods: podsByJob.get(index) ?? [],
  }))
}

export function replicatedRoles(family: Family<JobSet>): Role[] {
  const set = family.job
  const awaited = awaitedToComplete(set)
  const later = laterSteps(set)
  const isAnyEnough = set.spec?.successPolicy?.operator === 'Any'
  return replicatedJobsOf(set).map((each) => {
    const spec = each.template?.spec
    const members = membersOf(each, family)
    const finished = statusOf(set, each.name)?.succeeded ?? 0
    const waits = members.length === 0 && later.has(each.name)
    const unmade = waits ? 0 : Math.max(0, each.replicas - Math.max(members.length, finished))
    return {
      name: each.name,
      wanted: each.replicas * (spec?.completions ?? spec?.parallelism ?? 1),
      atOnce: each.replicas * podsAtOnce(spec),
      neededNow: members.reduce((sum, {job, pods}) => sum + podsNeededNow(job, pods), unmade * podsAtOnce(spec)),
      after: awaitedToBeReady(each, set),
      mayLose: isAnyEnough && !awaited.has(each.name) ? Number.POSITIVE_INFINITY : each.replicas * podsSpared(spec),
      helper: isHelper(set, each.name),
    }
  })
}

function statusOf(set: JobSet, name: string): ReplicatedJobStatus | undefined {
  return set.status?.replicatedJobsStatus?.find((each) => each.name === name)
}

/** Steps that prepare for the training, such as a download. */
export function awaitedToComplete(set: JobSet): Set<string> {
  const needs = replicatedJobsOf(set).flatMap(({dependsOn}) => dependsOn ?? [])
  return new Set(needs.filter(({status}) => status === 'Complete').map(({name}) => name))
}

/** Neither the set's success nor another replicated job waits for it to end. */
export function isHelper(set: JobSet, name: string): boolean {
  const targets = set.spec?.successPolicy?.targetReplicatedJobs ?? []
  return targets.length > 0 && !targets.includes(name) && !awaitedToComplete(set).has(name)
}

function awaitedToBeReady({dependsOn = [], place}: ReplicatedJob & {place: number}, set: JobSet): string[] {
  const isInOrder = set.spec?.startupPolicy?.startupPolicyOrder === 'InOrder'
  const peers = isInOrder ? replicatedJobsOf(set).slice(0, place) : dependsOn.filter(({status}) => status === 'Ready')
  return peers.map(({name}) => name)
}

/** Those that wait, directly or through another, for a step to end. One that waits only for its peers to be ready is wanted now. */
function laterSteps(set: JobSet): Set<string> {
  const all = replicatedJobsOf(set)
  const isComplete = (name: string): boolean =>
    (statusOf(set, name)?.succeeded ?? 0) >= (all.find((each) => each.name === name)?.replicas ?? 1)
  const later = new Set<string>()
  // A replicated job may depend only on earlier ones.
  for (const {name, dependsOn = []} of all)
    if (dependsOn.some((need) => later.has(need.name) || (need.status === 'Complete' && !isComplete(need.name))))
      later.add(name)
  return later
}

/** A JobSet takes the word of each of its Jobs, and so hides the ranks that one of them lost. */
export function replicatedLostRanks(family: Family<JobSet>): ControllerStatus['doubt'] {
  return replicatedJobsOf(family.job)
    .flatMap((each) => (isHelper(family.job, each.name) ? [] : membersOf(each, family)))
    .map(({job, pods}) => trueCondition(job.status?.conditions, 'Complete') && lostRanks(job, pods))
    .find(Boolean)
}

function restartsLeft({spec, status}: JobSet): number {
  const {rules = [], maxRestarts = 0} = spec?.failurePolicy ?? {}
  if (rules.some(({action}) => action?.endsWith('IgnoreMaxRestarts'))) return Number.POSITIVE_INFINITY
  return Math.max(0, maxRestarts - (status?.restartsCountTowardsMax ?? status?.restarts ?? 0))
}

export function isFailing(family: Family<JobSet>): boolean {
  if (restartsLeft(family.job) > 0) return false
  return replicatedJobsOf(family.job).some((each) =>
    membersOf(each, family).some(({job, pods}) => isPastLimit(job, pods)),
  )
}

/** The retries of the Job that is nearest its limit, and then the restarts of the whole set. */
export function replicatedRetriesLeft(family: Family<JobSet>): number {
  // It needs the largest backoffLimit there is, and counts each restart in place itself.
  if (valueAt(family.job, ['spec', 'failurePolicy', 'restartStrategy']) === 'InPlaceRestart')
    return restartsLeft(family.job)
  const members = replicatedJobsOf(family.job).flatMap((each) => membersOf(each, family))
  const struggling = members.filter(
    ({job, pods}) => retriesLeft(job, pods) < (job.spec?.backoffLimit ?? 6) || hasFailure(pods),
  )
  const retries = (struggling.length > 0 ? struggling : members).map(({job, pods}) => retriesLeft(job, pods))
  return restartsLeft(family.job) + (retries.length > 0 ? retries.reduce((a, b) => Math.min(a, b)) : 0)
}

function hasFailure(pods: Pod[]): boolean {
  return pods.some((pod) => pod.status?.phase === 'Failed')
}

export function replicatedPosition(pod: Pod, set: JobSet, container?: string): Position {
  const all = replicatedJobsOf(set)
  const role = jobSetLabel(pod, 'replicatedjob-name') ?? all[0]?.name ?? 'job'
  const own = all.find(({name}) => name === role)
  const spec = own?.template?.spec
  const jobIndex = jobSetLabel(pod, 'job-index') ?? '0'
  const podIndex = pod.metadata.annotations?.[INDEX_KEY] ?? pod.metadata.labels?.[INDEX_KEY]
  const isOnlyPod = (spec?.completions ?? spec?.parallelism ?? 1) === 1 && (podIndex ?? '0') === '0'
  const isOnlyJob = (own?.replicas ?? 1) === 1 && jobIndex === '0'
  const amongPods = isOnlyJob ? podIndex : podIndex && `${jobIndex}-${podIndex}`
  return {
    role,
    index: isOnlyPod ? jobIndex : amongPods,
    container: trainingContainerOf(pod, spec?.template, container),
    leader: jobIndex === '0' && (isOnlyPod || podIndex === '0') && role === leadingRole(set),
  }
}

function leadingRole(set: JobSet): string | undefined {
  const steps = awaitedToComplete(set)
  const names = replicatedJobsOf(set).map(({name}) => name)
  return (
    set.spec?.coordinator?.replicatedJob ??
    set.spec?.successPolicy?.targetReplicatedJobs?.[0] ??
    names.find((name) => name === 'launcher') ??
    names.find((name) => !steps.has(name))
  )
}
