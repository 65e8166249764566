import {isRecord} from '../../kubernetes/fields'
import type {LogLine} from '../../kubernetes/log-line'
import {parseTime} from '../../text/time'

/** Which of a pod's processes wrote something, as far as that shows. */
export interface Process {
  globalRank?: number
  localRank?: number
}

/** A line as its process wrote it, without what launchers and terminals add. */
export interface Line extends Process {
  text: string
  at: number | undefined
  /** Of the log line that it came from. One of those can hold several of these. */
  place: number
  /** The same for the lines of one process. Empty where nothing tells. */
  stream: string
}

/** Of a longer line, this much of each end is read. It bounds the work of every pattern. */
const READ_OF_EACH_END = 2000
const LONGEST_JSON = 200_000
// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes hide the start of a line from the patterns
const COLOUR = /\u001b\[[0-9;?]{0,40}[A-Za-z]/g
/** A progress bar does not end its line, so whatever comes next is written behind it. */
const BAR = /^.{0,300}?(?:it\/s|s\/it|B\/s)[^\]]{0,200}\](?=\S)/
const TRACEBACK = 'Traceback (most recent call last)'

/** Each names the process in one of its groups. The outermost comes first. */
const PREFIXES = [
  /^\[\d{1,6},(?<global>\d{1,6})\]<std(?:out|err)>: ?/,
  /^\[(?!rank)[a-z_]{1,30}(?<local>\d{1,3})\]:/,
  /^\[rank(?<global>\d{1,6})\]: ?/,
  /^\((?<stream>[\w.:]{0,80} ?pid=\d{1,9}(?:, ip=[\d.]{7,15})?)\) /,
]
/** srun's task number, and the host that pdsh adds. Ordinary lines look like these too, so most lines must have one. */
const LABELS = [/^ {0,5}(?<global>\d{1,6}): /, /^(?<stream>[a-z][a-z\d.-]{0,62}\d): /]
const RANK_IN_TEXT = /[[ ]Rank (\d{1,6})\]|\bRayTrainWorker.{0,80}world_rank=(\d{1,6})/
const NCCL_DEVICE = /^\S{1,100}:\d{1,9}:\d{1,9} \[(\d{1,2})\] /

/** Gives each line of a pod's log to the process that wrote it. */
export function untangle(log: LogLine[]): Line[] {
  const labels = LABELS.filter((label) => log.filter(({text}) => label.test(text)).length > Math.max(2, log.length / 2))
  const prefixes = [...labels, ...PREFIXES]
  const lines = log.flatMap(({text, time}, place) => {
    const bare = withoutPrefixes({text: visible(text), at: parseTime(time), place, stream: ''}, prefixes)
    return fromJson(bare).map(withRankInText)
  })
  return withoutLoggerPrefixes(lines.flatMap(fromBox))
}

function visible(text: string): string {
  const parts = text.trimEnd().split('\r')
  const last = parts.findLast((part) => part.trim()) ?? ''
  const isJson = last.length <= LONGEST_JSON && last.endsWith('}')
  return (isJson ? last : bounded(last)).replace(COLOUR, '').replace(BAR, '')
}

function bounded(text: string): string {
  return text.length > 2 * READ_OF_EACH_END
    ? `${text.slice(0, READ_OF_EACH_END)} ... ${text.slice(-READ_OF_EACH_END)}`
    : text
}

function withoutPrefixes(line: Line, prefixes: RegExp[]): Line {
  for (const prefix of prefixes) {
    const match = prefix.exec(line.text)
    if (!match) continue
    const {global, local, stream} = match.groups ?? {}
    line.text = line.text.slice(match[0].length).replace(BAR, '')
    if (global) line.globalRank = Number(global)
    if (local) line.localRank = Number(local)
    // torch's own prefix is only on some of a process's lines, so one that a launcher adds to all of them comes first.
    line.stream ||= stream ?? (local ? `local ${local}` : `rank ${global}`)
  }
  return line
}

function withRankInText(line: Line): Line {
  const [, inBrackets, ofRay] = RANK_IN_TEXT.exec(line.text.slice(0, 300)) ?? []
  const device = NCCL_DEVICE.exec(line.text)?.[1]
  if (inBrackets ?? ofRay) line.globalRank ??= Number(inBrackets ?? ofRay)
  if (device) line.localRank ??= Number(device)
  return line
}

/** A JSON record becomes its message, with its level before it, and then the lines of its traceback. */
function fromJson(line: Line): Line[] {
  const record = line.text.startsWith('{"') ? parsed(line.text) : undefined
  const textAt = (...keys: string[]): string | undefined =>
    keys.map((key) => record?.[key]).find((value) => typeof value === 'string')
  const message = textAt('message', 'msg', 'event', 'log', 'text', 'error')
  const trace = textAt('exc_info', 'exception', 'exc_text', 'traceback', 'stack_trace', 'stacktrace', 'stack')
  if (!record || (message ?? trace) === undefined) return [{...line, text: bounded(line.text)}]
  const level = textAt('level', 'levelname', 'severity')?.toUpperCase()
  const rank = record.global_rank ?? record.rank
  const process = Number.isInteger(rank) ? {globalRank: Number(rank), stream: `rank ${rank}`} : {}
  const texts = [`${level ? `${level} ` : ''}${message ?? ''}`, trace ?? ''].join('\n').trimEnd().split('\n')
  return texts.map((text) => ({...line, ...process, text: bounded(text)}))
}

function parsed(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isRecord(value) ? value : undefined
  } catch {
    return undefined
  }
}

/** The traceback that rich draws in a box, and the one of an exception group, as Python writes a plain one. */
function fromBox(line: Line): Line[] {
  const {text} = line
  if (/^ {2,10}[|+] /.test(text)) return [{...line, text: text.replace(/^ +[|+] (Exception Group )?/, '')}]
  if (!/^[╭│╰]/.test(text)) return [line]
  if (text.startsWith('╭') && text.includes(TRACEBACK)) return [{...line, text: `${TRACEBACK}:`}]
  const [, file, number, name] = /^│ (\S{1,300}):(\d{1,7}) in (\S{1,200})/.exec(text) ?? []
  return file ? [{...line, text: `  File "${file}", line ${number}, in ${name}`}] : []
}

/** Some loggers repeat their own prefix on each line of a traceback. */
function withoutLoggerPrefixes(lines: Line[]): Line[] {
  const shapeOf = (text: string): string => text.replace(/\d/g, '0')
  const open = new Map<string, string>()
  return lines.map((line) => {
    const start = line.text.indexOf(TRACEBACK)
    if (start > 0 && start < 300) open.set(line.stream, shapeOf(line.text.slice(0, start)))
    const prefix = open.get(line.stream)
    if (prefix === undefined) return line
    if (shapeOf(line.text.slice(0, prefix.length)) === prefix) return {...line, text: line.text.slice(prefix.length)}
    open.delete(line.stream)
    return line
  })
}
