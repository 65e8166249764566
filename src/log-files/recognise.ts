import {jsonEntryIn} from '../diagnose/logs/untangle'

/** How to unpack each sort of file, by its first bytes. */
const PACKED: [magic: string, unpacker: string][] = [
  ['1f8b', 'gzip -dc'],
  ['28b52ffd', 'zstd -dc'],
  ['fd377a585a', 'xz -dc'],
  ['425a68', 'bzip2 -dc'],
  ['04224d18', 'lz4 -dc'],
  ['504b0304', 'unzip -p'],
]

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the ones that no terminal's output holds
const NOT_TEXT = /[\x01-\x06\x0e-\x1a\x1c-\x1f]/g
/** A tenth of random bytes are such characters. */
const MOST_NOT_TEXT = 0.03

/** The keys that an object, a List or a dump may begin with. */
const DUMP_KEYS = ['apiVersion', 'kind', 'items', 'metadata', 'spec', 'status', 'format', 'version', 'savedAt', 'jobs']
const TYPED = /^[\s{[-]{0,12}["']?apiVersion["']? ?:/
/** kubectl's warnings come first in a file that got both of its streams. */
const FIRST_LINES = 5

export function unpackerOf(head: Buffer): string | undefined {
  const hex = head.toString('hex', 0, 8)
  return PACKED.find(([magic]) => hex.startsWith(magic))?.[1]
}

export function isBinary(head: string): boolean {
  return (head.match(NOT_TEXT)?.length ?? 0) > Math.max(2, MOST_NOT_TEXT * head.length)
}

/** Whether a file that begins so was meant as a dump. A broken one must get its error, and not be read as a log. */
export function isDump(head: string, name: string): boolean {
  const lines = head.split(/[\r\n]+/).filter((line) => !/^\s*(#|\/\/|---\s*$|%YAML|$)/.test(line))
  // Python writes NaN and Infinity with no quotes, which is not valid JSON.
  const entry = jsonEntryIn((lines[0] ?? '').replace(/: ?(NaN|-?Infinity)\b/g, ':0'))
  if (entry) return 'apiVersion' in entry || Array.isArray(entry.items ?? entry.jobs) || isOurs(entry.format)
  if (/\.(json|ya?ml)$/i.test(name) || lines.slice(0, FIRST_LINES).some((line) => TYPED.test(line))) return true
  const start = lines.slice(0, FIRST_LINES).join('\n')
  const [opening, cutKey = ''] = /^[\s[]*\{\s*(?:"(\w*))?\s*$/.exec(start) ?? []
  if (opening) return DUMP_KEYS.some((each) => each.startsWith(cutKey))
  const key = (/^[\s[]*\{\s*"(\w+)/.exec(start) ?? /^(?:- )?(\w+):\s/.exec(start))?.[1]
  if (key === undefined) return false
  // Programs print settings such as "version" too, so a second sign is needed of all but the plainest keys.
  const hasSign = /^[ -]{0,12}apiVersion:|"apiVersion" ?:|"trainctl-|"savedAt" ?:/m.test(head)
  return (
    /^(apiVersion|items|jobs|savedAt)$/.test(key) || (hasSign && DUMP_KEYS.includes(key)) || /^kind: [A-Z]/.test(start)
  )
}

function isOurs(format: unknown): boolean {
  return String(format).startsWith('trainctl-')
}
