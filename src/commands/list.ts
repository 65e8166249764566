import * as Flags from '@oclif/core/flags'
import {BaseCommand, type Invocation} from '../cli/base-command'
import {outputFlag, type Parsed, PHASE_FLAGS, SELECTION_FLAGS} from '../cli/flags'
import {phasesFrom} from '../cli/targets'
import {usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {kindNamed} from '../kinds/registry'
import type {Targets} from '../workflows/find/find-jobs'
import {knownKind, parseReferences} from '../workflows/find/job-references'

const FLAGS = {
  ...SELECTION_FLAGS,
  ...PHASE_FLAGS,
  kind: Flags.string({summary: 'Only jobs of this kind', helpValue: 'KIND', multiple: true}),
  watch: Flags.boolean({char: 'w', summary: 'Keep the list current until interrupted'}),
  output: outputFlag('wide', 'name'),
}

export class List extends BaseCommand<typeof FLAGS> {
  static override aliases = ['ls', 'get']
  static readonly purpose = 'follow'
  static override summary = 'List the jobs of every kind, and what is wrong with each'
  static override description = 'Parts of another job are not listed.'
  static override usage = 'list [KIND] [NAME...] [FLAGS]'
  static override examples = [
    {description: 'What failed, anywhere?', command: 'trainctl list -A --phase Failed'},
    {description: 'Keep an eye on a sweep:', command: 'trainctl list -l sweep=lr --watch'},
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute({flags, positional, session, output}: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const [{listJobs, watchList}, {heldLine, jobsTable, LiveList}] = await Promise.all([
      import('../workflows/look/list'),
      import('../ui/list-view'),
    ])
    const targets = targetsOf(positional, flags)
    const phases = phasesFrom(flags.phase)
    const layout = {wide: output.format === 'wide', allNamespaces: targets.allNamespaces}
    if (flags.watch) {
      if (output.format === 'json') throw usageError('--json is one document, and --watch has no end.', 'Use -o jsonl.')
      const view = await LiveList.open(output, layout)
      return watchList(session, targets, phases, (jobs, outage) => view.show(jobs, outage)).finally(() => view.close())
    }
    const jobs = await listJobs(session, targets, phases)
    for (const {report} of jobs) session.ledger.record({report, line: report.summary})
    if (output.isJson) return EXIT.done
    const place = targets.allNamespaces
      ? 'any namespace'
      : `namespace ${session.namespace ?? (await session.cluster()).namespace}`
    const {out} = output.terminal
    if (jobs.length === 0) session.reporter.say(`No jobs found in ${place}.`)
    else if (output.format !== 'name') out.print([...jobsTable(out, jobs, layout), ...heldLine(out, jobs)])
    return EXIT.done
  }
}

/** As with `kubectl get`, a lone word may be a kind, or several with commas between. */
function targetsOf(words: string[], flags: Parsed<typeof FLAGS>): Targets {
  const lone = words.length === 1 ? (words[0] ?? '').split(',') : []
  const isKinds = lone.length > 0 && lone.every((word) => word === 'all' || kindNamed(word))
  const spellings = [...(isKinds ? lone : []), ...(flags.kind ?? []).flatMap((each) => each.split(','))].filter(
    (word) => word !== 'all',
  )
  const kinds = [...new Set(spellings.map(knownKind))]
  const references = isKinds ? [] : parseReferences(words)
  if (references.length > 0 && flags.selector)
    throw usageError('Jobs are chosen by name or by -l, and not both.', 'Leave out one of the two.')
  return {
    references,
    selector: flags.selector,
    kinds: kinds.length > 0 ? kinds : undefined,
    allNamespaces: flags['all-namespaces'] ?? false,
  }
}
