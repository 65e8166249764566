import {ClusterError} from '../../cluster/errors'
import {finding} from '../../contract/findings'
import {type Order, sortedBy} from '../../history/figures'
import type {RunSummary} from '../../history/record'
import {kindAsJob} from '../../kinds/registry'
import {satisfies} from '../../kubernetes/label-selector'
import {readSummary, removeRuns, type StoredRun, storedRuns} from '../../store/history'
import {count, quoted} from '../../text/phrases'
import {parseTime} from '../../text/time'
import type {JobReference} from '../find/job-references'
import type {Session} from '../session/session'

export interface RunChoice {
  references: JobReference[]
  selector?: string
  /** Results, or the phases that runs with no known ending were last seen in. */
  phases?: string[]
  sinceMs?: number
  order?: Order
}

/** Absent parts match every run. */
export interface RunScope {
  server?: string
  namespace?: string
}

/** It reads the kubeconfig, and sends nothing. */
export async function scopeOf(session: Session, allNamespaces: boolean): Promise<RunScope> {
  const {server, namespace} = await session.cluster()
  return {server, namespace: allNamespaces ? undefined : (session.namespace ?? namespace)}
}

/** On a machine that has no cluster set up any more, the history is still worth showing. */
export async function scopeToShow(session: Session, allNamespaces: boolean): Promise<RunScope> {
  return scopeOf(session, allNamespaces).catch((error: unknown) => {
    if (!(error instanceof ClusterError) || session.connectionFlags.length > 0) throw error
    session.reporter.say('No cluster is chosen, so these are the runs of every cluster.')
    return {namespace: session.namespace}
  })
}

/** The newest first, unless an order is given. */
export function listRuns(
  session: Session,
  scope: RunScope,
  {references, selector, phases, sinceMs, order}: RunChoice,
): RunSummary[] {
  const isChosen = ({name, run, ...report}: RunSummary): boolean =>
    (references.length === 0 ||
      references.some((each) => each.name === name && (!each.kind || each.kind.id === kindAsJob(report)?.id))) &&
    (!selector || satisfies(run.labels, selector)) &&
    (!phases || phases.includes(run.result) || (run.result === 'unknown' && phases.includes(run.lastPhase))) &&
    (sinceMs === undefined || (parseTime(run.lastSeenAt) ?? 0) >= Date.now() - sinceMs)
  const madeAt = ({files}: StoredRun): number => Math.min(...files.map(({savedAt}) => savedAt))
  const runs = runsIn(session, scope)
    .filter(({summary}) => isChosen(summary))
    .map(({summary, stored}) => ({summary, created: parseTime(summary.createdAt) ?? 0, saved: madeAt(stored)}))
    .sort((a, b) => b.created - a.created || b.saved - a.saved)
    .map(({summary}) => summary)
  const isNamed = ({run}: RunSummary): boolean =>
    Object.keys({...run.metrics, ...run.parameters}).some((name) => name.toLowerCase() === order?.key.toLowerCase())
  if (order && runs.length > 0 && !runs.some(isNamed))
    session.ledger.add(
      finding('usage', `None of these runs has a metric or a parameter named ${quoted(order.key)}.`, {
        severity: 'warning',
      }),
    )
  return order ? sortedBy(runs, ({run}) => run, order) : runs
}

/** Returns how many went. */
export async function clearRuns(session: Session, scope: RunScope): Promise<number> {
  const isWhole = scope.server === undefined && scope.namespace === undefined
  const chosen = isWhole ? undefined : runsIn(session, scope).map(({stored}) => stored)
  const {length} = chosen ?? storedRuns()
  await removeRuns(chosen)
  return length
}

function runsIn({ledger}: Session, {server, namespace}: RunScope): {stored: StoredRun; summary: RunSummary}[] {
  const all = storedRuns()
  const read = all.flatMap((stored) => {
    const summary = readSummary(stored)
    return summary ? {stored, summary} : []
  })
  const message = `${count(all.length - read.length, 'run is', 'runs are')} left out: damaged, or saved by a newer trainctl.`
  if (read.length < all.length) ledger.add(finding('local-error', message, {severity: 'warning'}))
  return read.filter(
    ({summary}) =>
      (server ?? summary.run.server) === summary.run.server && (namespace ?? summary.namespace) === summary.namespace,
  )
}
