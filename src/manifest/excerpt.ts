import {MASK, maskCredentials, namesCredential} from './secrets'

// Masking goes by lines and not by the parsed object, because a file that does not parse is quoted most of all.

const LINES_BEFORE = 2
const LINES_AFTER = 1
const MAX_WIDTH = 160
/** How much of a line is searched, and how many lines around it. Both keep the cost of an excerpt bounded. */
const SEARCH_WIDTH = 2000
const SEARCH_LINES = 2000

const KEY = /^([\s{[,-]*["'“”‘’]?([\w./-]+)["'“”‘’]?\s*:)(?=\s|$|(?<=["”]:))(.*)$/s
const SECRET_SIGN = /\bkind\W{1,12}secret(list)?\b|\bstring_?data\W{0,3}:|\btype\W{1,12}opaque\b/i
const SHOWN_IN_SECRET = /^(apiVersion|kind|metadata|name|generateName|namespace|type|immutable)$/i
const DATA_KEY = /^(string_?)?data$/i

/** Quotes the lines of one file. */
export class Excerpts {
  private secretLines: boolean[] | undefined

  constructor(private readonly lines: string[]) {}

  /** `line` counts from 1, and is marked with `>`. */
  around(line: number): string[] {
    const first = Math.max(1, line - LINES_BEFORE)
    const last = Math.max(line, Math.min(this.lines.length - (this.lines.at(-1) === '' ? 1 : 0), line + LINES_AFTER))
    return Array.from({length: last - first + 1}, (_, index) => {
      const number = first + index
      const label = `${number === line ? '>' : ' '} ${String(number).padStart(String(last).length)} |`
      return `${label} ${printable(this.masked(number - 1))}`.trimEnd()
    })
  }

  private at(index: number): string {
    return (this.lines[index] ?? '').slice(0, SEARCH_WIDTH)
  }

  private masked(index: number): string {
    const text = this.at(index)
    if (/^\s*$|^---\s*$/.test(text)) return text
    this.secretLines ??= linesOfSecrets(this.lines)
    const parents = this.parentsOf(index)
    if (this.secretLines[index])
      return maskInSecret(
        text,
        parents.map((parent) => keyOf(this.at(parent))),
      )
    if (parents.some((parent) => this.holdsCredential(parent) && textAfterKey(this.at(parent)) !== ''))
      return maskLine(text)
    if (this.continuesCredential(index)) return maskLine(text)
    return this.holdsCredential(index) ? maskValue(text) : maskCredentials(maskInline(text, this.at(index - 1)))
  }

  /** The lines above that this one is indented under, nearest first. */
  private parentsOf(index: number): number[] {
    const parents: number[] = []
    let indent = indentOf(this.at(index))
    for (let above = index - 1; above >= Math.max(0, index - SEARCH_LINES) && indent > 0; above--) {
      const text = this.at(above)
      if (text.trim() === '' || indentOf(text) >= indent) continue
      parents.push(above)
      indent = indentOf(text)
    }
    return parents
  }

  /** A value on the line after its key or its flag, however it is indented. */
  private continuesCredential(index: number): boolean {
    if (index === 0 || KEY.test(this.at(index))) return false
    const flag = /^[\s-]*?["']?(--[\w-]+)["']?,?\s*$/.exec(this.at(index - 1))?.[1]
    if (flag !== undefined) return namesCredential(flag)
    if (/^\s*([-#]|[\]}],?\s*$)/.test(this.at(index))) return false
    let above = index - 1
    while (above > Math.max(0, index - SEARCH_LINES) && !KEY.test(this.at(above))) above--
    return this.holdsCredential(above)
  }

  private holdsCredential(index: number): boolean {
    const key = keyOf(this.at(index).replace('#', ' '))
    if (key === undefined || /^(name|valueFrom)$/i.test(key)) return false
    if (namesCredential(key)) return true
    // Any key beside such a name counts, since it may be a misspelt `value`.
    const name = this.nameOfItem(index)
    return name !== undefined && namesCredential(name) && (/^va/i.test(key) || name === name.toUpperCase())
  }

  /** The `name` of the list item that the line is in, which may come before or after it. */
  private nameOfItem(index: number): string | undefined {
    const startsItem = (at: number): boolean => /^[\s#]*(-\s|\{)/.test(this.at(at))
    const nameAt = (at: number): string | undefined => /\bname\W{0,3}:\W{0,9}([\w.-]+)/i.exec(this.at(at))?.[1]
    for (let at = index; at >= Math.max(0, index - 4); at--) {
      if (nameAt(at) !== undefined) return nameAt(at)
      if (startsItem(at)) break
    }
    const indent = indentOf(this.at(index))
    for (let at = index + 1; at < Math.min(this.lines.length, index + SEARCH_LINES); at++) {
      if (indentOf(this.at(at)) > indent) continue
      if (startsItem(at) || nameAt(at) !== undefined) return startsItem(at) ? undefined : nameAt(at)
      if (at > index + 1 && KEY.test(this.at(at))) break
    }
    return undefined
  }
}

/** Marks each document, or item of a List, that is a Secret or has data and no kind to say otherwise. */
function linesOfSecrets(lines: string[]): boolean[] {
  const marks = new Array<boolean>(lines.length).fill(false)
  let start = 0
  let itemStart: string | undefined
  const close = (end: number): void => {
    const text = lines.slice(start, end).join('\n')
    const mayBeSecret = /\bdata\W{0,3}:/i.test(text) && !/\bkind\W{1,12}(ConfigMap|\w{0,40}Job)/.test(text)
    marks.fill(SECRET_SIGN.test(text) || mayBeSecret, start, end)
    start = end
  }
  for (const [index, line] of lines.entries()) {
    if (/^---(\s|$)/.test(line)) {
      close(index)
      itemStart = undefined
    } else if (lines[index - 1] === 'items:') itemStart = /^ *- /.exec(line)?.[0]
    else if (itemStart !== undefined && line.startsWith(itemStart)) close(index)
  }
  close(lines.length)
  return marks
}

/** In a Secret everything is hidden but its keys and the few values known to be harmless. */
function maskInSecret(text: string, parentKeys: Array<string | undefined>): string {
  const key = keyOf(text)
  const dataLevel = parentKeys.findLastIndex((parent) => DATA_KEY.test(parent ?? ''))
  if (key === undefined || dataLevel > 0) return /^[\s{}[\],]*$/.test(text) ? text : maskLine(text)
  const harmless = dataLevel < 0 && SHOWN_IN_SECRET.test(key) && /^["']?[\w./-]*["']?,?$/.test(textAfterKey(text))
  return harmless ? text : maskValue(text)
}

/** Mappings in braces, where a name and its value share a line, and `key: value` inside a string. */
function maskInline(text: string, previous: string): string {
  const names = [
    ...`${/[{,]\s*$/.test(previous) && text.includes('}') ? previous : ''} ${text}`.matchAll(
      /\bname\W{0,3}:\W{0,9}([\w.-]+)/gi,
    ),
  ]
  const named = names.some(([, name = '']) => namesCredential(name))
  for (const match of text.matchAll(/(?<![\w-])([\w-]+)\\?["'”]?\s?[:=]/g)) {
    const [lead, key = ''] = match
    const rest = text.slice(match.index + lead.length)
    const secret = (named && /^val(?!ueFrom)/i.test(key)) || (lead.endsWith(':') && namesCredential(key))
    if (secret && rest.trim() !== '') return `${text.slice(0, match.index + lead.length)} ${MASK}`
  }
  return text
}

function maskValue(text: string): string {
  if (/^([|>][-+\d]*|[{[]|)$/.test(textAfterKey(text)) && KEY.test(text)) return text
  return `${/^[^:]*:/.exec(text)?.[0] ?? ''} ${MASK}`
}

function maskLine(text: string): string {
  return `${/^\s*/.exec(text)?.[0]}${MASK}`
}

function keyOf(text: string): string | undefined {
  return KEY.exec(text)?.[2]
}

function textAfterKey(text: string): string {
  return KEY.exec(text)?.[3]?.trim() ?? ''
}

/** The dash of a list item counts as indentation, as it does in YAML. */
function indentOf(text: string): number {
  return /^\s*(-\s+)*/.exec(text)?.[0].length ?? 0
}

/** Shows what the eye would miss, and keeps control characters away from the terminal. */
function printable(text: string): string {
  const cut = text.length > MAX_WIDTH ? `${text.slice(0, MAX_WIDTH).replace(/\p{Cs}$/u, '')}…` : text
  return cut
    .replaceAll('\t', '→')
    .replace(/[^\P{Zs} ]/gu, '·')
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, '\ufffd')
}
