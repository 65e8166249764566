import {gistOf, wholeOf} from '../../base/gist'
import {listOf, sentences} from '../../base/phrases'
import {CORDON_TAINT, requirementsOf, taintBarrier, taintBarrierOn} from '../../capacity/barriers'
import {lackOf} from '../../capacity/lack'
import {adviceWith, type Hint, hintOf} from '../../contract/hints'
import {acceleratorType} from '../../kube/api/accelerators'
import {type Amounts, addAmounts} from '../../kube/api/amounts'
import {classServing, DEVICE_CLASS, type DeviceClass} from '../../kube/api/device-classes'
import type {Node, Pod} from '../../kube/api/objects'
import {footprintOf, type NodeUse, openNodes, placesIn, roomOn, selectedNodes} from '../../kube/api/placement'
import {formatQuantity} from '../../kube/api/quantity'
import {queryFor} from '../../kube/api/query'
import {podRequests} from '../../kube/api/requests'
import {NODE} from '../../kube/api/resources'
import {claimsOf} from '../pod-fields'
import {isActive} from '../ranks'
import type {Situation} from '../situation'
import {withoutPreemption} from './missing-reference'

/** Why no node takes a pod. The hint holds only what follows from that. */
export interface UnplacedReason {
  why: string
  hint: Hint
  /** The nodes may only be busy: nothing shows that an empty one would refuse the pod. */
  isShort?: true
  /** Another node of the usual sort would take the pod. */
  needsNode?: boolean
  details?: string[]
}

interface Refusal {
  situation: Situation
  pod: Pod
  /** The scheduler's whole message, and the same without its part on preemption. */
  message: string
  words: string
  /** Absent where they cannot be read. */
  nodes: Node[] | undefined
}

/**
 * The scheduler counts each node under the first test that it fails. The nodes that got furthest tell what to change,
 * so the tests are read here from the last to the first.
 */
export function unplacedReasonOf(situation: Situation, pod: Pod, message: string): UnplacedReason {
  const nodes = situation.lookUp<Node>(queryFor(NODE))
  const refusal = {situation, pod, message, words: wholeOf(withoutPreemption(message), 2000), nodes}
  return (
    deviceClaims(refusal) ??
    volumes(refusal) ??
    byRule(refusal, AFTER_ROOM) ??
    shortage(refusal) ??
    byRule(refusal, BEFORE_ROOM) ??
    labels(refusal) ??
    taints(refusal) ??
    unknown(refusal)
  )
}

function deviceClaims({situation: {kubectl}, pod, words}: Refusal): UnplacedReason | undefined {
  if (!/cannot allocate all claims|resource ?claim|device ?class/i.test(words)) return undefined
  const made = pod.status?.resourceClaimStatuses ?? []
  const names = (pod.spec?.resourceClaims ?? []).map(
    ({name, resourceClaimName}) =>
      resourceClaimName ?? made.find((each) => each.name === name)?.resourceClaimName ?? name,
  )
  const waits = `it waits on ${names[0] ? `ResourceClaim ${listOf(names, 3)}` : 'a ResourceClaim'}`
  if (!/cannot allocate all claims/.test(words))
    return {
      why: `${waits}: ${tallyOf(words)}`,
      hint: hintOf('To see the claims:', kubectl('describe', 'resourceclaims')),
    }
  return {
    why: `${waits}, for which no node has free devices that match`,
    hint: adviceWith(
      'Whether such devices are in use or do not exist is unknown.',
      'To see those that the drivers offer:',
      kubectl('get', 'resourceslices'),
    ),
  }
}

function volumes({situation: {kubectl}, pod, words}: Refusal): UnplacedReason | undefined {
  const isElsewhere = /volume node affinity|PersistentVolume's node affinity|no available volume zone/.test(words)
  if (!isElsewhere && !/persistent volumes|persistentvolumeclaim|enough free storage/i.test(words)) return undefined
  const claims = claimsOf(pod)
  const claim = `a volume claim${claims.length > 0 ? ` (${listOf(claims)})` : ''}`
  const look = kubectl('describe', 'pvc', ...claims)
  if (/ReadWriteOncePod/.test(words))
    return {
      why: `${claim} is ReadWriteOncePod, and another pod uses it`,
      hint: hintOf('To see which pod uses the claim:', look),
    }
  if (/is being deleted/.test(words))
    return {why: `${claim} is being deleted`, hint: hintOf('To see what still uses it:', look)}
  if (isElsewhere)
    return {
      why: `${claim} has its volume in a zone or on a node where the pod cannot run`,
      hint: adviceWith(
        'A volume does not move. The pod needs a node where the volume is, or another claim.',
        'To find the volume:',
        look,
      ),
    }
  return {
    why: `${claim} has no volume that a node can use`,
    hint: hintOf("Check the claim's storage class and events:", look),
  }
}

interface PlacementRule {
  pattern: RegExp
  why: string
  advice: string
}

// biome-ignore format: one row per test
const AFTER_ROOM: PlacementRule[] = [
  {pattern: /existing pods anti-affinity/, why: "other pods' anti-affinity keeps it off the nodes that have room", advice: 'It waits until those pods end, or another node joins.'},
  {pattern: /anti-affinity/, why: 'its pod anti-affinity rules out the nodes that have room', advice: 'It needs another node, or an anti-affinity that is preferred instead of required.'},
  {pattern: /pod affinity/, why: 'its pod affinity rules out the nodes that have room', advice: 'Check that the pods which it must be near exist, and that there is room beside them.'},
  {pattern: /topology spread.{0,20}missing required label/, why: 'the nodes that have room lack the label that its topology spread goes by', advice: 'Correct the topologyKey in topologySpreadConstraints.'},
  {pattern: /topology spread/, why: 'its topology spread rules out the nodes that have room', advice: 'It needs room in another domain, a larger maxSkew, or whenUnsatisfiable: ScheduleAnyway.'},
  {pattern: /max volume count/, why: 'the nodes that have room can attach no more volumes', advice: 'It waits until pods with volumes end, or another node joins.'},
]

// biome-ignore format: one row per test
const BEFORE_ROOM: PlacementRule[] = [
  {pattern: /Too many pods|pod number exceeded/, why: 'the nodes run as many pods as they may', advice: 'It waits until other pods end, or another node joins.'},
  {pattern: /free ports/, why: 'a host port that it asks for is taken', advice: 'With hostNetwork or hostPort, a node runs only one pod for each port. It needs another node or another port.'},
  {pattern: /no nodes available to schedule/, why: 'the cluster has no nodes', advice: 'It waits until a node joins.'},
]

function byRule({situation: {kubectl}, words}: Refusal, rules: PlacementRule[]): UnplacedReason | undefined {
  const rule = rules.find(({pattern}) => pattern.test(words))
  const look = kubectl('get', 'nodes', '-o', 'wide')
  return rule && {why: rule.why, hint: adviceWith(rule.advice, 'To see the nodes:', look), needsNode: true}
}

/** Volcano and KAI do not always name the resource. */
const NO_ROOM = /Insufficient |resource fit failed|didn't have enough resources/

function shortage(refusal: Refusal): UnplacedReason | undefined {
  const {situation, pod, words, message, nodes} = refusal
  if (!NO_ROOM.test(words)) return undefined
  const {kubectl, lookUp, namespaceCommand, clusterCommand} = situation
  const requests = podRequests(pod.spec)
  const named = [...new Set([...words.matchAll(/Insufficient ([\w./-]*\w)/g)].map(([, name = '']) => name))]
  const asked = (named[0] ? named : Object.keys(requests)).filter((name) => requests[name])
  const describeNodes = kubectl('describe', 'nodes')
  if (asked.length === 0)
    return {
      why: `none has enough free ${listOf(named) || 'room'}`,
      hint: hintOf('To see what the nodes have, and what is in use:', describeNodes),
      needsNode: true,
    }

  const amounts = listOf(asked.map((name) => `${formatQuantity(name, requests[name] ?? 0)} ${name}`))
  const isCounted = asked.some(acceleratorType)
  const sizes = isCounted ? clusterCommand('capacity', '-o', 'wide') : describeNodes
  const details = [`A pod needs  ${amounts}`]
  const mayBeHidden = nodes && lackOf(pod.spec, nodes, {resources: asked})?.resource.includes('/')
  const classes = mayBeHidden ? lookUp<DeviceClass>(queryFor(DEVICE_CLASS)) : undefined
  const lack = nodes && lackOf(pod.spec, nodes, {resources: asked, classes})
  if (lack) {
    const {why, advice, resource, largest, sort} = lack
    const most = largest && `${formatQuantity(resource, roomOn(largest)[resource] ?? 0)} ${resource}`
    return {
      why,
      hint: adviceWith(advice, 'To see the nodes:', sort === 'too-small' ? sizes : describeNodes),
      details: largest && [...details, `A node has   at most ${most}, even when empty (${largest.metadata.name})`],
      needsNode: sort !== 'misspelt' && sort !== 'devices-down',
    }
  }
  const [served] = asked.flatMap((name) => classServing(name, classes) ?? [])
  if (served)
    return {
      why: `a pod needs ${amounts}, and what DeviceClass ${served} has free is unknown`,
      hint: hintOf('To see the devices that the drivers offer:', kubectl('get', 'resourceslices')),
    }
  const busy = {why: `a pod needs ${amounts}, and no node has that free`, isShort: true, needsNode: true} as const
  if (nodes) {
    // What is in use includes the namespace's queues and quotas.
    const inUse = isCounted ? namespaceCommand('capacity') : describeNodes
    const advice = isCrowdedOut(situation, pod, nodes)
      ? "The job's own ranks fill the nodes that are large enough, so it starts only when one of them ends or a node joins. If the ranks train together, ask for fewer or smaller ones."
      : 'A node is large enough, so it can start once other pods there end.'
    return {...busy, details, hint: adviceWith(advice, 'To see what is in use:', inUse)}
  }
  const device = asked.find((name) => name.includes('/'))
  const plugin = device && `A node whose device plugin is not running offers no ${device}.`
  // The scheduler calls preemption useless on a node that would be too small even when empty.
  if (/Preemption is not helpful/.test(message) && !/preemption: .*(victims|Insufficient)/s.test(message))
    return {
      why: `a pod needs ${amounts}, and no node that it may use has that, even when empty`,
      hint: adviceWith(
        sentences(otherNodes(refusal), plugin) || undefined,
        'To see what the nodes have:',
        describeNodes,
      ),
      needsNode: true,
    }
  const doubt = 'The nodes could not be read, so whether they are busy or never have that much is unknown.'
  return {...busy, hint: adviceWith(sentences(doubt, otherNodes(refusal), plugin), 'To see them:', describeNodes)}
}

/** The pod would have no room even if all other jobs ended. */
function isCrowdedOut({ranks}: Situation, {spec}: Pod, nodes: Node[]): boolean {
  const use = new Map<string, Amounts>()
  for (const {pod} of ranks.filter(isActive)) {
    const node = pod.spec?.nodeName
    if (node) use.set(node, addAmounts(use.get(node) ?? {}, footprintOf(pod.spec)))
  }
  const hasPlace = (taken?: NodeUse): boolean =>
    openNodes(spec, nodes).some((node) => placesIn(roomOn(node, taken), footprintOf(spec)) > 0)
  return hasPlace() && !hasPlace(use)
}

/** The nodes that the scheduler ruled out before it looked at their room may be the ones that have it. */
function otherNodes({pod, words}: Refusal): string | undefined {
  const named = workerTaintsIn(words)
  if (named.length > 0) return `Other nodes may have it, but ${taintBarrier(named).why}.`
  if (/untolerated taint\(s\)/.test(words)) return 'Other nodes may have it, but it does not tolerate their taints.'
  return SELECTION.test(words) ? `Other nodes may have it, but do not match ${requirementsOf(pod.spec)}.` : undefined
}

const SELECTION = /node affinity\/selector|node selector|match Pod's node affinity/

function labels({situation: {kubectl}, pod, words, nodes}: Refusal): UnplacedReason | undefined {
  if (!SELECTION.test(words)) return undefined
  const matching = nodes && selectedNodes(pod.spec, nodes)
  const isBarred = /taint|were unschedulable/.test(words)
  if (matching?.length && isBarred) return undefined
  // Taints are tested before labels, so a node that was ruled out by one may well match.
  const barred = workerTaintsIn(words)
  const mayMatch = !nodes && (barred.length > 0 || /taint\(s\)/.test(words))
  const advice = mayMatch
    ? `Other nodes may match, but ${taintBarrier(barred).why}.`
    : "Unless a node with those labels joins, change the pod's nodeSelector or node affinity."
  return {
    why: `none${isBarred && !nodes ? ' that it tolerates' : ''} matches ${requirementsOf(pod.spec)}`,
    hint: adviceWith(advice, 'To see the labels that nodes have:', kubectl('get', 'nodes', '--show-labels')),
    needsNode: true,
  }
}

function taintsIn(words: string): string[] {
  const named = [...words.matchAll(/taint \{([^}]*)\}/g)].map(([, taint = '']) =>
    taint.replace(/: $/, '').replace(': ', '='),
  )
  return /were unschedulable/.test(words) ? [...named, CORDON_TAINT] : named
}

/** No job is meant for the nodes of the control plane. */
function workerTaintsIn(words: string): string[] {
  return taintsIn(words).filter((taint) => !taint.startsWith('node-role.'))
}

function taints({situation: {kubectl}, pod, words, nodes = []}: Refusal): UnplacedReason | undefined {
  if (!/taint|were unschedulable/.test(words)) return undefined
  const {why, advice} = taintBarrierOn(selectedNodes(pod.spec, nodes), pod.spec) ?? taintBarrier(taintsIn(words))
  const look = kubectl('get', 'nodes', '-o', 'custom-columns=NAME:.metadata.name,TAINTS:.spec.taints')
  return {why, hint: adviceWith(advice, 'To see the taints:', look), needsNode: true}
}

function unknown({situation: {kubectl}, pod, words}: Refusal): UnplacedReason {
  return {
    why: tallyOf(words) || 'the scheduler gives no reason',
    hint: hintOf('To see all that is said of the pod:', kubectl('describe', 'pod', pod.metadata.name)),
  }
}

function tallyOf(words: string): string {
  return gistOf(words.replace(/^(0\/\d+|all) nodes are (un)?available: |\.$/g, ''))
}
