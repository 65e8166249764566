import {configMap, documentOf, expect, expectRefusal, held, job, terminalTest, test} from '../support/harness'

const idle = (name: string, labels = {}) => job({name, labels, spec: {suspend: true}})

test('returns only when the pods are gone, and names what holds them when time is up', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held()}))
  const {names, unpin} = await sandbox.pinPods()
  const late = await sandbox.runOutOfTime('delete train --terminate-timeout LIMIT', 'terminating for')
  expect(late.code).toBe(3)
  expect(late.stderr).toMatch(new RegExp(`${names[0]}.*example.com/pinned`))

  const again = sandbox.start('delete train --json')
  await again.waitFor(/wait/i)
  expect(again.isRunning).toBe(true)
  await unpin()
  expect(documentOf(await again.done, 0).jobs).toMatchObject([{name: 'train', action: 'deleted'}])
  expect([await sandbox.names('jobs'), await sandbox.pods()]).toEqual([[], []])
})

test('deletes what is named and nothing else, or nothing if a name is wrong', async ({sandbox}) => {
  const objects = [configMap('settings'), idle('first'), idle('second'), idle('second-b')]
  const [, first] = await Promise.all(objects.map((each) => sandbox.create(each)))
  expectRefusal(await sandbox.trainctl('delete first secnod'), 5, 'Did you mean job/second?')
  expect((await sandbox.trainctl('delete first --dry-run')).stdout).toMatch('would be deleted')
  expect(await sandbox.isIntact(first)).toBe(true)

  const file = sandbox.write('job.yaml', configMap('settings'), idle('first'))
  expect((await sandbox.trainctl(`delete -f ${file}`)).stdout).toBe('job/first deleted\n')
  const {code, stdout} = await sandbox.trainctl('delete first second --ignore-not-found -o name')
  expect([code, stdout]).toEqual([0, 'job/second\n'])
  expect(await sandbox.names('jobs')).toEqual(['second-b'])
  expect(await sandbox.get('configmaps', 'settings')).toBeDefined()
})

test('a selector shows its matches, and off a terminal needs --yes', async ({sandbox}) => {
  const labels = {sweep: 'lr'}
  await Promise.all([
    sandbox.create(idle('waits', labels)),
    sandbox.create(idle('other')),
    sandbox.createEnded(job({name: 'done', labels})),
  ])
  expectRefusal(await sandbox.trainctl('delete -l sweep=lr', {stdin: 'y\n'}), 2, 'job/waits', 'job/done', '--yes')
  expectRefusal(await sandbox.trainctl(['delete', '-l', '', '--yes']), 2, 'empty')
  expectRefusal(await sandbox.trainctl('delete -l sweep=none --yes'), 5, 'sweep=none')
  expect((await sandbox.trainctl('delete -l sweep=lr --phase Succeeded --yes')).stdout).toBe('job/done deleted\n')
  expect(await sandbox.names('jobs')).toEqual(['other', 'waits'])
})

test("a selector's matches are in the order of their numbers", async ({sandbox}) => {
  await Promise.all(['pl-10', 'pl-2'].map((name) => sandbox.create(idle(name, {sweep: 'pl'}))))
  const {stdout, stderr} = await sandbox.trainctl('delete -l sweep=pl --yes')
  expect(stderr).toMatch(/job\/pl-2 in .*job\/pl-10 in /s)
  expect(stdout).toBe('job/pl-2 deleted\njob/pl-10 deleted\n')
})

terminalTest('a selector asks on a terminal, and takes only a yes for one', async ({sandbox}) => {
  await sandbox.create(idle('train', {sweep: 'lr'}))
  for (const [keys, code, left] of [
    ['\r', 130, ['train']],
    ['y\r', 0, []],
  ] as const) {
    const asking = sandbox.terminal('delete -l sweep=lr')
    await asking.waitFor('Delete it?')
    asking.type(keys)
    expect([(await asking.done).code, await sandbox.names('jobs')]).toEqual([code, left])
  }
})

test('a selector also takes a job that an interrupted recreate left only in its backup', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held(), labels: {sweep: 'lr'}}))
  const {unpin} = await sandbox.pinPods()
  expect((await sandbox.trainctl('recreate train --terminate-timeout 1s')).code).toBe(3)
  await unpin()
  await sandbox.gone()
  // A backup has not ended, at any time.
  expect(await sandbox.trainctl('delete train --older-than 7d --yes')).toMatchObject({code: 0, stdout: ''})
  expectRefusal(await sandbox.trainctl('delete -l sweep=lr'), 2, /job\/train .*backup/, '--yes')
  expect((await sandbox.trainctl('delete -l sweep=lr --yes')).stdout).toMatch('removed the backup')
  expectRefusal(await sandbox.trainctl('recreate -l sweep=lr --yes'), 5, 'sweep=lr')
})
