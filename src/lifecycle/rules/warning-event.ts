import {groupsOf} from '../../collections/groups'
import {firstSeen, lastSeen, timesSeen} from '../../kubernetes/events'
import {createdAt, uidOf} from '../../kubernetes/metadata'
import type {KubeEvent} from '../../kubernetes/objects'
import {containerStartTime, containerStatus} from '../../kubernetes/pods'
import {formatDuration} from '../../text/duration'
import {count, oneLine, sentence} from '../../text/phrases'
import {isActive, isUp, type Rank} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {containerOfEvent} from './pods/gone-pods'
import {mendedMounts} from './pods/start/complaints'

const MOST_SHOWN = 5

/** A Ray head, or a server that loads a model, can take minutes to turn ready. */
const WARM_UP_MS = 3 * 60_000

/** The kubelet retries a hitch within seconds, and its events run ahead of the status that a rule would read. */
const HITCH_MS = 15_000

/** Reasons that healthy jobs produce, or that only repeat the job's own status. */
const ROUTINE =
  /^(Pending|PodGroupPending|Set(ted)?PodTemplate\w+|\w+Restarting|\w+FailurePolicyAction|ErrorUpdatingStatus|FailedToUpdateEndpoint\w*)$/

/** The kubelet repeats these for as long as a pod lives. Where one does harm, the failure that follows is reported. */
const HARMLESS = /^(FailedToRetrieveImagePullSecret|DNSConfigForming|InvalidEnvironmentVariableNames)$/

/** Reasons that tell of a hitch on the way to starting, which a start puts behind it. */
const START_HITCH =
  /^(Failed|BackOff|Unschedulable|Err|.*CreationFailed$|.*BackOff$|.*Error$|.*JobFailed$|.*NotFound$|NetworkNotReady|InspectFailed|NotTriggerScaleUp|TaintManagerEviction)/

/** Warning events that no finding accounts for. One that the job has got past is history, and only a note. */
export function warningEvents(situation: Situation, found: Diagnosis[]): Diagnosis[] {
  const {snapshot, status, ranks, now, phase} = situation
  const rankByUid = new Map(ranks.map((rank) => [uidOf(rank.pod), rank]))
  const mended = mendedMounts(ranks.map((rank) => ({rank, events: situation.eventsAbout(rank.pod)})))
  const isNews = (event: KubeEvent): boolean => {
    const reason = event.reason ?? 'Warning'
    if (event.type !== 'Warning' || ROUTINE.test(reason) || found.some(({explains}) => explains?.(event))) return false
    if (phase === 'Succeeded' && reason === 'Unhealthy') return false
    if (reason === status.reason && status.state === 'failed') return false
    if (reason === 'FailedMount' && mended.has(event.message)) return false
    if (HARMLESS.test(reason) || !START_HITCH.test(reason)) return true
    if (isPast(event, rankByUid.get(event.involvedObject.uid ?? ''), situation)) return false
    return phase === 'Failed' || now - firstSeen(event) >= HITCH_MS
  }
  const troubles = groupsOf(snapshot.events.filter(isNews), troubleOf).slice(-MOST_SHOWN)
  return troubles.flatMap((events) => {
    const latest = events.at(-1)
    if (!latest) return []
    const {reason = 'Warning'} = latest
    const rank = rankByUid.get(latest.involvedObject.uid ?? '')
    const others = new Set(events.map(({involvedObject}) => involvedObject.uid)).size - 1
    const subject = `${rank?.name ?? `${latest.involvedObject.kind} ${latest.involvedObject.name}`}${others > 0 ? ` and ${count(others, 'other')}` : ''}`
    const times = timesSeen(latest) > 1 ? `${timesSeen(latest)} times, last ` : ''
    return diagnosis('warning-event', {
      reason,
      severity: isHistory(latest, rank, situation) ? 'info' : 'warning',
      ...((rank ? isActive(rank) && !isUp(rank) : phase === 'Pending') &&
        !HARMLESS.test(reason) &&
        START_HITCH.test(reason) && {outlook: 'uncertain'}),
      headline: `${reason} on ${subject}: ${oneLine(latest.message ?? '', 120).replace(/:$/, '')}`,
      message: `${reason} on ${subject} (${times}${formatDuration(now - lastSeen(latest))} ago): ${sentence(oneLine(latest.message ?? '').replace(/:$/, ''))}`,
      pod: rank?.pod.metadata.name,
      node: rank?.pod.spec?.nodeName,
    })
  })
}

/** Pods that share a trouble word it alike, but for their names and numbers. */
function troubleOf({reason, involvedObject, message}: KubeEvent): string {
  return `${reason ?? 'Warning'} ${involvedObject.kind} ${message?.replace(/\S*[\d/]\S*/g, '').slice(0, 40)}`
}

/** The pod it concerns has since started or gone; for the job itself, pods have since been made. */
function isPast(event: KubeEvent, rank: Rank | undefined, {phase, ranks}: Situation): boolean {
  if (phase === 'Succeeded') return true
  const seen = lastSeen(event)
  // Container times are rounded down to the second, and some events are not.
  const startedAfter = (each: Rank): boolean =>
    !each.status?.state?.waiting && (containerStartTime(each.status) ?? 0) + 1000 > seen
  // It runs on pods that cannot be seen, so it did start.
  if (phase === 'Running' && ranks.length === 0) return true
  if (!rank) return phase === 'Running' ? ranks.some(startedAfter) : ranks.some(({pod}) => createdAt(pod) > seen)
  const container = containerOfEvent(event)
  const status = container === undefined ? undefined : containerStatus(rank.pod, container)
  if (startedAfter(rank) || startedAfter({...rank, status})) return true
  if (event.reason === 'FailedScheduling' && rank.pod.spec?.nodeName) return true
  return phase !== 'Failed' && !isActive(rank)
}

function isHistory(event: KubeEvent, rank: Rank | undefined, {phase, now}: Situation): boolean {
  if (phase === 'Succeeded' || HARMLESS.test(event.reason ?? '')) return true
  const isReady = rank?.pod.status?.conditions?.some(({type, status}) => type === 'Ready' && status === 'True')
  const age = now - lastSeen(event)
  if (event.reason === 'NodeNotReady') return Boolean(isReady)
  // A probe that fails while its container warms up is how probes work.
  if (event.reason === 'Unhealthy' && event.message?.startsWith('Startup')) return true
  // A liveness probe may miss many times before the kubelet acts on it.
  const hasRestarted = (rank?.status?.restartCount ?? 0) > 0
  if (event.reason === 'Unhealthy' && !(event.message?.startsWith('Liveness') && hasRestarted)) {
    return Boolean(isReady) || !rank || !isActive(rank) || now - (containerStartTime(rank.status) ?? now) < WARM_UP_MS
  }
  return phase === 'Running' && age > 10 * 60_000
}
