import type {Turn} from '../../kinds/hand-over'
import {isUnderWay} from '../phase'
import {podCondition} from '../pod-fields'
import {isActive, type Rank} from '../ranks'
import type {Situation} from '../situation'
import {schedulerTurn} from '../start/unschedulable'

function isUnjudged(rank: Rank): boolean {
  return isActive(rank) && !rank.pod.spec?.nodeName && !podCondition(rank.pod, 'PodScheduled')
}

/** `isDefault` tells kube-scheduler from the rest. */
export function notScheduled(isDefault: boolean): (situation: Situation) => Turn | undefined {
  return (situation) =>
    isUnderWay(situation.phase) && situation.ranks.some(isUnjudged) ? schedulerTurn(situation, isDefault) : undefined
}
