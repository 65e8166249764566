import {type IncomingMessage, STATUS_CODES} from 'node:http'
import type {Hint} from '../../../contract/hints'
import type {Credential} from '../auth/credential-sources'
import {type Target, targetName} from '../auth/target'
import {ApiError, type ClusterError, ConnectionError} from '../errors'
import {parseObject} from '../json'
import {TunnelRefused} from '../proxy/tunnel'

/** Whether trying again may help: `unreachable` only briefly, `lasting` not at all. */
type Persistence = 'passing' | 'silent' | 'unreachable' | 'lasting'

export class Fault extends ConnectionError {
  constructor(
    message: string,
    hint: Hint,
    mayHaveLanded: boolean,
    readonly persistence: Persistence,
    readonly retryAfterMs?: number,
  ) {
    super(message, hint, mayHaveLanded)
  }
}

export class Silence extends Error {}

export interface Status {
  kind: string
  code: number
  reason: string
  message: string
  details: ApiError['details']
}

const CHECK_NETWORK = 'Check the network or VPN and that the cluster is up, or choose another with --context'
const CHECK_ADDRESS = 'Check the server address in the kubeconfig, and any proxy in front of it'
const UNREACHABLE: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ENOTFOUND: 'the host name is unknown',
  EAI_AGAIN: 'the host name cannot be looked up',
  EHOSTUNREACH: 'there is no route to the host',
  ENETUNREACH: 'the network is unreachable',
}

function explain(error: NodeJS.ErrnoException): [problem: string, hint: Hint, persistence: Persistence] {
  const code = error.code ?? ''
  const unreachable = UNREACHABLE[code]
  if (unreachable) return [unreachable, CHECK_NETWORK, 'unreachable']
  if (error instanceof Silence) {
    return ['it did not answer in time', `${CHECK_NETWORK}. For a slow server, raise --request-timeout`, 'silent']
  }
  if (error instanceof TunnelRefused) {
    return [error.message, 'Check proxy-url, HTTPS_PROXY and NO_PROXY', error.lasting ? 'lasting' : 'unreachable']
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return ['its certificate is for another name', 'Correct "server" or "tls-server-name" in the kubeconfig', 'lasting']
  }
  if (/ALERT.*(CERTIFICATE|UNKNOWN_CA)/.test(code + error.message.toUpperCase())) {
    return ['it wants a valid client certificate', 'Log in again, or fetch a new kubeconfig', 'lasting']
  }
  if (/CERT|UNABLE_TO_VERIFY|INVALID_CA|INVALID_PURPOSE/.test(code)) {
    const hint = 'Fetch a new kubeconfig if the cluster was rebuilt; else check "certificate-authority" and the clock'
    return [`its certificate is not trusted (${error.message.split(';')[0]})`, hint, 'lasting']
  }
  if (code === 'EPROTO' || code.startsWith('ERR_SSL_'))
    return ['the TLS handshake failed', CHECK_ADDRESS, 'unreachable']
  if (code.startsWith('HPE_')) return ['its answer is not HTTP', CHECK_ADDRESS, 'passing']
  return [`the connection was lost (${code || error.message})`, CHECK_NETWORK, 'passing']
}

export function networkFault(error: Error, target: Target, proxy: URL | undefined, mayHaveLanded: boolean): Fault {
  const [problem, hint, persistence] = explain(error)
  const route = proxy ? ` through the proxy ${proxy.protocol}//${proxy.host}` : ''
  return new Fault(`Cannot reach ${targetName(target)}${route}: ${problem}`, hint, mayHaveLanded, persistence)
}

export function notTheApi(target: Target, what: string): Fault {
  return new Fault(`${targetName(target)} answered with ${what}`, CHECK_ADDRESS, true, 'passing')
}

/** `Warning: 299 - "text"`, several to a line if a proxy has joined them. */
export function warningsOf(response: IncomingMessage): string[] {
  const header = Buffer.from(response.headers.warning ?? '', 'latin1').toString()
  const texts = [...header.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = '']) =>
    text.replace(/\\(.)/g, '$1'),
  )
  return [...new Set(texts)]
}

function retryAfterOf({headers: {'retry-after': header = '', date = ''}}: IncomingMessage): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - (Date.parse(date) || Date.now())
  return ms > 0 ? ms : undefined
}

function excerpt(body: string): string {
  const start = body.slice(0, 4096)
  const text = /^\s*</.test(start) ? (/<title>([^<]*)/i.exec(start)?.[1] ?? '') : start
  return text
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, 200)
}

function unauthorized(target: Target, {authorization, tls, renewalFailure}: Credential): ApiError {
  const sent = authorization || tls.cert
  const message = sent
    ? `${targetName(target)} refused the credentials of user "${target.user.name}"`
    : `${targetName(target)} wants credentials, and ${target.server.startsWith('http:') ? 'none are sent over plain HTTP' : 'the context has none'}`
  const hint = sent
    ? 'They may have expired: log in again, or fetch a new kubeconfig'
    : 'Check with: kubectl config view --minify'
  return new ApiError(401, 'Unauthorized', renewalFailure?.message ?? message, {}, [], renewalFailure?.hint ?? hint)
}

/** The error for an answer that is not a success. */
export function refusal(response: IncomingMessage, body: string, target: Target, credential: Credential): ClusterError {
  const code = response.statusCode ?? 0
  if (code === 401) return unauthorized(target, credential)
  // Some gateways repeat the request's headers in their error pages.
  const secret = credential.authorization?.split(' ')[1] ?? ''
  const text = secret.length >= 16 ? body.replaceAll(secret, '[hidden]') : body
  const status = parseObject<Status>(text)
  const retryAfterMs = retryAfterOf(response)
  const name = STATUS_CODES[code] ?? ''
  const said = excerpt(text)
  const summary = `${targetName(target)} answered ${code} ${name}${said && !said.endsWith(name) ? `: ${said}` : ''}`

  // A gateway's own 404 or 403 says nothing about an object or about RBAC. The API server marks what it sends.
  const isStatus = status?.kind === 'Status'
  const fromApi = isStatus || ('audit-id' in response.headers && code >= 400 && !/^\s*</.test(text))
  if (!fromApi && code !== 429) {
    const persistence = code >= 500 ? 'passing' : 'unreachable'
    return new Fault(summary, code >= 500 ? CHECK_NETWORK : CHECK_ADDRESS, true, persistence, retryAfterMs)
  }
  const {reason, message, details} = isStatus ? status : ({} as Partial<Status>)
  const overloaded = code === 429 || code >= 500
  const error = new ApiError(
    code,
    reason || name.replaceAll(' ', ''),
    message || summary,
    details ?? {},
    warningsOf(response),
    overloaded ? `That answer came from ${targetName(target)}. Try again in a moment` : undefined,
  )
  if (overloaded) error.retryAfterMs = retryAfterMs
  return error
}

export function retryAfter(error: unknown): number {
  return (error instanceof ApiError || error instanceof Fault ? error.retryAfterMs : 0) ?? 0
}
