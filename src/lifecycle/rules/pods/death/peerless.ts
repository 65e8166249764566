import {hintOf} from '../../../../contract/hints'
import {oneLine, sentence} from '../../../../text/phrases'
import type {Blame} from '../../../logs/signatures/signature'
import {processName} from '../../../processes'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {placeOf, rankNames} from '../wording'
import {culpritOf} from './culprit'
import {withoutSourcePath} from './endings'
import {withNodeFault} from './faulty-nodes'
import type {Inquest} from './first-failure'
import {hasNeverStarted, weightOf} from './retries'

const COMPLAINTS: Partial<Record<Blame, string>> = {
  'peer-lost': 'lost a peer',
  'peer-silent': 'timed out waiting for a peer',
  stopped: 'got a signal to stop',
}

/** Every rank that failed blames a peer, and no peer shows an error. */
export function peerless(situation: Situation, inquest: Inquest): Diagnosis {
  const {first} = inquest
  const {command, phase, ranks} = situation
  // A complaint that names the fabric or the resolver says more than the timeouts that it brought about.
  const lead = first.find(({log}) => log?.error?.signature.meaning) ?? first[0]
  const {signature, blame = 'peer-absent'} = lead.log?.error ?? {}
  const {isLoop, ...weight} = weightOf(situation, lead)
  const verb = signature?.meaning ?? COMPLAINTS[blame] ?? 'could not reach a peer'
  const culprit = blame === 'peer-lost' || blame === 'peer-silent' ? culpritOf(situation, inquest) : undefined
  const collectives = first.flatMap(({log}) => log?.collectives ?? [])
  const isAllAlike = collectives.length > 1 && collectives.every(({entered}) => entered === collectives[0]?.entered)
  const words = lead.log?.error ? `: ${oneLine(withoutSourcePath(lead.log.error.line), 200)}` : ''
  const host =
    signature?.meaning &&
    /addresses of \(([^,]+),|resolve (?:hostname )?'?([\w.-]+)/.exec(words)?.slice(1).find(Boolean)
  const named = host ? `, ${host}` : ''
  const isWarmingUp = phase !== 'Failed' && blame === 'peer-absent' && lead.failures < 3
  const waiting = ranks
    .filter((rank) => hasNeverStarted(rank) && first.every((each) => each.rank !== rank))
    .map((rank) => ({rank}))
  const found = diagnosis(isLoop ? 'crash-loop' : 'container-failed', {
    headline: culprit
      ? `${processName(culprit.rank, culprit)} ${culprit.verb}; ${rankNames(first.some(({rank}) => rank !== culprit.rank) ? first.filter(({rank}) => rank !== culprit.rank) : first)} ${verb}`
      : `${rankNames(first)} ${verb}${blame === 'peer-absent' ? named : '; no rank stands out as the cause'}`,
    message: [
      sentence(`${rankNames(first)} ${verb} and exited ${lead.run?.exitCode}${words}`),
      culprit
        ? culprit.evidence
        : waiting.length > 0
          ? `${rankNames(waiting)} had not started.`
          : isAllAlike
            ? `All ${collectives.length} processes that reported had entered the same collective, ${collectives[0]?.entered}, so none lagged: the network or a GPU may have stopped.`
            : 'The evidence does not single out a rank: the one at fault may have left no pod or log, or the network failed.',
    ].join(' '),
    hint:
      culprit && !culprit.rank.deleted
        ? hintOf('To see what it was doing:', command('logs', '--rank', culprit.rank.name))
        : hintOf(
            `${signature?.advice ? `${signature.advice} ` : ''}To compare the last lines of the ranks:`,
            command('logs', '--tail', '20', '--timestamps'),
          ),
    excerpt: lead.log?.excerpt,
    ...placeOf(culprit?.rank ?? lead.rank, culprit?.rank.container ?? lead.container),
    signature: signature?.id,
    globalRank: culprit?.globalRank,
    localRank: culprit?.localRank,
    ...weight,
    ...(isWarmingUp && {severity: 'info'}),
    happenedAt: lead.troubleAt || undefined,
    // A peer that is gone breaks its links just as the fabric would.
    failure: (!culprit && signature?.failure) || 'unknown',
    // Whatever kept the peer away comes first.
    consequence: !culprit && (blame === 'peer-absent' || waiting.length > 0),
  })
  return culprit?.faultyNode ? withNodeFault(found, culprit.faultyNode) : found
}
