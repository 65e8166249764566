import {closeSync, openSync, realpathSync, renameSync, rmSync, statSync, writeFileSync} from 'node:fs'
import http from 'node:http'
import https from 'node:https'
import {text} from 'node:stream/consumers'
import {isSeq} from 'yaml'
import {childController, unlessAborted} from '../../../base/cancellation'
import {ClusterError} from '../errors'
import {parseObject} from '../json'
import {ConnectionPool} from '../proxy/connection-pool'
import {chooseProxy} from '../proxy/proxy-choice'
import type {Issued} from './credential-plugin'
import {readPem, type UserEntry} from './kubeconfig-file'
import {documentOf, readText} from './kubeconfig-yaml'

type Settings = Record<string, string>
type Answer = Partial<Record<'token_endpoint' | 'id_token' | 'refresh_token' | 'error', string>>

const EARLY_MS = 10_000
const LIMIT_MS = 15_000

function issued(token: string | undefined): Issued {
  const claims = parseObject<{exp: number}>(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString())
  return {token, expiresAt: (Number(claims?.exp) || 0) * 1000 - EARLY_MS}
}

async function refresh(settings: Settings, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Answer> {
  const ask = async (address: string, form?: Settings, auth?: string): Promise<Answer> => {
    const url = new URL(address)
    const pool = new ConnectionPool(url, chooseProxy(url, undefined, env))
    const headers = {Accept: 'application/json', ...(form && {'Content-Type': 'application/x-www-form-urlencoded'})}
    const ca = readPem(settings['idp-certificate-authority-data'], settings['idp-certificate-authority'])
    const options = {method: form ? 'POST' : 'GET', agent: pool.agent, ca, headers, auth}
    const reply = new Promise<http.IncomingMessage>((resolve, reject) => {
      const request = (url.protocol === 'https:' ? https : http).request(url, options, resolve)
      request.on('error', reject).end(form && new URLSearchParams(form).toString())
    })
    return parseObject<Answer>(await unlessAborted(reply.then(text), signal).finally(() => pool.close())) ?? {}
  }
  const {'client-id': id = '', 'client-secret': secret, 'idp-issuer-url': issuer = ''} = settings
  const {token_endpoint: endpoint} = await ask(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`)
  if (!endpoint) return {error: 'no_token_endpoint'}
  const grant = {grant_type: 'refresh_token', refresh_token: settings['refresh-token'] ?? ''}
  // Providers differ on whether the client's secret goes in a header or in the form.
  const answer = secret ? await ask(endpoint, grant, `${encodeURIComponent(id)}:${encodeURIComponent(secret)}`) : {}
  return answer.id_token ? answer : ask(endpoint, {...grant, client_id: id, ...(secret && {client_secret: secret})})
}

/** Many providers honour a refresh token once, so kubectl would be locked out if the new one were not saved. */
function save({file, name}: UserEntry, tokens: Settings): void {
  if (!file) return
  const lock = `${file}.lock`
  closeSync(openSync(lock, 'wx'))
  try {
    const real = realpathSync(file)
    const document = documentOf(real, readText(real) ?? '')
    const users = document?.get('users')
    const index = isSeq(users) ? users.items.findIndex((_, at) => users.getIn([at, 'name']) === name) : -1
    if (!document || index < 0) return
    for (const [key, value] of Object.entries(tokens)) {
      document.setIn(['users', index, 'user', 'auth-provider', 'config', key], value)
    }
    const draft = `${real}.${process.pid}.tmp`
    writeFileSync(draft, document.toString({lineWidth: 0}), {mode: statSync(real).mode})
    renameSync(draft, real)
  } finally {
    rmSync(lock, {force: true})
  }
}

/** The `oidc` auth provider: its ID token, refreshed if it has expired. New tokens are also put in `user`. */
export async function oidcToken(user: UserEntry, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Issued> {
  const settings = user.provider?.config ?? {}
  const current = issued(settings['id-token'])
  if ((current.expiresAt ?? 0) > Date.now()) return current
  const failure = (why: string): ClusterError =>
    new ClusterError(
      `The OIDC token of user "${user.name}" has expired and cannot be refreshed: ${why}`,
      'Log in to your identity provider again',
    )
  const missing = ['refresh-token', 'idp-issuer-url', 'client-id'].find((key) => !settings[key])
  if (missing) throw failure(`the kubeconfig has no ${missing}`)

  const limit = childController(signal)
  const timer = setTimeout(() => limit.abort({code: 'ETIMEDOUT'}), LIMIT_MS)
  const answer = await refresh(settings, env, limit.signal)
    .catch((error: NodeJS.ErrnoException) => {
      signal.throwIfAborted()
      throw failure(`the issuer cannot be reached (${error.code ?? error.message})`)
    })
    .finally(() => {
      clearTimeout(timer)
      limit.abort()
    })
  if (typeof answer.id_token !== 'string') {
    throw failure(`the issuer gave no ID token (${/^[a-z_]{1,40}$/.exec(answer.error ?? '')?.[0] ?? 'no reason'})`)
  }
  const tokens = {'id-token': answer.id_token, ...(answer.refresh_token && {'refresh-token': answer.refresh_token})}
  Object.assign(settings, tokens)
  try {
    save(user, tokens)
  } catch {
    // A read-only or locked kubeconfig: the tokens still serve this process.
  }
  return issued(answer.id_token)
}
