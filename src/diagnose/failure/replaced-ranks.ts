import {formatDuration} from '../../base/duration'
import {earliest, formatClock} from '../../base/time'
import {hintOf} from '../../contract/hints'
import {createdAt} from '../../kube/api/metadata'
import type {Node} from '../../kube/api/objects'
import {containerStartTime} from '../../kube/api/pods'
import {stoppedAt} from '../events'
import {predecessorOf} from '../gone-pods'
import {isInFixedGroup} from '../peers'
import {placeOf, rankNames} from '../pod-wording'
import {isUp, type Rank} from '../ranks'
import {replacementsOf} from '../replacements'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {LONGEST_FUSE_MS} from './deletions'
import {disruptionEndingOf} from './endings'
import {deletionAt, type Incident, incidentOf} from './pod-failure'

const MOST_ASKED = 3
/** A successor is made within this time of a pod being stopped. It is a little over the usual grace period. */
const SUCCESSION_MS = 45_000

/** The peers go on waiting for the process that is gone, and the new one waits for a rendezvous that is over. */
export function rankReplaced(situation: Situation, disrupted: Incident[]): Diagnosis[] {
  const {ranks, roles, command} = situation
  const replaced = replacementsOf(situation).filter(({rank}) => isInFixedGroup(rank, roles))
  const [first] = replaced
  if (!first) return []
  const madeAt = createdAt(first.rank.pod)
  const stayed = runningSinceBefore(ranks, madeAt)
  if (stayed.length === 0) return []
  const cause = disrupted.findLast(({rank}) => rank.name === first.rank.name)
  const before = cause ? `${disruptionEndingOf(cause).verb}, and ` : ''
  const headline = `${rankNames(replaced)} ${before}got a new pod ${formatDuration(madeAt - first.peersStartedAt)} into the run`
  return [
    diagnosis('rank-replaced', {
      headline,
      message: `At ${formatClock(madeAt)}, ${headline}, while ${rankNames(stayed)} ran on. The job is not elastic, so the ranks probably wait for each other until one times out.`,
      hint: hintOf('If its logs have stopped, start all the ranks anew:', command('recreate')),
      ...placeOf(first.rank),
      happenedAt: madeAt,
    }),
  ]
}

/** Peers that have been restarted since have met the new pod. */
export function runningSinceBefore(ranks: Rank[], time: number): Rank[] {
  return ranks.filter(
    (rank) => isUp(rank) && rank.status?.state?.running && (containerStartTime(rank.status) ?? time) < time,
  )
}

/** How the unseen predecessors of new pods ended, where that came just before other ranks failed. */
export function lostPredecessors(situation: Situation, open: Incident[], nodes: Map<string, Node>): Incident[] {
  const troubleAt = earliest(open.map(({at}) => at))
  if (troubleAt === undefined) return []
  const seen = (name: string): boolean => situation.ranks.filter((rank) => rank.name === name).length > 1
  const inTime = replacementsOf(situation).filter(({rank}) => {
    const madeAt = createdAt(rank.pod)
    const hasVictim = open.some((each) => each.rank !== rank && createdAt(each.rank.pod) < madeAt)
    return hasVictim && madeAt <= troubleAt + SUCCESSION_MS && madeAt >= troubleAt - LONGEST_FUSE_MS
  })
  return inTime
    .slice(0, MOST_ASKED)
    .filter(({rank}) => !seen(rank.name))
    .flatMap(({rank}): Incident[] => {
      const rankEvents = predecessorOf(situation, rank)
      const stopped = stoppedAt(rankEvents.events)
      if (stopped !== undefined && stopped > troubleAt) return []
      const at = stopped ?? Math.min(createdAt(rank.pod), troubleAt)
      const told = incidentOf(rankEvents, nodes)
      if (told && told.at <= troubleAt) return [told]
      // Its controller replaced it after the others had failed.
      if (told || (stopped === undefined && situation.podFacts.get(rank.pod.metadata.name)?.deletedAt)) return []
      return [deletionAt(at, rankEvents)]
    })
}
