import {listAt, mapAt, valueAt} from '../../kube/api/fields'
import type {FieldPath, KubeObject} from '../../kube/api/objects'
import {type Controls, replaceCommand, setDeadline, USUAL_CONTROLS} from '../controls'
import {NODE_ROLE} from './adapter'
import {type Runtime, trainingJobsOf} from './planned-pods'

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
  mountPoints(job, _, runtime) {
    const soleCommand = {path: ['spec', 'trainer'], words: commandOf(job, runtime)}
    return ownPatch(job, runtime as Runtime | undefined).map((podSpec) => ({podSpec, container: 0, soleCommand}))
  },
  setCommand(job, words) {
    replaceCommand(mapAt(job, ['spec', 'trainer']), words)
    return true
  },
  limitTime: setDeadline,
  mountField: {path: ['spec', 'runtimePatches'], since: 'Kubeflow Trainer 2.2'},
}

function commandOf(job: KubeObject, runtime?: KubeObject): string[] {
  const jobs = runtime ? trainingJobsOf(runtime as Runtime) : []
  const containers = jobs.flatMap(({template}) => template?.spec?.template?.spec?.containers ?? [])
  const command =
    valueAt(job, ['spec', 'trainer', 'command']) ?? containers.find(({name}) => name === NODE_ROLE)?.command
  return Array.isArray(command) ? command : []
}

/** The pod specs of trainctl's patch. Trainer refuses one for a job that the runtime lacks, such as a launcher. */
function ownPatch(job: KubeObject, runtime: Runtime | undefined): FieldPath[] {
  const patches = listAt(mapAt(job, ['spec']), 'runtimePatches')
  const isOwn = (patch: unknown): boolean => valueAt(patch, ['manager']) === PATCH_MANAGER
  if (!patches.some(isOwn)) patches.push({manager: PATCH_MANAGER})
  const set = ['spec', 'runtimePatches', patches.findIndex(isOwn), 'trainingRuntimeSpec', 'template', 'spec']
  const patched = listAt(mapAt(job, set), 'replicatedJobs')
  const known = runtime ? trainingJobsOf(runtime).map(({name}) => name) : []
  for (const name of known.length + patched.length > 0 ? known : [NODE_ROLE])
    if (!patched.some((each) => valueAt(each, ['name']) === name))
      patched.push({name, template: {spec: {template: {spec: {containers: [{name: NODE_ROLE}]}}}}})
  return patched.map((_, place) => [...set, 'replicatedJobs', place, 'template', 'spec', 'template', 'spec'])
}
