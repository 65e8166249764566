import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {expect, held, job, test} from '../support/harness'

test('cleanup goes to the cluster of the submit, although the current context has changed', async ({sandbox}) => {
  const config = sandbox.kubeconfig()
  const elsewhere = sandbox.kubeconfig({server: 'https://127.0.0.1:1'}, {name: 'elsewhere'})
  for (const list of ['clusters', 'users', 'contexts']) config[list].push(...elsewhere[list])
  sandbox.write('job.yaml', job({script: held()}))
  const submit = sandbox.start('submit -f job.yaml --wait --cleanup on-abort', {
    env: {KUBECONFIG: sandbox.write('config', config)},
  })
  await submit.waitFor('Running')
  sandbox.write('config', {...config, 'current-context': 'elsewhere'})
  expect((await submit.signal('SIGTERM')).code).toBe(143)
  await sandbox.gone()
})

test('a kubeconfig that can be read only once serves the cleanup too', async ({sandbox}) => {
  sandbox.write('job.yaml', job())
  const line = 'trainctl submit -f job.yaml --wait --cleanup always --kubeconfig <(cat "$KUBECONFIG")'
  expect((await sandbox.bash(line).done).code).toBe(0)
  await sandbox.gone()
})

test('cleanup does not ask for a second login', async ({sandbox}) => {
  const {token} = await sandbox.serviceAccount('user', [{apiGroups: ['batch', ''], resources: ['*'], verbs: ['*']}])
  const apiVersion = 'client.authentication.k8s.io/v1'
  const reply = JSON.stringify({kind: 'ExecCredential', apiVersion, status: {token}})
  const args = ['-c', 'echo run >> logins; echo "Logging in" >&2; echo "$0"', reply]
  const config = sandbox.kubeconfig()
  config.users[0].user = {exec: {apiVersion, command: 'sh', args, interactiveMode: 'Never'}}
  sandbox.write('job.yaml', job())
  const {code, stderr} = await sandbox.trainctl('submit -f job.yaml --wait --cleanup always', {
    env: {KUBECONFIG: sandbox.write('config', config)},
  })
  expect(code).toBe(0)
  expect(stderr).toContain('Logging in')
  expect(readFileSync(join(sandbox.cwd, 'logins'), 'utf8')).toBe('run\n')
  await sandbox.gone()
})
