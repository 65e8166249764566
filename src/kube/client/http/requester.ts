import {LONGEST_TIMER_MS, pause, unlessAborted} from '../../../base/cancellation'
import {type Credentials, sameIdentity} from '../auth/credentials'
import {ApiError, ConnectionError, hasStatus} from '../errors'
import {parseObject} from '../json'
import {backoff, type Timeouts} from '../timeouts'
import {Fault, notTheApi, retryAfter, Silence} from './failures'
import type {Exchange, Request, Transport} from './transport'

/**
 * When a failed request is sent again: `freely` if a repeat does no harm, `if-unsent` only when the server cannot have
 * acted on it, `never` for a caller with a loop of its own. A renewed credential is always tried.
 */
export type Repeat = 'freely' | 'if-unsent' | 'never'

export interface RetryPolicy {
  repeat: Repeat
  /** In place of the connection's own signal, of which it must be a child. */
  signal?: AbortSignal
  /** It has one more try, with no pause. A server that says when to ask again is still obeyed. */
  isBrief?: boolean
  /** Hears of each failure that leads to another try. */
  onRetry?: (error: Error) => void
}

export interface JsonRequest<T> extends Request {
  /** Tells the API's answer from some other server's JSON. */
  accepts?: (value: Partial<T>) => boolean
  /** Gives each try a way to take parts out of a long answer as it arrives. */
  thinner?: () => (bytes: Buffer) => Buffer
}

const MOST_TRIES = 6

function mayRepeat(error: unknown, repeat: Repeat): boolean {
  if (repeat === 'never') return false
  if (error instanceof Fault) return error.persistence !== 'lasting' && (repeat === 'freely' || !error.mayHaveLanded)
  // A webhook chooses its own status code, but its "no" is final.
  if (!(error instanceof ApiError) || error.message.includes('denied the request')) return false
  return error.status === 429 || (repeat === 'freely' && error.status >= 500 && error.status !== 501)
}

/** Gives a request its credential, its time limit and its retries. */
export class Requester {
  private gaveUpAt = -Infinity
  private readonly timeoutMs: number | undefined

  constructor(
    readonly transport: Transport,
    private readonly credentials: Credentials,
    readonly signal: AbortSignal,
    readonly timeouts: Timeouts,
    requestTimeoutMs: number | undefined,
  ) {
    this.timeoutMs = requestTimeoutMs ? Math.min(requestTimeoutMs, LONGEST_TIMER_MS) : undefined
  }

  /** How long an answer that has begun may stall. */
  get stallMs(): number {
    return this.timeoutMs ?? this.timeouts.request
  }

  json<T>(request: JsonRequest<T>, policy: RetryPolicy): Promise<{value: T; warnings: string[]}> {
    const {transport, timeoutMs} = this
    const compression = transport.target.cluster.disableCompression ? undefined : {'Accept-Encoding': 'gzip'}
    const headers = {Accept: 'application/json', ...compression, ...request.headers}
    return this.run(policy, async (exchange) => {
      const start = performance.now()
      const {body, warnings} = await transport.open({...request, headers}, exchange, exchange.limitMs)
      // By default a long answer may take its time while it keeps coming. --request-timeout bounds all of it.
      const left = exchange.limitMs - (performance.now() - start)
      const timer = timeoutMs && setTimeout(() => body.destroy(transport.fault(new Silence(), true)), left)
      const value = parseObject<T>(await transport.textOf(body, request.thinner?.()).finally(() => clearTimeout(timer)))
      if (!value || request.accepts?.(value) === false) {
        throw notTheApi(transport.target, 'something that is not a Kubernetes API response')
      }
      return {value: value as T, warnings}
    })
  }

  async run<T>(policy: RetryPolicy, send: (exchange: Exchange) => Promise<T>): Promise<T> {
    const {repeat, signal = this.signal, isBrief} = policy
    const mostTries = isBrief ? 2 : MOST_TRIES
    const budgetMs = this.budget(repeat)
    // Only time on the network counts: a person may be slow at a login prompt.
    let spentMs = 0
    let renewed = false
    let mayHaveLanded = false
    for (let tries = 1; ; tries++) {
      signal.throwIfAborted()
      const credential = await unlessAborted(this.credentials.current(), signal)
      const start = performance.now()
      // A silence that follows a quick failure must not use up all the time either.
      const hasSecondTry = repeat === 'freely' && spentMs < this.timeouts.firstTry && !this.timeoutMs
      const limitMs = Math.min(budgetMs - spentMs, hasSecondTry ? this.timeouts.firstTry : Infinity)
      try {
        const result = await send({credential, signal, limitMs})
        this.gaveUpAt = -Infinity
        return result
      } catch (error) {
        signal.throwIfAborted()
        spentMs += performance.now() - start
        if (hasStatus(error, 401) && !renewed) {
          renewed = true
          this.credentials.refused(credential)
          const next = await unlessAborted(this.credentials.current(), signal)
          if (next.renewalFailure === credential.renewalFailure && sameIdentity(next, credential)) throw error
          continue
        }
        mayHaveLanded ||= error instanceof ConnectionError ? error.mayHaveLanded : hasStatus(error, 500, 502, 503, 504)
        const delayMs = retryAfter(error) + (isBrief && tries === 1 ? 0 : backoff(tries, this.timeouts))
        const hasTime = spentMs + delayMs + this.timeouts.firstBackoff < budgetMs
        if (
          !hasTime ||
          !mayRepeat(error, repeat) ||
          !this.worthAnotherTry(error, mostTries - tries, spentMs + delayMs)
        ) {
          if (repeat !== 'never' && spentMs > this.timeouts.request / 2) this.gaveUpAt = performance.now()
          if (!(error instanceof Fault) || error.mayHaveLanded === mayHaveLanded) throw error
          throw new Fault(error.message, error.hint ?? '', mayHaveLanded, error.persistence)
        }
        policy.onRetry?.(error as Error)
        await pause(delayMs, signal)
        spentMs += delayMs
      }
    }
  }

  private worthAnotherTry(error: unknown, triesLeft: number, spentMs: number): boolean {
    if (error instanceof Fault && error.persistence === 'unreachable') return spentMs < this.timeouts.unreachable
    return triesLeft > 0 || retryAfter(error) > 0
  }

  /** A command that has waited once in vain does not wait as long again for each request that follows. */
  private budget(repeat: Repeat): number {
    const {request, afterGivingUp} = this.timeouts
    if (this.timeoutMs) return this.timeoutMs
    const leftMs = this.gaveUpAt + afterGivingUp - performance.now()
    return repeat === 'freely' && leftMs > -afterGivingUp ? Math.max(leftMs, afterGivingUp / 8) : request
  }
}
