import {sumOf} from '../../../../collections/sums'
import {hintOf} from '../../../../contract/hints'
import type {Amounts} from '../../../../kubernetes/amounts'
import {firstSeen, lastSeen} from '../../../../kubernetes/events'
import {createdAt, isOwnedBy, uidOf} from '../../../../kubernetes/metadata'
import type {KubeEvent} from '../../../../kubernetes/objects'
import {formatQuantity} from '../../../../kubernetes/quantity'
import {quotaRefusalIn} from '../../../../kubernetes/quota-refusal'
import {oneLine, sentence} from '../../../../text/phrases'
import {earliest} from '../../../../text/time'
import {podsAreKnown} from '../../../phase'
import {isActive, ranksAtOnce} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {missingHeadline, missingHint, missingIn} from './missing-reference'

type Reading = Partial<Diagnosis> & {headline: string}

/** Controllers name the event as they like, and all quote the API server. */
function isRefusal({type, reason = '', message = '', involvedObject}: KubeEvent): boolean {
  if (type !== 'Warning' || involvedObject.kind === 'Pod' || /already exists|has been modified/.test(message))
    return false
  return /^Failed(Create(Pod)?|ToCreate\w*Pod)$/.test(reason) || /\bpods? "[^"]*" is (forbidden|invalid)/i.test(message)
}

export function podCreateRejected(situation: Situation): Diagnosis[] {
  const {snapshot, roles, ranks, phase, status} = situation
  const refusals = snapshot.events.filter(isRefusal)
  const last = refusals.findLast((event, place) => place >= refusals.length - 20 && !isOvercome(event, situation))
  // Pods that cannot be seen are not pods that were never made.
  if (!last || (phase === 'Running' && !podsAreKnown(snapshot))) return []
  const active = ranks.filter(isActive)
  const lacking = sumOf(roles, ({name, neededNow}) =>
    Math.max(0, neededNow - active.filter(({role}) => role === name).length),
  )
  const made = phase === 'Failed' ? ranks.length : active.length
  const wanted = phase === 'Failed' ? ranksAtOnce(roles) : made + lacking
  if (made >= wanted && (made > 0 || status.state === 'succeeded')) return []

  const words = oneLine(last.message ?? '', 700)
    .replace(/^Error creating pods: \[(.*)\]$/, '$1')
    .replace(/^.*?\bpods? "[^"]*" is forbidden: |^Error creating: /i, '')
  const missing = missingIn(words)
  const reading: Reading = missing
    ? {
        headline: missingHeadline(missing),
        hint: missingHint(situation, missing),
        // The cluster makes this account by itself, a moment after the namespace.
        ...(missing.name === 'default' && {outlook: 'uncertain'}),
      }
    : (readQuota(situation, words, wanted) ?? readRefusal(situation, words))
  const isQuoted = reading.headline.includes(words.slice(0, 60))
  return [
    diagnosis(missing ? 'missing-reference' : 'pod-create-rejected', {
      message: `${made > 0 ? `Only ${made} of ${wanted} pods` : 'No pod'} could be created${isQuoted ? '' : `: ${reading.headline}`}. The API server says: ${sentence(words)}`,
      since: earliest(refusals.map(firstSeen)),
      failure: reading.outlook ? 'unknown' : 'workload',
      explains: isRefusal,
      ...reading,
    }),
  ]
}

/** The same controller has made a pod since. */
function isOvercome(event: KubeEvent, {ranks, snapshot}: Situation): boolean {
  const uid = event.involvedObject.uid ?? ''
  const isAboutJob = uid === uidOf(snapshot.job)
  const seen = lastSeen(event)
  const isNewPod = ({reason, involvedObject}: KubeEvent): boolean =>
    involvedObject.uid === uid && /^SuccessfulCreate(Pod)?$/.test(reason ?? '')
  return (
    ranks.some(({pod}) => (isAboutJob || isOwnedBy(pod, uid)) && createdAt(pod) > seen + 1000) ||
    snapshot.events.some((each) => isNewPod(each) && lastSeen(each) > seen + 1000)
  )
}

function readQuota({kubectl}: Situation, words: string, wanted: number): Reading | undefined {
  const refusal = quotaRefusalIn(words)
  if (!refusal) return undefined
  const {quota, requested, used, limited} = refusal
  const beyond = (pods: number): string | undefined =>
    Object.keys(requested).find((name) => (requested[name] ?? 0) * pods > (limited[name] ?? 0))
  const resource = beyond(1) ?? beyond(wanted) ?? Object.keys(requested)[0] ?? ''
  const show = (amounts: Amounts, times = 1): string => formatQuantity(resource, (amounts[resource] ?? 0) * times)
  const look = kubectl('describe', 'resourcequota', quota)
  if (beyond(1))
    return {
      headline: `a pod needs ${show(requested)} ${resource}, and ResourceQuota ${quota} allows ${show(limited)} in all`,
      hint: hintOf('Ask for less, or have the quota raised:', look),
    }
  if (beyond(wanted))
    return {
      headline: `the job needs ${show(requested, wanted)} ${resource}, and ResourceQuota ${quota} allows ${show(limited)}`,
      // Pods that do not wait for each other still get through, a few at a time.
      outlook: 'uncertain',
      hint: hintOf('Ranks that must run together never will. Ask for less, or have the quota raised:', look),
    }
  return {
    headline: `ResourceQuota ${quota} is full (${show(used)} of ${show(limited)} ${resource} used, and a pod needs ${show(requested)})`,
    severity: 'warning',
    outlook: 'temporary',
    hint: hintOf('The pods are created once others in the namespace end. To see the quota:', look),
  }
}

function readRefusal({kubectl}: Situation, words: string): Reading {
  const level = /violates PodSecurity "([^"]+)"/.exec(words)?.[1]
  if (level)
    return {
      headline: `the pods violate Pod Security level ${level}`,
      hint: 'Set the fields that the server names in the pod template, then recreate the job from its manifest.',
    }
  const [, quota, unset] = /failed quota: (\S+): must specify (.+)/.exec(words) ?? []
  if (quota)
    return {
      headline: `ResourceQuota ${quota} requires ${oneLine(unset ?? '', 100)}`,
      hint: hintOf('Set these resources on every container:', kubectl('describe', 'resourcequota', quota)),
    }
  if (/(usage|ratio) per (Container|Pod)/.test(words))
    return {
      headline: `a LimitRange refuses the pods: ${oneLine(words, 120)}`,
      hint: hintOf("Bring the pods' resources within the range:", kubectl('describe', 'limitrange')),
    }
  if (/denied (the )?request|is invalid/.test(words))
    return {
      headline: `the pods are refused: ${oneLine(words, 140)}`,
      hint: 'Change the pod template as the server asks, then recreate the job from its manifest.',
    }
  return {
    headline: `the pods are refused: ${oneLine(words, 140)}`,
    outlook: 'uncertain',
    ...(/status unknown for quota/.test(words) && {severity: 'warning'}),
    hint: 'If this lasts, show the message to an administrator.',
  }
}
