import type {JobKind} from '../job-kind'
import {batchControls, jobSetControls, trainJobControls} from './batch-controls'
import type {Controls} from './controls'
import {kubeflowControls} from './kubeflow-controls'
import {rayControls} from './ray-controls'
import {volcanoControls} from './volcano-controls'

const BY_GROUP: Record<string, Controls> = {
  'kubeflow.org': kubeflowControls,
  'trainer.kubeflow.org': trainJobControls,
  'jobset.x-k8s.io': jobSetControls,
  'batch.volcano.sh': volcanoControls,
  'ray.io': rayControls,
}

export function controlsOf({group}: JobKind): Controls {
  return BY_GROUP[group] ?? batchControls
}
