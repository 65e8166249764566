import {shorten} from '../../base/phrases'
import {earliest, formatTime, latest} from '../../base/time'
import type {ProgressReport} from '../../contract/result'
import type {ReportedProgress} from '../../kinds/job-kind'
import {containerStartTime} from '../../kube/api/pods'
import {type LogRequest, logAtHand, logKey} from '../../snapshot/snapshot'
import {endsInSetup} from '../logs/setup'
import type {Evidence} from '../phase'
import {isUp, newestRanks, outputOf, type Rank} from '../ranks'
import {type Pace, paceOf} from './pace'
import type {Standing} from './reader'
import {withReported} from './reported'
import {placeOf} from './words'

interface RankPace {
  rank: Rank
  /** The present instance of the container that holds its output. */
  log: LogRequest
  /** Its log has been read. It may be empty. */
  isRead: boolean
  pace?: Pace
}

export interface Progress {
  /** The pace of each rank that trains now, or that has finished. */
  ranks: RankPace[]
  /** Those of them whose command has not started yet. The others may be waiting for them. */
  inSetup: RankPace[]
  /** The rank whose log says the most. */
  lead?: RankPace & {pace: Pace}
  lastProgressAt?: number
  /** Since when no log that was read has shown progress. */
  quietSince?: number
  /** A silence is known only up to this time. Without it, the logs are current. */
  checkedAt?: number
  reported?: ReportedProgress
}

/** A shorter silence is nothing to speak of, and a longer one is, even beside a long pause in the past. */
const [SHORTEST_STALL_MS, LONG_STALL_MS] = [30_000, 600_000]

export function progressOf({snapshot, ranks, status}: Evidence): Progress {
  const pattern = snapshot.progressPattern
  const writers = newestRanks(ranks).filter((rank) => isUp(rank) || rank.pod.status?.phase === 'Succeeded')
  const trainers = writers.filter(({helper, logContainer}) => !helper || logContainer)
  const paces = (trainers.length > 0 ? trainers : writers).flatMap((rank): RankPace[] => {
    const log = outputOf(rank)
    const tail = logAtHand(snapshot, log)
    return log ? [{rank, log, isRead: tail !== undefined, pace: tail && paceOf(tail, pattern)}] : []
  })
  const known = paces.filter((each): each is RankPace & {pace: Pace} => each.pace !== undefined)
  const [lead] = known.toSorted(
    (a, b) =>
      figuresKnown(b.pace) - figuresKnown(a.pace) ||
      (figuresKnown(a.pace) > 0 ? 0 : b.pace.lastOutputAt - a.pace.lastOutputAt),
  )
  const lastProgressAt = latest(known.map(({pace}) => pace.lastProgressAt))
  const startedAt = latest(paces.map(({rank}) => containerStartTime(rank.status)))
  // The log that could not be read may be the one with the steps.
  const isBlind = lead?.pace.step === undefined && paces.some(({log}) => snapshot.unread?.[logKey(log)])
  return {
    ranks: paces,
    inSetup: paces.filter(({log}) => !log.ended && endsInSetup(logAtHand(snapshot, log))),
    lead,
    lastProgressAt,
    quietSince: latest([lastProgressAt, startedAt]),
    checkedAt: isBlind ? 0 : snapshot.progressCheckedAt,
    reported: status.progress,
  }
}

/** How many of the step and the loss a log gives. The log with the most speaks for the job. */
export function figuresKnown({step, losses}: Standing): number {
  return Number(step !== undefined) + Number(losses.length > 0)
}

/** The few logs that stand for the job: most trainers write from the first rank, and Megatron from the last. */
export function tellingLogs({ranks, lastProgressAt}: Progress): LogRequest[] {
  const running = ranks.filter(({log}) => !log.ended)
  const among = running.length > 0 ? running : ranks
  const ends = [among.find(({rank}) => rank.leader) ?? among[0], among.at(-1)]
  const latestWriter = among.find(({pace}) => pace && pace.lastProgressAt === lastProgressAt)
  const areSilent = ends.every(
    (each) => (each?.pace?.lastProgressAt ?? 0) < (lastProgressAt ?? 0) - SHORTEST_STALL_MS / 10,
  )
  return [...new Set([...ends, areSilent ? latestWriter : undefined])].flatMap((each) => each?.log ?? [])
}

/** Whether the job has been quiet far longer than its rhythm. A job with no rhythm is never called stalled. */
export function isStalled({lead, quietSince, checkedAt}: Progress, now: number): boolean {
  const {usualMs, longestMs} = lead?.pace.rhythm ?? {}
  if (usualMs === undefined || longestMs === undefined || quietSince === undefined) return false
  const limit = Math.max(SHORTEST_STALL_MS, 10 * usualMs, Math.min(3 * longestMs, LONG_STALL_MS))
  return Math.min(now, checkedAt ?? now) - quietSince > limit
}

/** Its last progress is as recent as its rhythm would have it. */
export function isAdvancing({lead, lastProgressAt = 0}: Progress, now: number): boolean {
  const usualMs = lead?.pace.rhythm?.usualMs
  return usualMs !== undefined && now - lastProgressAt <= 2 * usualMs + 2000
}

export function progressReport(progress: Progress, now: number): ProgressReport | null {
  const startedAt = earliest(progress.ranks.map(({rank}) => containerStartTime(rank.status)))
  return withReported(logReport(progress, now), progress.reported, {startedAt, now})
}

function logReport(progress: Progress, now: number): ProgressReport | null {
  if (!progress.lead) return null
  const {pace} = progress.lead
  const {stepsPerSecond: rate, secondsLeft: left} = isStalled(progress, now) ? ({} as Partial<Pace>) : pace
  // An estimate that the silence has already outlasted is known to be wrong.
  const isOverdue = left !== undefined && left > 0 && now - (progress.lastProgressAt ?? now) > left * 1000
  return {
    ...placeOf(pace),
    metrics: reportedMetrics(pace.metrics),
    stepsPerSecond: rate ?? null,
    secondsLeft: left === undefined || isOverdue ? null : Math.round(left),
    lastLine: shorten(pace.lastLine, 400),
    lastOutputAt: formatTime(latest(progress.ranks.map(({pace}) => pace?.lastOutputAt)) ?? now),
  }
}

/** JSON has no NaN or infinity. */
export function reportedMetrics(metrics: Record<string, number>): ProgressReport['metrics'] {
  return Object.fromEntries(
    Object.entries(metrics).map(([name, value]) => [name, Number.isFinite(value) ? value : null]),
  )
}
