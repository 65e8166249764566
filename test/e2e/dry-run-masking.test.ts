import {expect, job, secret, test} from '../support/harness'

test('a dry run prints no credential, in its changes or in its YAML', async ({sandbox}) => {
  const keyed = (key: string) =>
    job({ranks: 1, container: {args: ['sh', '--api-key', key], env: [{name: 'HF_TOKEN', value: key}]}})
  await sandbox.createEnded(keyed('old-hush'))
  const login = secret('login', {word: 'secret-hush'})
  login.metadata.annotations = {'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(login)}
  const file = sandbox.write('job.yaml', login, keyed('new-hush'))
  const [plain, json, yaml] = await Promise.all(
    ['', ' --json', ' -o yaml'].map((format) => sandbox.trainctl(`recreate -f ${file} --dry-run${format}`)),
  )
  expect(plain?.output).toContain('"--api-key","***"')
  expect(yaml?.stdout).toContain('kind: Secret')
  for (const run of [plain, json, yaml])
    expect(run).toMatchObject({code: 0, output: expect.not.stringContaining('hush')})
})
