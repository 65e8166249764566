import {hintOf} from '../../../../contract/hints'
import {canBeManaged, isKueueAbsent} from '../../../../kinds/queues/kueue/admission'
import {PRIORITY_CLASS, PRIORITY_LABEL, QUEUE_LABEL, WORKLOAD} from '../../../../kinds/queues/kueue/api'
import {createdAt} from '../../../../kubernetes/metadata'
import {queryFor} from '../../../../kubernetes/query'
import {parseTime} from '../../../../text/time'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {sourceState} from '../../../snapshot'
import type {QueueEntry} from './queue-entry'

/** A manifest written for Kueue starts suspended, and on a cluster without Kueue it stays so. */
export function kueueAbsent({snapshot, phase, command}: Situation): Diagnosis[] {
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

/** Kueue makes a Workload within moments, and raises no event when it cannot. */
export function noWorkload({snapshot, lookUp, command}: Situation, {workload, queue, since}: QueueEntry): Diagnosis[] {
  if (workload || sourceState(snapshot, WORKLOAD) !== 'complete') return []
  const {job} = snapshot
  const began = parseTime(since) ?? createdAt(job)
  const name = job.metadata.labels?.[PRIORITY_LABEL]
  if (name && lookUp(queryFor(PRIORITY_CLASS, {name}))?.length === 0)
    return [
      diagnosis('missing-reference', {
        headline: `WorkloadPriorityClass ${name} does not exist`,
        message: `WorkloadPriorityClass ${name} does not exist, so Kueue cannot put the job in queue ${queue}.`,
        hint: `Correct the label ${PRIORITY_LABEL}, and recreate the job.`,
        since: began,
      }),
    ]
  return [
    diagnosis('controller-silent', {
      headline: `Kueue has not put it in queue ${queue}`,
      message: `The job is suspended for queue ${queue}, and Kueue has made no Workload for it. Kueue may be down or may not manage this kind or namespace, or a priority class that the job names may be missing.`,
      hint: hintOf(`Ask the cluster's administrator. If Kueue is not meant to manage the job:`, command('resume')),
      since: began,
    }),
  ]
}
