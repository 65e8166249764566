import {uniqueBy} from '../../base/groups'
import {type CommandError, clusterError} from '../../contract/command-error'
import {hintOf, kubectl} from '../../contract/hints'
import type {JobKind} from '../../kinds/job-kind'
import type {Kinds} from '../../kinds/kinds'
import type {KubeObject, ResourceType} from '../../kube/api/objects'
import {versionOf} from '../../kube/api/objects'
import {groupKindKey, groupKindOf} from '../../kube/api/resources'
import type {Cluster, ListOptions} from '../../kube/client/cluster'
import {isPart} from '../../supervision/names'
import {enclosingJobOf} from './parts'

/**
 * The kinds of job that the cluster serves. One whose API group is broken is left out, with its error. `onServed` hears
 * of each as soon as it is known, which for a built-in kind is before any request.
 */
export async function servedJobTypes(
  kinds: Kinds,
  cluster: Cluster,
  onServed?: (type: ResourceType) => void,
): Promise<{types: ResourceType[]; errors: Error[]}> {
  const answers = await Promise.allSettled(
    uniqueBy(kinds.jobs, groupKindKey).map(async ({group, kind}) => {
      const type = await cluster.resolve(group, kind)
      if (type) onServed?.(type)
      return type
    }),
  )
  return {
    types: answers.flatMap((answer) => (answer.status === 'fulfilled' && answer.value) || []),
    errors: answers.flatMap((answer) => (answer.status === 'rejected' ? answer.reason : [])),
  }
}

export async function jobType(cluster: Cluster, kind: JobKind): Promise<ResourceType> {
  const type = await cluster.resolve(kind.group, kind.kind)
  if (type) return type
  throw notServed(cluster, `${kind.kind} (${kind.group})`, kind)
}

/** The type of an object in the version that it is written in. */
export async function typeOf(cluster: Cluster, object: KubeObject, kind?: JobKind): Promise<ResourceType> {
  const {group} = groupKindOf(object)
  const type = await cluster.resolve(group, object.kind, versionOf(object.apiVersion))
  if (type?.version === versionOf(object.apiVersion)) return type
  const other = await cluster.resolve(group, object.kind)
  throw notServed(
    cluster,
    `${object.kind} in ${object.apiVersion}${other ? `, only in version ${other.version}` : ''}`,
    kind,
  )
}

/** It never fails, and a cluster that cannot tell counts as another. */
export function isOpenShift(cluster: Cluster): Promise<boolean> {
  return cluster.resolve('security.openshift.io', 'SecurityContextConstraints').then(Boolean, () => false)
}

/** What has this object's kind and name now. */
export async function namesakeOf(cluster: Cluster, object: KubeObject): Promise<KubeObject | undefined> {
  return cluster.get(await typeOf(cluster, object), object.metadata.namespace, object.metadata.name)
}

function notServed(cluster: Cluster, what: string, kind: JobKind | undefined): CommandError {
  const {file, line} = kind?.declaredAt ?? {}
  const check = file ? `Check the group and the kind at ${file}:${line}. ` : ''
  const hint = kind
    ? `${check}That kind comes with ${kind.operator}. Have it installed, or choose another cluster with --context.`
    : hintOf(
        'Check apiVersion and kind, or have its operator installed. To see what is served:',
        kubectl('api-resources'),
      )
  return clusterError(`The cluster of context ${cluster.context} does not serve ${what}.`, hint)
}

/** For suggestions, where a kind that cannot be read is no reason to offer nothing. */
export async function readableJobs(
  kinds: Kinds,
  cluster: Cluster,
  types: ResourceType[],
  selection: ListOptions<KubeObject>,
): Promise<KubeObject[]> {
  const pages = await Promise.allSettled(types.map((type) => cluster.list(type, selection)))
  return pages
    .flatMap((page) => (page.status === 'fulfilled' ? page.value.items : []))
    .filter((job) => !enclosingJobOf(kinds, job) && !isPart(job, 'supervisor'))
}
