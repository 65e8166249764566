import {readdirSync, readFileSync} from 'node:fs'
import {parseAllDocuments} from 'yaml'
import {
  api,
  documentOf,
  eventually,
  expect,
  expectNoOverlap,
  expectRefusal,
  findingCodes,
  held,
  job,
  localVolumeTest,
  secret,
  test,
} from '../support/harness'
import {ECC, nothingLeft, recordOf, recordWhen, supervisionKinds} from '../support/supervision'

const once = (failure, then = 'echo trained') => `[ "$TRAINCTL_ATTEMPT" = 1 ] && { ${failure}; }; ${then}`
const hasEnded = ({stage}) => stage === 'ended'

localVolumeTest(
  'with no command running, a fault is retried with its files, and nothing is left',
  async ({sandbox}) => {
    await api.patch(`/api/v1/namespaces/${sandbox.namespace}`, {
      metadata: {labels: {'pod-security.kubernetes.io/warn': 'restricted'}},
    })
    await sandbox.create(secret('token', {TOKEN: 'a-value-to-hide'}))
    sandbox.write('code/train.sh', once(`echo "$TOKEN"; ${ECC.replace('encountered', 'encountered $TOKEN')}`))
    const recorder = await sandbox.record()
    const flags = '--image any --name train --files code --secret token --supervise --retries 2 --wait=false --json'
    documentOf(await sandbox.trainctl(`run ${flags} -- sh train.sh`), 0)
    const [supervisor] = await sandbox.list('pods', 'trainctl.dev/supervision')
    const copy = {apiVersion: 'v1', kind: 'Pod', metadata: {name: 'copy'}, spec: supervisor.spec}
    const strict = await sandbox.another()
    await api.patch(`/api/v1/namespaces/${strict.namespace}`, {
      metadata: {labels: {'pod-security.kubernetes.io/enforce': 'restricted'}},
    })
    await api.post(`${strict.path('pods')}?dryRun=All`, {...copy, spec: {...copy.spec, serviceAccountName: 'default'}})

    await recordWhen(sandbox, hasEnded)
    const [{attempts}] = documentOf(await sandbox.trainctl('watch train --json'), 0).jobs
    expect(attempts).toMatchObject([{failure: 'infrastructure'}, {phase: 'Succeeded', number: 2}])
    expect(JSON.stringify(await recordOf(sandbox))).not.toContain('a-value-to-hide')
    const ofJob = (await recorder.changes()).filter(({object}) => !object.metadata.name.includes('supervisor'))
    expect(expectNoOverlap(ofJob)).toBe(2)
    const onlyTheRecord = async () => (await supervisionKinds(sandbox)).join() === 'jobs,pods,configmaps,configmaps'
    await eventually('the account and the program to go', onlyTheRecord)
    const [{spec}] = await sandbox.list('jobs', 'trainctl.dev/supervision')
    expect(spec.ttlSecondsAfterFinished).toBe(7 * 24 * 3600)

    expect((await sandbox.trainctl('delete train')).code).toBe(0)
    await nothingLeft(sandbox)
    await eventually('the files to go', async () => (await sandbox.names('secrets')).join() === 'token')
  },
)

localVolumeTest('a bug is not retried, and its verdict outlasts the cleanup', async ({sandbox}) => {
  sandbox.write('job.yaml', job({script: 'echo "KeyError: 7"; exit 1'}))
  const line = 'submit -f job.yaml --supervise --retries 2 --cleanup always --json'
  expect(documentOf(await sandbox.trainctl(line), 1).jobs[0].attempts).toHaveLength(1)
  await sandbox.gone()
  const later = await sandbox.trainctl('watch train')
  expect([later.code, later.stdout]).toEqual([1, expect.stringContaining('KeyError: 7')])
})

localVolumeTest('its account has only what the flags need, by name where it can', async ({sandbox}) => {
  sandbox.write('job.yaml', job({script: held()}))
  documentOf(await sandbox.trainctl('submit -f job.yaml --supervise --wait=false --json'), 0)
  const [{rules}] = await sandbox.list('roles')
  const unnamed = rules.filter(({resourceNames}) => !resourceNames)
  expect(new Set(unnamed.flatMap(({verbs}) => verbs))).toEqual(new Set(['get', 'list', 'watch']))
  expect(unnamed.flatMap(({resources}) => resources)).not.toContain('secrets')
  expect(rules.filter(({resourceNames}) => resourceNames?.includes('train'))).toEqual([
    {apiGroups: ['batch'], resources: ['jobs'], verbs: ['get', 'list', 'watch'], resourceNames: ['train']},
  ])
  expectRefusal(await sandbox.trainctl('watch train --supervise'), 6, 'has a supervisor already')
})

localVolumeTest('a user who may not make a Role gets the file for an account that works', async ({sandbox}) => {
  const resources = ['jobs', 'pods', 'pods/log', 'events', 'secrets', 'configmaps', 'serviceaccounts']
  const KUBECONFIG = await sandbox.kubeconfigWithRole([{apiGroups: ['', 'batch'], resources, verbs: ['*']}])
  const submit = (more = '') => sandbox.trainctl(`submit -f job.yaml --supervise ${more}`.trim(), {env: {KUBECONFIG}})
  sandbox.write('job.yaml', job())
  const refused = await submit()
  expectRefusal(refused, 7, '--supervisor-account trainctl-supervisor')
  expect([await sandbox.names('jobs'), await supervisionKinds(sandbox)]).toEqual([[], []])
  expectRefusal(await submit('--supervisor-account nobody'), 2, 'no service account nobody')
  const [, file = ''] = /apply -f (\S+)/.exec(refused.stderr) as string[]
  for (const each of parseAllDocuments(readFileSync(file, 'utf8'))) await sandbox.create(each.toJS())
  expect((await submit('--supervisor-account trainctl-supervisor')).code).toBe(0)
})

test("the line for an administrator has the user's cluster, and not the user's --as", async ({sandbox}) => {
  const resources = ['jobs', 'pods', 'secrets', 'configmaps']
  await sandbox.serviceAccount('limited', [{apiGroups: ['', 'batch'], resources, verbs: ['*']}])
  const flags = `--context ${sandbox.context} --as system:serviceaccount:${sandbox.namespace}:limited`
  const {stderr} = await sandbox.trainctl(`submit -f ${sandbox.write('job.yaml', job())} --supervise ${flags}`)
  expect(/kubectl apply -f \S+ (.*)/.exec(stderr)?.[1]).toBe(`--context ${sandbox.context}`)
})

localVolumeTest('a supervisor that cannot do its work is exit 7, and no job is made', async ({sandbox}) => {
  sandbox.write('job.yaml', job())
  const result = await sandbox.trainctl('submit -f job.yaml --supervise --supervisor-account default --wait=false')
  expectRefusal(result, 7, 'no job was made', 'account may not')
  await nothingLeft(sandbox)
  expect(await sandbox.names('jobs')).toEqual([])
})

localVolumeTest('a running job is taken over, and a new supervisor goes on with the count', async ({sandbox}) => {
  const script = `until [ -s "$TMPDIR/release" ] || [ -n "$TRAINCTL_ATTEMPT" ]; do sleep 0.2; done; ${ECC}`
  await sandbox.createRunning(job({script}))
  documentOf(await sandbox.trainctl('watch train --supervise --retries 1 --wait=false --json'), 0)
  await sandbox.release('train')
  await recordWhen(sandbox, ({retry}) => retry.reasons.length === 1)
  const [{metadata}] = await sandbox.list('pods', 'trainctl.dev/supervision')
  await sandbox.delete('pods', metadata.name)
  const [{attempts}] = documentOf(await sandbox.trainctl('watch train --json'), 1).jobs
  expect(attempts.map(({number}) => number)).toEqual([1, 2])
})

localVolumeTest.for(['kubectl delete', 'delete', 'recreate'])('%s between attempts wins', async (how, {sandbox}) => {
  sandbox.write('job.yaml', job({script: once(ECC)}))
  // The old pod cannot go, so no next attempt comes before the person has acted.
  const pinned = job({script: ECC})
  pinned.spec.template.metadata = {finalizers: ['trainctl.test/pin']}
  sandbox.write('pinned.yaml', pinned)
  documentOf(await sandbox.trainctl('submit -f pinned.yaml --supervise --retries 3 --wait=false --json'), 0)
  const unpin = async () => {
    for (const {metadata} of await sandbox.pods())
      await sandbox.patch('pods', metadata.name, {metadata: {finalizers: null}})
  }
  await recordWhen(sandbox, ({stage}) => stage === 'replacing')
  await sandbox.eventuallyHas('jobs', 'train', ({metadata}) => metadata.deletionTimestamp)
  if (how === 'kubectl delete') {
    await sandbox.delete('jobs', 'train', {propagationPolicy: 'Background'})
    expect((await recordWhen(sandbox, hasEnded)).ending.exitCode).toBe(5)
    await unpin()
    return sandbox.gone()
  }
  const command = sandbox.start(how === 'delete' ? 'delete train' : 'recreate -f job.yaml --wait')
  await nothingLeft(sandbox)
  await unpin()
  expect((await command.done).code).toBe(0)
  expect(await sandbox.names('jobs')).toEqual(how === 'delete' ? [] : ['train'])
})

test('a job that fits its quota only without a supervisor is refused', async ({sandbox}) => {
  await sandbox.create({apiVersion: 'v1', kind: 'ResourceQuota', metadata: {name: 'team'}, spec: {hard: {pods: '2'}}})
  await sandbox.eventuallyHas('resourcequotas', 'team', ({status}) => status?.hard)
  sandbox.write('job.yaml', job({ranks: 2}))
  expectRefusal(await sandbox.trainctl('submit -f job.yaml --supervise'), 2, 'needs 2 pods and a supervisor 1')
  expect(await sandbox.names('jobs')).toEqual([])
})

localVolumeTest('whole logs are kept on a claim', async ({sandbox}) => {
  await sandbox.createClaim('logs')
  sandbox.write('job.yaml', job({script: 'seq 3000'}))
  expect((await sandbox.trainctl('submit -f job.yaml --supervise --artifacts logs:/kept')).code).toBe(0)
  expect(readdirSync(sandbox.cwd)).toEqual(['job.yaml'])
  const mount = {pod: {volumes: [{name: 'logs', persistentVolumeClaim: {claimName: 'logs'}}]}}
  const container = {volumeMounts: [{name: 'logs', mountPath: '/logs'}]}
  const script = 'test -s /logs/kept/report.json && test "$(find /logs/kept -name "*.log" | xargs cat | wc -l)" = 3000'
  expect(
    (await sandbox.createEnded(job({name: 'reader', script, ...mount, container}))) &&
      (await sandbox.get('jobs', 'reader')).status.succeeded,
  ).toBe(1)
})

localVolumeTest('a chain is made link by link, and stops at a failure', async ({sandbox}) => {
  const submit = async (name, script, more = '') => {
    sandbox.write(`${name}.yaml`, job({name, script}))
    return documentOf(await sandbox.trainctl(`submit -f ${name}.yaml --supervise --wait=false --json${more}`), 0)
  }
  await sandbox.createRunning(job({name: 'prep', script: held()}))
  expect((await submit('train', 'exit 3', ' --after prep')).jobs[0]).toMatchObject({
    phase: 'Waiting',
    after: ['job/prep'],
  })
  await submit('eval', 'true', ' --after train')
  expectRefusal(await sandbox.trainctl('submit -f eval.yaml'), 6, 'Waiting')
  const watch = sandbox.start('watch eval --json')
  expect(await sandbox.uid('train')).toBeUndefined()
  await sandbox.release('prep')
  expect(findingCodes(documentOf(await watch.done, 1))).toContain('never-made')
  expect([await sandbox.uid('train'), await sandbox.uid('eval')]).toEqual([expect.any(String), undefined])
})

test('with no supervisor, a job waits on one that is retried, and a waiting job can be deleted', async ({sandbox}) => {
  sandbox.write(
    'prep.yaml',
    job({name: 'prep', script: once(`until [ -s "$TMPDIR/release" ]; do sleep 0.2; done; ${ECC}`)}),
  )
  const prep = sandbox.start('submit -f prep.yaml --retries 1')
  await sandbox.running('prep')
  const after = (name) => sandbox.start(`submit -f ${sandbox.write(`${name}.yaml`, job({name}))} --after prep`)
  const [train, other] = [after('train'), after('other')] as const
  await Promise.all([train, other].map((each) => each.waitFor('waiting for job/prep')))
  const watch = sandbox.start('watch train')
  await watch.waitFor('Waiting')
  expect((await sandbox.trainctl('delete other')).stdout).toContain('deleted before it was made')
  expect((await other.done).code).toBe(5)
  await sandbox.release('prep')
  expect((await Promise.all([prep, train, watch].map(({done}) => done))).map(({code}) => code)).toEqual([0, 0, 0])
  expect([await sandbox.names('jobs'), await supervisionKinds(sandbox)]).toEqual([['prep', 'train'], []])
})

test('a flag that needs a running command points to --supervise', async ({sandbox}) => {
  sandbox.write('job.yaml', job())
  for (const flags of ['--retries 1 --wait=false', '--after prep --wait=false', '--artifacts logs:/kept'])
    expectRefusal(await sandbox.trainctl(`submit -f job.yaml ${flags}`), 2, '--supervise')
  expectRefusal(await sandbox.trainctl('watch train --retries 1'), 2, '--supervise')
  expectRefusal(await sandbox.trainctl('submit -f job.yaml --after nothing'), 5, 'no job named nothing')
})
