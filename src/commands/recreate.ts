import {BaseCommand, type Invocation} from '../cli/base-command'
import {FILE_FLAGS, LAUNCH_FLAGS, type Parsed, PHASE_FLAGS, SELECTION_FLAGS} from '../cli/flags'
import {draftFrom, editFrom, finishDraft, looksLikeFile} from '../cli/input'
import {submitOptionsFrom} from '../cli/options'
import {phasesFrom, targetsToChange} from '../cli/targets'
import type {Draft} from '../submission/draft'

const FLAGS = {...FILE_FLAGS, ...SELECTION_FLAGS, ...PHASE_FLAGS, ...LAUNCH_FLAGS}

export class Recreate extends BaseCommand<typeof FLAGS> {
  static override summary = 'Delete a job, wait until every old pod is gone, and create it again'
  static override description =
    'The replacement is validated and saved as a backup before anything is deleted. If the command is interrupted, running it again finishes the work. With -f and no old job, it simply creates.'
  static override usage = [
    'recreate -f FILE... [FLAGS]',
    'recreate JOB... [FLAGS]',
    'recreate -l SELECTOR [--phase PHASE] [FLAGS]',
  ]
  static override examples = [
    {description: 'Run a changed manifest in place of the old job:', command: 'trainctl recreate -f job.yaml'},
    {
      description: 'Run the live job again as it is, and wait for the verdict:',
      command: 'trainctl recreate bert --wait',
    },
    {description: 'Rerun with one change:', command: 'trainctl recreate bert --env LR=3e-4'},
    {description: "Rerun a sweep's failures:", command: 'trainctl recreate -l sweep=lr --phase Failed'},
    {description: 'See what would change:', command: 'trainctl recreate -f job.yaml --dry-run'},
  ]
  static override flags = FLAGS

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const options = submitOptionsFrom(invocation, 'recreate')
    const draft = await this.replacements(invocation)
    const {submit} = await import('../workflows/launch/submit')
    // A selector has asked already.
    return submit(invocation.session, draft, {...options, yes: options.yes || invocation.flags.selector !== undefined})
  }

  private async replacements(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<Draft> {
    const {flags, positional, session} = invocation
    const namesFiles = (flags.filename !== undefined || positional.length > 0) && positional.every(looksLikeFile)
    if (namesFiles && flags.selector === undefined && !flags.phase) return draftFrom('recreate', invocation, true)
    const {draftFromNames, draftFromSelector} = await import('../workflows/launch/recreate')
    const [targets, edit] = [await targetsToChange('recreate', invocation), await editFrom(flags)]
    const isConfirmed = Boolean(flags.yes) || flags['dry-run'] === 'server'
    const draft = targets.selector
      ? await draftFromSelector(session, targets, phasesFrom(flags.phase), isConfirmed, edit)
      : await draftFromNames(session, targets, edit)
    return finishDraft(draft, flags, session, true)
  }
}
