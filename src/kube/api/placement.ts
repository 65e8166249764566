// The scheduler's tests of a pod against a node: name, labels, affinity, taints and room. Rules between pods, host
// ports and volumes are left out.
import {sumOf} from '../../base/sums'
import {type Amounts, addAmounts, parseAmounts} from './amounts'
import type {Node, Pod, PodSpec} from './objects'
import {hasLabels} from './query'
import {podRequests} from './requests'

type Taint = NonNullable<NonNullable<Node['spec']>['taints']>[number]

interface Requirement {
  key?: string
  operator?: string
  values?: string[]
}

/** What is reserved on each node, by its name. */
export type NodeUse = ReadonlyMap<string, Amounts>

/** Pods that are alike. */
export interface Demand {
  spec: PodSpec | undefined
  count: number
}

export interface PlacementOptions {
  /** If this is absent, the nodes are taken as empty. */
  use?: NodeUse
  /** Whether a taint that the pod does not tolerate keeps it off. */
  bars?(taint: Taint): boolean
}

export const HOST_LABEL = 'kubernetes.io/hostname'

/** The fields of a pod that choose among nodes, in the order that they are tested. */
export const SELECTING_FIELDS = ['nodeName', 'nodeSelector', 'affinity'] as const

export function selects(field: (typeof SELECTING_FIELDS)[number], spec: PodSpec | undefined, node: Node): boolean {
  if (field === 'nodeName') return !spec?.nodeName || spec.nodeName === node.metadata.name
  return field === 'nodeSelector' ? hasLabels(node, spec?.nodeSelector ?? {}) : suitsAffinity(spec, node)
}

export function selectedNodes(spec: PodSpec | undefined, nodes: Node[]): Node[] {
  return nodes.filter((node) => SELECTING_FIELDS.every((field) => selects(field, spec, node)))
}

/** The taints that keep a pod off a node. A cordon is one from the start, although its taint comes a moment later. */
export function untoleratedTaints({spec: own}: Node, spec: PodSpec | undefined): Taint[] {
  const cordon = own?.unschedulable ? [{key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule'}] : []
  return [...(own?.taints ?? []), ...cordon].filter(
    (taint) => taint.key && taint.effect !== 'PreferNoSchedule' && !tolerates(spec, taint),
  )
}

/** The cluster's own taints mark a passing state, such as a node that is not ready. */
export function isPassingTaint({key}: Taint): boolean {
  return key.startsWith('node.kubernetes.io/')
}

/** The nodes that would take the pod if they had room. One that names its node goes past the scheduler's taints. */
export function openNodes(
  spec: PodSpec | undefined,
  nodes: Node[],
  {bars = () => true}: PlacementOptions = {},
): Node[] {
  return selectedNodes(spec, nodes).filter((node) => spec?.nodeName || !untoleratedTaints(node, spec).some(bars))
}

/** A node that states no limit on pods has none. */
export function roomOn(node: Node, use?: NodeUse): Amounts {
  return addAmounts(
    {pods: Number.POSITIVE_INFINITY, ...parseAmounts(node.status?.allocatable)},
    use?.get(node.metadata.name) ?? {},
    -1,
  )
}

export function roomOnAll(nodes: Node[]): Amounts {
  return nodes.reduce((sum: Amounts, node) => addAmounts(sum, roomOn(node)), {})
}

/** What a pod takes of its node. */
export function footprintOf(spec: PodSpec | undefined, status?: Pod['status']): Amounts {
  return {...podRequests(spec, status), pods: 1}
}

/** All that these tests go by, so that like pods are judged once. */
export function placementKey(spec: PodSpec | undefined): string {
  return JSON.stringify([
    spec?.nodeName,
    spec?.nodeSelector,
    spec?.affinity?.nodeAffinity,
    spec?.tolerations,
    podRequests(spec),
  ])
}

/** How many such pods fit. */
export function placesIn(room: Amounts, footprint: Amounts): number {
  return Object.entries(footprint).reduce((least, [name, amount]) => {
    const has = room[name] ?? 0
    return amount > 0 ? Math.min(least, Math.max(0, Math.floor((has + 1e-6) / amount))) : least
  }, Number.POSITIVE_INFINITY)
}

/** How many pods of each demand find a node. It is exact for one demand. Of several, those with least choice go first. */
export function place(demands: Demand[], nodes: Node[], options: PlacementOptions = {}): number[] {
  const rooms = new Map(nodes.map((node) => [node, roomOn(node, options.use)]))
  const placed = demands.map(() => 0)
  const turns = demands.map(({spec, count}, index) => {
    const [open, footprint] = [openNodes(spec, nodes, options), footprintOf(spec)]
    const places = (node: Node): number => placesIn(rooms.get(node) ?? {}, footprint)
    return {index, count, open, footprint, places, choice: sumOf(open, places)}
  })
  for (const {index, count, open, footprint, places} of turns.sort((a, b) => a.choice - b.choice))
    for (const node of open) {
      const taken = Math.min(places(node), count - (placed[index] ?? 0))
      if (taken > 0) rooms.set(node, addAmounts(rooms.get(node) ?? {}, footprint, -taken))
      placed[index] = (placed[index] ?? 0) + taken
    }
  return placed
}

/** Whether some node, if it were empty, could hold all of these pods. */
export function fitOnOneNode(demands: Demand[], nodes: Node[]): boolean {
  const options = {bars: (taint: Taint) => !isPassingTaint(taint)}
  return nodes.some((node) => place(demands, [node], options).every((placed, at) => placed === demands[at]?.count))
}

function tolerates(spec: PodSpec | undefined, taint: Taint): boolean {
  return (spec?.tolerations ?? []).some(
    ({key, operator, value = '', effect}) =>
      (!effect || effect === taint.effect) &&
      (key ? key === taint.key : operator === 'Exists') &&
      toleratesValue(operator || 'Equal', value, taint.value ?? ''),
  )
}

/** With Gt, the taint's number must be the greater one. */
function toleratesValue(operator: string, tolerated: string, ofTaint: string): boolean {
  if (operator === 'Equal') return tolerated === ofTaint
  if (operator !== 'Gt' && operator !== 'Lt') return operator === 'Exists'
  if (![tolerated, ofTaint].every((each) => /^(0|-?[1-9]\d{0,18})$/.test(each))) return false
  return operator === 'Gt' ? BigInt(ofTaint) > BigInt(tolerated) : BigInt(ofTaint) < BigInt(tolerated)
}

function suitsAffinity(spec: PodSpec | undefined, {metadata: {name, labels = {}}}: Node): boolean {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms
  return (
    terms?.some(
      ({matchExpressions = [], matchFields = []}) =>
        matchExpressions.length + matchFields.length > 0 &&
        matchExpressions.every((each) => meets(labels[each.key], each)) &&
        matchFields.every((each) => meets(name, each)),
    ) ?? true
  )
}

function meets(value: string | undefined, {operator, values = []}: Requirement): boolean {
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists')
  if (operator === 'Gt') return Number(value) > Number(values[0])
  if (operator === 'Lt') return Number(value) < Number(values[0])
  return (value !== undefined && values.includes(value)) === (operator === 'In')
}
