import {groupsOf, uniqueBy} from '../../../base/groups'
import {atMost, mapInParallel} from '../../../base/parallel'
import {CommandError} from '../../../contract/command-error'
import {EXIT} from '../../../contract/exit-codes'
import {type Finding, finding} from '../../../contract/findings'
import {hintOf, kubectl} from '../../../contract/hints'
import {withoutNodePorts} from '../../../draft/ownership'
import type {KubeObject} from '../../../kube/api/objects'
import {formatQuantity} from '../../../kube/api/quantity'
import {type QuotaRefusal, quotaRefusalIn} from '../../../kube/api/quota-refusal'
import {isKind, POD, RESOURCE_QUOTA, VOLUME_CLAIM} from '../../../kube/api/resources'
import type {Cluster} from '../../../kube/client/cluster'
import {ApiError, isPassing} from '../../../kube/client/errors'
import {outgrowsDryRun, type Shortfall, shortfallsOf, type Written} from '../../../validate/live/object-quota'
import type {ResourceQuota} from '../../../validate/live/resource-quota'
import {objectChangesOf, type Work} from './object-changes'
import type {Predecessors} from './predecessors'

/** After this, dry runs are asked in place of the quotas. */
const READ_LIMIT_MS = 5000

type QuotaReader = (namespace: string) => Promise<ResourceQuota[] | undefined>

/** It lists each namespace's quotas once, so it serves one check. It gives nothing where they cannot be read. */
export function quotaReader(cluster: Cluster): QuotaReader {
  const lists = new Map<string, ReturnType<QuotaReader>>()
  return (namespace) => {
    const list =
      lists.get(namespace) ??
      atMost(READ_LIMIT_MS, cluster.list<ResourceQuota>(RESOURCE_QUOTA, {namespace})).then((read) => read?.items)
    lists.set(namespace, list)
    return list
  }
}

/**
 * Stops the command unless the quotas have room for all of its work together, once the old jobs are gone.
 * False where that is not certain, because the quotas cannot be read.
 */
export async function checkRoom(
  cluster: Cluster,
  predecessors: Predecessors,
  work: Work,
  readQuotas = quotaReader(cluster),
): Promise<boolean> {
  const objects = [...work.jobs, ...work.others]
  // The dry run of a lone job has settled this, unless it is a pod, which may be larger than the one before it.
  if (work.others.length === 0 && objects.length <= 1 && !objects.some((each) => isKind(each, POD))) return true
  const namespaces = [...new Set(objects.flatMap(({metadata}) => metadata.namespace ?? []))]
  const answers = await mapInParallel(namespaces, async (namespace) => {
    const isHere = ({metadata}: KubeObject): boolean => metadata.namespace === namespace
    return roomIn(cluster, predecessors, namespace, await readQuotas(namespace), {
      jobs: work.jobs.filter(isHere),
      others: work.others.filter(isHere),
      namesToFree: work.namesToFree.filter(({manifest}) => isHere(manifest)),
    })
  })
  const findings = answers.flatMap((each) => each.findings)
  if (findings.length > 0) throw new CommandError(EXIT.cluster, findings)
  return answers.every(({isCertain}) => isCertain)
}

async function roomIn(
  cluster: Cluster,
  predecessors: Predecessors,
  namespace: string,
  listed: ResourceQuota[] | undefined,
  work: Work,
): Promise<{findings: Finding[]; isCertain: boolean}> {
  const brought = work.others.filter((each) => isKind(each, RESOURCE_QUOTA)) as ResourceQuota[]
  if (listed?.length === 0) return {findings: [], isCertain: true}
  const objectChanges = await objectChangesOf(cluster, predecessors, work)
  const added = objectChanges.written.filter(({overwrites}) => !overwrites)
  const tried = listed ? added.filter(({object}) => isKind(object, POD)) : uniqueBy(added, costClassOf)
  const refusals = await mapInParallel(tried, (each) => refusalOf(cluster, each))
  const written = objectChanges.written.map((each) => ({...each, requested: refusals[tried.indexOf(each)]?.requested}))
  // A quota in the input is applied before the jobs are made.
  const quotas = (listed ?? quotasIn(refusals.flatMap((each) => each ?? []))).map((quota) => ({
    ...quota,
    spec: brought.find(({metadata}) => metadata.name === quota.metadata.name)?.spec ?? quota.spec,
  }))
  return {
    findings: shortfallsOf(quotas, {...objectChanges, written}).map((each) => findingOf(each, namespace)),
    isCertain: listed !== undefined || !outgrowsDryRun(objectChanges),
  }
}

/** Objects of one class count against the same limits by the same amount, so one dry run stands for them all. */
function costClassOf({object}: Written): string {
  const {apiVersion, kind, metadata, spec} = object as KubeObject<{type?: string}>
  const hasSize = isKind(object, POD) || isKind(object, VOLUME_CLAIM)
  return `${apiVersion} ${kind} ${hasSize ? metadata.name : spec?.type}`
}

/** The server asks the quotas before it looks at the name, and its refusal gives their figures. */
async function refusalOf(cluster: Cluster, {type, object}: Written): Promise<QuotaRefusal | undefined> {
  try {
    await cluster.create(type, withoutNodePorts(object), {dryRun: true})
    return undefined
  } catch (error) {
    if (!(error instanceof ApiError) || isPassing(error)) throw error
    return quotaRefusalIn(error.message)
  }
}

function quotasIn(refusals: QuotaRefusal[]): ResourceQuota[] {
  return groupsOf(refusals, ({quota}) => quota).map((group) => ({
    apiVersion: 'v1',
    kind: RESOURCE_QUOTA.kind,
    metadata: {name: group[0].quota},
    spec: {hard: Object.assign({}, ...group.map(({limited}) => limited))},
    status: {used: Object.assign({}, ...group.map(({used}) => used))},
  }))
}

function findingOf({quota, key, hard, used, freed, needed}: Shortfall, namespace: string): Finding {
  const show = (amount: number): string => formatQuantity(key, amount)
  const freeing = freed > 0 ? `, of which the delete frees ${show(freed)}` : ''
  const message = `This command needs ${show(needed)} more ${key}, which would have exceeded quota ${quota}: it allows ${show(hard)} and has ${show(used)} in use${freeing}. No job was created or deleted.`
  const hint = hintOf(
    'Delete what is no longer needed, or ask for more. To see the quota:',
    kubectl('describe', 'resourcequota', quota, '-n', namespace),
  )
  return finding('cluster-error', message, {hint})
}
