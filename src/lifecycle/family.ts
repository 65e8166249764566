import type {Family, JobKind} from '../kinds/job-kind'
import {QUEUE_SYSTEMS} from '../kinds/queues/registry'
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

/** The job's share of an index. The caller adds how complete each source is. */
export function snapshotOf(job: KubeObject, kind: JobKind, index: ObjectIndex): Snapshot {
  const descendants = descendantsOf(uidOf(job), index)
  const everyPod = descendants.filter((object) => isKind(object, POD)) as Pod[]
  const own = new Set(everyPod)
  const {name, namespace} = job.metadata
  return {
    job,
    parts: descendants.filter((object) => !isKind(object, POD) && !index.isDeleted(object)),
    pods: everyPod.filter((pod) => !index.isDeleted(pod)),
    deletedPods: everyPod.filter((pod) => index.isDeleted(pod)),
    // A new pod can arrive before the part that owns it, and must not pass for an old one meanwhile.
    leftovers: podsNamed(kind, namespace, name, index).filter(
      (pod) =>
        !own.has(pod) &&
        (createdAt(pod) < createdAt(job) || (createdAt(pod) === createdAt(job) && isTerminating(pod))) &&
        lineageOf(pod, kind, name, index) !== 'foreign',
    ),
    events: [job, ...descendants]
      .flatMap((object) => index.eventsAbout(uidOf(object)))
      .sort((a, b) => lastSeen(a) - lastSeen(b)),
    context: [],
    logs: {},
    sources: {},
  }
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
    if (!owner)
      return link === object ? 'orphan' : isTerminating(link) || index.isDeleted(link) ? 'predecessor' : 'foreign'
    if (isKind(owner, kind)) return owner.name === name ? 'predecessor' : 'foreign'
    if (!kind.partKinds.some((part) => isKind(owner, part))) return 'foreign'
    const next = index.get(owner.uid)
    if (!next) return 'predecessor'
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
