import {formatDuration} from '../../base/duration'
import {oneLine} from '../../base/phrases'
import {earliest} from '../../base/time'
import {hintOf} from '../../contract/hints'
import {containerStartTime} from '../../kube/api/pods'
import {logAtHand} from '../../snapshot/snapshot'
import {withoutSetupLabel} from '../logs/setup'
import {placeOf, rankNames} from '../pod-wording'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

export function settingUp({phase, progress: {inSetup}, snapshot, now, command}: Situation): Diagnosis[] {
  const [first] = inSetup
  if (phase !== 'Running' || !first) return []
  const since = earliest(inSetup.map(({rank}) => containerStartTime(rank.status))) ?? now
  const who = `${rankNames(inSetup)} ${inSetup.length > 1 ? 'have' : 'has'}`
  const headline = `${who} been in set-up for ${formatDuration(Math.max(0, now - since))}`
  return [
    diagnosis('setting-up', {
      headline,
      message: `${headline}. The command starts after it.`,
      excerpt: logAtHand(snapshot, first.log)
        ?.slice(-1)
        .map(({text}) => oneLine(withoutSetupLabel(text))),
      hint: hintOf('To follow it:', command('logs', '--rank', first.rank.name, '--follow')),
      ...placeOf(first.rank),
    }),
  ]
}
