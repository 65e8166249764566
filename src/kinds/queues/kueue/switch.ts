import {groupKindKey} from '../../../kubernetes/resources'
import type {Switch} from '../../controls'
import type {JobKind} from '../../job-kind'
import {controlsOf} from '../../registry'
import type {Surroundings} from '../queue-system'
import {admissionOf} from './admission'
import {WORKLOAD} from './api'
import {workloadOf} from './workloads'

/** The right that a switch needs, and that the user evidently lacks. */
export interface MissingRight {
  missingRight: string
}

/** Kueue owns the suspend field of a job that it manages and would undo a change to it, so the Workload is switched. */
export function switchFor(state: 'suspended' | 'resumed', family: Surroundings, kind: JobKind): Switch | MissingRight {
  const own = controlsOf(kind).switchTo(state, family)
  const workload = workloadOf(family)
  if (workload) return 'whyNot' in own ? own : {patch: workload, path: ['spec', 'active'], value: state === 'resumed'}
  if (family.sources?.[groupKindKey(WORKLOAD)] === 'forbidden' && admissionOf(family, kind))
    return {missingRight: `list and patch workloads.${WORKLOAD.group}`}
  if (!admissionOf(family, kind)) return own
  return {whyNot: {message: 'Kueue manages it and has not made its Workload yet', hint: 'Try again in a moment.'}}
}
