import type {QueueReport} from '../../contract/capacity'
import type {Switch} from '../../kinds/controls'
import type {JobKind} from '../../kinds/job-kind'
import {uidOf} from '../../kube/api/metadata'
import {parseQuantity} from '../../kube/api/quantity'
import {type Query, queryFor} from '../../kube/api/query'
import {groupKindKey} from '../../kube/api/resources'
import type {Admission, Known, MissingRight, QueueSystem, Surroundings} from '../queue-system'
import {admissionOf, bearsAdmission, canBeManaged, isSuspended} from './admission'
import {
  CLUSTER_QUEUE,
  type ClusterQueue,
  JOB_UID_LABEL,
  LOCAL_QUEUE,
  type LocalQueue,
  MULTI_KUEUE,
  QUEUE_LABEL,
  WORKLOAD,
} from './api'
import {problems} from './checks'
import {clusterProblems, quotaTree} from './live-checks'
import {availableTo, cohortOf, nominalQuota, reservedQuota} from './quota'
import {restore} from './restore'
import {prebuiltName, workloadOf} from './workloads'

export const kueue: QueueSystem = {
  queries,
  admission(family, kind): Admission | undefined {
    const admission = admissionOf(family, kind)
    return admission && {state: admission.state, queue: admission.queue, since: admission.since}
  },
  restore,
  // A predecessor's Workload has neither the job's name nor a label with it.
  predecessorQueries: (manifest) =>
    manifest.metadata.labels?.[QUEUE_LABEL] !== undefined && canBeManaged(manifest) ? [queryFor(WORKLOAD)] : [],
  isAboutAdmission: ({involvedObject}) => involvedObject.kind === WORKLOAD.kind,
  switchTo,
  problems,
  webhooks: /kueue/,
  queueLike({metadata}, other) {
    const queue = other.metadata.labels?.[QUEUE_LABEL]
    if (queue) metadata.labels = {...metadata.labels, [QUEUE_LABEL]: queue}
  },
  dispatcher: MULTI_KUEUE,
  clusterProblems,
  queues,
  queueOf: ({job}) => job.metadata.labels?.[QUEUE_LABEL],
  mayAddTolerations: (manifest) => manifest.metadata.labels?.[QUEUE_LABEL] !== undefined,
}

function queries(family: Surroundings, kind: JobKind): Query[] {
  const {job} = family
  const workload = workloadOf(family)
  const isLabelled = job.metadata.labels?.[QUEUE_LABEL] !== undefined
  // Kueue can be set to hold jobs that name no queue, so being suspended is a sign too.
  if (!canBeManaged(job) || !(isLabelled || workload || isSuspended(job) || bearsAdmission(job, kind))) return []
  const name = prebuiltName(job)
  if (name) return [queryFor(WORKLOAD, {name})]
  const byLabel = queryFor(WORKLOAD, {labels: {[JOB_UID_LABEL]: uidOf(job)}})
  // A Workload that lacks the label shows only in a list of all those in the namespace.
  const labelFails = workload
    ? workload.metadata.labels?.[JOB_UID_LABEL] === undefined
    : isLabelled && family.sources?.[groupKindKey(WORKLOAD)] === 'complete'
  return labelFails ? [byLabel, queryFor(WORKLOAD)] : [byLabel]
}

/** Kueue owns the suspend field of a job that it manages and would undo a change to it, so the Workload is switched. */
function switchTo(
  state: 'suspended' | 'resumed',
  family: Surroundings,
  kind: JobKind,
): Switch | MissingRight | undefined {
  const workload = workloadOf(family)
  if (workload) return {patch: workload, path: ['spec', 'active'], value: state === 'resumed'}
  if (!admissionOf(family, kind)) return undefined
  if (family.sources?.[groupKindKey(WORKLOAD)] === 'forbidden')
    return {missingRight: `list and patch workloads.${WORKLOAD.group}`}
  return {whyNot: {message: 'Kueue manages it and has not made its Workload yet', hint: 'Try again in a moment.'}}
}

/** The limits are a ClusterQueue's. Where that may not be read, only this namespace's use is known. */
export function queues(known: Known): QueueReport[] {
  return (known.list<LocalQueue>(LOCAL_QUEUE) ?? []).flatMap(({metadata, spec, status}): QueueReport[] => {
    const found = spec?.clusterQueue ? known.find<ClusterQueue>(CLUSTER_QUEUE, spec.clusterQueue) : undefined
    const queue = typeof found === 'object' ? found : undefined
    const waiting = queue?.status?.pendingWorkloads ?? status?.pendingWorkloads ?? null
    const unknown = {system: 'Kueue', name: metadata.name, limit: null, canBorrow: null, waiting} as const
    const rows = queue
      ? rowsOf(queue, known).map((row) => ({...unknown, ...row}))
      : (status?.flavorsReservation ?? []).flatMap(({name: flavor, resources = []}) =>
          resources.map(({name, total}) => ({...unknown, flavor, resource: name, used: parseQuantity(total) ?? null})),
        )
    return rows.length > 0 ? rows : [{...unknown, flavor: null, resource: null, used: null}]
  })
}

function rowsOf(queue: ClusterQueue, known: Known): Omit<QueueReport, 'system' | 'name' | 'waiting'>[] {
  const tree = cohortOf(queue) ? quotaTree(known) : {queues: [], cohorts: []}
  return (queue.spec?.resourceGroups ?? [])
    .flatMap(({flavors = []}) => flavors)
    .flatMap(({name: flavor, resources = []}) =>
      resources.map(({name: resource}) => {
        const [limit, used] = [nominalQuota(queue, flavor, resource), reservedQuota(queue, flavor, resource) ?? 0]
        const available = tree && availableTo(queue, flavor, resource, tree)
        const canBorrow = available === undefined ? null : Math.max(0, available - Math.max(0, limit - used))
        return {flavor, resource, limit, used, canBorrow: Number.isFinite(canBorrow) ? canBorrow : null}
      }),
    )
}
