import {uniqueBy} from '../collections/groups'
import type {JobKind} from '../kinds/job-kind'
import {QUEUE_SYSTEMS} from '../kinds/queues/registry'
import {kindOf} from '../kinds/registry'
import {isTerminating, ownerOf, uidOf} from '../kubernetes/metadata'
import type {KubeObject, Pod} from '../kubernetes/objects'
import {type Query, queryFor, queryKey} from '../kubernetes/query'
import {groupKindKey, groupKindOf, isKind, POD} from '../kubernetes/resources'
import {descendantsOf, familyQueries, lineageOf, podsNamed, snapshotOf} from './family'
import type {ObjectIndex} from './object-index'

/** A job name that is to become free. */
export interface NameToFree {
  kind: JobKind
  /** Whatever is to take the name, or the job that is leaving it. */
  manifest: KubeObject
  /** The job that this command deletes, or that an interrupted one did. */
  oldUid?: string
  /** That job, if it was seen. */
  old?: KubeObject
  /** Secrets, ConfigMaps and claims that go with the old job. */
  owned: KubeObject[]
  /** `name`: all that bears the name must go. `family`: only the old job's own. `object`: only the job itself. */
  scope: 'name' | 'family' | 'object'
  /** No job is to follow, so another that takes the name meanwhile is of no concern. */
  staysEmpty?: boolean
}

/** What still stands between a name and its next job. */
export interface Remains {
  pods: Pod[]
  /** Those of the pods whose owner chain reaches the old job's UID. */
  provenPods: Pod[]
  /** The job itself, its parts and its dependents. */
  others: KubeObject[]
  /** Pods that nothing will remove. */
  orphans: Pod[]
  /** A live job that holds the name, or one that the controller would mistake for its own part. */
  rival?: KubeObject
}

export function remainsQueries({kind, manifest, old, owned, scope}: NameToFree, index: ObjectIndex): Query[] {
  const {name, namespace} = manifest.metadata
  const own = [queryFor(kind, {name}), ...owned.map((each) => queryFor(groupKindOf(each), {name: each.metadata.name}))]
  const dependents = [manifest, ...(old ? [old] : [])]
    .flatMap((job) => kind.dependents(job))
    .map((each) => queryFor(each, each.labels ? {labels: each.labels} : {name: each.name}))
  const family = old && scope !== 'object' ? familyQueries(snapshotOf(old, kind, index), kind) : []
  const named =
    scope === 'name'
      ? [
          ...kind.nameQueries(name),
          ...dependents,
          ...QUEUE_SYSTEMS.flatMap((system) => system.predecessorQueries(manifest, kind)),
        ]
      : []
  const queries = [...own, ...family, ...named].map((query) => ({namespace, ...query}))
  return uniqueBy(queries, queryKey)
}

export function remainsOf(nameToFree: NameToFree, index: ObjectIndex): Remains {
  const {kind, manifest, oldUid, scope} = nameToFree
  const {name, namespace} = manifest.metadata
  const holders = index.find(queryFor(kind, {namespace, name}))
  const isLeaving = (job: KubeObject): boolean =>
    uidOf(job) === oldUid || (!nameToFree.staysEmpty && isTerminating(job))
  // What has another owner as well outlives this one.
  const itself = holders.filter((job) => isKind(job, POD) && uidOf(job) === oldUid)
  const proven = (oldUid ? [...itself, ...descendantsOf(oldUid, index)] : []).filter(
    (object) =>
      !index.isDeleted(object) &&
      (isKind(object, POD) ? scope !== 'object' : object.metadata.ownerReferences?.length === 1),
  )
  const provenPods = proven.filter((object) => isKind(object, POD)) as Pod[]
  const leftovers =
    scope === 'name'
      ? podsNamed(kind, namespace, name, index).filter((pod) => lineageOf(pod, kind, name, index) !== 'foreign')
      : []
  const found =
    scope === 'name'
      ? remainsQueries(nameToFree, index).flatMap((query) => (query.kind === POD.kind ? [] : index.find(query)))
      : []
  const dependents = found.filter(
    (object) => !isKind(object, kind) && lineageOf(object, kind, name, index) === 'predecessor',
  )
  const names = new Set(kind.dependents(manifest).map((each) => `${groupKindKey(each)} ${each.name}`))
  const isImpostor = (object: KubeObject): boolean =>
    kindOf(object) !== undefined &&
    !dependents.includes(object) &&
    names.has(`${groupKindKey(groupKindOf(object))} ${object.metadata.name}`)
  const impostors = found.filter(isImpostor)
  return {
    pods: [...new Set([...provenPods, ...leftovers])],
    provenPods,
    others: [
      ...new Set([
        ...holders.filter((job) => isLeaving(job) && !proven.includes(job)),
        ...proven.filter((object) => !isKind(object, POD)),
        ...dependents,
        ...impostors.filter(isTerminating),
      ]),
    ],
    orphans: leftovers.filter((pod) => !ownerOf(pod) && !isTerminating(pod)),
    rival: nameToFree.staysEmpty
      ? undefined
      : (holders.find((job) => !isLeaving(job)) ?? impostors.find((each) => !isTerminating(each))),
  }
}

export function isFree({pods, others}: Remains): boolean {
  return pods.length + others.length === 0
}
