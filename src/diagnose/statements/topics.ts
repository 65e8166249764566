import {parseTime} from '../../base/time'
import {valueAt} from '../../kube/api/fields'
import {createdAt, uidOf} from '../../kube/api/metadata'
import type {KubeObject, Pod} from '../../kube/api/objects'
import {EVENT, isKind, NODE, VOLUME_CLAIM} from '../../kube/api/resources'
import {isPodGroup} from '../../queues/gangs/api'
import {WORKLOAD} from '../../queues/kueue/api'
import {claimsOf, podCondition} from '../pod-fields'
import {isActive, isUp, type Rank} from '../ranks'
import type {Situation} from '../situation'
import type {Topic} from './statement'

/** A node's agents report a fault some minutes after it has ended a pod. */
const AFTERMATH_MS = 10 * 60_000

export const NODE_CLAIM = 'NodeClaim'

export function topicKey({kind, name}: {kind?: string; name?: string}): string {
  return `${kind}/${name}`
}

/** The job with its parts and pods, by UID. */
export function familyTopics({snapshot: {job, parts}, ranks, phase}: Situation): Map<string, Topic> {
  const lacksPods = !ranks.some(isActive)
  const ofParts = parts.map((part): Topic => {
    const isQueue = isKind(part, WORKLOAD) || isPodGroup(part)
    return isQueue ? topicOf('queue', part, phase === 'Queued') : topicOf('part', part, lacksPods)
  })
  const ofPods = ranks.map((rank) => ({...topicOf('pod', rank.pod, isWaiting(rank)), rank}))
  const all = [topicOf('job', job, lacksPods), ...ofParts, ...ofPods]
  return new Map(all.map((topic) => [uidOf(topic.object ?? job), topic]))
}

/** What the job names, and so depends on, by `topicKey`. Their events often bear no UID, or a name in its place. */
export function namedTopics(situation: Situation): Map<string, Topic> {
  const {snapshot, ranks, status, admission, phase} = situation
  const {namespace} = snapshot.job.metadata
  const known = new Map(
    snapshot.context
      .filter(({kind, metadata}) => kind !== EVENT.kind && (metadata.namespace ?? namespace) === namespace)
      .map((object) => [topicKey({kind: object.kind, name: object.metadata.name}), object]),
  )
  const end = (phase === 'Failed' ? parseTime(status.since) : undefined) ?? Number.POSITIVE_INFINITY
  const topics = new Map<string, Topic>()
  const add = (
    sort: Topic['sort'],
    kind: string,
    name: unknown,
    from: number,
    isAwaited: boolean,
  ): Topic | undefined => {
    if (typeof name !== 'string') return undefined
    const key = topicKey({kind, name})
    const topic = topics.get(key) ?? {sort, kind, name, object: known.get(key), during: [from, end + AFTERMATH_MS]}
    topic.isAwaited ||= isAwaited
    topics.set(key, topic)
    return topic
  }
  const made = createdAt(snapshot.job)
  for (const rank of ranks) {
    const {pod} = rank
    add('node', NODE.kind, pod.spec?.nodeName, createdAt(pod), false)
    for (const name of claimsOf(pod)) {
      const claim = known.get(topicKey({kind: VOLUME_CLAIM.kind, name}))
      const isBound =
        Boolean(pod.spec?.nodeName) || (claim ? valueAt(claim, ['status', 'phase']) === 'Bound' : isRefusedForMore(pod))
      add('claim', VOLUME_CLAIM.kind, name, isBound ? made : 0, !isBound)
      add('claim', 'PersistentVolume', valueAt(claim, ['spec', 'volumeName']), made, false)
    }
    // Karpenter names the node that it is making, and says there why the cloud gave none.
    const nomination = pod.spec?.nodeName
      ? undefined
      : situation.eventsAbout(pod).findLast(({reason}) => reason === 'Nominated')
    add('node', NODE_CLAIM, /nodeclaim\/([\w.-]+)/.exec(nomination?.message ?? '')?.[1], 0, true)
    for (const {resourceClaimName} of pod.status?.resourceClaimStatuses ?? [])
      add('claim', 'ResourceClaim', resourceClaimName, made, isWaiting(rank))
  }
  if (admission) {
    const local = add('queue', 'LocalQueue', admission.queue, made, false)
    add('queue', 'ClusterQueue', valueAt(local?.object, ['spec', 'clusterQueue']), made, false)
    add('queue', 'Queue', admission.queue, made, false)
  }
  return topics
}

function topicOf(sort: Topic['sort'], object: KubeObject, isAwaited: boolean): Topic {
  return {sort, kind: object.kind, name: object.metadata.name, object, isAwaited}
}

export function isWaiting(rank: Rank): boolean {
  return isActive(rank) && !isUp(rank)
}

/** The scheduler looks at nodes only once a pod's claims are bound, or wait for a node. */
function isRefusedForMore(pod: Pod): boolean {
  const words = podCondition(pod, 'PodScheduled')?.message
  return words !== undefined && !/volume|claim(?!s to deallocate)/i.test(words)
}
