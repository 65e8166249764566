import {wholeOf} from '../../base/gist'
import {type Group, groupsOf, uniqueBy} from '../../base/groups'
import {oneLine} from '../../base/phrases'
import type {Situation} from '../situation'
import {mendedMounts} from '../start/blockers'
import {withoutPreemption} from '../start/missing-reference'
import {runsOrHasSucceeded, statementsIn} from './gather'
import {ABOUT_PLACEMENT, isPast} from './past'
import {isRoutine} from './routine'
import type {Remark, Statement} from './statement'
import {topicKey} from './topics'

/** What Kueue and Volcano say of every job that waits or is sent back to wait. */
export const QUEUE_WAIT =
  /^(Pending\w*|Waiting\w*|PodGroupPending|Unschedulable|NotEnough\w+|Inadmissible|ExceedsMaxQuota|NoMatchingFlavor|TopologyPlacementFailed|Misconfigured|Suspended|Stopped|AdmissionGated|AdmissionCheckRejected|MaximumExecutionTimeExceeded|Preempted|Evicted\w+)$/

/** The usual hitches on the way to a start. Once the job is past one, it tells nothing. */
const HITCH =
  /^(Failed(Mount|AttachVolume|Binding|Create\w*)?|BackOff|ErrImage\w+|InspectFailed|NetworkNotReady|TaintManagerEviction|ExternalProvisioning|ProvisioningFailed)$/

/** The kubelet retries a hitch within seconds, and its events run ahead of the status that a rule would read. */
export const HITCH_MS = 15_000

const LONGEST = 1000

/** One trouble comes behind each of these in turn. */
const PREAMBLE =
  /^(\(combined from similar events\): )?(Error: |Error creating: pods "\S+" is forbidden: |(Failed to pull|Back-off pulling) image "\S+": (ErrImagePull: )?(?=.*pull))?/

/** It tells only that someone tired of waiting for what another statement names. */
const GAVE_UP = /(timed out waiting for the condition|context deadline exceeded)$/

const NEAREST_FIRST = ['claim', 'pod', 'queue', 'part', 'job', 'node']

/** What the cluster says that is neither routine nor overtaken. The nearest to what the job waits on comes first. */
export function remarksOn(situation: Situation, mask: (text: string) => string): Remark[] {
  const {ranks, eventsAbout} = situation
  const all = statementsIn(situation)
  const telling = all.filter((each) => !isRoutine(each, situation))
  if (telling.length === 0) return []
  const mended = mendedMounts(ranks.map((rank) => ({rank, events: eventsAbout(rank.pod)})))
  const starts = new Map(
    all.flatMap(({topic, reason, lastAt}) => (reason === 'Started' ? [[topicKey(topic), lastAt]] : [])),
  )
  const standing = latestOf(telling)
    .filter(({reason, event}) => !(reason === 'FailedMount' && mended.has(event?.message)))
    .map((each) => ({...each, isPast: isPast(each, situation, starts.get(topicKey(each.topic)))}))
    .filter((each) => !each.isPast || isWorthRecalling(each, situation))
  return groupsOf(standing.toReversed(), troubleOf)
    .map((group) => remarkOf(group, mask))
    .sort((a, b) => distanceOf(a) - distanceOf(b))
}

export function isUsual({reason}: Statement): boolean {
  return HITCH.test(reason) || ABOUT_PLACEMENT.test(reason) || QUEUE_WAIT.test(reason)
}

/** A scheduler or a queue gives its whole verdict each time, so its last replaces the others. */
function latestOf(statements: Statement[]): Statement[] {
  return uniqueBy(statements, (each) => {
    const {topic, form, component, reason} = each
    const isVerdict = ABOUT_PLACEMENT.test(reason) || QUEUE_WAIT.test(reason)
    return isVerdict ? `${topicKey(topic)} ${form} ${component} ${reason}` : each
  }).sort((a, b) => a.lastAt - b.lastAt)
}

/** Nobody knows that a start puts an end to what no list names. */
function isWorthRecalling(statement: Statement, situation: Situation): boolean {
  if (isUsual(statement) || (situation.phase === 'Succeeded' && statement.reason === 'Unhealthy')) return false
  return !runsOrHasSucceeded(situation) || (statement.isWarning && statement.topic.sort !== 'node')
}

/** Pods with one trouble get the same message, except for their names and numbers. So do a condition and its event. */
function troubleOf({message, reason}: Statement): string {
  const words = wordsOf(message).replace(/\S+/g, (word) => (/\d/.test(word) ? '' : word))
  return words.trim() ? words : `${reason} ${message}`
}

function wordsOf(message: string): string {
  return withoutPreemption(oneLine(message, Number.POSITIVE_INFINITY))
    .replace(/ \(pod: "\S+", container: \S+\)$/, '')
    .replace(PREAMBLE, '')
    .replace(/[:.]$/, '')
}

/** The group has the newest first. An event stands for it, since that names its component and counts its repeats. */
function remarkOf(group: Group<Statement & {isPast: boolean}>, mask: (text: string) => string): Remark {
  const lead = group.find(({event, isPast}) => event && !isPast) ?? group[0]
  const alike = group.filter(({topic}) => topic.kind === lead.topic.kind)
  return {
    ...lead,
    component: lead.component && oneLine(mask(lead.component), 100),
    reason: oneLine(mask(lead.reason), 100),
    message: wholeOf(wordsOf(mask(lead.message)), LONGEST),
    firstAt: group.reduce((first, {firstAt}) => Math.min(first, firstAt), lead.firstAt),
    topics: uniqueBy(
      alike.map(({topic}) => topic),
      topicKey,
    ),
    events: group.flatMap(({event}) => event ?? []),
    isPast: group.every((each) => each.isPast),
  }
}

function distanceOf({topic, isPast, isWarning, message}: Remark): number {
  const tests = [isPast, !topic.isAwaited, !isWarning, GAVE_UP.test(message)]
  return tests.reduce((sum, isFar) => 2 * sum + Number(isFar), 0) * 10 + NEAREST_FIRST.indexOf(topic.sort)
}
