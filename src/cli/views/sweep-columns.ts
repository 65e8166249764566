import {shorten} from '../../base/phrases'
import {withLossAs} from '../../diagnose/progress/steps'
import {differingParameters, type Figures, type Order} from '../../history/figures'
import type {Column} from '../terminal/layout'
import {metricText} from './brief-progress'

const [MOST_PARAMETERS, MOST_METRICS] = [4, 3]
/** A trainer prints these beside its results. */
const NO_RESULT = /^(lr|learning.?rate|epoch|step|iter\w*|grad.?norm|.*(time|per.sec\w*|\/s))$/i

/** The parameters that differ between the runs, and their last metrics. The first of each stay on a narrow screen. */
export function sweepColumns<Row>(
  rows: Row[],
  figuresOf: (row: Row) => Figures & {name: string},
  order: Order | undefined,
  withParameters = true,
  plotted?: string,
): Column<Row>[] {
  const figures = rows.map(figuresOf)
  const metricsOf = (row: Row): Figures['metrics'] => withLossAs(plotted ?? order?.key, figuresOf(row).metrics)
  const isKey = (name: string): number => Number(name === plotted || name.toLowerCase() === order?.key.toLowerCase())
  // One that some runs merely lack tells them apart less than one that has several values.
  const isVaried = (name: string): number =>
    Number(new Set(figures.flatMap(({parameters}) => own(parameters, name) ?? [])).size > 1)
  const parameters = (withParameters ? differingParameters(figures) : []).sort(
    (a, b) => isKey(b) - isKey(a) || isVaried(b) - isVaried(a),
  )
  const weight = (name: string): number =>
    4 * isKey(name) + 2 * Number(name === 'loss') + Number(/loss|acc/i.test(name))
  const metrics = [...new Set(rows.flatMap((row) => Object.keys(metricsOf(row))))]
    .filter((name) => isKey(name) || !NO_RESULT.test(name))
    .sort((a, b) => weight(b) - weight(a))
  const column = (name: string, place: number, cell: Column<Row>['cell']): Column<Row> => ({
    title: shorten(name.toUpperCase(), 20),
    cell,
    expendable: place > 0 ? 10 + place : undefined,
  })
  return [
    ...parameters
      .slice(0, MOST_PARAMETERS)
      .map((name, place) => column(name, place, (row) => lastPart(own(figuresOf(row).parameters, name) ?? '-'))),
    ...metrics.slice(0, withParameters ? MOST_METRICS : 1).map((name, place) => ({
      ...column(name, place, (row) => metricText(own(metricsOf(row), name))),
      alignRight: true,
    })),
  ]
}

function own<T>(values: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(values, name) ? values[name] : undefined
}

/** Images and paths differ at their ends. */
function lastPart(text: string): string {
  return text.length > 20 ? `…${text.slice(-19)}` : text
}
