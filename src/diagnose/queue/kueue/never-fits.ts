import {gistOf, wholeOf} from '../../../base/gist'
import {listOf, sentence} from '../../../base/phrases'
import {didYouMean, nearest} from '../../../base/suggestions'
import {sumOf} from '../../../base/sums'
import {addAmounts, amountOf, byScarcity, exceeds, listAmounts, resourcesIn} from '../../../kube/api/amounts'
import {formatQuantity} from '../../../kube/api/quantity'
import {queryFor} from '../../../kube/api/query'
import {CLUSTER_QUEUE, type ClusterQueue, COHORT, type Cohort} from '../../../queues/kueue/api'
import {brokenCeiling, ceilingOf, cohortOf, flavorsWith, type QuotaTree} from '../../../queues/kueue/quota'
import type {FlavorObstacle} from '../../../queues/kueue/quota-message'
import {holdsQuota, totalOf} from '../../../queues/kueue/workloads'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'
import {rows} from '../figures'
import type {QueueEntry} from './queue-entry'

const REFUSED_OUTRIGHT =
  /namespace doesn't match ClusterQueue selector|resources validation failed|LimitRange constraints/
export const ASK_FOR_LESS = "Ask for less or use another queue, and recreate the job; or have the queue's quota raised."

/** Requests that the queue, as it is set up now, would refuse even if it were idle. */
export function neverFits(situation: Situation, entry: QueueEntry): Diagnosis | undefined {
  const {queue, words, reason, lasting, demands, clusterQueue} = entry
  if (hasWayOut(entry)) return aboveCeiling(situation, entry)
  const [large] = lasting
    .filter(({type}) => type === 'too-big' || type === 'uncovered')
    .sort((a, b) => byScarcity(a.resource ?? '', b.resource ?? '') || (b.capacity ?? 0) - (a.capacity ?? 0))
  if (large?.resource) {
    const {type, resource, flavor = '', capacity} = large
    const most = type === 'uncovered' ? 0 : (capacity ?? (clusterQueue && ceilingOf(clusterQueue, flavor, resource)))
    return tooBig(entry, resource, totalOf(demands)[resource], most)
  }
  if (lasting.length > 0 || reason === 'NoMatchingFlavor') return flavorMismatch(entry)
  if (REFUSED_OUTRIGHT.test(words) || reason === 'ExceedsMaxQuota')
    return diagnosis('quota-never-fits', {
      headline: `queue ${queue} can never admit it: ${gistOf(words || `${reason}`, 120)}`,
      message: `Queue ${queue} can never admit the job as it is. Kueue says: ${sentence(wholeOf(words || `${reason}`))}`,
      hint: "Change the job or its queue, and recreate it; or ask the cluster's administrator.",
    })
  return aboveCeiling(situation, entry)
}

/** Kueue stops at the first pod set that has to wait, and may try only the head of a queue. Sums show the rest. */
function aboveCeiling(situation: Situation, entry: QueueEntry): Diagnosis | undefined {
  const {workload, clusterQueue, obstacles} = entry
  const demands = leastDemands(entry)
  if (!workload || !clusterQueue || holdsQuota(workload)) return undefined
  // A Kueue that tells "not now" from "never" has done the cohort's sums itself.
  const isVouchedFor = obstacles.some(({type, isVague}) => type === 'short' && !isVague)
  const tree = cohortOf(clusterQueue) && !isVouchedFor ? quotaTree(situation) : undefined
  const total = totalOf(demands)
  for (const resource of resourcesIn(total)) {
    const ceilings = flavorsWith(clusterQueue, resource).map((name) => ceilingOf(clusterQueue, name, resource, tree))
    if (ceilings.length === 0) continue
    const most = brokenCeiling(
      demands.map(({amounts}) => amounts[resource] ?? 0),
      ceilings,
    )
    if (most !== undefined) return tooBig(entry, resource, total[resource], most)
  }
  return undefined
}

function quotaTree({lookUp}: Situation): QuotaTree | undefined {
  const queues = lookUp<ClusterQueue>(queryFor(CLUSTER_QUEUE))
  const cohorts = lookUp<Cohort>(queryFor(COHORT))
  return queues && cohorts && {queues, cohorts}
}

function whatQueueGives(resource: string, most: number | undefined): string {
  if (most === 0) return `has no quota for ${resource}`
  if (most === undefined || !Number.isFinite(most)) return 'can never give that much'
  return `can give at most ${formatQuantity(resource, most)}`
}

function tooBig(entry: QueueEntry, resource: string, needed: number | undefined, most: number | undefined): Diagnosis {
  const {queue, demands, lasting} = entry
  const needs = `needs ${needed ? amountOf(resource, needed) : resource}`
  const gives = whatQueueGives(resource, most)
  return diagnosis('quota-never-fits', {
    headline: `${needs}, and queue ${queue} ${gives}`,
    message: `The job ${needs}, and queue ${queue} ${gives}, even with nothing else running.`,
    details: [...rows('Needs', listAmounts(totalOf(demands))), ...kueueSays(lasting)],
    hint: most === 0 ? withoutQuota(entry, resource) : ASK_FOR_LESS,
  })
}

/** Asking for less is no way into a queue that has none of the resource. */
function withoutQuota({clusterQueue}: QueueEntry, resource: string): string {
  const flavors = (clusterQueue?.spec?.resourceGroups ?? []).flatMap((group) => group.flavors ?? [])
  const covered = flavors.flatMap(({resources = []}) => resources.map(({name}) => name))
  const meant = covered.includes(resource) ? undefined : nearest(resource, covered)
  return didYouMean(
    meant,
    `Have the queue given a quota for ${resource}, or recreate the job without it or in another queue.`,
  )
}

function flavorMismatch({queue, lasting, words}: QueueEntry): Diagnosis {
  const reasons = lasting.length > 0 ? lasting.map(plainly) : [wholeOf(words) || 'Kueue gives no reason']
  const changes = Object.entries(OBJECTIONS).flatMap(([part, pattern]) => (pattern.test(reasons.join(' ')) ? part : []))
  const podSets = [...new Set(lasting.flatMap(({podSet}) => podSet || []))]
  const which = podSets.length > 0 ? `pod set ${listOf(podSets)}` : 'the job'
  return diagnosis('flavor-mismatch', {
    headline: `no flavor of queue ${queue} suits it: ${gistOf(listOf([...new Set(reasons)], 2))}`,
    message: `No flavor of queue ${queue} suits ${which}: ${listOf([...new Set(reasons)], 6)}.`,
    hint: `${changes.length > 0 ? `Change the pods' ${changes.join(' or ')} to suit a flavor, or use` : 'Use'} another queue; then recreate the job.`,
  })
}

/** The part of a pod that each of Kueue's objections is about. */
const OBJECTIONS = {tolerations: /taint/, 'node selector': /affinity|selector/, 'topology request': /topology|\bTAS\b/i}

/** Kueue prints a taint as Go does: `{key value effect <nil>}`. */
function plainly({words, flavor}: FlavorObstacle): string {
  const [, key, value, effect] = /^untolerated taint \{(\S+) (\S*) (\S+) /.exec(words) ?? []
  if (!key) return gistOf(words)
  return `flavor ${flavor} has the untolerated taint ${key}${value ? `=${value}` : ''}:${effect}`
}

function kueueSays(obstacles: FlavorObstacle[]): string[] {
  return rows('Kueue', ...obstacles.slice(0, 6).map(plainly))
}

/** What each pod set asks for at the smallest size that Kueue may admit. */
function leastDemands({demands, workload}: QueueEntry): QueueEntry['demands'] {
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
function hasWayOut(entry: QueueEntry): boolean {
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
