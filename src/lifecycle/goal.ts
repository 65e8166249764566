import {EXIT} from '../contract/exit-codes'
import {type Finding, finding} from '../contract/findings'
import {hintOf} from '../contract/hints'
import {formatDuration} from '../text/duration'
import {parseTime} from '../text/time'
import type {Assessment} from './assess'
import {headwayOf} from './headway'
import {isFinal} from './phase'
import {isStranded} from './ranks'
import {hasUnsettledRanks} from './rules/controller/unearned-success'

export const UNTIL = ['admitted', 'running', 'finished'] as const

export interface Goal {
  until: (typeof UNTIL)[number]
  queueTimeoutMs?: number
  startTimeoutMs?: number
  stallTimeoutMs?: number
  /** `Infinity` for never. */
  stuckAfterMs: number
  strict: boolean
}

/** When this command first saw each state that is being timed. Its own clock, so that a skewed one does no harm. */
export interface Clocks {
  queuedSince?: number
  startingSince?: number
  blockedSince?: number
  /** The most headway that the job has made while it was blocked. */
  headway?: number
  /** While the job runs: when its progress last changed, and the time on the line that showed that. */
  quiet?: {since: number; progressAt: number}
  staleSince?: number
  verdictSince?: number
  /** The admission that the start clock belongs to. */
  admittedAt?: string | null
  hasRunSinceAdmission: boolean
  hasEverRun: boolean
}

export const NEW_CLOCKS: Clocks = {hasRunSinceAdmission: false, hasEverRun: false}

export interface Ending {
  exitCode: number
  /** Why the wait ended, where that is not the job's own verdict. */
  finding?: Finding
  /** A few words for the result line. */
  note?: string
  missedStart?: boolean
  stalled?: boolean
}

/** How the wait for one job ended, and on what evidence. */
export interface Outcome {
  assessment: Assessment
  clocks: Clocks
  ending: Ending
}

/** How long a limit that ran out during an outage waits for fresh facts. */
const OUTAGE_LIMIT_MS = 60_000

/** A little longer than the finding about unfinished ranks takes to appear. */
const LAST_RANKS_MS = 35_000

export function advance(clocks: Clocks, assessment: Assessment, now: number, isStale: boolean): Clocks {
  const {report, situation} = assessment
  const awaitsAdmission = situation.admission !== undefined && situation.admission.state !== 'admitted'
  const isSameAdmission = !awaitsAdmission && (clocks.admittedAt ?? report.admittedAt) === report.admittedAt
  const startedAt = parseTime(report.startedAt)
  const hasRun =
    report.phase === 'Running' || (startedAt !== undefined && startedAt >= (parseTime(report.admittedAt) ?? 0))
  const hasRunSinceAdmission = !awaitsAdmission && (hasRun || (isSameAdmission && clocks.hasRunSinceAdmission))
  return {
    queuedSince: awaitsAdmission ? (clocks.queuedSince ?? now) : undefined,
    startingSince:
      awaitsAdmission || hasRunSinceAdmission
        ? undefined
        : ((isSameAdmission ? clocks.startingSince : undefined) ?? now),
    ...(isStale ? {blockedSince: clocks.blockedSince, headway: clocks.headway} : stuckClock(clocks, assessment, now)),
    quiet:
      report.phase === 'Running' && !isStale ? quietClock(clocks, now, situation.progress.lastProgressAt) : undefined,
    staleSince: isStale ? (clocks.staleSince ?? now) : undefined,
    verdictSince: isFinal(report.phase) ? (clocks.verdictSince ?? now) : undefined,
    admittedAt: report.admittedAt,
    hasRunSinceAdmission,
    hasEverRun: clocks.hasEverRun || report.phase === 'Running' || startedAt !== undefined,
  }
}

function quietClock({quiet}: Clocks, now: number, progressAt = 0): Clocks['quiet'] {
  return quiet && progressAt <= quiet.progressAt ? quiet : {since: now, progressAt}
}

/** It runs while a finding is permanent, and starts anew on any headway. */
function stuckClock(clocks: Clocks, assessment: Assessment, now: number): Pick<Clocks, 'blockedSince' | 'headway'> {
  const isRetrying = clocks.blockedSince !== undefined && assessment.diagnoses.some(({retrying}) => retrying)
  if (!isBlocked(assessment) && !isRetrying) return {}
  const headway = Math.max(headwayOf(assessment.situation), clocks.headway ?? 0)
  return {headway, blockedSince: headway > (clocks.headway ?? headway) ? now : (clocks.blockedSince ?? now)}
}

function isBlocked({report}: Assessment): boolean {
  return report.findings.some(({outlook}) => outlook === 'permanent')
}

/** Whether the wait for one job is over, and how. */
export function endingOf(assessment: Assessment, goal: Goal, clocks: Clocks, now: number): Ending | undefined {
  // Some controllers call a job a success while ranks still run. Under --strict, how those end decides.
  const awaitsRanks = goal.strict && hasUnsettledRanks(assessment.situation) && !isContradicted(assessment)
  if (awaitsRanks && now - (clocks.verdictSince ?? now) < LAST_RANKS_MS && !assessment.situation.snapshot.gone)
    return undefined
  const ended = endOfJob(assessment, goal)
  if (ended) return ended
  if (clocks.staleSince === undefined)
    return isReached(assessment, goal) ? {exitCode: EXIT.done} : overdue(assessment, goal, clocks, now)
  // Old facts prove neither that a job is stuck nor that it is late.
  const late = overdue(assessment, {...goal, stuckAfterMs: Number.POSITIVE_INFINITY}, clocks, now)
  if (!late || now - clocks.staleSince < OUTAGE_LIMIT_MS) return undefined
  const message = `A time limit has passed, and the cluster has not answered for ${formatDuration(now - clocks.staleSince)}.`
  const hint = hintOf('The job may well be running. To go on waiting:', assessment.situation.command('watch'))
  return {
    exitCode: EXIT.cluster,
    finding: finding('cluster-error', message, {hint}),
    note: 'the cluster stopped answering',
  }
}

function isContradicted({report}: Assessment): boolean {
  return report.findings.some(({code}) => code === 'status-contradicts-pods')
}

function endOfJob(assessment: Assessment, {strict}: Goal): Ending | undefined {
  const {verdict, report, situation} = assessment
  if (verdict === EXIT.done && strict && isContradicted(assessment)) {
    return {exitCode: EXIT.jobFailed, note: 'a failure under --strict'}
  }
  if (verdict !== undefined) return {exitCode: verdict}
  if (report.phase !== 'Terminating') return undefined
  const job = `${situation.kind.id}/${report.name}`
  const gone =
    situation.snapshot.gone === 'replaced'
      ? finding('replaced', `${job} was replaced by another job of the same name before it ended.`, {
          hint: hintOf('To follow the new one:', situation.command('watch')),
        })
      : finding('not-found', `${job} was deleted, and was not seen to end before that.`)
  return {exitCode: EXIT.notFound, finding: gone}
}

function isReached({report: {phase}, situation}: Assessment, {until}: Goal): boolean {
  // Until its controller has seen a job, it may yet turn out to have a queue.
  const isSeen =
    situation.admission !== undefined || situation.status.state !== 'untouched' || situation.ranks.length > 0
  if (until === 'admitted') return isSeen && phase !== 'Queued' && phase !== 'Suspended'
  // Between a last failure and the controller's verdict, the other ranks still run.
  const hasFailed = situation.status.failing || situation.status.doomed || situation.ranks.some(isStranded)
  return until === 'running' && phase === 'Running' && !hasFailed
}

function overdue(assessment: Assessment, goal: Goal, clocks: Clocks, now: number): Ending | undefined {
  const {situation} = assessment
  const hasPassed = (since: number | undefined, limit: number | undefined): boolean =>
    since !== undefined && limit !== undefined && now - since >= limit
  const late = (what: string, flag: string, limit = 0): Ending => ({
    exitCode: EXIT.timeout,
    note: `${flag} ${formatDuration(limit)} passed`,
    finding: finding('timeout', `The job ${what} within ${formatDuration(limit)} (${flag}).`),
  })
  if (isBlocked(assessment) && hasPassed(clocks.blockedSince, goal.stuckAfterMs))
    return {exitCode: EXIT.stuck, note: 'stuck, waiting will not help'}
  if (hasPassed(clocks.queuedSince, goal.queueTimeoutMs)) {
    return late(`was not admitted by queue ${situation.admission?.queue}`, '--queue-timeout', goal.queueTimeoutMs)
  }
  if (hasPassed(clocks.startingSince, goal.startTimeoutMs)) {
    return {...late('did not start running', '--start-timeout', goal.startTimeoutMs), missedStart: true}
  }
  if (hasPassed(clocks.quiet?.since, goal.stallTimeoutMs))
    return {...late('made no progress', '--stall-timeout', goal.stallTimeoutMs), stalled: true}
  return undefined
}
