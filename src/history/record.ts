import {shorten} from '../base/phrases'
import {formatTime, parseTime} from '../base/time'
import type {CurvePoint} from '../contract/curves'
import type {CurveReport, RunOrigin, RunReport} from '../contract/history'
import type {JobReport} from '../contract/result'
import type {Assessment} from '../diagnose/assess'
import {totalOf} from '../kube/api/amounts'
import {valueAt} from '../kube/api/fields'
import {uidOf} from '../kube/api/metadata'
import type {FieldPath, KubeObject, Pod} from '../kube/api/objects'
import {isKind, NODE, SERVICE} from '../kube/api/resources'
import {leavesOf} from '../manifest/field-path'
import {type Masker, maskCredentials} from '../masking'
import type {Snapshot} from '../snapshot/snapshot'
import {lastMetricsOf, parametersOf} from './figures'

const ID_LENGTH = 8

export const MOST = {pods: 32, parts: 16, events: 100, logs: 16, lines: 200, columns: 500, findings: 20}

export type Limits = typeof MOST

/** What a list of runs needs. Its report has no pods, conditions or timeline, and only the first finding. */
export type RunSummary = JobReport & {uid: string; run: RunReport}

/** The rest of what is kept of a run. */
export interface RunEvidence {
  report: JobReport
  /** For each of the report's findings. */
  headlines: {headline: string; consequence?: boolean}[]
  snapshot: Snapshot
  /** The Services that the job owned. */
  services: KubeObject[]
  /** `Secret/name` of what else it owned. */
  lost: string[]
  /** The fields of the job that masking has changed. */
  masked: FieldPath[]
}

export interface RunRecord {
  summary: RunSummary
  evidence: RunEvidence
}

export type Where = Pick<RunReport, 'server' | 'context' | 'clusterId'>

export interface RunUpdate {
  assessment: Assessment
  attempt?: number
  /** trainctl has just deleted it. */
  isDeleted?: boolean
  /** Only the command that made the job knows this. */
  origin?: RunOrigin
  owned?: KubeObject[]
}

/** One look at a job as it is stored: masked, and cut to a bounded size. */
export function recordOf(update: RunUpdate, where: Where, masker: Masker): RunRecord {
  const {assessment, owned = []} = update
  const {snapshot} = assessment.situation
  const kept = bounded(snapshot, assessment.report.findings[0]?.pod)
  for (const object of [kept.job, ...kept.parts, ...kept.pods, ...kept.deletedPods]) masker.learn(object)
  // The values of the job's Secrets are not known here, so what only looks like a credential goes too.
  const masked = <T>(value: T): T =>
    JSON.parse(JSON.stringify(masker.data(value)), (_, each) =>
      typeof each === 'string' ? maskCredentials(each) : each,
    )
  const objects = withMaskedObjects(kept, masker)
  const {job} = objects
  const names = new Set([...kept.pods, ...kept.deletedPods].map(({metadata}) => metadata.name))
  const report = masked({
    ...assessment.report,
    // A run is one attempt, and what is said of the others would soon be out of date.
    attempts: undefined,
    supervisor: undefined,
    pods: assessment.report.pods.filter(({name}) => names.has(name)),
    findings: assessment.report.findings.slice(0, MOST.findings),
  })
  const run = runReportOf(update, where, job)
  return {
    summary: {
      ...report,
      pods: [],
      conditions: [],
      timeline: [],
      stacks: undefined,
      statements: undefined,
      findings: report.findings.slice(0, 1),
      run: {...run, overrides: masked(run.overrides)},
    },
    evidence: {
      report,
      headlines: masked(
        assessment.diagnoses.slice(0, MOST.findings).map(({headline, consequence}) => ({headline, consequence})),
      ),
      snapshot: {
        ...objects,
        logs: Object.fromEntries(
          Object.entries(masked(kept.logs)).map(([key, lines]) => [
            key,
            lines.map(({time, text}) => ({time, text: shorten(text, MOST.columns)})),
          ]),
        ),
      },
      services: owned.filter((each) => isKind(each, SERVICE)).map((each) => masker.object(each)),
      lost: owned.filter((each) => !isKind(each, SERVICE)).map(({kind, metadata}) => `${kind} ${metadata.name}`),
      masked: [...leavesOf(job)].flatMap(([path, value]) => (value === valueAt(kept.job, path) ? [] : [path])),
    },
  }
}

export function runIdOf({uid}: {uid: string}): string {
  return uid.slice(0, ID_LENGTH)
}

function runReportOf(
  {assessment, attempt = 1, isDeleted, origin}: RunUpdate,
  where: Where,
  job: KubeObject,
): RunReport {
  const {report, situation, verdict} = assessment
  const wasDeleted = isDeleted || situation.snapshot.gone !== undefined
  const judged = report.phase === 'Succeeded' ? 'Succeeded' : 'Failed'
  const unjudged = wasDeleted ? 'Deleted' : 'unknown'
  const result = verdict === undefined ? unjudged : judged
  const [created, started] = [parseTime(report.createdAt), parseTime(report.startedAt)]
  const ended = result === 'unknown' ? undefined : (parseTime(report.endedAt) ?? situation.now)
  const seconds = (from?: number, to?: number): number | null =>
    from === undefined || to === undefined ? null : Math.max(0, Math.round((to - from) / 1000))
  const runningSeconds = seconds(started, ended)
  return {
    id: runIdOf(report),
    ...where,
    result,
    lastPhase: report.phase,
    lastSeenAt: formatTime(situation.now),
    labels: job.metadata.labels ?? {},
    parameters: parametersOf(job, situation.kind, assessment),
    metrics: lastMetricsOf(assessment),
    queuedSeconds: seconds(created, started),
    runningSeconds,
    acceleratorHours: runningSeconds === null ? null : (runningSeconds / 3600) * totalOf(report.accelerators),
    attempt,
    ...(origin ?? {overrides: [], commit: null, dirty: null}),
  }
}

/** Keeps the pod that is to blame first, then those whose logs were read. It names each field, as a dump does. */
export function bounded(snapshot: Snapshot, blamed: string | undefined, most: Limits = MOST): Snapshot {
  const {job, declaration, parts, events, context, logs, sources, unserved, gone, sawFirst} = snapshot
  const quoted = new Set(Object.keys(logs).map((key) => key.split('/')[0]))
  const weight = (pod: Pod): number => 2 * Number(pod.metadata.name === blamed) + Number(quoted.has(uidOf(pod)))
  const pods = [...snapshot.pods, ...snapshot.deletedPods].sort((a, b) => weight(b) - weight(a)).slice(0, most.pods)
  const tails = pods.flatMap((pod) => Object.entries(logs).filter(([key]) => key.startsWith(`${uidOf(pod)}/`)))
  const isDeleted = (pod: Pod): boolean => snapshot.deletedPods.includes(pod)
  return {
    job,
    declaration,
    parts: parts.slice(0, most.parts),
    pods: pods.filter((pod) => !isDeleted(pod)),
    deletedPods: pods.filter(isDeleted),
    leftovers: [],
    events: events.slice(-most.events),
    context: context.filter(
      (each) => isKind(each, NODE) && pods.some(({spec}) => spec?.nodeName === each.metadata.name),
    ),
    logs: Object.fromEntries(tails.slice(0, most.logs).map(([key, lines]) => [key, lines.slice(-most.lines)])),
    sources,
    unserved,
    gone,
    sawFirst,
  }
}

/** Masks all but the logs. It names each field, so that a change to `Snapshot` cannot change a stored format unnoticed. */
export function withMaskedObjects(snapshot: Snapshot, masker: Masker): Snapshot {
  const {declaration, logs, sources, unserved, gone, sawFirst} = snapshot
  const all = <T extends KubeObject>(objects: T[]): T[] => objects.map((each) => masker.object(each))
  return {
    job: masker.object(snapshot.job),
    declaration,
    parts: all(snapshot.parts),
    pods: all(snapshot.pods),
    deletedPods: all(snapshot.deletedPods),
    leftovers: all(snapshot.leftovers),
    events: all(snapshot.events),
    context: all(snapshot.context),
    logs,
    sources,
    unserved,
    gone,
    sawFirst,
  }
}

/** Gives a report as `history` prints it. Where the end was not seen, the last phase is no verdict. */
export function shownReport(report: JobReport, run: RunReport): JobReport {
  if (run.result === 'Succeeded' || run.result === 'Failed') return {...report, run}
  const summary = run.result === 'Deleted' ? `deleted while ${run.lastPhase}` : `unknown; last seen ${run.lastPhase}`
  return {...report, phase: null, summary, run}
}

export function reportedCurve(metric: string, points: CurvePoint[]): CurveReport {
  return {
    metric,
    points: points.map(({step = null, epoch = null, time, value}) => ({
      step,
      epoch,
      time: time === undefined ? null : formatTime(time * 1000),
      value,
    })),
  }
}
