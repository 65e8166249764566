import {formatDuration} from '../../base/duration'
import {groupsOf} from '../../base/groups'
import {capitalised, sentence} from '../../base/phrases'
import {formatClock} from '../../base/time'
import {type Awaited, awaitedIn} from '../../kinds/hand-over'
import {isFinal, isUnderWay} from '../phase'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {seesEverything} from './operator'
import {HAND_OVERS} from './table'

/** One finding for each component that should have acted by now. Silence proves nothing, so none is permanent. */
export function overdueHandOvers(situation: Situation): Diagnosis[] {
  const {phase, status, snapshot, now} = situation
  if (isFinal(phase) || snapshot.gone) return []
  const isLive = isUnderWay(phase)
  const ofKind = isLive && !status.managedBy && seesEverything(snapshot) ? (status.awaits ?? []) : []
  const overdue = [...ofKind, ...awaitedIn(HAND_OVERS, situation)].filter(
    ({since, limitSeconds}) => since !== undefined && now - since >= limitSeconds * 1000,
  )
  return groupsOf(overdue, ({who}) => who).map(([first]) => findingOf(first, now))
}

function findingOf(awaited: Awaited, now: number): Diagnosis {
  const {code = 'controller-silent', who, does, usualSeconds, limitSeconds, state, since = now, ...parts} = awaited
  const silence = `${capital(who)} has not acted for ${formatDuration(now - since)}, since ${formatClock(since)}.`
  const usual = `It usually ${does} within ${formatDuration(usualSeconds * 1000)}.`
  return diagnosis(code, {
    severity: 'warning',
    isOverdue: true,
    fromSilence: true,
    // A missing Running condition holds nothing back.
    outlook: code === 'running-condition-missing' ? undefined : 'uncertain',
    message: `${state ?? sentence(capital(parts.headline))} ${silence} ${usual}`,
    hint: `Ask an administrator whether ${who} runs, and what it logs about the job.`,
    ...parts,
  })
}

/** A rank's name keeps its case. */
function capital(words: string): string {
  return words.replace(/^(its?|the|no|provisioner|node|queue|every) /, capitalised)
}
