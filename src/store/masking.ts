import {isRecord} from '../kubernetes/fields'
import {LAST_APPLIED} from '../kubernetes/metadata'
import type {KubeObject} from '../kubernetes/objects'
import {isKind, SECRET} from '../kubernetes/resources'
import {MASK, maskCredentials, namesCredential} from '../manifest/secrets'

/** A shorter value is also part of harmless text, so it is masked only where it is set. */
const SHORTEST_SOUGHT = 6

/** `NAME: value` inside a string, as in a RayJob's `runtimeEnvYAML`. */
const EMBEDDED_SETTING = /^([ \t]*"?([\w.-]+)"?:[ \t]+)(\S.*)$/gm

/** A variable's name in place of a value. */
const REFERENCE = /^\$([({]|[A-Z_]+$)/

/** These tie the objects together and carry the verdict, so they stay even if a password is `worker` or `Failed`. */
const STRUCTURE =
  /^(apiVersion|kind|name|namespace|uid|nodeName|node|pod|container|rank|role|phase|type|status|reason|code|severity|time|restartPolicy)$|(Time|Timestamp|At)$/

/** Keeps what looks like a credential out of files that get passed around. */
export class Masker {
  private readonly known = new Set<string>()
  private longestFirst: string[] | undefined

  /** Learns the literal credentials of an object, to find them again wherever they are echoed. */
  learn(value: unknown): void {
    if (typeof value === 'string') {
      for (const [, , name = '', setting = ''] of value.matchAll(EMBEDDED_SETTING))
        if (namesCredential(name)) this.seekLiteral(setting)
      for (const hidden of hiddenByLooks(value)) this.seekLiteral(hidden)
    } else if (Array.isArray(value)) {
      for (const [place, item] of value.entries()) {
        if (isCredentialFlag(value[place - 1], item)) this.seekLiteral(item)
        this.learn(item)
      }
    } else if (isRecord(value)) {
      if (isCredentialSetting(value)) this.seekLiteral(value.value)
      for (const child of Object.values(value)) this.learn(child)
    }
  }

  /** Learns a Secret's values: those of these keys, or all. */
  learnSecret({data = {}}: {data?: Record<string, string>}, keys: string[] = []): void {
    for (const [key, encoded] of Object.entries(data)) {
      if (keys.length > 0 && !keys.includes(key)) continue
      this.seek(encoded)
      this.seek(Buffer.from(encoded, 'base64').toString())
    }
  }

  text(text: string): string {
    // One credential may be the start of another.
    this.longestFirst ??= [...this.known].sort((a, b) => b.length - a.length)
    return this.longestFirst.reduce((masked, secret) => masked.replaceAll(secret, MASK), text)
  }

  /** A copy of plain data with the known credentials masked. */
  data<T>(value: T): T {
    return JSON.parse(JSON.stringify(value), (key, each) =>
      typeof each === 'string' && !STRUCTURE.test(key) ? this.text(each) : each,
    )
  }

  /** A copy of an API object, which also loses what only looks like a credential. */
  object<T extends KubeObject>(object: T): T {
    const mask = (value: unknown): unknown => {
      if (typeof value === 'string') return maskCredentials(this.text(value))
      if (Array.isArray(value))
        return value.map((item, place) => (isCredentialFlag(value[place - 1], item) ? MASK : mask(item)))
      if (!isRecord(value)) return value
      const field = ([key, child]: [string, unknown]): [string, unknown] => {
        if (key === 'labels' || (typeof child === 'string' && STRUCTURE.test(key))) return [key, child]
        return [key, key === 'value' && isCredentialSetting(value) ? MASK : mask(child)]
      }
      return Object.fromEntries(
        Object.entries(value)
          .filter(([key]) => key !== LAST_APPLIED)
          .map(field),
      )
    }
    if (!isKind(object, SECRET)) return mask(object) as T
    const {apiVersion, kind, metadata} = object
    return mask({apiVersion, kind, metadata: {...metadata, annotations: undefined}}) as T
  }

  private seekLiteral(value: unknown): void {
    if (typeof value !== 'string') return
    const bare = value.replace(/^\\?["']|\\?["'],?$/g, '')
    if (!REFERENCE.test(bare)) this.seek(bare)
  }

  /** Line by line, since a log puts a time before each; and as JSON writes it, since programs print their settings. */
  private seek(value: string): void {
    for (const line of value.split('\n').map((each) => each.trim())) {
      if (line.length < SHORTEST_SOUGHT || this.known.has(line)) continue
      this.known.add(line).add(JSON.stringify(line).slice(1, -1))
      this.longestFirst = undefined
    }
  }
}

/** The pieces of a text that `maskCredentials` takes out. */
function hiddenByLooks(text: string): string[] {
  const masked = maskCredentials(text)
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

function isCredentialSetting({name}: Record<string, unknown>): boolean {
  return typeof name === 'string' && namesCredential(name)
}

/** `--token VALUE`, as two arguments. A switch such as `--use-auth` is followed by another flag. */
function isCredentialFlag(word: unknown, next: unknown): boolean {
  return typeof word === 'string' && /^--[\w-]+$/.test(word) && namesCredential(word) && !String(next).startsWith('--')
}
