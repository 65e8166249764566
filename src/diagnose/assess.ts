import {sumOf} from '../base/sums'
import {formatTime, parseTime} from '../base/time'
import {EXIT} from '../contract/exit-codes'
import {bySeverity, findingType, isError} from '../contract/findings'
import type {JobReport, Phase, RoleCounts} from '../contract/result'
import {submitterOf} from '../contract/submitter'
import type {JobKind} from '../kinds/job-kind'
import {acceleratorsIn, gpusIn} from '../kube/api/accelerators'
import {type Amounts, addAmounts} from '../kube/api/amounts'
import {createdAt, namespaceOf, uidOf} from '../kube/api/metadata'
import {podRequests} from '../kube/api/requests'
import {Masker} from '../masking'
import {logAtHand, type Snapshot} from '../snapshot/snapshot'
import {acrossAttempts} from './across-attempts'
import {unexplainedFailure} from './failure/unexplained-failure'
import {withInnerJobs} from './inner-jobs'
import {insideFindings, insideReports} from './inside/samples'
import {withNextStep} from './next-step'
import {withUsefulOffers} from './offers'
import {inViewOfPeers} from './out-of-step'
import {isFinal, podsAreKnown, startTimeOf} from './phase'
import {progressReport, tellingLogs} from './progress/progress'
import {inLineWith, type Prospect, prospectOf} from './prospect'
import {countRoles, hasFailedPod, isActive, isUp, newestRanks, outputOf, podReport, ranksAtOnce} from './ranks'
import {replacementsOf} from './replacements'
import {presentRanks} from './resumptions'
import {RULES} from './rules'
import {byWeight, type Diagnosis, type Situation, situationOf, toFinding, type Wants} from './situation'
import {starting} from './start/starting'
import {withNearestRefusal} from './statements/nearest-refusal'
import {statementReports} from './statements/quotes'
import {remarksOn} from './statements/remarks'
import {warningEvents} from './statements/warning-event'
import {withSuccessChecked} from './success/disproof'
import {disprovedSuccess, verdictLogsOf} from './success/unearned-success'
import {summaryOf} from './summary'
import {timelineOf} from './timeline'

export interface Assessment {
  report: JobReport & {uid: string; phase: Phase}
  situation: Situation
  /** The report's findings, in the same order, with their headlines. */
  diagnoses: Diagnosis[]
  /** Whether the job can still succeed. Every finding's outlook agrees with it. */
  prospect: Prospect
  /** The exit code of a job that has ended. */
  verdict: number | undefined
  /** When the present phase began, where that is known. */
  phaseSince: number | undefined
  /** Ranks that run, and ranks that should. */
  ready: {up: number; of: number}
  wants: Wants
}

/** The one judgement behind every command. */
export function assess(snapshot: Snapshot, kind: JobKind, now: number, masker = new Masker()): Assessment {
  const judged = withInnerJobs(judge(snapshot, kind, now, masker), (share, own) => judge(share, own, now, masker))
  return snapshot.supervision ? acrossAttempts(judged, snapshot.supervision) : judged
}

function judge(unmasked: Snapshot, kind: JobKind, now: number, masker: Masker): Assessment {
  const snapshot = masker.snapshot(unmasked)
  const wants: Wants = {queries: [], logs: [], progress: [], verdictLogs: []}
  const first = withSuccessChecked(situationOf(snapshot, kind, now, wants))
  wants.verdictLogs = verdictLogsOf(first)
  const found = inViewOfPeers(
    first,
    RULES.flatMap((rule) => rule(first)),
  )
  // Some controllers refuse a job with an event and no status. That ends it all the same.
  const isRefused =
    first.phase !== 'Terminating' &&
    found.some(({code, severity}) => code === 'validation-failed' && severity === 'error')
  const situation: Situation = isRefused && first.phase !== 'Succeeded' ? {...first, phase: 'Failed'} : first
  const {phase, status, admission, roles, ranks} = situation

  // What a job failed of needs no more time to be sure.
  const due = found.filter((each) => isDue(each, now) || (isFinal(phase) && isError(each)))
  const notes = isFinal(phase) ? [] : found.filter((each) => !isDue(each, now) && isShownEarly(each)).map(asNote)
  const aboutVerdict = situation.disproof ? disprovedSuccess(situation, due) : unexplainedFailure(situation, due)
  const remarks = remarksOn(situation, (text) => masker.quote(text))
  const known = [...due, ...notes, ...aboutVerdict, ...warningEvents(situation, found, remarks)]
  const told = withNearestRefusal(situation, [...starting(situation, known), ...known].sort(byWeight), remarks)
  const prospect = prospectOf(situation, [...due, ...told.filter(isError)])
  const ranked = told.map((each) => masker.quotes(inLineWith(prospect, situation, each))).sort(byWeight)
  const diagnoses = withNextStep(situation, withUsefulOffers(situation, [...insideFindings(situation), ...ranked]))
  const sinceResumed = {...situation, ranks: presentRanks(situation)}
  const startedAt = firstStartOf(sinceResumed)
  const endedAt = isFinal(phase) ? (parseTime(status.since) ?? ranked[0]?.happenedAt) : undefined
  const admittedAt = admission?.state === 'admitted' ? parseTime(admission.since) : undefined
  const counts = countRoles(
    roles,
    sinceResumed.ranks,
    ranks.length > 0 || podsAreKnown(snapshot) ? undefined : status.counters,
  )
  const ready = readinessOf(sinceResumed, counts)
  const {job} = snapshot
  const accelerators = acceleratorsOf(situation)
  const hasProgress = phase === 'Running' || phase === 'Succeeded'
  const progress = hasProgress ? progressReport(situation.progress, now) : null
  if (hasProgress) wants.progress = tellingLogs(situation.progress)

  return {
    // Masking serves the words. A dump needs the tracker's own log tails, which may still grow.
    situation: {...situation, snapshot: unmasked},
    diagnoses,
    prospect,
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
      failure: phase === 'Failed' ? (ranked[0]?.failure ?? 'unknown') : null,
      summary: summaryOf(sinceResumed, diagnoses.toSorted(bySeverity), ready, progress),
      user: submitterOf(job),
      queue: admission?.queue ?? null,
      gpus: gpusIn(accelerators),
      accelerators,
      createdAt: job.metadata.creationTimestamp ?? null,
      admittedAt: timeOrNull(admittedAt),
      startedAt: timeOrNull(startedAt),
      endedAt: timeOrNull(endedAt),
      conditions: conditionsOf(situation),
      roles: counts,
      pods: ranks.map((rank) =>
        snapshot.reader?.showsLogTimes
          ? {...podReport(rank), lastLogAt: logAtHand(snapshot, outputOf(rank))?.at(-1)?.time ?? null}
          : podReport(rank),
      ),
      findings: diagnoses.map(toFinding),
      statements: statementReports(situation, remarks, diagnoses),
      timeline: timelineOf(situation, diagnoses, {admittedAt, startedAt, endedAt}),
      progress,
      ...insideReports(situation),
    },
  }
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
  const lost = ranks.filter((rank) => kept.has(rank.role) && hasFailedPod(rank))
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
