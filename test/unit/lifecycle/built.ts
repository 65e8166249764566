// Situations that one node cannot produce, built by hand. Times are seconds after the job's creation.
import {batchJob} from '../../../src/kinds/batch/adapter'
import {assess} from '../../../src/lifecycle/assess'
import {snapshotOf} from '../../../src/lifecycle/family'
import {ObjectIndex} from '../../../src/lifecycle/object-index'

const START = Date.parse('2026-01-05T10:00:00Z')
export const at = (seconds: number) => new Date(START + seconds * 1000).toISOString()

export const NO_LIMIT = 2147483647
const CONTAINERS = [{name: 'main', image: 'team/train:v2'}]

export function job(ranks: number, {failedAt, reason = 'BackoffLimitExceeded', ...spec}: Record<string, unknown> = {}) {
  const conditions = failedAt
    ? [{type: 'Failed', status: 'True', reason, lastTransitionTime: at(Number(failedAt))}]
    : []
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {name: 'train', namespace: 'ml', uid: 'job', creationTimestamp: at(0)},
    spec: {completions: ranks, parallelism: ranks, template: {spec: {containers: CONTAINERS}}, ...spec},
    status: {startTime: at(0), conditions},
  }
}

export const running = (from = 1) => ({state: {running: {startedAt: at(from)}}})
export const waiting = (reason: string, message = '') => ({state: {waiting: {reason, message}}})
export const exited = (exitCode: number, to: number, {reason = 'Error', from = 1} = {}) => ({
  state: {terminated: {exitCode, reason, startedAt: at(from), finishedAt: at(to)}},
})

export function pod(index: number, main, {metadata = {}, spec = {}, status = {}} = {}) {
  const run = main?.state.terminated
  const phase =
    main?.lastState || main?.state.running ? 'Running' : !run ? 'Pending' : run.exitCode ? 'Failed' : 'Succeeded'
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `train-${index}`,
      namespace: 'ml',
      uid: `pod-${index}`,
      creationTimestamp: at(0),
      annotations: {'batch.kubernetes.io/job-completion-index': String(index)},
      ownerReferences: [{apiVersion: 'batch/v1', kind: 'Job', name: 'train', uid: 'job', controller: true}],
      ...metadata,
    },
    spec: {containers: CONTAINERS, restartPolicy: 'Never', nodeName: main && `gpu-${index}`, ...spec},
    status: {
      phase,
      podIP: `192.0.2.${index}`,
      containerStatuses: main && [{name: 'main', restartCount: 0, ...main}],
      ...status,
    },
  }
}

export function event({kind, metadata: {name, uid}}, reason: string, message: string, time = 5, type = 'Warning') {
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {name: `${name}.${reason}.${time}`, namespace: 'ml'},
    involvedObject: {kind, name, uid, namespace: 'ml'},
    type,
    reason,
    message,
    firstTimestamp: at(time),
    lastTimestamp: at(time),
  }
}

export const log = (time: number, ...lines: string[]) => lines.map((text) => ({time: at(time), text}))

/** The job comes first. `logs` go by pod index, and belong to the run numbered `attempt`. */
export function judge(objects, {now = 600, logs = {}, attempt = 0} = {}) {
  const snapshot = {
    ...snapshotOf(objects[0], batchJob, new ObjectIndex(objects)),
    context: objects.filter(({kind}) => kind === 'Node'),
    logs: Object.fromEntries(Object.entries(logs).map(([index, lines]) => [`pod-${index}/main/${attempt}`, lines])),
    sources: {Pod: 'complete', Event: 'complete', Node: 'complete'},
  }
  const assessment = assess(snapshot, batchJob, START + now * 1000)
  const {findings} = assessment.report
  const alarms = findings.filter(({severity}) => severity !== 'info')
  return {...assessment.report, wants: assessment.wants, cause: findings[0], alarms}
}
