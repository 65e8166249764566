import * as Flags from '@oclif/core/flags'
import {BaseCommand, type Invocation} from '../cli/base-command'
import {
  DELETION_FLAGS,
  DRY_RUN_FLAGS,
  FILE_FLAGS,
  outputFlag,
  type Parsed,
  PHASE_FLAGS,
  SELECTION_FLAGS,
  TIMEOUT_FLAGS,
} from '../cli/flags'
import {terminationOptionsFrom} from '../cli/options'
import {phasesFrom, targetsToChange} from '../cli/targets'

const FLAGS = {
  ...FILE_FLAGS,
  ...SELECTION_FLAGS,
  ...PHASE_FLAGS,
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
    'With -f, only the jobs in the file are deleted. A selector shows its matches and asks first; off a terminal it needs --yes.'
  static override usage = ['delete JOB... [FLAGS]', 'delete -f FILE [FLAGS]', 'delete -l SELECTOR [FLAGS]']
  static override examples = [
    {description: 'In a script:', command: 'trainctl delete bert --ignore-not-found'},
    {description: 'Clear away what a sweep has finished:', command: 'trainctl delete -l sweep=lr --phase Succeeded'},
  ]
  static override flags = FLAGS

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const {flags, session} = invocation
    const {deleteJobs} = await import('../workflows/remove/delete')
    return deleteJobs(session, await targetsToChange('delete', invocation), {
      ...terminationOptionsFrom(flags),
      phases: phasesFrom(flags.phase),
      ignoreNotFound: flags['ignore-not-found'] ?? false,
      wait: flags.wait,
      dryRun: flags['dry-run'] !== undefined && flags['dry-run'] !== 'none',
      yes: flags.yes ?? false,
    })
  }
}
