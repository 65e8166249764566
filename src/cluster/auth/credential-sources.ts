import {readFileSync} from 'node:fs'
import type {RequestOptions} from 'node:https'
import tls from 'node:tls'
import {KubeConfig} from '@kubernetes/client-node/dist/config.js'
import {textOf} from '../../text/decode'
import type {ConnectionOptions} from '../cluster'
import {ClusterError} from '../errors'
import {type Issued, runPlugin} from './credential-plugin'
import type {UserEntry} from './kubeconfig-file'
import type {Target} from './target'

/** What a request needs in order to trust the server and be trusted by it. */
export interface Credential {
  authorization?: string
  tls: Pick<tls.ConnectionOptions, 'secureContext' | 'servername' | 'rejectUnauthorized' | 'cert'>
  /** Epoch milliseconds. */
  expiresAt: number
  /** Set on an old credential that is in use only because no new one could be had. */
  renewalFailure?: ClusterError
}

export interface SourceOptions extends Pick<ConnectionOptions, 'aroundPrompt'> {
  env: NodeJS.ProcessEnv
  signal: AbortSignal
  pluginLimitMs: number
}

const REREAD_FILES_MS = 60_000
const LEGACY_PROVIDERS = ['gcp', 'azure']

function unusable({context}: Target, problem: string): ClusterError {
  return new ClusterError(
    `The credentials of context "${context}" cannot be used: ${problem}`,
    'Correct the kubeconfig, or fetch a new one for this cluster',
  )
}

/** The part that the client library gets right: certificates, a password and the legacy cloud providers. */
async function fromLibrary(target: Target): Promise<RequestOptions> {
  const {cluster, user} = target
  const config = new KubeConfig()
  config.loadFromClusterAndUser(
    {
      name: target.context,
      server: target.server,
      caData: cluster.caData,
      caFile: cluster.caData || cluster.insecure ? undefined : cluster.caFile,
      skipTLSVerify: cluster.insecure,
      tlsServerName: cluster.serverName,
    },
    {
      name: user.name,
      certData: user.certData,
      certFile: user.certData ? undefined : user.certFile,
      keyData: user.keyData,
      keyFile: user.keyData ? undefined : user.keyFile,
      username: user.username,
      password: user.password ?? '',
      authProvider: LEGACY_PROVIDERS.includes(user.provider?.name ?? '') ? user.provider : undefined,
    },
  )
  const options: RequestOptions = {}
  await config.applyToHTTPSOptions(options).catch(({path, code}: NodeJS.ErrnoException) => {
    throw unusable(target, path ? `cannot read ${path} (${code})` : `the ${user.provider?.name} provider gave no token`)
  })
  if (Boolean(options.cert) !== Boolean(options.key))
    throw unusable(target, 'a client certificate and its key go together')
  return options
}

function staticToken(target: Target): string | undefined {
  const {token, tokenFile} = target.user
  if (!tokenFile) return token
  let problem = 'is empty'
  try {
    const stored = textOf(readFileSync(tokenFile)).trim()
    if (stored) return stored
  } catch (error) {
    problem = `cannot be read (${(error as NodeJS.ErrnoException).code})`
  }
  if (token) return token
  throw unusable(target, `the token file ${tokenFile} ${problem}`)
}

function hasFixedIdentity(user: UserEntry): boolean {
  return Boolean(user.token || user.tokenFile || user.username || user.certData || user.certFile)
}

async function issue(target: Target, ca: Buffer | undefined, options: SourceOptions): Promise<Issued> {
  const {plugin, provider} = target.user
  const {env, signal, pluginLimitMs: limitMs, aroundPrompt = (run) => run()} = options
  if (plugin && !hasFixedIdentity(target.user)) {
    return aroundPrompt(() => runPlugin(plugin, {target, ca, env, signal, limitMs}))
  }
  const token = staticToken(target)
  if (provider && !token && !LEGACY_PROVIDERS.includes(provider.name ?? '')) {
    if (provider.name !== 'oidc') throw unusable(target, `the auth provider "${provider.name ?? ''}" is not supported`)
    return (await import('./oidc')).oidcToken(target.user, env, signal)
  }
  return {token, expiresAt: Date.now() + REREAD_FILES_MS}
}

/** kubectl trusts the system's authorities. Node has a list of its own, and reads the system's from 22.15 on. */
function systemAuthorities(): string[] | undefined {
  const {getCACertificates} = tls as {getCACertificates?: (store: string) => string[]}
  return getCACertificates && [...getCACertificates('default'), ...getCACertificates('system')]
}

/** Reads, runs or refreshes whatever the target's user is defined by. */
export async function obtainCredential(target: Target, options: SourceOptions): Promise<Credential> {
  // As in kubectl, no credential travels in the clear.
  if (target.server.startsWith('http:')) return {tls: {}, expiresAt: Infinity}
  const fixed = await fromLibrary(target)
  const ca = fixed.ca as Buffer | undefined
  if (ca && !target.cluster.insecure && !ca.includes('-----BEGIN')) {
    throw unusable(target, "the cluster's certificate authority is not a PEM certificate")
  }
  const {token, cert = fixed.cert, key = fixed.key, expiresAt = Infinity} = await issue(target, ca, options)
  const password = fixed.auth ? `Basic ${Buffer.from(fixed.auth).toString('base64')}` : undefined
  const fromProvider = (fixed.headers as Record<string, string> | undefined)?.Authorization
  const authorization = token ? `Bearer ${token.trim()}` : (fromProvider ?? password)
  if (/[^ -~]/.test(authorization ?? ''))
    throw unusable(target, 'the token has a line break or another stray character')
  try {
    const authorities = ca ?? (target.cluster.insecure ? [] : systemAuthorities())
    // Go also accepts an intermediate certificate as the authority. With its own list, Node 20 would forget
    // NODE_EXTRA_CA_CERTS if asked for that.
    const material = {ca: authorities, cert, key, allowPartialTrustChain: authorities !== undefined}
    const {servername, rejectUnauthorized} = fixed
    // `cert` is repeated because connections are pooled by it, and one made with an old certificate must not be reused.
    const connection = {
      secureContext: tls.createSecureContext(material),
      cert,
      rejectUnauthorized: rejectUnauthorized ?? true,
    }
    return {authorization, expiresAt, tls: servername ? {...connection, servername} : connection}
  } catch (error) {
    throw unusable(target, `the client certificate or its key is invalid (${(error as NodeJS.ErrnoException).code})`)
  }
}
