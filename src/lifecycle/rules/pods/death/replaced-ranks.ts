import {hintOf} from '../../../../contract/hints'
import {createdAt} from '../../../../kubernetes/metadata'
import type {Node} from '../../../../kubernetes/objects'
import {containerStartTime} from '../../../../kubernetes/pods'
import {formatDuration} from '../../../../text/duration'
import {earliest, formatClock} from '../../../../text/time'
import {isInFixedGroup} from '../../../peers'
import {isUp} from '../../../ranks'
import {replacementsOf} from '../../../replacements'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {predecessorOf, stoppedAt} from '../gone-pods'
import {placeOf, rankNames} from '../wording'
import {LONGEST_FUSE_MS} from './deletions'
import {type Incident, incidentOf} from './pod-failure'

const MOST_ASKED = 3
/** From a pod's containers being stopped to its successor being made: the usual grace period, and a little more. */
const SUCCESSION_MS = 45_000

/** The peers go on waiting for the process that is gone, and the new one waits for a rendezvous that is over. */
export function rankReplaced(situation: Situation): Diagnosis[] {
  const {ranks, roles, command} = situation
  const replaced = replacementsOf(situation).filter(({rank}) => isInFixedGroup(rank, roles))
  const [first] = replaced
  if (!first) return []
  const madeAt = createdAt(first.rank.pod)
  // Peers that have been restarted since have met the new pod.
  const stayed = ranks.filter(
    (rank) => isUp(rank) && rank.status?.state?.running && (containerStartTime(rank.status) ?? madeAt) < madeAt,
  )
  if (stayed.length === 0) return []
  const headline = `${rankNames(replaced)} got a new pod ${formatDuration(madeAt - first.peersStartedAt)} into the run`
  return [
    diagnosis('rank-replaced', {
      headline,
      message: `At ${formatClock(madeAt)}, ${headline}, while ${rankNames(stayed.map((rank) => ({rank})))} ran on. The job is not elastic, so the ranks probably wait for each other until one times out.`,
      hint: hintOf('If its logs have stopped, start all the ranks anew:', command('recreate')),
      ...placeOf(first.rank),
      happenedAt: madeAt,
    }),
  ]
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
      const witness = predecessorOf(situation, rank)
      const stopped = stoppedAt(witness.events)
      if (stopped !== undefined && stopped > troubleAt) return []
      const at = stopped ?? Math.min(createdAt(rank.pod), troubleAt)
      const told = incidentOf(witness, nodes)
      if (told && told.at <= troubleAt) return [told]
      // Its controller replaced it after the others had failed.
      if (told || (stopped === undefined && situation.history.get(rank.pod.metadata.name)?.deletedAt)) return []
      const disruption = {sort: 'deleted', words: '', at} as const
      return [{...witness, container: rank.container, disruption, previous: false, at, failures: 1, likeFailures: 1}]
    })
}
