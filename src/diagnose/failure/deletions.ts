import {earliest, latest, parseTime} from '../../base/time'
import type {Role} from '../../kinds/job-kind'
import {createdAt, isTerminating, ownerOf, uidOf} from '../../kube/api/metadata'
import {askForEvents, EVENT_LAG_MS, type RankEvents, stoppedAt} from '../events'
import {announcedDeletions, gonePods} from '../gone-pods'
import {isUp, newestRanks, type Rank} from '../ranks'
import type {Situation} from '../situation'
import {STAMP_DOUBT_MS, wasDeletedWhileRunning} from '../success/false-exit'
import {rankFailureOf} from './first-failure'
import {deletionAt, type Incident} from './pod-failure'

const MOST_ASKED = 3
/** A deletion longer than this before the trouble did not bring it on. It outlasts the usual collective timeout. */
export const LONGEST_FUSE_MS = 35 * 60_000

/**
 * Gives each rank its events and the time that its deletion was asked for. The pod's own timestamp is the end of its
 * grace period, and the server resets it once the containers have stopped, so events may know of an earlier time.
 */
export function rankEventsIn(situation: Situation): (rank: Rank) => RankEvents {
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
 * Pods that someone deleted under the job. A controller deletes pods too, within a second of a failure, and its events
 * that own up to that may come late or never. So a deletion counts if it came clearly before all other trouble, or if
 * nothing else can explain the trouble.
 */
export function outsideDeletions(situation: Situation, open: Incident[]): Incident[] {
  const {ranks, snapshot, status, phase} = situation
  if (status.missedDeadline !== undefined || phase === 'Succeeded') return []
  const troubleAt = earliest([...open.map(({at}) => at), phase === 'Failed' ? parseTime(status.since) : undefined])
  if (troubleAt === undefined) return []
  const announced = announcedDeletions(situation)
  const owners = new Set([snapshot.job, ...snapshot.parts].filter((each) => !isTerminating(each)).map(uidOf))
  const newest = newestRanks(ranks)
  const withEvents = rankEventsIn(situation)
  const hadFinished = (rank: Rank): boolean =>
    rank.pod.status?.phase === 'Succeeded' && !wasDeletedWhileRunning(situation, withEvents(rank))
  const unexplained = newest.filter(
    (rank) => isTerminating(rank.pod) && !hadFinished(rank) && !announced.has(rank.pod.metadata.name),
  )
  for (const {pod} of unexplained.slice(0, MOST_ASKED)) askForEvents(situation, pod.metadata.name)

  const failed = new Set(open.map(({rank}) => rank))
  const lastMadeAt = latest(ranks.filter((rank) => isUp(rank) || failed.has(rank)).map(({pod}) => createdAt(pod))) ?? 0
  const countsDeletions = status.reason === 'BackoffLimitExceeded' || countsFailureWithNoExit(situation)
  const isOnlyCause =
    open.length > 0
      ? open.every((each) => rankFailureOf(situation, each, true).seenAs === 'victim')
      : countsDeletions || announced.size > 0
  const present = unexplained.filter((rank) => !failed.has(rank) && owners.has(ownerOf(rank.pod)?.uid ?? ''))
  const explained = new Set(open.map(({rank}) => rank.pod.metadata.name))
  const gone = (countsDeletions || open.length > 0 ? gonePods(situation) : [])
    .filter(({rank: {pod}}) => !announced.has(pod.metadata.name) && !explained.has(pod.metadata.name))
    .map((rankEvents) => ({...rankEvents, deletedAt: stoppedAt(rankEvents.events)}))
  return [...present.map(withEvents), ...gone].flatMap((rankEvents): Incident[] => {
    const {rank, deletedAt: at = 0} = rankEvents
    // The kubelet's event can trail the controller's verdict.
    const lag = rank.pod.spec || open.length > 0 ? 0 : EVENT_LAG_MS
    const latestAt = isOnlyCause ? troubleAt + lag : troubleAt - STAMP_DOUBT_MS - 1
    if (at < lastMadeAt || at < troubleAt - LONGEST_FUSE_MS || at > latestAt) return []
    return [deletionAt(at, rankEvents)]
  })
}

/** Some controllers count a pod that is being deleted as failed. Every pod that could have failed otherwise is known. */
function countsFailureWithNoExit({roles, ranks, status, podFacts}: Situation): boolean {
  const hasNoExit = [...podFacts.values()].every(({exit}) => !exit?.code)
  const isKnown = ({name, wanted}: Role): boolean =>
    podFacts.size > 0 || ranks.filter(({role}) => role === name).length >= wanted
  return hasNoExit && !status.cause && roles.some((role) => status.counters?.get(role.name)?.failed && isKnown(role))
}
