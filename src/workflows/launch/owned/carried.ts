import type {Cluster} from '../../../cluster/cluster'
import {hasStatus} from '../../../cluster/errors'
import {mapInParallel} from '../../../cluster/parallel'
import {conflictError} from '../../../contract/command-error'
import type {KubeObject} from '../../../kubernetes/objects'
import {isCopy, type JobDraft} from '../../../submission/draft'
import {isMadeByTrainctl, isSameObject, withoutNodePorts} from '../../../submission/ownership'
import {isOverQuota} from '../../../submission/refusals'
import {referenceTo} from '../../session/job-names'
import {coreTypeOf, goesWithPredecessor, liveCopyOf, own} from './own'
import type {OwnedObjects} from './owned-objects'

/** What a job takes over from its predecessor or copies from its original. It is made after the job, which owns it. */
export function carriedObjects(cluster: Cluster, job: JobDraft, objects: KubeObject[]): OwnedObjects {
  const checkOne = async (object: KubeObject): Promise<void> => {
    try {
      await cluster.create(coreTypeOf(object), withoutNodePorts(object), {dryRun: true})
    } catch (error) {
      if (!hasStatus(error, 409) && !isOverQuota(error)) throw error
      if ((isCopy(job) || !job.original) && job.owned.some((each) => isSameObject(each, object)))
        await refuseNamesake(cluster, job, object)
    }
  }
  return {
    objects,
    check: async () => void (await mapInParallel(objects, checkOne)),
    afterCreate: (live) => own(cluster, objects, live),
  }
}

/** The job would run with someone else's object in place of its own. */
async function refuseNamesake(cluster: Cluster, {object: job}: JobDraft, object: KubeObject): Promise<void> {
  const there = await liveCopyOf(cluster, object)
  if (!there || isMadeByTrainctl(there) || goesWithPredecessor(there, job)) return
  const message = `${referenceTo(job)} needs a ${referenceTo(object)} of its own, and that name is taken.`
  throw conflictError(message, 'Give the job another name.')
}
