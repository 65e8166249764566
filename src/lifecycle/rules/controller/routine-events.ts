import type {KubeEvent} from '../../../kubernetes/objects'
import {podsAreKnown} from '../../phase'
import {type Diagnosis, routine, type Situation} from '../../situation'

/** A controller that acts on a stale cache loses a race with itself, and gets it right on the next pass. */
export function isLostRace({message = ''}: KubeEvent): boolean {
  return /already exists|the object has been modified/.test(message)
}

export function routineEvents({kind, snapshot, status}: Situation): Diagnosis[] {
  const hasPods = snapshot.pods.length + snapshot.deletedPods.length > 0
  const isRoutine = (event: KubeEvent): boolean =>
    event.involvedObject.kind !== 'Pod' &&
    ((isLostRace(event) && (hasPods || status.claimsPods || !/already exists/.test(event.message ?? ''))) ||
      // Where no pod can be read, the controller's copy of their state is all there is.
      (podsAreKnown(snapshot) && (kind.isRoutine?.(event) ?? false)))
  return snapshot.events.some(isRoutine) ? [routine(isRoutine)] : []
}
