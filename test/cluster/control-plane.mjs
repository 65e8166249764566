// etcd, the API server, the controller manager and the scheduler: real, on free loopback ports.
import {execFile} from 'node:child_process'
import {generateKeyPairSync, randomBytes} from 'node:crypto'
import {once} from 'node:events'
import {openSync, readFileSync, writeFileSync} from 'node:fs'
import {createServer} from 'node:net'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {promisify} from 'node:util'
import {ApiClient, kubeconfigFor} from './api-client.mjs'

const START_LIMIT_MS = 240_000

/** Resolves once the API server is ready. `onCrash` is told if any of the four ever ends. */
export async function startControlPlane({folder, paths, processes, authority, onCrash}) {
  const write = (name, content) => {
    writeFileSync(join(folder, name), content, {mode: 0o600})
    return join(folder, name)
  }
  const start = (name, flags) => {
    const log = join(folder, `${name}.log`)
    const output = openSync(log, 'a')
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`)
    // No inherited variables: ETCD_* would configure etcd, and a proxy would come between the programs.
    const child = processes.spawn(paths[name], args, {
      env: {PATH: process.env.PATH, GOGC: '200'},
      stdio: ['ignore', output, output],
    })
    child.on('error', onCrash)
    child.on('exit', (code, signal) => {
      onCrash(new Error(`${name} ended (${signal ?? code}). Its log ends:\n${readFileSync(log, 'utf8').slice(-2000)}`))
    })
  }

  const [etcdHelp, apiHelp] = await Promise.all([help(paths.etcd), help(paths['kube-apiserver'])])
  const [etcdUrl, peerUrl, server] = (await freePorts(3)).map((port) => `https://127.0.0.1:${port}`)
  const identity = authority.issue('kube-apiserver')
  const [ca, cert, key] = [
    write('ca.crt', authority.cert),
    write('tls.crt', identity.cert),
    write('tls.key', identity.key),
  ]
  const signer = generateKeyPairSync('ec', {namedCurve: 'P-256'}).privateKey
  const signingKey = write('service-accounts.key', signer.export({type: 'sec1', format: 'pem'}))
  const access = {server, ca: authority.cert, token: randomBytes(24).toString('hex')}
  const kubeconfig = write('kubeconfig', JSON.stringify(kubeconfigFor(access), null, 2))

  // Whoever can write to etcd can run a pod, and so a command as this user: both its ports demand a certificate.
  start('etcd', {
    'data-dir': join(folder, 'etcd'),
    'listen-client-urls': etcdUrl,
    'advertise-client-urls': etcdUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    ...Object.fromEntries(
      ['', 'peer-'].flatMap((side) => [
        [`${side}client-cert-auth`, true],
        [`${side}trusted-ca-file`, ca],
        [`${side}cert-file`, cert],
        [`${side}key-file`, key],
      ]),
    ),
    ...(etcdHelp.includes('unsafe-no-fsync') && {'unsafe-no-fsync': true}),
  })
  // The node speaks WebSocket but not SPDY, so the API server must pass an exec through as it comes.
  const translation = 'TranslateStreamCloseWebsocketRequests'
  start('kube-apiserver', {
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'secure-port': new URL(server).port,
    'endpoint-reconciler-type': 'none',
    'etcd-servers': etcdUrl,
    'etcd-cafile': ca,
    'etcd-certfile': cert,
    'etcd-keyfile': key,
    'tls-cert-file': cert,
    'tls-private-key-file': key,
    'client-ca-file': ca,
    'token-auth-file': write('tokens.csv', `${access.token},admin,admin,system:masters\n`),
    'anonymous-auth': false,
    'authorization-mode': 'RBAC',
    'enable-priority-and-fairness': false,
    'service-account-key-file': signingKey,
    'service-account-signing-key-file': signingKey,
    'service-account-issuer': 'https://kubernetes.default.svc',
    'service-cluster-ip-range': '10.96.0.0/16',
    'kubelet-preferred-address-types': 'InternalIP',
    'kubelet-certificate-authority': ca,
    'kubelet-client-certificate': cert,
    'kubelet-client-key': key,
    ...(apiHelp.includes(translation) && {'feature-gates': `${translation}=false`}),
  })
  const api = new ApiClient(access)
  await waitUntil('the API server', () => api.text('/readyz'))

  const common = {kubeconfig, 'leader-elect': false, 'secure-port': 0, 'kube-api-qps': 1000, 'kube-api-burst': 2000}
  start('kube-controller-manager', {
    ...common,
    'service-account-private-key-file': signingKey,
    'root-ca-file': ca,
    'concurrent-job-syncs': 20,
    // Every pod's address is loopback, which is not a valid endpoint.
    controllers: '*,-endpoint,-endpointslice,-endpointslicemirroring',
  })
  start('kube-scheduler', common)
  return {api, access, kubeconfig}
}

/** Polls until `check` gives something true. */
export async function waitUntil(what, check) {
  let failure
  for (const deadline = Date.now() + START_LIMIT_MS; Date.now() < deadline; await sleep(150)) {
    try {
      if (await check()) return
    } catch (error) {
      failure = error
    }
  }
  throw new Error(`${what} did not come up${failure ? `: ${failure.message}` : ''}`)
}

async function help(program) {
  const {stdout, stderr} = await promisify(execFile)(program, ['--help']).catch((error) => error)
  return `${stdout}${stderr}`
}

async function freePorts(count) {
  const servers = Array.from({length: count}, () => createServer().listen(0, '127.0.0.1'))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  const ports = servers.map((server) => server.address().port)
  await Promise.all(servers.map((server) => once(server.close(), 'close')))
  return ports
}
