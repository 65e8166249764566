import {describe, expect, test} from 'vitest'
import {GATE} from '../../../../src/kinds/interactive'
import {SETUP_LABEL} from '../../../../src/kinds/setup-prefix'
import {job, jobPod, NO_LIMIT} from '../../kit/batch'
import {judge} from '../../kit/judge'
import {at, event, exited, log, running, waiting} from '../../kit/objects'

const LOST = 'RuntimeError: Connection closed by peer [192.0.2.9]:4410'
const TIMEOUT =
  '[rank0]:[E105 10:01:40.1 ProcessGroupNCCL.cpp:616] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)'
const failed = (ranks: number) => job(ranks, {failedAt: 100})
const deletedAt = (time: number) => ({metadata: {deletionTimestamp: at(time + 30), deletionGracePeriodSeconds: 30}})

describe('the rank that failed first', () => {
  const lastToExit = [failed(3), jobPod(0, exited(1, 100)), jobPod(1, exited(1, 100)), jobPod(2, exited(1, 108))]

  test.each([
    ['torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB', 'ran out of GPU memory', 'workload'],
    [
      'ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).',
      'ran out of shared memory',
      'workload',
    ],
    ['RuntimeError: CUDA error: uncorrectable ECC error encountered', 'hit a GPU hardware fault', 'infrastructure'],
    ['[rank2]: AssertionError', 'exited 1: AssertionError', 'workload'],
    ['requests.exceptions.ConnectionError: Connection reset by peer', 'exited 1: requests', 'unknown'],
    ['shard 7 is corrupt', 'exited 1', 'workload'],
  ])('is found by its log although it exits last: %s', (line, words, failure) => {
    const report = judge(lastToExit, {logs: {0: log(99.5, LOST), 1: log(99.6, TIMEOUT), 2: log(99.4, 'step 9', line)}})
    expect(report.summary).toContain(`worker-2 ${words}`)
    expect(report.failure).toBe(failure)
    expect(report.alarming).toHaveLength(2)
    expect(report.cause).toMatchObject({code: 'container-failed', pod: 'train-2'})
    expect(report.cause.excerpt.join('\n')).toContain(line.replace('[rank2]: ', ''))
  })

  test('is not a rank that got over an earlier error', () => {
    const survivor = [...log(20, 'OSError: cache miss'), ...log(30, 'step 1', 'step 2', 'step 3'), ...log(99.5, LOST)]
    const logs = {0: survivor, 1: log(99.6, LOST), 2: log(99.4, 'ValueError: loss is NaN')}
    expect(judge(lastToExit, {logs}).cause.pod).toBe('train-2')
  })

  test('is quoted at its error, however much follows', () => {
    const farewell = Array.from({length: 60}, (_, file) => `uploading file ${file}`)
    const logs = {0: log(99.5, LOST), 1: log(99.5, LOST), 2: log(99.4, 'ValueError: loss is NaN', ...farewell)}
    expect(judge(lastToExit, {logs}).cause.excerpt).toContain('ValueError: loss is NaN')
  })

  test('is the earlier by log time when two fail by themselves in one second', () => {
    const logs = {0: log(99.8, 'KeyError: 3'), 1: log(99.2, 'ValueError: loss is NaN'), 2: log(99.9, LOST)}
    expect(judge(lastToExit, {logs}).cause.pod).toBe('train-1')
  })

  test('is not made up when all blame a peer', () => {
    const {cause, failure} = judge(lastToExit, {logs: {0: log(99, TIMEOUT), 1: log(99, TIMEOUT), 2: log(99, TIMEOUT)}})
    expect(cause.message).toContain('does not single out a rank')
    expect(failure).toBe('unknown')
  })

  test('is not made up when they exit together and leave no logs', () => {
    const {alarming} = judge([failed(2), jobPod(0, exited(1, 100)), jobPod(1, exited(1, 100))])
    expect(alarming).toMatchObject([{message: expect.stringContaining('does not single out')}])
  })

  test('is the one out of memory, with no logs and a later exit', () => {
    const {cause} = judge([failed(2), jobPod(0, exited(1, 100)), jobPod(1, exited(137, 102, {reason: 'OOMKilled'}))])
    expect(cause).toMatchObject({code: 'oom-killed', pod: 'train-1'})
  })

  test('is not one that the controller stopped afterwards', () => {
    const {alarming} = judge([failed(2), jobPod(0, exited(137, 100), deletedAt(100)), jobPod(1, exited(1, 100))], {
      now: 105,
    })
    expect(alarming).toMatchObject([{code: 'container-failed', pod: 'train-1'}])
  })

  test('is not one that was killed once the job had failed', () => {
    const {alarming} = judge([failed(2), jobPod(0, exited(137, 102)), jobPod(1, exited(1, 99))])
    expect(alarming).toMatchObject([{pod: 'train-1'}])
  })

  test('is one of the last attempt', () => {
    const again = jobPod(0, running(80), {metadata: {name: 'train-0-again', uid: 'again', creationTimestamp: at(79)}})
    const first = jobPod(0, exited(137, 60, {reason: 'OOMKilled'}))
    expect(judge([failed(2), first, again, jobPod(1, exited(1, 99))], {now: 101}).cause.pod).toBe('train-1')
  })

  test('costs about 1,000 logs at most among 5,000 pods, the rank that others name first', () => {
    const pods = Array.from({length: 5000}, (_, index) =>
      jobPod(index, exited(1, index === 9 ? 101 : 100 + (index % 3))),
    )
    const {wants, alarming} = judge([failed(5000), ...pods], {logs: {0: log(99, LOST)}})
    expect(new Set(wants.logs.map(({pod}) => pod)).size).toBeLessThanOrEqual(1024 + 24)
    expect(wants.logs[0].pod).toBe('train-9')
    expect(alarming.length).toBeLessThanOrEqual(2)
  })
})

describe('a crash loop', () => {
  const lastState = exited(1, 590, {from: 588}).state
  const looping = (state, restartCount: number) =>
    jobPod(0, {...state, lastState, restartCount}, {spec: {restartPolicy: 'OnFailure'}})
  const unlimited = (ranks = 1) => job(ranks, {backoffLimit: NO_LIMIT})

  test.each([
    ['backs off', looping(waiting('CrashLoopBackOff'), 4)],
    ['runs again', looping(running(599), 5)],
    ['has just exited', looping(exited(1, 600, {from: 598}), 5)],
  ])('is permanent after five crashes with no limit while it %s', (_, state) => {
    expect(judge([unlimited(), state]).alarming).toMatchObject([{code: 'crash-loop', outlook: 'permanent'}])
    expect(judge([job(1, {backoffLimit: 10}), state]).alarming).toMatchObject([
      {code: 'crash-loop', outlook: 'uncertain'},
    ])
  })

  test('is still the cause when the kubelet has forgotten the last run', () => {
    const restarted = jobPod(
      0,
      {...running(99), restartCount: 2},
      {spec: {restartPolicy: 'OnFailure'}, ...deletedAt(100)},
    )
    const {cause} = judge([failed(1), restarted], {now: 101, logs: {0: log(80, 'KeyError: lr')}, instance: 1})
    expect(cause).toMatchObject({code: 'crash-loop', excerpt: ['KeyError: lr']})
  })

  test('is uncertain after four', () => {
    expect(judge([unlimited(), looping(waiting('CrashLoopBackOff'), 3)]).cause.outlook).toBe('uncertain')
  })

  test('is history once the container has outlasted its crashes', () => {
    const {alarming, cause} = judge([unlimited(), looping(running(599), 5)], {now: 900})
    expect(alarming).toEqual([])
    expect(cause.severity).toBe('info')
  })

  test('follows the real cause, and is never permanent, when the rank only awaits a peer', () => {
    const peer = jobPod(1, waiting('ErrImagePull', 'dial tcp: i/o timeout'))
    const logs = {0: log(590, 'torch.distributed.DistNetworkError: The client socket has timed out after 2s')}
    for (const seen of [logs, {}]) {
      const {alarming} = judge([unlimited(2), looping(waiting('CrashLoopBackOff'), 9), peer], {logs: seen, instance: 9})
      expect(alarming).toMatchObject([{code: 'image-pull'}, {code: 'crash-loop', outlook: 'uncertain'}])
    }
  })
})

describe('a pod that something else ends', () => {
  const target = (reason: string, message = '') => ({
    conditions: [{type: 'DisruptionTarget', status: 'True', reason, message, lastTransitionTime: at(95)}],
  })

  test.each([
    ['memory pressure', {reason: 'Evicted', message: 'The node was low on resource: memory.'}, 'evicted'],
    ['preemption', target('PreemptionByScheduler'), 'evicted'],
    ['a removed node', target('DeletionByPodGC', 'PodGC: node no longer exists'), 'node-lost'],
    [
      'a shutdown',
      {reason: 'Terminated', message: 'Pod was terminated in response to imminent node shutdown.'},
      'node-lost',
    ],
    ['a device fault', {reason: 'UnexpectedAdmissionError', message: 'Allocate failed'}, 'evicted'],
  ])('by %s leads the ranks that it took down, as infrastructure', (_, status, code) => {
    const report = judge([failed(2), jobPod(0, exited(1, 97)), jobPod(1, exited(137, 99), {status})])
    expect(report.alarming).toMatchObject([{code, pod: 'train-1'}, {code: 'container-failed'}])
    expect(report.failure).toBe('infrastructure')
  })

  test('by a suspension is no failure', () => {
    expect(judge([job(1, {suspend: true}), jobPod(0, exited(1, 595), deletedAt(594))]).alarming).toEqual([])
  })

  test('by a node that has come back is no failure', () => {
    const back = jobPod(0, running(), {status: {conditions: [{type: 'Ready', status: 'True'}]}})
    expect(judge([job(1), back, event(back, 'NodeNotReady', 'Node is not ready', 500)]).alarming).toEqual([])
  })
})

describe('a second container that outlives training', () => {
  const beside = (name: string) => {
    const containerStatuses = [
      {name: 'main', ...exited(0, 100, {reason: 'Completed'})},
      {name, ...running()},
    ]
    return jobPod(0, running(), {spec: {containers: [{name: 'main'}, {name}]}, status: {containerStatuses}})
  }

  test('is permanent when it was injected', () => {
    expect(judge([job(1), beside('guard')]).cause).toMatchObject({
      code: 'sidecar-blocks-completion',
      outlook: 'permanent',
    })
  })

  test("is uncertain when it is the job's own and may yet finish", () => {
    const template = {spec: {containers: [{name: 'main'}, {name: 'upload'}]}}
    expect(judge([job(1, {template}), beside('upload')]).cause.outlook).toBe('uncertain')
  })
})

test('the lease of an interactive job is not taken for a time limit that is too short', () => {
  const left = failed(1)
  const spec = {containers: [{name: 'main', command: ['sh', '-c', '', GATE, '0', 'bash']}]}
  const conditions = [{type: 'Failed', status: 'True', reason: 'DeadlineExceeded', lastTransitionTime: at(100)}]
  Object.assign(left, {spec: {activeDeadlineSeconds: 40, template: {spec}}, status: {conditions}})
  expect(judge([left]).summary).toBe('its user had gone, or its time was up')
})

describe('a rank whose exit code the kubelet has forgotten', () => {
  const forgotten = jobPod(1, {...running(99), restartCount: 1}, {spec: {restartPolicy: 'OnFailure'}})

  test.each([
    [LOST, 'worker-1 lost a peer: RuntimeError'],
    [`${SETUP_LABEL}no such package`, 'worker-1 failed in its set-up: no such package'],
  ])('is given none after "%s"', (line, words) => {
    const {cause} = judge([failed(2), jobPod(0, running()), forgotten], {now: 101, logs: {1: log(98, line)}})
    expect(cause.message).toContain(words)
  })

  test('is given none where it follows another', () => {
    const objects = [failed(2), jobPod(0, exited(1, 95)), forgotten]
    const {findings} = judge(objects, {now: 101, logs: {0: log(94, 'KeyError: lr')}})
    expect(findings[1].message).toBe('worker-1 failed within 5s of worker-0.')
  })
})
