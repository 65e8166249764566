import {formatDuration} from '../../base/duration'
import {compareNaturally, shorten} from '../../base/phrases'
import {parseTime} from '../../base/time'
import {commandText} from '../../contract/hints'
import type {JobReport} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {type Figures, lastMetricsOf, type Order, parametersOf, sortedBy, unrankedNote} from '../../history/figures'
import {SWEEP_LABEL, sweepOf, sweptValuesOf} from '../../kinds/sweep-marks'
import type {KubeObject} from '../../kube/api/objects'
import {Masker} from '../../masking'
import type {JobResult} from '../../operations/session/results'
import {type Column, PHASE_STYLES, table, wrap} from '../terminal/layout'
import type {Screen} from '../terminal/terminal'
import {sweepColumns} from './sweep-columns'
import {tally} from './wait-view'

type Row = Figures & {name: string; report: JobReport; assessment: Assessment; job: KubeObject}

export interface Verdicts {
  jobs: JobResult[]
  exitCode: number
  /** The jobs have been deleted, so none can be recreated. */
  areDeleted?: boolean
}

/** The table that ends a wait for several jobs, and the words below it. */
export function verdictsView(screen: Screen, verdicts: Verdicts, order: Order | undefined): string[] {
  const rows = verdicts.jobs.flatMap(({report, assessment}): Row[] => {
    if (!assessment) return []
    const {kind, snapshot} = assessment.situation
    const job = new Masker().object(snapshot.job)
    const parameters = parametersOf(job, kind, assessment)
    return [{name: report.name, report, assessment, job, parameters, metrics: lastMetricsOf(assessment)}]
  })
  const [first] = rows
  const sweep = first && sweepOf(first.job)
  const isOneSweep = rows.every(
    ({job, report}) => sweepOf(job) === sweep && report.namespace === first?.report.namespace,
  )
  const note = order && unrankedNote(rows, order)
  const notes = note ? wrap(screen, note) : []
  if (sweep && isOneSweep)
    return [...sweepTable(screen, rows, order), ...notes, '', ...sweepEnding(screen, sweep, verdicts)]
  const phases = verdicts.jobs.map(({report}) => report.phase ?? 'not created')
  return [...jobsTable(screen, rows, order), ...notes, `${tally(phases)}; exit ${verdicts.exitCode}`]
}

const phaseStyle: Column<Row>['style'] = ({report: {phase}}) => (phase ? PHASE_STYLES[phase] : undefined)

function jobsTable(screen: Screen, rows: Row[], order: Order | undefined): string[] {
  const columns: Column<Row>[] = [
    {title: 'JOB', cell: ({assessment, name}) => `${assessment.situation.kind.id}/${name}`},
    {title: 'PHASE', cell: ({report}) => report.phase ?? '-', style: phaseStyle},
    {title: 'EXIT', cell: ({report}) => report.exitCode ?? '-', alignRight: true},
    ...sweepColumns(rows, (row) => row, order),
    {title: 'SUMMARY', cell: ({report}) => report.summary},
  ]
  return table(screen, columns, order ? sortedBy(rows, (row) => row, order) : rows)
}

/** With no order asked for, the jobs that succeeded come first, and of those the one with the lowest loss. */
function sweepTable(screen: Screen, given: Row[], order: Order | undefined): string[] {
  const rows = given
    .map((row) => ({...row, swept: sweptValuesOf(row.job, row.assessment.situation.kind)}))
    .sort((a, b) => compareNaturally(a.name, b.name))
  const names = [...new Set(rows.flatMap(({swept}) => Object.keys(swept)))]
  const metrics = sweepColumns(rows, (row) => ({...row, parameters: {}}), order)
  const columns: Column<(typeof rows)[number]>[] = [
    {title: 'NAME', cell: ({name}) => name},
    ...names.map((name, place) => ({
      title: name,
      cell: ({swept}: (typeof rows)[number]) => shorten(swept[name] || '-', 30),
      expendable: place > 1 ? place : undefined,
    })),
    ...metrics,
    {title: 'RAN', cell: timeRun, alignRight: true, expendable: 9},
    {title: 'RESULT', cell: resultOf, style: phaseStyle},
  ]
  const key = metrics.find(({title}) => /LOSS/.test(title))?.title
  const byLoss = key ? sortedBy(rows, (row) => row, {key, isDescending: false}) : rows
  const ranked = order
    ? sortedBy(rows, (row) => row, order)
    : byLoss.toSorted((a, b) => Number(hasSucceeded(b)) - Number(hasSucceeded(a)))
  return table(screen, columns, ranked)
}

function hasSucceeded({report}: {report: JobReport}): boolean {
  return report.phase === 'Succeeded' && !report.exitCode
}

function timeRun({report, assessment}: Row): string {
  const started = parseTime(report.startedAt)
  return started === undefined ? '-' : formatDuration((parseTime(report.endedAt) ?? assessment.situation.now) - started)
}

function resultOf({report}: Row): string {
  if (report.phase === null) return report.summary
  const attempt = report.attempts?.at(-1)?.number ?? 1
  const state = `${report.phase}${attempt > 1 ? ` on attempt ${attempt}` : ''}`
  return hasSucceeded({report}) && !report.summary.includes(', but ') ? state : `${state}: ${report.summary}`
}

function sweepEnding(screen: Screen, sweep: string, {jobs, exitCode, areDeleted}: Verdicts): string[] {
  const succeeded = jobs.filter(hasSucceeded).length
  const failed = jobs.filter(({report}) => report.phase === 'Failed').length
  const outcome =
    succeeded + failed === jobs.length
      ? `${succeeded} of ${jobs.length} succeeded.`
      : `${tally(jobs.map(({report}) => report.phase ?? 'not created'))}; exit ${exitCode}.`
  if (failed === 0 || areDeleted) return [outcome]
  const more = ['-l', `${SWEEP_LABEL}=${sweep}`, '--phase', 'Failed']
  const again = commandText({verb: 'recreate', namespace: jobs[0]?.report.namespace, more}, screen.connectionFlags)
  return [`${outcome} To run the failed ${failed === 1 ? 'one' : 'ones'} again:`, `  ${again}`]
}
