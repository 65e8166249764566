// The small node and a real kubelet must both pass these: that is what lets the other tests trust the small one.
import {once} from 'node:events'
import {text} from 'node:stream/consumers'
import WebSocket from 'ws'
import {
  api,
  cluster,
  configMap,
  eventually,
  expect,
  held,
  type Json,
  job,
  kubectlTest,
  localTest,
  type Sandbox,
  secret,
  shell,
  test,
} from '../support/harness'

const podWhere = (sandbox: Sandbox, holds: (pod: Json) => unknown): Promise<Json> =>
  eventually('a pod in the expected state', async () => (await sandbox.pods()).find(holds))
const endedPod = (sandbox: Sandbox) => podWhere(sandbox, (pod) => ['Succeeded', 'Failed'].includes(pod.status.phase))
const main = (pod: Json) => pod.status.containerStatuses?.[0]
const logPath = (sandbox: Sandbox, pod: Json, query = '') => `${sandbox.path('pods', pod.metadata.name)}/log?${query}`

test('gives a container its variables', async ({sandbox}) => {
  await sandbox.create(secret('keys', {token: 's3cret'}))
  await sandbox.create(configMap('settings', {RATE: '0.1'}))
  const env = [
    {name: 'A', value: 'a'},
    {name: 'B', value: '$(A)-$$(A)-$(UNSET)'},
    {name: 'NS', valueFrom: {fieldRef: {fieldPath: 'metadata.namespace'}}},
    {name: 'TOKEN', valueFrom: {secretKeyRef: {name: 'keys', key: 'token'}}},
    {name: 'MAYBE', valueFrom: {configMapKeyRef: {name: 'absent', key: 'x', optional: true}}},
  ]
  const envFrom = [{prefix: 'MY_', configMapRef: {name: 'settings'}}]
  const script = 'echo "$B $NS $TOKEN $MY_RATE [$MAYBE] $JOB_COMPLETION_INDEX $HOSTNAME" $(A)'
  await sandbox.create(job({ranks: 1, script, container: {env, envFrom}}))

  const pod = await endedPod(sandbox)
  expect(await api.text(logPath(sandbox, pod))).toBe(`a-$(A)-$(UNSET) ${sandbox.namespace} s3cret 0.1 [] 0 train-0 a\n`)
  expect(main(pod)).toMatchObject({
    containerID: expect.stringContaining('://'),
    state: {
      terminated: {exitCode: 0, reason: 'Completed', startedAt: expect.any(String), finishedAt: expect.any(String)},
    },
  })
  expect(pod.status.conditions).toContainEqual(
    expect.objectContaining({type: 'Ready', status: 'False', reason: 'PodCompleted'}),
  )
})

test('holds a container back until its Secret exists', async ({sandbox}) => {
  await sandbox.create(job({container: {envFrom: [{secretRef: {name: 'keys'}}]}}))
  const pod = await podWhere(sandbox, (each) => main(each)?.state.waiting?.reason === 'CreateContainerConfigError')
  expect(main(pod).state.waiting.message).toBe('secret "keys" not found')
  expect(pod.status.phase).toBe('Pending')
  await expect(api.text(logPath(sandbox, pod))).rejects.toThrow(/400.*waiting to start: CreateContainerConfigError/)

  await sandbox.create(secret('keys'))
  expect((await endedPod(sandbox)).status.phase).toBe('Succeeded')
})

test('reports a volume whose ConfigMap is missing', async ({sandbox}) => {
  const container = {volumeMounts: [{name: 'data', mountPath: '/data'}]}
  await sandbox.create(job({container, pod: {volumes: [{name: 'data', configMap: {name: 'absent'}}]}}))
  const event = await eventually('an event', async () =>
    (await sandbox.list('events')).find(({reason}) => reason === 'FailedMount'),
  )
  expect(event.message).toBe('MountVolume.SetUp failed for volume "data" : configmap "absent" not found')
})

test.for([
  ['an exit code', {command: ['sh', '-c'], args: ['exit 3']}, {exitCode: 3, reason: 'Error'}],
  [
    'a missing executable',
    {command: ['no-such-program']},
    {exitCode: 128, reason: 'StartError', message: expect.stringContaining('executable file not found in $PATH')},
  ],
  [
    'the end of the log as its message',
    {command: ['sh', '-c', 'echo boom; exit 1'], terminationMessagePolicy: 'FallbackToLogsOnError'},
    {exitCode: 1, message: 'boom\n'},
  ],
])('fails a pod with %s', async ([, container, terminated], {sandbox}) => {
  await sandbox.create(job({container}))
  const pod = await endedPod(sandbox)
  expect(pod.status.phase).toBe('Failed')
  expect(main(pod).state.terminated).toMatchObject(terminated as object)
})

test('starts no container after a failed init container', async ({sandbox}) => {
  await sandbox.create(job({pod: {initContainers: [shell('first', 'true'), shell('second', 'exit 2')]}}))
  const {status} = await endedPod(sandbox)
  expect(status.phase).toBe('Failed')
  expect(status.initContainerStatuses.map(({state}: Json) => state.terminated.exitCode)).toEqual([0, 2])
  expect(status.containerStatuses[0].state.waiting.reason).toBe('PodInitializing')
})

test('stops a native sidecar when the main container is done', async ({sandbox}) => {
  await sandbox.create(
    job({script: held(), pod: {initContainers: [shell('proxy', held(), {restartPolicy: 'Always'})]}}),
  )
  await sandbox.release()
  const {status} = await endedPod(sandbox)
  expect(status.phase).toBe('Succeeded')
  expect(status.initContainerStatuses[0].state.terminated.exitCode).toBe(143)
})

test('backs off a crashing container, and keeps its last state and log', async ({sandbox}) => {
  await sandbox.create(job({script: 'echo boom; exit 4', spec: {backoffLimit: 9}, pod: {restartPolicy: 'OnFailure'}}))
  const pod = await podWhere(sandbox, (each) => main(each)?.state.waiting?.reason === 'CrashLoopBackOff')
  expect(pod.status.phase).toBe('Running')
  expect(main(pod).lastState.terminated.exitCode).toBe(4)
  expect(main(pod).restartCount).toBeGreaterThan(0)
  expect(await api.text(logPath(sandbox, pod, 'previous=true'))).toBe('boom\n')
})

test.for([
  ['obeys SIGTERM', 1, 60, 143],
  ['outlasts its grace period', 600, 2, 137],
] as const)('ends a deleted pod that %s before removing it', async ([, stopSeconds, grace, exitCode], {sandbox}) => {
  await sandbox.create(job({script: held({stopSeconds}), pod: {terminationGracePeriodSeconds: grace}}))
  await sandbox.running()
  const recorder = await sandbox.record(['pods'])
  await sandbox.delete('jobs', 'train')
  await eventually('the pod to go', async () => (await sandbox.pods()).length === 0)

  const last = (await recorder.changes()).at(-1)
  expect(last).toMatchObject({type: 'DELETED', object: {status: {phase: 'Failed'}}})
  expect(main(last?.object).state.terminated.exitCode).toBe(exitCode)
})

test('serves logs with every option', async ({sandbox}) => {
  await sandbox.create(job({script: `echo one; echo two; echo three\ntrap 'echo four' EXIT\n${held()}`}))
  const [pod] = await sandbox.running()
  const read = (query: string) => api.text(logPath(sandbox, pod, query))
  await eventually('three lines', async () => (await read('')) === 'one\ntwo\nthree\n')

  expect(await read('tailLines=2')).toBe('two\nthree\n')
  expect(await read('tailLines=0')).toBe('')
  expect(await read('limitBytes=5')).toBe('one\nt')
  expect(await read('sinceSeconds=3600')).toBe('one\ntwo\nthree\n')
  expect(await read('sinceTime=2099-01-01T00:00:00Z')).toBe('')
  expect(await read('timestamps=true&tailLines=1')).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z three\n$/)
  await expect(read('previous=true')).rejects.toThrow(/400.*previous terminated container/)

  const followed = await api.open(logPath(sandbox, pod, 'follow=true&tailLines=1'))
  await sandbox.release()
  expect(await text(followed)).toBe('three\nfour\n')
})

kubectlTest('runs kubectl exec, with input and an exit code', async ({sandbox}) => {
  await sandbox.create(job({script: held(), container: {env: [{name: 'WHO', value: 'rank'}]}}))
  const [pod] = await sandbox.running()
  const command = ['sh', '-c', 'cat; echo "$WHO" >&2; exit 9']
  const result = await sandbox.kubectl(['exec', '-i', pod.metadata.name, '--', ...command], {stdin: 'hello'})
  expect(result).toMatchObject({code: 9, stdout: 'hello', stderr: expect.stringContaining('rank\n')})
})

localTest('forwards a port', async ({sandbox}) => {
  const server = `require('net').createServer((c) => c.pipe(c)).listen(0, '127.0.0.1', function () { console.log(String(this.address().port)) })`
  await sandbox.create(job({container: {command: [process.execPath, '-e', server]}}))
  const [pod] = await sandbox.running()
  const port = Number(await eventually('its port', () => api.text(logPath(sandbox, pod))))

  const {server: url, ca, token} = cluster.access
  const path = `${sandbox.path('pods', pod.metadata.name)}/portforward?ports=${port}`
  const socket = new WebSocket(url + path, 'v4.channel.k8s.io', {ca, headers: {authorization: `Bearer ${token}`}})
  const received: Buffer[] = []
  socket.on('message', (message: Buffer) => received.push(message))
  await once(socket, 'open')
  socket.send(Buffer.from('\0ping'))
  await eventually('the echo', () => received.length === 3)
  socket.close()
  expect(received.slice(0, 2).map((message) => message.readUInt16LE(1))).toEqual([port, port])
  expect(String(received[2])).toBe('\0ping')
})

test('leaves alone a pod that is bound to another node', async ({sandbox}) => {
  await sandbox.create(job({pod: {nodeName: 'elsewhere'}}))
  await sandbox.create(job({name: 'later'}))
  await sandbox.ended('later')
  const pod = await podWhere(sandbox, () => true)
  expect(pod.status.containerStatuses).toBeUndefined()

  await sandbox.patch('pods', `${pod.metadata.name}/status`, {status: {phase: 'Succeeded'}})
  expect((await sandbox.ended()).status.succeeded).toBe(1)
})
