import * as Flags from '@oclif/core/flags'
import {count, quoted} from '../../base/phrases'
import {usageError} from '../../contract/command-error'
import {RUN_RESULTS, type RunReport} from '../../contract/history'
import {type JobReport, PHASES} from '../../contract/result'
import {isSelector} from '../../kube/api/label-selector'
import {parseReferences} from '../../operations/find/job-references'
import type {HistoryRequest, scopeOf} from '../../operations/history/history'
import {done, lookedAt} from '../../operations/session/results'
import {BaseCommand, type Invocation} from '../base-command'
import {duration, phaseAmong} from '../flag-values'
import {outputFlag, type Parsed, SELECTION_FLAGS, SORT_FLAGS} from '../flags'
import type {CommandResult} from '../views/output'

const FLAGS = {
  ...SELECTION_FLAGS,
  'all-clusters': Flags.boolean({summary: 'The runs of every cluster, and without -n of every namespace'}),
  phase: phaseAmong([...new Set([...RUN_RESULTS, ...PHASES])])({
    summary: 'Only runs with this result: Succeeded, Failed, Deleted or unknown',
    multiple: true,
    delimiter: ',',
  }),
  since: duration({summary: 'Only runs that ended, or else were last seen, within this time'}),
  ...SORT_FLAGS,
  plot: Flags.string({summary: 'Draw this metric of the listed runs on one chart', helpValue: 'METRIC'}),
  clear: Flags.boolean({
    summary: 'Remove the runs that would be listed; with --all-clusters alone, the whole history',
    exclusive: ['sort', 'plot'],
  }),
  output: outputFlag('wide'),
}

type HistoryFlags = Invocation<Parsed<typeof FLAGS>>['flags']

const LISTING_FLAGS = ['selector', 'phase', 'since', 'sort', 'plot', 'clear'] as const
const LIMITING_FLAGS = ['namespace', 'context', 'kubeconfig', 'selector'] as const

export class History extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'follow'
  static override summary = 'List past runs, also of jobs that are gone'
  static override description =
    'The history is on this machine, and needs no connection. If the cluster answers quickly, what is missing is filled in first, with the runs that supervisors have kept. describe, logs and recreate take an ID from its RUN column as --run ID. TRAINCTL_HISTORY=off keeps no new runs.'
  static override usage = ['history [NAME] [FLAGS]', 'history ID ID [FLAGS]']
  static override examples = [
    {description: 'What failed since yesterday?', command: 'trainctl history --phase Failed --since 1d'},
    {description: 'Which run of a sweep was best?', command: 'trainctl history -l sweep=lr --sort loss'},
    {description: 'How did they get there?', command: 'trainctl history -l sweep=lr --plot loss'},
    {description: 'How do two runs differ, files included?', command: 'trainctl history 21ec0317 e064dd2e'},
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, positional} = invocation
    const isPair = positional.length === 2 && (await import('../../operations/history/compare')).areRunIds(positional)
    if (isPair) return this.compare(invocation)
    return flags.clear ? this.clear(invocation) : this.list(invocation)
  }

  private async compare({
    flags,
    positional,
    session,
    output,
  }: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const idle = LISTING_FLAGS.find((name) => flags[name] !== undefined)
    if (idle) throw usageError(`--${idle} is for a list of runs, and two IDs ask for a comparison.`, 'Leave it out.')
    const [{compareRuns}, {comparisonView}, {shownReport}] = await Promise.all([
      import('../../operations/history/compare'),
      import('../views/comparison-view'),
      import('../../history/record'),
    ])
    const comparison = await compareRuns(session, positional as [string, string])
    const {
      runs: [first, second],
      changes,
      files,
    } = comparison
    const {out} = output.terminal
    if (!output.isJson) out.print(comparisonView(out, comparison, output.format === 'wide'))
    return resultOf([
      shownReport(first, first.run),
      shownReport({...second, changes}, {...second.run, fileChanges: files}),
    ])
  }

  private async clear(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, positional, session} = invocation
    const {clearRuns, scopeOf} = await import('../../operations/history/history')
    refuseDoubtfulClear(flags, positional)
    const request = await requestFrom(invocation, scopeOf)
    const {namespace, cluster} = request.scope
    const where = `${namespace ? `namespace ${namespace}` : 'every namespace'} of ${cluster?.server ?? 'every cluster'}`
    session.say(`removed ${count(await clearRuns(session, request), 'run')} from the history (${where})`)
    return done()
  }

  private async list(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, positional, session, output} = invocation
    const [{listRuns, scopeToShow}, {historyTable}, {reportedCurve, shownReport}] = await Promise.all([
      import('../../operations/history/history'),
      import('../views/history-view'),
      import('../../history/record'),
    ])
    const {selector, sort: order} = flags
    const request = await requestFrom(invocation, scopeToShow)
    const listed = await listRuns(session, request)
    const runs = listed.map(({summary}) => summary)
    const plotted =
      flags.plot === undefined || runs.length === 0
        ? undefined
        : (await import('../../operations/history/plot')).curvesOfMetric(listed, flags.plot)
    const withCurve = (run: RunReport, place: number): RunReport =>
      plotted ? {...run, curve: reportedCurve(plotted.metric, plotted.curves[place] ?? [])} : run
    const result = resultOf(runs.map((each, place) => shownReport(each, withCurve(each.run, place))))
    if (output.isJson) return result
    const {out} = output.terminal
    const layout = {
      wide: output.format === 'wide',
      allNamespaces: spansNamespaces(flags),
      isSweep: Boolean(selector || order || plotted || positional.length),
      order,
      livePhases: new Map(listed.map(({summary, livePhase}) => [summary.uid, livePhase])),
    }
    if (plotted) out.print((await import('../views/plot-view')).plotView(out, runs, plotted, layout))
    else if (runs.length > 0) out.print(historyTable(out, runs, layout))
    else {
      const isFiltered = positional.length > 0 || selector || flags.phase || flags.since !== undefined
      const place = request.scope.namespace ? ` in namespace ${request.scope.namespace}` : ''
      const off = session.history.isOn ? '' : ' TRAINCTL_HISTORY is off.'
      session.say(`No ${isFiltered ? 'matching ' : ''}runs found${place}.${off}`)
    }
    return result
  }
}

/** `done` keeps one job of each name, and several runs may have one. */
function resultOf(reports: JobReport[]): CommandResult {
  return {...done(), jobs: reports.map((report) => lookedAt({report}))}
}

function spansNamespaces(flags: HistoryFlags): boolean {
  return Boolean(flags['all-namespaces'] || (flags['all-clusters'] && !flags.namespace))
}

async function requestFrom(
  {flags, positional, session}: Invocation<Parsed<typeof FLAGS>>,
  scopeIn: typeof scopeOf,
): Promise<HistoryRequest> {
  const {selector, phase: phases, since: sinceMs, sort: order} = flags
  if (selector !== undefined && !isSelector(selector))
    throw usageError(
      `The selector ${quoted(selector)} is not valid.`,
      'Write it as kubectl takes it, as in -l sweep=lr,team!=infra.',
    )
  const scope = flags['all-clusters']
    ? {namespace: spansNamespaces(flags) ? undefined : flags.namespace}
    : await scopeIn(session, spansNamespaces(flags))
  const references = parseReferences(session.kinds, positional)
  return {scope, choice: {references, selector, phases, sinceMs, order}, isPlotted: flags.plot !== undefined}
}

/** Where a command line can be read in two ways, one of them removes runs that were meant to stay. */
function refuseDoubtfulClear(flags: HistoryFlags, names: string[]): void {
  const eitherOr = 'Leave out one of the two.'
  if (names.includes('')) throw usageError('A name is empty, so nothing was removed.', 'Give it, or leave it out.')
  const empty = LIMITING_FLAGS.find((name) => flags[name]?.trim() === '')
  if (empty) throw usageError(`--${empty} is empty, so nothing was removed.`, 'Give it a value, or leave it out.')
  if (flags['all-namespaces'] && flags.namespace)
    throw usageError('-A means every namespace and -n means one, so nothing was removed.', eitherOr)
  const chooser = (['context', 'kubeconfig'] as const).find((name) => flags[name])
  if (flags['all-clusters'] && chooser)
    throw usageError(`--all-clusters means every cluster and --${chooser} means one, so nothing was removed.`, eitherOr)
}
