import {VOLCANO_GROUP} from '../../../kinds/queues/gangs/api'
import {WORKLOAD} from '../../../kinds/queues/kueue/api'
import type {KubeEvent} from '../../../kubernetes/objects'
import {type Diagnosis, routine, type Situation} from '../../situation'

/** With Kueue's finer reasons switched on, these take the place of `Pending`. The conditions say the same. */
const WORKLOAD_WAITS =
  /^(Pending\w*|Waiting\w*|Inadmissible|ExceedsMaxQuota|NoMatchingFlavor|TopologyPlacementFailed|Misconfigured|Suspended|AdmissionGated|AdmissionCheckRejected|MaximumExecutionTimeExceeded|Preempted|Evicted\w*)$/

/** Queues raise Warnings for every job that waits. */
export function routineQueueEvents({snapshot}: Situation): Diagnosis[] {
  return snapshot.events.some(isRoutine) ? [routine(isRoutine)] : []
}

function isRoutine({involvedObject: {kind}, reason = '', message = ''}: KubeEvent): boolean {
  if (kind === WORKLOAD.kind) return WORKLOAD_WAITS.test(reason)
  // Volcano's controller and scheduler both write the group, and the loser tries again.
  if (reason === 'PodGroupError') return /object has been modified|already exists/.test(message)
  return kind === VOLCANO_GROUP.kind && reason === 'Unschedulable'
}
