import {exceeds, parseAmounts} from '../../kubernetes/amounts'
import type {Container} from '../../kubernetes/objects'

type Resources = Container['resources']

/** Trainer 2.3 merges a job's resourcesPerNode with its runtime's resources, and 2.2 replaces them. */
export interface NodeResources {
  /** The reading under which the job can run, if there is one. */
  resources: Resources
  /** Set where the API server would refuse the pods under the other reading. */
  onlyUnder?: string
}

export function nodeResources(ofRuntime: Resources, ofJob: Resources): NodeResources {
  const merged = {
    ...ofRuntime,
    ...ofJob,
    limits: {...ofRuntime?.limits, ...ofJob?.limits},
    requests: {...ofRuntime?.requests, ...ofJob?.requests},
  }
  if (isConsistent(merged) === isConsistent(ofJob)) return {resources: ofJob}
  return isConsistent(merged)
    ? {resources: merged, onlyUnder: 'Trainer 2.3 and later, which merge them with those of the runtime'}
    : {resources: ofJob, onlyUnder: 'Trainer 2.2 and earlier, which do not merge them with those of the runtime'}
}

/** No request is above its limit, and a device's two are equal. */
function isConsistent(resources: Resources): boolean {
  const limits = parseAmounts(resources?.limits)
  return Object.entries(parseAmounts(resources?.requests)).every(([name, request]) =>
    name.includes('/') ? limits[name] === request : !exceeds(request, limits[name] ?? request),
  )
}
