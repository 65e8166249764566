import type {Command} from '@oclif/core'
import {EXIT, EXIT_MEANINGS} from '../contract/exit-codes'
import {GLOBAL_FLAGS} from './flags'
import {paragraphs, wrap} from './terminal/layout'
import type {Screen} from './terminal/terminal'

/** The headings of the top-level help. A command that names none of them does not compile. */
const PURPOSES = ['start', 'follow', 'look inside', 'change', 'set up'] as const

type CommandClass = Pick<typeof Command, 'summary' | 'description' | 'usage' | 'aliases' | 'examples' | 'flags'> & {
  purpose: (typeof PURPOSES)[number]
}

/** The part of an oclif flag that help shows. */
export interface FlagHelp {
  type: string
  char?: string
  summary?: string
  allowNo?: boolean
  options?: readonly string[]
  helpValue?: string | string[]
  helpGroup?: string
  multiple?: boolean
}

const ROOT_EXAMPLES: Command.Example[] = [
  {description: 'Run a script, with no manifest:', command: 'trainctl run --image IMAGE --files . -- python train.py'},
  {description: 'Run a manifest; the exit code is the verdict:', command: 'trainctl submit -f job.yaml --wait'},
  {description: 'Why is it stuck, or why did it fail?', command: 'trainctl describe bert'},
  {description: 'Run it again, once the old pods are gone:', command: 'trainctl recreate -f job.yaml'},
]

/** A longer term gets a line to itself. */
const WIDEST_TERM = 36

// Laid out here from oclif's own command metadata, since its help class takes longer than the rest of a start.

export function rootHelp(screen: Screen, description: string, commands: Record<string, CommandClass>): string[] {
  const width = Math.max(...Object.keys(commands).map(({length}) => length))
  const rowsFor = (wanted: string): [string, string][] =>
    Object.entries(commands)
      .filter(([, {purpose}]) => purpose === wanted)
      .map(([id, {summary = ''}]) => [id.padEnd(width), summary])
  return paragraphs([
    [description],
    section(screen, 'USAGE', ['  trainctl COMMAND [FLAGS]', '  trainctl COMMAND --help']),
    ...PURPOSES.map((purpose) => section(screen, purpose.toUpperCase(), glossary(screen, rowsFor(purpose)))),
    section(screen, 'EXAMPLES', exampleLines(screen, ROOT_EXAMPLES)),
    section(screen, 'EXIT CODES', glossary(screen, exitCodeRows())),
  ])
}

export function commandHelp(
  screen: Screen,
  {summary, description, usage, aliases, examples, flags}: CommandClass,
): string[] {
  const all: [string, FlagHelp][] = Object.entries({...GLOBAL_FLAGS, ...flags})
  const groups = [...new Set(all.map(([, {helpGroup}]) => helpGroup).filter((group) => group !== 'GLOBAL')), 'GLOBAL']
  const flagRows = (group: string | undefined): [string, string][] =>
    all
      .filter(([, {helpGroup}]) => helpGroup === group)
      .map(([name, flag]) => [`${flag.char ? '' : '    '}${flagSpelling(name, flag)}`, flag.summary ?? ''])
  return paragraphs([
    wrap(screen, `${summary}. ${description}`),
    section(screen, 'USAGE', [
      ...[usage].flat().map((line) => `  trainctl ${line}`),
      ...(aliases.length > 0 ? [`  Also: ${aliases.join(', ')}`] : []),
    ]),
    section(screen, 'EXAMPLES', exampleLines(screen, examples)),
    ...groups.map((group) => section(screen, group ? `${group} FLAGS` : 'FLAGS', glossary(screen, flagRows(group)))),
    section(screen, 'EXIT CODES', glossary(screen, exitCodeRows())),
  ])
}

/** `-f, --filename FILE...`, `--[no-]wait`. */
export function flagSpelling(name: string, {char, type, allowNo, options, helpValue, multiple}: FlagHelp): string {
  const value = type === 'option' ? ` ${options?.join('|') ?? helpValue}${multiple ? '...' : ''}` : ''
  return `${char ? `-${char}, ` : ''}--${allowNo ? '[no-]' : ''}${name}${value}`
}

export function exitCodeRows(): [string, string][] {
  return Object.entries(EXIT).map(([name, code]) => [String(code), EXIT_MEANINGS[name as keyof typeof EXIT]])
}

function exampleLines(screen: Screen, examples: Command.Example[]): string[] {
  return examples.flatMap((each) =>
    typeof each === 'string'
      ? `  ${each}`
      : [screen.paint('dim', `  # ${each.description}`), ...each.command.split('\n').map((line) => `  ${line}`)],
  )
}

function section(screen: Screen, title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : [screen.paint('bold', title), ...lines]
}

function glossary(screen: Screen, rows: [string, string][]): string[] {
  const width = Math.max(0, ...rows.map(([{length}]) => (length > WIDEST_TERM ? 0 : length)))
  return rows.flatMap(([term, meaning]) => {
    const [first = '', ...rest] = wrap(screen, meaning, ' '.repeat(width + 4))
    return term.length > width
      ? [`  ${term}`, first, ...rest]
      : [`  ${term.padEnd(width)}  ${first.trimStart()}`, ...rest]
  })
}
