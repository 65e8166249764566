import {listOf} from '../base/phrases'
import {parseTime} from '../base/time'
import {EXIT} from '../contract/exit-codes'
import {bySeverity, type Finding, finding} from '../contract/findings'
import {hintOf} from '../contract/hints'
import type {AttemptReport} from '../contract/result'
import {kindAndName} from '../kinds/kind-names'
import {gpusIn} from '../kube/api/accelerators'
import {createdAt, namespaceOf, uidOf} from '../kube/api/metadata'
import {attemptNumber, type JobRecord, type Supervision} from '../supervision/record'
import type {Assessment} from './assess'
import {attemptReport, whySpent} from './attempt-report'
import {isFinal} from './phase'
import {type Diagnosis, toFinding} from './situation'

type Report = Assessment['report']

/** Turns the judgement of one attempt into that of the job, by what its record says came before and will follow. */
export function acrossAttempts(assessment: Assessment, supervision: Supervision): Assessment {
  const {record, holder, whyDown} = supervision
  const {supervisor: name, after, ending, accelerators} = record
  // Until an attempt is made, the record stands in for it.
  const isMade = assessment.report.uid !== uidOf(holder)
  const judged = isMade ? made(asRecorded(assessment, record), supervision) : unmade(assessment, supervision)
  const working = whyDown ? 'down' : 'working'
  return changed(withFindings(judged, [...lastWords(judged, record), ...unsupervised(judged, supervision)]), {
    ...(assessment.situation.snapshot.gone || !isMade ? {accelerators, gpus: gpusIn(accelerators)} : {}),
    ...(name && {supervisor: {name, state: ending ? 'ended' : working}}),
    ...(after.length > 0 && {after: after.map(kindAndName)}),
  })
}

/** When the job's first attempt was made. */
export function firstMadeAt({report, situation: {snapshot}}: Assessment): number {
  const [first] = report.attempts ?? []
  if (!snapshot.supervision || !first) return createdAt(snapshot.job)
  return (first.number === 1 ? parseTime(first.createdAt) : undefined) ?? createdAt(snapshot.supervision.holder)
}

/** The last attempt is spent, and the supervisor is about to make the next. */
export function isBetweenAttempts({report, situation: {snapshot}}: Assessment): boolean {
  const {retry} = snapshot.supervision?.record ?? {}
  return report.phase === 'Restarting' && retry?.due !== undefined && retry.spent.at(-1)?.uid === report.uid
}

function changed(assessment: Assessment, report: Partial<Report>): Assessment {
  return {...assessment, report: {...assessment.report, ...report}}
}

/** A record keeps no headlines. That of the cause is the summary. */
function toldAs(assessment: Assessment, findings: Finding[], summary: string): Assessment {
  const diagnoses = findings.map((each, place) => ({...each, headline: place === 0 ? summary : each.message}))
  return changed({...assessment, diagnoses}, {findings, summary})
}

function withFindings(assessment: Assessment, more: Diagnosis[]): Assessment {
  if (more.length === 0) return assessment
  const findings = [...assessment.report.findings, ...more.map(toFinding)].sort(bySeverity)
  return changed({...assessment, diagnoses: [...assessment.diagnoses, ...more].sort(bySeverity)}, {findings})
}

function recordedAs({retry, ending}: JobRecord, uid: string): AttemptReport | undefined {
  return [ending?.last, ...retry.spent].find((each) => each?.uid === uid)
}

/** The supervisor saw the end with all its evidence, which a later look may have lost. */
function asRecorded(assessment: Assessment, record: JobRecord): Assessment {
  const {report, situation} = assessment
  const recorded = recordedAs(record, report.uid)
  if (!recorded) return assessment
  const {createdAt, startedAt, endedAt, phase, failure, findings, summary, progress} = recorded
  const ending = recorded === record.ending?.last ? record.ending : undefined
  const isAlike = phase === report.phase && summary === report.summary
  const told = changed(isAlike ? assessment : toldAs(assessment, findings, summary), {createdAt, startedAt, endedAt})
  const failed = (verdict: number): Assessment =>
    changed(
      {...told, verdict},
      {phase: 'Failed', failure: failure ?? 'unknown', endedAt: endedAt ?? ending?.at ?? null, progress: null},
    )
  if (phase === 'Succeeded')
    return changed({...told, verdict: EXIT.done}, {phase, failure, progress: report.progress ?? progress})
  if (phase === 'Failed') {
    const isTrusted = situation.snapshot.trustsController && report.phase === 'Succeeded'
    return isTrusted
      ? assessment
      : failed(ending?.exitCode === EXIT.invalid ? EXIT.invalid : assessment.verdict || EXIT.jobFailed)
  }
  // Of an attempt that had not ended and is still there, the present look knows more.
  if (!situation.snapshot.gone || isFinal(report.phase)) return assessment
  // A limit has ended the wait and a cleanup has followed, so no other verdict will come.
  if (ending?.isMeantToGo && ending.exitCode !== EXIT.done)
    return changed(failed(ending.exitCode), {summary: [ending.note, summary].filter(Boolean).join('; ')})
  return changed(told, {summary: report.summary})
}

function made(assessment: Assessment, {record, whyDown}: Supervision): Assessment {
  const {report} = assessment
  const {spent, due} = record.retry
  const last = spent.find(({uid}) => uid === report.uid)
  if (!last) {
    const recorded = recordedAs(record, report.uid)
    const present = attemptReport(assessment, recorded?.number ?? attemptNumber(record))
    // A finished attempt's last step may be in a log that has gone.
    const progress = (isFinal(report.phase) && recorded?.progress) || present.progress || recorded?.progress || null
    return changed(assessment, {attempts: [...spent, {...present, progress}]})
  }
  if (!due || whyDown || record.ending || last !== spent.at(-1)) return changed(assessment, {attempts: spent})
  const summary = `${whySpent(last)}; attempt ${attemptNumber(record)} of ${record.mostAttempts} follows`
  const between = {
    ...toldAs(assessment, last.findings, whySpent(last)),
    verdict: undefined,
    phaseSince: parseTime(last.endedAt),
  }
  return changed(between, {attempts: spent, summary, phase: 'Restarting', failure: null, endedAt: null, progress: null})
}

function unmade(assessment: Assessment, {record: {ending, after, maxParallel}, holder}: Supervision): Assessment {
  const open = after.filter(({hasSucceeded}) => !hasSucceeded)
  const names = listOf(open.map(({name}) => name))
  const looks = open
    .slice(0, 3)
    .map((each) => ({verb: 'describe', job: kindAndName(each), namespace: namespaceOf(holder)}))
  const waiting = finding('waiting-for-job', `It is made once ${names} ${open[1] ? 'have' : 'has'} succeeded.`, {
    hint: hintOf(`To see how far ${open[1] ? 'they are' : 'that is'}:`, ...looks),
  })
  const inTurn = maxParallel ? `waits its turn, ${maxParallel} at a time` : 'is being made'
  const told = ending
    ? toldAs(assessment, ending.findings, ending.note ?? 'it was never made')
    : toldAs(assessment, names ? [waiting] : [], names ? `starts after ${names}` : inTurn)
  return changed(
    {...told, verdict: ending?.exitCode, phaseSince: createdAt(holder), ready: {up: 0, of: 0}},
    {
      phase: ending ? 'Failed' : 'Waiting',
      failure: ending ? 'unknown' : null,
      endedAt: ending?.at ?? null,
      roles: [],
      conditions: [],
      timeline: [],
    },
  )
}

/** What the supervisor said as it ended, such as why no next attempt was made. A job that has gone on since is past that. */
function lastWords({report}: Assessment, {ending}: JobRecord): Diagnosis[] {
  const isTold = ({code, message}: Finding): boolean =>
    report.findings.some((each) => each.code === code && each.message === message)
  const holds = report.phase === 'Failed' || report.phase === ending?.last?.phase
  return (holds ? (ending?.findings ?? []) : [])
    .filter((each) => !isTold(each))
    .map((each) => ({...each, headline: each.message}))
}

function unsupervised({report}: Assessment, supervision: Supervision): Diagnosis[] {
  const {ending, stage} = supervision.record
  // Its cleanup is still to come.
  const isAtWork = ending?.isMeantToGo && stage !== 'ended'
  const hasEndedEarly = ending && !isAtWork && !isFinal(report.phase) && report.phase !== 'Terminating'
  const why = hasEndedEarly
    ? `its supervisor has ended (${ending.note ?? `exit ${ending.exitCode}`})`
    : supervision.whyDown
  // A job that has succeeded has no more need of one.
  return why && report.phase !== 'Succeeded'
    ? [{...unsupervisedFinding(supervision, why, 'The job'), headline: why}]
    : []
}

/** It offers a look at the supervisor where the reason names one. */
export function unsupervisedFinding(
  {record: {supervisor}, holder}: Supervision,
  why: string,
  subject: string,
): Finding {
  const job = `job/${supervisor}`
  const hint = why.includes(job)
    ? hintOf('To see what holds it:', {verb: 'describe', job, namespace: namespaceOf(holder)})
    : undefined
  return finding('unsupervised', `${subject} is unsupervised: ${why}.`, {hint})
}
