import {describe, expect, test} from 'vitest'
import {job, jobPod} from '../../kit/batch'
import {judge} from '../../kit/judge'
import {at, event, object, running, waiting} from '../../kit/objects'

describe('an image that cannot be pulled', () => {
  test.each([
    ['failed to resolve reference "team/train:v2": team/train:v2: not found', 'permanent', 'no such image or tag'],
    ['manifest for team/train:v2 not found: manifest unknown', 'permanent', 'no such image or tag'],
    ['pull access denied, repository does not exist or may require authorization', 'permanent', 'access is denied'],
    ['failed to fetch anonymous token: unexpected status: 401 Unauthorized', 'permanent', 'access is denied'],
    ['no match for platform in manifest: not found', 'permanent', 'platform'],
    ['429 Too Many Requests - Server message: toomanyrequests', 'uncertain', 'rate-limited'],
    ['unexpected status from HEAD request: 503 Service Unavailable', 'uncertain', 'cannot be reached'],
    ['x509: certificate signed by unknown authority', 'uncertain', 'does not trust'],
    ['write /var/lib/layer: no space left on device', 'uncertain', 'disk is full'],
    ['failed to resolve reference "team/timeout:v2": not found', 'permanent', 'no such image or tag'],
    ['something new', 'uncertain', 'cannot be pulled'],
  ])('%s is %s', (words, outlook, why) => {
    const pulling = jobPod(0, waiting('ErrImagePull', words))
    const backingOff = jobPod(0, waiting('ImagePullBackOff', 'Back-off pulling image "team/train:v2"'))
    const told = event(pulling, 'Failed', `Failed to pull image "team/train:v2": ${words}`)
    for (const state of [pulling, backingOff]) {
      const {alarming, summary} = judge([job(1), state, told])
      expect(alarming).toMatchObject([{code: 'image-pull', outlook}])
      expect(summary).toContain(why)
    }
  })
})

describe('a refusal to create pods', () => {
  const refusal = (words: string) =>
    event(job(2), 'FailedCreate', `Error creating: pods "train-0-x" is forbidden: ${words}`)
  const FULL = 'exceeded quota: team, requested: requests.cpu=2, used: requests.cpu=7, limited: requests.cpu=8'

  test.each([
    [FULL, 'pod-create-rejected', 'temporary'],
    ['no PriorityClass with name urgent was found', 'missing-reference', 'permanent'],
    ['pod rejected: RuntimeClass "nvidia" not found', 'missing-reference', 'permanent'],
    [
      'error looking up service account ml/default: serviceaccount "default" not found',
      'missing-reference',
      'uncertain',
    ],
    ['admission webhook "policy.example.com" denied the request: no latest tag', 'pod-create-rejected', 'permanent'],
    ['failed calling webhook "inject.example.com": connection refused', 'pod-create-rejected', 'uncertain'],
  ])('%s is %s, %s', (words, code, outlook) => {
    expect(judge([job(2), refusal(words)]).alarming).toMatchObject([{code, outlook}])
  })

  test('is over once the pods exist', () => {
    const made = {metadata: {creationTimestamp: at(60)}}
    expect(judge([job(2), refusal(FULL), jobPod(0, running(61), made), jobPod(1, running(61), made)]).alarming).toEqual(
      [],
    )
  })
})

describe('a volume whose Secret was missing', () => {
  const pods = [0, 1].map((index) => jobPod(index, waiting('ContainerCreating')))
  const failures = pods.map((each) => event(each, 'FailedMount', 'MountVolume.SetUp failed: secret "keys" not found'))

  test('is one finding for all pods', () => {
    expect(judge([job(2), ...pods, ...failures]).alarming).toMatchObject([{code: 'missing-reference'}])
  })

  test('is not even a note at first if it is there now, as after a recreate', () => {
    const early = pods.map((each) => event(each, 'FailedMount', 'MountVolume.SetUp failed: secret "keys" not found', 1))
    const findingsAt = (now: number) =>
      judge([job(2), ...pods, ...early, object('v1', 'Secret', 'keys')], {now}).findings
    expect(findingsAt(2).map(({code}) => code)).toEqual(['starting'])
    expect(findingsAt(60)).toMatchObject([{severity: 'info', message: expect.stringContaining('is there now')}])
  })

  test('is no finding while a slow pull follows', () => {
    const pulling = event(pods[0], 'Pulling', 'Pulling image "team/train:v2"', 30, 'Normal')
    expect(judge([job(2), ...pods, ...failures, pulling]).alarming).toEqual([])
  })
})

describe('a pod with no node', () => {
  const refused = (message: string, more = {}) => {
    const conditions = [
      {type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message, lastTransitionTime: at(0)},
    ]
    return jobPod(1, undefined, {status: {conditions}, ...more})
  }
  const asksForGpus = {spec: {containers: [{name: 'main', resources: {limits: {'nvidia.com/gpu': '8'}}}]}}
  const node = {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: {name: 'gpu-0'},
    status: {allocatable: {'nvidia.com/gpu': '8'}},
  }
  const busy = [
    job(2),
    jobPod(0, running()),
    refused('0/1 nodes are available: 1 Insufficient nvidia.com/gpu.', asksForGpus),
    node,
  ]
  const codes = (objects) => judge(objects).findings.map(({code}) => code)

  test('is an alarm although another rank runs', () => {
    const {alarming, summary} = judge(busy)
    expect(alarming).toMatchObject([{code: 'unschedulable', outlook: 'uncertain', pod: 'train-1'}])
    expect(summary).toContain('needs 8 nvidia.com/gpu, and no node has that free')
  })

  test('is no alarm in its first seconds', () => {
    expect(judge(busy, {now: 5}).alarming).toEqual([])
  })

  test('is left to the queue rules when it is gated or waits for its gang', () => {
    const gated = jobPod(1, undefined, {spec: {schedulingGates: [{name: 'kueue.x-k8s.io/topology'}]}})
    const labels = {'scheduling.x-k8s.io/pod-group': 'train'}
    expect(codes([job(1), gated])).not.toContain('unschedulable')
    expect(codes([job(1), refused('2/2 tasks in gang unschedulable', {metadata: {labels}})])).not.toContain(
      'unschedulable',
    )
  })
})

test('a liveness probe that misses while its container warms up is no alarm, until it causes a restart', () => {
  const missed = (main) => {
    const only = jobPod(0, main)
    return judge([job(1), only, event(only, 'Unhealthy', 'Liveness probe failed: ', 40)], {now: 45}).alarming
  }
  expect(missed(running())).toEqual([])
  expect(missed({...running(42), restartCount: 1})).not.toEqual([])
})
