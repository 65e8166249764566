import {isRecord} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {isKind, SECRET} from '../kubernetes/resources'
import {isStandIn, MASK, maskCredentials, unquoted} from '../text/credentials'
import {STRUCTURE, withoutCredentials} from './secrets'

/** A shorter value is also part of harmless text, so it is masked only where it is set. */
const SHORTEST_SOUGHT = 6

/** A password such as `memory` or `100000` is also a part of what the rules read. */
const PLAIN_WORD = /^([A-Za-z][a-z]{0,11}|\d{1,12})$/
const NAMING_FIELD = /^(\w*[nN]ame|namespace|image)$/

/** The fields of an object or a log line that rules quote, and those that they never quote from. */
const WORDS = ['message', 'text']
const NO_WORDS = ['spec', 'metadata']

/** Learns credentials, and finds them again wherever they are echoed. */
export class Masker {
  private readonly known = new Set<string>()
  private readonly names = new Set<string>()
  private readonly learned = new WeakSet<object>()
  /** Reading a spec is a quarter of an assessment, and is put off until there is a text to mask. */
  private readonly unread: KubeObject[] = []
  private sought: {all: string[]; rare: string[]; copies: WeakMap<object, unknown>} | undefined

  /** Learns the literal credentials in an object's spec. */
  learn(object: KubeObject): void {
    if (!isRecord(object.spec) || this.learned.has(object.spec)) return
    this.learned.add(object.spec)
    this.unread.push(object)
  }

  /** Learns a Secret's values: those of these keys, or all. */
  learnSecret(
    {data = {}, stringData = {}}: Partial<Record<'data' | 'stringData', Record<string, string>>>,
    keys: string[] = [],
  ): void {
    for (const value of Object.values(stringData)) this.seek(value)
    for (const [key, encoded] of Object.entries(data)) {
      if (keys.length > 0 && !keys.includes(key)) continue
      this.seek(encoded)
      this.seek(Buffer.from(encoded, 'base64').toString())
    }
  }

  text(text: string): string {
    return without(this.lists().all, text)
  }

  /** A copy of plain data with the known credentials masked. */
  data<T>(value: T): T {
    return JSON.parse(JSON.stringify(value), (key, each) =>
      typeof each === 'string' && !STRUCTURE.test(key) ? this.text(each) : each,
    )
  }

  /** A copy of an API object, which also loses what only looks like a credential. */
  object<T extends KubeObject>(object: T): T {
    const {apiVersion, kind, metadata} = object
    const kept = isKind(object, SECRET) ? {apiVersion, kind, metadata: {...metadata, annotations: undefined}} : object
    return withoutCredentials(kept as T, (text) => this.text(text))
  }

  /**
   * Masks the messages of an object, or the lines of a log, before they are judged. Words and names are left for the
   * rules to read. What holds no credential is returned as it is, and not copied.
   */
  evidence<T extends object>(value: T): T {
    if (this.unread.length > 0 && !hasWords(value, '')) return value
    const {rare, copies} = this.lists()
    if (rare.length === 0) return value
    const mask = (each: unknown, key: string): unknown => {
      if (typeof each === 'string') return WORDS.includes(key) ? without(rare, each) : each
      if (typeof each !== 'object' || each === null || NO_WORDS.includes(key)) return each
      const entries = Object.entries(each).map(([field, child]) => [field, mask(child, field)] as const)
      if (entries.every(([field, child]) => child === Object(each)[field])) return each
      return Array.isArray(each) ? entries.map(([, child]) => child) : Object.fromEntries(entries)
    }
    if (!copies.has(value)) copies.set(value, mask(value, ''))
    return copies.get(value) as T
  }

  private read({metadata: {name, namespace = ''}, spec}: KubeObject): void {
    this.names.add(name).add(namespace)
    const compare = (plain: unknown, masked: unknown, key: string): void => {
      if (typeof plain === 'string') {
        if (NAMING_FIELD.test(key)) this.names.add(plain)
        if (plain === masked) return
        // A URL that is masked whole has a password, which may be printed alone.
        const forms = masked === MASK ? [MASK, maskCredentials(plain)] : [String(masked)]
        for (const hidden of forms.flatMap((form) => hiddenIn(plain, form))) this.seek(unquoted(hidden))
      } else if (typeof plain === 'object' && plain !== null)
        for (const field of Object.keys(plain)) compare(Object(plain)[field], Object(masked)[field], field)
    }
    compare(spec, withoutCredentials(spec), '')
  }

  private lists(): NonNullable<Masker['sought']> {
    for (const object of this.unread.splice(0)) this.read(object)
    if (this.sought) return this.sought
    // One credential may be the start of another.
    const all = [...this.known].sort((a, b) => b.length - a.length)
    const names = [...this.names].join(' ')
    const rare = all.filter((value) => !PLAIN_WORD.test(value) && !isStandIn(value) && !names.includes(value))
    this.sought = {all, rare, copies: new WeakMap()}
    return this.sought
  }

  /** Line by line, since a log puts a time before each; and as JSON writes it, since programs print their settings. */
  private seek(value: string): void {
    for (const line of value.split('\n').map((each) => each.trim())) {
      if (line.length < SHORTEST_SOUGHT || this.known.has(line)) continue
      this.known.add(line).add(JSON.stringify(line).slice(1, -1))
      this.sought = undefined
    }
  }
}

function hasWords(value: unknown, key: string): boolean {
  if (typeof value === 'string') return WORDS.includes(key)
  if (typeof value !== 'object' || value === null || NO_WORDS.includes(key)) return false
  return Object.keys(value).some((field) => hasWords(Object(value)[field], field))
}

function without(credentials: string[], text: string): string {
  return credentials.reduce((masked, credential) => masked.replaceAll(credential, MASK), text)
}

/** The pieces of a text that its masked form lacks. */
function hiddenIn(text: string, masked: string): string[] {
  if (masked === text) return []
  const [first = '', ...kept] = masked.split(MASK)
  let from = first.length
  return kept.map((next, place) => {
    const end = place === kept.length - 1 ? text.length - next.length : text.indexOf(next, from + 1)
    const hidden = text.slice(from, Math.max(from, end))
    from = end + next.length
    return hidden
  })
}
