import {documentOf, eventually, expect, expectRefusal, held, job, localVolumeTest, test} from '../support/harness'
import {CREATE_JOB, proxied} from '../support/proxied'
import {ECC, nothingLeft, recordOf} from '../support/supervision'

/** The most jobs that were unfinished at one time, in the API server's own order. */
function mostAtOnce(changes) {
  const open = new Set()
  let most = 0
  for (const {type, object} of changes.filter((each) => /^lr-\d+$/.test(each.object.metadata.name))) {
    const hasEnded = object.status?.conditions?.some(({status}) => status === 'True')
    if (type === 'DELETED' || hasEnded) open.delete(object.metadata.uid)
    else open.add(object.metadata.uid)
    most = Math.max(most, open.size)
  }
  return most
}

test('a sweep and its rerun keep to --max-parallel, and a failure stops no other job', async ({sandbox}) => {
  const recorder = await sandbox.record(['jobs'])
  const sweep = 'run --image any --name lr --sweep CODE=1,0,2,00 --max-parallel 2 --json'.split(' ')
  const {jobs} = documentOf(await sandbox.trainctl([...sweep, '--', 'sh', '-c', 'exit {CODE}']), 1)
  expect(jobs.map(({name, exitCode}) => `${name} ${exitCode}`).sort()).toEqual(['lr-0 1', 'lr-1 0', 'lr-2 1', 'lr-3 0'])
  expect(mostAtOnce(await recorder.changes())).toBe(2)

  const again = await sandbox.record(['jobs'])
  const rerun = await sandbox.trainctl('recreate -l sweep=lr --phase Failed --max-parallel 1 --yes --json -- true x')
  expect(documentOf(rerun, 0).jobs.map(({action}) => action)).toEqual(['recreated', 'recreated'])
  expect(mostAtOnce(await again.changes())).toBe(1)
})

test('a job whose turn never came is not made, and half a sweep cannot be waited for', async ({sandbox}) => {
  const flags = 'run --image any --name lr --sweep A=1,2 --max-parallel 1 --json -- sh -c'.split(' ')
  const sweep = sandbox.start([...flags, held()])
  await sandbox.running('lr-0')
  for (const name of ['lr-best', 'lr-7'])
    expect((await sandbox.trainctl(`recreate lr-0 --name ${name} -- true`)).code).toBe(0)
  expectRefusal(
    await sandbox.trainctl(`submit -f ${sandbox.write('job.yaml', job())} --after lr`),
    2,
    'Only 1 of the 2',
  )
  sweep.signal('SIGINT')
  expect(documentOf(await sweep.done, 130).jobs.find(({name}) => name === 'lr-1')).toMatchObject({
    uid: null,
    phase: null,
  })
  expect(await sandbox.names('jobs')).toEqual(['lr-0', 'lr-7', 'lr-best'])
})

test('--after follows all of a large sweep at once, so its last job can end the wait', async ({sandbox}) => {
  const flags = 'run --image any --name lr --sweep A=0,1,2,3,4,5,6,7,8,9 --wait=false -- sh -c'.split(' ')
  expect((await sandbox.trainctl([...flags, held()])).code).toBe(0)
  const after = sandbox.start(`submit -f ${sandbox.write('job.yaml', job({name: 'eval'}))} --after lr --json`)
  await after.waitFor('to succeed')
  await sandbox.release('lr-9', {code: 3})
  expect(documentOf(await after.done, 1).findings).toContainEqual(
    expect.objectContaining({code: 'never-made', message: expect.stringContaining('job/lr-9')}),
  )
  expect(await sandbox.uid('eval')).toBeUndefined()
})

test('an interrupted watch of a selector gives one command to follow its jobs again', async ({sandbox}) => {
  const flags = 'run --image any --name lr --sweep A=0,1 --wait=false -- sh -c'.split(' ')
  expect((await sandbox.trainctl([...flags, held()])).code).toBe(0)
  const watch = sandbox.start('watch -l sweep=lr')
  await watch.waitFor('Running')
  const {stderr} = await watch.signal('SIGINT')
  expect(stderr.match(/To follow.*/g)).toEqual([expect.stringMatching(/them again: trainctl watch .*-l sweep=lr/)])
})

test('a job whose create was interrupted at its turn is not said to be unmade', async ({sandbox}) => {
  const proxy = await proxied(sandbox)
  const flags = 'run --image any --name lr --sweep A=1,2 --max-parallel 1 --json -- sh -c'.split(' ')
  const sweep = sandbox.start([...flags, held()])
  await sandbox.running('lr-0')
  const {reached} = proxy.hold(CREATE_JOB, {when: 'after'})
  await sandbox.release('lr-0')
  await reached
  const {jobs} = documentOf(await sweep.signal('SIGINT'), 130)
  expect(await sandbox.names('jobs')).toEqual(['lr-0', 'lr-1'])
  expect(jobs.find(({name}) => name === 'lr-1').summary).toBe('may have been created')
})

localVolumeTest('one supervisor takes a sweep through its turns, and a job follows it', async ({sandbox}) => {
  sandbox.write('code/train.sh', `[ "$N$TRAINCTL_ATTEMPT" = 11 ] && { ${ECC}; }; [ "$N" = 0 ] || exit 0\n${held()}`)
  const recorder = await sandbox.record(['jobs'])
  const flags = '--files code --sweep N=0,1,2,3,4,5,6,7,8,9 --max-parallel 2 --retries 1 --supervise --wait=false'
  documentOf(await sandbox.trainctl(`run --image any --name lr ${flags} --json -- sh train.sh`), 0)
  expect(await sandbox.list('jobs', 'trainctl.dev/supervision')).toHaveLength(1)
  const [last] = documentOf(await sandbox.trainctl('describe lr-9 --json'), 0).jobs
  expect(last).toMatchObject({phase: 'Waiting', summary: 'waits its turn, 2 at a time'})
  const after = sandbox.start(`submit -f ${sandbox.write('job.yaml', job({name: 'eval'}))} --after lr --supervise`)
  await after.waitFor('supervised by')
  await eventually('the last job to end', async () => (await recordOf(sandbox, 'lr-9')).stage === 'ended')
  expect(await sandbox.uid('eval')).toBeUndefined()
  await sandbox.release('lr-0')
  expect((await after.done).code).toBe(0)
  expect(documentOf(await sandbox.trainctl('watch -l sweep=lr --json'), 0).jobs).toHaveLength(10)
  expect(mostAtOnce(await recorder.changes())).toBe(2)

  expect((await sandbox.trainctl('delete lr-0 eval')).code).toBe(0)
  expect([await recordOf(sandbox, 'lr-0'), (await recordOf(sandbox, 'lr-1')).retry.reasons]).toEqual([
    undefined,
    ['failure'],
  ])
  expect((await sandbox.trainctl('delete -l sweep=lr --yes')).code).toBe(0)
  await nothingLeft(sandbox)
  await eventually('the files to go', async () => (await sandbox.names('secrets')).length === 0)
})

test('the files of a sweep are told of once, whether or not its jobs take turns', async ({sandbox}) => {
  sandbox.write('code/train.py', 'one')
  for (const more of ['--name all', '--name turns --max-parallel 1']) {
    const {stderr} = await sandbox.trainctl(`run --image any --files code --sweep A=1,2 ${more} -- true`)
    expect(stderr.match(/using 1 file from/g)).toHaveLength(1)
  }
})
