import type {JobReport} from '../contract/result'
import {type Figures, lastMetricsOf, type Order, parametersOf, sortedBy} from '../history/figures'
import {Masker} from '../manifest/masker'
import type {Entry} from '../workflows/session/ledger'
import {type Column, PHASE_STYLES, table} from './layout'
import {sweepColumns} from './sweep-columns'
import type {Screen} from './terminal'

type Row = Figures & {name: string; kindId: string; report: JobReport}

/** The table that ends a wait for several jobs. */
export function verdictsTable(screen: Screen, entries: Entry[], order: Order | undefined): string[] {
  const rows = entries.flatMap(({report, assessment}): Row[] => {
    if (!assessment) return []
    const {kind, snapshot} = assessment.situation
    const parameters = parametersOf(new Masker().object(snapshot.job), kind, assessment)
    return [{name: report.name, kindId: kind.id, report, parameters, metrics: lastMetricsOf(assessment)}]
  })
  const columns: Column<Row>[] = [
    {title: 'JOB', cell: ({kindId, name}) => `${kindId}/${name}`},
    {
      title: 'PHASE',
      cell: ({report}) => report.phase ?? '-',
      style: ({report: {phase}}) => (phase ? PHASE_STYLES[phase] : undefined),
    },
    {title: 'EXIT', cell: ({report}) => report.exitCode ?? '-', alignRight: true},
    ...sweepColumns(rows, (row) => row, order),
    {title: 'SUMMARY', cell: ({report}) => report.summary},
  ]
  return table(screen, columns, order ? sortedBy(rows, (row) => row, order) : rows)
}
