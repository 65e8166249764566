import {
  DEFAULT_QUEUE,
  type PodGroup,
  VOLCANO_GROUP,
  VOLCANO_QUEUE_LABEL,
  type VolcanoQueue,
} from '../../../../kinds/queues/gangs/api'
import {groupNamedBy, statedNeeds} from '../../../../kinds/queues/gangs/gang'
import {type Amounts, addAmounts, exceeds, parseAmounts, resourcesIn} from '../../../../kubernetes/amounts'
import {uidOf} from '../../../../kubernetes/metadata'
import type {Pod} from '../../../../kubernetes/objects'
import {hasEnded} from '../../../../kubernetes/pods'
import {queryFor} from '../../../../kubernetes/query'
import {podRequests} from '../../../../kubernetes/requests'
import {POD} from '../../../../kubernetes/resources'
import type {Situation} from '../../../situation'

/** A gang in a Volcano queue, none of whose pods has a node. */
export interface Gang {
  group: PodGroup | undefined
  queueName: string
  queue: VolcanoQueue | undefined
  needs: Amounts
}

export interface QueueUse {
  /** The namespace's other groups that the queue has admitted. */
  holders: {object: PodGroup; amounts: Amounts}[]
  /** What the queue's capability does not leave enough of. */
  short?: {resource: string; missing: number}
}

export function useOf({lookUp}: Situation, {group, queueName, queue, needs}: Gang): QueueUse {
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
