import type {KindChecks, Need, PlannedPod, Problem} from '../../kinds/checks/kind-checks'
import {SUBDOMAIN} from '../../kinds/checks/names'
import {DEFAULT_QUEUE, type VolcanoQueue} from '../../kinds/queues/gangs/api'
import {exceeds, parseAmounts} from '../../kubernetes/amounts'
import type {KubeObject} from '../../kubernetes/objects'
import {leastAtOnce} from './demand'
import type {Inventory} from './inventory'
import {inactive, sharesOf, tooBig} from './queue-problems'
import {missing} from './references'

export async function gangQueueProblems(
  inventory: Inventory,
  job: KubeObject,
  checks: KindChecks,
  pods: PlannedPod[],
): Promise<Problem[]> {
  const need: Need | undefined = checks.gangQueue?.(job)
  if (!need) return []
  const {name, path, mayComeLater: mayBeUnused} = need
  const queue = SUBDOMAIN.pattern.test(name) ? await inventory.find<VolcanoQueue>(need, undefined, name) : 'absent'
  // Volcano's scheduler makes the default queue when it starts.
  if (queue === 'absent' && name !== DEFAULT_QUEUE) return [await missing(inventory, undefined, need)]
  if (typeof queue !== 'object') return []
  const severity = mayBeUnused ? 'warning' : 'error'
  const state = queue.status?.state ?? 'Open'
  const closed = /^Clos/.test(state)
    ? [inactive(path, `Queue ${name} is ${state}, and takes no new jobs.`, severity)]
    : []
  const beyond = Object.entries(parseAmounts(queue.spec?.capability)).flatMap(([resource, most]): Problem[] => {
    const shares = sharesOf(pods, resource)
    const needed = leastAtOnce(shares, checks.gangSize?.(job))
    // Volcano reads a capability of 0 CPUs or 0 bytes as no limit.
    const isLimit = most > 0 || resource.includes('/')
    return isLimit && exceeds(needed, most) ? [{...tooBig(name, resource, shares, needed, most), severity}] : []
  })
  return [...closed, ...beyond]
}
