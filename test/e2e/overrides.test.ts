import {parse} from 'yaml'
import {expect, expectRefusal, job, shell, test} from '../support/harness'

test('--dry-run -o yaml prints what would be sent, with sidecars left alone', async ({sandbox}) => {
  const containers = [shell('istio-proxy', 'true'), shell('train', 'true', {args: ['--lr', '0.1']})]
  const file = sandbox.write('job.yaml', job({ranks: 2, pod: {containers}}))
  const inTrain = 'spec.template.spec.containers[train]'
  const flags = `--name tuned --image other:2 --env LR=3e-4 --replicas worker=3 --queue team --set spec.backoffLimit=2
    --set ${inTrain}.args[1]=1e-3 --set ${inTrain}.resources.limits.nvidia.com/gpu=1`.split(/\s+/)
  const {code, stdout} = await sandbox.trainctl([
    'submit',
    '--no-preflight',
    '-f',
    file,
    ...flags,
    '--dry-run',
    '-o',
    'yaml',
  ])
  const sent = parse(stdout, {version: '1.1'})
  expect(code).toBe(0)
  expect(sent.metadata).toMatchObject({name: 'tuned', labels: {'kueue.x-k8s.io/queue-name': 'team'}})
  expect(sent.spec).toMatchObject({parallelism: 3, completions: 3, backoffLimit: 2})
  expect(sent.spec.template.spec.containers).toEqual([
    containers[0],
    {
      ...containers[1],
      image: 'other:2',
      args: ['--lr', '1e-3'],
      env: [{name: 'LR', value: '3e-4'}],
      resources: {limits: {'nvidia.com/gpu': '1'}},
    },
  ])
  expect(await sandbox.names('jobs')).toEqual([])
})

test('recreate NAME --env is the rerun, and a bad override deletes nothing', async ({sandbox}) => {
  const old = await sandbox.createEnded(
    job({ranks: 1, script: 'echo "lr=$LR"', container: {env: [{name: 'LR', value: '1'}]}}),
  )
  expectRefusal(await sandbox.trainctl('recreate train --set spec.backofLimit=1'), 2, 'backoffLimit')
  expectRefusal(await sandbox.trainctl('recreate train --replicas master=2'), 2, 'Its roles are worker')
  expect(await sandbox.isIntact(old)).toBe(true)

  expect((await sandbox.trainctl('recreate train --name copy --env LR=2 --logs')).stdout).toMatch('worker-0 | lr=2\n')
  expect(await sandbox.isIntact(old)).toBe(true)
  expect((await sandbox.trainctl('recreate train --env LR=3e-4 --logs')).stdout).toMatch('worker-0 | lr=3e-4\n')
})

test('validate judges the job as overridden', async ({sandbox}) => {
  const file = sandbox.write('job.yaml', job())
  expect(await sandbox.trainctl(`validate -f ${file} --name Not_A_Name`)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching('Not_A_Name'),
  })
})
