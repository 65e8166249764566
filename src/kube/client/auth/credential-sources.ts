import {readFileSync} from 'node:fs'
import tls from 'node:tls'
import {textOf} from '../../../base/decode'
import type {ConnectionOptions} from '../cluster'
import {ClusterError} from '../errors'
import {type Issued, runPlugin} from './credential-plugin'
import {readPem, type UserEntry} from './kubeconfig-file'
import {logsInSilently} from './silent-logins'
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
  /** Nothing may be asked of the user. */
  isUnattended?: boolean
}

const REREAD_FILES_MS = 60_000

function unusable({context}: Target, problem: string): ClusterError {
  return new ClusterError(
    `The credentials of context "${context}" cannot be used: ${problem}`,
    'Correct the kubeconfig, or fetch a new one for this cluster',
  )
}

function pemOf(target: Target, data: string | undefined, file: string | undefined): Buffer | undefined {
  try {
    return readPem(data, file)
  } catch (error) {
    throw unusable(target, `cannot read ${file} (${(error as NodeJS.ErrnoException).code})`)
  }
}

/** The client library runs the provider's `cmd-path`, and keeps the token in the provider's `config`. */
async function cloudToken(target: Target, provider: NonNullable<UserEntry['provider']>): Promise<string | undefined> {
  const authenticator =
    provider.name === 'gcp'
      ? new (await import('@kubernetes/client-node/dist/gcp_auth.js')).GoogleCloudPlatformAuth()
      : new (await import('@kubernetes/client-node/dist/azure_auth.js')).AzureAuth()
  const headers: Record<string, string> = {}
  await authenticator.applyAuthentication({name: target.user.name, authProvider: provider}, {headers}).catch(() => {
    throw unusable(target, `the ${provider.name} provider gave no token`)
  })
  return headers.Authorization?.replace('Bearer ', '')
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
  const {env, signal, pluginLimitMs: limitMs, isUnattended, aroundPrompt = (run) => run()} = options
  if (plugin && !hasFixedIdentity(target.user)) {
    if (isUnattended && !logsInSilently(plugin)) throw unusable(target, 'its plugin may ask for a login')
    return aroundPrompt(() => runPlugin(plugin, {target, ca, env, signal, limitMs, isUnattended}))
  }
  const token = staticToken(target)
  const expiresAt = Date.now() + REREAD_FILES_MS
  if (token || !provider) return {token, expiresAt}
  // A provider's command cannot be cut short, and a refresh that is cut short may lose the token.
  if (isUnattended) throw unusable(target, 'its auth provider may ask for a login')
  if (provider.name === 'oidc') return (await import('./oidc')).oidcToken(target.user, env, signal)
  if (provider.name === 'gcp' || provider.name === 'azure')
    return {token: await cloudToken(target, provider), expiresAt}
  throw unusable(target, `the auth provider "${provider.name ?? ''}" is not supported`)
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
  const {cluster, user} = target
  const ca = pemOf(target, cluster.caData, cluster.caFile)
  const fixed = {cert: pemOf(target, user.certData, user.certFile), key: pemOf(target, user.keyData, user.keyFile)}
  if (Boolean(fixed.cert) !== Boolean(fixed.key)) throw unusable(target, 'a client certificate and its key go together')
  if (ca && !ca.includes('-----BEGIN')) {
    throw unusable(target, "the cluster's certificate authority is not a PEM certificate")
  }
  const {token, cert = fixed.cert, key = fixed.key, expiresAt = Infinity} = await issue(target, ca, options)
  const password = user.username && `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`
  const authorization = token ? `Bearer ${token.trim()}` : password
  if (/[^ -~]/.test(authorization ?? ''))
    throw unusable(target, 'the token has a line break or another stray character')
  try {
    const authorities = ca ?? (cluster.insecure ? [] : systemAuthorities())
    // Go also accepts an intermediate certificate as the authority. With its own list, Node 20 would forget
    // NODE_EXTRA_CA_CERTS if asked for that.
    const material = {ca: authorities, cert, key, allowPartialTrustChain: authorities !== undefined}
    const servername = cluster.serverName
    // `cert` is repeated because connections are pooled by it, and one made with an old certificate must not be reused.
    const connection = {secureContext: tls.createSecureContext(material), cert, rejectUnauthorized: !cluster.insecure}
    return {authorization, expiresAt, tls: servername ? {...connection, servername} : connection}
  } catch (error) {
    throw unusable(target, `the client certificate or its key is invalid (${(error as NodeJS.ErrnoException).code})`)
  }
}
