// A minimal Kubernetes client for the small node and the tests. It shares no code with the product that they judge.
import {Agent, request} from 'node:https'
import {createInterface} from 'node:readline'
import {text} from 'node:stream/consumers'

/** @typedef {{server: string, ca?: string, token?: string, cert?: string, key?: string, insecure?: boolean}} Access */

class ApiError extends Error {
  constructor(/** @type {string} */ what, /** @type {number} */ status, /** @type {string} */ body) {
    super(`${what}: HTTP ${status}: ${body}`)
    this.status = status
  }
}

export class ApiClient {
  #access
  #agent

  constructor(/** @type {Access} */ access) {
    const {ca, cert, key, insecure} = access
    this.#access = access
    this.#agent = new Agent({ca, cert, key, rejectUnauthorized: !insecure, keepAlive: true})
  }

  /** @returns {Promise<import('node:http').IncomingMessage>} a successful response, not yet read */
  async open(/** @type {string} */ path, /** @type {any} */ {method = 'GET', body, type, accept, signal} = {}) {
    const {server, token} = this.#access
    const payload = body === undefined ? '' : JSON.stringify(body)
    const headers = {
      'content-type': type ?? 'application/json',
      'content-length': Buffer.byteLength(payload),
      ...(accept && {accept}),
      ...(token && {authorization: `Bearer ${token}`}),
    }
    const response = await new Promise((resolve, reject) => {
      request(server + path, {method, headers, signal, agent: this.#agent}, resolve)
        .on('error', reject)
        .end(payload)
    })
    if (response.statusCode < 300) return response
    throw new ApiError(`${method} ${path}`, response.statusCode, await text(response))
  }

  async text(/** @type {string} */ path) {
    return text(await this.open(path))
  }

  /** @returns {Promise<any>} */
  async #json(path, options) {
    return JSON.parse(await text(await this.open(path, options)))
  }

  get(/** @type {string} */ path) {
    return this.#json(path)
  }

  /** Like `get`, but undefined when there is no such object. */
  find(/** @type {string} */ path) {
    return this.get(path).catch(tolerate(404))
  }

  post(/** @type {string} */ path, /** @type {object} */ body) {
    return this.#json(path, {method: 'POST', body})
  }

  patch(/** @type {string} */ path, /** @type {object} */ body, style = 'merge') {
    return this.#json(path, {method: 'PATCH', body, type: `application/${style}-patch+json`})
  }

  delete(/** @type {string} */ path, /** @type {object} */ options = {}) {
    const body = {propagationPolicy: 'Background', ...options}
    return this.#json(path, {method: 'DELETE', body})
  }

  /** @returns {AsyncGenerator<{type: string, object: any}>} the events after that version, until the server hangs up */
  async *watch(
    /** @type {string} */ path,
    /** @type {string} */ version,
    /** @type {AbortSignal=} */ signal,
    accept = '',
  ) {
    const query = `${path.includes('?') ? '&' : '?'}watch=true&resourceVersion=${version}`
    const response = await this.open(path + query, {signal, accept})
    try {
      for await (const line of createInterface({input: response})) {
        const event = JSON.parse(line)
        if (event.type === 'ERROR') throw new ApiError(`WATCH ${path}`, event.object.code, event.object.message)
        yield event
      }
    } finally {
      response.destroy()
    }
  }

  close() {
    this.#agent.destroy()
  }
}

/** A `catch` handler that turns these HTTP statuses into undefined. */
export function tolerate(/** @type {number[]} */ ...statuses) {
  return (/** @type {any} */ error) => {
    if (!statuses.includes(error.status)) throw error
    return undefined
  }
}

/** A kubeconfig with one context. As JSON it is also YAML. */
export function kubeconfigFor(/** @type {Access} */ access, {name = 'trainctl-local', namespace = 'default'} = {}) {
  const base64 = (pem) => pem && Buffer.from(pem).toString('base64')
  /** @type {Record<string, any>} */
  const cluster = {
    server: access.server,
    'certificate-authority-data': base64(access.ca),
    'insecure-skip-tls-verify': access.insecure,
  }
  /** @type {Record<string, any>} */
  const user = {
    token: access.token,
    'client-certificate-data': base64(access.cert),
    'client-key-data': base64(access.key),
  }
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{name, cluster}],
    users: [{name, user}],
    contexts: [{name, context: {cluster: name, user: name, namespace}}],
  }
}
