import type {Order} from '../history/figures'
import type {RunSummary} from '../history/record'
import {formatDuration} from '../text/duration'
import {parseTime} from '../text/time'
import {type Column, table} from './layout'
import {sweepColumns} from './sweep-columns'
import type {Screen} from './terminal'

export interface HistoryLayout {
  wide: boolean
  allNamespaces: boolean
  /** The runs were chosen by name or label, so they can be compared. */
  isSweep: boolean
  order?: Order
}

export function historyTable(
  screen: Screen,
  runs: RunSummary[],
  {wide, allNamespaces, isSweep, order}: HistoryLayout,
): string[] {
  const duration = (seconds: number | null): string => (seconds === null ? '-' : formatDuration(seconds * 1000))
  const only = (isShown: boolean, ...columns: Column<RunSummary>[]): Column<RunSummary>[] => (isShown ? columns : [])
  const columns: Column<RunSummary>[] = [
    {title: 'RUN', cell: ({run}) => run.id},
    ...only(allNamespaces, {title: 'NAMESPACE', cell: ({namespace}) => namespace}),
    ...only(wide, {title: 'CONTEXT', cell: ({run}) => run.context, expendable: 6}),
    {title: 'NAME', cell: ({name}) => name},
    ...sweepColumns(runs, ({name, run}) => ({name, parameters: run.parameters, metrics: run.metrics}), order, isSweep),
    {
      title: 'AGE',
      cell: ({createdAt}) => formatDuration(Date.now() - (parseTime(createdAt) ?? 0)),
      alignRight: true,
      expendable: isSweep ? 5 : 1,
    },
    ...only(wide, {title: 'QUEUED', cell: ({run}) => duration(run.queuedSeconds), alignRight: true, expendable: 4}),
    {title: 'RAN', cell: ({run}) => duration(run.runningSeconds), alignRight: true, expendable: 1},
    ...only(
      runs.some(({accelerators}) => Object.keys(accelerators).length > 0),
      {title: 'GPU-HOURS', cell: ({run}) => run.acceleratorHours?.toFixed(1) ?? '-', alignRight: true, expendable: 2},
    ),
    ...only(
      runs.some(({run}) => run.commit),
      {
        title: 'COMMIT',
        cell: ({run}) => (run.commit ? run.commit.slice(0, 7) + (run.dirty ? '+' : '') : '-'),
        expendable: 3,
      },
    ),
    {title: 'RESULT', cell: resultOf, style: ({run}) => STYLES[run.result]},
  ]
  return table(screen, columns, runs, wide)
}

const STYLES = {Succeeded: 'green', Failed: 'red', Deleted: undefined, unknown: 'dim'} as const

function resultOf({run: {result, attempt, lastPhase}, summary}: RunSummary): string {
  if (result === 'unknown') return `unknown; last seen ${lastPhase}`
  if (result === 'Deleted') return `Deleted while ${lastPhase}`
  return `${result}${attempt > 1 ? ` on attempt ${attempt}` : ''}${result === 'Failed' ? `: ${summary}` : ''}`
}
