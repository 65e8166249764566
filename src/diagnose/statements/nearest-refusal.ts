import {gistOf} from '../../base/gist'
import {sentence} from '../../base/phrases'
import type {FindingCode} from '../../contract/findings'
import {hintOf, joinHints} from '../../contract/hints'
import {VOLUME_CLAIM} from '../../kube/api/resources'
import {schedulerOf} from '../pod-fields'
import type {Diagnosis, Situation} from '../situation'
import {askOfSpeaker} from './advice'
import {autoscalerAdviceOn, promisesNode} from './autoscalers'
import {culpritIn} from './culprits'
import {ABOUT_PLACEMENT} from './past'
import {isQuotedIn} from './quotes'
import {HITCH_MS, isUsual} from './remarks'
import type {Remark} from './statement'
import {isOnlyANote} from './warning-event'
import {saysNo, speakerOf, topicNames} from './wording'

/** These say where the job stands still, and may not know why. */
const SYMPTOMS: FindingCode[] = ['unschedulable', 'gang-unschedulable', 'starting', 'controller-silent']

/** A provisioner that cannot serve the claim's access mode never will. */
const NO_SUCH_ACCESS =
  /invalid AccessModes|Volume capabilities .*not supported|VolumeCapabilities is invalid.*multi writer/i

/** Where the first finding knows only a symptom, the refusal nearest to what the job waits on becomes its headline. */
export function withNearestRefusal(situation: Situation, ranked: Diagnosis[], remarks: Remark[]): Diagnosis[] {
  const lead = ranked.find(({severity, outlook}) => severity !== 'info' || outlook)
  if (!lead || !isSymptom(lead, situation)) return ranked
  const isToldLater = (remark: Remark): boolean =>
    situation.phase === 'Failed' && ranked.some((each) => each.code !== 'warning-event' && isQuotedIn(each, remark))
  const refusal = remarks.find(
    (each) =>
      isRefusal(each, situation) && bearsOn(each, lead, situation) && !isTakenBack(each, remarks) && !isToldLater(each),
  )
  if (!refusal) return ranked
  const base = situation.phase === 'Failed' ? lead : {...lead, ...symptomBehind(refusal, lead, situation)}
  const says = `${speakerOf(refusal)} says`
  const told: Diagnosis = {
    ...base,
    headline: `${sentence(base.headline)} ${says.replace(/^the /, 'The ')}: ${gistOf(refusal.message)}`,
    message: isQuotedIn(base, refusal)
      ? base.message
      : `${base.message} Of ${topicNames(refusal)}, ${says}: ${sentence(refusal.message)}`,
    reason: `${lead.reason ?? ''} ${refusal.reason}`,
  }
  const repeats = (each: Diagnosis): boolean => each.code === 'warning-event' && isQuotedIn(each, refusal)
  return ranked.filter((each) => !repeats(each)).map((each) => (each === lead ? told : each))
}

function isSymptom({code, outlook, failure, pod}: Diagnosis, {phase}: Situation): boolean {
  if (phase === 'Failed') return failure === 'unknown' && (pod === undefined || code === 'deadline-exceeded')
  return SYMPTOMS.includes(code) && outlook === 'uncertain'
}

function isRefusal(remark: Remark, situation: Situation): boolean {
  const {phase, now} = situation
  const {isPast, isWarning, message, firstAt, reason} = remark
  if (isPast || isOnlyANote(remark, situation) || !(isWarning || (phase !== 'Failed' && saysNo(message)))) return false
  return !isUsual(remark) || ABOUT_PLACEMENT.test(reason) || now - firstAt >= HITCH_MS
}

function bearsOn(remark: Remark, lead: Diagnosis, {phase, ranks, status}: Situation): boolean {
  const {topic, component, reason} = remark
  // The rule has read the scheduler's own verdict, and knows more than it says.
  const scheduler = schedulerOf(topic.rank?.pod)
  const isVerdict =
    /Schedul/i.test(reason) && (component === undefined || component === scheduler || /scheduler/.test(component))
  if (isVerdict || isQuotedIn({...lead, message: lead.headline, details: [], excerpt: []}, remark)) return false
  if (phase === 'Failed') return topic.sort !== 'node' && reason !== status.reason
  // Such a finding has read the usual words, and found that nothing followed them.
  if (lead.code === 'controller-silent' && isUsual(remark) && !remark.isWarning) return false
  // Of pods that wait, some may lack a node and others an image.
  const named = ranks.find(({pod}) => pod.metadata.name === lead.pod)
  if (topic.rank && named && Boolean(topic.rank.pod.spec?.nodeName) !== Boolean(named.pod.spec?.nodeName)) return false
  return Boolean(topic.isAwaited)
}

/** An autoscaler that has since begun to add a node. One that fails to does so between two tries. */
function isTakenBack({component, reason, lastAt}: Remark, remarks: Remark[]): boolean {
  const isPromise = (later: Remark): boolean =>
    later.component === component && later.lastAt > lastAt && promisesNode(later)
  return /^(FailedScheduling|NotTriggerScaleUp)$/.test(reason) && remarks.some(isPromise)
}

/** A Warning is the cause, so what the rule guessed or advised gives way. Softer words only add to that. */
function symptomBehind(refusal: Remark, lead: Diagnosis, situation: Situation): Partial<Diagnosis> {
  const {kubectl, phase} = situation
  const {topic, isWarning, message} = refusal
  if (topic.kind === VOLUME_CLAIM.kind && (isWarning || (lead.fromSilence && lead.code === 'unschedulable'))) {
    const headline = `its claim ${topic.name} has no volume`
    const isForGood = NO_SUCH_ACCESS.test(message)
    // A job that has its minimum of ranks can finish without the rest.
    const isCertain = topic.object !== undefined && lead.severity !== 'info' && phase !== 'Running'
    const advice = isForGood
      ? "A claim's access modes and class cannot be changed. Make it anew with a pair that goes together. To see the classes:"
      : 'Mend what is named, or take these words to whoever runs the storage. To see the claim:'
    return {
      headline,
      message: `The job cannot start: ${headline}.`,
      hint: hintOf(advice, isForGood ? kubectl('get', 'storageclasses') : kubectl('describe', 'pvc', topic.name)),
      ...(isForGood && isCertain && {severity: 'error', outlook: 'permanent', failure: 'workload'}),
    }
  }
  const remedy = lead.code.endsWith('unschedulable') ? autoscalerAdviceOn(message) : undefined
  if (!isWarning || lead.code === 'controller-silent') return remedy ? {hint: joinHints(remedy, lead.hint)} : {}
  const headline = lead.headline.replace(/[:;] .*/, '')
  if (!lead.code.endsWith('unschedulable')) return {headline}
  return {
    headline,
    hint: remedy ?? culpritIn(message)?.advice ?? askOfSpeaker(refusal, situation),
  }
}
