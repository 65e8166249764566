import {isDeepStrictEqual as isEqual} from 'node:util'
import {setOwn} from '../../kubernetes/fields'
import {duplicateKey, tooDeep, tooMany} from '../problems'
import {integerOf, isUnsendable, sendableInteger, UNSENDABLE} from '../scalars'
import type {ParsedDocument, Source, TextPosition} from '../source'

const SPACE = /[ \t\n]*/y
const LITERAL = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y

export class JsonSyntaxError extends Error {
  constructor(
    readonly offset: number,
    expected: string,
  ) {
    super(`This is not valid JSON: expected ${expected}.`)
  }
}

/**
 * Reads JSON values one after another. `JSON.parse` gives no positions, and hides duplicate keys and rounded integers.
 * `yaml` is several times slower (docs/verification.md), and reads only one value to a document.
 */
export class JsonReader {
  private offset = 0
  private values = 0
  private readonly path: Array<string | number> = []

  constructor(private readonly source: Source) {}

  documents(): ParsedDocument[] {
    const {limits} = this.source
    const documents: ParsedDocument[] = []
    while (this.peek() !== undefined) {
      if (documents.length === limits.documents) this.source.abandon(tooMany(limits.documents, 'documents'))
      const position = {offset: this.offset}
      documents.push({value: this.value(position), position})
    }
    return documents
  }

  private value(position: TextPosition): unknown {
    const {limits} = this.source
    if (++this.values > limits.jsonValues) this.source.abandon(tooMany(limits.jsonValues, 'values'))
    const next = this.peek()
    if (next === '"') return this.string()
    if (next !== '{' && next !== '[') return this.literal()
    if (this.path.length >= limits.depth) this.source.abandon(tooDeep(limits), this.offset)
    return next === '{' ? this.mapping(position) : this.list(position)
  }

  private mapping(position: TextPosition): unknown {
    const mapping: Record<string, unknown> = {}
    this.each('}', () => {
      if (this.peek() !== '"') throw new JsonSyntaxError(this.offset, 'a key in double quotes')
      const child = {offset: this.offset}
      const key = this.string()
      const earlier = position.children?.get(key)
      if (!this.take(':')) throw new JsonSyntaxError(this.offset, 'a colon')
      const value = this.child(position, key, child)
      if (earlier && !isEqual(mapping[key], value))
        this.source.report(child.offset, duplicateKey(key, this.source.writtenLineAt(earlier.offset)), [
          ...this.path,
          key,
        ])
      setOwn(mapping, key, value)
    })
    return mapping
  }

  private list(position: TextPosition): unknown {
    const list: unknown[] = []
    this.each(']', () => {
      this.peek()
      list.push(this.child(position, list.length, {offset: this.offset}))
    })
    return list
  }

  private child(parent: TextPosition, step: string | number, position: TextPosition): unknown {
    parent.children ??= new Map()
    parent.children.set(step, position)
    this.path.push(step)
    const value = this.value(position)
    this.path.pop()
    return value
  }

  private each(closer: string, readItem: () => void): void {
    this.offset++
    if (this.take(closer)) return
    do readItem()
    while (this.take(','))
    if (!this.take(closer)) throw new JsonSyntaxError(this.offset, `a comma or ${closer}`)
  }

  private string(): string {
    const start = this.offset
    this.offset = endOfString(this.source.text, start)
    try {
      return JSON.parse(this.source.text.slice(start, this.offset))
    } catch {
      throw new JsonSyntaxError(start, 'a string that ends on its line, with each backslash and tab in it escaped')
    }
  }

  private literal(): unknown {
    const start = this.offset
    LITERAL.lastIndex = start
    const text = LITERAL.exec(this.source.text)?.[0]
    if (text === undefined) throw new JsonSyntaxError(start, 'a value')
    this.offset += text.length
    const integer = integerOf(text)
    const value = integer === undefined ? JSON.parse(text) : sendableInteger(integer)
    if (isUnsendable(value)) this.source.report(start, UNSENDABLE[value.unsendable], this.path)
    if (Math.abs(value) === Number.POSITIVE_INFINITY) throw new JsonSyntaxError(start, 'a smaller number')
    return value
  }

  private take(character: string): boolean {
    if (this.peek() !== character) return false
    this.offset++
    return true
  }

  private peek(): string | undefined {
    SPACE.lastIndex = this.offset
    SPACE.test(this.source.text)
    this.offset = SPACE.lastIndex
    return this.source.text[this.offset]
  }
}

function endOfString(text: string, start: number): number {
  let end = start + 1
  while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1
  return Math.min(end + 1, text.length)
}
