// A command that is stopped until a limit has passed, as on a laptop that sleeps, and wakes to watches that say nothing.
import {setTimeout as sleep} from 'node:timers/promises'
import type {Command} from '../support/command'
import {
  documentOf,
  eventually,
  expect,
  findingCodes,
  held,
  job,
  type Sandbox,
  secret,
  test,
  withLongEnoughLimit,
} from '../support/harness'
import {jobWithKeys, proxied} from '../support/proxied'

/** Stops the command once it has printed `cue`. Its limit is `LIMIT` in the line, and has passed when `wake` goes on. */
async function asleep(sandbox: Sandbox, line: string, cue: RegExp) {
  const proxy = await proxied(sandbox)
  return withLongEnoughLimit(async (seconds) => {
    const startedAt = Date.now()
    const command: Command = sandbox.start(`${line.replace('LIMIT', `${seconds}s`)} --json`)
    await eventually(`${cue}`, () => !command.isRunning || cue.test(command.output))
    command.child.kill('SIGSTOP')
    if (!command.isRunning || Date.now() - startedAt > seconds * 1000 - 500) {
      await command.signal('SIGKILL')
      if (line.startsWith('submit') && (await sandbox.uid())) await sandbox.delete('jobs', 'train')
      return false
    }
    const limitPassed = sleep(seconds * 1000)
    proxy.breakStreams('silence')
    proxy.inject({watch: true}, 'silence', {times: Infinity})
    return {proxy, wake: () => limitPassed.then(() => command.signal('SIGCONT'))}
  })
}

const SUBMIT = 'submit -f job.yaml --cleanup on-abort'

test.for([
  ['Succeeded', 0],
  ['Failed', 1],
] as const)('--timeout gives way to a job that has %s, and leaves it', async ([phase, code], {sandbox}) => {
  sandbox.write('job.yaml', job({script: held()}))
  const {wake} = await asleep(sandbox, `${SUBMIT} --timeout LIMIT`, /train: Running/)
  await sandbox.release('train', {code})
  const ended = await sandbox.ended()
  const document = documentOf(await wake(), code)
  expect(document.jobs).toMatchObject([{phase, exitCode: code}])
  expect(findingCodes(document)).not.toContain('timeout')
  expect(await sandbox.isIntact(ended)).toBe(true)
})

test('--timeout is exit 5 for a job that has gone', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  const {wake} = await asleep(sandbox, 'watch train --timeout LIMIT', /train: Running/)
  await sandbox.delete('jobs', 'train')
  await sandbox.gone()
  expect(findingCodes(documentOf(await wake(), 5))).toContain('not-found')
})

test('--timeout is exit 3 only for the jobs that run on', async ({sandbox}) => {
  await Promise.all(['train', 'slow'].map((name) => sandbox.createRunning(job({name, script: held()}))))
  const {wake} = await asleep(sandbox, 'watch train slow --timeout LIMIT', /train: Running/)
  await sandbox.release()
  await sandbox.ended()
  expect(documentOf(await wake(), 3).jobs).toMatchObject([
    {name: 'train', phase: 'Succeeded', exitCode: 0},
    {name: 'slow', phase: 'Running', exitCode: 3},
  ])
})

test('a last look that fails gives no verdict, and --cleanup on-abort still keeps the ended job', async ({sandbox}) => {
  sandbox.write('job.yaml', job({script: held()}))
  const {proxy, wake} = await asleep(sandbox, `${SUBMIT} --timeout LIMIT`, /train: Running/)
  await sandbox.release()
  const ended = await sandbox.ended()
  proxy.inject({url: '/pods?'}, 'silence', {times: Infinity})
  const result = await wake()
  expect([result.code, await sandbox.isIntact(ended)]).toEqual([3, true])
  expect(result.stderr).toContain('kept, since it has ended')
})

test.for([
  ['--start-timeout LIMIT --start-attempts 2', /train: Pending/],
  ['--stuck-after LIMIT', /permanent/],
] as const)('%s gives way to a job that has succeeded', async ([flags, cue], {sandbox}) => {
  sandbox.write('job.yaml', jobWithKeys())
  const {wake} = await asleep(sandbox, `${SUBMIT} ${flags}`, cue)
  await sandbox.create(secret('train-keys'))
  const ended = await sandbox.ended()
  expect(documentOf(await wake(), 0).jobs).toMatchObject([{phase: 'Succeeded', uid: ended.metadata.uid}])
  expect(await sandbox.isIntact(ended)).toBe(true)
})

test.for([
  ['delete train --timeout LIMIT', 0, 'deleted'],
  ['delete train --terminate-timeout LIMIT', 0, 'deleted'],
  ['recreate train --terminate-timeout LIMIT', 0, 'recreated'],
  ['recreate train --timeout LIMIT', 3, 'none'],
] as const)('`%s` sees that the old pods have gone', async ([line, code, action], {sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  const {unpin} = await sandbox.pinPods()
  const {wake} = await asleep(sandbox, line, /waiting for 1 pod/)
  await unpin()
  await sandbox.gone()
  const result = await wake()
  expect(documentOf(result, code).jobs).toMatchObject([{action}])
  expect(result.stderr).not.toMatch(/still exist|may have been created/)
})

test('`delete --timeout` names a pod that is still there', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  const {names} = await sandbox.pinPods()
  const {wake} = await asleep(sandbox, 'delete train --timeout LIMIT', /waiting for 1 pod/)
  expect(documentOf(await wake(), 3).findings[0].message).toContain(
    `still exists after the limit of --timeout: ${names[0]}`,
  )
})
