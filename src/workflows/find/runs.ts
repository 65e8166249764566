import {localError, notFoundError, usageError} from '../../contract/command-error'
import {hintOf} from '../../contract/hints'
import {type RunEvidence, type RunSummary, shownReport} from '../../history/record'
import type {JobKind} from '../../kinds/job-kind'
import {kindAsJob} from '../../kinds/registry'
import {uidOf} from '../../kubernetes/metadata'
import {type Assessment, assess} from '../../lifecycle/assess'
import {withOffersForRun} from '../../lifecycle/offers'
import {readEvidence, readSummary, type StoredRun, storedRuns} from '../../store/history'
import {listOf, quoted} from '../../text/phrases'
import {parseTime} from '../../text/time'
import type {Session} from '../session/session'
import type {JobReference} from './job-references'

const MOST_NOTED = 20

export interface OpenedRun {
  summary: RunSummary
  evidence: RunEvidence
  kind: JobKind
}

/** By the start of its UID, in any cluster and namespace. */
export function openRun(id: string, which: 'best' | 'first' = 'best'): OpenedRun {
  const all = hintOf('To see the runs:', 'trainctl history')
  if (!/^[\da-f-]+$/i.test(id)) throw usageError(`--run takes the ID of a run, and ${quoted(id)} is none.`, all)
  const [run, ...others] = storedRuns().filter(({uid}) => uid.startsWith(id.toLowerCase()))
  if (!run) throw notFoundError(`The history has no run ${id}.`, all)
  if (others.length > 0)
    throw usageError(
      `${others.length + 1} runs start with ${id}: ${listOf([run, ...others].map(({uid}) => uid.slice(0, 13)))}.`,
      'Give more of the ID.',
    )
  const [summary, evidence] = [readSummary(run), readEvidence(run, which)]
  const kind = evidence && kindAsJob(evidence.snapshot.job)
  if (summary && evidence && kind) return {summary, evidence, kind}
  throw localError(`Run ${id} is damaged, or was saved by a newer trainctl.`, 'Try the newest trainctl that you have.')
}

/** The run as it was judged then. A snapshot that was cut to size could be judged differently now. */
export function assessmentOf({summary, evidence: {report, headlines, snapshot}, kind}: OpenedRun): Assessment {
  const {run} = summary
  const judged = assess(snapshot, kind, parseTime(run.lastSeenAt) ?? 0)
  const findings = report.findings.map((each) => withOffersForRun(run.id, each))
  return {
    ...judged,
    report: {...report, uid: summary.uid, phase: run.lastPhase, findings, run},
    diagnoses: findings.map((each, place) => ({...each, headline: '', ...headlines[place]})),
  }
}

/** Puts a job in the result. Of a run from the history, it says where the ending was not seen. */
export function recordLook({ledger, reporter}: Session, {report}: Assessment): void {
  const {run} = report
  ledger.record({report: run ? shownReport(report, run) : report, line: report.summary})
  if (run?.result === 'unknown')
    reporter.say(`How run ${run.id} ended is unknown. This is the last that trainctl saw of it.`)
  if (run?.result === 'Deleted') reporter.say(`Run ${run.id} was deleted before it ended. This is how it stood then.`)
}

/** An ended job, with the pods and logs that the history has and the cluster no longer does. */
export function withRemovedPods(session: Session, live: Assessment): Assessment {
  const {snapshot, kind, now} = live.situation
  if (live.verdict === undefined) return live
  const stored = readableRuns(session).find(({uid, hasLogs}) => uid === live.report.uid && hasLogs)
  const saved = stored && readEvidence(stored, 'best')?.snapshot
  const present = new Set([...snapshot.pods, ...snapshot.events].map(uidOf))
  const deletedPods = [...(saved?.pods ?? []), ...(saved?.deletedPods ?? [])].filter((pod) => !present.has(uidOf(pod)))
  if (!saved || deletedPods.length === 0) return live
  const events = [...saved.events.filter((event) => !present.has(uidOf(event))), ...snapshot.events]
  const merged = {...snapshot, deletedPods, events, isRecalled: true, logs: {...saved.logs, ...snapshot.logs}}
  return assess(merged, kind, now, session.connectionFlags)
}

/** Gives an ending to runs that the history knows and had none for. A few at a time, to keep a long list quick. */
export function noteEndings(session: Session, assessments: Assessment[]): void {
  const ended = assessments.filter(({verdict}) => verdict !== undefined)
  const open = new Set(
    ended.length > 0 ? readableRuns(session).flatMap(({uid, hasEnded}) => (hasEnded ? [] : uid)) : [],
  )
  for (const assessment of ended.filter(({report}) => open.has(report.uid)).slice(0, MOST_NOTED))
    void session.history.record({assessment})
}

/** The newest run of a job that no longer exists. */
export async function lastRunOf(
  session: Session,
  {name, kind, namespace}: JobReference,
): Promise<RunSummary | undefined> {
  const cluster = await session.cluster()
  for (const run of readableRuns(session).toReversed()) {
    const summary = readSummary(run)
    const isThere = summary?.run.server === cluster.server && summary.namespace === (namespace ?? cluster.namespace)
    if (isThere && summary.name === name && (!kind || kindAsJob(summary)?.id === kind.id)) return summary
  }
  return undefined
}

const listings = new WeakMap<Session, StoredRun[]>()

/** Listed once, for a command that was not asked about the history and must not fail of it. */
export function readableRuns(session: Session): StoredRun[] {
  try {
    const runs = listings.get(session) ?? (session.history.isOn ? storedRuns() : [])
    listings.set(session, runs)
    return runs
  } catch {
    return []
  }
}
