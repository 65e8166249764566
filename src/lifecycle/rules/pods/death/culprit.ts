import {uniqueBy} from '../../../../collections/groups'
import {containerStartTime} from '../../../../kubernetes/pods'
import {formatDuration} from '../../../../text/duration'
import {count} from '../../../../text/phrases'
import {parseTime} from '../../../../text/time'
import {stragglerOf} from '../../../logs/collectives'
import {readLog} from '../../../logs/reading'
import type {Process} from '../../../logs/untangle'
import {holdsGlobalRank, processIn} from '../../../processes'
import {newestRanks, type Rank} from '../../../ranks'
import type {Situation} from '../../../situation'
import {logKey, logRequest} from '../../../snapshot'
import {type FaultyNode, faultyNodeAmong} from './faulty-nodes'
import type {Inquest} from './first-failure'

/** The rank that the others waited for or lost, where none shows an error of its own. */
export interface Culprit extends Process {
  rank: Rank
  /** Follows its name. */
  verb: string
  /** A sentence on why it is the suspect. */
  evidence: string
  faultyNode?: FaultyNode
}

/** The strongest evidence comes first. */
export function culpritOf(situation: Situation, inquest: Inquest): Culprit | undefined {
  const found =
    exitedEarly(situation, inquest) ?? outOfStep(situation, inquest) ?? named(situation, inquest) ?? silent(inquest)
  const suspects = found ? [found.rank] : [...inquest.bystanders, ...inquest.first.map(({rank}) => rank)]
  const faultyNode = faultyNodeAmong(situation, suspects, inquest.first[0].troubleAt)
  if (found || !faultyNode) return found && {...found, faultyNode}
  return {rank: faultyNode.rank, verb: 'ran on a faulty node', evidence: 'No log singles out a rank.', faultyNode}
}

function exitedEarly({ranks}: Situation, {first}: Inquest): Culprit | undefined {
  const [{troubleAt, rank: victim, run}] = first
  const startedAt = parseTime(run?.startedAt) ?? containerStartTime(victim.status) ?? troubleAt
  const endOf = ({status}: Rank): number => parseTime(status?.state?.terminated?.finishedAt) ?? 0
  const [rank] = newestRanks(ranks)
    .filter((each) => !each.helper && each.status?.state?.terminated?.exitCode === 0)
    // Exits are timed to the second, and a process closes its sockets before its container ends.
    .filter((each) => endOf(each) > startedAt && endOf(each) <= troubleAt + 2000)
    .sort((a, b) => endOf(a) - endOf(b))
  if (!rank) return undefined
  const lead = troubleAt - endOf(rank) >= 1000 ? ` ${formatDuration(troubleAt - endOf(rank))}` : ''
  return {
    rank,
    verb: 'exited 0 early',
    evidence: `${rank.name} had finished${lead} before, so the ranks did not run the same number of steps. Uneven data is the usual reason.`,
  }
}

function outOfStep({snapshot}: Situation, {first, bystanders}: Inquest): Culprit | undefined {
  const ofBystanders = bystanders.map((rank) => {
    const request = logRequest(rank, rank.container, false)
    const tail = request && snapshot.logs[logKey(request)]
    return {rank, log: tail && readLog(tail)}
  })
  const all = [...first, ...ofBystanders].flatMap(({rank, log}) =>
    (log?.collectives ?? []).map((each) => ({...each, rank})),
  )
  const straggler = stragglerOf(uniqueBy(all, ({globalRank}) => globalRank))
  if (!straggler) return undefined
  const [{rank, globalRank}, ...more] = straggler.suspects
  const others = more.length > 0 ? ` So it was with ${count(more.length, 'other process', 'other processes')}.` : ''
  const evidence = `That is by the collectives that ${all.length} processes reported.${others}`
  return {rank, ...processIn(rank, {globalRank}), verb: straggler.verb, evidence}
}

/** A monitored barrier says who did not come. */
function named({ranks}: Situation, {first}: Inquest): Culprit | undefined {
  const digits = first
    .map(({log}) => /Ranks? (\d+)[\d, ]{0,200} failed to pass monitoredBarrier/.exec(log?.error?.line ?? '')?.[1])
    .find(Boolean)
  const globalRank = Number(digits)
  const rank = digits === undefined ? undefined : newestRanks(ranks).find((each) => holdsGlobalRank(each, globalRank))
  return (
    rank && {rank, ...processIn(rank, {globalRank}), verb: 'never reached a barrier', evidence: 'The barrier names it.'}
  )
}

function silent({absentee}: Inquest): Culprit | undefined {
  if (!absentee) return undefined
  const why = absentee.pod.spec ? 'reported no such error' : 'is the one pod that is gone'
  const evidence = `${absentee.name} ${why}, so it is the likely cause: it hung, or was on its way out.`
  return {rank: absentee, verb: 'stopped answering', evidence}
}
