import {formatDuration} from '../base/duration'
import {sumOf} from '../base/sums'
import {parseTime} from '../base/time'
import {EXIT} from '../contract/exit-codes'
import {type Finding, finding} from '../contract/findings'
import {hintOf} from '../contract/hints'
import type {Assessment} from '../diagnose/assess'
import {podsAreKnown} from '../diagnose/phase'
import {isStranded} from '../diagnose/ranks'
import type {Situation} from '../diagnose/situation'
import {containerStartTime, containerStatuses} from '../kube/api/pods'
import type {RecordedClocks} from '../supervision/record'
import {awaitsLastRanks, endOfJob, lastRanksClock} from './verdict'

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

/** When this command first saw each state that it times. It uses its own clock, so a skewed one does no harm. */
export interface Clocks extends RecordedClocks {
  /** Its logs and its processes have shown no movement for the whole of `--stall-timeout`. The wait sets this. */
  hasStalled?: boolean
  staleSince?: number
  lastRanksSince?: number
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
    ...(isStale
      ? {blockedSince: clocks.blockedSince, startSteps: clocks.startSteps}
      : stuckClock(clocks, assessment, now)),
    staleSince: isStale ? (clocks.staleSince ?? now) : undefined,
    lastRanksSince: lastRanksClock(clocks.lastRanksSince, assessment, now),
    admittedAt: report.admittedAt,
    hasRunSinceAdmission,
    hasEverRun: clocks.hasEverRun || report.phase === 'Running' || startedAt !== undefined,
  }
}

/** The stuck clock runs while a finding is permanent, and starts anew with each new step toward a start. */
function stuckClock(clocks: Clocks, assessment: Assessment, now: number): Pick<Clocks, 'blockedSince' | 'startSteps'> {
  const isRetrying = clocks.blockedSince !== undefined && assessment.diagnoses.some(({retrying}) => retrying)
  if (!isBlocked(assessment) && !isRetrying) return {}
  const startSteps = Math.max(startStepsOf(assessment.situation), clocks.startSteps ?? 0)
  return {startSteps, blockedSince: startSteps > (clocks.startSteps ?? startSteps) ? now : (clocks.blockedSince ?? now)}
}

function isBlocked({report, situation}: Assessment): boolean {
  // Its pods have all ended, and no verdict will say whether more are to come.
  const mayBeOver = report.phase === 'Idle' && report.pods.length > 0 && situation.kind.noVerdict !== 'never-ends'
  return mayBeOver || report.findings.some(({outlook}) => outlook === 'permanent')
}

/** Whether the wait for one job is over, and how. */
export function endingOf(assessment: Assessment, goal: Goal, clocks: Clocks, now: number): Ending | undefined {
  if (awaitsLastRanks(assessment, goal, clocks.lastRanksSince, now)) return undefined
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

function isReached({report: {phase}, situation}: Assessment, {until}: Goal): boolean {
  // Until its controller has seen a job, it may yet turn out to have a queue.
  const {kind, snapshot, admission, status, ranks} = situation
  const isSeen = admission !== undefined || ranks.length > 0 || (status.state !== 'untouched' && phase !== 'Idle')
  if (until === 'admitted') return isSeen && phase !== 'Queued' && phase !== 'Suspended'
  // Between a last failure and the controller's verdict, the other ranks still run.
  const hasFailed = status.failing || status.doomed || ranks.some(isStranded)
  // A workflow says that it runs before its first pod is made, and even if none can be.
  const isOnlyClaimed = Boolean(kind.ownsAnything) && podsAreKnown(snapshot) && ranks.length === 0
  return until === 'running' && phase === 'Running' && !hasFailed && !isOnlyClaimed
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
  if (clocks.hasStalled) return {...late('made no progress', '--stall-timeout', goal.stallTimeoutMs), stalled: true}
  return undefined
}

/** Steps toward a start that only events tell of. */
const SIGNS = [/^(TriggeredScaleUp|Nominated)$/, /^Pulling$/, /^Pulled$/]

/**
 * A score that rises with each step that a pod takes toward running. A pod that takes the place of a failed one only
 * regains its score, so a crash loop takes no new step.
 */
export function startStepsOf({ranks, roles, eventsAbout}: Situation): number {
  const scores = ranks.map(({pod, role}) => {
    const events = eventsAbout(pod)
    const started = containerStatuses(pod).filter((status) => containerStartTime(status) !== undefined).length
    const signs = SIGNS.filter((sign) => events.some(({reason}) => sign.test(reason ?? ''))).length
    return {role, score: 1 + Number(Boolean(pod.spec?.nodeName)) + (started > 0 ? SIGNS.length + started : signs)}
  })
  return sumOf(roles, ({name, wanted}) => {
    const own = scores.filter(({role}) => role === name).map(({score}) => score)
    return sumOf(own.sort((a, b) => b - a).slice(0, wanted), Number)
  })
}
