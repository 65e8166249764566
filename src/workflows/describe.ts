import type {Cluster} from '../cluster/cluster'
import {readLogTail} from '../cluster/log-follower'
import {finding} from '../contract/findings'
import type {Assessment} from '../lifecycle/assess'
import {quietRanks} from '../lifecycle/quiet-rank'
import {isUp} from '../lifecycle/ranks'
import {inspect} from '../observe/inspect'
import {parseTime} from '../text/time'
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

async function addLastLogTimes(cluster: Cluster, {report, situation, diagnoses}: Assessment): Promise<void> {
  const started = situation.ranks
    .filter(({status}) => status?.state?.running ?? status?.state?.terminated)
    .slice(0, MOST_LAST_LINES)
  const giveUpAt = Date.now() + 3 * LOG_DEADLINE_MS
  const times = await mapInParallel(
    started,
    async ({pod, container: training, logContainer: container = training}): Promise<[string, string | undefined]> => {
      const address = {namespace: report.namespace, pod: pod.metadata.name, container}
      const lines =
        Date.now() > giveUpAt
          ? []
          : await readLogTail(cluster, address, {tailLines: 1, signal: AbortSignal.timeout(LOG_DEADLINE_MS)}).catch(
              () => [],
            )
      return [pod.metadata.name, lines.at(-1)?.time]
    },
  )
  const byPod = new Map(times)
  for (const pod of report.pods) pod.lastLogAt = byPod.get(pod.name) ?? null
  const active = started.filter((rank) => isUp(rank) && !rank.helper)
  const lastLogs = active.flatMap(({name, pod}) => {
    const lastLogAt = parseTime(byPod.get(pod.metadata.name))
    return lastLogAt === undefined ? [] : {rank: name, lastLogAt}
  })
  const quiet = report.phase === 'Running' ? quietRanks(lastLogs, situation.now) : undefined
  if (!quiet) return
  const [rank = ''] = quiet.ranks
  const pod = active.find(({name}) => name === rank)?.pod.metadata.name
  const note = finding('rank-quiet', quiet.message, {
    pod,
    hint: `To see where it stopped:\n  ${situation.command('logs', '--rank', rank, '--tail', '20')}`,
  })
  report.findings.push(note)
  diagnoses.push({...note, headline: quiet.message})
}
