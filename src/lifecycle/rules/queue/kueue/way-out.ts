import {sumOf} from '../../../../collections/sums'
import type {FlavorObstacle} from '../../../../kinds/queues/kueue/quota-message'
import {addAmounts, exceeds} from '../../../../kubernetes/amounts'
import type {QueueEntry} from './queue-entry'

/** What each pod set asks for at the smallest size that Kueue may admit. */
export function leastDemands({demands, workload}: QueueEntry): QueueEntry['demands'] {
  return demands.map((demand) => {
    const least = workload?.spec?.podSets?.find(({name}) => name === demand.name)?.minCount
    if (least === undefined || demand.pods === 0) return demand
    return {...demand, pods: least, amounts: addAmounts({}, demand.amounts, least / demand.pods)}
  })
}

/**
 * Whether the objects show a way in that Kueue's refusal leaves out. It goes on from the flavor that it tried last, so
 * its message may not name them all, and it reports the full size even where the job may shrink.
 */
export function hasWayOut(entry: QueueEntry): boolean {
  const {lasting} = entry
  if (lasting.length === 0 || lasting.some(({type}) => type === 'uncovered')) return false
  const least = leastDemands(entry)
  const canShrink = least.some((demand, place) => demand !== entry.demands[place])
  const fitsShrunk = ({type, resource = '', capacity = Number.POSITIVE_INFINITY}: FlavorObstacle): boolean =>
    canShrink &&
    type === 'too-big' &&
    !exceeds(
      sumOf(least, ({amounts}) => amounts[resource] ?? 0),
      capacity,
    )
  const ruledOut = new Set(lasting.filter((each) => !fitsShrunk(each)).map(({flavor}) => flavor))
  const named = lasting.flatMap(({flavor}) => flavor ?? [])
  return [...named, ...alternativesTo(named, entry)].some((flavor) => !ruledOut.has(flavor))
}

/** The flavors that give the same resources as these. A LocalQueue lists them for those who may not read its parent. */
function alternativesTo(named: string[], {clusterQueue, localQueue}: QueueEntry): string[] {
  const flavors = clusterQueue
    ? (clusterQueue.spec?.resourceGroups ?? []).flatMap((group) => group.flavors ?? [])
    : (localQueue?.status?.flavorsReservation ?? [])
  const resourcesOf = ({resources = []}: {resources?: {name: string}[]}): string[] => resources.map(({name}) => name)
  const wanted = new Set(flavors.filter(({name}) => named.includes(name)).flatMap(resourcesOf))
  return flavors.filter((flavor) => resourcesOf(flavor).some((each) => wanted.has(each))).map(({name}) => name)
}
