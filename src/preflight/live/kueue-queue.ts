import {sumOf} from '../../collections/sums'
import type {PlannedPod, Problem} from '../../kinds/checks/kind-checks'
import {SUBDOMAIN} from '../../kinds/checks/names'
import {canBeManaged, isSuspended} from '../../kinds/queues/kueue/admission'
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
} from '../../kinds/queues/kueue/api'
import {brokenCeiling, ceilingOf, cohortOf, flavorsWith, type QuotaTree} from '../../kinds/queues/kueue/quota'
import {amountOf, byScarcity} from '../../kubernetes/amounts'
import type {KubeObject} from '../../kubernetes/objects'
import {podRequests} from '../../kubernetes/requests'
import {largestAsk} from './demand'
import type {Inventory} from './inventory'
import {ASK_FOR_LESS, inactive, sharesOf, tooBig} from './queue-problems'
import {missing} from './references'

const QUEUE_PATH = ['metadata', 'labels', QUEUE_LABEL]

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
  if (local === 'absent') problems.push(await missing(inventory, namespace, {...LOCAL_QUEUE, name, path: QUEUE_PATH}))
  const parent = typeof local === 'object' ? local.spec?.clusterQueue : undefined
  if (typeof local !== 'object' || typeof parent !== 'string' || !SUBDOMAIN.pattern.test(parent)) return problems

  const queue = await inventory.find<ClusterQueue>(CLUSTER_QUEUE, undefined, parent)
  if (queue === 'absent')
    problems.push({
      code: 'queue-not-found',
      path: QUEUE_PATH,
      message: `LocalQueue ${name} leads to ClusterQueue ${parent}, which does not exist.`,
      hint: "Use another queue, or ask the cluster's administrator to mend this one.",
    })
  const stopped = [local, queue].find(
    (each) => typeof each === 'object' && (each.spec?.stopPolicy ?? 'None') !== 'None',
  )
  if (typeof stopped === 'object')
    problems.push(
      inactive(
        QUEUE_PATH,
        `${stopped.kind} ${stopped.metadata.name} is stopped, and admits no jobs at present.`,
        'warning',
      ),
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
    path: QUEUE_PATH,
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
