// Every way to reach a cluster, through the binary: Node and the executable each have their own TLS and sockets.
import {spawnSync} from 'node:child_process'
import {createAuthority} from '../cluster/certificates.mjs'
import {httpProxy, prefixGateway, socksProxy} from '../support/gateways'
import {cluster, describe, expect, expectRefusal, held, job, type Sandbox, localTest as test} from '../support/harness'

const {port: PORT} = new URL(cluster.access.server)
const STRANGER = createAuthority('stranger')
// Loopback is never sent to a proxy. This address is not of that network, and yet leads to this machine.
const NOT_LOOPBACK = {server: `https://0.0.0.0:${PORT}`, 'tls-server-name': 'localhost'}
const NO_CA = {'certificate-authority-data': undefined}

/** Variables for the sandbox's kubeconfig, with these fields of its cluster changed, and this user. */
function via(sandbox: Sandbox, fields: object, user?: object) {
  const config = sandbox.kubeconfig()
  Object.assign(config.clusters[0].cluster, fields)
  if (user) config.users[0].user = user
  return {KUBECONFIG: sandbox.write('config/via', config)}
}

/** A write, a watch, a WebSocket and a followed log, which are all the kinds of request. */
async function expectEverythingToWork(sandbox: Sandbox, env: object) {
  sandbox.write('job.yaml', job({script: `echo begun\n${held()}`}))
  const options = {env: {...env}}
  expect((await sandbox.trainctl('submit -f job.yaml --until running', options)).code).toBe(0)
  expect((await sandbox.trainctl('exec train -- echo inside', options)).stdout).toBe('inside\n')
  const logs = sandbox.start('logs train -f', options)
  await logs.waitFor('begun')
  await sandbox.release()
  expect((await logs.done).code).toBe(0)
}

describe('a proxy', () => {
  test('from HTTPS_PROXY gets its login', async ({sandbox}) => {
    const {url, asked} = await httpProxy(sandbox)
    await expectEverythingToWork(sandbox, {...via(sandbox, NOT_LOOPBACK), HTTPS_PROXY: url})
    expect(new Set(asked)).toEqual(new Set([`0.0.0.0:${PORT}`]))
  })

  test('from proxy-url may itself speak TLS, and must then be trusted', async ({sandbox}) => {
    const {url, asked, ca} = await httpProxy(sandbox, 'https')
    const env = via(sandbox, {'proxy-url': url})
    expectRefusal(await sandbox.trainctl('list', {env}), 7, 'through the proxy', 'not trusted')
    expect(asked).toEqual([])
    await expectEverythingToWork(sandbox, {...env, NODE_EXTRA_CA_CERTS: sandbox.write('proxy.crt', ca)})
    expect(asked).not.toEqual([])
  })

  test('may speak SOCKS5', async ({sandbox}) => {
    const {url, asked} = await socksProxy(sandbox)
    await expectEverythingToWork(sandbox, via(sandbox, {'proxy-url': url}))
    expect(asked[0]?.readUint16BE(8)).toBe(Number(PORT))
  })

  test.for([
    ['NO_PROXY', 'corp.test,0.0.0.0', false],
    ['no_proxy', '0.0.0.0/8', false],
    ['NO_PROXY', '*', false],
    ['NO_PROXY', '0.0.0.0:1', true],
  ] as const)('with %s=%s is used: %s', async ([name, value, isUsed], {sandbox}) => {
    const {url, asked} = await httpProxy(sandbox)
    // The last is the runtimes' own switch, which must not overrule kubectl's reading of the others.
    const env = {
      ...via(sandbox, NOT_LOOPBACK),
      https_proxy: url,
      HTTP_PROXY: url,
      [name]: value,
      NODE_USE_ENV_PROXY: '1',
    }
    expect((await sandbox.trainctl('list', {env})).code).toBe(0)
    expect(asked.length > 0).toBe(isUsed)
  })

  test('that refuses the login is named, and the password is not', async ({sandbox}) => {
    const {url} = await httpProxy(sandbox)
    const result = await sandbox.trainctl('list -v', {
      env: via(sandbox, {'proxy-url': url.replace('p%40ss', 'hunter2')}),
    })
    expectRefusal(result, 7, 'through the proxy http://127.0.0.1', 'valid user and password')
    expect(result.output).not.toContain('hunter2')
  })

  test("does not spare the server's certificate its checks", async ({sandbox}) => {
    const {url} = await httpProxy(sandbox)
    const list = (fields: object) => sandbox.trainctl('list', {env: via(sandbox, {'proxy-url': url, ...fields})})
    expectRefusal(await list({server: NOT_LOOPBACK.server}), 7, 'for another name')
    expectRefusal(await list({'certificate-authority-data': btoa(STRANGER.cert)}), 7, 'not trusted')
  })
})

describe("the server's certificate", () => {
  test('is trusted through a file of several authorities beside the kubeconfig', async ({sandbox}) => {
    sandbox.write('config/ca.pem', STRANGER.cert + cluster.access.ca)
    await expectEverythingToWork(sandbox, via(sandbox, {...NO_CA, 'certificate-authority': 'ca.pem'}))
  })

  test.for([
    ['another authority', {'certificate-authority-data': btoa(STRANGER.cert)}, 'not trusted'],
    ['no authority', NO_CA, 'not trusted'],
    ['another address', {server: NOT_LOOPBACK.server}, 'for another name'],
    ['another tls-server-name', {'tls-server-name': 'other.test'}, 'for another name'],
  ] as const)('is refused with %s, whatever the runtime is told', async ([, fields, problem], {sandbox}) => {
    const env = {...via(sandbox, fields), NODE_TLS_REJECT_UNAUTHORIZED: '0'}
    expectRefusal(await sandbox.trainctl('list', {env}), 7, problem)
  })

  test('is not checked with insecure-skip-tls-verify', async ({sandbox}) => {
    const env = via(sandbox, {...NO_CA, server: NOT_LOOPBACK.server, 'insecure-skip-tls-verify': true})
    expect((await sandbox.trainctl('list', {env})).code).toBe(0)
  })

  test('is trusted through NODE_EXTRA_CA_CERTS only where the kubeconfig names no authority', async ({sandbox}) => {
    const NODE_EXTRA_CA_CERTS = sandbox.write('extra.pem', cluster.access.ca)
    const list = (fields: object) => sandbox.trainctl('list', {env: {...via(sandbox, fields), NODE_EXTRA_CA_CERTS}})
    expect((await list(NO_CA)).code).toBe(0)
    expectRefusal(await list({'certificate-authority-data': btoa(STRANGER.cert)}), 7, 'not trusted')
  })
})

describe('a client certificate', () => {
  const inFiles = (sandbox: Sandbox, {cert = '', key = ''} = {}) => {
    sandbox.write('config/user.crt', cert)
    sandbox.write('config/user.key', key)
    return {'client-certificate': 'user.crt', 'client-key': 'user.key'}
  }

  test('is read from files', async ({sandbox}) => {
    await expectEverythingToWork(sandbox, via(sandbox, {}, inFiles(sandbox, cluster.clientCertificate)))
  })

  test('comes from a plugin, and goes through a proxy', async ({sandbox}) => {
    const apiVersion = 'client.authentication.k8s.io/v1'
    const status = {
      clientCertificateData: cluster.clientCertificate?.cert,
      clientKeyData: cluster.clientCertificate?.key,
    }
    const file = sandbox.write('issued.json', JSON.stringify({apiVersion, kind: 'ExecCredential', status}))
    const exec = {apiVersion, command: 'sh', args: ['-c', 'cat "$FILE"'], env: [{name: 'FILE', value: file}]}
    const fields = {'proxy-url': (await httpProxy(sandbox)).url}
    await expectEverythingToWork(sandbox, via(sandbox, fields, {exec: {...exec, interactiveMode: 'Never'}}))
  })

  test("is refused from a stranger, or with another's key", async ({sandbox}) => {
    const own = STRANGER.issue('ann', ['system:masters'])
    const list = (pair: object) => sandbox.trainctl('list', {env: via(sandbox, {}, inFiles(sandbox, pair))})
    expectRefusal(await list(own), 7, 'refused the credentials')
    expectRefusal(await list({...own, key: cluster.clientCertificate?.key}), 7, 'certificate or its key is invalid')
  })
})

test('a server under a path gets every request there', async ({sandbox}) => {
  const {server, ca, strays} = await prefixGateway(sandbox, '/k8s/clusters/c-1')
  await expectEverythingToWork(sandbox, via(sandbox, {server: `${server}/`, 'certificate-authority-data': btoa(ca)}))
  expect(strays).toEqual([])
})

// A mount namespace gives one process the folder in which a pod finds its account.
const UNSHARE = ['unshare', '--map-root-user', '--mount']
const canMount =
  spawnSync(UNSHARE[0] as string, [...UNSHARE.slice(1), 'mount', '-t', 'tmpfs', 'none', '/var/run']).status === 0

test("in a pod, with no kubeconfig, it uses the pod's account and namespace", async ({sandbox, skip}) => {
  if (!canMount) skip('needs unshare and user namespaces')
  const {token} = await sandbox.serviceAccount('runner', [{apiGroups: ['', 'batch'], resources: ['*'], verbs: ['*']}])
  const files = {token, 'ca.crt': cluster.access.ca, namespace: sandbox.namespace}
  for (const [name, content] of Object.entries(files))
    sandbox.write(`run/secrets/kubernetes.io/serviceaccount/${name}`, content)
  sandbox.write('job.yaml', job({script: 'echo trained'}))
  const env = {KUBECONFIG: undefined, KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: PORT}
  const inPod = (line: string) =>
    sandbox.spawn([...UNSHARE, 'sh', '-c', `mount --bind run /var/run && ${line}`], {env}).done
  const {code, output} = await inPod('trainctl submit -f job.yaml --wait --logs')
  expect([code, output]).toEqual([0, expect.stringMatching(/context in-cluster.*trained/s)])
  expect(await sandbox.names('jobs')).toEqual(['train'])
  expectRefusal(await inPod('trainctl list -n kube-system'), 7, 'runner')
})
