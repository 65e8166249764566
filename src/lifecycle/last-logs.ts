import type {Assessment} from './assess'
import type {Rank} from './ranks'
import {logKey, logRequest} from './snapshot'

/** A copy with the time of each pod's last log line, from the tails at hand. */
export function noteLastLogs(assessment: Assessment): Assessment {
  const {report, situation} = assessment
  const timeOf = (rank: Rank): string | undefined => {
    const run = logRequest(rank, rank.logContainer ?? rank.container, false)
    return run && situation.snapshot.logs[logKey(run)]?.at(-1)?.time
  }
  const times = new Map(situation.ranks.map((rank) => [rank.pod.metadata.name, timeOf(rank)]))
  const pods = report.pods.map((pod) => ({...pod, lastLogAt: times.get(pod.name) ?? null}))
  return {...assessment, report: {...report, pods}}
}
