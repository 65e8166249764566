import {describe, expect, test} from 'vitest'
import {assess} from '../../../../src/diagnose/assess'
import {HAND_OVERS} from '../../../../src/diagnose/handover/table'
import {RAY_HAND_OVERS} from '../../../../src/kinds/ray/hand-overs'
import {job, jobPod} from '../../kit/batch'
import {judge, subjectOf} from '../../kit/judge'
import {kubeflowJob, kubeflowPod, labelledPod, rayJob, volcanoJob, volcanoPod} from '../../kit/kinds'
import {at, condition, event, exited, type Loose, object, pod, running, waiting} from '../../kit/objects'
import {admitted, admittedPod, clusterQueue, K, localQueue, queuedJob, refused, short, workload} from '../../kit/queues'

const sources = {Pod: 'complete', Event: 'complete'}
const queued = queuedJob()
const started = queuedJob({suspend: false})
const evicted = condition('Evicted', 100, {reason: 'PodsReadyTimeout', message: 'Exceeded the PodsReady timeout'})
const released = condition('QuotaReserved', 100, {status: 'False', reason: 'Pending', message: evicted.message})
const backOff = {status: {requeueState: {count: 1, requeueAt: at(160)}}}
const reserved = (check: Loose) =>
  workload(queued, [condition('QuotaReserved', 100)], {status: {admissionChecks: [{name: 'nodes', ...check}]}})
const counting = (pendingWorkloads: number) => ({...clusterQueue(16), status: {pendingWorkloads}})
const deleted = (finalizer: string) => ({
  ...job(1),
  metadata: {...job(1).metadata, deletionTimestamp: at(100), finalizers: [finalizer]},
})

const unplaced = (spec: Loose = {}) =>
  jobPod(0, undefined, {
    spec,
    status: {conditions: [condition('PodScheduled', 1, {status: 'False', message: '0/3 nodes are available.'})]},
  })
const claimer = unplaced({volumes: [{name: 'data', persistentVolumeClaim: {claimName: 'data'}}]})
const claim = object('v1', 'PersistentVolumeClaim', 'data', {
  metadata: {annotations: {'volume.kubernetes.io/storage-provisioner': 'csi.example.com'}},
  status: {phase: 'Pending'},
})
const asked = event(claim, 'ExternalProvisioning', 'Waiting for a volume to be created', 10, 'Normal')
const by = (component: string, said: Loose) => ({...said, source: {component}})
const nominated = by(
  'karpenter',
  event(unplaced(), 'Nominated', 'Pod should schedule on: nodeclaim/gpu-x7', 10, 'Normal'),
)
const creating = jobPod(0, waiting('ContainerCreating'))

function mpi(...states: [string, number | string][]) {
  const made = kubeflowJob(
    'MPIJob',
    'mpiReplicaSpecs',
    {Launcher: 1, Worker: 1},
    {conditions: [condition('Created', 0), condition('Running', 5)]},
  )
  return [made, ...states.map(([role, state]) => kubeflowPod(made, role, 0, state))]
}

function ray(status: Loose, {headAt = 5, submitter, spec}: Loose = {}) {
  const made = rayJob(
    {jobDeploymentStatus: 'Running', rayClusterName: 'train-abcde', startTime: at(0), ...status},
    spec,
  )
  const cluster = object('ray.io/v1', 'RayCluster', 'train-abcde', {}, made)
  const labels = {'ray.io/cluster': 'train-abcde', 'ray.io/node-type': 'head'}
  const head = pod(cluster, 'train-abcde-head-x7k2p', running(headAt), {
    metadata: {labels, creationTimestamp: at(headAt)},
    status: {conditions: [condition('Ready', headAt)]},
  })
  const conditions = submitter === 0 ? [condition('Complete', 50)] : []
  const submitting = object('batch/v1', 'Job', 'train', {status: {conditions}}, made)
  const submitters =
    submitter === undefined
      ? []
      : [submitting, labelledPod('train-k2p7x', submitting, {'job-name': 'train'}, submitter)]
  return headAt === null ? [made] : [made, cluster, head, ...submitters]
}
const driver = {jobStatus: 'RUNNING', rayJobInfo: {startTime: at(20)}}

// biome-ignore format: one row per state
const STATES: [name: string, objects: Loose[], dueAt: number, words: RegExp][] = [
  ['a Workload that nothing is ahead of', [queued, workload(queued), localQueue(), counting(1)], 120, /Kueue has not looked at it/],
  ['a check that says nothing', [queued, reserved({state: 'Pending'})], 700, /controller of admission check nodes has not acted/],
  ['checks that are all ready', [queued, reserved({state: 'Ready'})], 220, /Kueue has not admitted it/],
  ['a gate after admission', [started, workload(started, admitted()), admittedPod(started, 'a', undefined, {spec: {schedulingGates: [{name: `${K}admission`}]}})], 180, /still holds worker/],
  ['an eviction that keeps its quota', [queued, workload(queued, [...admitted(), evicted], backOff)], 220, /neither freed its quota.*Kueue has not acted for 2m, since 10:01:40\. It usually .* within 10s/],
  ['an eviction that stops nothing', [started, workload(started, [...admitted(), evicted])], 220, /has not stopped it/],
  ['a requeue time', [queued, workload(queued, [released, evicted], backOff)], 280, /not put it back in queue research, which was due at 10:02:40/],
  ['pods of an evicted job', [queued, workload(queued, [...admitted(), evicted]), admittedPod(queued, 'a', running(70))], 220, /its controller has not stopped worker/],
  ['a finalizer', [deleted('example.com/audit')], 220, /owner of finalizer example.com\/audit has not acted/],
  ['a foreground deletion', [deleted('foregroundDeletion')], 220, /garbage collector has not acted/],
  ['a failed pod with retries left', [job(2), jobPod(0, exited(1, 100)), jobPod(1, running())], 520, /lacks 1 worker pod/],
  ['a failed pod with none', [job(1, {backoffLimit: 0}), jobPod(0, exited(1, 100))], 400, /no retry left/],
  ['a launcher that has finished', mpi(['launcher', 0], ['worker', 'running']), 80, /launcher-0 finished/],
  ['a claim', [job(1), claimer, claim, asked], 190, /provisioner csi.example.com has not acted/i],
  ['a promised node', [job(1), unplaced(), nominated], 1210, /nodeclaim\/gpu-x7.*karpenter has not acted/],
  ['a new pod', [job(1), jobPod(0)], 45, /The scheduler has not acted for 45s/],
  ['a pod for another scheduler', [job(1), jobPod(0, undefined, {spec: {schedulerName: 'kai'}})], 15, /scheduler kai has neither placed/],
  ['a bound pod', [job(1), jobPod(0, undefined, {spec: {nodeName: 'gpu-3'}})], 120, /kubelet of node gpu-3 has not acted/],
  ['a pull', [job(1), creating, event(creating, 'Pulling', 'Pulling image "team/train:v2"', 10, 'Normal')], 1810, /not finished pulling/],
  ['a container that is never made', [job(1), creating], 900, /has not started worker-0/],
  ['a pod whose containers have exited', [job(1), jobPod(0, exited(0, 100), {status: {phase: 'Running'}})], 220, /has not ended worker-0/],
  ['a RayJob with no cluster', ray({jobDeploymentStatus: 'Initializing'}, {headAt: null}), 120, /no pod of its Ray cluster/],
  ['a ready Ray cluster', ray({jobDeploymentStatus: 'Initializing'}), 125, /still says Initializing/],
  ['a submitter with no driver', ray({}, {submitter: 'running'}), 365, /knows of no driver/],
  ['a pending driver', ray({...driver, jobStatus: 'PENDING'}, {submitter: 'running'}), 1220, /Ray has not started the driver/],
  ['a submitter that has ended', ray(driver, {submitter: 0}), 170, /submitter has ended.*KubeRay has not acted/],
  ['a new Ray head', ray(driver, {headAt: 100, submitter: 'running'}), 460, /head started anew at 10:01:40/],
  ['a driver that has ended', ray({jobStatus: 'SUCCEEDED', rayJobInfo: {endTime: at(100)}}, {submitter: 'running'}), 460, /driver is SUCCEEDED/],
]

const overdueIn = (objects: Loose[], now: number) =>
  judge(objects, {now, sources, context: objects}).findings.filter(({message}) => / has not acted for /.test(message))

test.each(STATES)('%s is overdue at its limit, and not before', (_, objects, dueAt, words) => {
  expect(overdueIn(objects, dueAt - 1)).toEqual([])
  expect(overdueIn(objects, dueAt)).toMatchObject([{severity: 'warning', message: expect.stringMatching(words)}])
})

test.each(STATES.filter(([name]) => name !== 'a failed pod with none'))(
  'silence after %s never ends a wait',
  (_, objects) => {
    expect(overdueIn(objects, 1e6).map(({outlook}) => outlook)).toEqual(['uncertain'])
  },
)

test('every limit is past the usual time', () => {
  for (const {usualSeconds, limitSeconds} of [...HAND_OVERS, ...RAY_HAND_OVERS])
    expect(limitSeconds).toBeGreaterThan(usualSeconds)
})

// biome-ignore format: one row per state
test.each([
  ['a job behind others', [queued, workload(queued), localQueue(), counting(5)]],
  ['a check that says what it waits for', [queued, reserved({state: 'Pending', message: 'Waiting for resources'})]],
  ['a job that waits in other clusters', [queued, reserved({name: 'multikueue', state: 'Pending'})]],
  ['a job that is back in its queue', [queued, workload(queued, [refused(short()), evicted], backOff)]],
  ['a provisioner at work', [job(1), claimer, claim, asked, event(claim, 'Provisioning', 'External provisioner is provisioning', 11, 'Normal')]],
  ['a promise that is taken back', [job(1), unplaced(), nominated, by('karpenter', event(unplaced(), 'FailedScheduling', 'no instance type', 20))]],
  ['a kubelet that gives a reason', [job(1), creating, event(creating, 'FailedMount', 'timed out')]],
  ['a long run', [job(2), jobPod(0, running()), jobPod(1, exited(0, 100))]],
  ['a long Ray driver', ray(driver, {submitter: 'running'})],
  ['a Ray head that keeps its state', ray(driver, {headAt: 100, submitter: 'running', spec: {rayClusterSpec: {headGroupSpec: {}, gcsFaultToleranceOptions: {}}}})],
  ['a submitter that does not wait', ray(driver, {submitter: 0, spec: {submitterPodTemplate: {spec: {containers: [{name: 'main', args: ['ray job submit --no-wait']}]}}}})],
])('nobody is overdue for %s', (_, objects) => {
  expect(overdueIn(objects, 1e6)).toEqual([])
})

describe('a Ray head that is replaced after the submitter has ended', () => {
  test('has lost the driver for good', () => {
    const report = judge(ray({jobStatus: 'RUNNING'}, {headAt: 55, submitter: 0}), {sources})
    expect(report.summary).toMatch(/head was replaced and the driver is gone/)
    expect(report.cause.outlook).toBe('permanent')
  })

  test('may be made good by another attempt', () => {
    const objects = ray({jobStatus: 'RUNNING'}, {headAt: 55, submitter: 0, spec: {backoffLimit: 1}})
    expect(judge(objects, {sources}).cause.outlook).toBe('uncertain')
  })
})

test('a Ray head that never served is no fault of the program', () => {
  const objects = ray({jobDeploymentStatus: 'Failed', reason: 'SubmissionFailed', endTime: at(60)}, {submitter: 1})
  objects[2].status.conditions = [condition('Ready', 8, {status: 'False'})]
  expect(judge(objects, {sources})).toMatchObject({
    failure: 'unknown',
    summary: expect.stringMatching(/head was not ready/),
  })
})

test('Volcano is not blamed for waiting on helpers that no policy stops', () => {
  const judged = (policies: Loose[]) => {
    const made = volcanoJob(
      [
        {name: 'worker', replicas: 1, policies},
        {name: 'ps', replicas: 1},
      ],
      'Running',
    )
    return judge([made, volcanoPod(made, 'worker', 0, 0), volcanoPod(made, 'ps', 0)], {sources}).alarming
  }
  expect(judged([])).toMatchObject([
    {message: expect.stringMatching(/no policy/), hint: expect.stringMatching(/CompleteJob/)},
  ])
  expect(judged([{event: 'TaskCompleted', action: 'CompleteJob'}])).toMatchObject([
    {message: expect.stringMatching(/has not acted/)},
  ])
})

test('names all the failed ranks that a restarting job has not replaced', () => {
  const made = volcanoJob([{name: 'worker', replicas: 2}], 'Restarting')
  const {kind, snapshot} = subjectOf([made, volcanoPod(made, 'worker', 0, 1), volcanoPod(made, 'worker', 1, 1)])
  const headlines = assess(snapshot, kind, Date.parse(at(600))).diagnoses.map(({headline}) => headline)
  expect(headlines).toContain('it is called Restarting, and worker-0 and worker-1 have not been replaced')
})
