import {readdirSync, readFileSync, statSync} from 'node:fs'
import {join} from 'node:path'
import {
  cluster,
  documentOf,
  eventually,
  expect,
  expectRefusal,
  held,
  type Json,
  job,
  type Sandbox,
  secret,
  test,
} from '../support/harness'
import {proxied} from '../support/proxied'

const FAILS = 'echo "step 3/9 loss 2.5"; echo "ValueError: bad shard"; exit 1'
const runs = async (sandbox: Sandbox, flags = ''): Promise<Json[]> =>
  documentOf(await sandbox.trainctl(`history --json ${flags}`), 0).jobs
const submit = (sandbox: Sandbox, manifest: Json, flags = '', options = {}) =>
  sandbox.trainctl(`submit -f ${sandbox.write(`${manifest.metadata.name}.yaml`, manifest)} ${flags}`, options)

test('the cause and the log outlive the pods, and then the job', async ({sandbox}) => {
  await submit(sandbox, job({ranks: 1, script: FAILS}), '--wait')
  for (const name of await sandbox.names('pods')) await sandbox.delete('pods', name)
  await eventually('the pod to go', async () => (await sandbox.names('pods')).length === 0)
  for (const line of ['describe train', 'logs train', 'logs train -f --rank 0'])
    expect((await sandbox.trainctl(line)).stdout).toMatch('ValueError: bad shard')
  const id = (await sandbox.uid())?.slice(0, 8)
  await sandbox.trainctl('delete train')
  for (const verb of ['describe', 'logs'])
    expectRefusal(await sandbox.trainctl(`${verb} train`), 5, `trainctl ${verb} --run ${id}`)

  const proxy = await proxied(sandbox)
  const [described] = documentOf(await sandbox.trainctl(`describe --run ${id} --json`), 0).jobs
  expect(described).toMatchObject({
    phase: 'Failed',
    findings: [{code: 'container-failed'}],
    run: {metrics: {loss: 2.5}},
  })
  expect((await sandbox.trainctl(`logs --run ${id} --tail 1`)).stdout).toBe('worker-0 | ValueError: bad shard\n')
  expect(await runs(sandbox, '--all-clusters')).toHaveLength(1)
  expect([await runs(sandbox), proxy.seen({})]).toEqual([[], []])
  expect((await sandbox.trainctl('history', {env: {KUBECONFIG: 'absent'}})).stdout).toMatch(`${id}`)
  expectRefusal(await sandbox.trainctl('describe --run 00000000'), 5, 'trainctl history')
})

test('recreate and delete save a job that trainctl neither made nor waited on', async ({sandbox}) => {
  const {metadata} = await sandbox.create(job({ranks: 1, script: FAILS}))
  await sandbox.ended('train')
  await sandbox.trainctl(['recreate', 'train', '--', 'sh', '-c', 'exec sleep 600'])
  expect(await runs(sandbox)).toMatchObject([
    {phase: null, run: {result: 'unknown'}},
    {uid: metadata.uid, phase: 'Failed'},
  ])
  expect((await sandbox.trainctl(`logs --run ${metadata.uid}`)).stdout).toMatch('bad shard')
  await sandbox.trainctl('delete train')
  expect((await sandbox.trainctl('history')).stdout).toMatch(
    /Deleted while .*\n.*Failed: worker-0 exited 1: ValueError/,
  )
  expect([(await runs(sandbox, '--phase failed --since 1h')).length, await runs(sandbox, 'other')]).toEqual([1, []])
})

test('a sweep shows what differs beside its metrics, best first', async ({sandbox}) => {
  const manifest = job({ranks: 1, script: 'echo "step 9/9 loss $RESULT"', labels: {sweep: 'lr'}})
  const file = sandbox.write('job.yaml', manifest)
  await Promise.all(
    ['3', '1', '2'].map((n) =>
      sandbox.trainctl(`submit -f ${file} --name run-${n} -e LR=1e-${n} -e RESULT=0.${n}5 -e OUT=/run-${n}`),
    ),
  )
  expect((await runs(sandbox, '--phase unknown')).length).toBe(3)
  for (const line of ['watch', 'history']) {
    const {stdout} = await sandbox.trainctl(`${line} -l sweep=lr --sort loss`)
    expect(stdout).toMatch(/ LR .* LOSS .*\n.*run-1 .*1e-1 .* 0\.15 .* 0\.15 .*\n.*run-2 .*\n.*run-3 /)
    expect(stdout).not.toMatch('OUT')
  }
  expect((await sandbox.trainctl('history --sort los')).stderr).toMatch('named "los"')
  expect((await runs(sandbox, '--sort lr:desc'))[0].run).toMatchObject({
    metrics: {loss: 0.15},
    overrides: expect.arrayContaining(['--env LR=1e-1']),
  })
})

test('an ending that describe or list sees is kept', async ({sandbox}) => {
  for (const [name, line] of [
    ['a', 'describe a'],
    ['b', 'list'],
  ] as const) {
    await submit(sandbox, job({name, ranks: 1}))
    await sandbox.ended(name)
    await sandbox.trainctl(line)
    expect(await runs(sandbox, name)).toMatchObject([{phase: 'Succeeded'}])
  }
})

test('it keeps the commit, and whether the tree was dirty', async ({sandbox}) => {
  sandbox.write('repo/job.yaml', job({spec: {suspend: true}}))
  const script =
    'cd repo; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a; git rev-parse HEAD'
  const commit = (await sandbox.spawn(['sh', '-c', script]).done).stdout.trim()
  await sandbox.trainctl('submit -f repo/job.yaml')
  sandbox.write('repo/new.py', '')
  await sandbox.trainctl('submit -f repo/job.yaml --name dirty')
  await sandbox.trainctl('recreate train --name copy')
  const states = (await runs(sandbox)).map(({name, run}) => `${name} ${run.commit} ${run.dirty}`)
  expect(states).toEqual([`copy ${commit} false`, `dirty ${commit} true`, `train ${commit} false`])
})

test('it is private and masked, and recreate --run says what it lacks', async ({sandbox}) => {
  sandbox.write('code/a.py', 'print(1)')
  const container = {envFrom: [{secretRef: {name: 'keys'}}]}
  const manifest = job({ranks: 1, script: 'echo $DB_PASSWORD $OTHER; exit 1', container})
  const file = sandbox.write('job.yaml', secret('keys', {OTHER: 'from-the-secret'}), manifest)
  await sandbox.trainctl(`submit -f ${file} -e DB_PASSWORD=typed-on-a-line --files code --wait`)
  await sandbox.trainctl('delete train')
  const folder = join(sandbox.env.XDG_STATE_HOME, 'trainctl/history')
  const files = readdirSync(folder).map((name) => join(folder, name))
  expect([folder, ...files].map((path) => statSync(path).mode & 0o77)).toEqual([0, 0, 0])
  expect(files.map((path) => readFileSync(path, 'utf8')).join()).not.toMatch(/typed-on|from-the-secret|print\(1/)

  const again = `recreate --run ${(await runs(sandbox))[0].run.id}`
  expectRefusal(await sandbox.trainctl(again), 2, 'shipped files', 'DB_PASSWORD')
  expect((await sandbox.trainctl(`${again} --files code -e DB_PASSWORD=another`)).code).toBe(0)
  const other = await sandbox.get('jobs', 'train')
  expectRefusal(await sandbox.trainctl(`${again} --files code -e DB_PASSWORD=another`), 6, 'train')
  expect(await sandbox.isIntact(other)).toBe(true)
})

test('a run comes back with its Service, under its own name or another', async ({sandbox}) => {
  await sandbox.trainctl(`run --image ${cluster.image} --name train -- true`)
  await sandbox.trainctl('delete train')
  const [{run}] = await runs(sandbox)
  for (const flags of ['', '--name copy'])
    expect((await sandbox.trainctl(`recreate --run ${run.id} --wait ${flags}`)).code).toBe(0)
  const owners = (await sandbox.list('services')).map(({metadata}: Json) => metadata.ownerReferences[0].uid)
  expect(owners).toEqual([await sandbox.uid('copy'), await sandbox.uid('train')])
})

test('it can be turned off or emptied, and one that cannot be written changes nothing', async ({sandbox}) => {
  const settings = [{TRAINCTL_HISTORY: 'off'}, {XDG_STATE_HOME: join(sandbox.cwd, sandbox.write('a-file', ''))}]
  for (const [place, env] of settings.entries())
    expect(await submit(sandbox, job({name: `a${place}`, ranks: 1}), '--wait', {env})).toMatchObject({
      code: 0,
      stderr: expect.not.stringMatching('histor'),
    })
  expect(await runs(sandbox)).toEqual([])
  await submit(sandbox, job({script: held()}))
  expectRefusal(await sandbox.trainctl('history train --clear'), 2, 'no name')
  await sandbox.trainctl('history --clear -n elsewhere')
  expect(await runs(sandbox)).toHaveLength(1)
  await sandbox.trainctl('history --clear')
  expect(await runs(sandbox)).toEqual([])
})

test('--clear removes only what its flags list, and refuses flags that disagree', async ({sandbox}) => {
  const {namespace: other} = await sandbox.otherNamespace()
  const idle = (name: string) => job({name, spec: {suspend: true}})
  // Through a proxy the same cluster has another address, which is what the history tells clusters by.
  const afar = sandbox.env.KUBECONFIG
  await proxied(sandbox)
  for (const [name, flags] of [
    ['here', ''],
    ['other', `-n ${other}`],
    ['afar', `--kubeconfig ${afar}`],
    ['afar-other', `--kubeconfig ${afar} -n ${other}`],
  ] as const)
    expect((await submit(sandbox, idle(name), flags)).code).toBe(0)
  const left = async (flags = '') => (await runs(sandbox, `--all-clusters ${flags}`)).map(({name}) => name).sort()
  const clear = (...flags: string[]) => sandbox.trainctl(['history', '--clear', ...flags])

  expectRefusal(await clear('-n', ''), 2, '--namespace is empty')
  expectRefusal(await clear('--context='), 2, '--context is empty')
  expectRefusal(await clear('-A', '-n', other), 2, 'nothing was removed')
  expectRefusal(await clear('--all-clusters', '--kubeconfig', afar), 2, 'nothing was removed')
  await clear('--kubeconfig', afar)
  expect(await left()).toEqual(['afar-other', 'here', 'other'])
  expect(await left(`-n ${other}`)).toEqual(['afar-other', 'other'])
  await clear('-A', '--kubeconfig', afar)
  expect(await left()).toEqual(['here', 'other'])
  expect((await clear('--all-clusters', '-n', other)).stderr).toMatch(`(namespace ${other} of every cluster)`)
  expect(await left()).toEqual(['here'])
})

test('a job from run keeps the flags that changed it, masked', async ({sandbox}) => {
  const flags = '-e LR=0.1 -e HF_TOKEN=correct-horse-battery --label sweep=lr --set spec.suspend=true'
  await sandbox.trainctl(`run --image ${cluster.image} ${flags} --wait=false -- true`)
  const [{run}] = await runs(sandbox)
  expect(run.overrides).toEqual([
    '--env LR=0.1',
    expect.stringMatching(/^--env HF_TOKEN=(?!.*horse)/),
    '--label sweep=lr',
    '--set spec.suspend=true',
  ])
})

test('a job that --cleanup deletes offers its log from the history', async ({sandbox}) => {
  const {stderr} = await submit(sandbox, job({ranks: 1, script: FAILS}), '--wait --cleanup always')
  const offer = [...stderr.matchAll(/trainctl (logs .*)/g)].at(-1)?.[1] ?? ''
  expect(offer).toMatch(/^logs --run /)
  expect((await sandbox.trainctl(offer)).stdout).toMatch('ValueError: bad shard')
})
