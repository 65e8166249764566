import type {Family, JobKind} from '../kinds/job-kind'
import {QUEUE_SYSTEMS} from '../kinds/queues/registry'
import {kindOf} from '../kinds/registry'
import {lastSeen} from '../kubernetes/events'
import {createdAt, isTerminating, ownerOf, uidOf} from '../kubernetes/metadata'
import type {KubeObject, Pod} from '../kubernetes/objects'
import type {Query} from '../kubernetes/query'
import {isKind, POD} from '../kubernetes/resources'
import type {ObjectIndex} from './object-index'
import type {Snapshot} from './snapshot'

/** Everything below a UID in the owner tree, deleted objects included. */
export function descendantsOf(uid: string, index: ObjectIndex): KubeObject[] {
  const found = new Map<string, KubeObject>()
  const owners = [uid]
  for (const owner of owners) {
    for (const object of index.ownedBy(owner)) {
      if (found.has(uidOf(object)) || uidOf(object) === uid) continue
      found.set(uidOf(object), object)
      if (!isKind(object, POD)) owners.push(uidOf(object))
    }
  }
  return [...found.values()]
}

/**
 * The job's share of an index. The caller adds how complete each source is.
 * Its pods include those whose owner is not known, so only `descendantsOf` proves that a pod is the job's.
 */
export function snapshotOf(job: KubeObject, kind: JobKind, index: ObjectIndex): Snapshot {
  const {name, namespace} = job.metadata
  const descendants = descendantsOf(uidOf(job), index)
  const proven = new Set(descendants)
  const others = podsNamed(kind, namespace, name, index).filter((pod) => !proven.has(pod))
  const presumed = new Set(others.filter((pod) => isPresumedOwn(pod, job, kind, index)))
  const everyPod = [...([job, ...descendants].filter((object) => isKind(object, POD)) as Pod[]), ...presumed]
  const unseenOwners = [...presumed].flatMap((pod) => ownerOf(pod)?.uid ?? [])
  return {
    job,
    parts: descendants.filter((object) => !isKind(object, POD) && !index.isDeleted(object)),
    pods: everyPod.filter((pod) => !index.isDeleted(pod)),
    deletedPods: everyPod.filter((pod) => index.isDeleted(pod)),
    leftovers: others.filter(
      (pod) => !presumed.has(pod) && predates(pod, job) && lineageOf(pod, kind, name, index) !== 'foreign',
    ),
    events: [...new Set([...[job, ...descendants, ...presumed].map(uidOf), ...unseenOwners])]
      .flatMap((uid) => index.eventsAbout(uid))
      .sort((a, b) => lastSeen(a) - lastSeen(b)),
    context: [],
    logs: {},
    sources: {},
  }
}

function predates(pod: Pod, job: KubeObject): boolean {
  if (createdAt(pod) !== createdAt(job)) return createdAt(pod) < createdAt(job)
  // Times are whole seconds. On a tie, only a pod that is going or names another owner is an old one.
  const owner = ownerOf(pod)
  return isTerminating(pod) || (owner?.kind === job.kind && owner.apiVersion === job.apiVersion)
}

/** A part can be missing from a dump, forbidden, or late in a watch. Its pods are the job's if nothing says otherwise. */
function isPresumedOwn(pod: Pod, job: KubeObject, kind: JobKind, index: ObjectIndex): boolean {
  if (index.isDeleted(job) || !endsAtUnknownPart(pod, kind, index)) return false
  return kind.wasMadeFor?.(pod, job) ?? !predates(pod, job)
}

function endsAtUnknownPart(pod: Pod, kind: JobKind, index: ObjectIndex): boolean {
  let link: KubeObject | undefined = pod
  for (let hops = 0; link && hops < kind.partKinds.length; hops++) {
    const owner = ownerOf(link)
    if (!owner || !kind.partKinds.some((part) => isKind(owner, part))) return false
    link = index.get(owner.uid)
  }
  return link === undefined
}

export function podsNamed(kind: JobKind, namespace: string | undefined, name: string, index: ObjectIndex): Pod[] {
  const queries = kind.nameQueries(name).filter((query) => isKind({apiVersion: 'v1', kind: 'Pod'}, query))
  const pods = new Set(queries.flatMap((query) => index.find({...query, namespace}) as Pod[]))
  return [...pods].filter((pod) => kind.bearsName(pod, name))
}

/**
 * Where an object's owner chain ends, for a job name that no live job is known to own it under.
 * `predecessor`: at a job of this name, or at a part that is gone. `orphan`: nowhere. `foreign`: at something else.
 */
export function lineageOf(
  object: KubeObject,
  kind: JobKind,
  name: string,
  index: ObjectIndex,
): 'predecessor' | 'orphan' | 'foreign' {
  const visited = new Set<KubeObject>()
  let link = object
  while (!visited.has(link)) {
    visited.add(link)
    const owner = ownerOf(link)
    if (!owner) {
      if (link === object) return 'orphan'
      if (isTerminating(link) || index.isDeleted(link)) return 'predecessor'
      // A part that nothing owns is a job in its own right, or someone's cluster, unless it was made for this name.
      return !kindOf(link) && kind.bearsName(link, name) ? 'orphan' : 'foreign'
    }
    if (isKind(owner, kind)) return owner.name === name ? 'predecessor' : 'foreign'
    if (!kind.partKinds.some((part) => isKind(owner, part))) return 'foreign'
    const next = index.get(owner.uid)
    // Every controller names a part after its job.
    if (!next) return owner.name.startsWith(name) ? 'predecessor' : 'foreign'
    link = next
  }
  return 'foreign'
}

/** What to read to know the whole family, given what is known of it so far. */
export function familyQueries(family: Family, kind: JobKind): Query[] {
  return [
    ...kind.familyQueries(family.job, family.parts),
    ...QUEUE_SYSTEMS.flatMap((system) => system.queries(family, kind)),
  ]
}
