import {
  configMap,
  documentOf,
  expect,
  expectRefusal,
  type Json,
  job,
  test,
  toYaml,
  UNSCHEDULABLE,
} from '../support/harness'

const told = (document: Json) => document.findings.map(({severity, code}: Json) => `${severity} ${code}`)
const TWO_GPUS = {container: {resources: {limits: {'nvidia.com/gpu': 2}}}}

test('a healthy job has no error and no warning, a taken name is no fault, and nothing changes', async ({sandbox}) => {
  const old = await sandbox.create(job({pod: UNSCHEDULABLE}))
  const file = sandbox.write('job.yaml', toYaml(configMap('settings'), job({ranks: 4})))
  const document = documentOf(await sandbox.trainctl(['validate', '-f', file, '--strict', '--json']), 0)
  expect(document).toMatchObject({
    findings: [{code: 'capacity', severity: 'info'}],
    jobs: [{name: 'train', uid: null, phase: null, exitCode: 0}],
  })
  expect(await sandbox.isIntact(old)).toBe(true)
  expect(await sandbox.get('configmaps', 'settings')).toBeUndefined()
})

test('--offline reads no kubeconfig', async ({sandbox}) => {
  const env = {KUBECONFIG: sandbox.write('broken', '{{{')}
  const stdin = toYaml(job({name: 'good'}), job({name: 'bad', pod: {restartPolicy: 'Always'}}))
  const document = documentOf(await sandbox.trainctl('validate --offline -f - --json', {env, stdin}), 2)
  expect(document.jobs.map(({exitCode}: Json) => exitCode)).toEqual([0, 2])
  expect(told(document)).toEqual(['error invalid-manifest'])
})

test("a hook's files pass though they hold no job, or one name twice; an empty input does not", async ({sandbox}) => {
  const others = [
    sandbox.write('ci.yaml', 'on: push\njobs: {}\n'),
    sandbox.write('kustomization.yaml', 'resources: []\n'),
  ]
  const jobs = [sandbox.write('a.yaml', job()), sandbox.write('b.yaml', job())]
  for (const files of [others, [sandbox.write('c.yaml', configMap('settings'))], [...others, ...jobs]])
    expect((await sandbox.trainctl(['validate', '--offline', '--strict', ...files])).code).toBe(0)
  expectRefusal(await sandbox.trainctl(['validate', '--offline', sandbox.write('empty.yaml', '')]), 2, 'empty')
  expectRefusal(await sandbox.trainctl(['validate', '--offline', sandbox.write('d.yaml', 'spec: {}\n')]), 2, 'd.yaml')
})

test('a warning does not block, --strict makes it an error, and --no-preflight skips it', async ({sandbox}) => {
  sandbox.write('job.yaml', job(TWO_GPUS))
  const alarms = async (flags: string, code: number) =>
    told(documentOf(await sandbox.trainctl(`validate job.yaml --json ${flags}`.trim()), code)).filter(
      (each: string) => !each.startsWith('info'),
    )
  expect(await alarms('', 0)).toEqual(['warning shm-too-small'])
  expect(await alarms('--strict', 2)).toEqual(['error shm-too-small'])
  expect(await alarms('--strict --no-preflight', 0)).toEqual([])
})

test('with no right at all, every check is skipped and said to be', async ({sandbox}) => {
  const kubeconfig = await sandbox.kubeconfigWithRole([{apiGroups: [''], resources: ['events'], verbs: ['get']}])
  sandbox.write('job.yaml', job({container: {envFrom: [{secretRef: {name: 'keys'}}]}}))
  const document = documentOf(
    await sandbox.trainctl(['validate', 'job.yaml', '--strict', '--json', '--kubeconfig', kubeconfig]),
    0,
  )
  expect(told(document)).toEqual(['info access-limited'])
  expect(document.findings[0].message).toMatch(/create pods.*Job.*Nodes.*Secrets/)
})
