// Logging in through the binary, against a real API server. test/unit/cluster compares each way with kubectl's.
import {readFileSync} from 'node:fs'
import {delimiter, join} from 'node:path'
import {ApiClient, tolerate} from '../cluster/api-client.mjs'
import {
  api,
  cluster,
  eventually,
  expect,
  expectRefusal,
  held,
  job,
  localTest,
  type Sandbox,
  terminalTest,
  test,
} from '../support/harness'
import {proxied, WATCH_JOB} from '../support/proxied'

const RULES = [{apiGroups: ['', 'batch'], resources: ['*'], verbs: ['*']}]
const API_VERSION = 'client.authentication.k8s.io/v1'

const tokenOf = async (sandbox: Sandbox, name: string) => (await sandbox.serviceAccount(name, RULES)).token as string

/** The sandbox's present kubeconfig with another user. */
function logInAs(sandbox: Sandbox, user: object, config = sandbox.kubeconfig()) {
  config.users[0].user = user
  sandbox.env.KUBECONFIG = join(sandbox.cwd, sandbox.write('login.kubeconfig', config))
}

/** Issues what the file `token` holds, and notes each start and end in `runs`. */
function plugin(sandbox: Sandbox, {first = '', status = ''} = {}) {
  const credential = `{"kind":"ExecCredential","apiVersion":"${API_VERSION}","status":{"token":"%s"${status}}}`
  const script = `echo start >> runs; ${first}\nprintf '${credential}' "$(cat token)"; echo end >> runs`
  return {
    exec: {
      apiVersion: API_VERSION,
      command: 'sh',
      args: [sandbox.write('plugin.sh', script)],
      interactiveMode: 'IfAvailable',
    },
  }
}

const runsOf = (sandbox: Sandbox) => readFileSync(join(sandbox.cwd, 'runs'), 'utf8').replaceAll('\n', ' ')

terminalTest("a plugin's prompt is visible on a terminal, and gets what is typed", async ({sandbox}) => {
  sandbox.write('token', await tokenOf(sandbox, 'ann'))
  const first = `case $KUBERNETES_EXEC_INFO in *'"interactive":true'*) ;; *) exit 9;; esac
    printf 'One-time code: ' >&2; read -r code; [ "$code" = 4711 ] || exit 1`
  logInAs(sandbox, plugin(sandbox, {first}))
  const terminal = sandbox.terminal(['submit', '--wait', '-f', sandbox.write('job.yaml', job())])
  await eventually('the prompt', () => terminal.screen.trimEnd().endsWith('One-time code:') || !terminal.isRunning)
  terminal.type('4711\n')
  expect((await terminal.done).code).toBe(0)
  expect(terminal.screen).toMatch('Succeeded')
  expect(runsOf(sandbox)).toBe('start end ')
  expect(terminal.isRestored).toBe(true)
})

terminalTest('a prompt in the middle of a wait is not drawn over', async ({sandbox}) => {
  const [token, proxy] = await Promise.all([tokenOf(sandbox, 'ann'), proxied(sandbox)])
  sandbox.write('token', token)
  const first = `if [ -f again ]; then printf 'Log in again: ' >&2; read -r code; fi`
  logInAs(sandbox, plugin(sandbox, {first}), JSON.parse(readFileSync(proxy.kubeconfig, 'utf8')))
  await sandbox.create(job({script: held()}))
  const terminal = sandbox.terminal('watch train')
  await terminal.waitFor('Running')
  sandbox.write('again', '')
  proxy.inject(WATCH_JOB, {status: 401})
  proxy.breakStreams('reset', WATCH_JOB)
  await terminal.waitFor('Log in again:')
  await sandbox.release()
  await sandbox.ended()
  expect(terminal.screen.trimEnd()).toMatch(/Log in again:$/)
  terminal.type('\n')
  expect((await terminal.done).code).toBe(0)
  expect(terminal.isRestored).toBe(true)
})

test("a plugin's failure is exit 7, with its own words", async ({sandbox}) => {
  logInAs(sandbox, plugin(sandbox, {first: 'echo "SSO session expired" >&2; exit 255'}))
  expectRefusal(await sandbox.trainctl('describe train'), 7, 'SSO session expired', 'exit code 255')
  expect(runsOf(sandbox)).toBe('start ')
})

test.for(['a plugin', 'tokenFile', 'a new login'])('a wait outlives its token, through %s', async (way, {sandbox}) => {
  const [old, fresh, proxy] = await Promise.all([tokenOf(sandbox, 'old'), tokenOf(sandbox, 'new'), proxied(sandbox)])
  const config = JSON.parse(readFileSync(proxy.kubeconfig, 'utf8'))
  const issue = (token: string) => {
    sandbox.write('token', token)
    const user = way === 'a plugin' ? plugin(sandbox) : way === 'tokenFile' ? {tokenFile: 'token'} : {token}
    logInAs(sandbox, user, config)
  }
  issue(old)
  await sandbox.create(job({script: held()}))
  const watch = sandbox.start('watch train -v')
  await watch.waitFor('Running')
  issue(fresh)
  await api.delete(sandbox.path('serviceaccounts', 'old'))
  // The server remembers for some seconds that a token was good.
  const client = new ApiClient({...cluster.access, cert: undefined, key: undefined, token: old})
  await eventually('the old token to be refused', async () => !(await client.get('/api').catch(tolerate(401))))
  client.close()
  proxy.breakStreams('reset')
  await proxy.waitFor(({status}) => status === 401)
  await sandbox.release()

  const {code, output} = await watch.done
  expect(code).toBe(0)
  expect(output).toMatch(/GET https:\S+ 401 in \d+ms/)
  for (const token of [old, fresh]) expect(output).not.toContain(token.slice(-20))
  if (way === 'a plugin') expect(runsOf(sandbox)).toBe('start end start end ')
})

test('a plugin whose token has always expired is run one copy at a time', async ({sandbox}) => {
  sandbox.write('token', await tokenOf(sandbox, 'ann'))
  logInAs(sandbox, plugin(sandbox, {status: ',"expirationTimestamp":"2020-01-01T00:00:00Z"'}))
  expect((await sandbox.trainctl(['submit', '--wait', '-f', sandbox.write('job.yaml', job())])).code).toBe(0)
  expect(runsOf(sandbox)).toMatch(/^(start end )+(start )?$/)
})

localTest(
  'a client certificate from the first of two files, impersonating a group; -v shows neither',
  async ({sandbox}) => {
    const {cert, key} = cluster.clientCertificate ?? {cert: '', key: ''}
    await sandbox.serviceAccount('team', RULES)
    await sandbox.patch('rolebindings', 'team', {
      subjects: [{apiGroup: 'rbac.authorization.k8s.io', kind: 'Group', name: 'ml'}],
    })
    await sandbox.create(job({spec: {suspend: true}}))
    const files = [sandbox.kubeconfig({token: undefined, cert, key}), sandbox.kubeconfig({token: 'shadowed'})]
    const env = {KUBECONFIG: files.map((file, place) => sandbox.write(`config-${place}`, file)).join(delimiter)}

    const asGroup = () => sandbox.trainctl('describe train -v --as ann --as-group ml', {env})
    const {output} = (await eventually('the binding', async () => {
      const result = await asGroup()
      return result.code === 0 && result
    })) as {output: string}
    expect(output).toMatch(/GET https:\S+\/jobs\/train 200 in \d+ms/)
    for (const secret of [key.split('\n')[1] as string, btoa(key).slice(60, 100)]) expect(output).not.toContain(secret)
    expectRefusal(await sandbox.trainctl('describe train --as ann', {env}), 7, '"ann"')
  },
)
