import type {QueueReport} from '../../../contract/capacity'
import {parseAmounts} from '../../../kubernetes/amounts'
import type {Known} from '../queue-system'
import {VOLCANO_QUEUE, type VolcanoQueue} from './api'

/** Any namespace may use a queue that is open and has none below it. Its capability is a hard limit. */
export function queues(known: Known): QueueReport[] {
  const all = known.list<VolcanoQueue>(VOLCANO_QUEUE) ?? []
  const parents = new Set(['root', ...all.map(({spec}) => spec?.parent)])
  return all
    .filter(({metadata, status}) => (status?.state ?? 'Open') === 'Open' && !parents.has(metadata.name))
    .flatMap(({metadata: {name}, spec, status}) => {
      const [limits, used] = [parseAmounts(spec?.capability), parseAmounts(status?.allocated)]
      const resources = Object.keys({...limits, ...used})
      return (resources.length > 0 ? resources : [null]).map((resource) => ({
        system: 'Volcano' as const,
        name,
        resource,
        flavor: null,
        // Volcano reads a capability of 0 CPUs or 0 bytes as no limit.
        limit: (resource?.includes('/') ? limits[resource] : limits[resource ?? ''] || null) ?? null,
        used: used[resource ?? ''] ?? 0,
        canBorrow: 0,
        waiting: status?.pending ?? 0,
      }))
    })
}
