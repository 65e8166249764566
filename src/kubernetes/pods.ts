import {parseTime} from '../text/time'
import type {ContainerStatus, Pod} from './objects'

export function hasEnded(pod: Pod): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed'
}

/** Init containers first, in the order they run. */
export function containerStatuses(pod: Pod): ContainerStatus[] {
  return [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])]
}

export function containerStatus(pod: Pod, name: string): ContainerStatus | undefined {
  return containerStatuses(pod).find((status) => status.name === name)
}

/** When the container's present or last run began, if it ever did. */
export function containerStartTime(status: ContainerStatus | undefined): number | undefined {
  const run = status?.state?.running ?? status?.state?.terminated ?? status?.lastState?.terminated
  // A container that could not be started is stamped with the epoch.
  return parseTime(run?.startedAt) || undefined
}

export function gracePeriodMs(pod: Pod): number {
  return (pod.metadata.deletionGracePeriodSeconds || (pod.spec?.terminationGracePeriodSeconds ?? 30)) * 1000
}

/** It runs or has succeeded, at its first try, and is not being deleted. */
export function isUntroubled(pod: Pod): boolean {
  const isWell = pod.status?.phase === 'Running' || pod.status?.phase === 'Succeeded'
  return isWell && !pod.metadata.deletionTimestamp && containerStatuses(pod).every(({restartCount}) => !restartCount)
}
