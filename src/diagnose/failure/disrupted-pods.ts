import {uniqueBy} from '../../base/groups'
import {parseTime} from '../../base/time'
import {firstSeen, lastSeen} from '../../kube/api/events'
import {isTerminating, ownerOf, uidOf} from '../../kube/api/metadata'
import type {KubeEvent, Node} from '../../kube/api/objects'
import {askForEventsOfAll, EVENT_LAG_MS, type RankEvents, stoppedAt} from '../events'
import {formerPods} from '../gone-pods'
import type {PodFacts} from '../pod-facts'
import {resumedAt} from '../resumptions'
import type {Situation} from '../situation'
import {falseExitOf, wasDeletedWhileRunning} from '../success/false-exit'
import {rankEventsIn} from './deletions'
import {isAftermath} from './incidents'
import {deletionAt, type Incident, incidentOf} from './pod-failure'

/** Beyond this many alike events, a controller folds them into one that names only the last pod. */
const MOST_UNFOLDED = 9
const MASS_DELETION_MS = 30_000

/** Every disruption of the job's pods that still shows, oldest first, whether or not the job has got over it. */
export function disruptedPods(situation: Situation, nodes: Map<string, Node>): Incident[] {
  const present = situation.ranks.map(rankEventsIn(situation))
  const found = [...present, ...formerPods(situation)].flatMap((rankEvents) => {
    const incident = incidentOf(rankEvents, nodes) ?? falseExitOf(situation, rankEvents, nodes)
    if (!incident?.disruption) return silentDeletion(situation, rankEvents, incident) ?? []
    return incident.disruption.sort === 'deadline' || isAftermath(situation, incident) ? [] : incident
  })
  const disrupted = uniqueBy(found, ({rank}) => uidOf(rank.pod)).sort((a, b) => a.at - b.at)
  // A pod's status says that it was evicted, and only its events say by whom.
  const unsigned = disrupted.filter(({rank, disruption}) => rank.pod.spec && disruption?.sort !== 'node-lost')
  askForEventsOfAll(
    situation,
    unsigned.map(({rank}) => rank.pod.metadata.name),
  )
  return disrupted
}

/**
 * A drain or a `kubectl delete` leaves no word but the kubelet's, that it stopped the pod. That is a disruption where
 * the controller tells of each pod that it makes and deletes, and had no reason to delete this one.
 */
function silentDeletion(situation: Situation, rankEvents: RankEvents, own: Incident | undefined): Incident | undefined {
  const {podFacts, snapshot, status, now} = situation
  const {rank, events} = rankEvents
  const at = rank.pod.spec ? rankEvents.deletedAt : stoppedAt(events)
  const facts = podFacts.get(rank.pod.metadata.name)
  if (at === undefined || !facts?.timesMade || now - at < EVENT_LAG_MS || snapshot.gone) return undefined
  if ((facts.deletedAt ?? 0) >= at - EVENT_LAG_MS || (own && !own.previous && own.at < at)) return undefined
  if (rank.pod.spec && !wasDeletedWhileRunning(situation, rankEvents)) return undefined

  const isOver = status.state === 'failed' || status.state === 'succeeded'
  if (isOver && at >= (parseTime(status.since) ?? 0)) return undefined
  const maker = ownerOf(rank.pod)?.uid ?? facts.madeBy
  const owner = [snapshot.job, ...snapshot.parts].find((each) => uidOf(each) === maker)
  if (!owner || isTerminating(owner)) return undefined
  return mayBeControllers(situation, at) ? undefined : deletionAt(at, rankEvents)
}

/** The controller was stopping pods at that time, and its event for this one may have been folded away or dropped. */
function mayBeControllers(situation: Situation, at: number): boolean {
  const {snapshot, podFacts} = situation
  const isHalt = (event: KubeEvent): boolean =>
    /Suspended$|^Stopped$/.test(event.reason ?? '') &&
    firstSeen(event) <= at + EVENT_LAG_MS &&
    lastSeen(event) >= at - EVENT_LAG_MS
  const isNear = ({deletedAt = 0}: PodFacts): boolean => Math.abs(deletedAt - at) <= MASS_DELETION_MS
  const isFolded = podFacts.size >= MOST_UNFOLDED && [...podFacts.values()].some(isNear)
  return at < resumedAt(situation) || isFolded || snapshot.events.some(isHalt)
}
