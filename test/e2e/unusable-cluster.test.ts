import {once} from 'node:events'
import {type AddressInfo, createServer} from 'node:net'
import {createAuthority} from '../cluster/certificates.mjs'
import {
  cluster,
  describe,
  documentOf,
  expect,
  expectRefusal,
  findingCodes,
  job,
  type Sandbox,
  test,
  toYaml,
} from '../support/harness'

/** A loopback server that is there but does not speak, or, once closed, a port that refuses. */
async function muteServer() {
  const server = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1')
  await once(server, 'listening')
  return {url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close()}
}

describe.for(['submit -f job.yaml', 'recreate -f job.yaml', 'watch train', 'describe train'])('%s', (command) => {
  /** Both as text and as JSON. Gives all that was printed. */
  async function expectClusterError(
    sandbox: Sandbox,
    env: Record<string, string | undefined>,
    ...words: (string | RegExp)[]
  ) {
    sandbox.write('job.yaml', job())
    const [text, json] = await Promise.all([
      sandbox.trainctl(command, {env}),
      sandbox.trainctl(`${command} --json`, {env}),
    ])
    expectRefusal(text, 7, ...words)
    expect(documentOf(json, 7).findings[0]).toMatchObject({code: 'cluster-error', hint: expect.any(String)})
    return text.output + json.output
  }

  test('with no kubeconfig', async ({sandbox}) => {
    const printed = await expectClusterError(sandbox, {KUBECONFIG: undefined}, /kubeconfig/i)
    expect(printed).not.toContain('localhost:8080')
  })

  test('with an unreachable server', async ({sandbox}) => {
    const {url, close} = await muteServer()
    close()
    const KUBECONFIG = sandbox.write('config', sandbox.kubeconfig({server: url}))
    await expectClusterError(sandbox, {KUBECONFIG}, url, sandbox.context)
  })

  test('with a refused token', async ({sandbox}) => {
    const KUBECONFIG = sandbox.write(
      'config',
      sandbox.kubeconfig({token: 'stale-token-value', cert: undefined, key: undefined}),
    )
    const printed = await expectClusterError(sandbox, {KUBECONFIG}, /credentials|token|Unauthorized/, sandbox.context)
    expect(printed).not.toContain('stale-token-value')
  })

  test('with no rights', async ({sandbox}) => {
    await expectClusterError(
      sandbox,
      {KUBECONFIG: await sandbox.kubeconfigWithRole([])},
      /forbidden|may not|cannot/i,
      /jobs/i,
    )
  })
})

test('a server with a certificate from another authority', async ({sandbox}) => {
  const config = sandbox.write('config', sandbox.kubeconfig({ca: createAuthority('other').cert, insecure: undefined}))
  expectRefusal(
    await sandbox.trainctl(`describe train --kubeconfig ${config}`),
    7,
    /certificate/i,
    cluster.access.server,
  )
})

test('--request-timeout ends the wait for a silent server', async ({sandbox, onTestFinished}) => {
  const {url, close} = await muteServer()
  onTestFinished(() => void close())
  const config = sandbox.write('config', sandbox.kubeconfig({server: url}))
  const describeWithin = (limit: string) =>
    sandbox.start(`describe train --kubeconfig ${config} --request-timeout ${limit}`)
  const patient = describeWithin('10m')
  expectRefusal(await describeWithin('1s').done, 7, url, '--request-timeout')
  expect(patient.isRunning).toBe(true)
})

test('a kubeconfig that is missing or broken, or lacks the context, is named', async ({sandbox}) => {
  sandbox.write('broken', 'clusters: [\n')
  for (const [flags, word] of [
    ['--kubeconfig absent', 'absent'],
    ['--kubeconfig broken', 'broken'],
    ['--context staging', 'staging'],
  ] as const) {
    const result = await sandbox.trainctl(`describe train ${flags}`)
    expect([2, 7]).toContain(result.code)
    expectRefusal(result, result.code, word)
  }
})

test('a missing namespace is named, with the way to make it', async ({sandbox}) => {
  const absent = `${sandbox.namespace}-absent`
  for (const command of ['submit', 'recreate']) {
    const result = await sandbox.trainctl(`${command} -f - -n ${absent}`, {stdin: toYaml(job())})
    expectRefusal(result, 2, absent, /create (namespace|ns)|get (namespaces|ns)/)
  }
  for (const command of ['watch', 'describe'])
    expectRefusal(await sandbox.trainctl(`${command} train -n ${absent}`), 5, absent)
})

test('a kind that the cluster does not serve is exit 7, and stops the job beside it', async ({sandbox}) => {
  const widget = {apiVersion: 'example.com/v1', kind: 'Widget', metadata: {name: 'w'}}
  const result = await sandbox.trainctl('submit -f - --json', {stdin: toYaml(job(), widget)})
  expect(findingCodes(documentOf(result, 7))).toContain('cluster-error')
  expect(result.stdout).toContain('Widget')
  expect(await sandbox.names('jobs')).toEqual([])
})
