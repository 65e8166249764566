import {admissionOf} from '../../../../kinds/queues/kueue/admission'
import {holdsQuota} from '../../../../kinds/queues/kueue/workloads'
import {isFinal} from '../../../phase'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {neverFits} from './never-fits'
import {kueueAbsent, noWorkload} from './no-workload'
import {earlierEvictions, preempted} from './preempted'
import {queueEntryOf} from './queue-entry'
import {queueInactive, queueNotFound} from './queue-unusable'
import {waitingForQuota} from './waiting-for-quota'
import {workloadDeactivated} from './workload-deactivated'

/** Being queued has one cause: the first of these that applies. */
const BLOCKERS = [queueNotFound, neverFits, queueInactive]

export function kueueFindings(situation: Situation): Diagnosis[] {
  const {snapshot, kind, phase} = situation
  if (phase === 'Terminating') return []
  const admission = admissionOf(snapshot, kind)
  if (!admission) return kueueAbsent(situation)
  if (admission.state === 'admitted')
    return [...earlierEvictions(admission), ...runsElsewhere(admission.workload?.status)]
  if (isFinal(phase)) return []
  if (admission.state !== 'waiting') return [workloadDeactivated(situation, admission)]

  const entry = queueEntryOf(situation, admission)
  const lostPlace = preempted(situation, entry)
  for (const blocker of BLOCKERS) {
    const found = blocker(situation, entry)
    if (found) return [found, ...lostPlace]
  }
  const isLeaving = lostPlace.length > 0 && entry.workload !== undefined && holdsQuota(entry.workload)
  return isLeaving ? lostPlace : [...lostPlace, ...noWorkload(situation, entry), waitingForQuota(situation, entry)]
}

function runsElsewhere({clusterName}: {clusterName?: string} = {}): Diagnosis[] {
  if (!clusterName) return []
  return [
    diagnosis('access-limited', {
      headline: `MultiKueue sent it to cluster ${clusterName}`,
      message: `MultiKueue sent the job to cluster ${clusterName}. Its pods, their logs and their events exist only there.`,
    }),
  ]
}
