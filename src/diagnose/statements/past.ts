import {createdAt} from '../../kube/api/metadata'
import {containerStartTime, containerStatus} from '../../kube/api/pods'
import {isPodGroup} from '../../queues/gangs/api'
import {containerOfEvent} from '../events'
import {isActive, type Rank} from '../ranks'
import type {Situation} from '../situation'
import type {Statement} from './statement'

/** What schedulers and autoscalers say of a pod that has no node. */
export const ABOUT_PLACEMENT =
  /^(FailedScheduling|(Pod)?Unschedulable|(Gang)?Scheduling|(Triggered|NotTrigger|Failed)ScaleUp|Nominated)$/

/** Whether the job has come further since: the pod has a node or has started, the claim is bound, pods have been made. */
export function isPast(statement: Statement, {phase, ranks, admission}: Situation, lastStart = 0): boolean {
  const {topic, event, reason, lastAt} = statement
  if (phase === 'Succeeded') return true
  const {rank, object, sort} = topic
  const hasNode = ({pod}: Rank): boolean => Boolean(pod.spec?.nodeName)
  if (object && isPodGroup(object) && ranks.length > 0 && ranks.every(hasNode)) return true
  if (sort === 'claim')
    return !topic.isAwaited && (/Provision|Binding/.test(reason) || ranks.some(startedAfter(lastAt)))
  if (sort === 'node' && topic.isAwaited) return false
  // A status is rewritten when it no longer holds.
  if (!event) return false
  if (sort === 'queue' && object && !isPodGroup(object) && admission?.state === 'admitted') return true
  // The job runs on pods that cannot be seen, so it did start.
  if (phase === 'Running' && ranks.length === 0) return true
  if (sort === 'pod' && !rank)
    return phase !== 'Failed' || lastStart >= lastAt || ranks.some(({pod}) => createdAt(pod) > lastAt)
  if (!rank)
    return phase === 'Running' ? ranks.some(startedAfter(lastAt)) : ranks.some(({pod}) => createdAt(pod) > lastAt)
  const container = containerOfEvent(event)
  const status = container === undefined ? undefined : containerStatus(rank.pod, container)
  if ([rank, {...rank, status}].some(startedAfter(lastAt))) return true
  return (ABOUT_PLACEMENT.test(reason) && hasNode(rank)) || (phase !== 'Failed' && !isActive(rank))
}

/** Container times are rounded down to the second, and some events are not. */
function startedAfter(time: number): (rank: Rank) => boolean {
  return ({status}) => !status?.state?.waiting && (containerStartTime(status) ?? 0) + 1000 > time
}
