import type {V1JobSpec, V1JobStatus} from '@kubernetes/client-node'
import {count, listOf, oneLine} from '../../base/phrases'
import {secondsAfter} from '../../base/time'
import {dropKeys} from '../../kube/api/fields'
import {namesOf, trueCondition} from '../../kube/api/metadata'
import type {KubeEvent, KubeObject, Plain, Pod} from '../../kube/api/objects'
import {JOB_TRACKING} from '../../kube/api/pods'
import {type Query, queryFor} from '../../kube/api/query'
import {POD} from '../../kube/api/resources'
import {
  type Adapter,
  type ControllerStatus,
  type Explanation,
  type Family,
  type Position,
  type Role,
  type RoleTemplate,
  stateFrom,
  USUAL_KIND,
} from '../job-kind'
import {countOr} from '../loose-fields'
import {hasFailedForGood, restartsInPlace} from '../pod-tally'
import {roleTemplate, trainingContainerOf} from '../training-container'

export type BatchJob = KubeObject<Partial<Plain<V1JobSpec>>, Plain<V1JobStatus>>

const NAME_LABEL = 'batch.kubernetes.io/job-name'
const LEGACY_NAME_LABEL = 'job-name'
const GENERATED_LABELS = [NAME_LABEL, LEGACY_NAME_LABEL, 'batch.kubernetes.io/controller-uid', 'controller-uid']
export const INDEX_KEY = 'batch.kubernetes.io/job-completion-index'
const BUILT_IN_CONTROLLER = 'kubernetes.io/job-controller'
const ROLE = 'worker'

export const batchJob: Adapter<BatchJob> = {
  ...USUAL_KIND,
  group: 'batch',
  kind: 'Job',
  versions: ['v1'],
  plural: 'jobs',
  operator: 'Kubernetes itself',
  status,
  roles,
  position,
  templates: (job): RoleTemplate[] => roleTemplate(job, ROLE, ['spec', 'template'], podsAtOnce(job.spec)),
  familyQueries,
  nameQueries: (name) => [NAME_LABEL, LEGACY_NAME_LABEL].map((key) => queryFor(POD, {labels: {[key]: name}})),
  bearsName: ({metadata: {labels}}, name) => (labels?.[NAME_LABEL] ?? labels?.[LEGACY_NAME_LABEL]) === name,
  strip,
}

export function podsAtOnce(spec: BatchJob['spec']): number {
  return Math.min(countOr(spec?.parallelism, 1), countOr(spec?.completions, Number.POSITIVE_INFINITY))
}

/** Where a Job is part of another job, that job's status tells what came of its failure. */
export function isJobVerdict({involvedObject, reason = ''}: KubeEvent): boolean {
  return involvedObject.kind === 'Job' && /^(BackoffLimitExceeded|PodFailurePolicy|(Max)?FailedIndexes)/.test(reason)
}

function status({job, pods}: Family<BatchJob>): ControllerStatus {
  const {conditions = [], active = 0, ready = 0, succeeded = 0, failed = 0, startTime} = job.status ?? {}
  // FailureTarget is irreversible, and a pod on a lost node can hold back Failed for ever.
  const failure = trueCondition(conditions, 'FailureTarget') ?? trueCondition(conditions, 'Failed')
  const success = trueCondition(conditions, 'Complete')
  const deciding = failure ?? success ?? (job.spec?.suspend ? trueCondition(conditions, 'Suspended') : undefined)
  const isTouched = Boolean(startTime) || conditions.length > 0 || active + succeeded + failed > 0
  return {
    state: stateFrom({failed: failure, succeeded: success, suspended: job.spec?.suspend, active: isTouched}),
    reason: deciding?.reason,
    message: deciding?.message,
    since: deciding?.lastTransitionTime,
    conditions,
    claimsRunning: ready > 0,
    claimsPods: active + succeeded + failed > 0,
    counters: new Map([[ROLE, {pending: Math.max(0, active - ready), running: ready, succeeded, failed}]]),
    retriesLeft: failure ? 0 : retriesLeft(job, pods),
    failing: isPastLimit(job, pods),
    missedDeadline: failure?.reason === 'DeadlineExceeded' ? job.spec?.activeDeadlineSeconds : undefined,
    deadlineAt: secondsAfter(startTime, job.spec?.activeDeadlineSeconds),
    doubt: success && lostRanks(job, pods),
    expires: job.spec?.ttlSecondsAfterFinished !== undefined,
    managedBy: job.spec?.managedBy === BUILT_IN_CONTROLLER ? undefined : job.spec?.managedBy,
  }
}

/** The two ways in which a Job is Complete although a rank failed and no retry made up for it. */
export function lostRanks({metadata, spec, status}: BatchJob, pods: Pod[]): ControllerStatus['doubt'] {
  const told = (headline: string, why: string, hint: string): Explanation => ({
    headline,
    message: `The controller calls Job ${metadata.name} Complete, but ${headline}. ${why}.`,
    hint,
  })
  if (status?.failedIndexes) {
    const explanation = told(
      `${countIndexes(status.failedIndexes) > 1 ? 'indexes' : 'index'} ${oneLine(status.failedIndexes, 60)} failed`,
      'Its successPolicy does not ask for every index, so check that the results are whole',
      'To make every index count, remove successPolicy.',
    )
    return {...explanation, isTolerated: true}
  }
  const succeeded = status?.succeeded ?? 0
  const failed = pods.filter(hasFailedForGood)
  const failures = Math.max(status?.failed ?? 0, failed.length)
  if (spec?.completions !== undefined || failures === 0 || succeeded >= podsAtOnce(spec)) return undefined
  const who =
    failed.length === failures ? `pod${failures > 1 ? 's' : ''} ${listOf(namesOf(failed), 3)}` : count(failures, 'pod')
  return told(
    `${who} failed, and only ${succeeded} of ${podsAtOnce(spec)} succeeded`,
    'With no completions, a Job replaces no pod once one has succeeded',
    `To make every rank count, set completions to ${podsAtOnce(spec)}.`,
  )
}

export function retriesLeft({spec, status}: BatchJob, pods: Pod[]): number {
  const limit = spec?.backoffLimit ?? 6
  // Under OnFailure the containers restart in place, and those restarts count instead of failed pods.
  const restarts = restartsInPlace(pods.filter((pod) => pod.spec?.restartPolicy === 'OnFailure'))
  return Math.max(0, limit - Math.max(status?.failed ?? 0, restarts))
}

export function isPastLimit({spec, status}: BatchJob, pods: Pod[]): boolean {
  // A failure policy may leave a failure uncounted, and a limit per index is not the job's.
  if (spec?.podFailurePolicy || spec?.backoffLimitPerIndex !== undefined) return false
  return Math.max(status?.failed ?? 0, pods.filter(hasFailedForGood).length) > (spec?.backoffLimit ?? 6)
}

function roles({job, pods}: Family<BatchJob>): Role[] {
  const wanted = job.spec?.completions ?? job.spec?.parallelism ?? 1
  const mayLose = podsSpared(job.spec)
  return [
    {name: ROLE, wanted, atOnce: podsAtOnce(job.spec), neededNow: podsNeededNow(job, pods), helper: false, mayLose},
  ]
}

/** How many pods the most lenient rule of a success policy can do without. */
export function podsSpared(spec: BatchJob['spec']): number {
  const needs = (spec?.successPolicy?.rules ?? []).map(
    (rule) => rule.succeededCount ?? countIndexes(rule.succeededIndexes),
  )
  return Math.max(0, ...needs.map((needed) => (spec?.completions ?? 0) - needed))
}

export function podsNeededNow({spec, status}: BatchJob, pods: Pod[]): number {
  if (trueCondition(status?.conditions, 'SuccessCriteriaMet')) return 0
  // The status trails the pods, and ended pods can be collected, so neither count is enough alone.
  const succeeded = Math.max(status?.succeeded ?? 0, pods.filter((pod) => pod.status?.phase === 'Succeeded').length)
  if (spec?.completions === undefined) return succeeded > 0 ? 0 : podsAtOnce(spec)
  const remaining = spec.completions - succeeded - countIndexes(status?.failedIndexes)
  return Math.max(0, Math.min(podsAtOnce(spec), remaining))
}

/** Counts text such as `1,3-5,7`. */
function countIndexes(intervals = ''): number {
  return [...intervals.matchAll(/(\d+)(?:-(\d+))?/g)].reduce(
    (sum, [, first, last = first]) => sum + Number(last) - Number(first) + 1,
    0,
  )
}

function position(pod: Pod, {job}: Family<BatchJob>): Position {
  const {annotations, labels} = pod.metadata
  // Where there is only one place, each retry takes it over.
  const isLone = (job.spec?.completions ?? job.spec?.parallelism ?? 1) === 1
  const index = annotations?.[INDEX_KEY] ?? labels?.[INDEX_KEY] ?? (isLone ? '0' : undefined)
  return {role: ROLE, index, container: trainingContainerOf(pod, job.spec?.template), leader: index === '0'}
}

function familyQueries({metadata, spec}: BatchJob): Query[] {
  if (spec?.manualSelector) return [queryFor(POD, {labels: spec.selector?.matchLabels})]
  // By name rather than by UID, so that the same list shows a predecessor's pods.
  const key = spec?.template?.metadata?.labels?.[NAME_LABEL] ? NAME_LABEL : LEGACY_NAME_LABEL
  return [queryFor(POD, {labels: {[key]: metadata.name}})]
}

function strip(copy: BatchJob): void {
  dropKeys(copy, ['metadata', 'annotations'], [JOB_TRACKING])
  if (copy.spec?.manualSelector) return
  dropKeys(copy, ['spec'], ['selector'])
  dropKeys(copy, ['metadata', 'labels'], GENERATED_LABELS)
  dropKeys(copy, ['spec', 'template', 'metadata', 'labels'], GENERATED_LABELS)
}
