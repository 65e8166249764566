import {firstSeen, lastSeen} from '../../../../kubernetes/events'
import {createdAt, trueCondition} from '../../../../kubernetes/metadata'
import type {KubeEvent} from '../../../../kubernetes/objects'
import {containerStartTime, containerStatuses} from '../../../../kubernetes/pods'
import {earliest, latest, parseTime} from '../../../../text/time'
import {isActive, newestRanks} from '../../../ranks'
import type {Situation} from '../../../situation'
import {askForEvents, containerOfEvent, gonePods, type Witness} from '../gone-pods'

/** What the scheduler or the kubelet says stands between a pod and its start. */
export interface Complaint extends Witness {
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

/** Of a live job, what holds its pods now. Of a failed one, what held them to the end. */
export function complaintsOf(situation: Situation): Complaint[] {
  const {phase, ranks, eventsAbout} = situation

  const held =
    phase === 'Failed'
      ? newestRanks(ranks).filter(({status}) => containerStartTime(status) === undefined)
      : ranks.filter(isActive)
  const witnesses = [
    ...held.map((rank) => ({rank, events: eventsAbout(rank.pod)})),
    ...gonePods(situation).filter(({rank}) => !rank.status),
  ]
  const complaints = witnesses.flatMap((witness) => (isPlaced(witness) ? ofKubelet(witness) : ofScheduler(witness)))

  const unmounted = witnesses.find(({events}) => events.some(isMountFailure))
  if (unmounted) askForEvents(situation, unmounted.rank.pod.metadata.name)
  const mended = mendedMounts(witnesses)
  return complaints.filter(
    ({step, rank, events, message}) => step !== 'mount' || !(mended.has(message) || hasMounted({rank, events})),
  )
}

/** The words of mount failures that are over for every pod: an object that one pod has since found exists for all. */
export function mendedMounts(witnesses: Witness[]): Set<string | undefined> {
  const past = witnesses.filter(hasMounted).flatMap(({events}) => events.filter(isMountFailure))
  return new Set(past.map(({message}) => message).filter((message) => /not found|non-existent/.test(message ?? '')))
}

function isPlaced({rank: {pod}, events}: Witness): boolean {
  if (pod.spec?.nodeName || containerStatuses(pod).length > 0) return true
  if (pod.status?.phase === 'Running' || trueCondition(pod.status?.conditions, 'PodScheduled')) return true
  return (
    !pod.spec && events.some(({reason}) => /^(Scheduled|Pull(ing|ed)|Failed|FailedMount|BackOff)$/.test(reason ?? ''))
  )
}

function ofScheduler(witness: Witness): Complaint[] {
  const {pod} = witness.rank
  const condition = pod.status?.conditions?.find(({type}) => type === 'PodScheduled')
  if (pod.spec?.schedulingGates?.length || condition?.reason === 'SchedulingGated') return []
  const refusals = witness.events.filter(({reason}) => SCHEDULER_EVENT.test(reason ?? ''))
  const message = (condition?.message || undefined) ?? refusals.at(-1)?.message
  if (!pod.spec && message === undefined) return []
  const since = parseTime(condition?.lastTransitionTime) ?? earliest(refusals.map(firstSeen)) ?? createdAt(pod)
  const reason = condition || message !== undefined ? 'Unschedulable' : 'Unseen'
  return [{...witness, step: 'schedule', reason, message: message ?? '', since}]
}

function ofKubelet(witness: Witness): Complaint[] {
  const {rank, events} = witness
  const statuses = containerStatuses(rank.pod)
  const placedAt = parseTime(rank.pod.status?.startTime) ?? createdAt(rank.pod)
  const fromStatus = statuses.flatMap(({name: container, state}): Complaint[] => {
    const {reason = '', message = ''} = state?.waiting ?? {}
    const step = PULL_REASON.test(reason) ? 'pull' : CREATE_REASON.test(reason) ? 'create' : undefined
    if (!step) return []
    // A back-off often leaves out why, and the kubelet alternates between it and the error itself.
    const isBackOff = reason === 'ImagePullBackOff' && !/": \S/.test(message)
    const told = isBackOff ? events.findLast((event) => isPullFailure(event, container))?.message : undefined
    return [{...witness, step, reason, message: told ?? message, container, since: placedAt}]
  })
  if (fromStatus.length > 0) return fromStatus
  if (statuses.some(({state}) => state?.terminated?.reason === 'StartError')) return []
  if (!isActive(rank)) return [...mountFailures(witness), ...lastWords(witness)]
  return statuses.every(({state, lastState}) => state?.waiting && !lastState?.terminated) ? mountFailures(witness) : []
}

function isPullFailure(event: KubeEvent, container: string): boolean {
  return PULL_FAILURE.test(event.message ?? '') && (containerOfEvent(event) ?? container) === container
}

function isMountFailure({reason}: KubeEvent): boolean {
  return reason === 'FailedMount' || reason === 'FailedAttachVolume'
}

/** Volumes come before the sandbox and the images, so a sign of either puts a failed mount in the past. */
function hasMounted({rank, events}: Witness): boolean {
  return (
    trueCondition(rank.pod.status?.conditions, 'PodReadyToStartContainers') !== undefined ||
    events.some(({reason}) => /^(Pull(ing|ed)|Created|Started|FailedCreatePodSandBox)$/.test(reason ?? ''))
  )
}

function mountFailures(witness: Witness): Complaint[] {
  return witness.events.filter(isMountFailure).map((event) => fromEvent(witness, 'mount', event))
}

/** A pod that is stopped forgets why it was waiting, and its events do not. */
function lastWords(witness: Witness): Complaint[] {
  const {events} = witness
  const lastOf = (reason: string): number => latest(events.filter((e) => e.reason === reason).map(lastSeen)) ?? -1
  const pull = events.findLast(({message}) => PULL_FAILURE.test(message ?? ''))
  if (pull && lastSeen(pull) >= lastOf('Pulled')) return [fromEvent(witness, 'pull', pull)]
  const create = events.findLast(
    ({reason, message}) => reason === 'Failed' && /^Error: (?!.*Image)/.test(message ?? ''),
  )
  return create && lastSeen(create) > lastOf('Created') + 1000 ? [fromEvent(witness, 'create', create)] : []
}

function fromEvent(witness: Witness, step: Complaint['step'], event: KubeEvent): Complaint {
  const message = (event.message ?? '').replace(/^Error: /, '')
  const container = containerOfEvent(event)
  return {...witness, step, reason: event.reason ?? '', message, container, since: firstSeen(event)}
}
