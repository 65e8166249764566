// A finding names what holds the job, and its hint follows from that.
import {describe, expect, test} from 'vitest'
import {job, jobPod} from '../kit/batch'
import {judge} from '../kit/judge'
import {at, condition, event, exited, type Loose, log, object, pod, running, template, waiting} from '../kit/objects'

describe('a workflow with no pod at work', () => {
  const flow = (status: Loose) => object('argoproj.io/v1alpha1', 'Workflow', 'etl', {spec: {}, status})
  const withStep = (nodes: Loose = {}) => {
    const workflow = flow({phase: 'Running', startedAt: at(0), nodes})
    const metadata = {annotations: {'workflows.argoproj.io/node-name': 'etl[0].load'}}
    return [workflow, pod(workflow, 'etl-load-1', exited(0, 100), {metadata})]
  }

  test('is overdue ten minutes after its last step', () => {
    expect(judge(withStep(), {now: 650}).alarms).toEqual([])
    const {alarms, summary} = judge(withStep(), {now: 750})
    expect(alarms).toEqual(['status-contradicts-pods'])
    expect(summary).toContain('all its pods have ended')
  })

  test.each([
    ['waits for approval', {type: 'Suspend', phase: 'Running'}],
    ['says what it waits for', {type: 'Pod', message: 'Waiting for ml/Mutex/db lock. Lock status: 0/1'}],
    ['has just ended a step whose pod is gone', {type: 'Pod', finishedAt: at(8900)}],
  ])('is quiet while it %s', (_, node) => {
    expect(judge(withStep({step: node}), {now: 9000}).alarms).toEqual([])
  })

  test('has not been touched while its status holds only nulls', () => {
    expect(judge([flow({startedAt: null})]).summary).toContain('no controller has acted on it')
  })
})

describe('a trial whose Job has finished', () => {
  const trialWith = (...conditions: Loose[]) => {
    const trial = object('kubeflow.org/v1beta1', 'Trial', 'lr', {spec: {}, status: {conditions}})
    const spec = {template: template()}
    const status = {startTime: at(0), succeeded: 1, conditions: [condition('Complete', 101)]}
    const inner = object('batch/v1', 'Job', 'lr', {spec, status}, trial)
    return [trial, inner, pod(inner, 'lr-a', exited(0, 100))]
  }

  test("gets its declaration's advice when it fails", () => {
    const {cause} = judge(trialWith(condition('MetricsUnavailable', 102)))
    expect(cause?.message).toContain('No pod shows a failure')
    expect(cause?.hint).toContain('objectiveMetricName')
  })

  test('is overdue when it gets no verdict', () => {
    expect(judge(trialWith(condition('Running')), {now: 110}).alarms).toEqual([])
    expect(judge(trialWith(condition('Running'))).alarms).toEqual(['status-contradicts-pods'])
  })
})

test.each([
  ['FailedMount', 'MountVolume.SetUp failed for volume "d" : mount failed: exit status 32', 'describe pvc corpus'],
  ['FailedMount', 'driver name a.example.com not found in the list of registered CSI drivers', 'describe node gpu-0'],
  ['FailedCreatePodSandBox', 'failed to assign an IP address to container', 'network plugin'],
  ['Unheard', 'the loom is jammed', 'describe pod train-0'],
])('%s, saying "%s", gets a hint', (reason, message, hint) => {
  const volumes = [{name: 'd', persistentVolumeClaim: {claimName: 'corpus'}}]
  const held = jobPod(0, waiting('ContainerCreating'), {spec: {volumes}})
  expect(judge([job(1), held, event(held, reason, message)]).cause?.hint).toContain(hint)
})

test('the hint on a failed mount names a claim that was made for the pod', () => {
  const held = jobPod(0, waiting('ContainerCreating'), {spec: {volumes: [{name: 'scratch', ephemeral: {}}]}})
  const refusal = event(held, 'FailedMount', 'MountVolume.SetUp failed for volume "scratch" : mount failed')
  expect(judge([job(1), held, refusal]).cause?.hint).toContain('describe pvc train-0-scratch')
})

test.each([
  [1, "The job's own ranks fill"],
  [2, 'once other pods there end'],
])('with %i nodes that take one rank each, the second rank is told "%s"', (count, advice) => {
  const spec = template({resources: {limits: {'nvidia.com/gpu': '4'}}}).spec
  const nodes = Array.from({length: count}, (_, place) =>
    object('v1', 'Node', `gpu-${place}`, {
      metadata: {namespace: undefined},
      status: {allocatable: {'nvidia.com/gpu': '6'}, conditions: [condition('Ready')]},
    }),
  )
  const message = `0/${count} nodes are available: ${count} Insufficient nvidia.com/gpu.`
  const conditions = [condition('PodScheduled', 1, {status: 'False', reason: 'Unschedulable', message})]
  const pods = [jobPod(0, running(), {spec}), jobPod(1, undefined, {spec, status: {conditions}})]
  expect(judge([job(2), ...pods, ...nodes]).cause?.hint).toContain(advice)
})

test('a pod that will not go leads only while nothing has taken its place', () => {
  const stuck = jobPod(0, running(), {metadata: {deletionTimestamp: at(200)}})
  const objects = [job(1, {podReplacementPolicy: 'Failed'}), stuck]
  expect(judge(objects).summary).toContain('it cannot start again while worker-0 is stuck terminating')
  const heir = jobPod(0, running(180), {metadata: {uid: 'heir', name: 'train-0-b', creationTimestamp: at(175)}})
  expect(judge([...objects, heir]).summary).not.toContain('cannot start again')
})

describe('a failed rank', () => {
  const failed = (lines: string[]) =>
    judge([job(1, {failedAt: 60}), jobPod(0, exited(1, 50))], {logs: {0: log(49, ...lines)}}).cause

  test('that ran mpirun names the pod whose process was killed', () => {
    const line = 'mpirun noticed that process rank 3 with PID 71 on node sim-worker-2.sim exited on signal 9 (Killed).'
    const cause = failed(['reading mesh', 'partitioning', 'solving', '-----', line, '-----'])
    expect(cause?.message).toContain('lost rank 3 on sim-worker-2 to SIGKILL')
    expect(cause?.excerpt).toEqual(['solving', line])
  })

  test('that printed nothing is not sent to its log', () => {
    expect(failed([])?.hint).toContain('It printed nothing')
    expect(failed([])?.hint).not.toContain('trainctl logs')
  })
})

describe('an owner of jobs', () => {
  const jobUnder = (owner: Loose, status: Loose) =>
    object('batch/v1', 'Job', 'fit', {spec: {template: template()}, status: {startTime: at(0), ...status}}, owner)

  test('that ran out of time leads with why its job never started', () => {
    const status = {phase: 'Failed', message: 'Step exceeded its deadline', finishedAt: at(500)}
    const flow = object('argoproj.io/v1alpha1', 'Workflow', 'etl', {spec: {}, status})
    const inner = jobUnder(flow, {active: 1})
    const refusal = {status: 'False', reason: 'Unschedulable', message: '0/2 nodes are available: 2 Too many pods.'}
    const unplaced = pod(inner, 'fit-a', undefined, {status: {conditions: [condition('PodScheduled', 1, refusal)]}})
    expect(judge([flow, inner, unplaced]).summary).toContain('job/fit never started: no node takes')
  })

  test('is not called Restarting once its job has failed', () => {
    const trial = object('kubeflow.org/v1beta1', 'Trial', 'lr', {
      spec: {},
      status: {conditions: [condition('Running')]},
    })
    const inner = jobUnder(trial, {failed: 1, conditions: [condition('Failed', 51, {reason: 'BackoffLimitExceeded'})]})
    const {phase, summary, findings} = judge([trial, inner, pod(inner, 'fit-a', exited(2, 50))])
    expect(phase).toBe('Running')
    expect(summary).toContain('job/fit has failed')
    expect(findings.flatMap(({outlook}) => outlook ?? [])).toEqual([])
  })
})

test.each([
  [200, 'Succeeded'],
  [95, 'Failed'],
])('a pod that exited 0 at 100s, and that the kubelet rejected at %is, leaves its job %s', (seconds, phase) => {
  const done = {...job(1), status: {startTime: at(0), succeeded: 1, conditions: [condition('Complete', 101)]}}
  const status = {phase: 'Failed', reason: 'OutOfcpu', message: 'Pod was rejected: Node had too little cpu'}
  const rejected = jobPod(0, exited(0, 100, {reason: 'Completed'}), {status})
  const report = judge([done, rejected, event(rejected, 'OutOfcpu', 'Node had too little cpu', seconds)])
  expect([report.phase, report.alarms.length > 0]).toEqual([phase, phase === 'Failed'])
})

test('a job that outlives its deadline is overdue after a minute', () => {
  const objects = [job(1, {activeDeadlineSeconds: 300}), jobPod(0, running())]
  expect(judge(objects, {now: 350}).alarms).toEqual([])
  expect(judge(objects, {now: 370}).summary).toContain('it is past its deadline')
})

test.each<[string, Loose, Loose, number, string]>([
  ['is on the host network', running(), {hostNetwork: true}, 500, 'ClusterFirstWithHostNet'],
  ['has a peer that has not started', waiting('ContainerCreating'), {}, 50, 'once worker-0 can start'],
  ['has a peer that has just started', running(), {}, 20, 'a later try should get through'],
  ['has a peer that has long run', running(), {}, 500, "the cluster's DNS"],
])("a rank that cannot resolve its peer's name, and %s", (_, peer, spec, seconds, hint) => {
  const lastState = exited(1, seconds, {from: seconds - 2}).state
  const looping = jobPod(1, {...waiting('CrashLoopBackOff'), restartCount: 3, lastState}, {spec})
  const logs = {1: log(seconds, 'ssh: Could not resolve hostname train-0.train: Name or service not known')}
  const {findings} = judge([job(2), jobPod(0, peer), looping], {now: seconds + 5, logs, attempt: 3})
  expect(findings.find(({code}) => code === 'crash-loop')?.hint).toContain(hint)
})

test.each([
  ['main', 'Correct the name'],
  ['mesh-init', 'its operator or a webhook adds it'],
])('a missing image of container %s', (name, hint) => {
  const containerStatuses = [{name, restartCount: 0, ...waiting('ErrImagePull', 'manifest unknown')}]
  const spec = {containers: [...template().spec.containers, {name: 'mesh-init', image: 'mesh:1'}]}
  const held = jobPod(0, waiting('ContainerCreating'), {spec, status: {containerStatuses}})
  expect(judge([job(1), held]).cause?.hint).toContain(hint)
})

test("a Go program's error is quoted without its fields, and its culprit gives the hint", () => {
  const said = String.raw`User \"system:serviceaccount:ml:etl\" cannot list resource \"pods\"`
  const logs = {0: log(49, `time="2026-01-05T10:00:49Z" level=error msg="sync error: ${said}"`)}
  const {summary, cause} = judge([job(1, {failedAt: 60}), jobPod(0, exited(1, 50))], {logs})
  expect(summary).toContain('exited 1: sync error: User "system:serviceaccount:ml:etl" cannot list')
  expect(cause?.hint).toContain('Have that right given')
})
