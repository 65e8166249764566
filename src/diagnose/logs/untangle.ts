import {groupBy} from '../../base/groups'
import {parseTime} from '../../base/time'
import {isRecord} from '../../kube/api/fields'
import type {LogLine} from '../../kube/api/log-line'
import {withoutBoxes} from './boxes'
import {FRAME} from './frames'
import {unglued} from './glue'
import {endsInSetup, isSetupLine, withoutSetupLabel} from './setup'

/** Which of a pod's processes wrote something, as far as that shows. */
export interface Process {
  globalRank?: number
  localRank?: number
}

/** A line as its process wrote it, without what launchers and terminals add. */
export interface Line extends Process {
  text: string
  at: number | undefined
  /** The index of the log line that it came from. One log line can hold several of these. */
  place: number
  /** A key that all the lines of one process share. It is empty where nothing names the process. */
  stream: string
}

/** Only this much of each end of a long line is read, which bounds the work of every pattern. */
const READ_OF_EACH_END = 2000
const MOST_WRITERS = 16
const LONGEST_JSON = 200_000
// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes hide the start of a line from the patterns
const COLOUR = /\u001b\[[0-9;?]{0,40}[A-Za-z]/g
/** A progress bar does not end its line, so whatever comes next is written behind it. */
const BAR = /^.{0,300}?(?:it\/s|s\/it|B\/s)[^\]]{0,200}\](?=\S)/
/** Ray prints a line once for all the workers that wrote it. */
const REPEATED = / ?\[repeated \d{1,6}x across cluster\].*/
/** The stream of a traceback that torchrun quotes in its report starts with this. */
export const IN_REPORT = 'report'

/** Each pattern names the process in one of its groups. The outermost prefix comes first. */
const PREFIXES = [
  /^\[\d{1,6},(?<global>\d{1,6})\]<std(?:out|err)>: ?/,
  /^\[(?!rank)[a-z_]{1,30}(?<local>\d{1,3})\]:/,
  /^\[rank(?<global>\d{1,6})\]: ?/,
  /^\((?<stream>[\w.:]{0,80} ?pid=\d{1,9}(?:, ip=[\d.]{7,15})?)\) /,
]
/** srun's task number, and the host that pdsh adds. Ordinary lines look like these too, so most lines, or a frame, must have one. */
const LABELS = [/^ {0,5}(?<global>\d{1,6}): /, /^(?<stream>[a-z\d][a-z\d.-]{0,62}[a-z.-]\d{1,6}|[a-z]\d{1,6}): /]
const RANK_IN_TEXT = /[[ ]Rank (\d{1,6})\]|\bRayTrainWorker.{0,80}world_rank=(\d{1,6})/
const NCCL_DEVICE = /^\S{1,100}:\d{1,9}:\d{1,9} \[(\d{1,2})\] /

/** Gives each line of a pod's log to the process that wrote it. */
export function untangle(log: LogLine[]): Line[] {
  const prefixes = [...LABELS.filter((label) => isUsed(label, log)), ...PREFIXES]
  const isPastSetup = !endsInSetup(log)
  const lines = log.flatMap(({text, time}, place) => {
    // pip prints errors and goes on, and they say nothing of the command.
    if (isPastSetup && isSetupLine(text)) return []
    const bare = withoutPrefixes(
      {text: visible(withoutSetupLabel(text)), at: parseTime(time), place, stream: ''},
      prefixes,
    )
    return byRank(bare).flatMap(fromJson).map(withRankInText)
  })
  return withReportedRanks(unglued(withoutBoxes(withoutLoggerPrefixes(lines))))
}

function isUsed(label: RegExp, log: LogLine[]): boolean {
  const labelled = log.filter(({text}) => label.test(text))
  const isFrame = ({text}: LogLine): boolean => FRAME.test(text.replace(label, '').replace(/^\[rank\d+\]: /, ''))
  return labelled.length > Math.max(2, log.length / 2) || labelled.some(isFrame)
}

/** What a terminal would still show of a line that is drawn again and again. */
export function lastRedrawOf(text: string): string {
  return text.split('\r').findLast((part) => part.trim()) ?? ''
}

function visible(text: string): string {
  const last = lastRedrawOf(text.trimEnd())
  const isJson = last.length <= LONGEST_JSON && last.endsWith('}')
  return (isJson ? last : bounded(last)).replace(COLOUR, '').replace(BAR, '').replace(REPEATED, '')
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

/** One process can start to write before another has ended its line. */
function byRank(line: Line): Line[] {
  if (!line.text.includes('[rank') || line.text.startsWith('{')) return [line]
  const stream = line.stream.startsWith('rank ') ? '' : line.stream
  return line.text
    .split(/(?=\[rank\d{1,6}\]:)/, MOST_WRITERS)
    .map((text) => (text.startsWith('[rank') ? withoutPrefixes({...line, text, stream}, PREFIXES) : {...line, text}))
}

function withRankInText(line: Line): Line {
  const [, inBrackets, ofRay] = RANK_IN_TEXT.exec(line.text.slice(0, 300)) ?? []
  const device = NCCL_DEVICE.exec(line.text)?.[1]
  if (inBrackets ?? ofRay) line.globalRank ??= Number(inBrackets ?? ofRay)
  if (device) line.localRank ??= Number(device)
  return line
}

/** A JSON entry becomes its message, with its level before it, and then the lines of its traceback. */
function fromJson(line: Line): Line[] {
  const entry = line.text.startsWith('{"') ? jsonEntryIn(line.text) : undefined
  const textAt = (...keys: string[]): string | undefined =>
    keys.map((key) => entry?.[key]).find((value) => typeof value === 'string')
  const message = textAt('message', 'msg', 'event', 'log', 'text', 'error')
  const trace = textAt('exc_info', 'exception', 'exc_text', 'traceback', 'stack_trace', 'stacktrace', 'stack')
  if (!entry || (message ?? trace) === undefined) return [{...line, text: bounded(line.text)}]
  const level = textAt('level', 'levelname', 'severity')?.toUpperCase()
  const rank = entry.global_rank ?? entry.rank
  const process = Number.isInteger(rank) ? {globalRank: Number(rank), stream: `rank ${rank}`} : {}
  const texts = [`${level ? `${level} ` : ''}${message ?? ''}`, trace ?? ''].join('\n').trimEnd().split('\n')
  return texts.map((text) => ({...line, ...process, text: bounded(text)}))
}

export function jsonEntryIn(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text)
    return isRecord(value) ? value : undefined
  } catch {
    return undefined
  }
}

/** What stands before a traceback's head or frame. A line of source, which is indented, is no logger's prefix. */
const BEFORE_TRACEBACK =
  /^(?!Traceback| {2})(.{0,300}?(?:[\d:|\])-] ?|[A-Z]{4} ))(?<!(?:Error|Exception): ?)(?:Traceback \(most recent call last\)| {2}File ")/

/** Some loggers repeat their own prefix on each line of a traceback. Only its digits change. */
function withoutLoggerPrefixes(lines: Line[]): Line[] {
  const shapeOf = (text: string): string => text.replace(/\d/g, '0')
  const prefixes = lines.map(({text}) => /Traceback|File "/.test(text) && BEFORE_TRACEBACK.exec(text)?.[1])
  const counts = groupBy(
    prefixes.filter((prefix, index) => prefix && lines[index]?.text.includes('File "')),
    (prefix) => shapeOf(prefix || ''),
  )
  const open = new Map<string, string>()
  return lines.map((line, index) => {
    const own = shapeOf(prefixes[index] || '')
    if ((counts.get(own)?.length ?? 0) > (own.includes('0') ? 0 : 1)) open.set(line.stream, own)
    const shape = open.get(line.stream)
    const hasIt = shape !== undefined && shapeOf(line.text.slice(0, shape.length)).trimEnd() === shape.trimEnd()
    return hasIt ? {...line, text: line.text.slice(shape.length)} : line
  })
}

/** With `@record`, torchrun's report quotes each process's traceback, indented below its rank. */
function withReportedRanks(lines: Line[]): Line[] {
  let process: Process | undefined
  let isQuoting = false
  return lines.map((line) => {
    const [, global, local] = /^ {2}rank +: (\d{1,6}) \(local_rank: (\d{1,3})\)/.exec(line.text) ?? []
    const isHead = line.text.startsWith('Traceback')
    if (global) process = {globalRank: Number(global), localRank: Number(local)}
    else if (/^\S/.test(line.text) && (isQuoting || !isHead)) process = undefined
    isQuoting = process !== undefined && (isQuoting || isHead)
    if (!isQuoting) return line
    return {...line, ...process, stream: `${IN_REPORT} ${process?.globalRank}`, text: line.text.replace(/^ {2}/, '')}
  })
}
