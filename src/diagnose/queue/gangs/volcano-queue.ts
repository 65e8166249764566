import {wholeOf} from '../../../base/gist'
import {count, sentences} from '../../../base/phrases'
import {alternatives} from '../../../base/suggestions'
import {lackOf} from '../../../capacity/lack'
import {hintOf} from '../../../contract/hints'
import {
  type Amounts,
  addAmounts,
  amountOf,
  exceeds,
  listAmounts,
  parseAmounts,
  resourcesIn,
} from '../../../kube/api/amounts'
import {classServing, DEVICE_CLASS, type DeviceClass} from '../../../kube/api/device-classes'
import {lastSeen} from '../../../kube/api/events'
import {createdAt, namesOf, uidOf} from '../../../kube/api/metadata'
import type {Node, Pod} from '../../../kube/api/objects'
import {roomOnAll} from '../../../kube/api/placement'
import {hasEnded} from '../../../kube/api/pods'
import {formatQuantity} from '../../../kube/api/quantity'
import {queryFor} from '../../../kube/api/query'
import {podRequests} from '../../../kube/api/requests'
import {NODE, POD} from '../../../kube/api/resources'
import {
  DEFAULT_QUEUE,
  type PodGroup,
  VOLCANO_GROUP,
  VOLCANO_QUEUE,
  VOLCANO_QUEUE_LABEL,
  type VolcanoQueue,
} from '../../../queues/gangs/api'
import {gangNeeds, groupNamedBy, minMemberOf, statedNeeds} from '../../../queues/gangs/gang'
import {podGroups, volcanoGroupOf} from '../../../queues/gangs/pod-groups'
import {allEventsAbout} from '../../events'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'
import {holderRows, rows} from '../figures'
import {isPassingThrough} from '../kueue/waiting-for-quota'
import {isAboutPlacement} from './gang-unschedulable'

const REFUSAL = /quota insufficient|is overused/

/** Whether the queue itself keeps the job out, so that nobody else owes it a step. */
export function volcanoBlocker(situation: Situation): boolean {
  return volcanoQueue(situation).some(({code}) => /^(queue-|quota-never-fits)/.test(code))
}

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
  return causes(situation, gang, queues, admission.state === 'waiting').map((each) => ({
    ...each,
    explains: isAboutPlacement,
  }))
}

function causes(situation: Situation, gang: Gang, queues: VolcanoQueue[] | undefined, isQueued: boolean): Diagnosis[] {
  const blocker = (isQueued ? unusableQueue(gang, queues) : undefined) ?? aboveCapability(gang)
  if (blocker) return [blocker]
  const use = useOf(situation, gang)
  if (!isQueued) return use.short ? [waiting(situation, gang, use)] : []
  return [...aboveCluster(situation, gang), waiting(situation, gang, use)]
}

/** Volcano says why only in Normal events, which a snapshot may not have. */
function refusalOf(situation: Situation, group: PodGroup): string {
  const refusals = allEventsAbout(situation, group).filter(({message}) => REFUSAL.test(message ?? ''))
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

const UNSEEN_BY_AUTOSCALER =
  'An autoscaler adds nodes only for pods, and Volcano makes none before it admits the gang, so the nodes must be added by hand.'

/** No turn comes for a gang that is larger than the cluster, unless the cluster grows. */
function aboveCluster({snapshot, kind, lookUp}: Situation, {group, needs}: Gang): Diagnosis[] {
  const nodes = resourcesIn(needs).length > 0 ? lookUp<Node>(queryFor(NODE)) : undefined
  if (!nodes?.some(({status}) => status?.allocatable)) return []
  const capacity = roomOnAll(nodes)
  const beyond = resourcesIn(needs).filter((name) => exceeds(needs[name] ?? 0, capacity[name] ?? 0))
  const classes = beyond.some((name) => name.includes('/')) ? lookUp<DeviceClass>(queryFor(DEVICE_CLASS)) : undefined
  const resource = beyond.find((name) => !classServing(name, classes))
  if (!resource) return []
  const [lack] = kind
    .templates(snapshot.job)
    .flatMap(({template}) => lackOf(template.spec, nodes, {resources: [resource]}) ?? [])
  const ofPod = lack?.sort === 'too-small' ? undefined : lack
  const headline = `needs ${amountOf(resource, needs[resource] ?? 0)} at once, and the whole cluster has ${formatQuantity(resource, capacity[resource] ?? 0)}`
  return [
    diagnosis('gang-unschedulable', {
      headline,
      message: `The gang ${headline}, on ${count(nodes.length, 'node')}. ${ofPod ? `In particular, ${ofPod.why}.` : 'Volcano will not start it unless nodes are added.'}`,
      hint: sentences(
        ofPod ? ofPod.advice : 'Make the job smaller, and minResources with it if that is set; then recreate it.',
        snapshot.pods.length === 0 && UNSEEN_BY_AUTOSCALER,
      ),
      since: createdAt(group ?? snapshot.job),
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
  // An empty queue has no job whose end could make room.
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
      ...rows('Volcano', group && wholeOf(refusalOf(situation, group))),
    ],
    hint: hintOf('To wait for it:', command('watch', '--until', 'running')),
  })
}

/** A gang in a Volcano queue, none of whose pods has a node. */
interface Gang {
  group: PodGroup | undefined
  queueName: string
  queue: VolcanoQueue | undefined
  needs: Amounts
}

interface QueueUse {
  /** The namespace's other groups that the queue has admitted. */
  holders: {object: PodGroup; amounts: Amounts}[]
  /** What the queue's capability does not leave enough of. */
  short?: {resource: string; missing: number}
}

function useOf({lookUp}: Situation, {group, queueName, queue, needs}: Gang): QueueUse {
  if (!group) return {holders: []}
  const capability = parseAmounts(queue?.spec?.capability)
  // Older releases keep no count on the queue, so there the pods are counted.
  const mustCount = resourcesIn(capability).length > 0 && !queue?.status?.allocated
  const placed = new Map<string | undefined, Amounts>()
  for (const pod of (mustCount && lookUp<Pod>(queryFor(POD, {labels: {[VOLCANO_QUEUE_LABEL]: queueName}}))) || []) {
    const name = groupNamedBy(pod)?.name
    if (pod.spec?.nodeName && !hasEnded(pod))
      placed.set(name, addAmounts(placed.get(name) ?? {}, podRequests(pod.spec)))
  }
  const holders = (lookUp<PodGroup>(queryFor(VOLCANO_GROUP)) ?? [])
    .filter((each) => uidOf(each) !== uidOf(group) && (each.spec?.queue || DEFAULT_QUEUE) === queueName)
    .filter(({status}) => status?.phase === 'Running' || status?.phase === 'Unknown' || status?.phase === 'Inqueue')
    .map((object) => ({object, amounts: placed.get(object.metadata.name) ?? statedNeeds(object)}))
  const allocated = mustCount
    ? holders.reduce((sum, {amounts}) => addAmounts(sum, amounts), {})
    : parseAmounts(queue?.status?.allocated)
  const wanted = addAmounts(needs, allocated)
  const resource = resourcesIn(needs).find((name) => capability[name] && exceeds(wanted[name] ?? 0, capability[name]))
  return {
    holders,
    short: resource ? {resource, missing: (wanted[resource] ?? 0) - (capability[resource] ?? 0)} : undefined,
  }
}
