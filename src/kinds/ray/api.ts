import {isRecord} from '../../kube/api/fields'
import type {KubeObject, PodTemplate} from '../../kube/api/objects'

export interface WorkerGroup {
  groupName?: string
  replicas?: number
  minReplicas?: number
  maxReplicas?: number
  numOfHosts?: number
  suspend?: boolean
  template?: PodTemplate
  rayStartParams?: Record<string, string>
  resources?: Record<string, string>
  idleTimeoutSeconds?: number
  priority?: number
}

export interface RayClusterSpec {
  rayVersion?: string
  headGroupSpec?: WorkerGroup
  workerGroupSpecs?: WorkerGroup[]
  enableInTreeAutoscaling?: boolean
  autoscalerOptions?: {version?: string; env?: {name?: string}[]}
  gcsFaultToleranceOptions?: {backend?: string}
  authOptions?: {mode?: string; enableK8sTokenAuth?: boolean}
  tlsOptions?: {enabled?: boolean}
  networkPolicy?: {mode?: string; workerGroups?: {groupName?: string}[]}
  historyServerOptions?: unknown
}

export type RayJob = KubeObject<
  {
    rayClusterSpec?: RayClusterSpec
    clusterSelector?: Record<string, string>
    submissionMode?: string
    entrypoint?: string
    runtimeEnvYAML?: string
    submitterPodTemplate?: PodTemplate
    submitterConfig?: {backoffLimit?: number}
    backoffLimit?: number
    shutdownAfterJobFinishes?: boolean
    ttlSecondsAfterFinished?: number
    deletionStrategy?: {onSuccess?: DeletionRule; onFailure?: DeletionRule; deletionRules?: DeletionRule[]}
    activeDeadlineSeconds?: number
    preRunningDeadlineSeconds?: number
    suspend?: boolean
    managedBy?: string
  },
  {
    /** The operator's state, which decides when the job is over. */
    jobDeploymentStatus?: string
    /** Ray's view of the driver, which decides how it went. */
    jobStatus?: string
    reason?: string
    message?: string
    rayClusterName?: string
    rayClusterStatus?: {state?: string}
    /** The driver's own times. */
    rayJobInfo?: {startTime?: string; endTime?: string}
    startTime?: string
    endTime?: string
    failed?: number
  }
>

export const SUBMISSION_MODES = ['K8sJobMode', 'HTTPMode', 'InteractiveMode', 'SidecarMode']

/** The values of `jobStatus` for a driver that has ended. */
export const DRIVER_ENDS = ['SUCCEEDED', 'FAILED', 'STOPPED']

export const CLUSTER_LABEL = 'ray.io/cluster'

/** With a selector it borrows a cluster, whose pods are never the job's. */
export function borrowsCluster({spec}: RayJob): boolean {
  return isRecord(spec?.clusterSelector) && Object.keys(spec.clusterSelector).length > 0
}

export interface DeletionRule {
  policy?: string
  condition?: {jobStatus?: string; jobDeploymentStatus?: string; ttlSeconds?: number}
}

export function hasSubmitterJob({spec}: RayJob): boolean {
  return (spec?.submissionMode || 'K8sJobMode') === 'K8sJobMode'
}
