// A rank that has started again, or that outlives its peers, is out of step with them. That changes what its findings mean.
import {formatDuration} from '../base/duration'
import {formatClock, latest} from '../base/time'
import {hintOf, joinHints} from '../contract/hints'
import {createdAt} from '../kube/api/metadata'
import {containerStartTime} from '../kube/api/pods'
import {runningSinceBefore} from './failure/replaced-ranks'
import {fixedGroupOf} from './peers'
import {placeOf, rankNames} from './pod-wording'
import {paceOf} from './progress/pace'
import {exitTimeOf, isUp} from './ranks'
import {replacementsOf} from './replacements'
import {type Diagnosis, diagnosis, type Situation} from './situation'

const AFTER_FAILURE = /^(container-failed|setup-failed|crash-loop|oom-killed|evicted|node-lost)$/

export function inViewOfPeers(situation: Situation, found: Diagnosis[]): Diagnosis[] {
  if (situation.phase !== 'Running' && situation.phase !== 'Restarting') return found
  const seen = found.map((each) => {
    if (each.code === 'stalled') return outlivesPeers(situation, each)
    if (!AFTER_FAILURE.test(each.code)) return each
    return each.severity === 'info' ? isBackAlone(situation, each) : cannotRejoin(situation, each)
  })
  // A rank that was told to stop may exit 0 without having finished.
  const isExplained = found.some(({code}) => code === 'rank-replaced' || code === 'evicted' || code === 'node-lost')
  return isExplained ? seen : [...seen, ...runsAgain(situation)]
}

/** Where nothing says whether the ranks train together, the note on one that is back says what that would mean. */
function isBackAlone({ranks, roles, command}: Situation, note: Diagnosis): Diagnosis {
  const name = ranks.find(({pod}) => pod.metadata.name === note.pod)?.name
  const back = ranks.find((rank) => rank.name === name && rank.index !== undefined && isUp(rank))
  if (!back || back.helper || fixedGroupOf(back, roles) !== undefined) return note
  const peers = ranks.filter(({role}) => role === back.role)
  const stayed = runningSinceBefore(peers, Math.min(note.happenedAt ?? 0, containerStartTime(back.status) ?? 0))
  if (stayed.length === 0) return note
  const lead = `${rankNames(stayed)} ran on. If the ranks train together and their logs have stopped, start them all anew:`
  return {...note, hint: joinHints(note.hint, hintOf(lead, command('recreate')))}
}

/** A peer that has trained shows that the group had formed. Whatever error the rank has now, it cannot get back in. */
function cannotRejoin({ranks, roles, command, logOf}: Situation, failure: Diagnosis): Diagnosis {
  const rank = ranks.find(({pod}) => pod.metadata.name === failure.pod)
  if (failure.code !== 'crash-loop' || !rank || !fixedGroupOf(rank, roles)) return failure
  const stayed = ranks.filter((peer) => peer !== rank && !peer.helper && isUp(peer) && !peer.status?.restartCount)
  const speaker = stayed.find(({leader}) => leader) ?? stayed[0]
  const log = speaker && logOf(speaker)
  if (!log || paceOf(log)?.step === undefined) return failure
  const {hint, message} = failure
  return {
    ...failure,
    headline: `${rank.name} restarts alone, and cannot rejoin ${rankNames(stayed)}`,
    message: `${message} Its peers had begun to train and were not restarted, and the job is not elastic. So this may not be the error that it first died of.`,
    hint: joinHints(
      hintOf('Start all the ranks anew:', command('recreate')),
      typeof hint === 'string' ? undefined : hint?.map(({words, ...offer}) => offer),
    ),
  }
}

/** Ranks that began together end together, so one that is silent after the others have finished no longer trains. */
function outlivesPeers({ranks, roles, now, command}: Situation, stall: Diagnosis): Diagnosis {
  // A kind that says anything of a role's group is one whose ranks talk to each other.
  const peers = ranks.filter((rank) => !rank.helper && !rank.deleted && fixedGroupOf(rank, roles) !== undefined)
  const done = peers.filter(({pod}) => pod.status?.phase === 'Succeeded')
  const left = peers.filter((rank) => isUp(rank) && !done.includes(rank))
  const endedAt = latest(done.map(exitTimeOf))
  const areSteps = roles.some(({atOnce, wanted, after}) => atOnce < wanted || after?.length)
  if (endedAt === undefined || !left[0] || areSteps) return stall
  const finished = `${rankNames(done)} finished ${formatDuration(now - endedAt)} ago`
  return {
    ...stall,
    headline: `${stall.headline}; ${finished}`,
    message: `${stall.message.replace(/ It may be .*/, '')} ${finished}, and the job waits for ${rankNames(left)}. A rank that outlives its peers may be saving its results, or may wait for them for ever.`,
    hint: hintOf('If the results are saved, the job can be deleted. To see where it is:', command('stacks')),
  }
}

/** An operator makes a pod anew once it is gone, even one that had done its work. */
function runsAgain(situation: Situation): Diagnosis[] {
  const again = replacementsOf(situation).flatMap(({rank}) => {
    const {code, at = 0} = situation.podFacts.get(rank.pod.metadata.name)?.exit ?? {}
    return code === 0 && at < createdAt(rank.pod) && isUp(rank) ? rank : []
  })
  const [rank] = again
  if (!rank) return []
  const headline = `${rankNames(again)} had finished, and got a new pod`
  return [
    diagnosis('rank-replaced', {
      headline,
      message: `${headline} at ${formatClock(createdAt(rank.pod))}. The old one was removed, as when its node goes, so the controller runs it again. It repeats its work, or waits for peers that have finished.`,
      hint: hintOf('To see whether it repeats its work or waits:', situation.command('logs', '--rank', rank.name)),
      ...placeOf(rank),
      happenedAt: createdAt(rank.pod),
    }),
  ]
}
