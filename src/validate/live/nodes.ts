import {listOf} from '../../base/phrases'
import {lackOf} from '../../capacity/lack'
import {largestAsk} from '../../kinds/checks/demand'
import type {Problem} from '../../kinds/checks/kind-checks'
import {exceeds} from '../../kube/api/amounts'
import {classServing, type DeviceClass} from '../../kube/api/device-classes'
import type {Node, PodSpec} from '../../kube/api/objects'
import {isPassingTaint, roomOn, SELECTING_FIELDS, selects, untoleratedTaints} from '../../kube/api/placement'
import {podRequests} from '../../kube/api/requests'
import {type ProbedPod, specOf} from './resource-quota'

/** Why no node could hold a pod, and the field or the resource to blame. */
export interface Misfit {
  why: string
  field?: string
  resource?: string
  advice?: string
}

/** Judges empty nodes: one that is busy could still hold the pod later. A queue may add tolerations of its own. */
export function misfitOf(
  spec: PodSpec | undefined,
  nodes: Node[],
  mayGainTolerations: boolean,
  classes: DeviceClass[] = [],
): Misfit | undefined {
  if (nodes.length === 0) return {why: 'the cluster has no nodes'}
  const selector = Object.entries(spec?.nodeSelector ?? {}).map((pair) => pair.join('='))
  const whyNone = {
    nodeName: `none is named ${spec?.nodeName}`,
    nodeSelector: `none has the labels ${listOf(selector)}`,
    affinity: 'none matches its node affinity',
  }
  let suited = nodes
  for (const field of SELECTING_FIELDS) {
    suited = suited.filter((node) => selects(field, spec, node))
    if (suited.length === 0) return {why: whyNone[field], field}
  }

  const lack = lackOf(spec, nodes, {classes, bars: () => false})
  if (lack) return lack
  const requests = Object.entries(podRequests(spec)).filter(([name]) => !classServing(name, classes))
  const large = suited.filter((node) => requests.every(([name, amount]) => !exceeds(amount, roomOn(node)[name] ?? 0)))
  const barriers = large.map((node) => untoleratedTaints(node, spec).filter((taint) => !isPassingTaint(taint)))
  if (mayGainTolerations || spec?.nodeName || barriers.some((taints) => taints.length === 0)) return undefined
  const keys = [...new Set(barriers.flat().map(({key}) => key))]
  return {why: `it does not tolerate the taint ${listOf(keys, 3)} of those that suit it`, field: 'tolerations'}
}

export function misfitProblem(probed: ProbedPod, {why, field, resource, advice}: Misfit): Problem {
  const {pod} = probed
  const each = podRequests(specOf(probed))[resource ?? ''] ?? 0
  return {
    code: 'unschedulable',
    severity: 'info',
    path: resource ? largestAsk([{pod, each}], resource) : pod.place(field ? ['spec', field] : ['spec']),
    message: `No node could hold a ${pod.role} pod at present: ${why}.`,
    role: pod.role,
    hint: advice ?? 'An autoscaler may add one. If the cluster has none, change the pod, or it stays Pending.',
  }
}
