import type {LogLine} from '../../kubernetes/log-line'
import {shorten} from '../../text/phrases'
import {isNoise, isStep} from './activity'
import {type Collective, collectivesIn} from './collectives'
import {type Classified, decisiveOf} from './decisive'
import {errorsIn, FRAME, type LoggedError} from './errors'
import {type ExitReport, exitReportIn} from './launchers'
import {hasSignature} from './signatures'
import type {Blame, Signature} from './signatures/signature'
import {type Line, type Process, untangle} from './untangle'

/** What the end of a log says of how its process ended. */
export interface LogReading {
  error?: LogError
  /** The lines that hold the error, or else the last few. */
  excerpt: string[]
  lastLine: string
  lastAt: number | undefined
  collectives: Collective[]
  /** It has a line from before the trouble began, so no earlier line can be the cause. */
  isWhole: boolean
}

export interface LogError extends Process {
  signature: Signature
  blame: Blame
  line: string
  /** The part of the line that the signature matched. */
  phrase: string
  at: number | undefined
  /** Of the log line that it begins on. */
  place: number
  /** Ordinary lines after it. Many suggest that the process got over it. */
  linesAfter: number
  /** The innermost frame in the user's own code: `train.py:88`. */
  frame?: string
}

const LONGEST_QUOTED = 400
const MOST_QUOTED = 8
const LIBRARY = /(site|dist)-packages|\/lib\/python\d|^<|\/bin\/\w+$/

/** A wait assesses again at every change, with the same tails. */
const readings = new WeakMap<LogLine[], LogReading>()

export function readLog(log: LogLine[]): LogReading {
  const reading = readings.get(log) ?? read(untangle(log))
  readings.set(log, reading)
  return reading
}

function read(lines: Line[]): LogReading {
  const errors = errorsIn(lines, hasSignature)
  const inErrors = new Set(errors.flatMap((each) => each.lines))
  const ordinary = lines.filter((line) => !inErrors.has(line) && !isNoise(line.text))
  const report = exitReportIn(lines)
  const decisive = decisiveOf(errors, ordinary, report)
  const written = lines.filter(({text}) => text.trim())
  const troubleAt = decisive?.error.lines[0].place ?? Number.POSITIVE_INFINITY
  const ending = {
    lastLine: quoted(written.at(-1)?.text ?? ''),
    lastAt: lines.at(-1)?.at,
    collectives: collectivesIn(lines),
    isWhole: ordinary.some(({place, text}) => place < troubleAt && isStep(text)),
  }
  if (!decisive) return {...ending, excerpt: written.slice(-5).map(({text}) => quoted(text))}
  return {...ending, error: errorOf(decisive, ordinary, report), excerpt: excerptOf(decisive, lines).map(quoted)}
}

function errorOf(decisive: Classified, ordinary: Line[], report: ExitReport | undefined): LogError {
  const {error, signature, statement, explained = error} = decisive
  const line = statement.text.trim()
  const [first] = error.lines
  const end = Math.max(error.lines.at(-1)?.place ?? 0, explained.lines.at(-1)?.place ?? 0)
  return {
    signature,
    blame: signature.blame ?? 'own',
    line,
    phrase: signature.pattern.exec(line)?.[0] ?? line,
    at: first.at,
    place: first.place,
    linesAfter: report ? 0 : ordinary.filter(({place}) => place > end).length,
    frame: frameOf(explained, statement),
    ...processOf([statement, explained.last], report),
  }
}

/** A launcher's report fills in what the lines leave open, unless it is about another process. */
function processOf(lines: Line[], report: ExitReport | undefined): Process {
  const globalRank = lines.map((line) => line.globalRank).find((rank) => rank !== undefined)
  const localRank = lines.map((line) => line.localRank).find((rank) => rank !== undefined)
  const [itsGlobal, itsLocal] = [report?.globalRank, report?.localRank]
  // The ranks of a pod are in a row, so one pair tells them all.
  const offset = itsGlobal !== undefined && itsLocal !== undefined ? itsGlobal - itsLocal : undefined
  if (globalRank === undefined && localRank === undefined) return {globalRank: itsGlobal, localRank: itsLocal}
  if (offset === undefined) return {globalRank, localRank}
  return globalRank === undefined
    ? {globalRank: offset + (localRank ?? 0), localRank}
    : {globalRank, localRank: globalRank >= offset ? globalRank - offset : localRank}
}

/** A traceback has its innermost frame last. A fault dump has it first, under the thread that crashed. */
function frameOf({lines}: LoggedError, statement: Line): string | undefined {
  const crashed = lines.findIndex(({text}) => text.startsWith('Current thread'))
  const end = lines.indexOf(statement)
  const innermostFirst = crashed >= 0 ? lines.slice(crashed) : lines.slice(0, end > 0 ? end : undefined).reverse()
  for (const {text} of innermostFirst) {
    const {file, line} = FRAME.exec(text)?.groups ?? {}
    if (file && !LIBRARY.test(file)) return `${file.slice(file.lastIndexOf('/') + 1)}:${line}`
  }
  return undefined
}

function excerptOf({error, statement, explained}: Classified, all: Line[]): string[] {
  const textsOf = (lines: Line[]): string[] => lines.map(({text}) => text).filter((text) => !/^[\s~^]*$/.test(text))
  if (explained) return textsOf([statement, explained.last])
  if (error.form === 'mention') {
    const place = all.indexOf(statement)
    return textsOf(error.lines.length > 1 ? error.lines : all.slice(Math.max(0, place - 2), place + 3))
  }
  const end = error.lines.indexOf(statement)
  const start = error.lines.findLastIndex(({text}, place) => place < end && text.startsWith('Traceback'))
  if (start < 0)
    return textsOf(error.lines.slice(Math.max(0, end - 2)).filter(({text}) => !/^\s*frame #/.test(text))).slice(0, 5)
  const traceback = textsOf(error.lines.slice(start, end + 1))
  if (traceback.length <= MOST_QUOTED) return traceback
  const own = traceback.findLastIndex((text) => !LIBRARY.test(FRAME.exec(text)?.groups?.file ?? '<'))
  const isFarUp = own > 0 && own < traceback.length - 5
  const middle = isFarUp ? [...traceback.slice(own, own + 2), '  ...', ...traceback.slice(-3)] : traceback.slice(-5)
  return [traceback[0] ?? '', '  ...', ...middle]
}

function quoted(text: string): string {
  return shorten(text, LONGEST_QUOTED)
}
