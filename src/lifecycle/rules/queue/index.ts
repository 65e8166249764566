import type {Rule} from '../../situation'
import {gangUnschedulable} from './gang-unschedulable'
import {kueueFindings} from './kueue'
import {routineEvents} from './routine-events'
import {topologyGateStuck} from './topology-gate-stuck'
import {volcanoQueue} from './volcano-queue'

export const QUEUE_RULES: Rule[] = [kueueFindings, topologyGateStuck, volcanoQueue, gangUnschedulable, routineEvents]
