import {earliest, latest, parseTime} from '../../base/time'
import {firstSeen, lastSeen} from '../../kube/api/events'
import {createdAt, trueCondition} from '../../kube/api/metadata'
import type {KubeEvent} from '../../kube/api/objects'
import {containerStartTime, containerStatuses} from '../../kube/api/pods'
import {askForEvents, containerOfEvent, type RankEvents} from '../events'
import {gonePods} from '../gone-pods'
import {podCondition} from '../pod-fields'
import {isActive, newestRanks} from '../ranks'
import type {Situation} from '../situation'

/** What the scheduler or the kubelet says stands between a pod and its start. */
export interface StartBlocker extends RankEvents {
  step: 'schedule' | 'mount' | 'pull' | 'create'
  reason: string
  message: string
  container?: string
  since: number
}

/** The default scheduler's reason, then KAI's, then YuniKorn's. */
export const SCHEDULER_EVENT =
  /^(FailedScheduling|Unschedulable|Scheduling|GangScheduling|PodUnschedulable|TaskRejected|ApplicationFailed)$/
const PULL_REASON = /Image|^RegistryUnavailable$|^SignatureValidationFailed$/
const CREATE_REASON = /^(CreateContainer(Config)?Error|Pre(Create|Start)HookError)$/
const PULL_FAILURE = /^Failed to (pull|inspect|apply default) image|is not present with pull policy/

/** Lists what holds a live job's pods now, or what held a failed job's pods to the end. */
export function blockersOf(situation: Situation): StartBlocker[] {
  const {phase, ranks, eventsAbout} = situation

  const held =
    phase === 'Failed'
      ? newestRanks(ranks).filter(({status}) => containerStartTime(status) === undefined)
      : ranks.filter(isActive)
  const allEvents = [
    ...held.map((rank) => ({rank, events: eventsAbout(rank.pod)})),
    ...gonePods(situation).filter(({rank}) => !rank.status),
  ]
  const blockers = allEvents.flatMap((rankEvents) =>
    isPlaced(rankEvents) ? ofKubelet(rankEvents) : ofScheduler(rankEvents),
  )

  const unmounted = allEvents.find(({events}) => events.some(isMountFailure))
  if (unmounted) askForEvents(situation, unmounted.rank.pod.metadata.name)
  const mended = mendedMounts(allEvents)
  return blockers.filter(
    ({step, rank, events, message}) => step !== 'mount' || !(mended.has(message) || hasMounted({rank, events})),
  )
}

/** The words of mount failures that are over for every pod: an object that one pod has since found exists for all. */
export function mendedMounts(allEvents: RankEvents[]): Set<string | undefined> {
  const past = allEvents.filter(hasMounted).flatMap(({events}) => events.filter(isMountFailure))
  return new Set(past.map(({message}) => message).filter((message) => /not found|non-existent/.test(message ?? '')))
}

function isPlaced({rank: {pod}, events}: RankEvents): boolean {
  if (pod.spec?.nodeName || containerStatuses(pod).length > 0) return true
  if (pod.status?.phase === 'Running' || trueCondition(pod.status?.conditions, 'PodScheduled')) return true
  return (
    !pod.spec && events.some(({reason}) => /^(Scheduled|Pull(ing|ed)|Failed|FailedMount|BackOff)$/.test(reason ?? ''))
  )
}

function ofScheduler(rankEvents: RankEvents): StartBlocker[] {
  const {pod} = rankEvents.rank
  const condition = podCondition(pod, 'PodScheduled')
  if (pod.spec?.schedulingGates?.length || condition?.reason === 'SchedulingGated') return []
  const refusals = rankEvents.events.filter(({reason}) => SCHEDULER_EVENT.test(reason ?? ''))
  const message = (condition?.message || undefined) ?? refusals.at(-1)?.message
  if (!pod.spec && message === undefined) return []
  const since = parseTime(condition?.lastTransitionTime) ?? earliest(refusals.map(firstSeen)) ?? createdAt(pod)
  const reason = condition || message !== undefined ? 'Unschedulable' : 'Unseen'
  return [{...rankEvents, step: 'schedule', reason, message: message ?? '', since}]
}

function ofKubelet(rankEvents: RankEvents): StartBlocker[] {
  const {rank, events} = rankEvents
  const statuses = containerStatuses(rank.pod)
  const placedAt = parseTime(rank.pod.status?.startTime) ?? createdAt(rank.pod)
  const fromStatus = statuses.flatMap(({name: container, state}): StartBlocker[] => {
    const {reason = '', message = ''} = state?.waiting ?? {}
    if (!PULL_REASON.test(reason) && !CREATE_REASON.test(reason)) return []
    const step = PULL_REASON.test(reason) ? 'pull' : 'create'
    // A back-off often leaves out why, and the kubelet alternates between it and the error itself.
    const isBackOff = reason === 'ImagePullBackOff' && !/": \S/.test(message)
    const told = isBackOff ? events.findLast((event) => isPullFailure(event, container))?.message : undefined
    return [{...rankEvents, step, reason, message: told ?? message, container, since: placedAt}]
  })
  if (fromStatus.length > 0) return fromStatus
  if (statuses.some(({state}) => state?.terminated?.reason === 'StartError')) return []
  if (!isActive(rank)) return [...mountFailures(rankEvents), ...lastWords(rankEvents)]
  return statuses.every(({state, lastState}) => state?.waiting && !lastState?.terminated)
    ? mountFailures(rankEvents)
    : []
}

function isPullFailure(event: KubeEvent, container: string): boolean {
  return PULL_FAILURE.test(event.message ?? '') && (containerOfEvent(event) ?? container) === container
}

function isMountFailure({reason}: KubeEvent): boolean {
  return reason === 'FailedMount' || reason === 'FailedAttachVolume'
}

/** Volumes come before the sandbox and the images, so a sign of either puts a failed mount in the past. */
function hasMounted({rank, events}: RankEvents): boolean {
  return (
    trueCondition(rank.pod.status?.conditions, 'PodReadyToStartContainers') !== undefined ||
    events.some(({reason}) => /^(Pull(ing|ed)|Created|Started|FailedCreatePodSandBox)$/.test(reason ?? ''))
  )
}

function mountFailures(rankEvents: RankEvents): StartBlocker[] {
  return rankEvents.events.filter(isMountFailure).map((event) => fromEvent(rankEvents, 'mount', event))
}

/** A pod that is stopped forgets why it was waiting, and its events do not. */
function lastWords(rankEvents: RankEvents): StartBlocker[] {
  const {events} = rankEvents
  const lastOf = (reason: string): number => latest(events.filter((e) => e.reason === reason).map(lastSeen)) ?? -1
  const pull = events.findLast(({message}) => PULL_FAILURE.test(message ?? ''))
  if (pull && lastSeen(pull) >= lastOf('Pulled')) return [fromEvent(rankEvents, 'pull', pull)]
  const create = events.findLast(
    ({reason, message}) => reason === 'Failed' && /^Error: (?!.*Image)/.test(message ?? ''),
  )
  return create && lastSeen(create) > lastOf('Created') + 1000 ? [fromEvent(rankEvents, 'create', create)] : []
}

function fromEvent(rankEvents: RankEvents, step: StartBlocker['step'], event: KubeEvent): StartBlocker {
  const message = (event.message ?? '').replace(/^Error: /, '')
  const container = containerOfEvent(event)
  return {...rankEvents, step, reason: event.reason ?? '', message, container, since: firstSeen(event)}
}
