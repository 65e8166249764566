// No command deletes a volume claim along with its job, unless someone has agreed to that.
import {tolerate} from '../cluster/api-client.mjs'
import {minimalCrd} from '../fixtures/crds/minimal'
import {
  api,
  configMap,
  documentOf,
  eventually,
  expect,
  expectRefusal,
  findingCodes,
  type Json,
  job,
  localTest,
  type Sandbox,
  terminalTest,
  test,
  UNSCHEDULABLE,
} from '../support/harness'
import {CLAIM_SPEC, LEAST_RIGHTS, ownedBy} from '../support/owned'
import {CREATE_JOB, proxied} from '../support/proxied'

const idle = (name: string, labels = {}) => job({name, labels, spec: {suspend: true}})

function createClaim(sandbox: Sandbox, name: string, ...owners: Json[]) {
  const metadata = {name, ...ownedBy(...owners)}
  return sandbox.create({apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec: CLAIM_SPEC})
}

function define(type: Parameters<typeof minimalCrd>[0]) {
  return api.post('/apis/apiextensions.k8s.io/v1/customresourcedefinitions', minimalCrd(type)).catch(tolerate(409))
}

test('a dry run names the volume claims that would go, and no others', async ({sandbox}) => {
  const [train, other] = await Promise.all([sandbox.create(idle('train')), sandbox.create(idle('other'))])
  await Promise.all([
    createClaim(sandbox, 'checkpoints', train),
    createClaim(sandbox, 'shared', train, other),
    createClaim(sandbox, 'dataset'),
  ])
  const alone = await sandbox.trainctl('delete train --dry-run')
  expect(alone.stdout).toContain('volume claim checkpoints would go with it')
  expect(alone.output).not.toMatch(/shared|dataset/)

  const proxy = await proxied(sandbox)
  const {findings} = documentOf(await sandbox.trainctl('delete train other --dry-run --json'), 0)
  expect(findings).toMatchObject([
    {code: 'risky-action', message: expect.stringMatching(/job\/train .*claims checkpoints and shared,/)},
    {code: 'risky-action', message: expect.stringMatching(/job\/other .*claim shared,/)},
  ])
  expect(proxy.seen({url: '/persistentvolumeclaims'})).toHaveLength(1)
  expect(await sandbox.isIntact(train)).toBe(true)
})

test.for(['--delete-volumes', '--yes'])('in a script, delete takes a claim only with %s', async (flag, {sandbox}) => {
  const [train, other] = await Promise.all([sandbox.create(idle('train')), sandbox.create(idle('other'))])
  await createClaim(sandbox, 'checkpoints', train)
  sandbox.write('jobs.yaml', idle('other'), idle('train'))
  for (const target of ['other train', '-f jobs.yaml'])
    expectRefusal(await sandbox.trainctl(`delete ${target}`), 2, 'claim checkpoints', '--delete-volumes')
  expect([await sandbox.isIntact(train), await sandbox.isIntact(other)]).toEqual([true, true])
  expect(findingCodes(documentOf(await sandbox.trainctl(`delete train ${flag} --json`), 0))).toEqual(['risky-action'])
  expect(await sandbox.names('jobs')).toEqual(['other'])
})

test('a selector that asks for --yes names the claims that would go', async ({sandbox}) => {
  const train = await sandbox.create(idle('train', {sweep: 'lr'}))
  await createClaim(sandbox, 'checkpoints', train)
  expectRefusal(await sandbox.trainctl('delete -l sweep=lr'), 2, 'claim checkpoints', '--yes')
  expect(await sandbox.isIntact(train)).toBe(true)
})

test('a claim counts that goes through a pod or any other object of the job', async ({sandbox}) => {
  const train = await sandbox.create(job({pod: UNSCHEDULABLE}))
  const pod = await eventually('a pod', async () => (await sandbox.pods())[0])
  const anchor = await sandbox.create({...configMap('anchor'), metadata: {name: 'anchor', ...ownedBy(train)}})
  await createClaim(sandbox, 'of-anchor', anchor)
  await createClaim(sandbox, 'of-pod', {apiVersion: 'v1', kind: 'Pod', ...pod})
  await createClaim(sandbox, 'kept', train, await sandbox.create(configMap('lasting')))
  for (const verb of ['delete', 'recreate'])
    expectRefusal(await sandbox.trainctl(`${verb} train`), 2, 'claims of-anchor and of-pod,')
  expect(await sandbox.isIntact(train)).toBe(true)
})

test.for(['job', 'pod'])('the ephemeral volume of a %s goes unasked', async (kind, {sandbox}) => {
  const volumes = [{name: 'scratch', ephemeral: {volumeClaimTemplate: {spec: CLAIM_SPEC}}}]
  const manifest = job({pod: {...UNSCHEDULABLE, volumes}})
  const bare = {apiVersion: 'v1', kind: 'Pod', metadata: manifest.metadata, spec: manifest.spec.template.spec}
  await sandbox.create(kind === 'job' ? manifest : bare)
  const pod = await eventually('a pod', async () => (await sandbox.list('pods'))[0])
  // A cluster that runs the controller of such volumes makes the claim itself.
  await createClaim(sandbox, `${pod.metadata.name}-scratch`, {apiVersion: 'v1', kind: 'Pod', ...pod}).catch(
    tolerate(409),
  )
  expect(documentOf(await sandbox.trainctl(`delete ${kind}/train --no-wait --json`), 0).findings).toEqual([])
})

test.for([
  {rights: ['get'], owner: 'the job', code: 2},
  {rights: ['get'], owner: 'nobody', code: 0},
  {rights: ['watch'], owner: 'the job', code: 7},
])('with $rights on claims, a mounted claim of $owner gives exit $code', async ({rights, owner, code}, {sandbox}) => {
  const volumes = [{name: 'data', persistentVolumeClaim: {claimName: 'checkpoints'}}]
  const train = await sandbox.create(job({pod: {volumes}, spec: {suspend: true}}))
  await createClaim(sandbox, 'checkpoints', ...(owner === 'the job' ? [train] : []))
  sandbox.env.KUBECONFIG = await sandbox.kubeconfigWithRole([
    ...LEAST_RIGHTS,
    {apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: rights},
  ])
  for (const verb of ['recreate', 'delete']) expect((await sandbox.trainctl(`${verb} train`)).code).toBe(code)
  expect(await sandbox.isIntact(train)).toBe(code !== 0)
  if (code !== 0) expect((await sandbox.trainctl('delete train --delete-volumes')).code).toBe(0)
})

test.for(['', '--delete-volumes'])('--cleanup %s and a job that has come to own a claim', async (flag, {sandbox}) => {
  sandbox.write('job.yaml', job({pod: UNSCHEDULABLE}))
  const proxy = await proxied(sandbox)
  const created = proxy.hold(CREATE_JOB, {when: 'after'})
  const command = sandbox.start(`submit -f job.yaml --cleanup on-abort --start-timeout 1s ${flag}`)
  await created.reached
  const train = await sandbox.get('jobs', 'train')
  await createClaim(sandbox, 'checkpoints', train)
  created.release()
  const {code, stderr} = await command.done
  expect([code, await sandbox.isIntact(train)]).toEqual([3, flag === ''])
  expect(stderr).toMatch(flag ? 'deleted (--cleanup on-abort)' : /--cleanup kept job\/train.*claim checkpoints/)
})

terminalTest("a yes to a selector's jobs gives up no claim to --cleanup", async ({sandbox}) => {
  await sandbox.create(job({labels: {sweep: 'lr'}, pod: UNSCHEDULABLE}))
  const created = (await proxied(sandbox)).hold(CREATE_JOB, {when: 'after'})
  const terminal = sandbox.terminal('recreate -l sweep=lr --cleanup on-abort --start-timeout 1s')
  await terminal.waitFor('Recreate it?')
  terminal.type('y\r')
  await created.reached
  const train = await sandbox.get('jobs', 'train')
  await createClaim(sandbox, 'checkpoints', train)
  created.release()
  expect([(await terminal.done).code, await sandbox.isIntact(train)]).toEqual([3, true])
})

test('--start-attempts keeps a job that has come to own a claim', async ({sandbox}) => {
  sandbox.write('job.yaml', job({pod: UNSCHEDULABLE}))
  const created = (await proxied(sandbox)).hold(CREATE_JOB, {when: 'after'})
  const command = sandbox.start('submit -f job.yaml --start-attempts 2 --start-timeout 1s')
  await created.reached
  const train = await sandbox.get('jobs', 'train')
  await createClaim(sandbox, 'checkpoints', train)
  created.release()
  expect((await command.done).stderr).toContain('would delete the volume claim checkpoints')
  expect(await sandbox.isIntact(train)).toBe(true)
})

localTest('--cleanup refuses a job whose spec makes a claim, before it is made', async ({sandbox}) => {
  await define({group: 'jobset.x-k8s.io', kind: 'JobSet', plural: 'jobsets', versions: ['v1alpha2']})
  const spec = {
    replicatedJobs: [{name: 'node', template: {spec: job().spec}}],
    volumeClaimPolicies: [{templates: [{metadata: {name: 'checkpoints'}, spec: CLAIM_SPEC}]}],
  }
  sandbox.write('set.yaml', {apiVersion: 'jobset.x-k8s.io/v1alpha2', kind: 'JobSet', metadata: {name: 'train'}, spec})
  const submit = 'submit -f set.yaml --no-preflight --cleanup always'
  await eventually('a dry run to pass', async () => (await sandbox.trainctl(`${submit} --yes --dry-run`)).code === 0)
  expectRefusal(await sandbox.trainctl(submit), 2, '--cleanup would delete', '--delete-volumes')
  expect(await sandbox.names('jobset.x-k8s.io/v1alpha2/jobsets')).toEqual([])
})

localTest('suspending an AppWrapper, which deletes its claims, takes --yes', async ({sandbox}) => {
  await define({group: 'workload.codeflare.dev', kind: 'AppWrapper', plural: 'appwrappers', versions: ['v1beta2']})
  const apiVersion = 'workload.codeflare.dev/v1beta2'
  const manifest = {apiVersion, kind: 'AppWrapper', metadata: {name: 'train'}, spec: {components: [{template: job()}]}}
  const wrapper = await eventually('the kind to be served', () => sandbox.create(manifest).catch(tolerate(404)))
  await createClaim(sandbox, 'checkpoints', wrapper)
  await eventually('discovery to show it', async () => (await sandbox.trainctl('list --kind aw')).code === 0)
  const isSuspended = async () => (await sandbox.get(`${apiVersion}/appwrappers`, 'train')).spec.suspend
  expectRefusal(await sandbox.trainctl('suspend aw/train --no-wait'), 2, 'claim checkpoints', '--yes')
  expect(await isSuspended()).toBeUndefined()
  expect((await sandbox.trainctl('suspend aw/train --no-wait --yes')).code).toBe(0)
  expect(await isSuspended()).toBe(true)
})

test('it deletes nothing while the list of volume claims fails, but goes on where that is forbidden', async ({
  sandbox,
}) => {
  const [proxy, train] = await Promise.all([proxied(sandbox), sandbox.create(idle('train'))])
  const outage = proxy.inject({url: '/persistentvolumeclaims'}, {status: 501}, {times: Infinity})
  expect((await sandbox.trainctl('delete train')).code).toBe(7)
  expect(await sandbox.isIntact(train)).toBe(true)
  outage.remove()
  proxy.inject({url: '/persistentvolumeclaims'}, {status: 403})
  expect((await sandbox.trainctl('delete train')).stdout).toBe('job/train deleted\n')
})

terminalTest('on a terminal it asks before a volume claim goes, unless it has --yes', async ({sandbox}) => {
  const train = await sandbox.create(idle('train', {sweep: 'lr'}))
  await createClaim(sandbox, 'checkpoints', train)
  for (const target of ['train', '-l sweep=lr']) {
    const asking = sandbox.terminal(`delete ${target}`)
    await asking.waitFor(/Delete (job\/train|it), and the volume claim checkpoints\?/)
    asking.type('\r')
    expect([(await asking.done).code, await sandbox.isIntact(train)]).toEqual([130, true])
  }
  expect((await sandbox.terminal('delete train --yes').done).code).toBe(0)
})
