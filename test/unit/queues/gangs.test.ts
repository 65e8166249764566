import {describe, expect, test} from 'vitest'
import type {Json} from '../../support/test-cluster'
import {at, condition, event, GPU, judge, object, ownedBy, pod, queuedJob, template} from './situations'

const VOLCANO = 'scheduling.volcano.sh/v1beta1'
const task = (name: string, replicas: number, more = {}) => ({name, replicas, template: template(4), ...more})
const volcanoJob = (status: Json = {}, spec: Json = {}) =>
  object('batch.volcano.sh/v1alpha1', 'Job', 'train', {
    spec: {queue: 'team', minAvailable: 3, tasks: [task('worker', 3)], ...spec},
    status: {state: {phase: 'Pending', lastTransitionTime: at(0)}, ...status},
  })
const job = volcanoJob()
const group = (phase: string, {owner = job, conditions = [], ...spec}: Json = {}) =>
  object(VOLCANO, 'PodGroup', 'train', {
    metadata: ownedBy(owner),
    spec: {queue: 'team', minMember: 3, minResources: {[GPU]: 12, [`requests.${GPU}`]: 12, 'count/pods': 3}, ...spec},
    status: {phase, conditions},
  })
const queue = (name: string, gpus?: number, status: Json = {}) =>
  object(VOLCANO, 'Queue', name, {spec: {capability: gpus && {[GPU]: gpus}}, status: {state: 'Open', ...status}})
const unplaced = (owner: Json, index: number, message: string, metadata: Json) =>
  pod(owner, `train-worker-${index}`, 'Pending', {
    metadata,
    status: {conditions: [condition('PodScheduled', false, 'Unschedulable', message, 60)]},
  })
const member = {
  annotations: {'scheduling.k8s.io/group-name': 'train', 'volcano.sh/task-spec': 'worker'},
  labels: {'volcano.sh/task-spec': 'worker'},
}

describe('in a Volcano queue', () => {
  test('waiting is healthy, and has the numbers', () => {
    const own = group('Pending')
    const routine = event(own, 'Unschedulable', '0/0 tasks in gang unschedulable', 5, 'Warning')
    expect(judge([job, own, routine, queue('team', 16, {allocated: {[GPU]: 8}})])).toMatchObject({
      phase: 'Queued',
      queue: 'team',
      summary: 'needs 12 GPUs for 3 pods, and queue team is 4 short',
      codes: ['waiting-for-quota'],
    })
  })

  test('with no PodGroup to read, a Pending job with no pods is Queued', () => {
    expect(judge([job])).toMatchObject({phase: 'Queued', alarms: [], summary: expect.stringContaining('12 GPUs')})
  })

  test('with no PodGroup to read, a job that has used a retry was admitted before', () => {
    expect(judge([volcanoJob({retryCount: 1})]).phase).toBe('Pending')
  })

  test.each([
    ['above its capability', [queue('team', 8)], 'quota-never-fits', 'permanent'],
    ['closed', [queue('team', 16, {state: 'Closed'})], 'queue-inactive', 'uncertain'],
    ['missing', [queue('default')], 'queue-not-found', 'permanent'],
    ['absent from a partial dump', [queue('other')], 'waiting-for-quota', 'temporary'],
    [
      'larger than the cluster',
      [object('v1', 'Node', 'gpu-1', {status: {allocatable: {[GPU]: 8}}})],
      'gang-unschedulable',
      'uncertain',
    ],
  ])('%s', (_, context, code, outlook) => {
    expect(judge([job, group('Pending'), ...context])).toMatchObject({phase: 'Queued', cause: {code, outlook}})
  })

  test('a group that drops back to Pending does not put a job with placed pods back in the queue', () => {
    const pods = [0, 1].map((index) => pod(job, `train-worker-${index}`, 'Running', {metadata: member}))
    expect(judge([job, group('Pending'), ...pods])).toMatchObject({phase: 'Pending', admittedAt: at(60)})
  })

  test('an aborted job is not Queued', () => {
    expect(judge([volcanoJob({state: {phase: 'Aborted'}})]).phase).toBe('Suspended')
  })

  test("another operator's job waits there too", () => {
    const pytorch = object('kubeflow.org/v1', 'PyTorchJob', 'train', {
      spec: {pytorchReplicaSpecs: {Worker: {replicas: 3, template: template(4)}}},
      status: {conditions: [condition('Created', true)]},
    })
    expect(judge([pytorch, group('Pending', {owner: pytorch})])).toMatchObject({
      phase: 'Queued',
      codes: ['waiting-for-quota'],
    })
  })
})

describe('a gang that cannot be placed', () => {
  const complaint = condition(
    'Unschedulable',
    true,
    'NotEnoughResources',
    '1/3 tasks in gang unschedulable: pod group is not ready',
    61,
  )
  const pods = [0, 1, 2].map((index) =>
    unplaced(job, index, 'pod group is not ready, 3 Pending, 3 minAvailable', member),
  )

  test('says how much of it fits, once it has lasted', () => {
    const objects = [job, group('Inqueue', {conditions: [complaint]}), ...pods]
    expect(judge(objects, 65).alarms).toEqual([])
    expect(judge(objects)).toMatchObject({
      phase: 'Pending',
      summary: 'its gang of 3 pods (12 GPUs) does not fit: there is room for 2',
      alarms: ['gang-unschedulable'],
    })
  })

  test('is known by its pods alone', () => {
    expect(judge([job, ...pods]).alarms).toEqual(['gang-unschedulable'])
  })

  test('is not claimed for pods that the default scheduler places one by one', () => {
    const loose = unplaced(job, 0, '0/1 nodes are available: 1 Insufficient nvidia.com/gpu.', {})
    loose.spec.schedulerName = 'default-scheduler'
    expect(judge([job, group('Inqueue'), loose]).alarms).toEqual(['unschedulable'])
  })

  test('is permanent when it is larger than the job', () => {
    expect(judge([job, group('Inqueue', {minMember: 5}), ...pods]).cause).toMatchObject({
      code: 'gang-unschedulable',
      outlook: 'permanent',
    })
  })

  test('is permanent when it counts pods that wait for it', () => {
    const staged = volcanoJob({}, {tasks: [task('worker', 2), task('master', 1, {dependsOn: {name: ['worker']}})]})
    expect(judge([staged, group('Inqueue'), ...pods.slice(1)]).cause?.hint).toContain('minAvailable to 2')
    expect(judge([staged, group('Inqueue', {minMember: 2})]).codes).not.toContain('gang-unschedulable')
  })

  test('under the coscheduling plugin, with a group that the user made', () => {
    const metadata = {labels: {'scheduling.x-k8s.io/pod-group': 'ring'}}
    const plain = queuedJob({suspend: false, template: template(8, {}, metadata)}, {labels: {}})
    const ring = object('scheduling.x-k8s.io/v1alpha1', 'PodGroup', 'ring', {
      spec: {minMember: 3},
      status: {phase: 'Pending'},
    })
    const waiting = [0, 1].map((index) =>
      unplaced(plain, index, 'pre-filter pod cannot find enough sibling pods', metadata),
    )
    expect(judge([plain, ring, ...waiting])).toMatchObject({
      phase: 'Pending',
      queue: null,
      cause: {code: 'gang-unschedulable', outlook: 'uncertain', message: expect.stringContaining('gang of 3 pods')},
    })
  })
})
