import type {Hint} from '../../contract/hints'

export interface StatusCause {
  reason?: string
  message?: string
  field?: string
}

/** Anything that went wrong between trainctl and the cluster. The message stands alone; the hint is the next step. */
export class ClusterError extends Error {
  constructor(
    message: string,
    readonly hint?: Hint,
  ) {
    super(message)
  }
}

/** No usable answer came. */
export class ConnectionError extends ClusterError {
  constructor(
    message: string,
    hint: Hint | undefined,
    /** The request may have reached the server, so a write may have happened. */
    readonly mayHaveLanded: boolean,
  ) {
    super(message, hint)
  }
}

/** The server answered with a failure. Except for a 401, the message is the server's own. */
export class ApiError extends ClusterError {
  /** A busy server may say when to ask again. */
  retryAfterMs?: number

  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
    readonly details: {kind?: string; name?: string; causes?: StatusCause[]} = {},
    readonly warnings: string[] = [],
    hint?: Hint,
  ) {
    super(message, hint)
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status)
}

/** The server took the credentials and still gave a failure, so the rest of a command can go on without the answer. */
export function isDeclined(error: unknown): error is ApiError {
  return error instanceof ApiError && error.status !== 401
}

/** A fault of the network or of a busy server, which says nothing about the request. */
export function isPassing(error: unknown): boolean {
  if (!(error instanceof ApiError)) return error instanceof ConnectionError
  return error.status >= 500 || [408, 410, 429].includes(error.status)
}

export function unlessForbidden(error: unknown): undefined {
  if (!hasStatus(error, 403)) throw error
}
