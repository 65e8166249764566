import {trueCondition} from '../../kubernetes/metadata'
import type {Condition, KubeObject, Pod, PodTemplate} from '../../kubernetes/objects'
import {type Query, queryFor} from '../../kubernetes/query'
import {POD} from '../../kubernetes/resources'
import {oneLine, sentence} from '../../text/phrases'
import type {ControllerStatus, FailureCause} from '../job-kind'
import {countInPhase, hasFailedForGood} from '../pod-tally'

// What the Training Operator and the MPI Operator have in common: labels, a run policy and the shape of the status.

export const JOB_NAME_LABEL = 'training.kubeflow.org/job-name'
const OPERATOR_NAME = 'training.kubeflow.org/operator-name'

export interface ReplicaSpec {
  replicas?: number
  restartPolicy?: string
  template?: PodTemplate
}

interface RunPolicy {
  suspend?: boolean
  backoffLimit?: number
  activeDeadlineSeconds?: number
  ttlSecondsAfterFinished?: number
  managedBy?: string
}

interface KubeflowStatus {
  conditions?: Condition[]
  replicaStatuses?: Record<string, {active?: number; succeeded?: number; failed?: number} | null>
  startTime?: string
  completionTime?: string
}

export type KubeflowJob<Spec = unknown> = KubeObject<Spec & {runPolicy?: RunPolicy}, KubeflowStatus>

export const CLEAN_POD_POLICY_HINT = 'Set spec.runPolicy.cleanPodPolicy to Running to stop them when the job ends.'

export function kubeflowStatus({spec, status}: KubeflowJob, controller: string): Omit<ControllerStatus, 'retriesLeft'> {
  const conditions = status?.conditions ?? []
  const {suspend, activeDeadlineSeconds, ttlSecondsAfterFinished, managedBy} = spec?.runPolicy ?? {}
  // One pass can record success and then failure. The failure stands.
  const failure = trueCondition(conditions, 'Failed')
  const success = trueCondition(conditions, 'Succeeded')
  const restart = trueCondition(conditions, 'Restarting')
  const deciding = failure ?? success ?? (suspend ? trueCondition(conditions, 'Suspended') : restart)
  const counters = Object.values(status?.replicaStatuses ?? {})
  const claimsRunning = trueCondition(conditions, 'Running') !== undefined
  const claimsPods = claimsRunning || counters.some((each) => each?.active || each?.succeeded || each?.failed)
  const isTouched = conditions.length > 0 || claimsPods || Boolean(status?.startTime)
  const unfinished = suspend ? 'suspended' : restart ? 'restarting' : isTouched ? 'active' : 'untouched'
  const isLate = failure?.reason === 'DeadlineExceeded' || /specified deadline/.test(failure?.message ?? '')
  return {
    state: failure ? 'failed' : success ? 'succeeded' : unfinished,
    reason: deciding?.reason,
    message: deciding?.message,
    since: deciding?.lastTransitionTime ?? (failure || success ? status?.completionTime : undefined),
    conditions,
    claimsRunning,
    claimsPods,
    counters: new Map(
      Object.entries(status?.replicaStatuses ?? {}).map(([role, each]) => [
        role.toLowerCase(),
        {running: each?.active, succeeded: each?.succeeded, failed: each?.failed},
      ]),
    ),
    cause: failure && evictionIn(failure),
    missedDeadline: isLate ? activeDeadlineSeconds : undefined,
    expires: ttlSecondsAfterFinished !== undefined,
    managedBy: managedBy === controller ? undefined : managedBy,
  }
}

/** An MPIJob's reason tells of an eviction even when the pod is gone. */
function evictionIn({reason = '', message}: Condition): FailureCause | undefined {
  if (!reason.endsWith('Evicted')) return undefined
  return {
    code: 'evicted',
    failure: 'infrastructure',
    headline: `${reason.includes('/') ? 'its launcher' : 'a worker'} got evicted`,
    message: `The controller failed the job for an eviction: ${sentence(oneLine(message || reason))}`,
  }
}

/** Pods that have had their turn. A job that was seen to run goes on running when one fails that nothing replaces. */
export function placesSpent(job: KubeflowJob, pods: Pod[] | undefined, keepsFailedPods: boolean): number {
  const {conditions} = job.status ?? {}
  const hasRun = trueCondition(conditions, 'Running') ?? trueCondition(conditions, 'Failed')
  const lost = keepsFailedPods && hasRun ? pods?.filter(hasFailedForGood) : []
  return countInPhase(pods, 'Succeeded') + (lost?.length ?? 0)
}

export function podsLabelled(name: string): Query {
  return queryFor(POD, {labels: {[JOB_NAME_LABEL]: name}})
}

/** Two kinds can share a name, and the operator label tells their pods apart. */
export function isLabelledFor({metadata: {labels}}: KubeObject, name: string, operators: string[]): boolean {
  const operator = labels?.[OPERATOR_NAME]
  return labels?.[JOB_NAME_LABEL] === name && (operator === undefined || operators.includes(operator))
}
