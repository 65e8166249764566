import {documentOf, eventually, expect, expectRefusal, held, job, test} from '../support/harness'

const STEPS = 'for i in 1 2 3 4 5; do echo "step $i/50 loss 1.$i"; sleep 0.3; done'
const CHATTER = 'for i in $(seq 20); do echo heartbeat; sleep 0.5; done'

test('describe reads the progress from the log', async ({sandbox}) => {
  await sandbox.createRunning(job({script: `${STEPS}; ${held()}`}))
  const progress = await eventually('the last step', async () => {
    const [report] = documentOf(await sandbox.trainctl('describe train --json'), 0).jobs
    return report.progress?.step === 5 && report.progress
  })
  expect(progress).toMatchObject({total: 50, metrics: {loss: 1.5}, lastLine: 'step 5/50 loss 1.5'})
  expectRefusal(await sandbox.trainctl(['describe', 'train', '--progress-pattern', '(']), 2, '--progress-pattern')
})

test('--stall-timeout ends the wait for a silent job, and --cleanup frees it', async ({sandbox}) => {
  sandbox.write('job.yaml', job({script: `${STEPS}; ${held()}`}))
  const {jobs, findings} = documentOf(
    await sandbox.trainctl('submit -f job.yaml --stall-timeout 4s --cleanup on-abort --json'),
    3,
  )
  expect([jobs[0].progress.step, findings[0].message]).toEqual([5, expect.stringContaining('--stall-timeout')])
  await sandbox.gone()
})

test('a rank whose log is not followed keeps the job alive', async ({sandbox}) => {
  sandbox.write(
    'job.yaml',
    job({ranks: 3, script: `if [ $JOB_COMPLETION_INDEX = 1 ]; then ${CHATTER}; else sleep 10; fi`}),
  )
  documentOf(await sandbox.trainctl('submit -f job.yaml --stall-timeout 5s --json'), 0)
})

test('with --progress-pattern other lines are no progress, and --retry-on stall tries again', async ({sandbox}) => {
  sandbox.write(
    'job.yaml',
    job({script: `echo "it 1"; [ $TRAINCTL_ATTEMPT = 2 ] || while true; do echo heartbeat; sleep 0.5; done`}),
  )
  const flags = [
    '--stall-timeout',
    '3s',
    '--progress-pattern',
    'it (?<step>\\d+)',
    '--retries',
    '1',
    '--retry-on',
    'stall',
    '--json',
  ]
  const [{attempts}] = documentOf(await sandbox.trainctl(['submit', '-f', 'job.yaml', ...flags]), 0).jobs
  expect(attempts).toMatchObject([{phase: 'Running'}, {phase: 'Succeeded'}])
})

test('a log that may not be read is not a silent one', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  const kubeconfig = await sandbox.kubeconfigWithRole([
    {apiGroups: ['', 'batch'], resources: ['jobs', 'pods', 'events'], verbs: ['get', 'list', 'watch']},
  ])
  const wait = sandbox.start(`watch train --stall-timeout 1s --kubeconfig ${kubeconfig}`)
  await wait.waitFor('cannot tell')
  await sandbox.release()
  expect((await wait.done).code).toBe(0)
})

test('stacks and top answer for a job that runs, and refuse one that does not', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  expect(documentOf(await sandbox.trainctl('stacks train --json'), 0).jobs[0].stacks).toMatchObject([
    {processes: [{rank: 'worker-0'}]},
  ])
  expect(documentOf(await sandbox.trainctl('top train --json'), 0).jobs[0].usage).toMatchObject([
    {rank: 'worker-0', gpus: []},
  ])
  expectRefusal(await sandbox.trainctl('stacks train --py-spy absent'), 2, 'no such file')
  await sandbox.release()
  await sandbox.ended()
  for (const verb of ['stacks', 'top']) expectRefusal(await sandbox.trainctl(`${verb} train`), 5, 'No rank')
})
