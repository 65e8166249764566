import {groupsOf} from '../../collections/groups'
import type {LogLine} from '../../kubernetes/log-line'
import {parseTime} from '../../text/time'
import {lossIn, reportsIn, type StepReport} from './steps'

/** What the end of one log says of its job's progress. Figures that it does not prove are left out. */
export interface Pace {
  lastLine: string
  lastOutputAt: number
  /** The last line that counts as progress. */
  lastProgressAt?: number
  /** Between such lines. Absent where there are too few to tell. */
  rhythm?: {usualMs: number; longestMs: number}
  step?: number
  total?: number
  stepsPerSecond?: number
  isWithinEpoch?: boolean
  metrics: Record<string, number>
  losses: number[]
  /** What it has been repeating in vain since its last progress. */
  deadEnd?: DeadEnd
}

interface DeadEnd {
  /** Follows "but". */
  headline: string
  advice: string
  line: string
}

// biome-ignore format: one row per dead end
const DEAD_ENDS = [
  {pattern: /No available node types can fulfill|resource request cannot be scheduled right now|no node type can fulfill/i, headline: 'no Ray node can fulfill a resource request', advice: 'Ask for less in the Ray program, or add a worker group that has those resources.'},
  {pattern: /Name or service not known|Temporary failure in name resolution|can't resolve|Could not resolve host/i, headline: 'a name does not resolve', advice: 'Check the name, and that a headless Service selects the pods.'},
  {pattern: /client socket has failed to connect|Waiting in store based barrier|Still waiting for .{0,40}(peers?|ranks?|workers?)/i, headline: 'it waits for a peer that does not come', advice: 'Check MASTER_ADDR, the port and the number of ranks.'},
]

/** Lines closer than this were written together. */
const BURST_MS = 100
const FEWEST_GAPS = 3

const paces = new WeakMap<LogLine[], Pace | undefined>()

/** With a `pattern`, only its matches are progress. Without one, any line is, but for a dead end. */
export function paceOf(log: LogLine[], pattern?: RegExp): Pace | undefined {
  if (!paces.has(log)) paces.set(log, read(log, pattern))
  return paces.get(log)
}

function read(log: LogLine[], pattern: RegExp | undefined): Pace | undefined {
  const lines = log.flatMap(({time, text}) => {
    const at = parseTime(time)
    const deadEnd = DEAD_ENDS.find((each) => each.pattern.test(text.slice(0, 1000)))
    return at === undefined ? [] : {at, text, deadEnd, reports: reportsIn(text, pattern)}
  })
  const last = lines.findLast(({text}) => text.trim()) ?? lines.at(-1)
  if (!last) return undefined
  const progress = lines.filter(({reports, deadEnd}) => (pattern ? reports.length > 0 : !deadEnd))
  const reports = lines.flatMap(({at, reports: own}) => own.map((report) => ({...report, at})))
  const lastLine = last.text.split('\r').findLast((part) => part.trim()) ?? ''
  const losses = reports.filter(isNewReport).flatMap(({metrics}) => lossIn(metrics) ?? [])
  const steps = stepsOf(reports, pattern !== undefined)
  return {
    lastLine,
    lastOutputAt: lines.at(-1)?.at ?? last.at,
    lastProgressAt: progress.at(-1)?.at,
    rhythm: rhythmOf(progress.map(({at}) => at)),
    ...steps,
    metrics:
      steps || losses.length > 0 || pattern ? Object.assign({}, ...reports.slice(-20).map(({metrics}) => metrics)) : {},
    losses,
    deadEnd: last.deadEnd && {headline: last.deadEnd.headline, advice: last.deadEnd.advice, line: lastLine},
  }
}

/** A bar draws one step several times, and each process of a pod may report it. */
function isNewReport({step, metrics}: StepReport, place: number, all: StepReport[]): boolean {
  const before = all[place - 1]
  return (
    step === undefined ||
    step !== before?.step ||
    (lossIn(metrics) !== undefined && lossIn(before.metrics) === undefined)
  )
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

function stepsOf(reports: (StepReport & {at: number})[], isVouchedFor: boolean): Partial<Pace> | undefined {
  // An evaluation's bar may have no label, and is shorter than the training's.
  const [series] = groupsOf(
    reports.filter(({step}) => step !== undefined),
    ({total}) => total,
  ).sort((a, b) => Number(hasLoss(b)) - Number(hasLoss(a)) || (b[0].total ?? 0) - (a[0].total ?? 0))
  if (!series) return undefined
  const restart = series.findLastIndex(({step = 0}, place) => step < (series[place - 1]?.step ?? 0) - 1)
  const run = series.slice(Math.max(0, restart))
  const [first = series[0], last = series[0]] = [run[0], run.at(-1)]
  const [from, to] = [first.step ?? 0, last.step ?? 0]
  // One line with the word "step" and a number may be about anything.
  if (!isVouchedFor && !last.stepsPerSecond && to === from && !hasLoss(series)) return undefined
  const seconds = (last.at - first.at) / 1000
  return {
    step: to,
    total: last.total !== undefined && last.total >= to ? last.total : undefined,
    stepsPerSecond: last.stepsPerSecond ?? (seconds >= 1 && to > from ? (to - from) / seconds : undefined),
    isWithinEpoch: last.isWithinEpoch || restart > 0,
  }
}

function hasLoss(reports: StepReport[]): boolean {
  return reports.some(({metrics}) => lossIn(metrics) !== undefined)
}
