import type {ContainerStatus, Pod} from '../kubernetes/objects'
import {containerStatus, hasEnded} from '../kubernetes/pods'

/** A pod's latest version, with two facts that an earlier one had and the kubelet overwrites. */
export function withMemory(latest: Pod, known: Pod): Pod {
  return withLastRuns(withFirstDeletion(latest, known), known)
}

/** Its last delete moves these to the present, which would put a stopped pod's exit before its deletion. */
function withFirstDeletion(latest: Pod, known: Pod): Pod {
  const {deletionTimestamp, deletionGracePeriodSeconds} = known.metadata
  if (!deletionTimestamp || !hasEnded(latest)) return latest
  return {...latest, metadata: {...latest.metadata, deletionTimestamp, deletionGracePeriodSeconds}}
}

/** Once it has collected a dead container, it no longer says how that one ended. */
function withLastRuns(latest: Pod, known: Pod): Pod {
  const hasForgotten = ({restartCount, lastState}: ContainerStatus): boolean =>
    restartCount > 0 && !lastState?.terminated
  if (!latest.status?.containerStatuses?.some(hasForgotten)) return latest
  const containerStatuses = latest.status.containerStatuses.map((status) => {
    const before = containerStatus(known, status.name)
    const isSameRun = before?.restartCount === status.restartCount && !status.state?.waiting
    const terminated = (isSameRun ? undefined : before?.state?.terminated) ?? before?.lastState?.terminated
    return hasForgotten(status) && terminated ? {...status, lastState: {terminated}} : status
  })
  return {...latest, status: {...latest.status, containerStatuses}}
}
