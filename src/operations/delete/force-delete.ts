import {mapInParallel} from '../../base/parallel'
import {clusterError} from '../../contract/command-error'
import {uidOf} from '../../kube/api/metadata'
import type {Pod} from '../../kube/api/objects'
import {POD} from '../../kube/api/resources'
import {hasStatus, isPassing} from '../../kube/client/errors'
import type {Session} from '../session/session'
import type {NameToFree} from './leftovers'
import {overdueMs, whatHolds} from './termination-errors'

/** The end of a grace period and the server's time are each known only to the second. */
const ROUNDING_MS = 2000

/** Finding that out once the job is deleted would leave it deleted. */
export async function checkForcing(session: Session, namesToFree: NameToFree[]): Promise<void> {
  const cluster = await session.cluster()
  for (const namespace of new Set(namesToFree.map(({manifest}) => manifest.metadata.namespace))) {
    if ((await cluster.allows({verb: 'delete', type: POD, namespace})) !== false) continue
    const message = `You may not delete pods in namespace ${namespace}, as --force-delete-pods would. Nothing was changed.`
    const hint = 'Leave out the flag, or ask for the rights to delete and patch pods.'
    throw clusterError(message, hint)
  }
}

export async function forceDelete(session: Session, pods: Pod[], forced: Set<string>): Promise<void> {
  const cluster = await session.cluster()
  const overdue = pods.filter((pod) => !forced.has(uidOf(pod)) && overdueMs(pod, cluster.now()) > ROUNDING_MS)
  await mapInParallel(overdue, async (pod) => {
    const {name, namespace, finalizers} = pod.metadata
    const uid = uidOf(pod)
    forced.add(uid)
    session.say(`force-deleting pod ${whatHolds(pod, cluster.now())}`)
    try {
      await cluster.delete(POD, namespace, name, {uid, propagation: 'Background', gracePeriodSeconds: 0})
      if (finalizers?.length) await cluster.patch(POD, namespace, name, {metadata: {uid, finalizers: null}})
    } catch (error) {
      if (isPassing(error)) forced.delete(uid)
      // It went by itself, and its name may already be another's.
      else if (!hasStatus(error, 404, 409)) throw error
    }
  })
}
