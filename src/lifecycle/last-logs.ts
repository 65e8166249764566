import {finding, reported} from '../contract/findings'
import {hintOf} from '../contract/hints'
import {parseTime} from '../text/time'
import type {Assessment} from './assess'
import {quietRanks} from './quiet-rank'
import {isUp, type Rank} from './ranks'
import {logRequest} from './situation'
import {logKey} from './snapshot'

/** A copy with the time of each pod's last log line, and a word on a rank that went quiet before its peers. */
export function noteLastLogs(assessment: Assessment, timeByPod = timesInTails(assessment)): Assessment {
  const {report, situation, diagnoses} = assessment
  const pods = report.pods.map((pod) => ({...pod, lastLogAt: timeByPod.get(pod.name) ?? null}))
  const active = situation.ranks.filter((rank) => isUp(rank) && !rank.helper && rank.status?.state?.running)
  const lastLogs = active.flatMap(({name, pod}) => {
    const lastLogAt = parseTime(timeByPod.get(pod.metadata.name))
    return lastLogAt === undefined ? [] : {rank: name, lastLogAt}
  })
  const quiet = report.phase === 'Running' ? quietRanks(lastLogs, situation.now) : undefined
  if (!quiet) return {...assessment, report: {...report, pods}}
  const [rank = ''] = quiet.ranks
  const note = finding('rank-quiet', quiet.message, {
    pod: active.find(({name}) => name === rank)?.pod.metadata.name,
    hint: hintOf('To see where it stopped:', situation.command('logs', '--rank', rank, '--tail', '20')),
  })
  return {
    ...assessment,
    report: {...report, pods, findings: [...report.findings, reported(note)]},
    diagnoses: [...diagnoses, {...note, headline: quiet.message}],
  }
}

/** From the log tails that a wait kept. */
function timesInTails({situation: {ranks, snapshot}}: Assessment): Map<string, string | undefined> {
  const timeOf = (rank: Rank): string | undefined => {
    const run = logRequest(rank, rank.logContainer ?? rank.container, false)
    return run && snapshot.logs[logKey(run)]?.at(-1)?.time
  }
  return new Map(ranks.map((rank) => [rank.pod.metadata.name, timeOf(rank)]))
}
