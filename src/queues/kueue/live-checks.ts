import {sumOf} from '../../base/sums'
import {largestAsk} from '../../kinds/checks/demand'
import type {PlannedPod, Problem} from '../../kinds/checks/kind-checks'
import {SUBDOMAIN} from '../../kinds/checks/names'
import {amountOf, byScarcity} from '../../kube/api/amounts'
import type {KubeObject} from '../../kube/api/objects'
import {podRequests} from '../../kube/api/requests'
import {ASK_FOR_LESS, absentQueue, inactive, sharesOf, spellingOf, tooBig} from '../queue-problems'
import type {Candidate, Known, QueueProblems} from '../queue-system'
import {canBeManaged, isSuspended} from './admission'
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
} from './api'
import {brokenCeiling, ceilingOf, cohortOf, flavorsWith, type QuotaTree} from './quota'

const QUEUE_PATH = ['metadata', 'labels', QUEUE_LABEL]

export function* clusterProblems({job, pods}: Candidate, known: Known): QueueProblems {
  const {labels = {}} = job.metadata
  const name = labels[QUEUE_LABEL]
  if (!name || !SUBDOMAIN.pattern.test(name) || !canBeManaged(job)) return
  const local = known.find<LocalQueue>(LOCAL_QUEUE, name)
  if (local === 'unserved') return yield withoutKueue(job, name)
  yield* priorityProblems(known, labels[PRIORITY_LABEL])
  if (local === 'absent') return yield absentQueue({...LOCAL_QUEUE, name, path: QUEUE_PATH})
  const parent = local?.spec?.clusterQueue
  if (typeof parent !== 'string' || !SUBDOMAIN.pattern.test(parent)) return

  const queue = known.find<ClusterQueue>(CLUSTER_QUEUE, parent)
  if (queue === 'absent')
    yield {
      code: 'queue-not-found',
      path: QUEUE_PATH,
      message: `LocalQueue ${name} leads to ClusterQueue ${parent}, which does not exist.`,
      hint: "Use another queue, or ask the cluster's administrator to mend this one.",
    }
  const stopped = [local, queue].find(
    (each) => typeof each === 'object' && (each.spec?.stopPolicy ?? 'None') !== 'None',
  )
  if (typeof stopped === 'object')
    yield inactive(
      QUEUE_PATH,
      `${stopped.kind} ${stopped.metadata.name} is stopped, and admits no jobs at present.`,
      'warning',
    )
  if (typeof queue === 'object') yield* aboveCeiling(name, queue, cohortOf(queue) ? quotaTree(known) : undefined, pods)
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

function* priorityProblems(known: Known, name: string | undefined): QueueProblems {
  if (!name || !SUBDOMAIN.pattern.test(name) || known.find(PRIORITY_CLASS, name) !== 'absent') return
  const path = ['metadata', 'labels', PRIORITY_LABEL]
  yield {absent: {...PRIORITY_CLASS, name, path, isClusterWide: true, spelling: spellingOf(PRIORITY_CLASS)}}
}

export function quotaTree(known: Known): QuotaTree | undefined {
  const [queues, cohorts] = [known.list<ClusterQueue>(CLUSTER_QUEUE), known.list<Cohort>(COHORT)]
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
