import {mapInParallel} from '../../../base/parallel'
import {finding} from '../../../contract/findings'
import {hintOf, kubectl} from '../../../contract/hints'
import {awaiting, awaits} from '../../../draft/awaiting'
import {hashOf} from '../../../draft/identity'
import {uses} from '../../../draft/uses'
import {isTerminating, namespaceOf, uidOf} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import type {Cluster} from '../../../kube/client/cluster'
import {namesakeOf} from '../../find/served-kinds'
import type {Session} from '../../session/session'
import {despiteQuotaLag} from '../../validate/quota-lag'
import {coreTypeOf, giveTo, liveCopyOf, own} from './own'

/** Makes the object before its job, unless its name is taken. Returns the object that has the name. */
export async function makeEarly(
  cluster: Cluster,
  object: KubeObject,
  job: KubeObject,
  quotaLagMs: number,
): Promise<KubeObject> {
  // A quota charges for a create that then fails on its name, so the name is looked up first.
  const make = async (): Promise<KubeObject> =>
    (await liveCopyOf(cluster, object)) ?? (await cluster.create(coreTypeOf(object), awaiting(object, job))).object
  try {
    return await despiteQuotaLag(quotaLagMs, cluster.signal, make)
  } catch (error) {
    const there = await liveCopyOf(cluster, object)
    if (!there) throw error
    return there
  }
}

/** Gives the objects to their job. One that is still as `makeEarly` found it need not be read again. */
export async function ownAfterEarly(
  cluster: Cluster,
  objects: KubeObject[],
  found: Map<KubeObject, KubeObject>,
  job: KubeObject,
): Promise<void> {
  await mapInParallel(objects, (object) => {
    const there = found.get(object)
    const readAndOwn = (): Promise<void> => own(cluster, [object], job)
    return there && awaits(there, job) && !isTerminating(there)
      ? giveTo(cluster, there, job).catch(readAndOwn)
      : readAndOwn()
  })
}

/** After a signal there is little time, since a kill may follow it. */
export function connectToRollBack(session: Session): Promise<Cluster> {
  return session.lastResort(session.signal.aborted ? 3000 : 20_000)
}

/** What was made early goes again, unless a job that needs it came to be after all. */
export async function removeUnused(session: Session, object: KubeObject, job: KubeObject): Promise<void> {
  const {namespace, name} = object.metadata
  try {
    const cluster = await connectToRollBack(session)
    const [there, live] = await Promise.all([liveCopyOf(cluster, object), namesakeOf(cluster, job)])
    if (!there || !awaits(there, job)) return
    if (live && (uses(live, object) || hashOf(live) === hashOf(job))) await own(cluster, [object], live)
    else await cluster.delete(coreTypeOf(object), namespace, name, {uid: uidOf(there), propagation: 'Background'})
  } catch (error) {
    const command = kubectl('delete', object.kind.toLowerCase(), name, '-n', namespaceOf(object))
    const message = `The ${object.kind} ${name} may be left behind: ${(error as Error).message}`
    session.tell(finding('cluster-error', message, {severity: 'warning', hint: hintOf('If no job uses it:', command)}))
  }
}
