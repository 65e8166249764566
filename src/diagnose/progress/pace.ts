import {parseTime} from '../../base/time'
import type {LogLine} from '../../kube/api/log-line'
import {TAIL_LINES} from '../logs/further-back'
import {sinceSetup} from '../logs/setup'
import {lastRedrawOf} from '../logs/untangle'
import {drawnForMs} from './bars'
import {type DeadEnd, DeadEnds} from './dead-ends'
import {ProgressReader, type Standing} from './reader'
import {lossIn, reportsOf, type StepReport, withoutControls} from './steps'

/** What the end of one log says of its job's progress. Figures that it does not prove are left out. */
export interface Pace extends Standing {
  lastLine: string
  lastOutputAt: number
  /** The last line that counts as progress. */
  lastProgressAt?: number
  /** The last line that may be progress, which is what counts where a job could be ended. */
  lastSignAt?: number
  /** The time between lines of progress. It is absent where there are too few to tell. */
  rhythm?: {usualMs: number; longestMs: number}
  /** What it has been repeating in vain since its last progress. */
  deadEnd?: DeadEnd
}

/** Lines closer than this were written together. */
const BURST_MS = 100
const FEWEST_GAPS = 3
const LONGEST_LINE = 20_000

/** The count of a bar of any sort of work, with or without a total. */
const BAR_COUNT = /\d{1,12}(?:\/\d{1,12}|it) \[\d/g

const paces = new WeakMap<LogLine[], Map<RegExp | undefined, Pace | undefined>>()

/** With a `pattern`, only its matches are progress. Without one, any line is, but for a dead end with no new step. */
export function paceOf(log: LogLine[], pattern?: RegExp): Pace | undefined {
  const byPattern = paces.get(log) ?? new Map<RegExp | undefined, Pace | undefined>()
  if (!byPattern.has(pattern)) paces.set(log, byPattern.set(pattern, read(sinceSetup(log), pattern)))
  return byPattern.get(pattern)
}

function read(log: LogLine[], pattern: RegExp | undefined): Pace | undefined {
  let lastPlace: string | undefined
  const deadEnds = new DeadEnds()
  const reader = new ProgressReader(pattern)
  const lines = log.flatMap((line) => {
    const {time, text} = line
    const loggedAt = parseTime(time)
    const at = loggedAt === undefined ? undefined : loggedAt + drawnForMs(text)
    const reports = reportsOf(line, pattern)
    reader.take(text, at, reports)
    // A warning lands on the line of a bar, or a script reports both at once.
    const place = placeIn(text, reports) ?? lastPlace
    const deadEnd = deadEnds.take(text, place !== lastPlace)
    lastPlace = place
    return at === undefined ? [] : {at, loggedAt, text, deadEnd, reports}
  })
  const last = lines.findLast(({text}) => withoutControls(text.slice(-LONGEST_LINE)).trim()) ?? lines.at(-1)
  if (!last) return undefined
  const progress = lines.filter(({reports, deadEnd}) => (pattern ? reports.length > 0 : !deadEnd))
  const {standing} = reader
  return {
    lastLine: lastRedrawOf(withoutControls(last.text.slice(-LONGEST_LINE))),
    lastOutputAt: lines.at(-1)?.at ?? last.at,
    lastProgressAt: progress.at(-1)?.at,
    lastSignAt: (pattern ? progress.at(-1) : lines.findLast(({deadEnd}) => !deadEnd?.sureAfterMs))?.loggedAt,
    rhythm: standing.isBarHidden ? undefined : rhythmOf(progress.slice(-TAIL_LINES).map(({at}) => at)),
    ...standing,
    deadEnd: last.deadEnd,
  }
}

/** How far a line says that the work is. */
function placeIn(text: string, reports: StepReport[]): string | undefined {
  const last = reports.at(-1)
  return last
    ? String(last.step ?? lossIn(last.metrics) ?? last.epoch)
    : text.slice(-1000).match(BAR_COUNT)?.at(-1)?.slice(0, -1)
}

function rhythmOf(times: number[]): Pace['rhythm'] {
  const gaps = times.slice(1).map((time, place) => time - (times[place] ?? time))
  const pauses = gaps.filter((gap) => gap >= BURST_MS).sort((a, b) => a - b)
  if (pauses.length >= FEWEST_GAPS) return {usualMs: pauses[pauses.length >> 1] ?? 0, longestMs: pauses.at(-1) ?? 0}
  // Many lines over some time, with no pause between any two.
  const span = (times.at(-1) ?? 0) - (times[0] ?? 0)
  return gaps.length >= 100 && span >= 5 * BURST_MS
    ? {usualMs: span / gaps.length, longestMs: pauses.at(-1) ?? BURST_MS}
    : undefined
}
