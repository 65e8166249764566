import {plot, type Settings} from 'simple-ascii-chart'
import {formatDuration} from '../../base/duration'
import {sumOf} from '../../base/sums'
import type {CurvePoint, Curves} from '../../contract/curves'
import {isUsualLoss, lossNameIn} from '../../diagnose/progress/steps'
import {type Axis, axisOf, lossCurveIn, placesOn} from '../../history/curves'
import {fitLine} from '../terminal/layout'
import type {Screen} from '../terminal/terminal'
import {metricText} from './brief-progress'

type Spot = [x: number, y: number]

export interface ChartLine {
  points: CurvePoint[]
  /** One character, which may be painted. Without it the curve is drawn as a line. */
  mark?: string
}

const STROKES = {we: '─', wns: '╮', ns: '│', nse: '╰', wsn: '╯', sne: '╭'}
/** Beyond this ratio a plain scale shows one spike, and a flat line for all the rest. */
const WIDEST_PLAIN_RATIO = 100
const NARROWEST = 16
/** The room for a label and the axis. */
const MARGIN = 10

/** Draws curves on one scale, the first on top. It is empty where no two points lie apart. */
export function chart(screen: Screen, lines: ChartLine[], size: {width: number; height: number}): string[] {
  // A lone value, such as a summary's, must not cost the others their steps.
  const axis = axisOf(lines.map(({points}) => points).filter((points) => points.length > 1))
  const drawn = lines.map(({points, mark}) => ({spots: spotsOf(axis, points), mark})).filter(({spots}) => spots[0])
  const all = drawn.flatMap(({spots}) => spots)
  const [from, to] = extentOf(all.map(([x]) => x))
  if (!(to > from)) return []
  const [least, most] = extentOf(all.map(([, y]) => y))
  const isLog = least > 0 && most / least > WIDEST_PLAIN_RATIO
  const width = Math.max(NARROWEST, Math.min(size.width, screen.width - 1) - MARGIN)
  const columnOf = (x: number): number => Math.round(((x - from) / (to - from)) * (width - 1))
  const series = drawn.map(({spots}) => everyColumn(spots.map(([x, y]) => [columnOf(x), isLog ? Math.log(y) : y])))
  const [bottom, top] = extentOf(series.flat().map(([, y]) => y))
  const isFlat = top - bottom <= 1e-9 * Math.abs(top)
  const height = isFlat ? 1 : size.height
  const gap = isFlat ? 0 : (top - bottom) / (height - 1)
  const cells = series.map((spots) => spots.map(([x, y]): Spot => [x, gap && Math.round((y - bottom) / gap)]))
  const rows = rowsOf(
    cells,
    drawn.flatMap(({mark}) => mark ?? []),
    width,
    height,
  ).map((row, at) => {
    const value = top - at * gap
    const label = isLog ? labelOf(Math.exp(value), Math.exp(value)) : labelOf(value, top - bottom)
    return `${screen.paint('dim', `${label} ┤`.padStart(MARGIN))}${row}`
  })
  const left = `${axis === 'time' ? '0s' : `${axis} ${placeText(axis, from)}`}${isLog ? ', log scale' : ''}`
  const foot = `${left} ${placeText(axis, to).padStart(width - left.length - 1)}`
  return [...rows, screen.paint('dim', ' '.repeat(MARGIN) + foot)]
}

function rowsOf(cells: Spot[][], marks: string[], width: number, height: number): string[] {
  let curve = marks.length
  // The library does not say which curve it is drawing, but it starts each at index 0.
  const lineFormatter: Settings['lineFormatter'] = ({index, plotX, plotY}) => {
    if (index === 0) curve--
    return {x: plotX, y: plotY, symbol: marks[curve] ?? ''}
  }
  // With its axis of values, it keeps the rows that are empty.
  return plot(cells.toReversed(), {
    width,
    height,
    yRange: [0, height - 1 || 1],
    hideXAxis: true,
    hideYAxisTicks: true,
    symbols: {chart: STROKES, axis: {ns: '|'}},
    lineFormatter: marks.length > 0 ? lineFormatter : undefined,
  })
    .split('\n')
    .flatMap((row) => row.split('|')[1]?.trimEnd() ?? [])
    .slice(0, height)
}

export function lossView(screen: Screen, curves: Curves): string[] {
  return lossChart(screen, lossCurveIn(curves), lossNameIn(curves))
}

/** The last value of the loss, and its curve. */
export function lossChart(screen: Screen, points: CurvePoint[], name = 'loss'): string[] {
  const last = points.at(-1)
  if (!last) return []
  const figures = [lossWords(last.value, name), whereIs(last), nanWords(points)]
  return [fitLine(screen, `  ${figures.filter(Boolean).join('      ')}`), ...smallChart(screen, points)]
}

export function lossWords(value: number | null | undefined, name: string): string {
  return `loss   ${metricText(value)}${isUsualLoss(name) ? '' : `  (${name})`}`
}

/** A chart leaves out values that are not finite, so words say where they began. */
export function nanWords(points: CurvePoint[]): string | undefined {
  const broken = points.find(({value}) => value === null)
  return broken && broken !== points.at(-1) && whereIs(broken) ? `first not finite ${whereIs(broken)}` : undefined
}

export function smallChart(screen: Screen, points: CurvePoint[]): string[] {
  return points.length < 3 ? [] : chart(screen, [{points}], {width: 64, height: 5})
}

function whereIs(point: CurvePoint): string | undefined {
  const axis = (['step', 'epoch'] as const).find((each) => point[each] !== undefined)
  return axis && `at ${axis} ${placeText(axis, point[axis] ?? 0)}`
}

/** Runs start at different times, so time is counted from each one's first point. */
function spotsOf(axis: Axis, points: CurvePoint[]): Spot[] {
  const places = placesOn(axis, points)
  const start = axis === 'time' ? (places[0] ?? 0) : 0
  return points.flatMap(({value}, at): Spot[] => (value === null ? [] : [[(places[at] ?? 0) - start, value]]))
}

function extentOf(values: number[]): [least: number, most: number] {
  return [Math.min(...values), Math.max(...values)]
}

/** One value for each column: the mean of the spots in it, or else on the way between its neighbours. */
function everyColumn(spots: Spot[]): Spot[] {
  const means = [...new Set(spots.map(([x]) => x))]
    .sort((a, b) => a - b)
    .map((x): Spot => {
      const own = spots.filter(([each]) => each === x)
      return [x, sumOf(own, ([, y]) => y) / own.length]
    })
  return means.flatMap(([x, y], at) => {
    const [nextX, nextY] = means[at + 1] ?? [x + 1, y]
    return Array.from({length: nextX - x}, (_, on): Spot => [x + on, y + ((nextY - y) * on) / (nextX - x)])
  })
}

/** With as many digits as tell the rows apart. */
function labelOf(value: number, range: number): string {
  const decimals = 2 - Math.floor(Math.log10(range || Math.abs(value) || 1))
  const plain = value.toFixed(Math.max(0, Math.min(6, decimals))).replace(/^-(?=[0.]+$)/, '')
  return plain.length > MARGIN - 2 || (decimals > 6 && Math.abs(value) < 1e-4) ? value.toExponential(1) : plain
}

function placeText(axis: Axis, place: number): string {
  if (axis === 'time') return formatDuration(place * 1000)
  return String(Number(place.toFixed(2))).replace(/\B(?=(\d{3})+(\.|$))/g, ',')
}
