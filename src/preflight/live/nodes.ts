import {highest} from '../../collections/sums'
import {largestAsk} from '../../kinds/checks/demand'
import type {Problem} from '../../kinds/checks/kind-checks'
import {byScarcity, exceeds, parseAmounts} from '../../kubernetes/amounts'
import type {Node, PodSpec} from '../../kubernetes/objects'
import {formatQuantity} from '../../kubernetes/quantity'
import {hasLabels} from '../../kubernetes/query'
import {podRequests} from '../../kubernetes/requests'
import {untoleratedTaints} from '../../kubernetes/taints'
import {listOf} from '../../text/phrases'
import {type ProbedPod, specOf} from './resource-quota'

interface Requirement {
  key?: string
  operator?: string
  values?: string[]
}

/** Why no node could hold a pod, and the field or the resource to blame. */
export interface Misfit {
  why: string
  field?: string
  resource?: string
}

/** All that `misfitOf` goes by, so that like pods are judged once. */
export function placementKey(spec: PodSpec | undefined): string {
  return JSON.stringify([
    spec?.nodeName,
    spec?.nodeSelector,
    spec?.affinity?.nodeAffinity,
    spec?.tolerations,
    podRequests(spec),
  ])
}

/** Judges empty nodes: one that is busy could still hold the pod later. A queue may add tolerations of its own. */
export function misfitOf(spec: PodSpec | undefined, nodes: Node[], mayGainTolerations: boolean): Misfit | undefined {
  if (nodes.length === 0) return {why: 'the cluster has no nodes'}
  const named = nodes.filter(({metadata}) => !spec?.nodeName || metadata.name === spec.nodeName)
  if (named.length === 0) return {why: `none is named ${spec?.nodeName}`, field: 'nodeName'}
  const selected = named.filter((node) => hasLabels(node, spec?.nodeSelector ?? {}))
  const selector = Object.entries(spec?.nodeSelector ?? {}).map((pair) => pair.join('='))
  if (selected.length === 0) return {why: `none has the labels ${listOf(selector)}`, field: 'nodeSelector'}
  const suited = selected.filter((node) => suitsAffinity(spec, node))
  if (suited.length === 0) return {why: 'none matches its node affinity', field: 'affinity'}

  const requests = podRequests(spec)
  const has = (node: Node, resource: string): number => parseAmounts(node.status?.allocatable)[resource] ?? 0
  const resources = Object.keys(requests).sort(byScarcity)
  let large = suited
  for (const resource of resources) {
    const most = highest(
      large.map((node) => has(node, resource)),
      0,
    )
    const asked = requests[resource] ?? 0
    const among = large.length < nodes.length ? ' that suits it' : ''
    if (exceeds(asked, most))
      return {
        why: `it needs ${formatQuantity(resource, asked)} ${resource}, and the largest node${among} has ${formatQuantity(resource, most)}`,
        resource,
      }
    large = large.filter((node) => !exceeds(asked, has(node, resource)))
  }
  // The cluster's own taints mark a passing state, such as a node that is not ready.
  const barriers = large.map((node) =>
    untoleratedTaints(node, spec).filter(({key}) => !key.startsWith('node.kubernetes.io/')),
  )
  if (mayGainTolerations || spec?.nodeName || barriers.some((taints) => taints.length === 0)) return undefined
  const keys = [...new Set(barriers.flat().map(({key}) => key))]
  return {why: `it does not tolerate the taint ${listOf(keys, 3)} of those that suit it`, field: 'tolerations'}
}

export function misfitProblem(probed: ProbedPod, {why, field, resource}: Misfit): Problem {
  const {pod} = probed
  const each = podRequests(specOf(probed))[resource ?? ''] ?? 0
  return {
    code: 'unschedulable',
    severity: 'info',
    path: resource ? largestAsk([{pod, each}], resource) : pod.place(field ? ['spec', field] : ['spec']),
    message: `No node could hold a ${pod.role} pod at present: ${why}.`,
    hint: 'An autoscaler may add one. If the cluster has none, change the pod, or it stays Pending.',
  }
}

function suitsAffinity(spec: PodSpec | undefined, {metadata: {name, labels = {}}}: Node): boolean {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms
  return (
    terms?.some(
      ({matchExpressions = [], matchFields = []}) =>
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
