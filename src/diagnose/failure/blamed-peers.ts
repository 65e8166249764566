import {formatDuration} from '../../base/duration'
import {oneLine, sentence, sentences} from '../../base/phrases'
import {parseTime} from '../../base/time'
import {adviceWith, hintOf} from '../../contract/hints'
import {containerStartTime} from '../../kube/api/pods'
import {logAtHand, logRequest} from '../../snapshot/snapshot'
import {readLog} from '../logs/reading'
import type {Process} from '../logs/untangle'
import {placeOf, rankNames} from '../pod-wording'
import {holdsGlobalRank, processIn, processName} from '../processes'
import {exitTimeOf, newestRanks, type Rank} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {whyPeerIsAbsent} from './absent-peers'
import {
  namedByBarrier,
  noneLaggedAmong,
  outOfStepAmong,
  type Suspicion,
  silenceOf,
  unheardAmong,
  victimVerbOf,
} from './awaited-process'
import {withoutSourcePath} from './endings'
import {type FaultyNode, faultyNodeAmong, withNodeFault} from './faulty-nodes'
import type {FailureOrder, RankFailure} from './first-failure'
import {hasNeverStarted, weightOf} from './retries'

function whyNoRankStandsOut(failed: RankFailure[], unstarted: Rank[]): string {
  if (unstarted.length > 0) return `${rankNames(unstarted)} had not started.`
  return (
    noneLaggedAmong(failed) ??
    'The evidence does not single out a rank: the one at fault may have left no pod or log, or the network failed.'
  )
}

/** Every rank that failed blames a peer, and no peer shows an error. */
export function allBlamePeers(situation: Situation, order: FailureOrder): Diagnosis {
  const {first} = order
  const {command, phase, ranks} = situation
  // A complaint that names the fabric or the resolver says more than the timeouts that it brought about.
  const lead = first.find(({log}) => log?.error?.signature.meaning) ?? first[0]
  const {signature, blame = 'peer-absent'} = lead.log?.error ?? {}
  const {isLoop, ...weight} = weightOf(situation, lead)
  const verb = victimVerbOf(lead.log?.error)
  const awaited = blame === 'peer-lost' || blame === 'peer-silent' ? awaitedRankOf(situation, order) : undefined
  const words = lead.log?.error ? `: ${oneLine(withoutSourcePath(lead.log.error.line), 200)}` : ''
  const host =
    signature?.meaning &&
    /addresses of \(([^,]+),|resolve (?:hostname )?'?([\w.-]+)/.exec(words)?.slice(1).find(Boolean)
  const named = host ? `, ${host}` : ''
  const isWarmingUp = phase !== 'Failed' && blame === 'peer-absent' && lead.failures < 3
  const waiting = ranks.filter((rank) => hasNeverStarted(rank) && first.every((each) => each.rank !== rank))
  const others = first.filter(({rank}) => rank !== awaited?.rank)
  const found = diagnosis(isLoop ? 'crash-loop' : 'container-failed', {
    headline: awaited
      ? `${processName(awaited.rank, awaited)} ${awaited.verb}; ${rankNames(others.length > 0 ? others : first)} ${verb}`
      : `${rankNames(first)} ${verb}${blame === 'peer-absent' ? named : '; no rank stands out as the cause'}`,
    message: sentences(
      sentence(`${rankNames(first)} ${verb}${lead.exit ? ` and exited ${lead.exit.exitCode}` : ''}${words}`),
      awaited?.evidence ?? whyNoRankStandsOut(first, waiting),
    ),
    hint:
      awaited && !awaited.rank.deleted
        ? hintOf('To see what it was doing:', command('logs', '--rank', awaited.rank.name))
        : adviceWith(
            signature?.advice,
            'To compare the last lines of the ranks:',
            command('logs', '--tail', '20', '--timestamps'),
          ),
    excerpt: lead.log?.excerpt,
    ...placeOf(awaited?.rank ?? lead.rank, awaited?.rank.container ?? lead.container),
    signature: signature?.id,
    globalRank: awaited?.globalRank,
    localRank: awaited?.localRank,
    ...weight,
    ...(isWarmingUp && {severity: 'info'}),
    happenedAt: lead.troubleAt || undefined,
    // A peer that is gone breaks its links just as the fabric would.
    failure: (!awaited && signature?.failure) || 'unknown',
    // The finding that tells why the peer is absent must lead.
    consequence: !awaited && (blame === 'peer-absent' || waiting.length > 0),
  })
  if (blame === 'peer-absent') return {...found, ...whyPeerIsAbsent(situation, found, lead, waiting)}
  return awaited?.faultyNode ? withNodeFault(found, awaited.faultyNode) : found
}

/** The rank that the others waited for or lost, where none shows an error of its own. */
interface AwaitedRank extends Process, Suspicion {
  rank: Rank
  faultyNode?: FaultyNode
}

/** The strongest evidence comes first. */
function awaitedRankOf(situation: Situation, order: FailureOrder): AwaitedRank | undefined {
  const found =
    exitedEarly(situation, order) ??
    outOfStep(situation, order) ??
    named(situation, order) ??
    silent(order) ??
    unheard(situation, order)
  const failedRanks = found ? [found.rank] : [...order.survivors, ...order.first.map(({rank}) => rank)]
  const faultyNode = faultyNodeAmong(situation, failedRanks, order.first[0].troubleAt)
  if (found || !faultyNode) return found && {...found, faultyNode}
  return {rank: faultyNode.rank, verb: 'ran on a faulty node', evidence: 'No log singles out a rank.', faultyNode}
}

function exitedEarly({ranks}: Situation, {first}: FailureOrder): AwaitedRank | undefined {
  const [{troubleAt, rank: victim, exit}] = first
  const startedAt = parseTime(exit?.startedAt) ?? containerStartTime(victim.status) ?? troubleAt
  const endOf = (rank: Rank): number => exitTimeOf(rank) ?? 0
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

function outOfStep({snapshot}: Situation, {first, survivors}: FailureOrder): AwaitedRank | undefined {
  const ofSurvivors = survivors.map((rank) => {
    const tail = logAtHand(snapshot, logRequest(rank, rank.container, false))
    return {rank, log: tail && readLog(tail)}
  })
  const found = outOfStepAmong([...first, ...ofSurvivors])
  return found && within(found.holder.rank, found)
}

function named({ranks}: Situation, {first}: FailureOrder): AwaitedRank | undefined {
  const found = namedByBarrier(first)
  const rank = found && newestRanks(ranks).find((each) => holdsGlobalRank(each, found.globalRank))
  return rank && within(rank, found)
}

function unheard({ranks}: Situation, {first}: FailureOrder): AwaitedRank | undefined {
  const found = unheardAmong(first)
  if (!found) return undefined
  const all = newestRanks(ranks)
  const rank = all.length === 1 ? all[0] : all.find((each) => holdsGlobalRank(each, found.globalRank))
  return rank && first.some((each) => each.rank === rank && each.log) ? within(rank, found) : undefined
}

function within(rank: Rank, {globalRank, verb, evidence}: Process & Suspicion): AwaitedRank {
  return {rank, ...processIn(rank, {globalRank}), verb, evidence}
}

function silent({silentRank: rank}: FailureOrder): AwaitedRank | undefined {
  return rank && {rank, ...silenceOf(rank.name, rank.pod.spec ? undefined : 'is the one pod that is gone')}
}
