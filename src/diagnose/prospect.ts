// The one answer to whether a job can still succeed, and the findings brought into line with it.

import type {Finding, Outlook} from '../contract/findings'
import type {Phase} from '../contract/result'
import {lastChange} from './controller/status-mismatch'
import {isFinal, isUnderWay} from './phase'
import {hasFailedPod, isStranded, type Rank, ranksAtOnce} from './ranks'
import type {Diagnosis, Situation} from './situation'

/** A controller that is about to give its verdict has done so by then, and the verdict is the better answer. */
const VERDICT_MS = 30_000
/** Some controllers look at a failed job only once a minute, and wait a while more before they end it. */
const SLOW_VERDICT_MS = 300_000

export interface Prospect {
  /** `false` needs proof from the objects, since it ends waits and can delete the job. */
  canSucceed: boolean
  /** The ranks whose failure is that proof. */
  lost: Rank[]
}

/** A permanent finding is a rule's proof. None is permanent before its grace time has passed. */
export function prospectOf(situation: Situation, found: Diagnosis[]): Prospect {
  const {phase, status} = situation
  if (isFinal(phase)) return {canSucceed: phase === 'Succeeded', lost: []}
  const isLive = isUnderWay(phase)
  const lost = isLive ? lostRanks(situation) : []
  // The adapter has the proof of a loss that no failed pod shows. It counts once the controller is overdue.
  const isLostUnseen = isLive && Boolean(status.doomed) && found.some(({isOverdue}) => isOverdue)
  return {canSucceed: lost.length === 0 && !isLostUnseen && found.every(({outlook}) => outlook !== 'permanent'), lost}
}

function lostRanks(situation: Situation): Rank[] {
  const {status, ranks, roles, now} = situation
  const after = (ms: number, failed: Rank[]): Rank[] => (now - lastChange(failed, 0, situation) >= ms ? failed : [])
  const failed = ranks.filter(hasFailedPod)
  if (status.doomed) return after(VERDICT_MS, failed)
  // A job may do without a helper, and an elastic one without some workers, whatever its controller makes of that.
  const isSpared = ({role}: Rank): boolean =>
    failed.filter((rank) => rank.role === role).length <= (roles.find(({name}) => name === role)?.mayLose ?? 0)
  if (status.failing)
    return after(
      SLOW_VERDICT_MS,
      failed.filter((rank) => !rank.helper && !isSpared(rank)),
    )
  const isIrreplaceable = ({role}: Rank): boolean =>
    roles.some(
      ({name, keepsFailedPods, expectedTo, mayLose}) =>
        name === role && keepsFailedPods && !mayLose && (expectedTo === 'finish' || ranksAtOnce(roles) === 1),
    )
  return status.retriesLeft === 0
    ? after(
        VERDICT_MS,
        ranks.filter((rank) => isStranded(rank) && isIrreplaceable(rank)),
      )
    : []
}

/** The finding with the outlook and the words that the job's prospect allows. */
export function inLineWith(prospect: Prospect, {phase}: Situation, {hope, ...found}: Diagnosis): Diagnosis {
  // No pod is left to do better, and no verdict will come to say so.
  if (phase === 'Idle' && found.failure && found.severity !== 'info')
    return {...found, severity: 'error', outlook: undefined}
  const {canSucceed, lost} = prospect
  const outlook = outlookUnder(prospect, phase, found)
  if (canSucceed) return {...found, outlook, message: hope ? `${found.message} ${hope}` : found.message}
  const isTheLoss = outlook !== found.outlook && found.failure && lost.some(({pod}) => pod.metadata.name === found.pod)
  if (!outlook || !isTheLoss) return {...found, outlook}
  const headline = `${found.headline}, so the job cannot succeed`
  return {...found, headline, outlook, severity: 'error', consequence: false}
}

export function outlookUnder({canSucceed}: Prospect, phase: Phase, {outlook, severity}: Finding): Outlook | undefined {
  // Nothing is left to wait for in a job that has ended.
  if (isFinal(phase)) return outlook === 'permanent' && !canSucceed ? outlook : undefined
  if (canSucceed || !outlook || outlook === 'permanent') return outlook
  return severity === 'info' ? undefined : 'permanent'
}
