import {awaitedJobOf} from '../../draft/awaiting'
import {isNamedLike, isShared, ownersOf} from '../../draft/ownership'
import {isOwnedBy, type OwnerReference, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'

export function asOwner(job: KubeObject, controller?: boolean): OwnerReference {
  return {apiVersion: job.apiVersion, kind: job.kind, name: job.metadata.name, uid: uidOf(job), controller}
}

export function isGivenTo(object: KubeObject, jobs: KubeObject[]): boolean {
  return !awaitedJobOf(object) && jobs.every((job) => isOwnedBy(object, uidOf(job)))
}

/** Any owner that an object has while it awaits its job has only taken it in for that time. */
export function ownersOnceGiven(object: KubeObject, jobs: KubeObject[]): OwnerReference[] {
  const lasting = awaitedJobOf(object) ? [] : ownersOf(object)
  const others = lasting.filter((owner) => !jobs.some((job) => isNamedLike(owner, job)))
  const hasController = others.length === 0 && !isShared(object)
  return [...others, ...jobs.map((job, place) => asOwner(job, hasController && place === 0))]
}
