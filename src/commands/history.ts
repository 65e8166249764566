import * as Flags from '@oclif/core/flags'
import {BaseCommand, type Invocation} from '../cli/base-command'
import {duration, outputFlag, type Parsed, SELECTION_FLAGS, SORT_FLAGS} from '../cli/flags'
import {phasesAmong} from '../cli/targets'
import {usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {PHASES} from '../contract/result'
import {RUN_RESULTS} from '../contract/run'
import {isSelector} from '../kubernetes/label-selector'
import {count, quoted} from '../text/phrases'
import {parseReferences} from '../workflows/find/job-references'

const FLAGS = {
  ...SELECTION_FLAGS,
  'all-clusters': Flags.boolean({summary: 'The runs of every cluster, and without -n of every namespace'}),
  phase: Flags.string({
    summary: 'Only runs with this result: Succeeded, Failed, Deleted or unknown',
    helpValue: 'PHASE',
    multiple: true,
  }),
  since: duration('since', 'Only runs that were seen within this time'),
  ...SORT_FLAGS,
  clear: Flags.boolean({
    summary: 'Empty the history; with -n, -A, --context or --kubeconfig, only the runs that these list',
    exclusive: ['selector', 'phase', 'since', 'sort'],
  }),
  output: outputFlag('wide'),
}

const SCOPE_FLAGS = ['namespace', 'all-namespaces', 'context', 'kubeconfig'] as const

export class History extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'follow'
  static override summary = 'List past runs, also of jobs that are gone'
  static override description =
    'It reads a record on this machine, and needs no connection. describe, logs and recreate take an ID from its RUN column as --run ID. TRAINCTL_HISTORY=off stops the recording.'
  static override usage = 'history [NAME] [FLAGS]'
  static override examples = [
    {description: 'What failed since yesterday?', command: 'trainctl history --phase Failed --since 1d'},
    {description: 'Which run of a sweep was best?', command: 'trainctl history -l sweep=lr --sort loss'},
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute({flags, positional, session, output}: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const [{clearRuns, listRuns, scopeOf, scopeToShow}, {historyTable}, {shownReport}] = await Promise.all([
      import('../workflows/look/history'),
      import('../ui/history-view'),
      import('../history/record'),
    ])
    const {selector, sort: order, clear, namespace} = flags
    if (clear) refuseDoubtfulClear(flags, positional)
    if (selector !== undefined && !isSelector(selector))
      throw usageError(
        `The selector ${quoted(selector)} is not valid.`,
        'Write it as kubectl takes it, as in -l sweep=lr,team!=infra.',
      )
    const isEverywhere = flags['all-clusters'] || (clear && SCOPE_FLAGS.every((name) => !flags[name]))
    const allNamespaces = Boolean(flags['all-namespaces'] || (isEverywhere && !namespace))
    const scope = isEverywhere
      ? {namespace: allNamespaces ? undefined : namespace}
      : await (clear ? scopeOf : scopeToShow)(session, allNamespaces)
    if (clear) {
      const where = `${scope.namespace ? `namespace ${scope.namespace}` : 'every namespace'} of ${scope.server ?? 'every cluster'}`
      session.reporter.say(`removed ${count(await clearRuns(session, scope), 'run')} from the history (${where})`)
      return EXIT.done
    }
    const references = parseReferences(positional)
    const phases = phasesAmong([...new Set([...RUN_RESULTS, ...PHASES])], flags.phase)
    const runs = listRuns(session, scope, {references, selector, phases, sinceMs: flags.since, order})
    session.ledger.runs = runs.map((each) => shownReport(each, each.run))
    const {out} = output.terminal
    const layout = {
      wide: output.format === 'wide',
      allNamespaces,
      isSweep: Boolean(selector || order || references.length),
      order,
    }
    if (output.isJson) return EXIT.done
    if (runs.length > 0) out.print(historyTable(out, runs, layout))
    else
      session.reporter.say(
        `No runs found${scope.namespace ? ` in namespace ${scope.namespace}` : ''}.${session.history.isOn ? '' : ' TRAINCTL_HISTORY is off.'}`,
      )
    return EXIT.done
  }
}

/** Where a command line can be read in two ways, one of them removes runs that were meant to stay. */
function refuseDoubtfulClear(flags: Invocation<Parsed<typeof FLAGS>>['flags'], names: string[]): void {
  const eitherOr = 'Leave out one of the two.'
  if (names.length > 0) throw usageError('--clear takes no name: it empties the history.', eitherOr)
  const empty = SCOPE_FLAGS.find((name) => flags[name] === '')
  if (empty) throw usageError(`--${empty} is empty, so nothing was removed.`, 'Give it a value, or leave it out.')
  if (flags['all-namespaces'] && flags.namespace)
    throw usageError('-A means every namespace and -n means one, so nothing was removed.', eitherOr)
  const chooser = (['context', 'kubeconfig'] as const).find((name) => flags[name])
  if (flags['all-clusters'] && chooser)
    throw usageError(`--all-clusters means every cluster and --${chooser} means one, so nothing was removed.`, eitherOr)
}
