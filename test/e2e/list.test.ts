import {tolerate} from '../cluster/api-client.mjs'
import {minimalCrd} from '../fixtures/crds/minimal'
import {
  api,
  CTRL_C,
  documentOf,
  eventually,
  expect,
  expectRefusal,
  held,
  type Json,
  job,
  localTest,
  shell,
  terminalTest,
  test,
  UNSCHEDULABLE,
} from '../support/harness'
import {KINDS} from '../support/kinds'

const GPUS = {resources: {limits: {'nvidia.com/gpu': 2}}}

test('shows the true phase, ready ranks, GPUs and the reason, and narrows as asked', async ({sandbox}) => {
  const other = await sandbox.otherNamespace()
  const labels = {owner: sandbox.namespace}
  expectRefusal(await sandbox.trainctl('list'), 0, `No jobs found in namespace ${sandbox.namespace}`)
  expectRefusal(await sandbox.trainctl('list --phase Failed'), 0, 'No matching jobs found')
  await Promise.all([
    sandbox.createRunning(job({name: 'runs', ranks: 2, script: held(), labels})),
    sandbox.createEnded(job({name: 'broke', script: 'exit 3'})),
    sandbox.create(job({name: 'waits', ranks: 2, pod: UNSCHEDULABLE, container: GPUS})),
    other.create(job({name: 'elsewhere', labels, spec: {suspend: true}})),
  ])
  const table = await eventually('the reason', async () => {
    const {stdout} = await sandbox.trainctl('list')
    return stdout.includes('unschedulable') && stdout
  })
  expect(table).toMatch(/^NAME +KIND +PHASE +READY +GPUS +QUEUE +AGE +PROGRESS +REASON$/m)
  expect(table).toMatch(/^runs +Job +Running +2\/2 +0 +- +\w+ +-$/m)
  expect(table).toMatch(/^broke +Job +Failed +- .* container-failed: .*3/m)
  expect(table).toMatch(/^waits +Job +Pending +0\/2 +4 .* unschedulable: /m)

  expect((await sandbox.trainctl('get jobs --phase failed -o name')).stdout).toBe('job/broke\n')
  expect((await sandbox.trainctl('ls runs -o wide')).stdout).toMatch(/RESTARTS +NODES +PROGRESS +REASON\nruns .*\n$/)
  const {jobs} = documentOf(await sandbox.trainctl(`list -A -l owner=${sandbox.namespace} --kind job --json`), 0)
  expect(jobs.map(({name, phase}: Json) => `${name} ${phase}`).sort()).toEqual(['elsewhere Suspended', 'runs Running'])
  expectRefusal(await sandbox.trainctl('list --phase Done'), 2, '--phase cannot be "Done"')
  expectRefusal(await sandbox.trainctl('list -l a=b=c'), 2, 'selector')
  expectRefusal(await sandbox.trainctl('list rusn'), 5, 'Did you mean job/runs?')
})

localTest('lists other kinds, and leaves out the parts of a job', async ({sandbox}) => {
  const crd = minimalCrd(KINDS.named('jobset') as Json)
  await api.post('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd).catch(tolerate(409))
  await eventually('JobSets to be served', () => api.find('/apis/jobset.x-k8s.io/v1alpha2'))
  const replicatedJobs = [
    {name: 'workers', template: {spec: {template: {spec: {containers: [shell('main', 'true')]}}}}},
  ]
  const {apiVersion, kind, metadata} = await sandbox.create({
    apiVersion: 'jobset.x-k8s.io/v1alpha2',
    kind: 'JobSet',
    metadata: {name: 'set'},
    spec: {replicatedJobs},
  })
  const ownerReferences = [{apiVersion, kind, name: 'set', uid: metadata.uid, controller: true}]
  await sandbox.create(job({name: 'set-workers-0', metadata: {ownerReferences}, spec: {suspend: true}}))
  await sandbox.create(job({name: 'single', spec: {suspend: true}}))
  expect((await sandbox.trainctl('list -o name')).stdout).toBe('jobset/set\njob/single\n')
  expectRefusal(await sandbox.trainctl('delete set-workers-0'), 2, 'is a part of jobset/set')
})

test('--watch off a terminal prints a row for each change', async ({sandbox}) => {
  await sandbox.create(job({name: 'unlabelled', spec: {suspend: true}}))
  const list = sandbox.start('list --watch -l sweep')
  await list.waitFor('NAME')
  await sandbox.create(job({script: held(), labels: {sweep: 'lr'}}))
  await list.waitFor(/train .*Running/)
  await sandbox.release()
  await list.waitFor(/train .*Succeeded/)
  await sandbox.delete('jobs', 'train')
  await list.waitFor('job/train has left the list')
  const {code, output} = await list.signal('SIGINT')
  expect(code).toBe(130)
  expect(output).not.toMatch('unlabelled')
  expect(output).not.toContain('\u001b')
})

terminalTest('--watch on a terminal redraws one table that fits', async ({sandbox}) => {
  await sandbox.create(job({name: 'a-rather-long-name-for-a-job', pod: UNSCHEDULABLE}))
  const list = sandbox.terminal('list --watch', {columns: 72})
  await list.waitFor('unschedulable')
  await sandbox.create(job({name: 'second'}))
  await list.waitFor(/second .*Succeeded/)
  list.type(CTRL_C)
  await list.done
  const rows = list.screen
    .split('\n')
    .filter((line) => line.trim() && !line.includes('nterrupted') && !line.includes('Error'))
  expect(rows.map((row) => row.split(' ')[0])).toEqual(['NAME', expect.stringMatching(/^a-rather/), 'second'])
  expect(list.isRestored).toBe(true)
})

terminalTest('on a terminal it ends with what its jobs hold, and an ended job holds nothing', async ({sandbox}) => {
  const container = {resources: {limits: {'nvidia.com/gpu': 1}}}
  await sandbox.createEnded(job({name: 'ended', ranks: 1, container}))
  await sandbox.createRunning(job({ranks: 1, script: held(), container}))
  const list = sandbox.terminal('list', {columns: 120})
  await list.done
  expect(list.screen).toMatch(/ended +Job +Succeeded +- +- .*These jobs hold 1 GPU now\./s)
})
