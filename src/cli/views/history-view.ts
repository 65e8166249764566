import {formatDuration} from '../../base/duration'
import {parseTime} from '../../base/time'
import type {Phase} from '../../contract/result'
import {whySpent} from '../../diagnose/attempt-report'
import type {Order} from '../../history/figures'
import type {RunSummary} from '../../history/record'
import {type Column, table} from '../terminal/layout'
import type {Screen, Style} from '../terminal/terminal'
import {sweepColumns} from './sweep-columns'

export interface HistoryLayout {
  wide: boolean
  allNamespaces: boolean
  /** The runs were chosen by name or label, so they can be compared. */
  isSweep: boolean
  order?: Order
  /** By UID, the phases of the jobs that the cluster has just shown. */
  livePhases?: Map<string, Phase | undefined>
  /** The table is the legend of a chart of this metric, and has each run's letter. */
  legend?: {metric: string; markOf(run: RunSummary): string | undefined; styleOf(run: RunSummary): Style | undefined}
}

export function historyTable(
  screen: Screen,
  runs: RunSummary[],
  {wide, allNamespaces, isSweep, order, livePhases, legend}: HistoryLayout,
): string[] {
  const duration = (seconds: number | null): string => (seconds === null ? '-' : formatDuration(seconds * 1000))
  const only = (isShown: boolean, ...columns: Column<RunSummary>[]): Column<RunSummary>[] => (isShown ? columns : [])
  const columns: Column<RunSummary>[] = [
    ...only(Boolean(legend), {title: '', cell: (run) => legend?.markOf(run) ?? '-', style: legend?.styleOf}),
    {title: 'RUN', cell: ({run}) => run.id},
    ...only(allNamespaces, {title: 'NAMESPACE', cell: ({namespace}) => namespace}),
    ...only(wide, {title: 'CONTEXT', cell: ({run}) => run.context, expendable: 6}),
    {title: 'NAME', cell: ({name}) => name},
    ...sweepColumns(
      runs,
      ({name, run}) => ({name, parameters: run.parameters, metrics: run.metrics}),
      order,
      isSweep,
      legend?.metric,
    ),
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
    {title: 'RESULT', cell: (run) => resultOf(run, livePhases?.get(run.uid)), style: ({run}) => STYLES[run.result]},
  ]
  return table(screen, columns, runs, wide)
}

const STYLES = {Succeeded: 'green', Failed: 'red', Deleted: undefined, unknown: 'dim'} as const

function resultOf({run: {result, attempt, lastPhase}, summary, findings}: RunSummary, livePhase?: Phase): string {
  if (result === 'unknown') return livePhase ? `${livePhase} now` : `unknown; last seen ${lastPhase}`
  const hasCause = findings[0]?.severity === 'error' || summary.includes(', but ')
  if (result === 'Deleted')
    return `Deleted while ${lastPhase}${hasCause ? `: ${whySpent({phase: lastPhase, summary})}` : ''}`
  return `${result}${attempt > 1 ? ` on attempt ${attempt}` : ''}${result === 'Failed' ? `: ${summary}` : ''}`
}
