import {valueAt} from '../../kube/api/fields'
import {trueCondition} from '../../kube/api/metadata'
import type {KubeEvent, KubeObject} from '../../kube/api/objects'
import {type Query, queryFor} from '../../kube/api/query'
import {BATCH_JOB, isKind, POD, VOLUME_CLAIM} from '../../kube/api/resources'
import {type BatchJob, isJobVerdict, podsAtOnce} from '../batch/adapter'
import {
  type Adapter,
  type ControllerStatus,
  type Dependent,
  type Family,
  type RoleTemplate,
  stateFrom,
  USUAL_KIND,
} from '../job-kind'
import {countOr, itemsAt, textOr} from '../loose-fields'
import {roleTemplate} from '../training-container'
import {
  isFailing,
  type JobSet,
  jobSetLabel,
  LABEL_PREFIX,
  predatesRestart,
  type ReplicatedJobStatus,
  replicatedJobsOf,
  replicatedLostRanks,
  replicatedPosition,
  replicatedRetriesLeft,
  replicatedRoles,
} from './replicated-jobs'

const CONTROLLER = `${LABEL_PREFIX}jobset-controller`
/** Far more Jobs than any cluster holds. It keeps a mistyped count from filling the memory. */
const MOST_JOBS = 20_000

export const jobSet: Adapter<JobSet> = {
  ...USUAL_KIND,
  group: 'jobset.x-k8s.io',
  kind: 'JobSet',
  versions: ['v1alpha2'],
  plural: 'jobsets',
  operator: 'JobSet',
  validatesAfterCreation: true,
  partKinds: [BATCH_JOB],
  status,
  roles: replicatedRoles,
  position: (pod, {job}) => replicatedPosition(pod, job),
  templates,
  isRefusal,
  isRoutine: (event) =>
    /FailurePolicy|^(FailedJobs|ReachedMaxRestarts)$/.test(event.reason ?? '') || isJobVerdict(event),
  familyQueries: (job) => nameQueries(job.metadata.name),
  nameQueries,
  bearsName: (object, name) => jobSetLabel(object, 'jobset-name') === name,
  wasMadeFor: (pod, {metadata}) => {
    const uid = jobSetLabel(pod, 'jobset-uid')
    return uid === undefined ? undefined : uid === metadata.uid
  },
  dependents,
  ownedClaims,
}

function nameQueries(name: string): Query[] {
  const labels = {[`${LABEL_PREFIX}jobset-name`]: name}
  return [queryFor(POD, {labels}), queryFor(BATCH_JOB, {labels})]
}

/** The webhook does not look into pod templates, and they cannot be changed afterwards. */
function isRefusal({reason, message}: KubeEvent): boolean {
  return reason === 'JobCreationFailed' && / is invalid: /.test(message ?? '')
}

function templates(set: JobSet): RoleTemplate[] {
  return replicatedJobsOf(set).flatMap(({name, replicas, place, template}) => {
    const path = ['spec', 'replicatedJobs', place, 'template', 'spec', 'template']
    const parallelism = countOr(template?.spec?.parallelism, 1)
    const completions = countOr(template?.spec?.completions, parallelism)
    return roleTemplate(set, name, path, replicas * podsAtOnce({parallelism, completions}))
  })
}

export function claimsOf(counters: ReplicatedJobStatus[]): Pick<ControllerStatus, 'claimsRunning' | 'claimsPods'> {
  return {
    claimsRunning: counters.some(({ready}) => ready) && counters.every(({ready = 0, active = 0}) => ready >= active),
    claimsPods: counters.some(({ready, active, succeeded, failed}) => ready || active || succeeded || failed),
  }
}

function status(family: Family<JobSet>): ControllerStatus {
  const {job: set, parts, pods} = family
  const {conditions = [], terminalState, replicatedJobsStatus = []} = set.status ?? {}
  const failure = trueCondition(conditions, 'Failed')
  const success = trueCondition(conditions, 'Completed')
  const restart = trueCondition(conditions, 'RestartingJobSet')
  const deciding = failure ?? success ?? (set.spec?.suspend ? trueCondition(conditions, 'Suspended') : restart)
  const jobs = parts.filter((part) => isKind(part, BATCH_JOB)) as BatchJob[]
  const isRestarting = restart || [...jobs, ...pods].some((each) => predatesRestart(each, set))
  const isTouched = conditions.length + replicatedJobsStatus.length + jobs.length > 0
  const hasFailed = failure || terminalState === 'Failed'
  return {
    state: stateFrom({
      failed: hasFailed,
      succeeded: success || terminalState === 'Completed',
      suspended: set.spec?.suspend,
      restarting: isRestarting,
      active: isTouched,
    }),
    reason: deciding?.reason,
    message: deciding?.message,
    since: deciding?.lastTransitionTime,
    conditions,
    ...claimsOf(replicatedJobsStatus),
    retriesLeft: hasFailed ? 0 : replicatedRetriesLeft(family),
    restarts: family.job.status?.restarts,
    failing: isFailing(family),
    missedDeadline: hasFailed ? jobs.find(ranOutOfTime)?.spec?.activeDeadlineSeconds : undefined,
    doubt: success && replicatedLostRanks(family),
    expires: set.spec?.ttlSecondsAfterFinished !== undefined,
    managedBy: set.spec?.managedBy === CONTROLLER ? undefined : set.spec?.managedBy,
  }
}

function ranOutOfTime({status}: BatchJob): boolean {
  return trueCondition(status?.conditions, 'Failed')?.reason === 'DeadlineExceeded'
}

function dependents(set: JobSet): Dependent[] {
  const {name} = set.metadata
  const labels = {[`${LABEL_PREFIX}jobset-name`]: name}
  const jobs = replicatedJobsOf(set).flatMap((each) =>
    Array.from({length: Math.min(each.replicas, MOST_JOBS)}, (_, index) => `${name}-${each.name}-${index}`),
  )
  const network = set.spec?.network
  const services = network?.enableDNSHostnames === false ? [] : [textOr(network?.subdomain, name)]
  return [
    ...jobs.map((job) => ({group: BATCH_JOB.group, kind: BATCH_JOB.kind, name: job, labels})),
    ...services.map((service) => ({group: '', kind: 'Service', name: service})),
    ...ownedClaims(set).map((claim) => ({group: '', kind: VOLUME_CLAIM.kind, name: claim})),
  ]
}

function ownedClaims(set: JobSet): string[] {
  return itemsAt(set, ['spec', 'volumeClaimPolicies'])
    .filter(([, policy]) => valueAt(policy, ['retentionPolicy', 'whenDeleted']) !== 'Retain')
    .flatMap(([, policy]) => itemsAt<Partial<KubeObject>>(policy, ['templates']))
    .map(([, template]) => `${textOr(template.metadata?.name, '')}-${set.metadata.name}`)
}
