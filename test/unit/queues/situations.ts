// Objects for named situations. Every time is in seconds after the job's creation.
import type {KubeObject} from '../../../src/kubernetes/objects'
import {assess} from '../../../src/lifecycle/assess'
import {recordedSubjects} from '../../../src/lifecycle/recorded'
import type {Json} from '../../support/test-cluster'

export const GPU = 'nvidia.com/gpu'
export const K = 'kueue.x-k8s.io/'
const START = Date.parse('2026-01-05T10:00:00Z')

export const at = (seconds: number) => new Date(START + seconds * 1000).toISOString().replace('.000', '')

export function object(apiVersion: string, kind: string, name: string, {metadata, ...rest}: Json = {}): Json {
  const uid = `${kind}-${name}`
  return {apiVersion, kind, metadata: {name, namespace: 'ml', uid, creationTimestamp: at(0), ...metadata}, ...rest}
}

export function ownedBy({apiVersion, kind, metadata: {name, uid}}: Json) {
  return {ownerReferences: [{apiVersion, kind, name, uid, controller: true}]}
}

export function condition(type: string, status: boolean, reason = type, message = '', time = 1) {
  return {type, status: status ? 'True' : 'False', reason, message, lastTransitionTime: at(time)}
}

export function template(gpus = 8, spec: Json = {}, metadata: Json = {}): Json {
  return {metadata, spec: {containers: [{name: 'main', image: 'train', resources: {limits: {[GPU]: gpus}}}], ...spec}}
}

/** Two pods of 8 GPUs for queue `research`, still suspended. */
export function queuedJob(spec: Json = {}, metadata: Json = {}, name = 'train'): Json {
  return object('batch/v1', 'Job', name, {
    metadata: {labels: {[`${K}queue-name`]: 'research'}, ...metadata},
    spec: {suspend: true, parallelism: 2, completions: 2, template: template(), ...spec},
  })
}

export function workload(job: Json, conditions: Json[] = [], {spec, status, metadata}: Json = {}): Json {
  return object(`${K}v1beta2`, 'Workload', `job-${job.metadata.name}-1a2b3`, {
    metadata: {...ownedBy(job), namespace: job.metadata.namespace, ...metadata},
    spec: {queueName: 'research', podSets: [{name: 'main', count: 2, template: template()}], ...spec},
    status: {conditions, ...status},
  })
}

export const pending = (message: string, reason = 'Pending') => condition('QuotaReserved', false, reason, message)
export const refused = (...clauses: string[]) =>
  pending(`couldn't assign flavors to pod set main: ${clauses.join(', ')}`)
export const short = (flavor = 'h100', missing = 8, resource = GPU) =>
  `insufficient unused quota for ${resource} in flavor ${flavor}, ${missing} more needed`
export const admitted = (time = 60) =>
  ['QuotaReserved', 'Admitted'].map((type) => condition(type, true, type, '', time))

export function localQueue(name = 'research', spec: Json = {}): Json {
  return object(`${K}v1beta2`, 'LocalQueue', name, {spec: {clusterQueue: 'shared', ...spec}})
}

export function quotas(gpus: Json) {
  const resources = [{name: GPU, ...(typeof gpus === 'number' ? {nominalQuota: gpus} : gpus)}]
  return {resourceGroups: [{flavors: [{name: 'h100', resources}]}]}
}

export function clusterQueue(gpus: Json, spec: Json = {}, inUse = 0, name = 'shared'): Json {
  return object(`${K}v1beta2`, 'ClusterQueue', name, {
    metadata: {namespace: undefined},
    spec: {...quotas(gpus), ...spec},
    status: {flavorsReservation: [{name: 'h100', resources: [{name: GPU, total: inUse}]}]},
  })
}

export function event(about: Json, reason: string, message: string, time = 1, type = 'Normal'): Json {
  const {kind, metadata} = about
  const involvedObject = {kind, name: metadata.name, uid: metadata.uid}
  return object('v1', 'Event', `${metadata.name}.${time}`, {
    involvedObject,
    type,
    reason,
    message,
    lastTimestamp: at(time),
  })
}

export function pod(job: Json, name: string, phase: string, {metadata, spec, status, endedAt = 100}: Json = {}): Json {
  const state =
    phase === 'Running'
      ? {running: {startedAt: at(61)}}
      : {terminated: {exitCode: phase === 'Failed' ? 1 : 0, startedAt: at(61), finishedAt: at(endedAt)}}
  const placed = phase !== 'Pending'
  return object('v1', 'Pod', name, {
    metadata: {...ownedBy(job), creationTimestamp: at(60), ...metadata},
    spec: {...template().spec, ...(placed && {nodeName: 'gpu-1'}), ...spec},
    status: {phase, ...(placed && {containerStatuses: [{name: 'main', restartCount: 0, state}]}), ...status},
  })
}

/** The first job among the objects, as a dump of them shows it. `more` adds what only a live cluster can tell. */
export function subjectOf(objects: KubeObject[], more: Json = {}) {
  const [subject] = recordedSubjects(objects)
  if (!subject) throw new Error('No job among the objects')
  const {kind, snapshot} = subject
  return {kind, snapshot: {...snapshot, ...more, sources: {...snapshot.sources, ...more.sources}}}
}

export function judge(objects: KubeObject[], seconds = 600, more: Json = {}) {
  const {kind, snapshot} = subjectOf(objects, more)
  const {report, wants} = assess(snapshot, kind, START + seconds * 1000)
  return {
    ...report,
    wants,
    cause: report.findings[0],
    codes: report.findings.map(({code}) => code),
    alarms: report.findings.filter(({severity}) => severity !== 'info').map(({code}) => code),
  }
}
