import {exceeds} from '../../../kubernetes/amounts'
import {leastAtOnce} from '../../checks/demand'
import {SUBDOMAIN} from '../../checks/names'
import {absentQueue, inactive, sharesOf, tooBig} from '../queue-problems'
import type {Candidate, Known, QueueProblems} from '../queue-system'
import {DEFAULT_QUEUE, limitsOf, type VolcanoQueue} from './api'

export function* clusterProblems({job, checks, pods}: Candidate, known: Known): QueueProblems {
  const need = checks.gangQueue?.(job)
  if (!need) return
  const {name, path, mayComeLater: mayBeUnused} = need
  const queue = SUBDOMAIN.pattern.test(name) ? known.find<VolcanoQueue>(need, name) : 'absent'
  // Volcano's scheduler makes the default queue when it starts.
  if (queue === 'absent' && name !== DEFAULT_QUEUE) yield absentQueue({...need, isClusterWide: true})
  if (typeof queue !== 'object') return
  const severity = mayBeUnused ? 'warning' : 'error'
  const state = queue.status?.state ?? 'Open'
  if (/^Clos/.test(state)) yield inactive(path, `Queue ${name} is ${state}, and takes no new jobs.`, severity)
  for (const [resource, most] of Object.entries(limitsOf(queue))) {
    const shares = sharesOf(pods, resource)
    const needed = leastAtOnce(shares, checks.gangSize?.(job))
    if (exceeds(needed, most)) yield {...tooBig(name, resource, shares, needed, most), severity}
  }
}
