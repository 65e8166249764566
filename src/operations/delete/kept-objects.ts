import {pause} from '../../base/cancellation'
import {mapInParallel} from '../../base/parallel'
import {awaiting, awaits, NO_LONGER_AWAITING} from '../../draft/awaiting'
import {isShared, ownersOf} from '../../draft/ownership'
import {isOwnedBy, type OwnerReference, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {builtIn} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {hasStatus} from '../../kube/client/errors'
import {isSupervisor} from '../../supervision/names'
import type {JobRecord} from '../../supervision/record'
import {asOwner, isGivenTo, ownersOnceGiven} from './owners'

type Kept = Pick<JobRecord, 'job' | 'kept' | 'supervisor'>

/** The jobs of a sweep may all be joining the owners of their files. */
const [MOST_CONFLICTS, CONFLICT_PAUSE_MS] = [50, 40]

/** Those of the kept objects that serve this job alone. */
export function ownKeptOf({job, kept, supervisor}: Kept): Kept {
  return {job, supervisor, kept: kept.filter((each) => !each.isShared)}
}

/** Changes the owners of each object that the supervisor keeps. The garbage collector may be changing them too. */
async function changeOwners(
  cluster: Cluster,
  {job, kept}: Kept,
  change: (owners: OwnerReference[], object: KubeObject) => OwnerReference[] | undefined,
): Promise<void> {
  const {namespace} = job.metadata
  await mapInParallel(kept, async ({kind, name}) => {
    for (let conflicts = 0; ; conflicts++) {
      const there = await cluster.get(builtIn('', kind), namespace, name)
      const ownerReferences = there && change(ownersOf(there), there)
      if (!there || !ownerReferences) return
      const {labels, annotations} = ownerReferences.length > 0 ? NO_LONGER_AWAITING : awaiting(there, job).metadata
      const metadata = {resourceVersion: there.metadata.resourceVersion, ownerReferences, labels, annotations}
      try {
        return void (await cluster.patch(builtIn('', kind), namespace, name, {metadata}))
      } catch (error) {
        if (!hasStatus(error, 404, 409) || conflicts >= MOST_CONFLICTS) throw error
      }
      await pause(Math.random() * conflicts * CONFLICT_PAUSE_MS, cluster.signal)
    }
  })
}

/** Has `added` own the objects too, where `owner` does. So they outlast that owner, and need no backup. */
export function shareKept(cluster: Cluster, record: Kept, owner: string | undefined, added: KubeObject): Promise<void> {
  return changeOwners(cluster, record, (owners) => {
    const has = (uid: string | undefined): boolean => owners.some((each) => each.uid === uid)
    return has(owner) && !has(uidOf(added)) ? [...owners, asOwner(added)] : undefined
  })
}

/** Does what the command does once it has made the first attempt, since it may be killed before that. */
export function claimKept(cluster: Cluster, record: Kept, job: KubeObject, supervisor: KubeObject): Promise<void> {
  return changeOwners(cluster, record, (_, object) => {
    const isForJob = awaits(object, job) || isShared(object) || isOwnedBy(object, uidOf(job))
    return isForJob && !isGivenTo(object, [job, supervisor]) ? ownersOnceGiven(object, [job, supervisor]) : undefined
  })
}

/** Takes the supervisor out of the owners. `awaits`: an object that has no other is left for the next job of the name. */
export function releaseKept(cluster: Cluster, record: Kept, ifAlone: 'awaits' | 'stays'): Promise<void> {
  return changeOwners(cluster, record, (owners) => {
    const others = owners.filter((each) => !(isSupervisor(each) && each.name === record.supervisor))
    return others.length === owners.length || (others.length === 0 && ifAlone === 'stays') ? undefined : others
  })
}

/** Deletes those of the objects that only the supervisor owns, since their job has gone or was never made. */
export async function removeKept(cluster: Cluster, {job, kept, supervisor}: Kept): Promise<void> {
  const {namespace} = job.metadata
  await mapInParallel(kept, async ({kind, name}) => {
    const there = await cluster.get(builtIn('', kind), namespace, name)
    const [owner, other] = there ? ownersOf(there) : []
    if (there && owner && !other && isSupervisor(owner) && owner.name === supervisor)
      await cluster.delete(builtIn('', kind), namespace, name, {uid: uidOf(there), propagation: 'Background'})
  })
}
