// This puts values into a shell script so that the shell reads each as the text that it is.

import {shellLine} from '../base/shell'

/** A text with values in it. The values are at the odd places. */
export type Pieces = string[]

export const SHELL = /(^|\/)(a|ba|da|k|z)?sh$/

/** Whether the word that follows these is a shell's script, as after `bash -euo pipefail -c`. */
export function isScriptAfter(words: string[]): boolean {
  const shell = words.findLastIndex((word) => SHELL.test(word))
  const options = words.slice(shell + 1)
  return shell >= 0 && options.every(isShellOption) && options.some((word) => /^-[a-zA-Z]*c[a-zA-Z]*$/.test(word))
}

/** Whether one of the words after a shell's name is an option, or the value of one. */
export function isShellOption(word: string, place: number, words: string[]): boolean {
  return /^[-+]/.test(word) || /^[-+][a-zA-Z]*[oO]$/.test(words[place - 1] ?? '')
}

/** The same pieces, with each value quoted for where it stands. A value that is the whole script is code, and stays. */
export function quotedForShell(pieces: Pieces): Pieces {
  if (pieces.length === 3 && pieces[0] === '' && pieces[2] === '') return pieces
  const reader = new ScriptReader()
  return pieces.map((piece, place) => {
    if (place % 2 === 1) return reader.quoted(piece)
    return place === pieces.length - 1 ? piece : reader.readUpToValue(piece)
  })
}

/** Each but the last two is named for what opens it. `document` is a here-document, and `verbatim` a quoted one. */
type Context = '(' | '`' | '"' | "'" | "$'" | '#' | 'document' | 'verbatim'

const CLOSERS: Partial<Record<Context, string>> = {'(': ')', '`': '`', '"': '"', "'": "'", "$'": "'"}
const TAKES_NO_ESCAPES: (Context | undefined)[] = ["'", '#', 'verbatim']
const TOKEN = /<<<|<<-?[ \t]*(?<quote>['"\\]?)(?<end>[A-Za-z_]\w*)\k<quote>?|\$[('$]|./sy

const escaped = (value: string, special: RegExp): string => value.replace(special, '\\$&')

/** Follows the quotes of a script from its start. */
class ScriptReader {
  private readonly open: Context[] = []
  private readonly documents: {context: Context; end: string}[] = []
  private text = ''

  /** Returns the text, changed only where its end would swallow the start of the value. */
  readUpToValue(text: string): string {
    let place = this.text.length
    this.text += text
    while (place < this.text.length) place += this.step(place)
    const isDangling = place > this.text.length
    // The letter stands for the value, which is part of a word.
    this.text += 'x'
    if (isDangling) return this.isInCode ? text.slice(0, -1) : `${text}\\`
    if (TAKES_NO_ESCAPES.includes(this.open.at(-1)) || this.open.at(-1) === "$'") return text
    return text.replace(/\\.|\$\$|\$([A-Za-z_]\w*)$/gs, (all, name?: string) => (name ? `\${${name}}` : all))
  }

  quoted(value: string): string {
    // A shell takes one level of backslashes off the text between backticks before it reads that.
    const inBackticks = (text: string): string => escaped(text, /[\\`$]/g)
    return this.open.filter((each) => each === '`').reduce(inBackticks, this.quotedInnermost(value))
  }

  private quotedInnermost(value: string): string {
    const context = this.open.at(-1)
    if (this.isInCode) return shellLine(value)
    if (context === "'") return value.replaceAll("'", "'\\''")
    if (context === "$'") return escaped(value, /[\\']/g)
    if (context === '"') return escaped(value, /[\\`$"]/g)
    if (context === 'document') return escaped(value, /[\\`$]/g)
    return context === '#' ? value.replaceAll('\n', ' ') : value
  }

  private get isInCode(): boolean {
    return [undefined, '(', '`'].includes(this.open.at(-1))
  }

  /** Reads what starts there, and returns its length. */
  private step(place: number): number {
    const {open, text} = this
    const context = open.at(-1)
    const character = text[place]
    if (character === '\\' && !TAKES_NO_ESCAPES.includes(context)) return 2
    if (character === '\n') this.endLine(place)
    else if (context && character === CLOSERS[context]) open.pop()
    else if (this.isInCode) return this.stepInCode(place)
    else if (context === '"' || context === 'document') {
      if (character === '`') open.push('`')
      else if (text.startsWith('$(', place)) return this.stepInCode(place)
    }
    return 1
  }

  private stepInCode(place: number): number {
    TOKEN.lastIndex = place
    const match = TOKEN.exec(this.text)
    const token = match?.[0] ?? ' '
    const {quote, end} = match?.groups ?? {}
    if (end) this.documents.push({context: quote ? 'verbatim' : 'document', end})
    else if (token === '$(') this.open.push('(')
    else if (Object.hasOwn(CLOSERS, token)) this.open.push(token as Context)
    else if (token === '#' && /^$|[\s;&|(]/.test(this.text[place - 1] ?? '')) this.open.push('#')
    return token.length
  }

  private endLine(place: number): void {
    const {open, documents, text} = this
    const line = text.slice(text.lastIndexOf('\n', place - 1) + 1, place).replace(/^\t+/, '')
    const isInDocument = open.at(-1) === 'document' || open.at(-1) === 'verbatim'
    if (isInDocument && line === documents[0]?.end) documents.shift()
    else if (open.at(-1) !== '#' && !this.isInCode) return
    if (!this.isInCode) open.pop()
    const isNested = open.includes('document')
    if (documents[0] && !isNested) open.push(documents[0].context)
  }
}
