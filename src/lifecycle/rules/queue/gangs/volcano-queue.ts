import {hintOf} from '../../../../contract/hints'
import {
  DEFAULT_QUEUE,
  type PodGroup,
  VOLCANO_GROUP,
  VOLCANO_QUEUE,
  type VolcanoQueue,
} from '../../../../kinds/queues/gangs/api'
import {gangNeeds, minMemberOf} from '../../../../kinds/queues/gangs/gang'
import {podGroups, volcanoGroupOf} from '../../../../kinds/queues/gangs/pod-groups'
import {amountOf, exceeds, listAmounts, parseAmounts, resourcesIn} from '../../../../kubernetes/amounts'
import {lastSeen} from '../../../../kubernetes/events'
import {createdAt, namesOf, uidOf} from '../../../../kubernetes/metadata'
import type {KubeEvent, Node} from '../../../../kubernetes/objects'
import {roomOnAll} from '../../../../kubernetes/placement'
import {formatQuantity} from '../../../../kubernetes/quantity'
import {queryFor} from '../../../../kubernetes/query'
import {EVENT, NODE} from '../../../../kubernetes/resources'
import {count, oneLine, sentences} from '../../../../text/phrases'
import {alternatives} from '../../../../text/suggestions'
import {parseTime} from '../../../../text/time'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {sourceState} from '../../../snapshot'
import {holderRows, rows} from '../figures'
import {isPassingThrough} from '../kueue/waiting-for-quota'
import {type Gang, type QueueUse, useOf} from './volcano-use'

const REFUSAL = /quota insufficient|is overused/

export function volcanoQueue(situation: Situation): Diagnosis[] {
  const {snapshot, kind, phase, lookUp} = situation
  const admission = phase === 'Queued' || phase === 'Pending' ? podGroups.admission(snapshot, kind) : undefined
  // Volcano admits by minResources, which may be unset or lack the GPUs, and then holds back the pods instead.
  const isHeldAtPods = snapshot.pods.length > 0 && snapshot.pods.every((pod) => !pod.spec?.nodeName)
  if (!admission || !(admission.state === 'waiting' || isHeldAtPods)) return []
  const group = volcanoGroupOf(snapshot, kind)
  const queues = lookUp<VolcanoQueue>(queryFor(VOLCANO_QUEUE))
  const gang: Gang = {
    group,
    queueName: admission.queue,
    queue: queues?.find(({metadata}) => metadata.name === admission.queue),
    needs: gangNeeds(group, snapshot.job, kind),
  }
  const explains: Diagnosis['explains'] = ({reason}) => reason === 'FailedScheduling'
  return causes(situation, gang, queues, admission.state === 'waiting').map((each) => ({...each, explains}))
}

function causes(situation: Situation, gang: Gang, queues: VolcanoQueue[] | undefined, isQueued: boolean): Diagnosis[] {
  const blocker = (isQueued ? unusableQueue(gang, queues) : undefined) ?? aboveCapability(gang)
  if (blocker) return [blocker]
  const use = useOf(situation, gang)
  if (!isQueued) return use.short ? [waiting(situation, gang, use)] : []
  return [...aboveCluster(situation, gang), ...unseen(situation, gang), waiting(situation, gang, use)]
}

/** Volcano says why only in Normal events, which a snapshot may not have. */
function refusalOf({eventsAbout, lookUp}: Situation, group: PodGroup): string {
  const fetched = lookUp<KubeEvent>(queryFor(EVENT, {fields: {'involvedObject.uid': uidOf(group)}})) ?? []
  const refusals = [...eventsAbout(group), ...fetched].filter(({message}) => REFUSAL.test(message ?? ''))
  return refusals.sort((a, b) => lastSeen(b) - lastSeen(a))[0]?.message ?? ''
}

function unusableQueue({queueName, queue}: Gang, queues: VolcanoQueue[] | undefined): Diagnosis | undefined {
  // Volcano makes the default queue itself, so a list without it is not the whole list.
  if (!queue && queues?.some(({metadata}) => metadata.name === DEFAULT_QUEUE))
    return diagnosis('queue-not-found', {
      headline: `queue ${queueName} does not exist`,
      message: sentences(
        `Volcano has no queue named ${queueName}, so nothing will admit the job.`,
        alternatives(queueName, namesOf(queues)),
      ),
      hint: 'Name a queue that exists, and recreate the job.',
    })
  const state = queue?.status?.state
  if (!state || state === 'Open') return undefined
  return diagnosis('queue-inactive', {
    headline: `queue ${queueName} is ${state}`,
    message: `Volcano queue ${queueName} is ${state}, and admits no jobs until it is open.`,
    hint: "Ask the cluster's administrator to open it, or use another queue.",
  })
}

function aboveCapability({needs, queueName, queue}: Gang): Diagnosis | undefined {
  const capability = parseAmounts(queue?.spec?.capability)
  const resource = resourcesIn(capability).find((name) => exceeds(needs[name] ?? 0, capability[name] ?? 0))
  if (!resource) return undefined
  const headline = `needs ${amountOf(resource, needs[resource] ?? 0)}, and queue ${queueName} can give at most ${formatQuantity(resource, capability[resource] ?? 0)}`
  return diagnosis('quota-never-fits', {
    headline,
    message: `The gang ${headline}, even with nothing else running.`,
    details: [...rows('Needs', listAmounts(needs)), ...rows('Capability', listAmounts(capability))],
    hint: "Ask for less or use another queue, and recreate the job; or have the queue's capability raised.",
  })
}

/** No turn comes for a gang that is larger than the cluster, unless the cluster grows. */
function aboveCluster({snapshot, lookUp}: Situation, {group, needs}: Gang): Diagnosis[] {
  const nodes = resourcesIn(needs).length > 0 ? lookUp<Node>(queryFor(NODE)) : undefined
  if (!nodes?.some(({status}) => status?.allocatable)) return []
  const capacity = roomOnAll(nodes)
  const resource = resourcesIn(needs).find((name) => exceeds(needs[name] ?? 0, capacity[name] ?? 0))
  if (!resource) return []
  const headline = `needs ${amountOf(resource, needs[resource] ?? 0)} at once, and the whole cluster has ${formatQuantity(resource, capacity[resource] ?? 0)}`
  return [
    diagnosis('gang-unschedulable', {
      headline,
      message: `The gang ${headline}, on ${count(nodes.length, 'node')}. Volcano will not start it unless nodes are added.`,
      hint: 'Ask for less, or lower minAvailable or minResources, and recreate the job.',
      since: createdAt(group ?? snapshot.job),
    }),
  ]
}

function unseen({snapshot, status, eventsAbout}: Situation, {group}: Gang): Diagnosis[] {
  if (!group && sourceState(snapshot, VOLCANO_GROUP) === 'complete')
    return [
      diagnosis('controller-silent', {
        headline: "Volcano's controller has made no PodGroup for it",
        message: "Volcano's controller has made no PodGroup for the job, so its queue cannot admit it.",
        hint: "Ask the cluster's administrator whether volcano-controllers is running.",
        since: parseTime(status.since) ?? createdAt(snapshot.job),
      }),
    ]
  if (!group || group.status?.phase || group.status?.conditions?.length || eventsAbout(group).length > 0) return []
  return [
    diagnosis('controller-silent', {
      headline: "Volcano's scheduler has not looked at it",
      message: `Volcano's scheduler has written nothing on PodGroup ${group.metadata.name}. It may be down.`,
      hint: "Ask the cluster's administrator whether volcano-scheduler is running.",
      since: createdAt(group),
    }),
  ]
}

function waiting(situation: Situation, {group, queueName, queue, needs}: Gang, {short, holders}: QueueUse): Diagnosis {
  const {snapshot, command, now} = situation
  const resource = short?.resource ?? resourcesIn(needs)[0]
  const size = minMemberOf(group, snapshot.job)
  const wants = [resource && amountOf(resource, needs[resource] ?? 0), size && count(size, 'pod')].filter(Boolean)
  const state = short ? `is ${formatQuantity(short.resource, short.missing)} short` : 'has not admitted it yet'
  const headline = `${wants.length > 0 ? `needs ${wants.join(' for ')}, and ` : ''}queue ${queueName} ${state}`
  const held = holders.map(({object, amounts}) => ({object, amount: amounts[resource ?? ''] ?? 0}))
  const message = `${wants.length > 0 ? 'The gang' : 'Volcano'} ${headline}. Its pods start together, once there is room for all of them.`
  if (!short && isPassingThrough(situation)) return diagnosis('waiting-for-quota', {headline, message})
  // With nobody in the queue, nobody's end makes room in it.
  const allocated = queue?.status?.allocated
  const isEmpty = !short && holders.length === 0 && allocated && resourcesIn(parseAmounts(allocated)).length === 0
  return diagnosis('waiting-for-quota', {
    headline: isEmpty ? `${headline}, although the queue is empty` : headline,
    message: isEmpty
      ? `${message} The queue holds nothing, so it waits on other queues, on its share of the cluster, or on nodes.`
      : message,
    ...(isEmpty && {outlook: 'uncertain'}),
    details: [
      ...rows('Queue', `${queueName} (Volcano)`),
      ...rows('Needs', listAmounts(needs)),
      ...rows('Capability', listAmounts(parseAmounts(queue?.spec?.capability))),
      ...holderRows(held, resource ?? '', snapshot.job.metadata.namespace, now),
      ...rows('Volcano', group && oneLine(refusalOf(situation, group))),
    ],
    hint: hintOf('To wait for it:', command('watch', '--until', 'running')),
  })
}
