// Lifecycle rule 1: a name is free only when its pods are gone.
import {
  documentOf,
  expect,
  expectNoOverlap,
  findingCodes,
  held,
  job,
  kubectlTest,
  test,
  toYaml,
} from '../support/harness'

const slowToStop = () => job({ranks: 2, script: held({stopSeconds: 5})})
const TEN_ROUNDS = {timeout: 600_000}

test('ten recreates of a job whose pods take 5 s to stop never overlap', TEN_ROUNDS, async ({sandbox}) => {
  const recorder = await sandbox.record()
  sandbox.write('job.yaml', slowToStop())
  await sandbox.createRunning(slowToStop())
  for (let round = 0; round < 10; round++) {
    const source = round % 2 ? 'train' : '-f job.yaml'
    expect((await sandbox.trainctl(`recreate ${source} --until running`)).code).toBe(0)
  }
  expect(expectNoOverlap(await recorder.changes())).toBe(11)
})

kubectlTest('nor do ten times `kubectl delete` followed at once by submit', TEN_ROUNDS, async ({sandbox}) => {
  const recorder = await sandbox.record()
  sandbox.write('job.yaml', slowToStop())
  await sandbox.createRunning(slowToStop())
  for (let round = 0; round < 10; round++) {
    const flags = round % 2 ? '--cascade=foreground --wait=false' : ''
    expect((await sandbox.kubectl(`delete job train ${flags}`)).code).toBe(0)
    expect((await sandbox.trainctl('submit -f job.yaml --until running')).code).toBe(0)
  }
  expect(expectNoOverlap(await recorder.changes())).toBe(11)
})

test('the check itself notices the overlap of a plain delete and create', async ({sandbox}) => {
  const recorder = await sandbox.record()
  await sandbox.createRunning(job({script: held()}))
  await sandbox.pinPods()
  await sandbox.delete('jobs', 'train')
  await sandbox.create(job())
  const changes = await recorder.changes()
  expect(() => expectNoOverlap(changes)).toThrow('old pods when Job train appeared')
})

test.for(['Background', 'Foreground'])('submit says that it waits out a %s deletion', async (policy, {sandbox}) => {
  const old = await sandbox.createRunning(job({script: held()}))
  const {unpin} = await sandbox.pinPods()
  await sandbox.delete('jobs', 'train', {propagationPolicy: policy})
  const submit = sandbox.start('submit -f - --wait', {stdin: toYaml(job())})
  await submit.waitFor(/waiting for.*pod/i)
  expect([undefined, old.metadata.uid]).toContain(await sandbox.uid())
  await unpin()
  expect((await submit.done).code).toBe(0)
})

test('--terminate-timeout bounds that wait, with nothing created', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  const {names} = await sandbox.pinPods()
  await sandbox.delete('jobs', 'train')
  const result = await sandbox.trainctl('submit -f - --terminate-timeout 2', {stdin: toYaml(job())})
  expect(result.code).toBe(3)
  expect(result.output).toContain(names[0])
  expect(await sandbox.names('jobs')).toEqual([])
})

test('orphans that nothing will remove are exit 4, and are not deleted', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  await sandbox.delete('jobs', 'train', {propagationPolicy: 'Orphan'})
  await sandbox.eventuallyHas('jobs', 'train', (found) => !found)
  const result = await sandbox.trainctl('submit -f - --force-delete-pods --json', {stdin: toYaml(job())})
  expect(findingCodes(documentOf(result, 4))).toContain('leftover-pods')
  const [orphan] = await sandbox.pods()
  expect(orphan.metadata.deletionTimestamp).toBeUndefined()
  expect(result.stdout).toContain(orphan.metadata.name)
  expect(await sandbox.names('jobs')).toEqual([])
})
