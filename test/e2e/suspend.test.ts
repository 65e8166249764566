import {documentOf, expect, expectRefusal, held, job, test} from '../support/harness'

test('suspend waits for the pods to go and says what is lost; resume starts them again', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 2, script: held({stopSeconds: 1})}))
  const suspended = await sandbox.trainctl('suspend train')
  expect([suspended.code, suspended.stdout]).toEqual([0, 'job/train suspended\n'])
  expect(suspended.stderr).toMatch(/stops 2 ranks.*checkpoint/)
  expect((await sandbox.pods()).filter(({status}) => status.phase === 'Running')).toEqual([])
  expect((await sandbox.trainctl('suspend train')).stdout).toMatch('was already suspended')

  expect(documentOf(await sandbox.trainctl('resume train --json'), 0).jobs).toMatchObject([{action: 'resumed'}])
  await sandbox.release('train', {count: 2})
  expect((await sandbox.trainctl('watch train')).code).toBe(0)
  expectRefusal(await sandbox.trainctl('suspend train'), 2, 'has ended', 'recreate')
})

test('resume changes nothing until the old pods have stopped', async ({sandbox}) => {
  await sandbox.createRunning(
    job({script: `(${held()}) & trap '' TERM; wait`, pod: {terminationGracePeriodSeconds: 600}}),
  )
  const [pod] = await sandbox.pods()
  expect((await sandbox.trainctl('suspend train --wait=false')).code).toBe(0)
  expectRefusal(await sandbox.trainctl('resume train --terminate-timeout 1s'), 3, pod.metadata.name)
  expect((await sandbox.get('jobs', 'train')).spec.suspend).toBe(true)

  const resume = sandbox.start('resume train')
  await sandbox.delete('pods', pod.metadata.name, {gracePeriodSeconds: 0})
  expect((await resume.done).code).toBe(0)
  expect((await sandbox.get('jobs', 'train')).spec.suspend).toBe(false)
})

test('a missing right is exit 7, and is named', async ({sandbox}) => {
  await sandbox.create(job({spec: {suspend: true}}))
  const rule = {apiGroups: ['batch', ''], resources: ['jobs', 'pods', 'events'], verbs: ['get', 'list', 'watch']}
  const env = {KUBECONFIG: await sandbox.kubeconfigWithRole([rule])}
  expectRefusal(await sandbox.trainctl('resume job/train', {env}), 7, 'patch jobs.batch', 'Nothing was changed')
})

test('a selector takes the jobs that have not ended, after a yes', async ({sandbox}) => {
  const labels = {sweep: 'lr'}
  await Promise.all([
    sandbox.createRunning(job({script: held(), labels})),
    sandbox.createEnded(job({name: 'done', labels})),
  ])
  expectRefusal(await sandbox.trainctl('suspend -l sweep=lr'), 2, 'job/train', '--yes')
  expect((await sandbox.trainctl('suspend -l sweep=lr --yes')).stdout).toBe('job/train suspended\n')
})

test('a selector takes its jobs in the order of their names', async ({sandbox}) => {
  for (const name of ['pl-10', 'pl-2']) await sandbox.create(job({name, labels: {sweep: 'pl'}, spec: {suspend: true}}))
  for (const verb of ['suspend', 'recreate'])
    expect((await sandbox.trainctl(`${verb} -l sweep=pl --yes`)).stdout).toMatch(/^job\/pl-2 .*\njob\/pl-10 /)
})
