import {uniqueBy} from '../../../base/groups'
import {mapInParallel} from '../../../base/parallel'
import {goesWith} from '../../../draft/ownership'
import {isTerminating, uidOf} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import type {Cluster} from '../../../kube/client/cluster'
import type {ObjectChanges} from '../../../validate/live/object-quota'
import type {NameToFree} from '../../delete/leftovers'
import {typeOf} from '../../find/served-kinds'
import {heldFor} from './companions'
import type {Predecessors} from './predecessors'

/** What a launch sends, and the names that it clears first. */
export interface Work {
  jobs: KubeObject[]
  others: KubeObject[]
  namesToFree: NameToFree[]
}

/** Reads what the work of one namespace adds to the cluster and takes from it, as things stand now. */
export async function objectChangesOf(
  cluster: Cluster,
  predecessors: Predecessors,
  work: Work,
): Promise<ObjectChanges> {
  const others = uniqueBy(work.others, ({apiVersion, kind, metadata}) => `${apiVersion} ${kind} ${metadata.name}`)
  const [families, held] = await Promise.all([
    mapInParallel(work.namesToFree, (nameToFree) => goingWith(predecessors, nameToFree)),
    mapInParallel(others, (object) => heldFor(cluster, object)),
  ])
  const isLeaving = (object: KubeObject): boolean =>
    isTerminating(object) || work.namesToFree.some(({old}) => old && goesWith(object, old))
  const leaving = held.filter((each) => typeof each === 'object').filter(isLeaving)
  const counted = async (object: KubeObject): Promise<ObjectChanges['freed'][number]> => ({
    type: await typeOf(cluster, object),
    object,
  })
  const written = await mapInParallel([...others.entries()], async ([place, object]) => {
    // The dry run of an object that may not be read is all that is known of it.
    const there = held[place] === 'unknown' ? object : held[place]
    const overwrites = typeof there === 'object' && !leaving.includes(there) ? there : undefined
    return {...(await counted(object)), overwrites}
  })
  return {
    freed: await mapInParallel(uniqueBy([...families.flat(), ...leaving], uidOf), counted),
    written: [...written, ...(await mapInParallel(work.jobs, counted))],
  }
}

/** What the old job's controller made is left out, since the new job's controller needs that room again. */
async function goingWith(predecessors: Predecessors, {old, kind, owned}: NameToFree): Promise<KubeObject[]> {
  if (!old) return []
  const objects = await predecessors.ownedAmongUsed(old, kind)
  return [old, ...[...objects, ...owned].filter((each) => goesWith(each, old))]
}
