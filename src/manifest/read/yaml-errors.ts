import {type Document, type ErrorCode, isCollection, isScalar, visit, type YAMLError} from 'yaml'
import {hintOf} from '../../contract/hints'
import {codePoint} from '../problems'
import type {Source, TextProblem} from '../source'

const ODD_SPACE = /[\u00a0\u1680\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]/
const ODD_SPACE_AS_SYNTAX = new RegExp(`(?:^ *|^ *-|: *)(${ODD_SPACE.source})`)
const ODD_SPACE_AT_EDGE = new RegExp(`^-?(${ODD_SPACE.source})|(${ODD_SPACE.source})$`)
const ODD_SPACE_IN_WORD = new RegExp(`^[\\w./-]+:(${ODD_SPACE.source})`)

export const TEMPLATE: TextProblem = {
  message: 'This {{ }} is a template placeholder that was never filled in.',
  hint: hintOf(
    'Render the template first, or put the value in quotes if the braces are meant. For a Helm chart:',
    'helm template CHART | trainctl submit -f -',
  ),
}

const TAB: TextProblem = {
  message: 'This line is indented with a tab, which YAML does not allow.',
  hint: 'Indent with spaces. Tabs are fine inside the text of a script.',
}

const SMART_QUOTES: TextProblem = {
  message: 'This line has smart quotes (“ ” or ‘ ’), which YAML takes as part of the text.',
  hint: 'Retype them as straight quotes. If they are meant, put straight quotes around the whole value.',
}

const INDENTATION: TextProblem = {
  message: 'The indentation of this line does not match the lines around it.',
  hint: 'Keys of one mapping, and dashes of one list, must start in the same column.',
}

const NO_COLON: TextProblem = {
  message: 'This line is neither a "key: value" nor a list item.',
  hint: 'Check its indentation, and that the key has a colon and a space after it.',
}

const NEEDS_QUOTES: TextProblem = {
  message: 'This value starts with a character that has a meaning in YAML.',
  hint: 'Put the value in quotes.',
}

// The parser's own messages quote the text, which may be a Secret's, so none is passed on.
const BY_CODE: Partial<Record<ErrorCode, TextProblem>> = {
  TAB_AS_INDENT: TAB,
  BAD_INDENT: INDENTATION,
  MULTILINE_IMPLICIT_KEY: NO_COLON,
  BAD_SCALAR_START: NEEDS_QUOTES,
  TAG_RESOLVE_FAILED: NEEDS_QUOTES,
  BAD_ALIAS: NEEDS_QUOTES,
  BAD_DQ_ESCAPE: {
    message: 'A backslash in double quotes starts an escape, and YAML does not know this one.',
    hint: 'Double the backslash, or use single quotes.',
  },
  BLOCK_AS_IMPLICIT_KEY: {
    message: 'This value has a colon and a space in it, which YAML takes for another key.',
    hint: 'Put the value in quotes, or give the second key a line of its own.',
  },
}

function oddSpace(character: string): TextProblem {
  const name = /[\u00a0\u202f]/.test(character) ? 'a no-break space' : 'an invisible character'
  return {
    message: `This line has ${name} (${codePoint(character)}), which YAML does not take for a space.`,
    hint: 'Replace it with an ordinary space. Such characters come with text copied from a web page or a chat.',
  }
}

/** What a word processor leaves in an unquoted key or value. It parses, but not as it looks. */
export function pastedCharacter(text: string, role: 'key' | 'value'): TextProblem | undefined {
  if (!/[^ -~]/.test(text)) return undefined
  const space = role === 'key' ? ODD_SPACE.exec(text) : (ODD_SPACE_AT_EDGE.exec(text) ?? ODD_SPACE_IN_WORD.exec(text))
  if (space) return oddSpace(space[1] ?? space[2] ?? space[0])
  return /^[“”„‘’]/.test(text) && (role === 'key' || /[“”‘’"']$/.test(text) || !/[“”‘’]/.test(text.slice(1)))
    ? SMART_QUOTES
    : undefined
}

/** Between the words of text that is otherwise ASCII, such as a command, a no-break space is no typography. */
export function spaceInsideText(text: string): TextProblem | undefined {
  return text.includes('\u00a0') && !/[^\s -~]/.test(text) ? oddSpace('\u00a0') : undefined
}

/** A cause that shows in the line itself, and that a parser reports as something else. */
export function visibleCause(line: string): TextProblem | undefined {
  const space = ODD_SPACE_AS_SYNTAX.exec(line)?.[1]
  if (space) return oddSpace(space)
  if (/^[^"'#]*\{\{/.test(line)) return TEMPLATE
  if (/(^\s*(- )?|[:[{,] ?)[“”„‘’]|^[^"]*"[^"]*[“”][^"]*$/.test(line)) return SMART_QUOTES
  if (/^(<{7}|={7}|>{7})( |$)/.test(line))
    return {message: 'This line is a marker of a merge conflict.', hint: 'Resolve the conflict.'}
  if (/^\s*\/[/*]/.test(line)) {
    return {
      message: 'This comment is not valid: JSON has no comments, and those of YAML start with #.',
      hint: 'Remove it.',
    }
  }
  if (line.startsWith('```')) return {message: 'This line is a Markdown code fence.', hint: 'Remove it.'}
  return undefined
}

/** Reports the first syntax error of a document. The parser's later ones mostly follow from it. */
export function reportSyntaxError(source: Source, document: Document.Parsed, base: number): void {
  const error = document.errors.reduce((first, next) => (next.pos[0] < first.pos[0] ? next : first))
  const end = error.pos[1]
  const start = /^Missing closing|end with a [\]}]/.test(error.message)
    ? openedAt(document, error.pos[0])
    : error.pos[0]
  const first = source.lineAt(base + start)
  const last = Math.min(
    first + 20,
    source.lineAt(base + Math.max(start, end - 1)) + (error.code === 'BLOCK_AS_IMPLICIT_KEY' ? 1 : 0),
  )
  const suspects = [...Array.from({length: last - first + 1}, (_, index) => first + index), first - 1]
  for (const line of suspects.filter((line) => line > 0)) {
    const text = source.textOfLine(line).slice(0, 2000)
    const cause = line >= first && /^ *\t\s*\S/.test(text) ? TAB : visibleCause(text)
    if (!cause) continue
    source.report(source.startOfLine(line), cause)
    return
  }
  const overIndented =
    error.code === 'BLOCK_AS_IMPLICIT_KEY' && !/:\s.*:(\s|$)|:\s+- /.test(source.textOfLine(first).slice(0, 2000))
  if (overIndented) source.report(source.startOfLine(nextContentLine(source, first)), INDENTATION)
  else source.report(base + start, problemOf(error))
}

/** The parser reports an unclosed quote or bracket where it gave up. The place to mend is where it opens. */
function openedAt(document: Document.Parsed, offset: number): number {
  let opening = offset
  visit(document, (_, node) => {
    const opens = (isScalar(node) && node.type?.startsWith('QUOTE')) || (isCollection(node) && node.flow)
    if (opens && node.range && node.range[0] < offset && offset <= node.range[2]) opening = node.range[0]
  })
  return opening
}

function nextContentLine(source: Source, line: number): number {
  let next = line + 1
  while (source.startOfLine(next) < source.text.length && /^\s*(#|$)/.test(source.textOfLine(next))) next++
  return next
}

function problemOf({code, message}: YAMLError): TextProblem {
  if (/^Missing closing/.test(message)) {
    return {
      message: 'A quote is not closed.',
      hint: 'Close it. A quote inside the text is written \\" in double quotes, and twice in single quotes.',
    }
  }
  if (/^Flow (map|sequence)|in flow|^Missing , /.test(message)) {
    return {
      message: 'A list or mapping in brackets is not closed, or lacks a comma.',
      hint: 'Check its brackets and commas, and put quotes around an item that has any of its own.',
    }
  }
  if (/^Implicit map keys need/.test(message)) return NO_COLON
  if (/same column|Sequence item without|block sequence/.test(message)) return INDENTATION
  return (
    BY_CODE[code] ?? {
      message: 'This is not valid YAML.',
      hint: 'Check the indentation here, and put a value with special characters in quotes.',
    }
  )
}
