import {lastSeen} from '../../../../kubernetes/events'
import {trueCondition} from '../../../../kubernetes/metadata'
import type {KubeEvent, Node, Pod} from '../../../../kubernetes/objects'
import {hasEnded} from '../../../../kubernetes/pods'
import {queryFor} from '../../../../kubernetes/query'
import {isKind, NODE} from '../../../../kubernetes/resources'
import {parseTime} from '../../../../text/time'
import type {Situation} from '../../../situation'
import type {Witness} from '../gone-pods'

/** Something outside its containers that ended a pod. */
export interface Disruption {
  sort:
    | 'node-lost'
    | 'evicted'
    | 'overused'
    | 'drained'
    | 'preempted'
    | 'shutdown'
    | 'rejected'
    | 'deadline'
    | 'deleted'
  /** The cluster's own. */
  words: string
  at: number | undefined
}

const MOST_NODES_ASKED = 4
const REJECTION =
  /^(OutOf|UnexpectedAdmissionError|Node(Affinity|Name|Ports)|TopologyAffinity|SMTAlignment|AppArmor|Sysctl|PodOS|TaintToleration)/
const OWN_OVERUSE = /exceeds the (total )?limit|exceeded its local ephemeral storage limit/i

/** The nodes at hand, by name. Asks only for those whose pods give reason to. */
export function nodesOf({snapshot, ranks, lookUp, now, eventsAbout}: Situation): Map<string, Node> {
  const isOverdue = (pod: Pod): boolean => (parseTime(pod.metadata.deletionTimestamp) ?? now) < now - 10_000
  const wasUnheard = (pod: Pod): boolean =>
    !hasEnded(pod) && eventsAbout(pod).some(({reason}) => reason === 'NodeNotReady')
  const suspects = ranks.filter(
    ({pod, deleted}) => !deleted && (isMarkedUnready(pod) || isOverdue(pod) || wasUnheard(pod)),
  )
  for (const name of [...new Set(suspects.flatMap(({pod}) => pod.spec?.nodeName ?? []))].slice(0, MOST_NODES_ASKED))
    lookUp(queryFor(NODE, {name}))
  const nodes = snapshot.context.filter((object) => isKind(object, NODE)) as Node[]
  return new Map(nodes.map((node) => [node.metadata.name, node]))
}

/** A kubelet changes both conditions together. Ready alone is turned off by the node controller, when it hears nothing. */
function isMarkedUnready(pod: Pod): boolean {
  const {conditions, containerStatuses = []} = pod.status ?? {}
  const ready = conditions?.find(({type}) => type === 'Ready')
  if (hasEnded(pod) || ready?.status !== 'False' || ready.reason === 'ReadinessGatesNotReady') return false
  return containerStatuses.length > 0 && containerStatuses.every((status) => status.ready)
}

/** Why the pod's node is taken to be lost, if it is. */
export function nodeLossOf({rank: {pod}, events}: Witness, nodes: Map<string, Node>): Disruption | undefined {
  const ready = pod.status?.conditions?.find(({type}) => type === 'Ready')
  const at = parseTime(ready?.lastTransitionTime)
  if (pod.status?.reason === 'NodeLost' || pod.status?.phase === 'Unknown')
    return {sort: 'node-lost', words: pod.status.message ?? '', at}
  if (hasEnded(pod)) return undefined
  const heartbeat = nodes.get(pod.spec?.nodeName ?? '')?.status?.conditions?.find(({type}) => type === 'Ready')
  if (heartbeat?.status === 'True') return undefined
  if (heartbeat) return {sort: 'node-lost', words: heartbeat.message ?? '', at: parseTime(heartbeat.lastTransitionTime)}
  const last = events.findLast(({reason}) => /^(NodeNotReady|Started|Pulled|Pulling|BackOff)$/.test(reason ?? ''))
  if (last?.reason === 'NodeNotReady' && ready?.status !== 'True')
    return {sort: 'node-lost', words: last.message ?? '', at: lastSeen(last)}
  return isMarkedUnready(pod) ? {sort: 'node-lost', words: '', at} : undefined
}

export function disruptionOf(witness: Witness, nodes: Map<string, Node>): Disruption | undefined {
  const {rank, events} = witness
  const {pod} = rank
  const {reason = '', message = '', conditions} = pod.status ?? {}
  const target = trueCondition(conditions, 'DisruptionTarget')
  const told = events.findLast((event) => sortOfEvent(event))
  const at = parseTime(target?.lastTransitionTime) ?? (told && lastSeen(told)) ?? witness.deletedAt
  const words = message || target?.message || ''
  const found = (sort: Disruption['sort']): Disruption => ({sort, words, at})
  if (reason === 'DeadlineExceeded') return found('deadline')
  if (REJECTION.test(reason) || /^Pod was rejected/.test(message))
    return {...found('rejected'), words: `${reason}: ${words}`}
  if (reason === 'Evicted') return found(OWN_OVERUSE.test(message) ? 'overused' : 'evicted')
  if (reason === 'Preempting' || /^PreemptionBy/.test(target?.reason ?? '')) return found('preempted')
  if (/^(Terminated|NodeShutdown|Shutdown)$/.test(reason) || /node shutdown/.test(words)) return found('shutdown')
  if (target?.reason === 'DeletionByPodGC') return found('node-lost')
  const loss = nodeLossOf(witness, nodes)
  if (loss) return loss
  if (target?.reason === 'DeletionByTaintManager') {
    const node = nodes.get(pod.spec?.nodeName ?? '')
    return found(trueCondition(node?.status?.conditions, 'Ready') ? 'evicted' : 'node-lost')
  }
  if (target) return found(target.reason === 'EvictionByEvictionAPI' ? 'drained' : 'evicted')
  const isCarriedOut = rank.deleted || pod.metadata.deletionTimestamp || told?.reason === 'Evicted'
  const sort = told && isCarriedOut ? sortOfEvent(told) : undefined
  return sort && {sort, words: told?.message ?? '', at}
}

function sortOfEvent({reason, message = ''}: KubeEvent): Disruption['sort'] | undefined {
  if (reason === 'Preempted' || reason === 'Evict') return 'preempted'
  if (reason === 'Evicted') return OWN_OVERUSE.test(message) ? 'overused' : 'evicted'
  return reason === 'TaintManagerEviction' && message.startsWith('Marking') ? 'evicted' : undefined
}
