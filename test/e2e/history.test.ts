import {chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync} from 'node:fs'
import {join} from 'node:path'
import {parse} from 'yaml'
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
  volumeTest,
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
  expect(proxy.seen({})).toEqual([])
  expect(await runs(sandbox, '--all-clusters')).toHaveLength(1)
  expect(await runs(sandbox)).toEqual([])
  expect(proxy.seen({}).map(({url}) => url)).toEqual(
    Array(2).fill(expect.stringContaining('/configmaps?labelSelector')),
  )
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
    await sandbox.delete('jobs', name)
    expect(await runs(sandbox, name)).toMatchObject([{phase: 'Succeeded'}])
  }
})

/** Its only evaluation is further back than the tail of its log. */
const TRAINS = `for i in $(seq 400); do echo "step $i/400 loss $((RESULT + 400 - i))"
  [ $i != 100 ] || echo "step 100/400 eval_loss 0.$RESULT"; done`

test('history completes a sweep that only list has seen end, draws it, and names what it cannot rank', async ({
  sandbox,
}) => {
  const scripts = {b: `RESULT=7; ${TRAINS}; exit 1`, a: `RESULT=3; ${TRAINS}`, c: 'true'}
  for (const [name, script] of Object.entries(scripts)) await submit(sandbox, job({name, ranks: 1, script}))
  for (const name of ['a', 'b', 'c']) await sandbox.ended(name)
  await sandbox.trainctl('list a c')
  // A slow machine may need more than one try, each of which keeps what it has learnt.
  await eventually('the results', async () => {
    const ranked = await runs(sandbox, '--sort eval_loss')
    return (
      ranked.map(({name, phase, run}) => `${name} ${phase} ${run.metrics.eval_loss}`).join() ===
      'a Succeeded 0.3,b Failed 0.7,c Succeeded undefined'
    )
  })
  for (const name of ['a', 'b', 'c']) await sandbox.delete('jobs', name)
  const {stdout, stderr} = await sandbox.trainctl('history --sort loss --plot loss')
  expect(stdout).toMatch(/┤ +a\n +step 1, log scale +400\n\n.* LOSS .*\na +\w{8} +a .*\nb +\w{8} +b .*\n- +\w{8} +c /)
  expect(stderr).toMatch(/1 of 3 runs is not ranked.*: c \(\w{8}\)/)
  const [{run}] = await runs(sandbox, 'b --plot loss')
  expect([run.curve.points[0], run.curve.points.at(-1)]).toMatchObject([
    {step: 1, value: 406},
    {step: 400, value: 7},
  ])
  expect((await sandbox.trainctl(`describe --run ${run.id}`)).stdout).toMatch(
    /\nCause .*\n {2}loss {3}7 .*┤.*step 1 +400\n/s,
  )
  expectRefusal(await sandbox.trainctl('history --plot los'), 2, 'Did you mean loss?', 'eval_loss')
})

test('a wait keeps the curve from its start, and describe draws it', async ({sandbox}) => {
  const steps = (from: number, to: number) =>
    `for i in $(seq ${from} ${to}); do echo "step $i/900 loss $((1000 - i))"; done`
  const script = `${steps(1, 9)}\n(${held()})\n${steps(10, 900)}`
  const waiting = sandbox.start(`submit -f ${sandbox.write('job.yaml', job({ranks: 1, script}))} --wait -o jsonl`)
  await eventually('the chart', async () =>
    /\n {2}loss {3}991 .*\n +999\S* ┤/.test((await sandbox.trainctl('describe train')).stdout),
  )
  await sandbox.release('train')
  expect((await waiting.done).code).toBe(0)
  expect((await sandbox.trainctl('describe train')).stdout).toMatch(/\n {2}loss {3}100 .*┤.*step 1 +900\n/s)
})

test('a job that still runs is said to, while the cluster can tell', async ({sandbox}) => {
  await submit(sandbox, job({ranks: 1, script: held()}), '--until running')
  await eventually('the phase', async () => /Running now\n$/.test((await sandbox.trainctl('history')).stdout))
  await sandbox.delete('jobs', 'train')
  await eventually('the doubt', async () => /unknown; last seen/.test((await sandbox.trainctl('history')).stdout))
  expectRefusal(await sandbox.trainctl('history --phase Failed'), 0, 'No matching runs')
})

test("a sweep's runs keep their order, and what it varies is the first column", async ({sandbox}) => {
  const paused = {spec: {suspend: true}}
  await submit(sandbox, job({name: 'other', ...paused}))
  await submit(sandbox, job(paused), '--env STEPS=4 --sweep LR=1,2,3,4,5,6,7,8,9,10,11,12')
  const swept = await runs(sandbox, '-l sweep=train')
  const place = ({name}: Json): number => Number(name.replace('train-', ''))
  expect(swept).toHaveLength(12)
  expect(swept).toEqual(swept.toSorted((a, b) => b.createdAt.localeCompare(a.createdAt) || place(b) - place(a)))
  expect((await sandbox.trainctl('history --sort loss')).stdout).toMatch(/^RUN +NAME +LR +STEPS /)
})

test('history starts no login, and shows the record when the cluster is silent', async ({sandbox}) => {
  const proxy = await proxied(sandbox)
  await submit(sandbox, job({ranks: 1}))
  await sandbox.ended('train')
  const config = parse(readFileSync(proxy.kubeconfig, 'utf8'))
  const withPlugin = (name: string) => {
    const command = join(sandbox.cwd, sandbox.write(name, '#!/bin/sh\necho > "$0.ran"; echo "Log in" >&2; exit 1\n'))
    chmodSync(command, 0o755)
    config.users[0].user = {exec: {apiVersion: 'client.authentication.k8s.io/v1', command, interactiveMode: 'Never'}}
    return {env: {KUBECONFIG: sandbox.write('config', config)}}
  }
  const unchanged = {code: 0, stdout: expect.stringMatching('unknown; last seen'), stderr: ''}
  for (const name of ['sso', 'aws'])
    expect(await sandbox.trainctl('history', withPlugin(name))).toMatchObject(unchanged)
  expect(existsSync(join(sandbox.cwd, 'sso.ran'))).toBe(false)
  const silence = proxy.inject({}, 'silence', {times: Number.POSITIVE_INFINITY})
  expect(await sandbox.trainctl('history')).toMatchObject(unchanged)
  silence.remove()
  await eventually('the result', async () => (await runs(sandbox))[0].phase === 'Succeeded')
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

volumeTest('it is private and masked, and recreate --run says what it lacks', async ({sandbox}) => {
  sandbox.write('code/a.py', 'print(1)')
  const container = {envFrom: [{secretRef: {name: 'keys'}}]}
  const manifest = job({ranks: 1, script: 'echo $DB_PASSWORD $OTHER; exit 1', container})
  const file = sandbox.write('job.yaml', secret('keys', {OTHER: 'from-the-secret'}), manifest)
  await sandbox.trainctl(`submit -f ${file} -e DB_PASSWORD=typed-on-a-line --files code --wait`)
  await sandbox.trainctl('delete train')
  const folder = join(sandbox.env.XDG_STATE_HOME, 'trainctl/history')
  const files = readdirSync(folder).map((name) => join(folder, name))
  expect([folder, ...files].map((path) => statSync(path).mode & 0o77)).toEqual([0, 0, 0, 0])
  expect(files.map((path) => readFileSync(path, 'utf8')).join()).not.toMatch(/typed-on|from-the-secret/)

  const again = `recreate --run ${(await runs(sandbox))[0].run.id}`
  expectRefusal(await sandbox.trainctl(again), 2, 'DB_PASSWORD')
  expect((await sandbox.trainctl(`${again} -e DB_PASSWORD=another`)).code).toBe(0)
  const other = await sandbox.get('jobs', 'train')
  const shipped = await sandbox.get('secrets', other.spec.template.spec.volumes[0].secret.secretName)
  expect(shipped.data).toEqual({f0: btoa('print(1)')})
  rmSync(files.find((path) => path.includes('/files-')) ?? '')
  expectRefusal(await sandbox.trainctl(again), 2, 'shipped files', 'DB_PASSWORD')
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
  for (const flags of ['other', '-n elsewhere', '-l sweep=lr', '--phase Failed'])
    expect((await sandbox.trainctl(`history --clear ${flags}`)).stderr).toMatch('removed 0 runs')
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
  expectRefusal(await clear('-l', ''), 2, '--selector is empty')
  expectRefusal(await clear(''), 2, 'name is empty')
  expect((await sandbox.trainctl('history --clear', {env: {KUBECONFIG: 'absent'}})).code).toBe(7)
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

test('a bare --clear leaves other namespaces and clusters, and a name limits it further', async ({sandbox}) => {
  const {namespace} = await sandbox.otherNamespace()
  const afar = sandbox.env.KUBECONFIG
  await proxied(sandbox)
  const places = {a: '', b: '', other: `-n ${namespace}`, afar: `--kubeconfig ${afar}`}
  for (const [name, flags] of Object.entries(places)) await submit(sandbox, job({name, spec: {suspend: true}}), flags)
  const leftBy = async (flags: string) => {
    await sandbox.trainctl(`history --clear ${flags}`)
    return (await runs(sandbox, '--all-clusters')).map(({name}) => name).sort()
  }
  expect(await leftBy('a')).toEqual(['afar', 'b', 'other'])
  expect(await leftBy('')).toEqual(['afar', 'other'])
  expect(await leftBy('--all-clusters')).toEqual([])
})

test('stars that the user wrote come back as they were, and a masked value is still asked for', async ({sandbox}) => {
  const script = 'echo "*** start ***"'
  const env = [
    {name: 'BANNER', value: '***'},
    {name: 'HF_TOKEN', value: 'literal-hush'},
  ]
  await submit(sandbox, job({script, container: {env}, spec: {suspend: true}}))
  await sandbox.trainctl('delete train')
  const again = `recreate --run ${(await runs(sandbox))[0].run.id}`
  expectRefusal(await sandbox.trainctl(again), 2, 'the masked value of HF_TOKEN.')
  expect((await sandbox.trainctl(`${again} -e HF_TOKEN=new***one`)).code).toBe(0)
  const [container] = (await sandbox.get('jobs', 'train')).spec.template.spec.containers
  expect(container.env).toEqual([env[0], {name: 'HF_TOKEN', value: 'new***one'}])
  expect(JSON.stringify(container)).toContain('*** start ***')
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
