import {uniqueBy} from '../base/groups'
import {
  type ClusterUse,
  hasAccelerators,
  type Occupant,
  type Owner,
  occupantOf,
  type Parent,
  parentOf,
} from '../capacity/use'
import type {Kinds} from '../kinds/kinds'
import type {KubeObject, Pod, ResourceType} from '../kube/api/objects'
import {groupKindKey, groupKindOf, isKind, POD} from '../kube/api/resources'
import type {Cluster, Selection} from '../kube/client/cluster'
import {hasStatus} from '../kube/client/errors'

const NOT_ENDED = 'status.phase!=Succeeded,status.phase!=Failed'

/** Every pod that has not ended, and the jobs above those with accelerators. `undefined` if pods may not be listed. */
export async function readClusterUse(
  kinds: Kinds,
  cluster: Cluster,
  namespace?: string,
): Promise<ClusterUse | undefined> {
  const occupants = await listAs(cluster, POD, {namespace, fieldSelector: NOT_ENDED}, (pod) =>
    occupantOf(kinds, pod as Pod),
  )
  return occupants && {occupants, parents: await parentsAbove(kinds, cluster, occupants.filter(hasAccelerators))}
}

/** One list for each kind that turns up as an owner. */
async function parentsAbove(
  kinds: Kinds,
  cluster: Cluster,
  occupants: Occupant[],
): Promise<Map<string | undefined, Parent>> {
  const parents = new Map<string | undefined, Parent>()
  const namespaces = new Set(occupants.map((each) => each.namespace))
  const namespace = namespaces.size === 1 ? occupants[0]?.namespace : undefined
  const kindsAbovePods = kinds.jobs.flatMap((kind) => [kind, ...kind.partKinds])
  const read = new Set<string>()
  const keyOf = (owner: Owner): string => groupKindKey(groupKindOf(owner))
  const readKind = async (owner: Owner): Promise<void> => {
    read.add(keyOf(owner))
    const {group, kind} = groupKindOf(owner)
    const type = kindsAbovePods.some((each) => isKind(owner, each)) && (await cluster.resolve(group, kind))
    for (const each of (type && (await listAs(cluster, type, {namespace}, (object) => parentOf(kinds, object)))) || [])
      parents.set(each.uid, each)
  }
  for (let owners = occupants.map(({owner}) => owner), depth = 0; owners.length > 0 && depth < 8; depth++) {
    const unread = uniqueBy(owners, keyOf).filter((owner) => !read.has(keyOf(owner)))
    // A holder keeps its pods' own owner as its name where the job cannot be read.
    await Promise.allSettled(unread.map(readKind))
    owners = owners.flatMap(({uid}) => parents.get(uid)?.owner ?? [])
  }
  return parents
}

async function listAs<T>(
  cluster: Cluster,
  type: ResourceType,
  selection: Selection,
  keep: (object: KubeObject) => T | undefined,
): Promise<T[] | undefined> {
  try {
    return (await cluster.list<KubeObject, T>(type, {...selection, keep})).items
  } catch (error) {
    if (!hasStatus(error, 403)) throw error
    return undefined
  }
}
