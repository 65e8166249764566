import {unlessAborted} from '../../base/cancellation'
import {atMost, mapInParallel} from '../../base/parallel'
import type {Phase} from '../../contract/result'
import type {RunSummary} from '../../history/record'
import {type StoredRun, saveCurves} from '../../history/store'
import type {Cluster} from '../../kube/client/cluster'
import type {LiveJob} from '../../observe/inspect'
import {JobTracker} from '../../observe/job-tracker'
import {Observer} from '../../observe/observer'
import {hasOutput} from '../../observe/pod-secrets'
import {ranIn} from '../find/same-cluster'
import type {Session} from '../session/session'
import {assessAgain, judgingOf} from '../session/tracking'
import {readFurtherBack} from './long-logs'

/** The cluster has this long for its first answer, which may need a token. */
export const FIRST_ANSWER_MS = 2000
/** After the first of these times only the tails of logs count, and after the second nothing more does. */
const [LONG_LOGS_MS, LIMIT_MS] = [4000, 6000]
const MOST_RUNS = 100
const MOST_LOGS = 16
/** The runs share this many lines of log. */
const [LINES_IN_ALL, FEWEST_LINES] = [60_000, 2000]

export interface ListedRun {
  stored: StoredRun
  summary: RunSummary
  /** The phase in which the cluster has just shown its job. */
  livePhase?: Phase
}

/**
 * Asks the cluster for what the record lacks of these runs, the first ones first. It never fails and never prompts.
 * An ending that has its logs lacks only what is further back in them, which matters where metrics are compared.
 * If the cluster answered, so that the record may have changed, it returns the phases of the jobs seen, by UID.
 */
export async function completeRuns(
  session: Session,
  runs: ListedRun[],
  comparesMetrics: boolean,
): Promise<Map<string, Phase> | undefined> {
  const unsettled = runs.filter(
    ({stored, summary}) =>
      !stored.isSettled && summary.run.result !== 'Deleted' && (comparesMetrics || !stored.hasLogs),
  )
  if (!session.history.isOn || unsettled.length === 0) return undefined
  const cluster = await session.unattended(LIMIT_MS).catch(() => undefined)
  if (!cluster) return undefined
  try {
    const open = unsettled.filter(({summary}) => ranIn(cluster, summary.run)).slice(0, MOST_RUNS)
    return await unlessAborted(complete(session, cluster, open, comparesMetrics), session.signal)
  } finally {
    cluster.close()
  }
}

async function complete(
  session: Session,
  cluster: Cluster,
  runs: ListedRun[],
  comparesMetrics: boolean,
): Promise<Map<string, Phase> | undefined> {
  const phases = new Map<string, Phase>()
  const patience = AbortSignal.timeout(LONG_LOGS_MS)
  const observer = new Observer(cluster, 'once', runs.length)
  const lines = Math.max(FEWEST_LINES, Math.ceil(LINES_IN_ALL / runs.length))
  let answer = (_: boolean): void => {}
  const answered = new Promise<boolean>((resolve) => {
    answer = resolve
  })
  const completeOne = async ({stored, summary}: ListedRun): Promise<void> => {
    const live = await jobOf(session, cluster, summary)
    answer(true)
    if (!live) {
      // Behind a doubtful URL, another cluster may have answered.
      if (cluster.identity.isCertain && summary.run.context === cluster.context)
        await saveCurves(stored.uid, {}, 'settled')
      return
    }
    const options = {...judgingOf(session), depth: 'full', progress: {logs: 'few'}, readsSecrets: false} as const
    const tracker = new JobTracker(observer, live.kind, live.job, options)
    tracker.deepen(MOST_LOGS)
    const look = await tracker.settle()
    // A job that goes on is asked about each time, which a plain list of runs should not wait for.
    const isWorthReading = comparesMetrics || look.verdict !== undefined
    const read = isWorthReading ? await readFurtherBack(cluster, look, lines, patience) : undefined
    if (read || hasOutput(look.situation.snapshot)) await session.secrets.readFor(cluster, look.situation)
    // A look that was cut short has holes, and could judge the job wrongly.
    if (cluster.signal.aborted) return
    phases.set(stored.uid, look.report.phase)
    // An ending with its logs was seen when the cluster knew more of it than now.
    if (!stored.hasLogs) session.emit({type: 'seen', assessment: look})
    await session.history.saved()
    const reach = read?.isWhole && look.verdict !== undefined ? 'settled' : 'midway'
    session.history.keepCurves(assessAgain(session, look, {curves: read?.curves}), reach)
  }
  const work = mapInParallel(runs, (run) => completeOne(run).catch(() => undefined)).then(() => answer(false))
  if (!(await atMost(FIRST_ANSWER_MS, answered))) return undefined
  await atMost(LIMIT_MS, work)
  await atMost(FIRST_ANSWER_MS, session.history.saved())
  return phases
}

/** `undefined` if the job is gone, or another has its name. */
async function jobOf(session: Session, cluster: Cluster, summary: RunSummary): Promise<LiveJob | undefined> {
  const kind = session.kinds.asJob(summary)
  if (!kind) throw new Error('Its kind is not declared')
  const type = await cluster.resolve(kind.group, kind.kind)
  const job = type && (await cluster.get(type, summary.namespace, summary.name))
  return job?.metadata.uid === summary.uid ? {kind, job} : undefined
}
