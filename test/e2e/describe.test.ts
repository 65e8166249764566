import {
  alarms,
  documentOf,
  eventually,
  expect,
  expectRefusal,
  findingCodes,
  held,
  type Json,
  job,
  kubeletTest,
  type Sandbox,
  test,
  UNSCHEDULABLE,
} from '../support/harness'

const report = async (sandbox: Sandbox) => documentOf(await sandbox.trainctl('describe train --json'), 0).jobs[0]

function warn(sandbox: Sandbox, {apiVersion = 'v1', kind = 'Pod', metadata}: Json, message: string) {
  const now = new Date().toISOString().replace(/\.\d+/, '')
  return sandbox.create({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {generateName: 'warning-'},
    involvedObject: {apiVersion, kind, name: metadata.name, namespace: metadata.namespace, uid: metadata.uid},
    type: 'Warning',
    reason: 'Unheard',
    message,
    firstTimestamp: now,
    lastTimestamp: now,
  })
}

test('a failed job: phase, summary, cause, roles and timeline on one screen, and exit 0', async ({sandbox}) => {
  await sandbox.createEnded(job({ranks: 1, script: 'echo "loss is NaN"; exit 42'}))
  const {code, stdout, stderr} = await sandbox.trainctl('describe train')
  expect({code, stderr}).toEqual({code: 0, stderr: ''})
  expect(stdout).toMatch(new RegExp(`job/train +namespace ${sandbox.namespace} +context ${sandbox.context}`))
  expect(stdout).toMatch(
    /^Failed.*42[\s\S]*container-failed[\s\S]*ROLE +WANTED[\s\S]*Timeline[\s\S]*Created[\s\S]*Failed/m,
  )
  expect(stdout).not.toContain('\u001b')
  expect(stdout.split('\n').length).toBeLessThanOrEqual(40)

  const failed = await report(sandbox)
  expect(failed).toMatchObject({
    phase: 'Failed',
    failure: 'workload',
    roles: [{wanted: 1, failed: 1}],
    pods: [{exitCode: 42}],
  })
  expect(failed.findings[0]).toMatchObject({code: 'container-failed', severity: 'error', container: 'main'})
})

test('a running job raises no alarm, and -o wide adds a row for each pod', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 2, script: held()}))
  const running = await report(sandbox)
  expect(running).toMatchObject({phase: 'Running', endedAt: null, roles: [{wanted: 2, running: 2, pending: 0}]})
  expect(running.pods.map(({rank}: Json) => rank)).toEqual(['worker-0', 'worker-1'])
  expect(running.findings).toEqual([])

  const wide = (await sandbox.trainctl('describe train -o wide')).stdout
  for (const {metadata, spec} of await sandbox.pods())
    expect(wide).toMatch(new RegExp(`${metadata.name}.*${spec.nodeName}`))
})

test('a job in waves is Running with fewer pods than completions', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 3, script: held(), spec: {parallelism: 1}}))
  expect(await report(sandbox)).toMatchObject({phase: 'Running', findings: []})
})

test('a succeeded job raises no alarm, not even about its Running condition', async ({sandbox}) => {
  await sandbox.createEnded(job({ranks: 2}))
  expect(await report(sandbox)).toMatchObject({phase: 'Succeeded', roles: [{succeeded: 2}], findings: []})
})

test('a suspended job is Suspended, and healthy', async ({sandbox}) => {
  await sandbox.create(job({spec: {suspend: true}}))
  const suspended = await report(sandbox)
  expect(suspended.phase).toBe('Suspended')
  expect(alarms(suspended)).toEqual([])
})

test('a job whose pod has no node is Pending, not Running, and says why', async ({sandbox}) => {
  await sandbox.create(job({pod: UNSCHEDULABLE}))
  await sandbox.start('watch train').waitFor('unschedulable')
  const pending = await report(sandbox)
  expect(pending).toMatchObject({phase: 'Pending', startedAt: null, roles: [{pending: 1}]})
  expect(pending.findings[0]).toMatchObject({code: 'unschedulable', outlook: 'uncertain'})
})

test('a job that is being deleted is Terminating', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  await sandbox.pinPods()
  await sandbox.delete('jobs', 'train', {propagationPolicy: 'Foreground'})
  expect((await report(sandbox)).phase).toBe('Terminating')
})

test('a passed deadline is the cause, though no pod is left', async ({sandbox}) => {
  await sandbox.createEnded(job({pod: UNSCHEDULABLE, spec: {activeDeadlineSeconds: 1}}))
  expect((await report(sandbox)).findings[0].code).toBe('deadline-exceeded')
})

test('surfaces Warning events of the job and its pods, as text', async ({sandbox}) => {
  const created = await sandbox.createRunning(job({script: held()}))
  await warn(sandbox, created, 'about the job \u001b[2J')
  await warn(sandbox, (await sandbox.pods())[0], 'about the pod')
  const {stdout} = await sandbox.trainctl('describe train')
  expect(stdout).toContain('about the job')
  expect(stdout).toContain('about the pod')
  expect(stdout).not.toContain('\u001b')
  expect(findingCodes({findings: [], jobs: [await report(sandbox)]})).toContain('warning-event')
})

test('ignores the events of an earlier job of the same name, and a neighbour with a like name', async ({sandbox}) => {
  const [old, neighbour] = await Promise.all([
    sandbox.createEnded(job({script: 'exit 1'})),
    sandbox.createEnded(job({name: 'train-2', script: 'exit 1'})),
  ])
  for (const object of [old, neighbour, ...(await sandbox.list('pods'))]) await warn(sandbox, object, 'not ours')
  await sandbox.delete('jobs', 'train')
  await sandbox.gone()

  await sandbox.createRunning(job({script: held()}))
  const current = await report(sandbox)
  expect(current).toMatchObject({phase: 'Running', findings: []})
  expect(current.pods).toHaveLength(1)
  expect(JSON.stringify(current)).not.toMatch(/not ours|BackoffLimit/)
})

test('no such job is exit 5', async ({sandbox}) => {
  expectRefusal(await sandbox.trainctl('describe absent'), 5, 'absent', sandbox.namespace)
  for (const target of ['absent', '-l sweep=lr'])
    expectRefusal(await sandbox.trainctl(`describe ${target} -n nowhere`), 5, 'does not exist', 'trainctl list -A')
})

kubeletTest('names an image that cannot be had', async ({sandbox}) => {
  await sandbox.create(job({container: {image: 'trainctl-test-absent:1', imagePullPolicy: 'Never'}}))
  await eventually('the kubelet to say so', async () =>
    JSON.stringify(await sandbox.pods()).includes('ErrImageNeverPull'),
  )
  expect((await report(sandbox)).findings[0]).toMatchObject({code: 'image-pull', outlook: 'permanent'})
})
