import {standingOf} from '../../../../kinds/queues/kueue/admission'
import {holdsQuota} from '../../../../kinds/queues/kueue/workloads'
import {isFinal} from '../../../phase'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {neverFits} from './never-fits'
import {kueueAbsent, noWorkload} from './no-workload'
import {earlierEvictions, preempted} from './preempted'
import {waitOf} from './queue-entry'
import {queueInactive, queueNotFound} from './queue-unusable'
import {waitingForQuota} from './waiting-for-quota'
import {workloadDeactivated} from './workload-deactivated'

/** A wait has one cause: the first of these that applies. */
const BLOCKERS = [queueNotFound, neverFits, queueInactive]

export function kueueFindings(situation: Situation): Diagnosis[] {
  const {snapshot, kind, phase} = situation
  if (phase === 'Terminating') return []
  const standing = standingOf(snapshot, kind)
  if (!standing) return kueueAbsent(situation)
  if (standing.state === 'admitted') return [...earlierEvictions(standing), ...runsElsewhere(standing.workload?.status)]
  if (isFinal(phase)) return []
  if (standing.state !== 'waiting') return [workloadDeactivated(situation, standing)]

  const wait = waitOf(situation, standing)
  const lostPlace = preempted(situation, wait)
  for (const blocker of BLOCKERS) {
    const found = blocker(situation, wait)
    if (found) return [found, ...lostPlace]
  }
  const isLeaving = lostPlace.length > 0 && wait.workload !== undefined && holdsQuota(wait.workload)
  return isLeaving ? lostPlace : [...lostPlace, ...noWorkload(situation, wait), waitingForQuota(situation, wait)]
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
