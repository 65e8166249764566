import {hintOf} from '../../../../contract/hints'
import {oneLine, sentence} from '../../../../text/phrases'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import type {Blame} from '../logs/signatures'
import {placeOf, rankNames} from '../wording'
import {withoutSourcePath} from './endings'
import type {Inquest} from './first-failure'
import {hasNeverStarted, weightOf} from './retries'

const COMPLAINTS: Partial<Record<Blame, string>> = {
  'peer-lost': 'lost a peer',
  'peer-silent': 'timed out waiting for a peer',
  stopped: 'got a signal to stop',
}

/** Every rank that failed blames a peer, and no peer shows an error. */
export function peerless(situation: Situation, {first, absentee}: Inquest): Diagnosis {
  const {command, phase, ranks} = situation
  const [lead] = first
  const blame = lead.log?.error?.signature.blame ?? 'peer-absent'
  const {isLoop, ...weight} = weightOf(situation, lead)
  const verb = COMPLAINTS[blame] ?? 'could not reach a peer'
  const culprit = blame === 'peer-lost' || blame === 'peer-silent' ? absentee : undefined
  const words = lead.log?.error ? `: ${oneLine(withoutSourcePath(lead.log.error.line), 200)}` : ''
  const isWarmingUp = phase !== 'Failed' && blame === 'peer-absent' && lead.failures < 3
  const waiting = ranks
    .filter((rank) => hasNeverStarted(rank) && first.every((each) => each.rank !== rank))
    .map((rank) => ({rank}))
  return diagnosis(isLoop ? 'crash-loop' : 'container-failed', {
    headline: culprit
      ? `${culprit.name} stopped answering; ${rankNames(first)} ${verb}`
      : `${rankNames(first)} ${verb}${blame === 'peer-absent' ? '' : '; no rank stands out as the cause'}`,
    message: [
      sentence(`${rankNames(first)} ${verb} and exited ${lead.run?.exitCode}${words}`),
      culprit
        ? `${culprit.name} ${culprit.pod.spec ? 'reported no such error' : 'is the one pod that is gone'}, so it is the likely cause: it hung, or was on its way out.`
        : waiting.length > 0
          ? `${rankNames(waiting)} had not started.`
          : 'The evidence does not single out a rank: the one at fault may have left no pod or log, or the network failed.',
    ].join(' '),
    hint:
      culprit && !culprit.deleted
        ? hintOf('To see what it was doing:', command('logs', '--rank', culprit.name))
        : hintOf('To compare the last lines of the ranks:', command('logs', '--tail', '20', '--timestamps')),
    excerpt: lead.log?.excerpt,
    ...placeOf(culprit ?? lead.rank, culprit?.container ?? lead.container),
    ...weight,
    ...(isWarmingUp && {severity: 'info'}),
    happenedAt: lead.troubleAt || undefined,
    failure: 'unknown',
    // Whatever kept the peer away comes first.
    consequence: !culprit && (blame === 'peer-absent' || waiting.length > 0),
  })
}
