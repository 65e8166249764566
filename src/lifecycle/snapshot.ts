import type {Family} from '../kinds/job-kind'
import type {LogLine} from '../kubernetes/log-line'
import {uidOf} from '../kubernetes/metadata'
import type {KubeEvent, KubeObject, Pod} from '../kubernetes/objects'
import {containerStatus} from '../kubernetes/pods'
import {type GroupKind, groupKindKey} from '../kubernetes/resources'

/** `partial`: what is there is true, and something may be missing. */
export type SourceState = 'complete' | 'partial' | 'forbidden' | 'stale' | 'not-fetched'

/** One run of one container. */
export interface LogRequest {
  pod: string
  podUid: string
  container: string
  /** The container's restart count during that run. */
  attempt: number
  /** The kubelet now holds that run as the previous one. */
  previous: boolean
  /** The run is over, so its log will not grow. */
  ended: boolean
}

/** Everything known about one job at one time, as plain data. */
export interface Snapshot extends Family {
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
  /** By `groupKindKey` for a whole kind, by `queryKey` for one query, and `LOGS`. Anything absent was not fetched. */
  sources: Record<string, SourceState>
  /** Its deleted pods and their logs are from the history, where `logs` finds them too. */
  isRecalled?: boolean
  /** From `--progress-pattern`. It is not saved. */
  progressPattern?: RegExp
  /** Kinds that the cluster is known not to have, by `groupKindKey`. */
  unserved?: string[]
}

export const LOGS = 'pods/log'

export function logKey({podUid, container, attempt}: Pick<LogRequest, 'podUid' | 'container' | 'attempt'>): string {
  return `${podUid}/${container}/${attempt}`
}

export function sourceState({sources}: Snapshot, kind: GroupKind): SourceState {
  return sources[groupKindKey(kind)] ?? 'not-fetched'
}

/** Names a run of a container the same way before and after the kubelet restarts it. */
export function logRequest({pod}: {pod: Pod}, container: string, previous: boolean): LogRequest | undefined {
  const status = containerStatus(pod, container)
  if (!status) return undefined
  const {state, lastState, restartCount = 0} = status
  const address = {pod: pod.metadata.name, podUid: uidOf(pod), container}
  // While it waits to restart, the count still belongs to the run that ended.
  if (state?.waiting) return lastState?.terminated && {...address, attempt: restartCount, previous: true, ended: true}
  if (previous) return lastState?.terminated && {...address, attempt: restartCount - 1, previous: true, ended: true}
  return {...address, attempt: restartCount, previous: false, ended: state?.terminated !== undefined}
}
