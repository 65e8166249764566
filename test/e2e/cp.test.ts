import {randomBytes} from 'node:crypto'
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs'
import {join} from 'node:path'
import {
  cluster,
  documentOf,
  eventually,
  expect,
  expectRefusal,
  held,
  job,
  kubeletTest,
  type Sandbox,
  test,
  volumeTest,
} from '../support/harness'

const read = (sandbox: Sandbox, path: string) => readFileSync(join(sandbox.cwd, path))
const inPod = async (sandbox: Sandbox, script: string, rank = '0') =>
  (await sandbox.trainctl(['exec', 'train', '--rank', rank, '--', 'sh', '-c', script])).stdout

test('a folder goes into one rank and comes back the same', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 2, script: held()}))
  const odd = `code/-a $(b) 'é'/${'long'.repeat(40)}`
  sandbox.write(odd, randomBytes(3_000_000))
  chmodSync(join(sandbox.cwd, sandbox.write('code/.run', '')), 0o755)
  symlinkSync('.run', join(sandbox.cwd, 'code/link'))
  documentOf(await sandbox.trainctl('cp code train:new/place --rank 1 --json'), 0)
  expect(await inPod(sandbox, 'ls -A new; ls -A new/place | wc -l', '1')).toMatch(/^place\n *3\n$/)
  expectRefusal(await sandbox.trainctl('cp train:new/place back'), 5, 'There is no new/place in worker-0')
  expect(await sandbox.trainctl('cp train:new/place back --rank 1')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching('3 files'),
  })
  expect(read(sandbox, odd.replace('code', 'back')).equals(read(sandbox, odd))).toBe(true)
  expect(statSync(join(sandbox.cwd, 'back/link')).mode & 0o100).toBe(0o100)
})

test('paths work as with cp -r, both ways', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 1, script: held()}))
  sandbox.write('one/a', 'a')
  sandbox.write('@b', 'b')
  for (const line of ['one train:x', 'one train:x', '@b train:x', 'one/. train:x/y/', '@b train:x/a', '@b train:x/z/'])
    expect((await sandbox.trainctl(`cp ${line}`)).code).toBe(0)
  expect(await inPod(sandbox, 'cd x; find . -type f | sort; cat a')).toBe('./@b\n./a\n./one/a\n./y/a\n./z/@b\nb')
  await inPod(sandbox, 'ln -s one x/latest; ln -s a x/last')
  for (const line of ['train:x/latest one', 'train:x/last one', 'train:x/z/. one', 'train:x/a new/', 'train:x/a named'])
    expect((await sandbox.trainctl(`cp ${line}`)).code).toBe(0)
  expect(readdirSync(join(sandbox.cwd, 'one'))).toEqual(['@b', 'a', 'last', 'latest'])
  expect(['one/latest/a', 'one/last', 'new/a', 'named'].map((path) => `${read(sandbox, path)}`).join('')).toBe('abbb')
  expectRefusal(await sandbox.trainctl('cp one train:x/a'), 7, 'is no folder')
  expectRefusal(await sandbox.trainctl('cp absent train:x'), 2, 'Cannot read absent')
})

test('an interrupted copy leaves nothing, either way', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 1, script: held()}))
  await inPod(sandbox, 'mkdir in; dd if=/dev/null of=huge bs=1 seek=50000000000')
  const down = sandbox.start('cp train:huge .')
  await eventually('the copy to begin', async () => readdirSync(sandbox.cwd).length > 0)
  down.signal('SIGINT')
  expect([(await down.done).code, readdirSync(sandbox.cwd)]).toEqual([130, []])

  await sandbox.spawn(['dd', 'if=/dev/null', 'of=huge', 'bs=1', 'seek=50000000000']).done
  const up = sandbox.start('cp huge train:in')
  await eventually('the copy to begin', () => inPod(sandbox, 'ls -A in'))
  up.signal('SIGKILL')
  await eventually('the part to go', async () => (await inPod(sandbox, 'ls -A in')) === '')
})

test('an interrupted upload of a folder is not put in place', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 1, script: held()}))
  await inPod(sandbox, 'mkdir in; echo old > in/a')
  for (const name of ['a', 'huge']) sandbox.write(`code/${name}`, 'new')
  truncateSync(join(sandbox.cwd, 'code/huge'), 50e9)
  const up = sandbox.start('cp code/. train:in')
  await eventually('the copy to begin', () => inPod(sandbox, 'find in -name huge'))
  up.signal('SIGINT')
  expect((await up.done).code).toBe(130)
  await eventually('the part to go', async () => (await inPod(sandbox, 'ls -A in; cat in/a')) === 'a\nold\n')
})

test('a clash deep in an upload changes nothing', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 1, script: held()}))
  await inPod(sandbox, 'mkdir -p in/m/z; echo old > in/a')
  for (const name of ['a', 'b', 'm/z']) sandbox.write(`code/${name}`, 'new')
  expectRefusal(await sandbox.trainctl('cp code/. train:in'), 7, 'm/z is there, and is no file', 'Nothing was changed')
  expect(await inPod(sandbox, 'ls -A in; cat in/a')).toBe('a\nm\nold\n')
})

test('hard links and names that are not UTF-8 go in and come back', async ({sandbox, skip}) => {
  skip(process.platform !== 'linux', 'other systems refuse such names')
  await sandbox.createRunning(job({ranks: 1, script: held()}))
  const local = (path: string) => Buffer.from(join(sandbox.cwd, path), 'latin1')
  sandbox.write('code/a', 'a')
  for (const folder of ['code/d\xff', 'back/d\xff']) mkdirSync(local(folder), {recursive: true})
  for (const name of ['\xe8', '\xe9']) writeFileSync(local(`code/d\xff/${name}`), name)
  for (let copy = 0; copy < 20; copy++) linkSync(local('code/a'), local(`code/hard-${copy}`))
  symlinkSync(Buffer.from('d\xff/\xe9', 'latin1'), local('code/link'))
  expect((await sandbox.trainctl('cp code train:in')).code).toBe(0)
  await inPod(sandbox, 'ln in/a in/b')
  expect(await sandbox.trainctl('cp train:in/. back')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching('25 files'),
  })
  const names = ['d\xff/\xe8', 'd\xff/\xe9', 'link', 'a', 'b', 'hard-19']
  expect(names.map((name) => readFileSync(local(`back/${name}`), 'utf8')).join('')).toBe('\xe8\xe9\xe9aaa')
  expect(readdirSync(local('back')).filter((name) => name.startsWith('.'))).toEqual([])
})

test('says so where the path went with the pod', async ({sandbox}) => {
  await sandbox.createEnded(job({ranks: 1}))
  expectRefusal(await sandbox.trainctl('cp train:/tmp/model.pt .'), 5, 'went with the pod', '--volume')
  expect(await sandbox.names('jobs')).toEqual(['train'])
})

const onClaim = (script: string, spec = {}) =>
  job({
    ranks: 1,
    script,
    spec,
    pod: {volumes: [{name: 'out', persistentVolumeClaim: {claimName: 'out'}}]},
    container: {
      volumeMounts: [{name: 'out', mountPath: '/out', subPath: 'run-1'}],
      resources: {limits: {'nvidia.com/gpu': 1}},
    },
  })

test('the pod for a claim takes no GPU, and the cluster removes it after kill -9', async ({sandbox}) => {
  await sandbox.create(onClaim('true', {suspend: true}))
  const copy = sandbox.start('cp train:/out/model.pt .')
  const [name = ''] = await copy.waitFor('mounts the volume').then(async () => (await sandbox.names('jobs')).slice(1))
  copy.signal('SIGKILL')
  const {spec} = await sandbox.get('jobs', name)
  expect(JSON.stringify(spec)).not.toMatch('gpu')
  expect(spec.template.spec.containers[0].volumeMounts).toEqual([
    {name: 'out', mountPath: '/out', subPath: 'run-1', readOnly: true},
  ])
  expect(spec.activeDeadlineSeconds).toBeLessThan(60)
  expect((await sandbox.trainctl('list -o name')).stdout).toBe('job/train\n')
  await sandbox.patch('jobs', name, {spec: {activeDeadlineSeconds: 1}})
  await eventually(
    'it to go',
    async () => [...(await sandbox.names('jobs')), ...(await sandbox.names('pods'))].join() === 'train',
  )
})

volumeTest("an ended job's claim can be read and written", async ({sandbox}) => {
  await sandbox.createClaim('out')
  await sandbox.createEnded(onClaim('echo weights > /out/model.pt'))
  expect((await sandbox.trainctl(`cp ${sandbox.write('note', 'mine')} train:/out`)).code).toBe(0)
  const fetching = sandbox.terminal('cp train:/out .')
  expect((await fetching.done).code).toBe(0)
  expect(fetching.screen).toMatch(/Started a pod on the volume +[\d.]+s/)
  expect([`${read(sandbox, 'out/model.pt')}`, existsSync(join(sandbox.cwd, 'out/note'))]).toEqual(['weights\n', true])
  await eventually('its pods to go', async () => (await sandbox.names('pods')).length === 1)
})

volumeTest('a project goes onto a claim that has no job, without what --files leaves out', async ({sandbox}) => {
  await sandbox.createClaim('work')
  for (const name of ['train.py', 'runs/model.pt', '.env']) sandbox.write(`code/${name}`, 'text')
  sandbox.write('code/.gitignore', 'runs/\n')
  expect(await sandbox.trainctl(`cp --ignore code pvc/work:/v1 --image ${cluster.image}`)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching('leaves out .env'),
  })
  expect((await sandbox.trainctl(`cp pvc/work:v1 back --image ${cluster.image}`)).code).toBe(0)
  expect(readdirSync(join(sandbox.cwd, 'back'))).toEqual(['.gitignore', 'train.py'])
  expectRefusal(await sandbox.trainctl('cp pvc/absent:a .'), 5, 'There is no volume claim absent')
})

kubeletTest('while the image of its pod cannot be pulled, cp says how to name another', async ({sandbox}) => {
  await sandbox.createClaim('work')
  const copy = sandbox.start('cp pvc/work:a . --image 127.0.0.1:1/absent:1')
  await copy.waitFor('with --image')
  expect((await copy.signal('SIGINT')).code).toBe(130)
  expect(await sandbox.names('jobs')).toEqual([])
})
