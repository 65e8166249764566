import {overdueHandOvers} from '../../handover/overdue'
import type {Diagnosis, Situation} from '../../situation'
import {gangUnschedulable} from './gang-unschedulable'
import {volcanoQueue} from './volcano-queue'

/** A gang that its queue holds back is told that it does not fit, whatever the nodes have free. */
export function gangFindings(situation: Situation): Diagnosis[] {
  const inQueue = volcanoQueue(situation)
  // A job that the queue has never seen does not wait its turn there.
  if (situation.phase === 'Queued' && overdueHandOvers(situation).length > 0)
    return inQueue.filter(({code}) => code !== 'waiting-for-quota')
  const onNodes = gangUnschedulable(situation)
  return inQueue.length === 0 ? onNodes : [...onNodes.filter(({outlook}) => outlook === 'permanent'), ...inQueue]
}
