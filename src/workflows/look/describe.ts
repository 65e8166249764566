import type {Cluster} from '../../cluster/cluster'
import {readLogTail} from '../../cluster/pods/log-tail'
import type {Assessment} from '../../lifecycle/assess'
import {noteLastLogs} from '../../lifecycle/last-logs'
import {findJobs, type Targets} from '../find/find-jobs'
import {mapInParallel} from '../session/concurrency'
import type {Session} from '../session/session'
import {inspectJobs} from '../session/tracking'

export interface Description {
  assessments: Assessment[]
  /** Where the facts are from, for the heading. */
  source: string
}

/** Each costs a request. */
const MOST_LAST_LINES = 256
const LOG_DEADLINE_MS = 4000

export async function describe(session: Session, targets: Targets, wide: boolean): Promise<Description> {
  const jobs = await findJobs(session, targets, 'show')
  const cluster = await session.cluster()
  const assessments = await inspectJobs(session, jobs, 'full')
  if (wide)
    for (const [place, each] of assessments.entries())
      assessments[place] = noteLastLogs(each, await lastLogTimes(cluster, each))
  return {assessments, source: `context ${cluster.context}`}
}

async function lastLogTimes(
  cluster: Cluster,
  {report, situation}: Assessment,
): Promise<Map<string, string | undefined>> {
  const started = situation.ranks
    .filter(({status, deleted}) => !deleted && (status?.state?.running ?? status?.state?.terminated))
    .slice(0, MOST_LAST_LINES)
  const giveUpAt = performance.now() + 3 * LOG_DEADLINE_MS
  const times = await mapInParallel(
    started,
    async ({pod, container: training, logContainer: container = training}): Promise<[string, string | undefined]> => {
      const address = {namespace: report.namespace, pod: pod.metadata.name, container}
      const lines =
        performance.now() > giveUpAt
          ? []
          : await readLogTail(cluster, address, {tailLines: 1, signal: AbortSignal.timeout(LOG_DEADLINE_MS)}).catch(
              () => [],
            )
      return [pod.metadata.name, lines.at(-1)?.time]
    },
  )
  return new Map(times)
}
