import {listOf} from '../base/phrases'
import {nearest} from '../base/suggestions'
import {acceleratorsIn, acceleratorType} from '../kube/api/accelerators'
import {byScarcity, exceeds, parseAmounts} from '../kube/api/amounts'
import {classServing, type DeviceClass} from '../kube/api/device-classes'
import {namesOf} from '../kube/api/metadata'
import {modelsOf} from '../kube/api/nodes'
import type {Node, PodSpec} from '../kube/api/objects'
import {openNodes, type PlacementOptions, roomOn, selectedNodes} from '../kube/api/placement'
import {formatQuantity} from '../kube/api/quantity'
import {podRequests} from '../kube/api/requests'
import {type Barrier, requirementsOf, taintBarrierOn} from './barriers'

/** Why no node could give a pod a resource, even if it were empty. */
export interface Lack extends Barrier {
  resource: string
  sort: 'misspelt' | 'devices-down' | 'kept-off' | 'not-offered' | 'too-small'
  /** The node that comes nearest, where the nodes are too small. */
  largest?: Node
}

/** One resource of one pod, and the nodes that would take the pod but for that resource. */
interface Ask {
  spec: PodSpec | undefined
  resource: string
  amount: number
  /** `8 nvidia.com/gpu`. */
  words: string
  suited: Node[]
  /** Those that have enough of each scarcer resource, whether or not they suit the pod. */
  nodes: Node[]
  allNodes: Node[]
}

type Reading = (ask: Ask) => Omit<Lack, 'resource'> | undefined

export interface LackOptions extends Pick<PlacementOptions, 'bars'> {
  classes?: DeviceClass[]
  /** The resources to judge, if not all that the pod asks for. */
  resources?: string[]
}

/** There is none where some node is large enough, or where a DeviceClass hides the answer. */
export function lackOf(spec: PodSpec | undefined, nodes: Node[], options: LackOptions = {}): Lack | undefined {
  const requests = podRequests(spec)
  const resources = (options.resources ?? Object.keys(requests)).filter((name) => !classServing(name, options.classes))
  let suited = openNodes(spec, nodes, options)
  let others = nodes.filter((node) => !suited.includes(node))
  for (const resource of resources.sort(byScarcity)) {
    const amount = requests[resource] ?? 0
    const isLarge = (node: Node): boolean => !exceeds(amount, offered(node, resource))
    if (amount > 0 && !suited.some(isLarge)) {
      const words = `${formatQuantity(resource, amount)} ${resource}`
      const ask = {spec, resource, amount, words, suited, nodes: [...suited, ...others], allNodes: nodes}
      const lack = misspelt(ask) ?? devicesDown(ask) ?? keptOff(ask) ?? tooSmall(ask) ?? notOffered(ask)
      return {...lack, resource}
    }
    suited = suited.filter(isLarge)
    others = others.filter(isLarge)
  }
  return undefined
}

function offered(node: Node, resource: string): number {
  return roomOn(node)[resource] ?? 0
}

function present(node: Node, resource: string): number {
  return parseAmounts(node.status?.capacity)[resource] ?? 0
}

function devicesNamedBy({status}: Node): string[] {
  return Object.keys({...status?.capacity, ...status?.allocatable}).filter((name) => name.includes('/'))
}

function nodesNamed(nodes: Node[]): string {
  return `${nodes[1] ? 'nodes' : 'node'} ${listOf(namesOf(nodes), 3)}`
}

const misspelt: Reading = ({resource, words, allNodes}) => {
  const known = [...new Set(allNodes.flatMap(devicesNamedBy))]
  const meant = known.includes(resource) ? undefined : nearest(resource, known)
  // Names that differ only in a number are other sizes or models.
  if (!meant || meant.replace(/\d+/g, '') === resource.replace(/\d+/g, '')) return undefined
  return {
    sort: 'misspelt',
    why: `a pod needs ${words}, and no node has a resource of that name`,
    advice: `Did you mean ${meant}? Correct the name in the pod's resources.`,
  }
}

const HARDWARE_LABEL =
  /^(nvidia\.com\/gpu\.(present|count)|feature\.node\.kubernetes\.io\/(pci-(\w+_)?10de\.present|amd-gpu))$/

/** The kubelet keeps a resource's name, at 0, after its plugin has gone. Labels tell of hardware that never had one. */
function isSilentAbout(node: Node, resource: string): boolean {
  const isLabelled =
    modelsOf(node).length > 0 ||
    Object.entries(node.metadata.labels ?? {}).some(([key, value]) => HARDWARE_LABEL.test(key) && value !== 'false')
  const isNamed = devicesNamedBy(node).includes(resource)
  if (offered(node, resource) > 0) return false
  if (!acceleratorType(resource)) return isNamed
  // A node that is cut into MIG slices offers its GPUs under other names.
  return (isNamed || isLabelled) && Object.keys(acceleratorsIn(roomOn(node))).length === 0
}

const devicesDown: Reading = ({spec, resource, amount, words, suited, nodes}) => {
  if (!resource.includes('/')) return undefined
  // Where no node offers any, a toleration would not help, so the tainted nodes count too.
  const among = nodes.some((node) => offered(node, resource) > 0) ? suited : selectedNodes(spec, nodes)
  const [ailing] = among.filter((node) => offered(node, resource) > 0 && !exceeds(amount, present(node, resource)))
  if (ailing)
    return {
      sort: 'devices-down',
      why: `a pod needs ${words}, and only ${offered(ailing, resource)} of the ${present(ailing, resource)} on ${nodesNamed([ailing])} are healthy`,
      advice: "The node's device plugin has marked the rest as unhealthy. Ask an administrator to check the node.",
    }
  const silent = among.filter((node) => isSilentAbout(node, resource))
  const isKnownToBeSmall = (node: Node): boolean => present(node, resource) > 0 && present(node, resource) < amount
  if (silent.every(isKnownToBeSmall) || among.some((node) => offered(node, resource) > 0)) return undefined
  return {
    sort: 'devices-down',
    why: `a pod needs ${words}, and ${nodesNamed(silent)} should have some but ${silent[1] ? 'offer' : 'offers'} none`,
    advice:
      'The device plugin or the driver is not working there, or not yet. If this lasts, ask an administrator to check them.',
  }
}

const keptOff: Reading = ({spec, resource, amount, words, suited, nodes}) => {
  const large = nodes.filter((node) => !exceeds(amount, offered(node, resource)))
  if (large.length === 0) return undefined
  const lead = `a pod needs ${words}, which only ${nodesNamed(large)} ${large[1] ? 'have' : 'has'}`
  const tainted = taintBarrierOn(selectedNodes(spec, large), spec)
  if (tainted) return {sort: 'kept-off', why: `${lead}, and ${tainted.why}`, advice: tainted.advice}
  // The pod chose its nodes, so their size is the news where they have the resource at all.
  if (suited.some((node) => offered(node, resource) > 0)) return undefined
  return {
    sort: 'kept-off',
    why: `${lead}, and ${requirementsOf(spec)} rules that out`,
    advice: "Change the pod's nodeSelector or node affinity, if the job is meant to run there.",
  }
}

const tooSmall: Reading = ({resource, words, suited, nodes, allNodes}) => {
  const has = (node: Node): number => offered(node, resource)
  const among = suited.some((node) => has(node) > 0) ? suited : nodes
  const [largest] = among.toSorted((a, b) => has(b) - has(a))
  if (!largest || allNodes.every((node) => has(node) === 0)) return undefined
  const which = allNodes.some((node) => has(node) > has(largest)) ? ' that suits it' : ''
  return {
    sort: 'too-small',
    why: `a pod needs ${words}, and the largest node${which} has ${formatQuantity(resource, has(largest))}`,
    advice: `Unless a larger node joins, ask for less in each pod${acceleratorType(resource) ? ' and use more pods' : ''}.`,
    largest,
  }
}

function notOffered({resource, words, nodes}: Ask): Omit<Lack, 'resource'> {
  const others = [...new Set(nodes.flatMap((node) => Object.keys(acceleratorsIn(roomOn(node)))))]
  const sameSort = acceleratorType(resource) ? others : []
  const plugin = resource.includes('/') ? ' If a node has such devices, their device plugin is not running there.' : ''
  return {
    sort: 'not-offered',
    why: `a pod needs ${words}, and no node offers any`,
    advice: sameSort[0]
      ? `The nodes offer ${listOf(sameSort)}. Ask for that instead, unless a node with ${resource} is to join.`
      : `It cannot start until a node that offers ${resource} joins.${plugin}`,
  }
}
