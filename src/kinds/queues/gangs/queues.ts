import type {QueueReport} from '../../../contract/capacity'
import {parseAmounts} from '../../../kubernetes/amounts'
import type {Known} from '../queue-system'
import {limitsOf, VOLCANO_QUEUE, type VolcanoQueue} from './api'

/** Any namespace may use a queue that is open and has none below it. Its capability is a hard limit. */
export function queues(known: Known): QueueReport[] {
  const all = known.list<VolcanoQueue>(VOLCANO_QUEUE) ?? []
  const parents = new Set(['root', ...all.map(({spec}) => spec?.parent)])
  return all
    .filter(({metadata, status}) => (status?.state ?? 'Open') === 'Open' && !parents.has(metadata.name))
    .flatMap((queue) => {
      const {metadata, status} = queue
      const [limits, used] = [limitsOf(queue), parseAmounts(status?.allocated)]
      const resources = Object.keys({...limits, ...used})
      return (resources.length > 0 ? resources : [null]).map((resource) => ({
        system: 'Volcano' as const,
        name: metadata.name,
        resource,
        flavor: null,
        limit: limits[resource ?? ''] ?? null,
        used: used[resource ?? ''] ?? 0,
        canBorrow: 0,
        waiting: status?.pending ?? 0,
      }))
    })
}
