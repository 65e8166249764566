import type {Rule} from '../../situation'
import {gangUnschedulable} from './gang-unschedulable'
import {kueueFindings} from './kueue'
import {routineQueueEvents} from './routine-events'
import {topologyGateStuck} from './topology-gate-stuck'
import {volcanoQueue} from './volcano-queue'

/** A gang that its queue holds back is told that it does not fit, whatever the nodes have free. */
const gangFindings: Rule = (situation) => {
  const inQueue = volcanoQueue(situation)
  const onNodes = gangUnschedulable(situation)
  return inQueue.length === 0 ? onNodes : [...onNodes.filter(({outlook}) => outlook === 'permanent'), ...inQueue]
}

export const QUEUE_RULES: Rule[] = [kueueFindings, topologyGateStuck, gangFindings, routineQueueEvents]
