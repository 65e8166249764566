import {ApiCluster} from './api-cluster'
import {Credentials} from './auth/credentials'
import {impersonationHeaders} from './auth/impersonation'
import {findTarget, type Machine, targetName} from './auth/target'
import {childController, onAbort} from './cancellation'
import type {Cluster, ConnectionOptions} from './cluster'
import {ClusterError} from './errors'
import {Requester} from './http/requester'
import {Transport} from './http/transport'
import {ConnectionPool} from './proxy/connection-pool'
import {chooseProxy} from './proxy/proxy-choice'
import {TIMEOUTS, type Timeouts} from './timeouts'

const SERVICE_ACCOUNT_FOLDER = '/var/run/secrets/kubernetes.io/serviceaccount'

/** Reads the kubeconfig. Nothing is sent, and no credential plugin runs, until the first request. */
export async function connect(
  options: ConnectionOptions,
  overrides: Partial<Machine> & {timeouts?: Partial<Timeouts>} = {},
): Promise<Cluster> {
  const {env = process.env, serviceAccountFolder = SERVICE_ACCOUNT_FOLDER} = overrides
  const timeouts = {...TIMEOUTS, ...overrides.timeouts}
  const target = findTarget(options, {env, serviceAccountFolder})
  const headers = {'User-Agent': 'trainctl', ...impersonationHeaders(options, target.user)}
  const server = new URL(target.server)
  const pool = new ConnectionPool(server, chooseProxy(server, target.cluster.proxyUrl, env))

  const lifetime = childController(options.signal)
  const {signal} = lifetime
  onAbort(signal, () => pool.close())
  const {aroundPrompt, onRequest, requestTimeoutMs} = options
  const credentials = new Credentials(target, {env, signal, aroundPrompt, pluginLimitMs: timeouts.plugin})
  const transport = new Transport(target, pool, headers, onRequest)
  return new ApiCluster(new Requester(transport, credentials, signal, timeouts, requestTimeoutMs), () =>
    lifetime.abort(new ClusterError(`The connection to ${targetName(target)} has been closed`)),
  )
}
