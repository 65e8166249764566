import {sumOf} from '../base/sums'
import {latest, parseTime} from '../base/time'
import {isTerminating} from '../kube/api/metadata'
import type {Pod} from '../kube/api/objects'
import {containerStatuses, hasEnded, restartsOf} from '../kube/api/pods'

/** Leaves out pods that are being deleted: they end as their signal makes them, and no longer fill a place. */
export function countInPhase(pods: Pod[] | undefined, ...phases: string[]): number {
  return (pods ?? []).filter((pod) => !isTerminating(pod) && phases.includes(pod.status?.phase ?? 'Pending')).length
}

/** The containers tell a second or so before the phase does. */
export function hasFailedForGood(pod: Pod): boolean {
  if (isTerminating(pod) || hasEnded(pod)) return !isTerminating(pod) && pod.status?.phase === 'Failed'
  const ends = (pod.status?.containerStatuses ?? []).map(({state}) => state?.terminated)
  return pod.spec?.restartPolicy === 'Never' && ends.every(Boolean) && ends.some((end) => end?.exitCode)
}

/** When the last of their containers to end did so. */
export function lastExitAmong(pods: Pod[]): number | undefined {
  return latest(pods.flatMap(containerStatuses).map(({state}) => parseTime(state?.terminated?.finishedAt)))
}

export function restartsInPlace(pods: Pod[]): number {
  return sumOf(
    pods.filter((pod) => !hasEnded(pod)),
    restartsOf,
  )
}

/** Reads `worker` and `2` from `JOB-worker-2`, for a pod that lacks the labels. */
export function splitPodName({metadata: {name}}: Pod, jobName: string): {role: string; index?: string} {
  const rest = name.startsWith(`${jobName}-`) ? name.slice(jobName.length + 1) : name
  const [, role = rest, index] = /^(.+)-(\d+)$/.exec(rest) ?? []
  return {role, index}
}
