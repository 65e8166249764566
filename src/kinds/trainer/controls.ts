import {listAt, mapAt, valueAt} from '../../kubernetes/fields'
import type {FieldPath, KubeObject} from '../../kubernetes/objects'
import {type Controls, USUAL_CONTROLS} from '../controls'
import {NODE_ROLE} from './adapter'

const PATCH_MANAGER = 'trainctl.dev/files'

/** A TrainJob has no pod template: its runtime's is changed through `spec.trainer` and through patches. */
export const trainJobControls: Controls = {
  ...USUAL_CONTROLS,
  roles: () => [NODE_ROLE],
  resize(job, _, pods) {
    mapAt(job, ['spec', 'trainer']).numNodes = pods
    return undefined
  },
  sizes(job) {
    const pods = valueAt(job, ['spec', 'trainer', 'numNodes'])
    return [{role: NODE_ROLE, pods: typeof pods === 'number' ? pods : undefined, path: ['spec', 'trainer']}]
  },
  hostInfixes: () => [`-${NODE_ROLE}`, '-launcher'],
  trainers: () => [['spec', 'trainer']],
  mountPoints: (job) => [{podSpec: ownPatch(job), container: 0}],
}

function ownPatch(job: KubeObject): FieldPath {
  const patches = listAt(mapAt(job, ['spec']), 'runtimePatches')
  const isOwn = (patch: unknown): boolean => valueAt(patch, ['manager']) === PATCH_MANAGER
  const replicatedJobs = [{name: NODE_ROLE, template: {spec: {template: {spec: {containers: [{name: NODE_ROLE}]}}}}}]
  if (!patches.some(isOwn))
    patches.push({manager: PATCH_MANAGER, trainingRuntimeSpec: {template: {spec: {replicatedJobs}}}})
  const jobTemplate = ['trainingRuntimeSpec', 'template', 'spec', 'replicatedJobs', 0, 'template']
  return ['spec', 'runtimePatches', patches.findIndex(isOwn), ...jobTemplate, 'spec', 'template', 'spec']
}
