import {unescaped} from '../kube/api/expansion'
import {valueAt} from '../kube/api/fields'
import type {Container, KubeObject} from '../kube/api/objects'
import type {JobKind} from './job-kind'

/** Every job of a sweep has this label, with the sweep's name. */
export const SWEEP_LABEL = 'sweep'

/** This annotation says how many jobs the sweep has, made or not. */
export const SWEEP_SIZE = 'trainctl.dev/sweep-size'

/** This annotation names the variables that the sweep sets, with commas between. */
export const SWEEP_PARAMETERS = 'trainctl.dev/sweep-parameters'

/** The name of the job's sweep. People set the label by hand too, so it alone makes no sweep. */
export function sweepOf({metadata: {labels, annotations}}: KubeObject): string | undefined {
  return annotations?.[SWEEP_SIZE] === undefined ? undefined : labels?.[SWEEP_LABEL]
}

/** The job's value of each parameter of its sweep. The server stores no `value` for an empty one. */
export function sweptValuesOf(job: KubeObject, kind: JobKind): Record<string, string> {
  const [trainer = []] = kind.controls.trainers(job, kind)
  const {env = []} = (valueAt(job, trainer) ?? {}) as Partial<Container>
  const names = job.metadata.annotations?.[SWEEP_PARAMETERS]?.split(',') ?? []
  return Object.fromEntries(names.map((name) => [name, unescaped(env.find((each) => each.name === name)?.value ?? '')]))
}
