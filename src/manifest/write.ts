import {isRecord} from '../kubernetes/fields'
import {resolvePlain} from './scalars'

/** Characters that a YAML 1.1 reader refuses or takes for a line break, and those that reorder text on a screen. */
const NEEDS_ESCAPE = /[^\P{Cc}\n\t]|[\p{Cs}\p{Bidi_Control}\u2028\u2029\ufeff\ufffe\uffff]/gu

/** A longer key must be marked with `?`. */
const MAX_PLAIN_KEY = 250

/** One document per object. A string goes without quotes only where YAML 1.1 and 1.2 both leave it a string. */
export function toYaml(objects: readonly object[]): string {
  const documents = objects.map((object) => block(JSON.parse(JSON.stringify(object)), '').trimStart())
  return documents.join('---\n')
}

/** What follows a key's colon or an item's dash, through the end of its last line. */
function block(value: unknown, indent: string): string {
  if (Array.isArray(value) && value.length > 0) {
    return `\n${value.map((item) => `${indent}- ${block(item, `${indent}  `).trimStart()}`).join('')}`
  }
  if (isRecord(value) && Object.keys(value).length > 0) {
    const entries = Object.entries(value).map(
      ([key, item]) => `${indent}${keyOf(key, indent)}:${block(item, `${indent}  `)}`,
    )
    return `\n${entries.join('')}`
  }
  if (typeof value !== 'string') return ` ${typeof value === 'number' ? numberOf(value) : JSON.stringify(value)}\n`
  return ` ${fitsLiteral(value) ? literal(value, indent) : inline(value)}\n`
}

function keyOf(key: string, indent: string): string {
  const text = inline(key)
  return text.length > MAX_PLAIN_KEY ? `? ${text}\n${indent}` : text
}

/** Written out in full, a number this large would read back as an integer that cannot be sent exactly. */
function numberOf(value: number): string {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value)
}

function inline(text: string): string {
  const plain = /^(?:[A-Za-z_/]|--?[A-Za-z]|\d+[A-Za-z]+$)[\w./=@:+ -]*$/.test(text) && !/[: ]$|: /.test(text)
  if (plain && resolvePlain(text) === text) return text
  return JSON.stringify(text).replace(
    NEEDS_ESCAPE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

function fitsLiteral(text: string): boolean {
  return text.includes('\n') && !/^\s|\n\n$|[ \t]$|[ \t]\n/.test(text) && text.search(NEEDS_ESCAPE) < 0
}

function literal(text: string, indent: string): string {
  const lines = text.replace(/\n$/, '').split('\n')
  return [text.endsWith('\n') ? '|' : '|-', ...lines.map((line) => line && indent + line)].join('\n')
}
