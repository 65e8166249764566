import type {LogLine} from '../../../../kubernetes/log-line'
import {shorten} from '../../../../text/phrases'
import {parseTime} from '../../../../text/time'
import {pointsElsewhere, SIGNATURES, type Signature} from './signatures'

/** What the end of a log says of how its process ended. */
export interface LogReading {
  error?: LogError
  /** The lines that hold the error, or else the last few. */
  excerpt: string[]
  lastLine: string
  lastAt: number | undefined
}

interface LogError {
  signature: Signature
  line: string
  /** The part of the line that the signature matched. */
  phrase: string
  at: number | undefined
  /** Ordinary lines after it. Many suggest that the process got over it. */
  linesAfter: number
}

const LONGEST_LINE = 400
const MOST_QUOTED = 8
// biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes hide the start of a line from the signatures
const COLOUR = /\u001b\[[0-9;?]*[A-Za-z]/g
const RANK_PREFIX = /^\[(rank|default)\d+\]: ?/
/** Lines that come with an error, and are no sign that work went on. */
const TRAPPINGS =
  /^(\s|$|Traceback |During handling|The above exception|[=-]{5}|frame #|Exception raised|terminate called|\[?[WEIF]\d{3,4} |\[\d+\]:|Root Cause|Failures:|\S+ FAILED$)/
const FATAL_SIGNALS: Record<string, string> = {4: 'SIGILL', 7: 'SIGBUS', 8: 'SIGFPE', 9: 'SIGKILL', 11: 'SIGSEGV'}

/** A wait assesses again at every change, with the same tails. */
const readings = new WeakMap<LogLine[], LogReading>()

export function readLog(log: LogLine[]): LogReading {
  const reading = readings.get(log) ?? read(log)
  readings.set(log, reading)
  return reading
}

interface Match {
  place: number
  signature: Signature
}

function read(log: LogLine[]): LogReading {
  const lines = log.map(({text}) => visible(text))
  const matches = lines.flatMap((line, place): Match[] => {
    // Source lines in a traceback name exceptions that were never raised.
    const signature = /^\s{2,}(File |raise |except |return )/.test(line)
      ? undefined
      : SIGNATURES.find(({pattern}) => pattern.test(line.trim()))
    return signature ? [{place, signature}] : []
  })
  const matched = new Set(matches.map(({place}) => place))
  const ordinaryBetween = (from: number, to: number): number =>
    lines.slice(from + 1, to).filter((line, offset) => !TRAPPINGS.test(line) && !matched.has(from + 1 + offset)).length
  const ending = {lastLine: lines.findLast((line) => line.trim()) ?? '', lastAt: parseTime(log.at(-1)?.time)}
  const killed = killedUnderTorchrun(lines)
  const decisive = killed ?? decisiveOf(matches, ordinaryBetween)
  if (!decisive) return {...ending, excerpt: lines.filter((line) => line.trim()).slice(-5)}

  const {place, signature} = decisive
  const line = lines[place]?.trim() ?? ''
  const start = tracebackStart(lines, place)
  const linesAfter = killed ? 0 : ordinaryBetween(place, lines.length)
  const phrase = signature.pattern.exec(line)?.[0] ?? line
  return {
    ...ending,
    error: {signature, line, phrase, at: parseTime(log[start ?? place]?.time), linesAfter},
    excerpt: killed?.excerpt ?? excerptOf(lines, place, start),
  }
}

/** What a terminal would show: a progress bar's last state, without colour or torch's rank prefix. */
function visible(text: string): string {
  const last = text.trimEnd().split('\r').at(-1) ?? ''
  return shorten(
    last
      .slice(0, 2 * LONGEST_LINE)
      .replace(COLOUR, '')
      .replace(RANK_PREFIX, ''),
    LONGEST_LINE,
  )
}

/** The last run of errors ended the process. Within it, what came first brought on the rest. */
function decisiveOf(matches: Match[], ordinaryBetween: (from: number, to: number) => number): Match | undefined {
  const telling = matches.filter(({signature}) => signature.blame !== 'wrapper' && signature.blame !== 'vague')
  const burst: Match[] = []
  for (const match of telling.toReversed()) {
    const next = burst[0]
    if (next && ordinaryBetween(match.place, next.place) > 1) break
    burst.unshift(match)
  }
  const [first] = burst
  const vague = matches.findLast(({signature}) => signature.blame === 'vague')
  if (!first) return vague ?? matches[0]
  if (vague && vague.place > first.place && ordinaryBetween(burst.at(-1)?.place ?? 0, vague.place) > 2) return vague
  const own = burst.filter(({signature}) => signature.blame === 'own')
  const known = own.find(({signature}) => signature.meaning)
  // Failed tries to connect are routine while peers start, so they do not excuse an error that follows them.
  const isExcused = pointsElsewhere(first.signature.blame) && (first.signature.blame !== 'peer-absent' || !own[0])
  if (known) return known
  if (isExcused) return first
  const elsewhere = burst.find(({signature, place}) => place > (own[0]?.place ?? 0) && signature.blame !== 'own')
  return own.findLast(({place}) => !elsewhere || place < elsewhere.place)
}

/** A process that a signal kills writes nothing, and only its launcher's root-cause block tells of it. */
function killedUnderTorchrun(lines: string[]): (Match & {excerpt: string[]}) | undefined {
  const start = lines.findLastIndex((line) => line.startsWith('Root Cause (first observed failure)'))
  if (start < 0) return undefined
  const block = lines.slice(start, start + 9).filter((line) => !/^(=|\[\d+\]:|\s*error_file)/.test(line))
  const number = /exitcode\s*: -(\d+)/.exec(block.join('\n'))?.[1] ?? ''
  const signal = FATAL_SIGNALS[number]
  if (!signal) return undefined
  const rank = /rank\s*: (\d+)/.exec(block.join('\n'))?.[1]
  const noticed = lines.findLastIndex((line) => line.includes(`failed (exitcode: -${number})`))
  const signature: Signature = {
    pattern: /exitcode/,
    blame: 'own',
    meaning: `lost its training process${rank ? ` (torch rank ${rank})` : ''} to ${signal}`,
    advice:
      signal === 'SIGKILL' ? 'SIGKILL often comes from a lack of host memory: check the memory limit.' : undefined,
    failure: signal === 'SIGKILL' ? 'unknown' : 'workload',
  }
  return {place: noticed < 0 ? start : noticed, signature, excerpt: block}
}

function tracebackStart(lines: string[], place: number): number | undefined {
  const start = lines.slice(0, place).findLastIndex((line) => !/^\s/.test(line))
  return lines[start]?.startsWith('Traceback ') ? start : undefined
}

function excerptOf(lines: string[], place: number, start: number | undefined): string[] {
  const isWorthQuoting = (line: string): boolean => !/^[\s~^]*$/.test(line)
  if (start === undefined) return lines.slice(Math.max(0, place - 2), place + 3).filter(isWorthQuoting)
  const traceback = lines.slice(start, place + 1).filter(isWorthQuoting)
  return traceback.length <= MOST_QUOTED ? traceback : [...traceback.slice(0, 1), '  ...', ...traceback.slice(-5)]
}
