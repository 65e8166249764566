import {sumOf} from '../collections/sums'
import {EXIT} from '../contract/exit-codes'
import {bySeverity, type Finding, findingType, isError, type ReportedFinding, reported} from '../contract/findings'
import type {JobReport, Phase, RoleCounts} from '../contract/result'
import type {JobKind} from '../kinds/job-kind'
import {acceleratorsIn, gpusIn} from '../kubernetes/accelerators'
import {type Amounts, addAmounts} from '../kubernetes/amounts'
import {createdAt, namespaceOf, uidOf} from '../kubernetes/metadata'
import {podRequests} from '../kubernetes/requests'
import {Masker} from '../manifest/masker'
import {formatTime, parseTime} from '../text/time'
import {maskedSnapshot} from './masked-snapshot'
import {withoutLostLogs} from './offers'
import {isFinal, podsAreKnown, startTimeOf} from './phase'
import {progressReport, tellingLogs} from './progress/progress'
import {countRoles, isActive, isUp, newestRanks, podReport, ranksAtOnce} from './ranks'
import {replacementsOf} from './replacements'
import {RULES} from './rules'
import {starting} from './rules/starting'
import {unexplainedFailure} from './rules/unexplained-failure'
import {warningEvents} from './rules/warning-event'
import {presentRanks} from './runs'
import {type Diagnosis, type Situation, situationOf, type Wants} from './situation'
import type {Snapshot} from './snapshot'
import {summaryOf} from './summary'
import {timelineOf} from './timeline'

export interface Assessment {
  report: JobReport & {uid: string; phase: Phase}
  situation: Situation
  /** The report's findings, in the same order, with their headlines. */
  diagnoses: Diagnosis[]
  /** The exit code of a job that has ended. */
  verdict: number | undefined
  /** When the present phase began, where that is known. */
  phaseSince: number | undefined
  /** Ranks that run, and ranks that should. */
  ready: {up: number; of: number}
  wants: Wants
}

/** The one judgement behind every command. `connectionFlags` go into the hints, so that they can be pasted. */
export function assess(
  unmasked: Snapshot,
  kind: JobKind,
  now: number,
  connectionFlags: string[] = [],
  masker = new Masker(),
): Assessment {
  const snapshot = maskedSnapshot(unmasked, masker)
  const wants: Wants = {queries: [], logs: [], progress: []}
  const first = situationOf(snapshot, kind, now, connectionFlags, wants)
  const found = RULES.flatMap((rule) => rule(first))
  // Some controllers refuse a job with an event and no status. That ends it all the same.
  const isRefused =
    first.phase !== 'Terminating' &&
    found.some(({code, severity}) => code === 'validation-failed' && severity === 'error')
  const situation: Situation = isRefused && first.phase !== 'Succeeded' ? {...first, phase: 'Failed'} : first
  const {phase, status, admission, roles, ranks} = situation

  const due = found.filter((each) => (isFinal(phase) ? isDueAfterEnd(each, now) : isDue(each, now)))
  const notes = isFinal(phase) ? [] : found.filter((each) => !isDue(each, now) && isShownEarly(each)).map(asNote)
  const known = [...due, ...notes, ...unexplainedFailure(situation, due), ...warningEvents(situation, found)]
  const diagnoses = [...starting(situation, known), ...known].sort(
    (a, b) => bySeverity(a, b) || Number(a.consequence ?? false) - Number(b.consequence ?? false),
  )
  const thisRun = {...situation, ranks: presentRanks(situation)}
  const startedAt = firstStartOf(thisRun)
  const endedAt = isFinal(phase) ? (parseTime(status.since) ?? diagnoses[0]?.happenedAt) : undefined
  const admittedAt = admission?.state === 'admitted' ? parseTime(admission.since) : undefined
  const counts = countRoles(
    roles,
    thisRun.ranks,
    ranks.length > 0 || podsAreKnown(snapshot) ? undefined : status.counters,
  )
  const ready = readinessOf(thisRun, counts)
  const {job} = snapshot
  const accelerators = acceleratorsOf(situation)
  const hasProgress = phase === 'Running' || phase === 'Succeeded'
  const progress = hasProgress ? progressReport(situation.progress, now) : null
  if (hasProgress) wants.progress = tellingLogs(situation.progress)

  return {
    // Masking serves the words. A dump needs the tracker's own log tails, which may still grow.
    situation: {...situation, snapshot: unmasked},
    diagnoses,
    wants,
    ready,
    verdict: verdictOf(phase, isRefused || status.state === 'refused'),
    phaseSince: phaseSince(situation, startedAt, admittedAt),
    report: {
      apiVersion: job.apiVersion,
      kind: job.kind,
      namespace: namespaceOf(job),
      name: job.metadata.name,
      uid: uidOf(job),
      phase,
      exitCode: EXIT.done,
      failure: phase === 'Failed' ? (diagnoses[0]?.failure ?? 'unknown') : null,
      summary: summaryOf(thisRun, diagnoses, ready, progress),
      queue: admission?.queue ?? null,
      gpus: gpusIn(accelerators),
      accelerators,
      createdAt: job.metadata.creationTimestamp ?? null,
      admittedAt: timeOrNull(admittedAt),
      startedAt: timeOrNull(startedAt),
      endedAt: timeOrNull(endedAt),
      conditions: conditionsOf(situation),
      roles: counts,
      pods: ranks.map(podReport),
      findings: diagnoses.map((each) => withoutLostLogs(situation, reported(toFinding(each), connectionFlags))),
      timeline: timelineOf(situation, diagnoses, {admittedAt, startedAt, endedAt}),
      progress,
    },
  }
}

/** The same assessment, led by what was learnt from inside the pods. */
export function withDiagnoses(assessment: Assessment, found: Diagnosis[], connectionFlags: string[]): Assessment {
  const {report, situation, ready} = assessment
  const diagnoses = [...found, ...assessment.diagnoses]
  const findings = [...found.map((each) => reported(toFinding(each), connectionFlags)), ...report.findings]
  const summary = summaryOf(situation, diagnoses.toSorted(bySeverity), ready, report.progress)
  return {...assessment, diagnoses, report: {...report, findings, summary}}
}

export function withEachFinding(
  assessment: Assessment,
  change: (finding: ReportedFinding) => ReportedFinding,
): Assessment {
  return {...assessment, report: {...assessment.report, findings: assessment.report.findings.map(change)}}
}

/** A pod that took another's place started later than the job did. */
function firstStartOf(situation: Situation): number | undefined {
  const ofAll = startTimeOf(situation, situation.phase)
  const late = new Set(replacementsOf(situation).map(({rank}) => rank))
  if (ofAll === undefined || late.size === 0) return ofAll
  return startTimeOf({...situation, ranks: situation.ranks.filter((rank) => !late.has(rank))}, 'Running')
}

function readinessOf({phase, roles, ranks}: Situation, counts: RoleCounts[]): Assessment['ready'] {
  const up = ranks.length > 0 ? ranks.filter(isUp).length : sumOf(counts, ({running}) => running)
  const needed = sumOf(roles, (role) => role.neededNow)
  // A failed rank that nothing replaces is no longer needed, and "2 of 2" would hide that there were three.
  const kept = new Set(roles.filter((role) => role.keepsFailedPods).map(({name}) => name))
  const lost = ranks.filter(({role, pod, deleted}) => !deleted && kept.has(role) && pod.status?.phase === 'Failed')
  const of = Math.max(up, needed, ranks.filter(isActive).length + (isFinal(phase) ? 0 : lost.length))
  // Between the last exit and the verdict, no rank is needed any more.
  return {up, of: of === 0 && phase === 'Running' ? ranksAtOnce(roles) : of}
}

function verdictOf(phase: Phase, isRefused: boolean): number | undefined {
  if (phase === 'Failed') return isRefused ? EXIT.invalid : EXIT.jobFailed
  return phase === 'Succeeded' ? EXIT.done : undefined
}

function isDue({code, since}: Diagnosis, now: number): boolean {
  return since === undefined || now - since >= (findingType(code).graceSeconds ?? 0) * 1000
}

function isShownEarly({code, fromSilence}: Diagnosis): boolean {
  return Boolean(findingType(code).early) && !fromSilence
}

function asNote(each: Diagnosis): Diagnosis {
  return {...each, severity: 'info', outlook: each.outlook === 'permanent' ? 'uncertain' : each.outlook}
}

/** What a job failed of needs no more time to be sure. */
function isDueAfterEnd(each: Diagnosis, now: number): boolean {
  return isError(each) || isDue(each, now)
}

function toFinding({
  headline,
  since,
  fromSilence,
  retrying,
  happenedAt,
  explains,
  failure,
  nodeFault,
  consequence,
  reason,
  ...finding
}: Diagnosis): Finding {
  return finding
}

function timeOrNull(time: number | undefined): string | null {
  return time === undefined ? null : formatTime(time)
}

function phaseSince(
  {phase, snapshot, status, admission}: Situation,
  startedAt?: number,
  admittedAt?: number,
): number | undefined {
  if (phase === 'Terminating') return parseTime(snapshot.job.metadata.deletionTimestamp)
  if (phase === 'Running') return startedAt
  if (phase === 'Pending') return startedAt === undefined ? (admittedAt ?? createdAt(snapshot.job)) : undefined
  if (phase === 'Queued') return parseTime(admission?.since) ?? createdAt(snapshot.job)
  return parseTime(status.since)
}

/** A job that ended with no Running condition gets one, marked as inferred, so that readers need no special case. */
function conditionsOf({kind, status: {conditions}, phase}: Situation): JobReport['conditions'] {
  const isMissing = kind.reportsRunning && isFinal(phase) && !conditions.some(({type}) => type === 'Running')
  const shown = conditions.map(({type, status, reason, message, lastTransitionTime}) => ({
    type,
    status,
    reason,
    message,
    lastTransitionTime,
  }))
  return isMissing ? [...shown, {type: 'Running', status: 'False', inferred: true}] : shown
}

/** What the job asks for. A kind with no template of its own is judged by its pods. */
function acceleratorsOf({kind, snapshot, ranks}: Situation): Amounts {
  const templates = kind.templates(snapshot.job).map(({template: {spec}, replicas}) => ({spec, replicas}))
  const pods = templates.length > 0 ? templates : newestRanks(ranks).map(({pod: {spec}}) => ({spec, replicas: 1}))
  return pods.reduce(
    (sum, {spec, replicas}) =>
      replicas > 0 ? addAmounts(sum, acceleratorsIn(podRequests(spec), spec), replicas) : sum,
    {},
  )
}
