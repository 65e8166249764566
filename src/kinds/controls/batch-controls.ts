import {listAt, mapAt, valueAt} from '../../kubernetes/fields'
import type {FieldPath, KubeObject} from '../../kubernetes/objects'
import {countOr, itemsAt} from '../loose-fields'
import {type Controls, USUAL_CONTROLS} from './controls'

/** Where completions and parallelism were equal, every pod is a rank, and they stay equal. */
function resizeJobSpec(spec: Record<string, unknown>, pods: number): string | undefined {
  const isOneWave = spec.completions === (spec.parallelism ?? 1) || (spec.completions ?? spec.parallelism) === undefined
  if (isOneWave) spec.completions = pods
  if (Number(spec.completions) < pods)
    return `it ends after ${spec.completions} completions, so no more than that would run`
  spec.parallelism = pods
  return undefined
}

export const batchControls: Controls = {
  ...USUAL_CONTROLS,
  resize: (job, _, pods) => resizeJobSpec(mapAt(job, ['spec']), pods),
}

export const jobSetControls: Controls = {
  ...USUAL_CONTROLS,
  resize(job, role, pods) {
    const [place = 0] =
      itemsAt<{name?: string}>(job, ['spec', 'replicatedJobs']).find(([, {name}]) => name === role) ?? []
    const replicated = mapAt(job, ['spec', 'replicatedJobs', place])
    const inner = mapAt(replicated, ['template', 'spec'])
    const podsPerJob = countOr(inner.parallelism, 1)
    if (podsPerJob > 1 && countOr(replicated.replicas, 1) === 1) return resizeJobSpec(inner, pods)
    if (pods % podsPerJob !== 0) return `its Jobs have ${podsPerJob} pods each, so the count must be a multiple of that`
    replicated.replicas = pods / podsPerJob
    return undefined
  },
}

const NODE = 'node'
const PATCH_MANAGER = 'trainctl.dev/files'

/** A TrainJob has no pod template: its runtime's is changed through `spec.trainer` and through patches. */
export const trainJobControls: Controls = {
  ...USUAL_CONTROLS,
  roles: () => [NODE],
  resize(job, _, pods) {
    mapAt(job, ['spec', 'trainer']).numNodes = pods
    return undefined
  },
  trainers: () => [['spec', 'trainer']],
  mountPoints: (job) => [{podSpec: ownPatch(job), container: 0}],
}

function ownPatch(job: KubeObject): FieldPath {
  const patches = listAt(mapAt(job, ['spec']), 'runtimePatches')
  const isOwn = (patch: unknown): boolean => valueAt(patch, ['manager']) === PATCH_MANAGER
  const replicatedJobs = [{name: NODE, template: {spec: {template: {spec: {containers: [{name: NODE}]}}}}}]
  if (!patches.some(isOwn))
    patches.push({manager: PATCH_MANAGER, trainingRuntimeSpec: {template: {spec: {replicatedJobs}}}})
  const jobTemplate = ['trainingRuntimeSpec', 'template', 'spec', 'replicatedJobs', 0, 'template']
  return ['spec', 'runtimePatches', patches.findIndex(isOwn), ...jobTemplate, 'spec', 'template', 'spec']
}
