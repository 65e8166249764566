import type {AttemptReport} from '../contract/result'
import {logAtHand} from '../snapshot/snapshot'
import type {Assessment} from './assess'
import {paceOf} from './progress/pace'
import {type Progress, progressReport} from './progress/progress'
import {outputOf} from './ranks'
import type {Situation} from './situation'

/** A job that has failed reports no progress, and yet its attempt says how far it came. */
export function attemptReport({report, situation}: Assessment, number: number): AttemptReport {
  const {uid, createdAt, startedAt, endedAt, phase, failure, summary, findings} = report
  const node = (phase === 'Failed' && findings[0]?.node) || null
  const progress = report.progress ?? progressReport(withStoppedRanks(situation), situation.now)
  return {number, uid, createdAt, startedAt, endedAt, phase, failure, summary, node, findings, progress}
}

/** Why an attempt was given up. The summary of one that still ran begins with its ranks, and may name no trouble. */
export function whySpent({phase, summary}: Pick<AttemptReport, 'phase' | 'summary'>): string {
  return phase === 'Running' ? (/, but (.*)/.exec(summary)?.[1] ?? 'it made no progress') : summary
}

/** The progress of a job goes by ranks that run or have finished. Here the last to print a step counts, however it ended. */
function withStoppedRanks({progress, ranks, snapshot}: Situation): Progress {
  if (progress.lead?.pace.step !== undefined) return progress
  const counting = ranks.flatMap((rank) => {
    const log = outputOf(rank)
    const tail = logAtHand(snapshot, log)
    const pace = tail && paceOf(tail, snapshot.progressPattern)
    return log && pace && (pace.step ?? pace.epoch) !== undefined ? [{rank, log, isRead: true, pace}] : []
  })
  const [lead] = counting.sort((a, b) => (b.pace.lastProgressAt ?? 0) - (a.pace.lastProgressAt ?? 0))
  if (!lead) return progress
  // These tails are not masked, so only the place and the loss are taken from them.
  const metrics = Object.fromEntries(Object.entries(lead.pace.metrics).filter(([name]) => name === lead.pace.lossName))
  return {...progress, ranks: [lead], lead: {...lead, pace: {...lead.pace, metrics, lastLine: ''}}}
}
