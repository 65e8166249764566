import {count, listOf, sentences} from '../base/phrases'
import {highest, sumOf} from '../base/sums'
import type {QueueReport} from '../contract/capacity'
import {type Amounts, addAmounts, amountOf, exceeds, resourcesIn, totalOf} from '../kube/api/amounts'
import {classServing, type DeviceClass, withoutResources} from '../kube/api/device-classes'
import type {Node, PodSpec} from '../kube/api/objects'
import {
  type Demand,
  footprintOf,
  isPassingTaint,
  openNodes,
  type PlacementOptions,
  place,
  placesIn,
  roomOn,
} from '../kube/api/placement'
import {formatQuantity} from '../kube/api/quantity'
import {lackOf} from './lack'
import {type ClusterUse, type Holder, holdersOf, holdersOn, nodeUseOf, topOf, wholeUseOf} from './use'

const MOST_NAMED = 3

export interface NewJob {
  /** The job's name, as in `job/bert`. Pods that have this name now would make way for it. */
  name: string
  namespace: string
  demands: Demand[]
  /** The rows of the job's queue, if it has one. */
  queue: QueueReport[]
  /** Why a ResourceQuota has no room for it now. */
  overQuota?: string
  mayGainTolerations: boolean
  /** The cluster's DeviceClasses, or null where it has that kind and they could not be read. */
  classes?: DeviceClass[] | null
}

export interface Fit {
  canStart?: boolean
  words: string
}

/** Whether a job could start now. `nodes` and `cluster` are absent where they may not be read. */
export function fitOf(job: NewJob, nodes: Node[] | undefined, cluster: ClusterUse | undefined): Fit | undefined {
  const asked = job.demands.reduce((sum: Amounts, {spec, count}) => addAmounts(sum, footprintOf(spec), count), {})
  const hidden = resourcesIn(asked).filter((resource) => isHidden(resource, job, nodes ?? []))
  const demands = job.demands.map(({spec, count}) => ({spec: withoutResources(spec, hidden), count}))
  const needs = Object.fromEntries(Object.entries(asked).filter(([resource]) => !hidden.includes(resource)))
  const bars = job.mayGainTolerations ? isPassingTaint : undefined
  const wanted = sumOf(demands, (each) => each.count)
  const placed = (options: PlacementOptions): number[] => place(demands, nodes ?? [], {bars, ...options})
  const firstShort = (counts: number[]): Demand | undefined =>
    demands.find((each, index) => counts[index] !== each.count)
  const some = (counts: number[]): string | false =>
    sumOf(counts, Number) > 0 && `Only ${sumOf(counts, Number)} of its ${count(wanted, 'pod')} would get a node.`

  const whenEmpty = placed({})
  const tooLarge = nodes && firstShort(whenEmpty)
  const lack = tooLarge && lackOf(tooLarge.spec, nodes, {bars})
  if (lack && (lack.sort === 'devices-down' || lack.sort === 'misspelt'))
    return {words: `The job cannot start as things stand: ${lack.why}.`}
  if (tooLarge)
    return {
      words: sentences(
        `The cluster as it stands is too small: ${shortfall(tooLarge, needs, nodes, {bars})}.`,
        some(whenEmpty),
      ),
    }
  const inQueue = queueShortfall(job.queue, asked) ?? job.overQuota
  const waits = inQueue && `The job would wait: ${inQueue}.`
  if (waits && !(nodes && cluster)) return {words: waits}
  // Another note says that the nodes could not be read.
  if (!nodes) return undefined
  const unknown = unknownDevices(job, hidden)
  if (!cluster)
    return {
      words: sentences(
        `${unknown ? 'Its devices aside, the' : 'The'} job fits the nodes when they are empty.`,
        "What is free now is unknown, since other namespaces' pods could not be read.",
        unknown,
      ),
    }
  const others = cluster.occupants.filter(
    (each) => each.namespace !== job.namespace || topOf(each, cluster.parents).name !== job.name,
  )
  const use = others.length < cluster.occupants.length ? nodeUseOf(others) : wholeUseOf(cluster)
  const now = placed({use})
  const short = firstShort(now)
  if (!short && !waits && unknown) return {words: `The nodes have room for all but the job's devices. ${unknown}`}
  if (!short && !waits) return canStart(job, needs, nodes, {bars, use})
  const [first] = demands
  const named = (lead: string, holders: Holder[]): string | false =>
    holders.length > 0 && `${lead} ${listOf(holders.map(holderName), MOST_NAMED)}.`
  const isWanted = ({amounts}: Holder): boolean => Object.keys(amounts).some((resource) => needs[resource])
  const holding = holdersOn(openNodes((short ?? first)?.spec, nodes, {bars}), others, cluster.parents).filter(isWanted)
  if (!short) return {words: sentences(waits, named('Held by', holding))}
  const waiting = holdersOf(
    others.filter(({node}) => !node),
    cluster.parents,
  ).filter(isWanted)
  const words = sentences(
    waits || `The job would wait: ${shortfall(short, needs, nodes, {bars, use})}.`,
    !waits && some(now),
    named('Held by', holding),
    named('Already waiting:', waiting),
    short.spec?.priorityClassName && 'Its priority may displace some of them.',
  )
  return {words}
}

/** Under Dynamic Resource Allocation, drivers count the devices and nodes do not. */
function isHidden(resource: string, {classes}: NewJob, nodes: Node[]): boolean {
  if (classServing(resource, classes ?? [])) return true
  return (
    classes === null &&
    resource.includes('/') &&
    !nodes.some(({status}) => status?.capacity?.[resource] ?? status?.allocatable?.[resource])
  )
}

function unknownDevices({demands, classes}: NewJob, [resource]: string[]): string | undefined {
  if (demands.some(({spec}) => spec?.resourceClaims?.length))
    return 'Whether the devices that it claims are free is unknown.'
  if (!resource) return undefined
  const name = classServing(resource, classes ?? [])
  return name
    ? `DeviceClass ${name} serves ${resource}, so whether enough are free is unknown.`
    : `No node offers ${resource}, and whether a DeviceClass serves it is unknown.`
}

export function holderName({namespace, name, amounts}: Holder): string {
  return `${namespace}/${name} (${totalOf(amounts)})`
}

/** How much of a resource the nodes that a pod may use can give: together, and one alone. */
export function freeFor(
  spec: PodSpec | undefined,
  resource: string,
  nodes: Node[],
  options: PlacementOptions,
): {all: number; most: number} {
  const amounts = openNodes(spec, nodes, options).map((node) => Math.max(0, roomOn(node, options.use)[resource] ?? 0))
  return {all: sumOf(amounts, Number), most: highest(amounts, 0)}
}

/** The resource that lets the fewest of these pods in. */
export function scarcestFor(spec: PodSpec | undefined, nodes: Node[], options: PlacementOptions): string {
  const footprint = footprintOf(spec)
  const rooms = openNodes(spec, nodes, options).map((node) => roomOn(node, options.use))
  const places = (resource: string): number =>
    sumOf(rooms, (room) => placesIn(room, {[resource]: footprint[resource] ?? 0}))
  return resourcesIn(footprint).sort((a, b) => places(a) - places(b))[0] ?? 'pods'
}

function shortfall({spec}: Demand, needs: Amounts, nodes: Node[], options: PlacementOptions): string {
  const open = openNodes(spec, nodes, options).length
  if (open === 0) return 'no node that is in service suits its pods'
  const resource = scarcestFor(spec, nodes, options)
  const {all, most} = freeFor(spec, resource, nodes, options)
  const [each, whole] = [footprintOf(spec)[resource] ?? 0, needs[resource] ?? 0]
  const [show, free] = [(amount: number): string => formatQuantity(resource, amount), options.use ? ' free' : '']
  const where = open < nodes.length ? 'the nodes that suit it have' : 'the nodes have'
  if (exceeds(whole, all)) return `it needs ${amountOf(resource, whole)}, and ${where} ${show(all)}${free}`
  return `a pod needs ${amountOf(resource, each)} on one node, and ${where} ${show(all)}${free}, at most ${show(most)} on one`
}

/** A job takes each resource from one flavor. */
function queueShortfall(rows: QueueReport[], needs: Amounts): string | undefined {
  const roomOf = ({limit, used, canBorrow}: QueueReport): number =>
    limit === null || used === null || canBorrow === null
      ? Number.POSITIVE_INFINITY
      : Math.max(0, limit - used) + canBorrow
  for (const resource of resourcesIn(needs)) {
    const [best] = rows.filter((row) => row.resource === resource).sort((a, b) => roomOf(b) - roomOf(a))
    if (!best || !exceeds(needs[resource] ?? 0, roomOf(best))) continue
    const behind = best.waiting ? `, with ${count(best.waiting, 'job')} already waiting` : ''
    return `it needs ${amountOf(resource, needs[resource] ?? 0)}, and queue ${best.name} can give ${formatQuantity(resource, roomOf(best))} now${behind}`
  }
  return undefined
}

function canStart({demands, queue}: NewJob, needs: Amounts, nodes: Node[], options: PlacementOptions): Fit {
  const [resource = 'pods'] = resourcesIn(needs)
  const spec = demands.find((each) => footprintOf(each.spec)[resource])?.spec
  const free = formatQuantity(resource, freeFor(spec, resource, nodes, options).all)
  const figures =
    resource === 'pods' ? '' : `: it needs ${amountOf(resource, needs[resource] ?? 0)}, of ${free} that are free`
  const hasRules = demands.some(
    ({spec}) => spec?.affinity?.podAffinity || spec?.affinity?.podAntiAffinity || spec?.topologySpreadConstraints,
  )
  const [row] = queue
  const isUnknown = queue.some(
    ({system, limit, canBorrow}) => system === 'Kueue' && (limit === null || canBorrow === null),
  )
  if (row && (isUnknown || row.waiting))
    return {
      words: `The nodes have room for the job${figures}. It needs its turn in queue ${row.name}, ${row.waiting ? `behind up to ${count(row.waiting, 'job')}` : 'whose limits could not be read'}.`,
    }
  return {
    canStart: true,
    words: sentences(`The job can start now${figures}.`, hasRules && 'Its rules about other pods were not checked.'),
  }
}
