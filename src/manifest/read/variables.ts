import {sumOf} from '../../base/sums'
import {usageError} from '../../contract/command-error'
import type {TextProblem} from '../source'
import {type Filling, filled, filledLength, type Variables} from '../template'
import {assignmentsIn, type Piece} from './assignments'
import {fileError, MOST_FILE_BYTES, readFlagFile} from './flag-file'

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
  for (const file of files) {
    const text = await readFlagFile(file, 'Give --var-file a file of NAME=VALUE lines.')
    addAssignments(`${text.replace(/\r\n?/g, '\n')}\n`, file, fromFiles, variables)
  }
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

/** A value may use the names above it, and those of the flags, as it could in a shell. */
export function addAssignments(text: string, file: string, into: Map<string, string>, flags: Variables): void {
  const variables = new Map([...into, ...flags])
  const refuseAt = ({message, hint}: TextProblem, offset: number): never => {
    throw fileError(file, text.slice(0, offset).split('\n').length, message, hint)
  }
  let size = 0
  for (const {name, pieces, offset} of assignmentsIn(text, refuseAt)) {
    const refuse = (problem: TextProblem): never => refuseAt(problem, offset)
    if (!pieces && !variables.has(name))
      refuse({
        message: 'This line exports a word that has no value.',
        hint: 'If it is part of a value, put that in quotes.',
      })
    if (!pieces || flags.has(name)) continue
    if (pieces.some((piece) => piece.quote !== "'" && COMMAND.test(piece.text)))
      refuse({
        message: `${name} is set by a command, and trainctl runs none.`,
        hint: `Give it with --var ${name}=VALUE. If it is plain text, put it in single quotes.`,
      })
    size += sumOf(pieces, (piece) => (piece.quote === "'" ? 0 : filledLength(piece.text, variables)))
    if (size > 2 * MOST_FILE_BYTES)
      refuse({
        message: 'The values grow past the limit of 2 MiB here.',
        hint: 'Look for values that repeat each other.',
      })
    const value = pieces.map((piece) => valueOfPiece(piece, {variables, refuse, takesDefaults: true})).join('')
    into.set(name, value)
    variables.set(name, value)
  }
}

function valueOfPiece({quote, text}: Piece, filling: Filling): string {
  if (quote === "'") return text
  if (quote === '') return filled(text, filling)
  return text
    .split(/(\\[\s\S])/)
    .map((part, place) => (place % 2 === 0 ? filled(part, filling) : (ESCAPES[part.slice(1)] ?? part)))
    .join('')
}
