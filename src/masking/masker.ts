import {stripVTControlCharacters} from 'node:util'
import type {Finding} from '../contract/findings'
import {unescaped} from '../kube/api/expansion'
import {isRecord} from '../kube/api/fields'
import {uidOf} from '../kube/api/metadata'
import type {KubeObject} from '../kube/api/objects'
import {EVENT, isKind, SECRET} from '../kube/api/resources'
import type {Snapshot} from '../snapshot/snapshot'
import {isStandIn, namesCredential, settingSpans, tokenSpans, unquoted} from './credentials'
import {KnownValues, PIECE, PLAIN_WORD} from './known-values'
import {NEVER_QUOTED, withMaskedMessages, withTexts} from './messages'
import {STRUCTURE, withoutCredentials} from './objects'
import {masked, type Span} from './spans'

export type SecretData = Partial<Record<'data' | 'stringData', Record<string, string>>>

/** A Secret's value this short is sought only if its key says that it is a credential. */
const SHORTEST_PASSWORD = 4

/** A setting in a file of any form, such as `.aws/credentials` or `.netrc`. A program may print its value alone. */
const FILE_SETTING = /(?<![\w.-])([\w.-]+)["']?(?:[ \t]*[:=][ \t]*|[ \t]+)(?=("[^"]*"|[^\s;]+))/g

/** The fields of an object or a log line that rules quote. */
const WORDS = ['message', 'text']

/** Learns credentials, and finds them again wherever they are echoed. */
export class Masker {
  private readonly known = new KnownValues()
  private readonly learned = new WeakSet<object>()
  /** Reading a spec is a quarter of an assessment, and is put off until there is a text to mask. */
  private readonly unread: KubeObject[] = []
  private readonly names = new Set<string>()
  private copies = new WeakMap<object, unknown>()
  private goesByLooks = false

  /** Learns the literal credentials in an object's spec. */
  learn(object: KubeObject): void {
    if (!isRecord(object.spec) || this.learned.has(object.spec)) return
    this.learned.add(object.spec)
    this.unread.push(object)
  }

  /** Learns a Secret's values: those of these keys, or all. */
  learnSecret({data = {}, stringData = {}}: SecretData, keys: string[] = []): void {
    const decoded = Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()] as const)
    for (const [key, value] of [...Object.entries(stringData), ...decoded]) {
      if (keys.length > 0 && !keys.includes(key)) continue
      this.seek(value, namesCredential(key) && !value.trim().includes('\n') ? SHORTEST_PASSWORD : PIECE)
      if (value.length >= PIECE) this.seek(data[key] ?? Buffer.from(value).toString('base64'))
      for (const span of [...tokenSpans(value), ...settingSpans(value, FILE_SETTING)])
        this.seek(unquoted(value.slice(...span)).replaceAll('\\n', '\n'))
    }
  }

  /** A Secret could not be read, so from now on whatever looks like a token is masked too. */
  missSecret(): void {
    this.goesByLooks = true
    this.copies = new WeakMap()
  }

  text(text: string): string {
    return this.without(text)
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
    return withoutCredentials(kept as T, (text, spans) =>
      masked(text, [...spans, ...this.spansIn(text, this.isNoName)]),
    )
  }

  /**
   * Masks logs and messages before they are judged, since rules and views cut what they quote. A value that is a word
   * or a path is left for the rules to read, and `quotes` takes it out of what they say.
   */
  snapshot(snapshot: Snapshot): Snapshot {
    const {job, parts, pods, deletedPods, events, context, logs} = snapshot
    // A runtime or a webhook adds to the pods' settings. A job may have thousands, and few of them are quoted.
    const quoted = new Set(Object.keys(logs).map((key) => key.split('/')[0]))
    this.learn(job)
    for (const [place, pod] of [...pods, ...deletedPods].entries())
      if (place === 0 || quoted.has(uidOf(pod))) this.learn(pod)
    const mask = <T extends object>(object: T): T => withMaskedMessages(this.evidence(object))
    return {
      ...snapshot,
      job: mask(job),
      parts: parts.map(mask),
      pods: pods.map(mask),
      deletedPods: deletedPods.map(mask),
      events: events.map(mask),
      // The events of pods that are gone are quoted too.
      context: context.map((each) => (isKind(each, EVENT) ? mask(each) : each)),
      logs: Object.fromEntries(Object.entries(logs).map(([key, lines]) => [key, this.evidence(lines)])),
    }
  }

  /** Someone else's words, to be shown beside the job's names. */
  quote(text: string): string {
    return this.without(text, this.isNoName)
  }

  /** A finding's own words come before the first colon or quotation mark, and stay: a mask there would tell the word. */
  quotes<Found extends Finding & {headline: string}>(diagnosis: Found): Found {
    if (this.known.size === 0) return diagnosis
    const mask = (text: string): string => this.quote(text)
    const maskQuote = (text: string): string => text.replace(/(: |").*/s, mask)
    const {headline, message, excerpt, details} = diagnosis
    return {
      ...diagnosis,
      headline: maskQuote(headline),
      message: maskQuote(message),
      ...(excerpt && {excerpt: excerpt.map(mask)}),
      ...(details && {details: details.map(mask)}),
    }
  }

  /** What holds no credential is returned as it is, and not copied. */
  private evidence<T extends object>(value: T): T {
    if (this.unread.length > 0 && !hasWords(value, '')) return value
    this.readSpecs()
    if (this.known.size === 0 && !this.goesByLooks) return value
    const mask = (text: string, key: string): string => (WORDS.includes(key) ? this.without(text, this.isRare) : text)
    if (!this.copies.has(value)) this.copies.set(value, withTexts(value, mask))
    return this.copies.get(value) as T
  }

  /** Names are shown whatever is masked, so a value that is part of one is no secret. */
  private readonly isNoName = (value: string): boolean => ![...this.names].some((name) => name.includes(value))

  private readonly isRare = (value: string): boolean =>
    !PLAIN_WORD.test(value) && !isStandIn(value) && this.isNoName(value)

  private without(text: string, isSought?: (value: string) => boolean): string {
    const result = masked(text, this.spansIn(text, isSought))
    if (!result.includes('\x1b')) return result
    // A highlighter puts colours inside a value, and a screen joins it again.
    const plain = stripVTControlCharacters(text)
    const maskedPlain = masked(plain, this.spansIn(plain, isSought))
    return maskedPlain === stripVTControlCharacters(result) ? result : maskedPlain
  }

  private spansIn(text: string, isSought?: (value: string) => boolean): Span[] {
    this.readSpecs()
    const spans = this.known.spansIn(text, isSought)
    return this.goesByLooks ? [...spans, ...tokenSpans(text)] : spans
  }

  private readSpecs(): void {
    for (let object = this.unread.pop(); object; object = this.unread.pop()) {
      const {metadata, spec} = object
      for (const name of [metadata.name, metadata.namespace ?? '', ...namesIn(spec)]) this.names.add(name)
      withoutCredentials(spec, (text, spans) => {
        for (const value of spans.map((span) => unquoted(text.slice(...span))))
          for (const form of [value, unescaped(value)]) this.seek(form)
        return text
      })
    }
  }

  /** Seeks a value line by line, since a log puts a time before each. Programs also print its JSON and URL forms. */
  private seek(value: string, shortest = PIECE): void {
    const {size} = this.known
    for (const line of value.split('\n').map((each) => each.trim())) {
      if (line.length < shortest || /^(true|false)$/i.test(line)) continue
      this.known.add(line)
      // What is not text, such as a key store, is never printed in these forms.
      if (/[\p{Cs}\ufffd]/u.test(line)) continue
      for (const form of [JSON.stringify(line).slice(1, -1), encodeURIComponent(line)]) this.known.add(form)
    }
    if (this.known.size > size) this.copies = new WeakMap()
  }
}

function namesIn(value: unknown, key = ''): string[] {
  if (typeof value === 'string') return /^(\w*[nN]ame|namespace|image)$/.test(key) ? [value] : []
  return Object.entries(value ?? {}).flatMap(([field, child]) => namesIn(child, field))
}

function hasWords(value: unknown, key: string): boolean {
  if (typeof value === 'string') return WORDS.includes(key)
  if (typeof value !== 'object' || value === null || NEVER_QUOTED.includes(key)) return false
  return Object.keys(value).some((field) => hasWords(Object(value)[field], field))
}
