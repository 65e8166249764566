import {groupKindKey} from '../../../kubernetes/resources'
import type {Switch} from '../../controls'
import type {JobKind} from '../../job-kind'
import type {MissingRight, Surroundings} from '../queue-system'
import {admissionOf} from './admission'
import {WORKLOAD} from './api'
import {workloadOf} from './workloads'

/** Kueue owns the suspend field of a job that it manages and would undo a change to it, so the Workload is switched. */
export function switchTo(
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
