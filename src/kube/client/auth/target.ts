import {existsSync, readFileSync} from 'node:fs'
import {delimiter, join, resolve} from 'node:path'
import {sentences} from '../../../base/phrases'
import {alternatives} from '../../../base/suggestions'
import {homeFolder} from '../../../local/folders'
import type {ConnectionOptions} from '../cluster'
import {ClusterError} from '../errors'
import {type ClusterEntry, type Kubeconfig, readKubeconfig, type UserEntry} from './kubeconfig-file'

/** What of the machine decides which cluster is meant. */
export interface Machine {
  env: NodeJS.ProcessEnv
  serviceAccountFolder: string
}

/** One context, resolved. */
export interface Target {
  context: string
  namespace: string
  /** The URL keeps any path prefix, and has no final slash or password. */
  server: string
  cluster: ClusterEntry
  user: UserEntry
}

const LIST_CONTEXTS = 'List them with: kubectl config get-contexts'
const NAME_A_FILE = 'Set KUBECONFIG, or pass --kubeconfig FILE'

export function kubeconfigFiles(explicit: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (explicit) return [resolve(explicit)]
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter(Boolean)
  if (listed.length > 0) return [...new Set(listed.map((file) => resolve(file)))]
  const inHome = env.HOME && join(env.HOME, '.kube', 'config')
  // On Windows, HOME counts only if it has a kubeconfig.
  return [
    inHome && (process.platform !== 'win32' || existsSync(inHome)) ? inHome : join(homeFolder(), '.kube', 'config'),
  ]
}

/** The first file to define a name, or the current context, wins. */
function merge(configs: Kubeconfig[]): Kubeconfig {
  const lastFirst = configs.toReversed()
  return {
    currentContext: configs.find(({currentContext}) => currentContext)?.currentContext,
    clusters: new Map(lastFirst.flatMap(({clusters}) => [...clusters])),
    users: new Map(lastFirst.flatMap(({users}) => [...users])),
    contexts: new Map(lastFirst.flatMap(({contexts}) => [...contexts])),
  }
}

function inCluster({env, serviceAccountFolder}: Machine): Target | undefined {
  const {KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port} = env
  const [tokenFile, caFile, namespaceFile] = ['token', 'ca.crt', 'namespace'].map((name) =>
    join(serviceAccountFolder, name),
  ) as [string, string, string]
  if (!host || !port || !existsSync(tokenFile)) return undefined
  const ownNamespace = existsSync(namespaceFile) ? readFileSync(namespaceFile, 'utf8').trim() : ''
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`
  const cluster = {server, caFile: existsSync(caFile) ? caFile : undefined, insecure: false, disableCompression: false}
  return {
    context: 'in-cluster',
    namespace: env.POD_NAMESPACE || ownNamespace || 'default',
    server,
    cluster,
    user: {name: 'service account', tokenFile},
  }
}

function serverOf(context: string, cluster: ClusterEntry, user: UserEntry): string {
  const usesTls = cluster.caFile || cluster.caData || cluster.insecure || user.certFile || user.certData
  const given = cluster.server ?? ''
  const address = given.includes('://') ? given : `${usesTls ? 'https' : 'http'}://${given}`
  const url = URL.canParse(address) ? new URL(address) : undefined
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    throw new ClusterError(
      `The cluster of context "${context}" has no valid server address`,
      'Set its "server" to a URL such as https://HOST:6443',
    )
  }
  return url.origin + url.pathname.replace(/\/+$/, '')
}

function noContext(config: Kubeconfig, files: string[], found: boolean): ClusterError {
  if (config.contexts.size > 0) {
    return new ClusterError(
      `No current context is set in ${files.join(', ')}`,
      `Choose one with --context. ${LIST_CONTEXTS}`,
    )
  }
  return new ClusterError(
    found ? `The kubeconfig ${files.join(', ')} has no context` : `No kubeconfig found at ${files.join(', ')}`,
    NAME_A_FILE,
  )
}

function fromContext(name: string, config: Kubeconfig, files: string[], defaultNamespace: string): Target {
  const context = config.contexts.get(name)
  if (!context) {
    const names = [...config.contexts.keys()]
    throw new ClusterError(
      `There is no context "${name}" in ${files.join(', ')}`,
      names.length > 0 ? sentences(alternatives(name, names), LIST_CONTEXTS) : NAME_A_FILE,
    )
  }
  const cluster = config.clusters.get(context.cluster ?? '')
  if (!cluster) {
    throw new ClusterError(
      `Context "${name}" names the cluster "${context.cluster ?? ''}", which is not in ${files.join(', ')}`,
      'Add that cluster, or choose another context with --context',
    )
  }
  // As in kubectl, a user that is not defined is anonymous.
  const user = config.users.get(context.user ?? '') ?? {name: context.user ?? ''}
  const namespace = context.namespace ?? defaultNamespace
  const server = serverOf(name, cluster, user)
  if (cluster.insecure && (cluster.caFile || cluster.caData) && server.startsWith('https:')) {
    throw new ClusterError(
      `The cluster of context "${name}" has both a certificate authority and insecure-skip-tls-verify, which would turn its check off`,
      `Take insecure-skip-tls-verify out of the cluster "${context.cluster}" in ${files.join(', ')}. If the certificate is for another name, set tls-server-name`,
    )
  }
  return {context: name, namespace, server, cluster, user}
}

/** Finds the cluster, user and namespace that kubectl would use. */
export function findTarget(options: Pick<ConnectionOptions, 'kubeconfig' | 'context'>, machine: Machine): Target {
  const files = kubeconfigFiles(options.kubeconfig, machine.env)
  const configs = files.flatMap((file) => readKubeconfig(file) ?? [])
  if (options.kubeconfig && configs.length === 0) {
    throw new ClusterError(`The kubeconfig ${files[0]} does not exist`, 'Check the path given to --kubeconfig')
  }
  const config = merge(configs)
  const name = options.context || config.currentContext
  const pod = inCluster(machine)
  if (name) return fromContext(name, config, files, pod?.namespace ?? 'default')
  if (pod) return pod
  throw noContext(config, files, configs.length > 0)
}

/** How messages name a target. */
export function targetName({server, context}: Pick<Target, 'server' | 'context'>): string {
  return `${server} (context "${context}")`
}
