import {remembered} from '../../base/remembered'
import {earliest, latest, parseTime} from '../../base/time'
import type {Role} from '../../kinds/job-kind'
import {createdAt, isTerminating} from '../../kube/api/metadata'
import {containerStartTime, hasEnded, isStopSignal} from '../../kube/api/pods'
import {askForEvents, EVENT_LAG_MS, type RankEvents, stoppedAt} from '../events'
import {rankEventsIn} from '../failure/deletions'
import {nodesOf} from '../failure/disruptions'
import {deletionAt, type Incident, incidentOf} from '../failure/pod-failure'
import {podsInEvents} from '../gone-pods'
import {isActive, lastExit, newestRanks, type Rank} from '../ranks'
import type {Situation} from '../situation'
import {falseExitOf, hasExitedZero, isKillingOf, wasDeletedWhileRunning} from './false-exit'

/**
 * What became of a training rank of a job that its controller calls a success.
 * `failed`: it failed, was stopped by someone else, or never started. `cut off`: the controller ended it.
 * `stopped`: the same, and it exited 0, so it may as well have finished. `unfinished`: it may yet turn out well.
 */
export type Fate = 'finished' | 'failed' | 'cut off' | 'stopped' | 'unfinished'

export interface RankFate {
  rank: Rank
  role: Role
  fate: Fate
  /** How it failed, where its pod or its events tell. */
  incident?: Incident
}

/** Ranks seldom end in the same second as the one that decides, so the rest get this long. */
export const LAST_RANKS_MS = 30_000

export const fatesOf = remembered((situation: Situation): RankFate[] => [
  ...ofPods(situation),
  ...ofGonePods(situation),
])

function ofPods(situation: Situation): RankFate[] {
  const {roles, ranks} = situation
  const byName = new Map(roles.map((role) => [role.name, role]))
  const [withEvents, nodes] = [rankEventsIn(situation), nodesOf(situation)]
  // A pod past the count was scaled away.
  const allEvents = newestRanks(ranks)
    .filter((rank) => !rank.helper && !(Number(rank.index) >= (byName.get(rank.role)?.wanted ?? 0)))
    .map(withEvents)
  const finished = allEvents.filter((each) => hasExitedZero(each.rank) && !wasDeletedWhileRunning(situation, each))
  const firstFinishAt = earliest(finished.map(({rank}) => parseTime(lastExit(rank)?.finishedAt)))

  return allEvents.flatMap((rankEvents): RankFate[] => {
    const {rank, deletedAt = 0} = rankEvents
    const role = byName.get(rank.role)
    if (!role) return []
    const as = (fate: Fate, incident?: Incident): RankFate[] => [{rank, role, fate, incident}]
    if (rank.deleted && rank.status?.state?.running && !role.expectedTo) {
      const incident = stopOfUnseenEnd(situation, rankEvents, role)
      return incident ? as('failed', incident) : []
    }
    if (!hasExitedZero(rank) && rank.pod.status?.phase !== 'Succeeded') {
      const fate = role.expectedTo && troubleOf(situation, rankEvents, role)
      return fate ? as(fate, fate === 'failed' ? incidentOf(rankEvents, nodes) : undefined) : []
    }
    const falseExit = falseExitOf(situation, rankEvents, nodes)
    if (falseExit) return as('failed', falseExit)
    if (role.relays || !wasDeletedWhileRunning(situation, rankEvents)) return as('finished')
    const isAfterEnd = deletedAt >= Math.min(verdictAt(situation), firstFinishAt ?? Number.POSITIVE_INFINITY)
    return mayBeStopped(rank, role) && isAfterEnd ? as('stopped') : as('failed', deletionOf(rankEvents, deletedAt))
  })
}

/** The controller ends the job without waiting for this rank. */
function mayBeStopped({leader}: Rank, {expectedTo, mayLose = 0}: Role): boolean {
  return mayLose > 0 || (expectedTo !== undefined && !(leader && expectedTo === 'finish'))
}

function verdictAt({status}: Situation): number {
  return parseTime(status.since) ?? Number.POSITIVE_INFINITY
}

function deletionOf(rankEvents: RankEvents, at: number): Incident {
  return deletionAt(at, rankEvents, {exit: rankEvents.rank.status?.state?.terminated})
}

/** The fate of a rank that has not exited 0, where the controller does not see to that itself. */
function troubleOf(situation: Situation, rankEvents: RankEvents, {expectedTo}: Role): Fate | undefined {
  const {rank} = rankEvents
  if (expectedTo === 'finish-if-started' && containerStartTime(rank.status) === undefined) return undefined
  const fate = isActive(rank) ? fateWhileActive(situation, rank) : fateOnceStopped(situation, rankEvents)
  if (fate === 'unfinished' && isTerminating(situation.snapshot.job)) return undefined
  const failedFirst = fate === 'failed' && (parseTime(lastExit(rank)?.finishedAt) ?? 0) <= verdictAt(situation)
  return expectedTo !== 'not-fail' || failedFirst ? fate : undefined
}

function fateWhileActive(situation: Situation, rank: Rank): Fate {
  const {pod, status} = rank
  if (status?.state?.terminated && pod.spec?.restartPolicy === 'Never') return 'failed'
  // A restart may yet succeed. After its time, a rank that goes on crashing has failed whatever state it is in.
  const crash = status?.state?.terminated ?? status?.lastState?.terminated
  const crashesOn = lastExit(rank) || (parseTime(crash?.finishedAt) ?? 0) >= verdictAt(situation)
  const isLate = situation.now - verdictAt(situation) >= LAST_RANKS_MS
  return isLate && (crashesOn || containerStartTime(status) === undefined) ? 'failed' : 'unfinished'
}

function fateOnceStopped(situation: Situation, rankEvents: RankEvents): Fate {
  const {rank, deletedAt = 0} = rankEvents
  const {pod, deleted} = rank
  const exit = lastExit(rank)
  if (!exit && !hasEnded(pod)) return deleted ? 'cut off' : 'unfinished'
  if (!deleted && !isTerminating(pod)) return 'failed'
  if (!exit || isStopSignal(exit.exitCode)) return exit?.reason === 'OOMKilled' ? 'failed' : 'cut off'
  // A launcher that is told to stop may exit 1. One that had exited before it was told failed by itself.
  const endedFirst = (parseTime(exit.finishedAt) ?? 0) < deletedAt
  return !endedFirst && wasDeletedWhileRunning(situation, rankEvents) ? 'cut off' : 'failed'
}

/** Pods that went before anyone looked. The kubelet's event shows that one was still running. */
function ofGonePods(situation: Situation): RankFate[] {
  const {roles, podFacts, ranks, status} = situation
  const endedAt = parseTime(status.since)
  if (endedAt === undefined || podFacts.size === 0) return []
  const present = new Set(ranks.map(({name}) => name))
  const training = roles.filter(({helper, relays}) => !helper && !relays)
  return podsInEvents(situation).flatMap((gone): RankFate[] => {
    const {rank, events} = gone
    const role = training.find(({name}) => name === rank.role || roles.length === 1)
    const at = stoppedAt(events)
    if (!role || at === undefined || present.has(rank.name)) return []
    const rankEvents = {...gone, deletedAt: at}
    if (wasStoppedByOthers(situation, rankEvents, role))
      return [{rank, role, fate: 'failed', incident: incidentOfGonePod(rankEvents, at)}]
    return role.expectedTo === 'finish' && !rank.status && at >= endedAt ? [{rank, role, fate: 'cut off'}] : []
  })
}

/** The pod went while its watch was down, so only its events tell whether it had finished. */
function stopOfUnseenEnd(situation: Situation, rankEvents: RankEvents, role: Role): Incident | undefined {
  askForEvents(situation, rankEvents.rank.pod.metadata.name)
  const deletedAt = stoppedAt(rankEvents.events)
  if (deletedAt === undefined || role.relays || !wasStoppedByOthers(situation, {...rankEvents, deletedAt}, role))
    return undefined
  return incidentOfGonePod({...rankEvents, deletedAt}, deletedAt)
}

/** Its training container was stopped, no pod took its place, and the controller had no reason to stop it. */
function wasStoppedByOthers(situation: Situation, {rank, events, deletedAt = 0}: RankEvents, role: Role): boolean {
  const {podFacts, ranks, kind, snapshot, status} = situation
  if (role.mayLose || podFacts.get(rank.pod.metadata.name)?.deletedAt !== undefined) return false
  if (deletedAt > verdictAt(situation) - (role.expectedTo ? EVENT_LAG_MS : 0)) return false
  // A controller that counted the pod as failed has made up for it.
  if (!role.expectedTo && status.counters?.get(role.name)?.failed) return false
  const madeAt = [...[...podFacts.values()].map(({lastMadeAt}) => lastMadeAt), ...ranks.map(({pod}) => createdAt(pod))]
  if ((latest(madeAt) ?? 0) > deletedAt) return false
  const {template, containerIndex = 0} = kind.templates(snapshot.job).find((each) => each.role === role.name) ?? {}
  const trainer = template?.spec?.containers?.[containerIndex]?.name ?? ''
  return events.some((event) => isKillingOf(event, trainer, /^Stopping container/))
}

function incidentOfGonePod(rankEvents: RankEvents, deletedAt: number): Incident {
  const told = incidentOf(rankEvents, new Map())
  return told?.disruption ? told : deletionOf(rankEvents, deletedAt)
}
