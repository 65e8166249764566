import * as Flags from '@oclif/core/flags'
import {usageError} from '../../contract/command-error'
import {isFinal} from '../../diagnose/phase'
import type {DeleteRequest} from '../../operations/delete/delete'
import {BaseCommand, type Invocation} from '../base-command'
import {durationWithUnit} from '../flag-values'
import {
  DELETION_FLAGS,
  DRY_RUN_FLAGS,
  FILE_FLAGS,
  outputFlag,
  type Parsed,
  PHASE_FLAGS,
  SELECTION_FLAGS,
  TIMEOUT_FLAGS,
  TRUST_FLAGS,
} from '../flags'
import {isDryRun, terminationOptionsFrom} from '../options'
import {targetsToChange} from '../targets'
import type {CommandResult} from '../views/output'

const FLAGS = {
  ...FILE_FLAGS,
  ...SELECTION_FLAGS,
  ...PHASE_FLAGS,
  'older-than': durationWithUnit({summary: 'Only jobs that ended at least this long ago'}),
  ...TRUST_FLAGS,
  'ignore-not-found': Flags.boolean({summary: 'A job that is not there is no error'}),
  wait: Flags.boolean({
    summary: 'Wait until the job and its pods are gone (the default)',
    allowNo: true,
    default: true,
  }),
  ...DRY_RUN_FLAGS,
  ...TIMEOUT_FLAGS,
  ...DELETION_FLAGS,
  output: outputFlag('name'),
}

export class Delete extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'change'
  static override summary = 'Delete jobs, and wait until their pods are gone'
  static override description =
    'With -f, only the jobs in the file are deleted. With no selector, --older-than and --phase take only jobs that have ended. With either, or with a selector, it shows the matches and asks first; off a terminal it needs --yes. A volume claim goes with a job only after a yes, --yes or --delete-volumes.'
  static override usage = [
    'delete JOB... [FLAGS]',
    'delete -f FILE [FLAGS]',
    'delete -l SELECTOR [FLAGS]',
    'delete --older-than DURATION [FLAGS]',
  ]
  static override examples = [
    {description: 'In a script:', command: 'trainctl delete bert --ignore-not-found'},
    {description: 'Clear away what a sweep has finished:', command: 'trainctl delete -l sweep=lr --phase Succeeded'},
    {description: 'Clear away what ended a week ago:', command: 'trainctl delete --older-than 7d'},
  ]
  static override flags = FLAGS

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, session} = invocation
    const {deleteJobs} = await import('../../operations/delete/delete')
    return deleteJobs(session, {
      ...(await choiceFrom(invocation)),
      ...terminationOptionsFrom(flags),
      ignoreNotFound: flags['ignore-not-found'] ?? false,
      wait: flags.wait,
      dryRun: isDryRun(flags),
      yes: flags.yes ?? false,
      deleteVolumes: flags['delete-volumes'] ?? false,
    })
  }
}

/** With no name, file or selector, a phase or an age chooses among the ended jobs of the namespace. */
async function choiceFrom(
  invocation: Invocation<Parsed<typeof FLAGS>>,
): Promise<Pick<DeleteRequest, 'targets' | 'phases' | 'endedForMs'>> {
  const {flags, positional} = invocation
  const {phase: phases, 'older-than': endedForMs} = flags
  const isUnchosen = positional.length === 0 && !flags.filename && flags.selector === undefined
  const clears = isUnchosen && !flags['all-namespaces'] && (phases !== undefined || endedForMs !== undefined)
  const live = phases?.find((phase) => !isFinal(phase))
  if (live && endedForMs !== undefined)
    throw usageError(
      `--older-than takes only jobs that have ended, and a ${live} job has not.`,
      'Leave out one of the two.',
    )
  if (live && clears)
    throw usageError(`With delete, --phase ${live} goes only with a selector.`, 'Add -l, or name the jobs.')
  if (clears) return {targets: {references: [], allNamespaces: false}, phases, endedForMs: endedForMs ?? 0}
  if (isUnchosen && flags['all-namespaces'])
    throw usageError('With delete, -A goes only with a selector.', 'Add -l, or take one namespace at a time with -n.')
  return {targets: await targetsToChange('delete', invocation), phases, endedForMs}
}
