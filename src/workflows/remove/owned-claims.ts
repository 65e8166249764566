import type {Cluster} from '../../cluster/cluster'
import {hasStatus} from '../../cluster/errors'
import {mapInParallel} from '../../cluster/parallel'
import type {Family} from '../../kinds/job-kind'
import {kindOf} from '../../kinds/registry'
import {isOwnedBy, namespaceOf, uidOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import {VOLUME_CLAIM} from '../../kubernetes/resources'
import type {Session} from '../session/session'

export interface OwnedClaims {
  names: string[]
  /** Empty where claims may not be listed. The names then come from the job's spec. */
  objects: KubeObject[]
}

/** For each family, in order, the volume claims that the cluster will delete once all of these jobs are deleted. */
export async function claimsGoingWith(
  session: Session,
  families: Pick<Family, 'job' | 'parts'>[],
): Promise<OwnedClaims[]> {
  const cluster = await session.cluster()
  const going = new Set(families.flatMap(({job, parts}) => [job, ...parts].map(uidOf)))
  const namespaces = [...new Set(families.map(({job}) => namespaceOf(job)))]
  const lists = await mapInParallel(namespaces, (namespace) => claimsOwnedOnlyBy(cluster, namespace, going))
  return families.map(({job, parts}) => {
    const claims = lists[namespaces.indexOf(namespaceOf(job))]
    if (!claims) return {names: kindOf(job)?.ownedClaims(job, parts) ?? [], objects: []}
    const objects = claims.filter((claim) => [job, ...parts].some((owner) => isOwnedBy(claim, uidOf(owner))))
    return {names: objects.map(({metadata}) => metadata.name), objects}
  })
}

/** An object stays while any of its owners does. `undefined` where claims may not be listed. */
async function claimsOwnedOnlyBy(
  cluster: Cluster,
  namespace: string,
  owners: Set<string>,
): Promise<KubeObject[] | undefined> {
  const keep = (claim: KubeObject): KubeObject | undefined =>
    claim.metadata.ownerReferences?.every(({uid}) => owners.has(uid)) ? claim : undefined
  try {
    return (await cluster.list(VOLUME_CLAIM, {namespace, keep})).items
  } catch (error) {
    if (hasStatus(error, 403)) return undefined
    throw error
  }
}
