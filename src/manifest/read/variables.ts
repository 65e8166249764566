import {createReadStream} from 'node:fs'
import {CommandError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {filled, filledLength, type Variables} from '../template'
import {readUpTo} from './bounded-read'
import {decodeText} from './decode'

const MOST_BYTES = 1024 * 1024
const NOTHING = /[ \t]*(?:#.*)?\n/y
const ASSIGNMENT =
  /[ \t]*(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=(?:[ \t]*'([^']*)'[ \t]*(?:#.*)?|[ \t]*"((?:[^"\\]|\\[\s\S])*)"[ \t]*(?:#.*)?|(?![ \t]*["'])(.*))\n/y
const ESCAPES: Record<string, string> = {n: '\n', t: '\t', '"': '"', '\\': '\\', $: '$', '`': '`', '\n': ''}
/** `$(NAME)` alone is Kubernetes' way to name a container's variable. */
const COMMAND = /(?<!\\)(`|\$\((?![A-Z_][A-Z\d_]*\)))/

/** The files in order, and then the flags. The last value of a name wins. */
export async function readVariables(
  flags: string[],
  files: string[],
  environment: NodeJS.ProcessEnv,
): Promise<Variables> {
  const variables = new Map(flags.map((each) => fromFlag(each, environment)))
  const fromFiles = new Map<string, string>()
  for (const file of files) addAssignments(await textOf(file), file, fromFiles, variables)
  return new Map([...fromFiles, ...variables])
}

/** The text is not repeated in an error: it may be a bare token. */
function fromFlag(text: string, environment: NodeJS.ProcessEnv): [string, string] {
  const [, name, value = environment[name ?? '']] = /^([A-Za-z_]\w*)(?:=(.*))?$/s.exec(text) ?? []
  if (name === undefined)
    throw usageError('--var takes a name of letters, digits and "_", then "=" and a value.', 'As in --var NODES=2.')
  if (typeof value === 'string') return [name, value]
  const shown = name.length < 32 ? name : 'NAME'
  throw usageError(
    `--var ${shown} takes its value from the environment, which has none.`,
    `Export it, or write --var ${shown}=VALUE.`,
  )
}

async function textOf(file: string): Promise<string> {
  const bytes = await readUpTo(MOST_BYTES, createReadStream(file)).catch(({code}: NodeJS.ErrnoException) => {
    throw fileError(
      code === 'ENOENT' ? 'There is no such file.' : `This cannot be read (${code}).`,
      'Give --var-file a file of NAME=VALUE lines.',
      file,
    )
  })
  if (!bytes) throw fileError('This is larger than the limit of 1 MiB.', 'Check that it is the file you meant.', file)
  return `${decodeText(bytes, file).replace(/\r\n?/g, '\n')}\n`
}

/** A value may use the names above it, and those of the flags, as it could in a shell. */
export function addAssignments(text: string, file: string, into: Map<string, string>, flags: Variables): void {
  const known = new Map([...into, ...flags])
  let size = 0
  for (let place = 0; place < text.length; ) {
    const at = (pattern: RegExp): RegExpExecArray | null => Object.assign(pattern, {lastIndex: place}).exec(text)
    const fail = (message: string, hint: string): Error =>
      fileError(message, hint, file, text.slice(0, place).split('\n').length)
    const match = at(NOTHING) ?? at(ASSIGNMENT)
    if (!match) throw fail('This line is no NAME=VALUE.', 'Close its quotes, or put a # before it.')
    const [whole, name, literal, quoted, bare] = match
    if (name !== undefined && !flags.has(name)) {
      const written = quoted ?? bare?.replace(/[ \t]#.*/, '').trim() ?? ''
      if (COMMAND.test(written))
        throw fail(
          `${name} is set by a command, and trainctl runs none.`,
          `Give it with --var ${name}=VALUE. If it is plain text, put it in single quotes.`,
        )
      size += filledLength(written, known)
      if (size > 2 * MOST_BYTES)
        throw fail('The values grow past the limit of 2 MiB here.', 'Look for values that repeat each other.')
      const value = literal ?? (quoted === undefined ? filled(written, known) : unescaped(written, known))
      into.set(name, value)
      known.set(name, value)
    }
    place += whole.length
  }
}

function unescaped(text: string, known: Variables): string {
  const pieceOf = (piece: string, place: number): string =>
    place % 2 === 0 ? filled(piece, known) : (ESCAPES[piece.slice(1)] ?? piece)
  return text
    .split(/(\\[\s\S])/)
    .map(pieceOf)
    .join('')
}

/** With no excerpt, since such files hold tokens. */
function fileError(message: string, hint: string, file: string, line?: number): CommandError {
  return new CommandError(EXIT.invalid, [finding('usage', message, {hint, file, line})])
}
