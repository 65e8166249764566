import {pause} from '../../../base/cancellation'
import {mapInParallel} from '../../../base/parallel'
import {timeoutError} from '../../../contract/command-error'
import {awaitedJobOf, NO_LONGER_AWAITING} from '../../../draft/awaiting'
import {isMadeByTrainctl, isNamedLike, ownersOf, withoutNodePorts} from '../../../draft/ownership'
import {isTerminating, uidOf} from '../../../kube/api/metadata'
import type {KubeObject, ResourceType} from '../../../kube/api/objects'
import {builtIn} from '../../../kube/api/resources'
import type {Cluster} from '../../../kube/client/cluster'
import {hasStatus, isPassing} from '../../../kube/client/errors'
import {backoff} from '../../../kube/client/timeouts'
import {isOverQuota} from '../../../validate/refusal/refusals'
import {isGivenTo, ownersOnceGiven} from '../../delete/owners'
import {referenceTo} from '../../session/job-names'

/** How long the old job's copy of an object may take to go, a quota to notice that, or the cluster to come back. */
const LIMIT_MS = 20_000

/** All that a job can own here is of the core group. */
export function coreTypeOf({kind}: {kind: string}): ResourceType {
  return builtIn('', kind)
}

export function liveCopyOf(cluster: Cluster, object: KubeObject): Promise<KubeObject | undefined> {
  return cluster.get(coreTypeOf(object), object.metadata.namespace, object.metadata.name)
}

/** Whether trainctl may change who owns it. */
export function isOurs(object: KubeObject): boolean {
  return isMadeByTrainctl(object) || awaitedJobOf(object) !== undefined
}

/** Proves that the object is valid, and may be read and made. Returns what has its name now. */
export async function tryOut(cluster: Cluster, object: KubeObject): Promise<KubeObject | undefined> {
  const reading = liveCopyOf(cluster, object)
  // A refusal of the dry run says more, so it is reported first.
  reading.catch(() => undefined)
  try {
    await cluster.create(coreTypeOf(object), withoutNodePorts(object), {dryRun: true})
  } catch (error) {
    // The namespace may come with the same submission.
    if (!hasStatus(error, 404, 409) && !isOverQuota(error)) throw error
  }
  return reading
}

/**
 * Makes the objects, owned by the jobs. Of those already there, only trainctl's own are touched. Without the rights to
 * patch and delete an object it is made only now, so a command that dies just before leaves the pods without it.
 */
export async function own(cluster: Cluster, objects: KubeObject[], ...jobs: KubeObject[]): Promise<void> {
  const giveUpAt = Date.now() + LIMIT_MS
  await mapInParallel(objects, async (object) => {
    for (let tries = 1; ; tries++) {
      try {
        if (await place(cluster, object, jobs)) return
        const message = `The old job's ${referenceTo(object)} has not gone yet, so the new job's cannot be made.`
        if (Date.now() > giveUpAt) throw timeoutError(message)
      } catch (error) {
        const mayClear = isPassing(error) || isOverQuota(error) || hasStatus(error, 404, 409)
        if (!mayClear || Date.now() > giveUpAt) throw error
      }
      await pause(Math.min(backoff(tries), 2000), cluster.signal)
    }
  })
}

/** False while a namesake is there that will go with an earlier job. Taking that one for good would lose the object. */
async function place(cluster: Cluster, object: KubeObject, jobs: KubeObject[]): Promise<boolean> {
  const there = await liveCopyOf(cluster, object)
  if (there && isTerminating(there)) return false
  if (there && !isOurs(there)) return !jobs.some((job) => goesWithPredecessor(there, job))
  if (!there) {
    const metadata = {...object.metadata, ownerReferences: ownersOnceGiven(object, jobs)}
    await cluster.create(coreTypeOf(object), {...object, metadata})
  } else if (!isGivenTo(there, jobs)) await giveTo(cluster, there, ...jobs)
  return true
}

export async function giveTo(cluster: Cluster, there: KubeObject, ...jobs: KubeObject[]): Promise<void> {
  const {namespace, name, resourceVersion} = there.metadata
  const ownerReferences = ownersOnceGiven(there, jobs)
  // A merge patch replaces the whole list, so it must fail if anyone has changed that since it was read.
  const metadata = {uid: uidOf(there), resourceVersion, ownerReferences, ...NO_LONGER_AWAITING}
  await cluster.patch(coreTypeOf(there), namespace, name, {metadata})
}

function goesWithPredecessor(object: KubeObject, job: KubeObject): boolean {
  const [owner, ...more] = ownersOf(object)
  return owner !== undefined && more.length === 0 && isNamedLike(owner, job) && owner.uid !== uidOf(job)
}

/** Whether the cluster holds each of these again, and for longer than an earlier job of this one's name lasts. */
export async function areInPlace(cluster: Cluster, objects: KubeObject[], job: KubeObject): Promise<boolean> {
  const found = await mapInParallel(objects, (object) => liveCopyOf(cluster, object))
  return found.every((there) => there && !isTerminating(there) && !goesWithPredecessor(there, job))
}
