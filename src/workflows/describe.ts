import type {Cluster} from '../cluster/cluster'
import {readLogTail} from '../cluster/log-follower'
import type {Assessment} from '../lifecycle/assess'
import {inspect} from '../observe/inspect'
import {mapInParallel} from './concurrency'
import {findJobs, type Targets} from './find-jobs'
import type {Session} from './session'

export interface Description {
  assessments: Assessment[]
  /** Where the facts are from, for the heading. */
  source: string
}

/** Each costs a request. */
const MOST_LAST_LINES = 256
const LOG_DEADLINE_MS = 4000

export async function describe(session: Session, targets: Targets, wide: boolean): Promise<Description> {
  const jobs = await findJobs(session, targets)
  const cluster = await session.cluster()
  const assessments = await inspect(cluster, jobs, {connectionFlags: session.connectionFlags, depth: 'full'})
  if (wide) for (const assessment of assessments) await addLastLogTimes(cluster, assessment)
  return {assessments, source: `context ${cluster.context}`}
}

async function addLastLogTimes(cluster: Cluster, {report, situation}: Assessment): Promise<void> {
  const started = situation.ranks
    .filter(({status}) => status?.state?.running ?? status?.state?.terminated)
    .slice(0, MOST_LAST_LINES)
  const giveUpAt = Date.now() + 3 * LOG_DEADLINE_MS
  const times = await mapInParallel(started, async ({pod, container}): Promise<[string, string | undefined]> => {
    const address = {namespace: report.namespace, pod: pod.metadata.name, container}
    const lines =
      Date.now() > giveUpAt
        ? []
        : await readLogTail(cluster, address, {tailLines: 1, signal: AbortSignal.timeout(LOG_DEADLINE_MS)}).catch(
            () => [],
          )
    return [pod.metadata.name, lines.at(-1)?.time]
  })
  const byPod = new Map(times)
  for (const pod of report.pods) pod.lastLogAt = byPod.get(pod.name) ?? null
}
