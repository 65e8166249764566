import type {JobKind} from '../kinds/job-kind'
import {controlsOf} from '../kinds/registry'
import {listAt, mapAt, putNamed, valueAt} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'

const VARIABLE = 'TRAINCTL_ATTEMPT'

/** Tells the training containers which attempt they belong to. The manifest's hash stays, so it is still the same job. */
export function numbered(job: KubeObject, kind: JobKind, attempt: number): KubeObject {
  const copy = structuredClone(job)
  for (const path of controlsOf(kind).trainers(copy, kind))
    putNamed(listAt(mapAt(copy, path), 'env'), {name: VARIABLE, value: String(attempt)})
  return copy
}

/** A copy of a later attempt begins at 1 again. */
export function renumbered(job: KubeObject, kind: JobKind): KubeObject {
  const variables = controlsOf(kind)
    .trainers(job, kind)
    .flatMap((path) => valueAt(job, [...path, 'env']) ?? [])
  return variables.some((each) => valueAt(each, ['name']) === VARIABLE) ? numbered(job, kind, 1) : job
}
