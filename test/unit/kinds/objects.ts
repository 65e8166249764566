// Small objects for situations that no recording holds.
import type {KubeObject} from '../../../src/kubernetes/objects'
import {assess} from '../../../src/lifecycle/assess'
import {recordedSubjects} from '../../../src/lifecycle/recorded'

// biome-ignore lint/suspicious/noExplicitAny: a test builds any shape, valid or not
export type Loose = any

const START = Date.parse('2026-03-01T10:00:00Z')
let serial = 0

/** Seconds into the story, as a timestamp. */
export const at = (seconds: number) => `${new Date(START + seconds * 1000).toISOString().slice(0, 19)}Z`

export function object(apiVersion: string, kind: string, name: string, rest: Loose = {}, owner?: KubeObject): Loose {
  const ownerReferences = owner && [
    {
      apiVersion: owner.apiVersion,
      kind: owner.kind,
      name: owner.metadata.name,
      uid: owner.metadata.uid,
      controller: true,
    },
  ]
  const metadata = {name, namespace: 'ml', uid: `uid-${++serial}`, creationTimestamp: at(0), ownerReferences}
  return {apiVersion, kind, ...rest, metadata: {...metadata, ...rest.metadata}}
}

export const template = (container = 'main', more: Loose = {}) => ({
  spec: {restartPolicy: 'Never', containers: [{name: container, image: 'trainer', ...more}]},
})

/** `state` is `pending`, `running`, or an exit code. */
export function pod(
  name: string,
  owner: Loose,
  labels: Loose,
  state: string | number = 'running',
  metadata: Loose = {},
) {
  const ended = typeof state === 'number'
  const run = ended
    ? {terminated: {exitCode: state, startedAt: at(5), finishedAt: at(50)}}
    : state === 'running'
      ? {running: {startedAt: at(5)}}
      : {waiting: {reason: 'ContainerCreating'}}
  const status = {
    phase: ended ? (state === 0 ? 'Succeeded' : 'Failed') : state === 'running' ? 'Running' : 'Pending',
    containerStatuses: [{name: 'main', ready: state === 'running', restartCount: 0, state: run}],
  }
  const spec = {...template().spec, nodeName: 'node-1'}
  return object('v1', 'Pod', name, {metadata: {labels, creationTimestamp: at(1), ...metadata}, spec, status}, owner)
}

export function event(about: Loose, reason: string, message: string, seconds = 1, type = 'Warning') {
  const {name, uid} = about.metadata
  const involvedObject = {apiVersion: about.apiVersion, kind: about.kind, name, uid}
  const times = {firstTimestamp: at(seconds), lastTimestamp: at(seconds)}
  return object('v1', 'Event', `event-${serial}`, {involvedObject, type, reason, message, ...times})
}

export const condition = (type: string, seconds = 5, more: Loose = {}) => ({
  type,
  status: 'True',
  lastTransitionTime: at(seconds),
  ...more,
})

export function kubeflowJob(
  kind: string,
  key: string,
  replicas: Record<string, number>,
  status?: Loose,
  spec: Loose = {},
) {
  const roles = Object.entries(replicas).map(([role, count]) => [role, {replicas: count, template: template()}])
  return object('kubeflow.org/v1', kind, 'train', {spec: {[key]: Object.fromEntries(roles), ...spec}, status})
}

export const kubeflowPod = (job: Loose, role: string, index: number, state?: string | number, metadata?: Loose) =>
  pod(
    `train-${role}-${index}`,
    job,
    {
      'training.kubeflow.org/job-name': 'train',
      'training.kubeflow.org/operator-name': `${job.kind.toLowerCase()}-controller`,
      'training.kubeflow.org/replica-type': role,
      'training.kubeflow.org/replica-index': `${index}`,
    },
    state,
    metadata,
  )

export const volcanoJob = (tasks: Loose[], phase?: string, spec: Loose = {}, status: Loose = {}) =>
  object('batch.volcano.sh/v1alpha1', 'Job', 'train', {
    spec: {tasks: tasks.map((task) => ({template: template(), ...task})), ...spec},
    status: phase && {state: {phase, lastTransitionTime: at(5)}, ...status},
  })

export const volcanoPod = (job: Loose, task: string, index: number, state?: string | number, metadata?: Loose) =>
  pod(`train-${task}-${index}`, job, {'volcano.sh/job-name': 'train', 'volcano.sh/task-spec': task}, state, metadata)

export const rayJob = (status?: Loose, spec: Loose = {}, name = 'train') =>
  object('ray.io/v1', 'RayJob', name, {
    spec: {rayClusterSpec: {headGroupSpec: {template: template()}}, ...spec},
    status,
  })

export const rayHead = (cluster: Loose, metadata?: Loose) =>
  pod(
    `${cluster.metadata.name}-head-x7k2p`,
    cluster,
    {'ray.io/cluster': cluster.metadata.name, 'ray.io/node-type': 'head'},
    'running',
    metadata,
  )

export const jobSetPod = (owner: Loose, role: string, index: number, state?: string | number, jobIndex = 0) =>
  pod(
    `train-${role}-${jobIndex}-${index}-x7k2p`,
    owner,
    {
      'jobset.sigs.k8s.io/jobset-name': 'train',
      'jobset.sigs.k8s.io/replicatedjob-name': role,
      'jobset.sigs.k8s.io/job-index': `${jobIndex}`,
      'batch.kubernetes.io/job-completion-index': `${index}`,
    },
    state,
  )

/** Judges the first object, as `describe --from` would that many seconds into the story. */
export function judge(objects: Loose[], seconds = 120) {
  const subject = recordedSubjects(objects).find(({snapshot}) => snapshot.job === objects[0])
  if (!subject) throw new Error('the first object is no job')
  const {report, verdict, situation} = assess(subject.snapshot, subject.kind, START + seconds * 1000)
  const alarms = report.findings.filter(({severity}) => severity !== 'info').map(({code}) => code)
  return {...report, verdict, alarms, situation}
}

/** The same job with its containers named as the operator requires, so that no rule finds it invalid. */
export const wellFormed = (job: Loose, container: string) =>
  JSON.parse(JSON.stringify(job).replaceAll('"main"', JSON.stringify(container)))
