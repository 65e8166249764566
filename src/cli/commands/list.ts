import * as Flags from '@oclif/core/flags'
import {uniqueBy} from '../../base/groups'
import {usageError} from '../../contract/command-error'
import {logsNeededFor} from '../../contract/job-fields'
import type {Phase} from '../../contract/result'
import type {Kinds} from '../../kinds/kinds'
import {groupKindKey} from '../../kube/api/resources'
import type {Targets} from '../../operations/find/find-jobs'
import {knownKind, parseReferences} from '../../operations/find/job-references'
import type {ListRequest} from '../../operations/list/list'
import {done, lookedAt} from '../../operations/session/results'
import {BaseCommand, type Invocation} from '../base-command'
import {outputFlag, type Parsed, PHASE_FLAGS, SELECTION_FLAGS, TRUST_FLAGS} from '../flags'
import {refuseEndlessJson} from '../options'
import {withKindsRespelt} from '../targets'
import type {CommandResult, Output} from '../views/output'

const FLAGS = {
  ...SELECTION_FLAGS,
  ...PHASE_FLAGS,
  ...TRUST_FLAGS,
  kind: Flags.string({summary: 'Only jobs of this kind', helpValue: 'KIND', multiple: true}),
  mine: Flags.boolean({summary: 'Only jobs that you submitted'}),
  watch: Flags.boolean({char: 'w', summary: 'Keep the list current until interrupted'}),
  output: outputFlag('wide', 'name'),
}

export class List extends BaseCommand<typeof FLAGS> {
  static override aliases = ['ls', 'get']
  static readonly purpose = 'follow'
  static override summary = 'List the jobs of every kind, and what is wrong with each'
  static override description = 'Parts of another job, such as the Jobs of a JobSet, are not listed.'
  static override usage = 'list [KIND] [NAME...] [FLAGS]'
  static override examples = [
    {description: 'What failed, anywhere?', command: 'trainctl list -A --phase Failed'},
    {description: 'Keep an eye on a sweep:', command: 'trainctl list -l sweep=lr --watch'},
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, positional, session, output} = invocation
    refuseEndlessJson(invocation)
    const [{listJobs, ownName, watchList}, {heldLine, jobsTable}, {LiveList}] = await Promise.all([
      import('../../operations/list/list'),
      import('../views/list-view'),
      import('../views/live-list'),
    ])
    const targets = targetsOf(session.kinds, await withKindsRespelt(session, positional, true), flags)
    const phases = flags.phase
    const layout = {wide: output.format === 'wide', allNamespaces: targets.allNamespaces}
    const user = flags.mine ? await ownName(session) : undefined
    const request = {targets, phases, user, progress: progressShownBy(output), logs: logsShownBy(output, phases)}
    const view = await LiveList.open(output, layout, flags.watch ?? false)
    session.listen((event) => event.type === 'listed' && view.show(event))
    if (flags.watch) {
      await watchList(session, request).finally(() => view.close())
      return done()
    }
    const jobs = await listJobs(session, request).finally(() => view.close())
    const result = done(jobs.map(lookedAt))
    if (output.isJson) return result
    const place = targets.allNamespaces
      ? 'any namespace'
      : `namespace ${session.namespace ?? (await session.cluster()).namespace}`
    const {out} = output.terminal
    const isFiltered = phases || targets.selector || targets.kinds
    if (jobs.length === 0)
      session.say(`No ${isFiltered ? 'matching ' : ''}jobs ${user ? `of ${user} ` : ''}found in ${place}.`)
    else if (output.format !== 'name') out.print([...jobsTable(out, jobs, layout), ...heldLine(out, jobs)])
    return result
  }
}

function progressShownBy({format, isJson}: Output): ListRequest['progress'] {
  if (format === 'name') return 'none'
  return isJson ? 'whole' : 'figures'
}

function logsShownBy({fields}: Output, phases: Phase[] | undefined): ListRequest['logs'] {
  return fields ? logsNeededFor(phases ? [...fields, 'phase'] : fields) : 'all'
}

/** As with `kubectl get`, a lone word may be a kind, or several with commas between. */
function targetsOf(kinds: Kinds, words: string[], flags: Parsed<typeof FLAGS>): Targets {
  const lone = words.length === 1 ? (words[0] ?? '').split(',') : []
  const isKinds = lone.length > 0 && lone.every((word) => word === 'all' || kinds.named(word))
  const spellings = [...(isKinds ? lone : []), ...(flags.kind ?? []).flatMap((each) => each.split(','))].filter(
    (word) => word !== 'all',
  )
  const chosen = uniqueBy(
    spellings.map((each) => knownKind(kinds, each)),
    groupKindKey,
  )
  const references = isKinds ? [] : parseReferences(kinds, words)
  if (references.length > 0 && flags.selector)
    throw usageError('Jobs are chosen by name or by -l, and not both.', 'Leave out one of the two.')
  return {
    references,
    selector: flags.selector,
    kinds: chosen.length > 0 ? chosen : undefined,
    allNamespaces: flags['all-namespaces'] ?? false,
  }
}
