// A component may quote a credential of its own, which the job never held. Only its looks can tell.
import {tokenSpans} from './credentials'
import {masked} from './spans'

const MESSAGE = /(message|error)$/i
/** No rule quotes from these fields. */
export const NEVER_QUOTED = ['spec', 'metadata']

/** A name such as `sk-learn-worker-0` has a token's prefix, and never a capital letter. */
const SURE_TOKEN = /^(?=.*[A-Z]).{20}/

/** In `docker://host:5000/image@sha256:…`, what looks like a password is a port and a path. */
const ENDS_PASSWORD = /^@(?!sha256:)/

const copies = new WeakMap<object, unknown>()

/** The object, with each token and each password of a URL masked in its messages. One with none is not copied. */
export function withMaskedMessages<T extends object>(object: T): T {
  if (!copies.has(object)) copies.set(object, withTexts(object, withoutTokens))
  return copies.get(object) as T
}

/** Changes each text that a rule may quote, given its field. What holds no change is not copied. */
export function withTexts(value: unknown, change: (text: string, key: string) => string, key = ''): unknown {
  if (typeof value === 'string') return change(value, key)
  if (typeof value !== 'object' || value === null || NEVER_QUOTED.includes(key)) return value
  const entries = Object.entries(value).map(([field, child]) => [field, withTexts(child, change, field)] as const)
  if (entries.every(([field, child]) => child === Object(value)[field])) return value
  return Array.isArray(value) ? entries.map(([, child]) => child) : Object.fromEntries(entries)
}

function withoutTokens(text: string, key: string): string {
  if (!MESSAGE.test(key)) return text
  const spans = tokenSpans(text).filter(
    ([from, to]) => ENDS_PASSWORD.test(text.slice(to, to + 8)) || SURE_TOKEN.test(text.slice(from, to)),
  )
  return masked(text, spans)
}
