import type {QueueReport} from '../../../contract/capacity'
import {parseQuantity} from '../../../kubernetes/quantity'
import type {Known} from '../queue-system'
import {CLUSTER_QUEUE, type ClusterQueue, COHORT, type Cohort, LOCAL_QUEUE, type LocalQueue} from './api'
import {availableTo, cohortOf, nominalQuota, reservedQuota} from './quota'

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
  const [queues, cohorts] = cohortOf(queue)
    ? [known.list<ClusterQueue>(CLUSTER_QUEUE), known.list<Cohort>(COHORT)]
    : [[], []]
  return (queue.spec?.resourceGroups ?? [])
    .flatMap(({flavors = []}) => flavors)
    .flatMap(({name: flavor, resources = []}) =>
      resources.map(({name: resource}) => {
        const [limit, used] = [nominalQuota(queue, flavor, resource), reservedQuota(queue, flavor, resource) ?? 0]
        const available = queues && cohorts && availableTo(queue, flavor, resource, {queues, cohorts})
        const canBorrow = available === undefined ? null : Math.max(0, available - Math.max(0, limit - used))
        return {flavor, resource, limit, used, canBorrow: Number.isFinite(canBorrow) ? canBorrow : null}
      }),
    )
}
