import {sumOf} from '../../base/sums'
import {parseTime} from '../../base/time'
import {isTerminating} from './metadata'
import type {Container, ContainerStatus, Pod, PodSpec} from './objects'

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

/** When the container's present or last instance began, if it ever did. */
export function containerStartTime(status: ContainerStatus | undefined): number | undefined {
  const instance = status?.state?.running ?? status?.state?.terminated ?? status?.lastState?.terminated
  // A container that could not be started is stamped with the epoch.
  return parseTime(instance?.startedAt) || undefined
}

export function gracePeriodMs(pod: Pod): number {
  return (pod.metadata.deletionGracePeriodSeconds || (pod.spec?.terminationGracePeriodSeconds ?? 30)) * 1000
}

/** It runs or has succeeded, at its first try, and is not being deleted. */
export function isUntroubled(pod: Pod): boolean {
  const isWell = pod.status?.phase === 'Running' || pod.status?.phase === 'Succeeded'
  return isWell && !isTerminating(pod) && restartsOf(pod) === 0
}

/** Init containers first, in the order they run. */
export function allContainers(spec: PodSpec | undefined): Container[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])]
}

export function containerNamed({spec}: Pod, name: string | undefined): Container | undefined {
  return allContainers(spec).find((container) => container.name === name)
}

export function restartsOf(pod: Pod): number {
  return sumOf(containerStatuses(pod), ({restartCount}) => restartCount ?? 0)
}

/** SIGKILL or SIGTERM: how a container ends when its pod is stopped. */
export function isStopSignal(exitCode: number | undefined): boolean {
  return exitCode === 137 || exitCode === 143
}

/** The Job controller's finalizer on its pods. It goes as soon as a pod is counted. */
export const JOB_TRACKING = 'batch.kubernetes.io/job-tracking'
