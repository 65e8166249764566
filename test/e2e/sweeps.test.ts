import {expect, expectRefusal, job, test} from '../support/harness'

test('a sweep is submitted, followed as one, and its failures are rerun', async ({sandbox}) => {
  const file = sandbox.write('job.yaml', job({script: 'exit $CODE'}))
  for (const [name, code] of [
    ['good', 0],
    ['bad', 3],
  ]) {
    const {stdout} = await sandbox.trainctl(
      `submit -f ${file} --name ${name} --env CODE=${code} --label sweep=lr -o name`,
    )
    expect(stdout).toBe(`job/${name}\n`)
  }
  const watched = await sandbox.trainctl('watch -l sweep=lr')
  expect(watched.code).toBe(1)
  expect(watched.stdout).toMatch(/^job\/bad +Failed +1 /m)
  expect(watched.stdout).toMatch(/^job\/good +Succeeded +0 /m)

  const [good, bad] = await Promise.all([sandbox.uid('good'), sandbox.uid('bad')])
  const rerun = 'recreate -l sweep=lr --phase Failed --env CODE=0'
  expectRefusal(await sandbox.trainctl(rerun), 2, 'job/bad', '--yes')
  expect(await sandbox.uid('bad')).toBe(bad)
  expect((await sandbox.trainctl(`${rerun} --yes --wait`)).code).toBe(0)
  expect(await sandbox.uid('good')).toBe(good)
  expect((await sandbox.trainctl('list -l sweep=lr --phase Succeeded -o name')).stdout).toBe('job/good\njob/bad\n')
})
