import {pause} from '../../../cluster/cancellation'
import type {Cluster} from '../../../cluster/cluster'
import {hasStatus, isPassing} from '../../../cluster/errors'
import {mapInParallel} from '../../../cluster/parallel'
import {backoff} from '../../../cluster/timeouts'
import {timeoutError} from '../../../contract/command-error'
import {isOwnedBy, isTerminating, type OwnerReference, uidOf} from '../../../kubernetes/metadata'
import type {KubeObject, ResourceType} from '../../../kubernetes/objects'
import {builtIn} from '../../../kubernetes/resources'
import {isMadeByTrainctl, isNamedLike, ownersOf} from '../../../submission/ownership'
import {referenceTo} from '../../session/job-names'

/** How long the old job's copy of an object may take to go, or the cluster to come back. */
const LIMIT_MS = 20_000

/** All that a job can own here is of the core group. */
export function coreTypeOf({kind}: {kind: string}): ResourceType {
  return builtIn('', kind)
}

export function liveCopyOf(cluster: Cluster, object: KubeObject): Promise<KubeObject | undefined> {
  return cluster.get(coreTypeOf(object), object.metadata.namespace, object.metadata.name)
}

/** Makes the objects, owned by the job. Of those already there, only trainctl's own are touched. */
export async function own(cluster: Cluster, objects: KubeObject[], job: KubeObject): Promise<void> {
  const giveUpAt = Date.now() + LIMIT_MS
  await mapInParallel(objects, async (object) => {
    for (let tries = 1; ; tries++) {
      try {
        if (await place(cluster, object, job)) return
        const message = `The old job's ${referenceTo(object)} has not gone yet, so the new job's cannot be made.`
        if (Date.now() > giveUpAt) throw timeoutError(message)
      } catch (error) {
        if (!(isPassing(error) || hasStatus(error, 404, 409)) || Date.now() > giveUpAt) throw error
      }
      await pause(Math.min(backoff(tries), 2000), cluster.signal)
    }
  })
}

/** False while a namesake is there that will go with an earlier job. Taking that one for good would lose the object. */
async function place(cluster: Cluster, object: KubeObject, job: KubeObject): Promise<boolean> {
  const there = await liveCopyOf(cluster, object)
  if (there && isTerminating(there)) return false
  if (there && !isMadeByTrainctl(there)) return !goesWithPredecessor(there, job)
  if (there && isOwnedBy(there, uidOf(job))) return true
  const others = ownersOf(there ?? object).filter((owner) => !isNamedLike(owner, job))
  const ownerReferences = [...others, asOwner(job, others.length === 0)]
  const {namespace, name} = object.metadata
  if (there) await cluster.patch(coreTypeOf(object), namespace, name, {metadata: {uid: uidOf(there), ownerReferences}})
  else await cluster.create(coreTypeOf(object), {...object, metadata: {...object.metadata, ownerReferences}})
  return true
}

function asOwner(job: KubeObject, controller: boolean): OwnerReference {
  return {apiVersion: job.apiVersion, kind: job.kind, name: job.metadata.name, uid: uidOf(job), controller}
}

export function goesWithPredecessor(object: KubeObject, job: KubeObject): boolean {
  const [owner, ...more] = ownersOf(object)
  return owner !== undefined && more.length === 0 && isNamedLike(owner, job) && owner.uid !== uidOf(job)
}

/** Whether the cluster holds each of these again, and for longer than an earlier job of this one's name lasts. */
export async function areInPlace(cluster: Cluster, objects: KubeObject[], job: KubeObject): Promise<boolean> {
  const found = await mapInParallel(objects, (object) => liveCopyOf(cluster, object))
  return found.every((there) => there && !isTerminating(there) && !goesWithPredecessor(there, job))
}
