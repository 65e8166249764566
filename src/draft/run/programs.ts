import {posix} from 'node:path'
import {shellLine} from '../../base/shell'
import {commandsIn, quotedValue, type ShellCommand, UNKNOWN, type Word} from '../../base/shell-script'
import {isScriptAfter, isShellOption, SHELL} from '../../manifest/shell-values'

/** Gives the text of a shipped file, by its path from the working folder. */
export type ShippedText = (path: string) => string | undefined

/** A program that the command of `run` starts, once its shells and wrappers are taken off. */
export interface Program {
  /** The name without its folder. A Python module that is run with `-m` has its dotted name. */
  name: string
  args: Word[]
  /** For Python, the words that name the script or the module, and the paths that it may have. */
  python?: {words: Word[]; paths: string[]}
  variables: ReadonlyMap<string, string>
  isConditional: boolean
  /** Where it is written, if that is a shipped script. */
  place(): {file: string; line: number} | undefined
  /** What to write for this line to run in its place. `needsShell` says that the line has variables. */
  replacedBy(line: string, needsShell: boolean): string
}

interface Script {
  text: string
  file?: string
  folder: string
  variables: Map<string, string>
  isConditional: boolean
  /** How many shells stand above it. At 0 it is the command itself, which no shell reads. */
  depth: number
  /** Gives the whole command for another text of this script. */
  commandWith(text: string): string
}

const DEEPEST = 4
const MOST_SCRIPTS = 50
const PYTHON = /^python[\d.]*$/
const WRAPPER =
  /^(env|exec|nohup|time|timeout|nice|ionice|stdbuf|setsid|numactl|taskset|sudo|tini|dumb-init|xvfb-run|srun|uvx)$/
const PROJECT_RUNNER = /^(uv|poetry|pdm|pipenv|hatch|rye|pixi|conda|mamba|micromamba)$/
/** Any other long option of a wrapper is taken to have a value, as in `uv run --with deepspeed`. */
const WRAPPER_SWITCH =
  /^--(no-.*|all-.*|frozen|locked|offline|active|isolated|quiet|verbose|live-stream|foreground|preserve-.*|ignore-environment|localalloc|)$|=|^-[^-].|^-[^-nupCskwecoNm]?$/

/** Lists the programs in the order in which they are written. `variables` are those of the pod. */
export function programsOf(command: string[], variables: ReadonlyMap<string, string>, read: ShippedText): Program[] {
  let scripts = 0

  function programsIn(script: Script): Program[] {
    if (script.depth > DEEPEST || ++scripts > MOST_SCRIPTS) return []
    const programs: Program[] = []
    let {folder} = script
    for (const each of commandsIn(script.text, script.variables)) {
      const [first, second] = each.words
      if (first?.value === 'cd') folder = pathFrom(folder, second?.value ?? UNKNOWN)
      else programs.push(...startedBy(each, {...script, folder}))
    }
    return programs
  }

  function startedBy(command: ShellCommand, script: Script): Program[] {
    const variables = new Map(script.variables)
    const words = unwrapped(command.words, variables)
    const [first, ...args] = words
    if (!first) return []
    const name = posix.basename(first.value)
    const isConditional = script.isConditional || command.isConditional
    const inner = {...script, variables, isConditional, depth: script.depth + 1}
    const inFile = (path: string, more: Partial<Script> = {}): Program[] => {
      const file = pathFrom(script.folder, path)
      return programsIn({...inner, ...more, text: read(file) ?? '', file})
    }
    if (name === 'source' || name === '.') return inFile(args[0]?.value ?? '', {variables: script.variables})
    if (SHELL.test(name)) {
      const values = args.map(({value}) => value)
      const place = values.findIndex((value, at) => !isShellOption(value, at, values))
      const body = args[place]
      if (!body) return []
      if (!isScriptAfter([name, ...values.slice(0, place)])) return inFile(body.value)
      const commandWith = (text: string): string => script.commandWith(spliced(script.text, [body], quotedValue(text)))
      return programsIn({...inner, text: body.value, commandWith})
    }
    const shipped = first.value.includes('/') ? read(pathFrom(script.folder, first.value)) : undefined
    if (shipped !== undefined && (name.endsWith('.sh') || /^#!.*\b(ba|z)?sh\b/.test(shipped)))
      return inFile(first.value)
    const replacedBy = (line: string, needsShell: boolean): string => {
      if (script.file !== undefined) return line
      const text = spliced(script.text, words, line)
      return script.commandWith(script.depth === 0 && needsShell ? shellLine('sh', '-c', `exec ${text}`) : text)
    }
    const {file, text} = script
    const place: Program['place'] = () =>
      file === undefined ? undefined : {file, line: text.slice(0, first.start).split('\n').length}
    const isPython = PYTHON.test(name) || name.endsWith('.py')
    const called = isPython ? pythonCall(PYTHON.test(name) ? args : words, script.folder) : {name, args}
    return [{...called, variables, isConditional, place, replacedBy}]
  }

  const text = shellLine(...command)
  const commandWith = (line: string): string => line
  return programsIn({text, folder: '.', variables: new Map(variables), isConditional: false, depth: 0, commandWith})
}

/** Drops what only starts the next program, and adds the assignments among it to `variables`. */
function unwrapped(words: Word[], variables: Map<string, string>): Word[] {
  let place = 0
  for (; place < words.length; place++) {
    const value = words[place]?.value ?? ''
    const name = posix.basename(value)
    const [, variable, assigned = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(value) ?? []
    if (variable) variables.set(variable, assigned)
    else if (PROJECT_RUNNER.test(name) && words[place + 1]?.value === 'run') place++
    else if (place > 0 && value.startsWith('-')) place += Number(!WRAPPER_SWITCH.test(value))
    else if (!WRAPPER.test(name) && !(place > 0 && /^\d[\w.,-]*$/.test(value) && !name.endsWith('.py'))) break
  }
  return words.slice(place)
}

/** `args` are what follows the interpreter. */
function pythonCall(args: Word[], folder: string): Pick<Program, 'name' | 'args' | 'python'> {
  const place = args.findIndex(({value}, at) => !value.startsWith('-') && !/^-[WX]$/.test(args[at - 1]?.value ?? ''))
  const target = args[place]
  const option = args[place - 1]
  if (!target || /^-[a-zA-Z]*c$/.test(option?.value ?? '')) return {name: 'python', args}
  const rest = args.slice(place + 1)
  if (!option || !/^-[a-zA-Z]*m$/.test(option.value)) {
    const python = {words: [target], paths: [pathFrom(folder, target.value)]}
    return {name: posix.basename(target.value), args: rest, python}
  }
  const stem = pathFrom(folder, target.value.replaceAll('.', '/'))
  const words = [{...option, written: '-m', value: '-m'}, target]
  return {name: target.value, args: rest, python: {words, paths: [`${stem}.py`, `${stem}/__main__.py`]}}
}

function pathFrom(folder: string, path: string): string {
  return posix.isAbsolute(path) ? path : posix.join(folder, path)
}

function spliced(text: string, words: Word[], replacement: string): string {
  return text.slice(0, words[0]?.start) + replacement + text.slice(words.at(-1)?.end)
}
