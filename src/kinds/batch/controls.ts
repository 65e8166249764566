import {mapAt} from '../../kubernetes/fields'
import {type Controls, USUAL_CONTROLS} from '../controls'

/** Where completions and parallelism were equal, every pod is a rank, and they stay equal. */
export function resizeJobSpec(spec: Record<string, unknown>, pods: number): string | undefined {
  const isOneWave = spec.completions === (spec.parallelism ?? 1) || (spec.completions ?? spec.parallelism) === undefined
  if (isOneWave) spec.completions = pods
  if (Number(spec.completions) < pods)
    return `it ends after ${spec.completions} completions, so no more than that would run`
  spec.parallelism = pods
  return undefined
}

export const batchControls: Controls = {
  ...USUAL_CONTROLS,
  hostInfixes: () => [''],
  resize: (job, _, pods) => resizeJobSpec(mapAt(job, ['spec']), pods),
}
