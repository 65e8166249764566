import {BaseCommand, type Invocation} from '../cli/base-command'
import {FILE_FLAGS, LAUNCH_FLAGS, type Parsed} from '../cli/flags'
import {looksLikeFile, readInput, submitOptionsFrom, targetsFrom} from '../cli/options'

const FLAGS = {...FILE_FLAGS, ...LAUNCH_FLAGS}

export class Recreate extends BaseCommand<typeof FLAGS> {
  static override summary = 'Delete a job, wait until every old pod is gone, and create it again'
  static override description =
    'The replacement is validated and saved as a backup before anything is deleted. If the command is interrupted, running it again finishes the work. With -f and no old job, it simply creates.'
  static override usage = ['recreate -f FILE... [FLAGS]', 'recreate JOB... [FLAGS]']
  static override examples = [
    {description: 'Run a changed manifest in place of the old job:', command: 'trainctl recreate -f job.yaml'},
    {
      description: 'Run the live job again as it is, and wait for the verdict:',
      command: 'trainctl recreate bert --wait',
    },
    {description: 'See what would change:', command: 'trainctl recreate -f job.yaml --dry-run'},
  ]
  static override flags = FLAGS

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const {flags, positional, session} = invocation
    const options = submitOptionsFrom(invocation, 'recreate')
    const [{draftOf}, {draftFromNames}, {submit}] = await Promise.all([
      import('../submission/draft'),
      import('../workflows/recreate'),
      import('../workflows/submit'),
    ])
    const inputs = [...(flags.filename ?? []), ...positional]
    const draft =
      inputs.length > 0 && positional.every(looksLikeFile)
        ? draftOf(await readInput(inputs, session), {namespace: session.namespace})
        : await draftFromNames(session, await targetsFrom('recreate', positional, flags, session), undefined)
    return submit(session, draft, options)
  }
}
