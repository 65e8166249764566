import {parseTime} from '../../base/time'
import {firstSeen, lastSeen} from '../../kube/api/events'
import {trueCondition} from '../../kube/api/metadata'
import type {Node, Pod} from '../../kube/api/objects'
import {hasEnded} from '../../kube/api/pods'
import {queryFor} from '../../kube/api/query'
import {isKind, NODE} from '../../kube/api/resources'
import type {Snapshot} from '../../snapshot/snapshot'
import type {RankEvents} from '../events'
import {podCondition} from '../pod-fields'
import type {Situation} from '../situation'
import {bystanderAt, disruptionInEvents, OWN_OVERUSE} from './disruptors'

/** Something outside its containers that ended a pod. */
export interface Disruption {
  sort:
    | 'node-lost'
    | 'evicted'
    | 'overused'
    | 'drained'
    | 'tainted'
    | 'preempted'
    | 'shutdown'
    | 'rejected'
    | 'deadline'
    | 'deleted'
  /** The cluster's own words for it. */
  words: string
  at: number | undefined
  /** The component that did it, and its reason, where it gave them. */
  by?: string
  why?: string
  /** What keeps this component from doing it again. */
  advice?: string
}

const MOST_NODES_ASKED = 4
const REJECTION =
  /^(OutOf|UnexpectedAdmissionError|Node(Affinity|Name|Ports)|TopologyAffinity|SMTAlignment|AppArmor|Sysctl|PodOS|TaintToleration)/

/** The nodes at hand, by name. Asks only for those whose pods give reason to. */
export function nodesOf({snapshot, ranks, lookUp, now, eventsAbout}: Situation): Map<string, Node> {
  const isOverdue = (pod: Pod): boolean => (parseTime(pod.metadata.deletionTimestamp) ?? now) < now - 10_000
  const wasUnheard = (pod: Pod): boolean =>
    !hasEnded(pod) && eventsAbout(pod).some(({reason}) => reason === 'NodeNotReady')
  const doubtful = ranks.filter(
    ({pod, deleted}) => !deleted && (isMarkedUnready(pod) || isOverdue(pod) || wasUnheard(pod)),
  )
  for (const name of [...new Set(doubtful.flatMap(({pod}) => pod.spec?.nodeName ?? []))].slice(0, MOST_NODES_ASKED))
    lookUp(queryFor(NODE, {name}))
  return nodesAtHand(snapshot)
}

export function nodesAtHand({context}: Snapshot): Map<string, Node> {
  const nodes = context.filter((object) => isKind(object, NODE)) as Node[]
  return new Map(nodes.map((node) => [node.metadata.name, node]))
}

/** A kubelet changes both conditions together. Ready alone is turned off by the node controller, when it hears nothing. */
function isMarkedUnready(pod: Pod): boolean {
  const {containerStatuses = []} = pod.status ?? {}
  const ready = podCondition(pod, 'Ready')
  if (hasEnded(pod) || ready?.status !== 'False' || ready.reason === 'ReadinessGatesNotReady') return false
  return containerStatuses.length > 0 && containerStatuses.every((status) => status.ready)
}

/** Why the pod's node is taken to be lost, if it is. */
export function nodeLossOf({rank: {pod}, events}: RankEvents, nodes: Map<string, Node>): Disruption | undefined {
  const ready = podCondition(pod, 'Ready')
  const at = parseTime(ready?.lastTransitionTime)
  if (pod.status?.reason === 'NodeLost' || pod.status?.phase === 'Unknown')
    return {sort: 'node-lost', words: pod.status.message ?? '', at}
  if (hasEnded(pod)) return undefined
  const heartbeat = nodes.get(pod.spec?.nodeName ?? '')?.status?.conditions?.find(({type}) => type === 'Ready')
  if (heartbeat?.status === 'True') return undefined
  if (heartbeat) return {sort: 'node-lost', words: heartbeat.message ?? '', at: parseTime(heartbeat.lastTransitionTime)}
  const last = events.findLast(({reason}) =>
    /^(NodeNotReady|Started|Pulled|Pulling|BackOff|Killing)$/.test(reason ?? ''),
  )
  if (last?.reason === 'NodeNotReady' && ready?.status !== 'True')
    return {sort: 'node-lost', words: last.message ?? '', at: lastSeen(last)}
  return isMarkedUnready(pod) ? {sort: 'node-lost', words: '', at} : undefined
}

export function disruptionOf(rankEvents: RankEvents, nodes: Map<string, Node>): Disruption | undefined {
  const {rank, events} = rankEvents
  const {pod} = rank
  const {reason = '', message = '', conditions} = pod.status ?? {}
  const target = trueCondition(conditions, 'DisruptionTarget')
  const told = disruptionInEvents(events)
  const at = parseTime(target?.lastTransitionTime) ?? told?.at ?? rankEvents.deletedAt
  const words = message || target?.message || ''
  const found = (sort: Disruption['sort']): Disruption => ({sort, words, at})
  if (reason === 'DeadlineExceeded') return found('deadline')
  if (REJECTION.test(reason) || /^Pod was rejected/.test(message))
    return hadFinished(rankEvents) ? undefined : {...found('rejected'), words: `${reason}: ${words}`}
  if (reason === 'Evicted') return found(OWN_OVERUSE.test(message) ? 'overused' : 'evicted')
  if (reason === 'Preempting' || /^PreemptionBy/.test(target?.reason ?? ''))
    return {...found('preempted'), by: told?.by}
  if (/^(Terminated|NodeShutdown|Shutdown)$/.test(reason) || /node shutdown/.test(words)) return found('shutdown')
  if (target?.reason === 'DeletionByPodGC') return found('node-lost')
  const loss = nodeLossOf(rankEvents, nodes)
  // A component that evicts a pod and then removes its node is the one to name.
  if (loss && !(told?.by && rank.deleted)) return loss
  if (target?.reason === 'DeletionByTaintManager') {
    const node = nodes.get(pod.spec?.nodeName ?? '')
    return found(trueCondition(node?.status?.conditions, 'Ready') ? 'tainted' : 'node-lost')
  }
  if (target?.reason === 'TerminationByKubelet') return found('evicted')
  if (target) {
    const why = target.reason === 'EvictionByEvictionAPI' ? undefined : target.reason
    const signed = told ?? (at === undefined ? undefined : bystanderAt(events, at))
    return signed ? {...signed, at} : {...found('drained'), why}
  }
  return rank.deleted || pod.metadata.deletionTimestamp || isByKubelet(told) ? told : undefined
}

/** A kubelet that restarts admits its pods anew, and may reject one that ended long before. */
function hadFinished({rank: {pod, status}, events}: RankEvents): boolean {
  const {exitCode, finishedAt} = status?.state?.terminated ?? {}
  const rejection = events.find(({reason}) => reason === pod.status?.reason)
  return exitCode === 0 && (!rejection || (parseTime(finishedAt) ?? 0) < firstSeen(rejection))
}

/** The kubelet's event comes before the pod's status shows it. Others only ask, and the pod may be spared. */
function isByKubelet(told: Disruption | undefined): boolean {
  return told?.sort === 'evicted' || told?.sort === 'overused'
}
