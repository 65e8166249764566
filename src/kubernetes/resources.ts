import {groupOf, type ResourceType} from './objects'

/** A kind in whichever version the server serves. */
export interface GroupKind {
  group: string
  kind: string
}

function core(kind: string, plural: string, namespaced = true): ResourceType {
  return {group: '', version: 'v1', kind, plural, namespaced}
}

export const POD = core('Pod', 'pods')
export const EVENT = core('Event', 'events')
export const SECRET = core('Secret', 'secrets')
export const CONFIG_MAP = core('ConfigMap', 'configmaps')
export const SERVICE = core('Service', 'services')
export const SERVICE_ACCOUNT = core('ServiceAccount', 'serviceaccounts')
export const VOLUME_CLAIM = core('PersistentVolumeClaim', 'persistentvolumeclaims')
export const RESOURCE_QUOTA = core('ResourceQuota', 'resourcequotas')
export const NODE = core('Node', 'nodes', false)
export const NAMESPACE = core('Namespace', 'namespaces', false)
export const BATCH_JOB: ResourceType = {group: 'batch', version: 'v1', kind: 'Job', plural: 'jobs', namespaced: true}

/** Works on objects and on references to them. The group counts: Volcano's kind is called Job too. */
export function isKind(object: {apiVersion?: string; kind?: string}, {group, kind}: GroupKind): boolean {
  return object.kind === kind && groupOf(object.apiVersion ?? '') === group
}

export function groupKindOf({apiVersion, kind}: {apiVersion: string; kind: string}): GroupKind {
  return {group: groupOf(apiVersion), kind}
}

/** `Pod`, `Workload.kueue.x-k8s.io`. */
export function groupKindKey({group, kind}: GroupKind): string {
  return group ? `${kind}.${group}` : kind
}
