import type {Interfaces} from '@oclif/core'
import {didYouMean, nearest} from '../base/suggestions'
import {usageError} from '../contract/command-error'
import {hintOf, joinHints} from '../contract/hints'

type FlagTable = Record<
  string,
  Pick<Interfaces.Flag<unknown>, 'type' | 'char' | 'exclusive'> & {
    multiple?: boolean
    allowNo?: boolean
    aliases?: string[]
  }
>

/** Flags that may stand before the command, and take the next word with them. */
const LEADING_WITH_VALUE =
  /^(-[nlo]|--(namespace|selector|output|fields|context|kubeconfig|as|as-group|as-uid|request-timeout|notify))$/

/** What kubectl takes with or without a value, and what it means alone. */
const OPTIONAL_VALUES: Record<string, {alone: string; follows: RegExp}> = {
  'dry-run': {alone: 'server', follows: /^(server|client|none)$/},
}

/** Takes the command from wherever it stands among the flags. */
export function splitCommand(argv: string[]): {command: string | undefined; rest: string[]} {
  for (let place = 0; place < argv.length && argv[place] !== '--'; place++) {
    const word = argv[place] ?? ''
    if (!word.startsWith('-')) return {command: word, rest: argv.toSpliced(place, 1)}
    if (LEADING_WITH_VALUE.test(word) || (word === '-v' && /^\d+$/.test(argv[place + 1] ?? ''))) place++
  }
  return {command: undefined, rest: argv}
}

/** What follows `--` is another program's. */
export function ownWords(argv: string[]): string[] {
  return argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv
}

export interface Words {
  /** Each as `--name` or `--name=value`, which is all that oclif's parser is left to read. */
  flags: string[]
  positional: string[]
  /** The words after `--`. */
  trailing: string[]
}

/** Reads flags as kubectl does: `-nml`, `-n=ml`, `-it`, `--wait=false`, and the last of a repeated flag wins. */
export function readWords(argv: string[], table: FlagTable, command: string): Words {
  const values = new Map<string, string[]>()
  const positional: string[] = []
  const queue = [...argv]
  for (let word = queue.shift(); word !== undefined && word !== '--'; word = queue.shift()) {
    if (!word.startsWith('-') || word === '-') {
      positional.push(word)
      continue
    }
    const {name, isNegated, attached} = identify(word, table) ?? refuseUnknown(word, table, command, positional)
    const flag = table[name]
    if (flag?.type === 'option') {
      const value = attached?.replace(/^=/, '') ?? takeValue(name, word, queue)
      values.set(name, [...((flag.multiple && values.get(name)) || []), `--${name}=${value}`])
      continue
    }
    const isBundle = attached !== undefined && !attached.startsWith('=') && !/^\d+$/.test(attached)
    if (isBundle) queue.unshift(`-${attached}`)
    if (name === 'verbose' && attached === undefined && /^\d$/.test(queue[0] ?? '')) queue.shift()
    const isOn = (isBundle || attached === undefined || truthOf(word, attached.replace(/^=/, ''))) !== isNegated
    const off = flag?.allowNo ? [`--no-${name}`] : []
    values.set(name, isOn ? [`--${name}`] : off)
  }
  refuseExclusive(table, (name) => Boolean(values.get(name)?.length))
  return {flags: [...values.values()].flat(), positional, trailing: queue}
}

/** oclif's own refusal prints the parsed value, as in `--since=3600000`. */
function refuseExclusive(table: FlagTable, isGiven: (name: string) => boolean): void {
  for (const [name, {exclusive = []}] of Object.entries(table)) {
    const other = isGiven(name) && exclusive.find(isGiven)
    if (other) throw usageError(`--${name} cannot go with --${other}.`, 'Leave out one of the two.')
  }
}

function identify(word: string, table: FlagTable): {name: string; isNegated: boolean; attached?: string} | undefined {
  const [, long, short, attached] = /^(?:--([^=]+)|-(.))(.+)?$/s.exec(word) ?? []
  const find = (test: (name: string, flag: FlagTable[string]) => unknown): string | undefined =>
    Object.entries(table).find(([name, flag]) => test(name, flag))?.[0]
  const name = find((each, {char, aliases}) => (long ? each === long || aliases?.includes(long) : char === short))
  const negated = find((each, {allowNo}) => allowNo && `no-${each}` === long)
  const found = name ?? negated
  return found === undefined ? undefined : {name: found, isNegated: !name, attached}
}

function takeValue(name: string, word: string, queue: string[]): string {
  const optional = OPTIONAL_VALUES[name]
  if (optional && !optional.follows.test(queue[0] ?? '')) return optional.alone
  const value = queue.shift()
  // An unset shell variable would otherwise make the next flag this one's value.
  if (value === undefined || /^-\D/.test(value))
    throw usageError(`${word} needs a value.`, `For one that starts with a dash, write --${name}=VALUE.`)
  return value
}

function truthOf(word: string, value: string): boolean {
  if (/^(true|t|[1-9]\d*)$/i.test(value)) return true
  if (/^(false|f|0)$/i.test(value)) return false
  throw usageError(`${word} is neither true nor false.`, `Write ${word.replace(/=.*/s, '')} alone, or with =false.`)
}

/** Other tools' flags, with what to do here. */
const FOREIGN_FLAGS: Record<string, string> = {
  '--env-file':
    'To fill the $NAMEs of a manifest, use --var-file FILE. To set variables in the containers, use --env K=V, or a Secret.',
  '--for':
    'The exit code is the verdict, so there is no condition to name. To wait for less than the end, use --until running.',
  '--force': 'To delete a job and create it again, use recreate. For a pod that will not go, use --force-delete-pods.',
  '--recursive': 'Give each folder with its own -f.',
  '-R': 'Give each folder with its own -f.',
}

/** Where a command lacks `--time`, these are the flags of time that it may have. */
const FLAGS_OF_TIME: Record<string, string> = {
  timeout: 'To limit how long this command waits, use --timeout.',
  since: 'To see only what is recent, use --since.',
  'older-than': 'To choose jobs by their age, use --older-than.',
}

function adviceOnTime(names: string[]): string {
  const own = names.flatMap((name) => FLAGS_OF_TIME[name] ?? [])
  return [...own, "A job's own limit is set with --time on run, submit or recreate."].join(' ')
}

/** The commands that run another, with how many words of their own may come before it. */
const WORDS_BEFORE_PROGRAM: Record<string, number> = {run: 0, exec: 1, shell: 1}

function refuseUnknown(word: string, table: FlagTable, command: string, positional: string[]): never {
  const flag = word.startsWith('--') ? word.replace(/=.*/s, '') : word.slice(0, 2)
  const names = Object.keys(table)
  const known = flag === '--time' ? adviceOnTime(names) : FOREIGN_FLAGS[flag]
  const meant = flag.length > 3 ? nearest(flag.slice(2), names) : undefined
  const help = hintOf(didYouMean(meant && `--${meant}`, 'To see its flags:'), `trainctl ${command} --help`)
  const isAfterProgram = positional.length > (WORDS_BEFORE_PROGRAM[command] ?? Number.POSITIVE_INFINITY)
  throw usageError(
    `${command} has no flag ${flag}.`,
    isAfterProgram ? joinHints('Your command goes after "--", with its own flags.', known ?? help) : (known ?? help),
  )
}

/** The format asked for, read leniently so that even a command line that does not parse can fail in JSON. */
export function jsonFormatIn(argv: string[]): 'json' | 'jsonl' | undefined {
  const line = ` ${ownWords(argv).join(' ')} `
  if (/ (-o[ =]?|--output[ =])jsonl /.test(line)) return 'jsonl'
  return / (--json(=true)?|(-o[ =]?|--output[ =])json) /.test(line) ? 'json' : undefined
}
