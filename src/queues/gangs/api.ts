import {type Amounts, parseAmounts} from '../../kube/api/amounts'
import type {Condition, KubeObject} from '../../kube/api/objects'
import {type GroupKind, isKind} from '../../kube/api/resources'

export const VOLCANO_JOB: GroupKind = {group: 'batch.volcano.sh', kind: 'Job'}
export const VOLCANO_QUEUE: GroupKind = {group: 'scheduling.volcano.sh', kind: 'Queue'}
export const VOLCANO_GROUP: GroupKind = {group: 'scheduling.volcano.sh', kind: 'PodGroup'}
export const COSCHEDULING_GROUP: GroupKind = {group: 'scheduling.x-k8s.io', kind: 'PodGroup'}
/** Kubernetes' own. */
export const NATIVE_GROUP: GroupKind = {group: 'scheduling.k8s.io', kind: 'PodGroup'}

export const VOLCANO_GROUP_ANNOTATION = 'scheduling.k8s.io/group-name'
export const COSCHEDULING_GROUP_LABEL = 'scheduling.x-k8s.io/pod-group'
export const VOLCANO_QUEUE_LABEL = 'volcano.sh/queue-name'
export const DEFAULT_QUEUE = 'default'

type Quantities = Record<string, string | number>

/** Only Volcano's has a queue. Kubernetes' own has a `schedulingPolicy` in place of the other fields. */
export type PodGroup = KubeObject<
  {minMember?: number; minResources?: Quantities; queue?: string; schedulingPolicy?: {gang?: {minCount?: number}}},
  {phase?: string; conditions?: Condition[]}
>

export type VolcanoQueue = KubeObject<
  {capability?: Quantities; parent?: string},
  {state?: string; allocated?: Quantities; pending?: number}
>

/** Volcano reads a capability of 0 CPUs or 0 bytes as no limit, but 0 of a device as none. */
export function limitsOf({spec}: VolcanoQueue): Amounts {
  const capability = Object.entries(parseAmounts(spec?.capability))
  return Object.fromEntries(capability.filter(([resource, most]) => most > 0 || resource.includes('/')))
}

export function isPodGroup(object: KubeObject): boolean {
  return [VOLCANO_GROUP, COSCHEDULING_GROUP, NATIVE_GROUP].some((kind) => isKind(object, kind))
}
