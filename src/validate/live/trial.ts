import type {JobDraft} from '../../draft/draft'
import {inNamespace} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {groupKindOf} from '../../kube/api/resources'
import {ClusterError} from '../../kube/client/errors'
import {QUEUE_SYSTEMS} from '../../queues/registry'
import {reviewForm} from '../offline/review'
import type {Inventory} from './inventory'
import {checkInCluster, reviewWithRuntime} from './live-checks'

/** What the cluster would make of a job that trainctl only thinks of writing. */
export interface Trial {
  /** The job as the server would store it. It is absent where the server refuses. */
  stored?: KubeObject
  isQueued: boolean
  /** The server has judged its pods. */
  arePodsJudged: boolean
  /** A policy refuses them. */
  isDenied: boolean
  /** What a policy, a quota, a queue or the nodes hold against it. */
  objections: string[]
}

/** It uses dry runs alone, and tells the user nothing. */
export async function trialOf(inventory: Inventory, {object, kind}: JobDraft): Promise<Trial> {
  const job = inNamespace(object, object.metadata.namespace ?? inventory.cluster.namespace)
  const stored = await dryRun(inventory, job)
  const review = await reviewWithRuntime(inventory, reviewForm(job, kind), kind)
  const {pods, problems} = await checkInCluster(inventory, review, kind, {
    alsoMade: [],
    stored: Promise.resolve(stored),
  })
  const isQueued = QUEUE_SYSTEMS.some((system) =>
    system.queueOf({job: stored ?? job, checks: kind.checks, pods: review.pods}),
  )
  return {
    stored,
    isQueued,
    arePodsJudged: pods.length > 0 && pods.every(({probe}) => probe.isValid),
    isDenied: pods.some(({probe}) => probe.denied.length > 0),
    objections: [...pods.flatMap(({probe}) => probe.denied), ...problems].map(({message}) => message),
  }
}

async function dryRun({cluster}: Inventory, job: KubeObject): Promise<KubeObject | undefined> {
  const {group, kind} = groupKindOf(job)
  try {
    const type = await cluster.resolve(group, kind)
    return type && (await cluster.create(type, job, {dryRun: true})).object
  } catch (error) {
    // The checks of the real job report whatever this was.
    if (error instanceof ClusterError) return undefined
    throw error
  }
}
