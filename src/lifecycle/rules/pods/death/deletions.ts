import {createdAt, isTerminating, ownerOf, uidOf} from '../../../../kubernetes/metadata'
import {earliest, latest, parseTime} from '../../../../text/time'
import {isUp, newestRanks, type Rank} from '../../../ranks'
import type {Situation} from '../../../situation'
import {announcedDeletions, askForEvents, gonePods, stoppedAt, type Witness} from '../gone-pods'
import type {Disruption} from './disruptions'
import type {Incident} from './pod-failure'

const MOST_ASKED = 3
const KUBELET_LAG_MS = 5000
/** A deletion longer than this before the trouble did not bring it on. It outlasts the usual collective timeout. */
export const LONGEST_FUSE_MS = 35 * 60_000

/**
 * Gives each rank its events and the time that its deletion was asked for. The pod's own timestamp is the end of its
 * grace period, and the server resets it once the containers have stopped, so events may know of an earlier time.
 */
export function witnessesIn(situation: Situation): (rank: Rank) => Witness {
  const announced = announcedDeletions(situation)
  return (rank) => {
    const {metadata, spec} = rank.pod
    const events = situation.eventsAbout(rank.pod)
    const due = parseTime(metadata.deletionTimestamp)
    if (due === undefined) return {rank, events}
    const grace = metadata.deletionGracePeriodSeconds ?? spec?.terminationGracePeriodSeconds ?? 30

    // A successor may have the same name, and its deletion the same event.
    const told = [announced.get(metadata.name), stoppedAt(events)].filter((time = 0) => time >= createdAt(rank.pod))
    return {rank, events, deletedAt: earliest([due - grace * 1000, ...told])}
  }
}

/**
 * Pods that someone deleted under the job. Controllers delete pods too, so this needs the deletion to have come before
 * all other trouble, or the controller to have owned up to the others and not to this one.
 */
export function strayDeletions(situation: Situation, open: Incident[]): Incident[] {
  const {ranks, snapshot, status, phase} = situation
  if (status.missedDeadline !== undefined || phase === 'Succeeded') return []
  const troubleAt = earliest([...open.map(({at}) => at), phase === 'Failed' ? parseTime(status.since) : undefined])
  if (troubleAt === undefined) return []
  const announced = announcedDeletions(situation)
  const owners = new Set([snapshot.job, ...snapshot.parts].filter((each) => !isTerminating(each)).map(uidOf))
  const newest = newestRanks(ranks)
  const unexplained = newest.filter(
    ({pod}) => isTerminating(pod) && pod.status?.phase !== 'Succeeded' && !announced.has(pod.metadata.name),
  )
  for (const {pod} of unexplained.slice(0, MOST_ASKED)) askForEvents(situation, pod.metadata.name)

  const failed = new Set(open.map(({rank}) => rank))
  const lastMadeAt = latest(ranks.filter((rank) => isUp(rank) || failed.has(rank)).map(({pod}) => createdAt(pod))) ?? 0
  const winsTie = announced.size > 0 || (newest.length === 1 && status.reason === 'BackoffLimitExceeded')
  const present = unexplained.filter((rank) => !failed.has(rank) && owners.has(ownerOf(rank.pod)?.uid ?? ''))
  const explained = new Set(open.map(({rank}) => rank.pod.metadata.name))
  const gone = (status.reason === 'BackoffLimitExceeded' || open.length > 0 ? gonePods(situation) : [])
    .filter(({rank: {pod}}) => !announced.has(pod.metadata.name) && !explained.has(pod.metadata.name))
    .map((witness) => ({...witness, deletedAt: stoppedAt(witness.events)}))
  return [...present.map(witnessesIn(situation)), ...gone].flatMap((witness): Incident[] => {
    const {rank, deletedAt: at = 0} = witness
    // The kubelet's event can trail the controller's verdict.
    const lag = rank.pod.spec || open.length > 0 ? 0 : KUBELET_LAG_MS
    if (
      at < lastMadeAt ||
      at < troubleAt - LONGEST_FUSE_MS ||
      at > troubleAt + lag ||
      (at === troubleAt && !winsTie && !lag)
    )
      return []
    const disruption: Disruption = {sort: 'deleted', words: '', at}
    return [{...witness, container: rank.container, disruption, previous: false, at, failures: 1, likeFailures: 1}]
  })
}
