import {gistOf, wholeOf} from '../../../base/gist'
import {sentence} from '../../../base/phrases'
import {parseTime} from '../../../base/time'
import {hintOf} from '../../../contract/hints'
import {createdAt} from '../../../kube/api/metadata'
import {queryFor} from '../../../kube/api/query'
import {admissionOf, canBeManaged, isKueueAbsent, type KueueAdmission} from '../../../queues/kueue/admission'
import {PRIORITY_CLASS, PRIORITY_LABEL, QUEUE_LABEL, WORKLOAD} from '../../../queues/kueue/api'
import {holdsQuota} from '../../../queues/kueue/workloads'
import {sourceState} from '../../../snapshot/snapshot'
import {isFinal} from '../../phase'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'
import {neverFits} from './never-fits'
import {earlierEvictions, preempted} from './preempted'
import {type QueueEntry, queueEntryOf} from './queue-entry'
import {queueInactive, queueNotFound} from './queue-unusable'
import {waitingForQuota} from './waiting-for-quota'

export function kueueFindings(situation: Situation): Diagnosis[] {
  const {snapshot, kind, phase} = situation
  if (phase === 'Terminating') return []
  const admission = admissionOf(snapshot, kind)
  if (!admission) return kueueAbsent(situation)
  if (admission.state === 'admitted')
    return [...earlierEvictions(situation, admission), ...runsElsewhere(admission.workload?.status)]
  if (isFinal(phase)) return []
  if (admission.state !== 'waiting') return [workloadDeactivated(situation, admission)]

  const entry = queueEntryOf(situation, admission)
  const lostPlace = preempted(situation, entry)
  const blocker = kueueBlocker(situation, entry)
  if (blocker) return [blocker, ...lostPlace]
  const isLeaving = lostPlace.length > 0 && entry.workload !== undefined && holdsQuota(entry.workload)
  if (isLeaving) return lostPlace
  const missing = missingPriorityClass(situation, entry)
  return [...lostPlace, ...(missing ? [missing] : []), waitingForQuota(situation, entry)]
}

/** Being queued has one cause: the first of these that applies. */
export function kueueBlocker(situation: Situation, entry: QueueEntry): Diagnosis | undefined {
  return queueNotFound(situation, entry) ?? neverFits(situation, entry) ?? queueInactive(entry)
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

/** A manifest written for Kueue starts suspended, and on a cluster without Kueue it stays so. */
function kueueAbsent({snapshot, phase, command}: Situation): Diagnosis[] {
  const {labels, generation = 1} = snapshot.job.metadata
  const queue = labels?.[QUEUE_LABEL]
  const wasCreatedSuspended = phase === 'Suspended' && generation === 1
  if (queue === undefined || !wasCreatedSuspended || !isKueueAbsent(snapshot) || !canBeManaged(snapshot.job)) return []
  return [
    diagnosis('queue-not-found', {
      headline: `it waits for queue ${queue}, and this cluster has no Kueue`,
      message: `The job was created suspended for queue ${queue}, and Kueue is not installed on this cluster, so nothing will admit it.`,
      hint: hintOf('Check the context, or run the job without a queue:', command('resume')),
    }),
  ]
}

export function missingPriorityClass(
  {snapshot, lookUp}: Situation,
  {workload, queue, since}: QueueEntry,
): Diagnosis | undefined {
  const {job} = snapshot
  const name = job.metadata.labels?.[PRIORITY_LABEL]
  if (workload || !name || sourceState(snapshot, WORKLOAD) !== 'complete') return undefined
  if (lookUp(queryFor(PRIORITY_CLASS, {name}))?.length !== 0) return undefined
  return diagnosis('missing-reference', {
    headline: `WorkloadPriorityClass ${name} does not exist`,
    message: `WorkloadPriorityClass ${name} does not exist, so Kueue cannot put the job in queue ${queue}.`,
    hint: `Correct the label ${PRIORITY_LABEL}, and recreate the job.`,
    since: parseTime(since) ?? createdAt(job),
  })
}

function workloadDeactivated({command, kubectl}: Situation, admission: KueueAdmission): Diagnosis {
  const {state, queue, workload, eviction, since} = admission
  const name = workload ? `Workload ${workload.metadata.name}` : 'Workload'
  const patch = ['--type=merge', '-p', '{"spec":{"active":true}}']
  const reactivate = workload
    ? kubectl('patch', 'workloads.kueue.x-k8s.io', workload.metadata.name, ...patch)
    : command('resume')
  if (state === 'paused')
    return diagnosis('workload-deactivated', {
      severity: 'info',
      outlook: undefined,
      headline: `someone took it out of queue ${queue}`,
      message: `Someone took the job out of queue ${queue} by deactivating its ${name}. It holds no quota meanwhile.`,
      hint: hintOf('To queue it again:', reactivate),
    })

  const {reason = '', message = ''} = eviction ?? {}
  const cause = wholeOf(message.replace(/^The workload is deactivated( due to )?/, '')) || reason
  const happenedAt = parseTime(since)
  if (reason === 'FailedToStart' || reason === 'OutOfSync')
    return diagnosis('workload-deactivated', {
      headline: `Kueue gave up on it (${reason})`,
      message: `Kueue closed the job's ${name} with ${reason}, and the job stays suspended for good: ${sentence(cause)}`,
      hint: hintOf(
        'This happens to a job made from a copy of an admitted one. To make it again without what Kueue wrote into it:',
        command('recreate'),
      ),
      happenedAt,
    })
  return diagnosis('workload-deactivated', {
    headline: `Kueue deactivated it: ${gistOf(cause, 120)}`,
    message: `Kueue deactivated the job's ${name}, and it will not return to queue ${queue} on its own. The cause: ${sentence(cause)}`,
    hint: hintOf('Mend the cause and recreate the job, or queue it again as it is:', reactivate),
    happenedAt,
  })
}
