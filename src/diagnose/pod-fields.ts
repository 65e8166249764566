import type {Condition, Container, Pod} from '../kube/api/objects'
import {containerNamed} from '../kube/api/pods'

export const DEFAULT_SCHEDULER = 'default-scheduler'

export function schedulerOf(pod: Pod | undefined): string {
  return pod?.spec?.schedulerName ?? DEFAULT_SCHEDULER
}

export function gatesOf({spec}: Pod): string[] {
  return (spec?.schedulingGates ?? []).map(({name}) => name)
}

/** Whatever its status. */
export function podCondition({status}: Pod, type: 'PodScheduled' | 'Ready'): Condition | undefined {
  return status?.conditions?.find((each) => each.type === type)
}

/** An init container that runs beside the others. */
export function isNativeSidecar(pod: Pod, container: string): boolean {
  return containerNamed(pod, container)?.restartPolicy === 'Always'
}

export function commandOf({command, args}: Partial<Container> = {}): string[] {
  return [...(command ?? []), ...(args ?? [])]
}

/** Its command, and each variable as `NAME=value`, since a launcher takes a setting from either. */
export function settingsOf(container: Partial<Container> = {}): string[] {
  return [...commandOf(container), ...(container.env ?? []).map(({name, value}) => `${name}=${value}`)]
}

export function claimsOf({metadata, spec}: Pod): string[] {
  return (spec?.volumes ?? []).flatMap(
    ({name, persistentVolumeClaim, ephemeral}) =>
      persistentVolumeClaim?.claimName ?? (ephemeral ? `${metadata.name}-${name}` : []),
  )
}
