import {formatDuration} from '../../base/duration'
import {gistOf} from '../../base/gist'
import {sentence} from '../../base/phrases'
import {trueCondition} from '../../kube/api/metadata'
import {containerStartTime} from '../../kube/api/pods'
import {isActive} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {adviceOn} from './advice'
import {culpritIn} from './culprits'
import {HITCH_MS, QUEUE_WAIT} from './remarks'
import type {Remark} from './statement'
import {speakerOf, topicNames} from './wording'

const MOST_SHOWN = 5

/** A Ray head, or a server that loads a model, can take minutes to turn ready. */
const WARM_UP_MS = 3 * 60_000

/** The kubelet repeats these for as long as a pod lives. Where one does harm, the failure that follows is reported. */
const HARMLESS = /^(FailedToRetrieveImagePullSecret|DNSConfigForming|InvalidEnvironmentVariableNames)$/

/** Reasons that sound like a failed try, which a start puts behind it. */
const FAILED_TRY =
  /^(Failed|Unschedulable|Err|NetworkNotReady|InspectFailed|NotTriggerScaleUp|TaintManagerEviction)|(CreationFailed|ProvisioningFailed|BackOff|Error|JobFailed|NotFound)$/

/** Raises the Warnings that no finding accounts for. Those of a node or a queue concern many jobs, and are only shown. */
export function warningEvents(situation: Situation, found: Diagnosis[], remarks: Remark[]): Diagnosis[] {
  const {status, now, phase} = situation
  const isNews = ({isWarning, isPast, topic, reason, events, firstAt}: Remark): boolean => {
    if (!isWarning || topic.sort === 'node' || (topic.during && !topic.isAwaited)) return false
    // Nothing is known of a pod that has gone, so nothing says that its trouble still stands.
    if (topic.sort === 'pod' && !topic.rank) return false
    if (QUEUE_WAIT.test(reason) && (topic.sort === 'queue' || reason.endsWith('Pending'))) return false
    const warnings = events.filter(({type}) => type === 'Warning')
    if (warnings.every((event) => found.some(({explains}) => explains?.(event)))) return false
    if (phase === 'Succeeded' && reason === 'Unhealthy') return false
    if (reason === status.reason && status.state === 'failed') return false
    if (HARMLESS.test(reason) || !FAILED_TRY.test(reason)) return true
    return !isPast && (phase === 'Failed' || now - firstAt >= HITCH_MS)
  }
  return remarks
    .filter(isNews)
    .slice(0, MOST_SHOWN)
    .map((remark) => {
      const {topic, message, times, lastAt} = remark
      const reason = remark.reason || 'Warning'
      const isNote = isOnlyANote(remark, situation)
      const holdsBack = topic.rank ? topic.isAwaited : phase === 'Pending'
      const when = `${times > 1 ? `${times} times, last ` : ''}${formatDuration(now - lastAt)} ago`
      const says = `${speakerOf(remark)} says`
      const culprit = culpritIn(message)
      return diagnosis('warning-event', {
        reason,
        severity: isNote ? 'info' : 'warning',
        ...(holdsBack && !isNote && !remark.isPast && {outlook: 'uncertain'}),
        headline: `${reason} on ${topicNames(remark)}${culprit ? `: ${culprit.gist}` : `; ${says}: ${gistOf(message)}`}`,
        message: `${reason} on ${topicNames(remark)} (${when}); ${says}: ${sentence(message)}`,
        hint: holdsBack && !isNote && !remark.isPast ? adviceOn(remark, situation) : undefined,
        pod: topic.rank?.pod.metadata.name,
        node: topic.rank?.pod.spec?.nodeName,
      })
    })
}

export function isOnlyANote({topic: {rank}, reason, message, lastAt}: Remark, {phase, now}: Situation): boolean {
  if (phase === 'Succeeded' || HARMLESS.test(reason)) return true
  const isReady = trueCondition(rank?.pod.status?.conditions, 'Ready')
  if (reason === 'NodeNotReady') return Boolean(isReady)
  // A probe that fails while its container warms up is how probes work.
  if (reason === 'Unhealthy' && message.startsWith('Startup')) return true
  // A liveness probe may miss many times before the kubelet acts on it.
  const hasRestarted = (rank?.status?.restartCount ?? 0) > 0
  if (reason === 'Unhealthy' && !(message.startsWith('Liveness') && hasRestarted)) {
    return Boolean(isReady) || !rank || !isActive(rank) || now - (containerStartTime(rank.status) ?? now) < WARM_UP_MS
  }
  return phase === 'Running' && now - lastAt > 10 * 60_000
}
