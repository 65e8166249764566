import {sumOf} from '../collections/sums'
import type {KindChecks, Need, PlannedPod, Problem} from '../kinds/checks/kind-checks'
import {SUBDOMAIN} from '../kinds/checks/names'
import {DEFAULT_QUEUE, type VolcanoQueue} from '../kinds/queues/gangs/api'
import {
  CLUSTER_QUEUE,
  type ClusterQueue,
  COHORT,
  type Cohort,
  LOCAL_QUEUE,
  type LocalQueue,
  PRIORITY_CLASS,
  PRIORITY_LABEL,
  QUEUE_LABEL,
} from '../kinds/queues/kueue/api'
import {brokenCeiling, ceilingOf, cohortOf, flavorsWith, type QuotaTree} from '../kinds/queues/kueue/quota'
import {canBeManaged, isSuspended} from '../kinds/queues/kueue/standing'
import {amountOf, byScarcity, exceeds, parseAmounts} from '../kubernetes/amounts'
import type {FieldPath, KubeObject} from '../kubernetes/objects'
import {formatQuantity} from '../kubernetes/quantity'
import {podRequests} from '../kubernetes/requests'
import {largestAsk, leastAtOnce, type Share, shareRows} from './demand'
import type {Inventory} from './inventory'
import {missing} from './references'

const LABEL = ['metadata', 'labels', QUEUE_LABEL]
const ASK_FOR_LESS = "Ask for less, use another queue, or have the queue's quota raised."

/** `job` should be the server's copy where there is one, since Kueue's webhook may have given it a queue. */
export async function kueueQueueProblems(
  inventory: Inventory,
  job: KubeObject,
  pods: PlannedPod[],
): Promise<Problem[]> {
  const {namespace, labels = {}} = job.metadata
  const name = labels[QUEUE_LABEL]
  if (!name || !SUBDOMAIN.pattern.test(name)) return []
  if (!canBeManaged(job)) return []
  const local = await inventory.find<LocalQueue>(LOCAL_QUEUE, namespace, name)
  if (local === 'unserved') return [withoutKueue(job, name)]
  const problems = await priorityProblems(inventory, labels[PRIORITY_LABEL])
  if (local === 'absent') problems.push(await missing(inventory, namespace, {...LOCAL_QUEUE, name, path: LABEL}))
  const parent = typeof local === 'object' ? local.spec?.clusterQueue : undefined
  if (typeof local !== 'object' || typeof parent !== 'string' || !SUBDOMAIN.pattern.test(parent)) return problems

  const queue = await inventory.find<ClusterQueue>(CLUSTER_QUEUE, undefined, parent)
  if (queue === 'absent')
    problems.push({
      code: 'queue-not-found',
      path: LABEL,
      message: `LocalQueue ${name} leads to ClusterQueue ${parent}, which does not exist.`,
      hint: "Use another queue, or ask the cluster's administrator to mend this one.",
    })
  const stopped = [local, queue].find(
    (each) => typeof each === 'object' && (each.spec?.stopPolicy ?? 'None') !== 'None',
  )
  if (typeof stopped === 'object')
    problems.push(
      inactive(LABEL, `${stopped.kind} ${stopped.metadata.name} is stopped, and admits no jobs at present.`, 'warning'),
    )
  if (typeof queue !== 'object') return problems
  const tree = cohortOf(queue) ? await quotaTree(inventory) : undefined
  return [...problems, ...aboveCeiling(name, queue, tree, pods)]
}

function withoutKueue(job: KubeObject, queue: string): Problem {
  const outcome = isSuspended(job)
    ? 'The job is suspended, and nothing would resume it.'
    : 'The job would start at once.'
  return {
    code: 'queue-not-found',
    severity: isSuspended(job) ? 'warning' : 'info',
    path: LABEL,
    message: `The job names queue ${queue}, and this cluster has no Kueue. ${outcome}`,
    hint: 'Check the context, or remove the label and suspend.',
  }
}

async function priorityProblems(inventory: Inventory, name: string | undefined): Promise<Problem[]> {
  if (!name || !SUBDOMAIN.pattern.test(name)) return []
  const need = {...PRIORITY_CLASS, name, path: ['metadata', 'labels', PRIORITY_LABEL]}
  return (await inventory.find(need, undefined, name)) === 'absent' ? [await missing(inventory, undefined, need)] : []
}

async function quotaTree(inventory: Inventory): Promise<QuotaTree | undefined> {
  const [queues, cohorts] = await Promise.all([
    inventory.list<ClusterQueue>(CLUSTER_QUEUE, undefined),
    inventory.list<Cohort>(COHORT, undefined),
  ])
  return queues && cohorts && {queues, cohorts}
}

function sharesOf(pods: PlannedPod[], resource: string): Share[] {
  return pods.map((pod) => ({pod, each: resource === 'pods' ? 1 : (podRequests(pod.template.spec)[resource] ?? 0)}))
}

/** Kueue admits all of a job's roles at once, whether or not they run together. */
function aboveCeiling(name: string, queue: ClusterQueue, tree: QuotaTree | undefined, pods: PlannedPod[]): Problem[] {
  const resources = new Set(['pods', ...pods.flatMap(({template}) => Object.keys(podRequests(template.spec)))])
  return [...resources].sort(byScarcity).flatMap((resource): Problem[] => {
    const shares = sharesOf(pods, resource)
    const demands = shares.map(({pod, each}) => pod.least * each)
    const total = sumOf(demands, Number)
    const ceilings = flavorsWith(queue, resource).map((flavor) => ceilingOf(queue, flavor, resource, tree))
    if (ceilings.length === 0) {
      // Kueue can be set to ignore a resource, in a configuration that users cannot read.
      const message = `The job needs ${amountOf(resource, total)}, and queue ${name} has no quota for ${resource}. Unless Kueue is set to ignore it, the job is never admitted.`
      const problem: Problem = {
        code: 'quota-never-fits',
        severity: 'warning',
        path: largestAsk(shares, resource),
        message,
        hint: ASK_FOR_LESS,
      }
      return total > 0 && resource !== 'pods' ? [problem] : []
    }
    const most = brokenCeiling(demands, ceilings)
    return most === undefined ? [] : [tooBig(name, resource, shares, total, most)]
  })
}

export async function gangQueueProblems(
  inventory: Inventory,
  job: KubeObject,
  checks: KindChecks,
  pods: PlannedPod[],
): Promise<Problem[]> {
  const need: Need | undefined = checks.gangQueue?.(job)
  if (!need) return []
  const {name, path, mayComeLater: mayBeUnused} = need
  const queue = SUBDOMAIN.pattern.test(name) ? await inventory.find<VolcanoQueue>(need, undefined, name) : 'absent'
  // Volcano's scheduler makes the default queue when it starts.
  if (queue === 'absent' && name !== DEFAULT_QUEUE) return [await missing(inventory, undefined, need)]
  if (typeof queue !== 'object') return []
  const severity = mayBeUnused ? 'warning' : 'error'
  const state = queue.status?.state ?? 'Open'
  const closed = /^Clos/.test(state)
    ? [inactive(path, `Queue ${name} is ${state}, and takes no new jobs.`, severity)]
    : []
  const beyond = Object.entries(parseAmounts(queue.spec?.capability)).flatMap(([resource, most]): Problem[] => {
    const shares = sharesOf(pods, resource)
    const needed = leastAtOnce(shares, checks.gangSize?.(job))
    // Volcano reads a capability of 0 CPUs or 0 bytes as no limit.
    const isLimit = most > 0 || resource.includes('/')
    return isLimit && exceeds(needed, most) ? [{...tooBig(name, resource, shares, needed, most), severity}] : []
  })
  return [...closed, ...beyond]
}

function inactive(path: FieldPath, message: string, severity: Problem['severity']): Problem {
  return {
    code: 'queue-inactive',
    severity,
    path,
    message,
    hint: "Use another queue, or ask the cluster's administrator.",
  }
}

function tooBig(queue: string, resource: string, shares: Share[], needed: number, most: number): Problem {
  const show = (amount: number): string => formatQuantity(resource, amount)
  return {
    code: 'quota-never-fits',
    path: largestAsk(shares, resource),
    message: `The job needs ${amountOf(resource, needed)}, and queue ${queue} can give at most ${show(most)}, even with nothing else running.`,
    details: shareRows(shares, show),
    hint: ASK_FOR_LESS,
  }
}
