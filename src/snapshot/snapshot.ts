import type {ClusterUse} from '../capacity/use'
import type {Curves} from '../contract/curves'
import type {Family, JobKind} from '../kinds/job-kind'
import type {LogLine} from '../kube/api/log-line'
import {uidOf} from '../kube/api/metadata'
import type {KubeEvent, KubeObject, Pod} from '../kube/api/objects'
import {containerStatus} from '../kube/api/pods'
import {type GroupKind, groupKindKey} from '../kube/api/resources'
import type {Supervision} from '../supervision/record'
import type {StackSamples, UsageSamples} from './samples'

/** `partial`: what is there is true, and something may be missing. */
export type SourceState = 'complete' | 'partial' | 'forbidden' | 'stale' | 'not-fetched'

/** One instance of one container. */
export interface LogRequest {
  pod: string
  podUid: string
  container: string
  /** How often the container had been restarted before it. JSON output calls this `attempt`. */
  instance: number
  /** The kubelet now holds this instance as the previous one. */
  previous: boolean
  /** The instance is over, so its log will not grow. */
  ended: boolean
}

/** Who reads the report, which decides the commands that are worth offering. It is not saved. */
export interface Reader {
  isWaiting?: boolean
  /** The command deletes the job once it has ended. */
  deletesJob?: boolean
  /** The ID under which the history keeps the job, if it does. */
  run?: string
  /** Commands name this `KIND/NAME`, of which the job is only a part. */
  whole?: string
  /** Each pod is shown with the time of its last log line. */
  showsLogTimes?: boolean
  /** All that the cluster says is shown, so more of it is worth a request. */
  showsStatements?: boolean
}

/** Everything known about one job at one time, as plain data. */
export interface Snapshot extends Family {
  /** It is saved, so that a job of a declared kind is judged alike on any machine. */
  declaration?: JobKind['declaration']
  /** The job object is no more; `job` is its last known state. */
  gone?: 'deleted' | 'replaced'
  /** Which of the two an observer saw first, where it saw one without the other. */
  sawFirst?: 'verdict' | 'deletion'
  /** The job's pods that were deleted while it was watched, in their last known state. */
  deletedPods: Pod[]
  /** Pods of an earlier job of this name. */
  leftovers: Pod[]
  /** About the job, its parts and its pods, by UID, oldest first. */
  events: KubeEvent[]
  /** What rules asked for beyond the family: nodes, queues, other jobs' Workloads. */
  context: KubeObject[]
  /** Log tails by `logKey`. */
  logs: Record<string, LogLine[]>
  /** From more of the logs than their tails. They are not masked, and are saved apart from the snapshot. */
  curves?: Curves
  /** By `groupKindKey` for a whole kind, by `queryKey` for one query, and `LOGS`. Anything absent was not fetched. */
  sources: Record<string, SourceState>
  /** Why a read failed, by `logKey` or by its key in `sources`. It is not saved. */
  unread?: Record<string, string>
  /** What runs on every node, where a rule wanted it. */
  clusterUse?: ClusterUse
  /** From `stacks`, and from a wait that found a stall. */
  stacks?: StackSamples
  /** From `top`. */
  usage?: UsageSamples
  reader?: Reader
  /** From the job's record in the cluster. It is not saved. */
  supervision?: Supervision
  /** Its deleted pods and their logs are from the history, where `logs` finds them too. */
  isRecalled?: boolean
  /** From `--progress-pattern`. It is not saved. */
  progressPattern?: RegExp
  /** When the logs of its progress were last checked, if not just now. A silence counts up to then. It is not saved. */
  progressCheckedAt?: number
  /** From `--trust-controller`: a success is taken on the controller's word. */
  trustsController?: boolean
  /** Kinds that the cluster is known not to have, by `groupKindKey`. */
  unserved?: string[]
}

export const LOGS = 'pods/log'

export function logKey({podUid, container, instance}: Pick<LogRequest, 'podUid' | 'container' | 'instance'>): string {
  return `${podUid}/${container}/${instance}`
}

/** The log, if it has been read. */
export function logAtHand({logs}: Snapshot, request: LogRequest | undefined): LogLine[] | undefined {
  return request && logs[logKey(request)]
}

export function sourceState({sources}: Snapshot, kind: GroupKind): SourceState {
  return sources[groupKindKey(kind)] ?? 'not-fetched'
}

/** Names an instance of a container the same way before and after the kubelet restarts it. */
export function logRequest({pod}: {pod: Pod}, container: string, previous: boolean): LogRequest | undefined {
  const status = containerStatus(pod, container)
  if (!status) return undefined
  const {state, lastState, restartCount = 0} = status
  const address = {pod: pod.metadata.name, podUid: uidOf(pod), container}
  // While it waits to restart, the count still belongs to the instance that ended.
  if (state?.waiting) return lastState?.terminated && {...address, instance: restartCount, previous: true, ended: true}
  if (previous) return lastState?.terminated && {...address, instance: restartCount - 1, previous: true, ended: true}
  return {...address, instance: restartCount, previous: false, ended: state?.terminated !== undefined}
}

/** The snapshot of a job of which nothing but its own object is known. */
export function bareSnapshot(job: KubeObject): Snapshot {
  return {job, parts: [], pods: [], deletedPods: [], leftovers: [], events: [], context: [], logs: {}, sources: {}}
}
