import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {api, cluster, expect, held, job, type Sandbox, test} from '../support/harness'
import {ROOT} from '../support/paths'

const example = (name: string) =>
  readFileSync(join(ROOT, 'examples', name), 'utf8').replace(/image: busybox:.*/, `image: ${cluster.image}`)

async function lastLines(sandbox: Sandbox, name: string) {
  const pods = await sandbox.pods(name)
  return Promise.all(pods.map(({metadata}) => api.text(`${sandbox.path('pods', metadata.name)}/log?tailLines=1`)))
}

function pipelineStep(sandbox: Sandbox, manifest: string) {
  return sandbox.spawn([join(ROOT, 'examples/ci/run-job.sh'), manifest])
}

test('estimate-pi.yaml estimates pi on four ranks', async ({sandbox}) => {
  expect((await sandbox.trainctl('submit -f - --wait', {stdin: example('estimate-pi.yaml')})).code).toBe(0)
  const expected = [0, 1, 2, 3].map((rank) => expect.stringMatching(new RegExp(`^rank ${rank}: .* about 3\\.1[345]`)))
  expect(await lastLines(sandbox, 'estimate-pi')).toEqual(expected)
})

test('the CI script fails with diverging-fit.yaml, and passes when it is rerun with the fix', async ({sandbox}) => {
  const manifest = example('diverging-fit.yaml')
  expect((await pipelineStep(sandbox, sandbox.write('job.yaml', manifest)).done).code).toBe(1)
  expect(await lastLines(sandbox, 'fit-line')).toEqual([expect.stringContaining('diverged')])
  expect((await pipelineStep(sandbox, sandbox.write('job.yaml', manifest.replace('"1.5"', '"0.5"'))).done).code).toBe(0)
  expect(await lastLines(sandbox, 'fit-line')).toEqual(['fitted y = 3.000x + 2.000\n'])
})

test('the CI script deletes its job when the pipeline is cancelled', async ({sandbox}) => {
  const step = pipelineStep(sandbox, sandbox.write('job.yaml', job({script: held()})))
  await step.waitFor('Running')
  expect((await step.signal('SIGTERM')).code).toBe(143)
  await sandbox.gone()
})
