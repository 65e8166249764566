import {groupsOf} from '../../base/groups'
import {compareNaturally, count, quoted} from '../../base/phrases'
import {shellLine} from '../../base/shell'
import {didYouMean, nearest} from '../../base/suggestions'
import {parseTime} from '../../base/time'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {isNamedIn, type Order, sortedBy, unrankedNote} from '../../history/figures'
import type {RunSummary} from '../../history/record'
import {readSummary, removeRuns, storedRuns} from '../../history/store'
import {SWEEP_LABEL} from '../../kinds/sweep-marks'
import {satisfies} from '../../kube/api/label-selector'
import type {Cluster} from '../../kube/client/cluster'
import {ClusterError} from '../../kube/client/errors'
import type {JobReference} from '../find/job-references'
import {ranIn} from '../find/same-cluster'
import {withKeptRuns} from '../session/recall'
import type {Session} from '../session/session'
import {completeRuns, type ListedRun} from './complete'
import {recallSupervised} from './supervised'

interface RunChoice {
  references: JobReference[]
  selector?: string
  /** Results, or the phases that runs with no known ending were last seen in. */
  phases?: string[]
  sinceMs?: number
  order?: Order
}

/** Absent parts match every run. */
export interface RunScope {
  cluster?: Cluster
  namespace?: string
}

/** It reads the kubeconfig, and sends nothing. */
export async function scopeOf(session: Session, allNamespaces: boolean): Promise<RunScope> {
  const cluster = await session.cluster()
  return {cluster, namespace: allNamespaces ? undefined : (session.namespace ?? cluster.namespace)}
}

/** On a machine that has no cluster set up any more, the history is still worth showing. */
export async function scopeToShow(session: Session, allNamespaces: boolean): Promise<RunScope> {
  return scopeOf(session, allNamespaces).catch((error: unknown) => {
    if (!(error instanceof ClusterError) || session.isClusterChosen) throw error
    session.say('No cluster is chosen, so these are the runs of every cluster.')
    return {namespace: session.namespace}
  })
}

export interface HistoryRequest {
  scope: RunScope
  choice: RunChoice
  isPlotted?: boolean
}

/** The newest first, unless an order is given. The cluster is asked for what the record lacks. */
export async function listRuns(
  session: Session,
  {scope, choice, isPlotted = false}: HistoryRequest,
): Promise<ListedRun[]> {
  const {order, references, selector} = choice
  const allNamespaces = scope.cluster !== undefined && scope.namespace === undefined
  const answers = await recallSupervised(session, {references, selector, allNamespaces})
  const known = newestFirst(runsOfJobs(session, scope, choice))
  // What is learnt may change a run's result, so that is no reason yet to leave one out.
  const phases = answers ? await completeRuns(session, known, isPlotted || order !== undefined) : undefined
  const runs = (phases ? newestFirst(runsOfJobs(session, scope, choice)) : known)
    .filter(endsAsChosen(choice))
    .map((run) => ({...run, livePhase: phases?.get(run.stored.uid)}))
  if (!order) return runs
  tellUnranked(session, runs, order)
  return sortedBy(runs, ({summary}) => summary.run, order)
}

/** Within one second the order of saving decides. A sweep's jobs are made side by side, so their names decide instead. */
function newestFirst(runs: ListedRun[]): ListedRun[] {
  const dated = runs.map((run) => ({
    run,
    created: parseTime(run.summary.createdAt) ?? 0,
    saved: Math.min(...run.stored.files.map(({savedAt}) => savedAt)),
  }))
  dated.sort((a, b) => b.created - a.created || b.saved - a.saved)
  return groupsOf(dated, ({created, run: {summary}}) => `${created} ${summary.run.labels[SWEEP_LABEL] ?? summary.uid}`)
    .flatMap((batch) => batch.sort((a, b) => compareNaturally(b.run.summary.name, a.run.summary.name)))
    .map(({run}) => run)
}

function tellUnranked(session: Session, runs: ListedRun[], order: Order): void {
  const figures = runs.map(({summary: {name, run}}) => ({...run, name: `${name} (${run.id})`}))
  const note = unrankedNote(figures, order)
  if (!note) return
  const names = [...new Set(figures.flatMap(({metrics, parameters}) => Object.keys({...metrics, ...parameters})))]
  const isNamed = isNamedIn(figures, order)
  const message = isNamed ? note : `None of these runs has a metric or a parameter named ${quoted(order.key)}.`
  const unread = runs.find(({stored}) => !stored.isSettled && !stored.hasLogs)?.summary
  const look = unread && shellLine('trainctl', 'describe', unread.name, '-n', unread.namespace)
  const meant = isNamed ? undefined : nearest(order.key, names)
  const hint = didYouMean(meant) || (look && hintOf('While a job exists, a look at it fills in its figures:', look))
  session.tell(finding('nothing-matched', message, {severity: 'warning', hint}))
}

/** Removes what `listRuns` gives, and returns how many went. With no limit at all, damaged runs go too. */
export async function clearRuns(session: Session, {scope, choice}: HistoryRequest): Promise<number> {
  const {references, selector, phases, sinceMs} = choice
  const limits = [scope.cluster, scope.namespace, references[0], selector, phases, sinceMs]
  const isWhole = limits.every((limit) => limit === undefined)
  const chosen = isWhole
    ? undefined
    : runsOfJobs(session, scope, choice)
        .filter(endsAsChosen(choice))
        .map(({stored}) => stored)
  const {length} = chosen ?? storedRuns()
  await removeRuns(chosen)
  return length
}

function endsAsChosen({phases, sinceMs}: RunChoice): (run: ListedRun) => boolean {
  return ({summary: {run, endedAt}}) =>
    (!phases || phases.includes(run.result) || (run.result === 'unknown' && phases.includes(run.lastPhase))) &&
    (sinceMs === undefined || (parseTime(endedAt ?? run.lastSeenAt) ?? 0) >= Date.now() - sinceMs)
}

function runsOfJobs(session: Session, {cluster, namespace}: RunScope, {references, selector}: RunChoice): ListedRun[] {
  const isChosen = ({name, run, ...report}: RunSummary): boolean =>
    (!cluster || ranIn(cluster, run)) &&
    (namespace === undefined || namespace === report.namespace) &&
    (references.length === 0 ||
      references.some(
        (each) => each.name === name && (!each.kind || each.kind.id === session.kinds.asJob(report)?.id),
      )) &&
    (!selector || satisfies(run.labels, selector))
  const all = withKeptRuns(session, storedRuns())
  const read = all.flatMap((stored) => {
    const summary = readSummary(stored)
    return summary ? {stored, summary} : []
  })
  const message = `${count(all.length - read.length, 'run is', 'runs are')} left out: damaged, or saved by a newer trainctl.`
  if (read.length < all.length) session.tell(finding('local-error', message, {severity: 'warning'}))
  return read.filter(({summary}) => isChosen(summary))
}
