import {CLUSTER_QUEUE, type ClusterQueue, COHORT, type Cohort} from '../../../../kinds/queues/kueue/api'
import {brokenCeiling, ceilingOf, cohortOf, flavorsWith, type QuotaTree} from '../../../../kinds/queues/kueue/quota'
import type {FlavorObstacle} from '../../../../kinds/queues/kueue/quota-message'
import {holdsQuota, totalOf} from '../../../../kinds/queues/kueue/workloads'
import {amountOf, byScarcity, listAmounts, resourcesIn} from '../../../../kubernetes/amounts'
import {formatQuantity} from '../../../../kubernetes/quantity'
import {queryFor} from '../../../../kubernetes/query'
import {listOf, oneLine, sentence} from '../../../../text/phrases'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {rows} from '../figures'
import type {QueueEntry} from './queue-entry'
import {hasWayOut, leastDemands} from './way-out'

const REFUSED_OUTRIGHT =
  /namespace doesn't match ClusterQueue selector|resources validation failed|LimitRange constraints/
const ASK_FOR_LESS = "Ask for less or use another queue, and recreate the job; or have the queue's quota raised."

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
      headline: `queue ${queue} can never admit it: ${oneLine(words || `${reason}`, 120)}`,
      message: `Queue ${queue} can never admit the job as it is. Kueue says: ${sentence(oneLine(words || `${reason}`))}`,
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

function tooBig(entry: QueueEntry, resource: string, needed: number | undefined, most: number | undefined): Diagnosis {
  const {queue, demands, lasting} = entry
  const needs = `needs ${needed ? amountOf(resource, needed) : resource}`
  const gives =
    most === 0
      ? `has no quota for ${resource}`
      : most === undefined || !Number.isFinite(most)
        ? 'can never give that much'
        : `can give at most ${formatQuantity(resource, most)}`
  return diagnosis('quota-never-fits', {
    headline: `${needs}, and queue ${queue} ${gives}`,
    message: `The job ${needs}, and queue ${queue} ${gives}, even with nothing else running.`,
    details: [...rows('Needs', listAmounts(totalOf(demands))), ...kueueSays(lasting)],
    hint: ASK_FOR_LESS,
  })
}

function flavorMismatch({queue, lasting, words}: QueueEntry): Diagnosis {
  const reasons = lasting.length > 0 ? lasting.map(plainly) : [oneLine(words) || 'Kueue gives no reason']
  const podSets = [...new Set(lasting.flatMap(({podSet}) => podSet || []))]
  const which = podSets.length > 0 ? `pod set ${listOf(podSets)}` : 'the job'
  return diagnosis('flavor-mismatch', {
    headline: `no flavor of queue ${queue} suits it: ${oneLine(listOf([...new Set(reasons)], 2), 160)}`,
    message: `No flavor of queue ${queue} suits ${which}: ${listOf([...new Set(reasons)], 6)}.`,
    hint: "Change the pods' tolerations, node selector or topology request to suit a flavor, or use another queue; then recreate the job.",
  })
}

/** Kueue prints a taint as Go does: `{key value effect <nil>}`. */
function plainly({words, flavor}: FlavorObstacle): string {
  const [, key, value, effect] = /^untolerated taint \{(\S+) (\S*) (\S+) /.exec(words) ?? []
  if (!key) return oneLine(words, 200)
  return `flavor ${flavor} has the untolerated taint ${key}${value ? `=${value}` : ''}:${effect}`
}

function kueueSays(obstacles: FlavorObstacle[]): string[] {
  return rows('Kueue', ...obstacles.slice(0, 6).map(plainly))
}
