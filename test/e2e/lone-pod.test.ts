import {documentOf, expect, expectRefusal, held, job, shell, test} from '../support/harness'

const pod = (script, name = 'train') => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {name},
  spec: {restartPolicy: 'Never', containers: [shell('main', script)]},
})

test('a Pod alone in the input is the job, and its end is the verdict', async ({sandbox}) => {
  sandbox.write('good.yaml', pod('true', 'good'))
  sandbox.write('bad.yaml', pod('echo "ValueError: no data"; exit 3', 'bad'))
  expect(documentOf(await sandbox.trainctl('submit -f good.yaml --wait --json'), 0).jobs).toMatchObject([
    {kind: 'Pod', phase: 'Succeeded'},
  ])
  expect(documentOf(await sandbox.trainctl('submit -f bad.yaml --wait --json'), 1).jobs[0].summary).toContain(
    'ValueError: no data',
  )
  expect((await sandbox.trainctl('logs pod/bad')).stdout).toContain('no data')
  expectRefusal(await sandbox.trainctl('submit -f bad.yaml'), 6, 'pod/bad')
})

test('beside a job it is a companion, and only `list pods` shows it', async ({sandbox}) => {
  sandbox.write('both.yaml', pod(held(), 'helper'), job({script: held()}))
  expect(documentOf(await sandbox.trainctl('submit -f both.yaml --json'), 0).jobs).toMatchObject([{kind: 'Job'}])
  const [{metadata}] = await sandbox.running()
  expect((await sandbox.trainctl('list -o name')).stdout).toBe('job/train\n')
  expect((await sandbox.trainctl('list pods -o name')).stdout).toBe('pod/helper\n')
  expectRefusal(await sandbox.trainctl('delete helper --yes'), 5, 'helper')
  expectRefusal(await sandbox.trainctl(`delete pod/${metadata.name} --yes`), 2, 'is a part of job/train')
})

test('it is recreated by name, and deleted', async ({sandbox}) => {
  sandbox.write('pod.yaml', pod(held({stopSeconds: 1})))
  const [first] = documentOf(await sandbox.trainctl('submit -f pod.yaml --wait --until running --json'), 0).jobs
  const [second] = documentOf(
    await sandbox.trainctl('recreate pod/train --env LR=2 --wait --until running --json'),
    0,
  ).jobs
  expect(second.uid).not.toBe(first.uid)
  expect((await sandbox.get('pods', 'train')).spec.containers[0].env).toEqual([{name: 'LR', value: '2'}])
  documentOf(await sandbox.trainctl('delete -f pod.yaml --json'), 0)
  expect(await sandbox.get('pods', 'train')).toBeUndefined()
})

test('one that exits 0 when it is deleted has not succeeded', async ({sandbox}) => {
  sandbox.write('pod.yaml', pod(`trap 'exit 0' TERM; while true; do sleep 0.3 & wait; done`))
  documentOf(await sandbox.trainctl('submit -f pod.yaml --wait --until running --json'), 0)
  await sandbox.patch('pods', 'train', {metadata: {finalizers: ['example.com/hold']}})
  await sandbox.delete('pods', 'train')
  await sandbox.eventuallyHas('pods', 'train', ({status}) => status.phase === 'Succeeded')
  const result = await sandbox.trainctl('watch pod/train --json')
  await sandbox.patch('pods', 'train', {metadata: {finalizers: null}})
  documentOf(result, 5)
})
