import {uniqueBy} from '../../../base/groups'
import {atMost, mapInParallel} from '../../../base/parallel'
import {AWAITS_JOB, awaitedJobOf} from '../../../draft/awaiting'
import {isMadeByTrainctl, ownersOf} from '../../../draft/ownership'
import {isTerminating, uidOf} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import type {Cluster} from '../../../kube/client/cluster'
import {asOwner} from '../../delete/owners'
import {coreTypeOf, giveTo} from './own'

const LIMIT_MS = 5000

/**
 * Finds an owner for what killed commands left, of the kinds that trainctl has just made for this job. A command that
 * generates a name or ships changed files never meets its own leftovers again. The launch does not depend on this.
 */
export async function adoptUnowned(cluster: Cluster, job: KubeObject, made: KubeObject[]): Promise<void> {
  const selection = {namespace: job.metadata.namespace, labelSelector: AWAITS_JOB}
  const houseAll = async (like: KubeObject): Promise<void> => {
    const {items} = await cluster.list(coreTypeOf(like), selection)
    await mapInParallel(items, (unowned) => atMost(LIMIT_MS, adopt(cluster, unowned, job)))
  }
  const kinds = uniqueBy(made.filter(isMadeByTrainctl), ({kind}) => kind)
  await mapInParallel(kinds, (like) => atMost(LIMIT_MS, houseAll(like)))
}

/** An object whose job does not exist goes with the host. It keeps its mark, so that job can still come and take it. */
async function adopt(cluster: Cluster, unowned: KubeObject, host: KubeObject): Promise<void> {
  const {namespace, name, resourceVersion} = unowned.metadata
  const awaited = awaitedJobOf(unowned)
  const type = awaited && (await cluster.resolve(awaited.group, awaited.kind))
  if (!awaited || !type) return
  const job = await cluster.get(type, namespace, awaited.name)
  if (job && !isTerminating(job)) await giveTo(cluster, unowned, job)
  else if (!job && ownersOf(unowned).length === 0) {
    const metadata = {uid: uidOf(unowned), resourceVersion, ownerReferences: [asOwner(host, false)]}
    await cluster.patch(coreTypeOf(unowned), namespace, name, {metadata})
  }
}
