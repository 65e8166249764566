import * as Flags from '@oclif/core/flags'
import {BaseCommand, type Invocation} from '../base-command'
import {FILE_FLAGS, IF_EXISTS, LAUNCH_FLAGS, type Parsed, PHASE_FLAGS, RUN_FLAGS, SELECTION_FLAGS} from '../flags'
import {changesFrom, draftFrom, looksLikeFile} from '../input'
import {isManifestName} from '../misplaced-command'
import {submitOptionsFrom} from '../options'
import {runFrom, targetsToChange} from '../targets'
import type {CommandResult} from '../views/output'

const FLAGS = {
  ...FILE_FLAGS,
  ...SELECTION_FLAGS,
  ...PHASE_FLAGS,
  ...RUN_FLAGS,
  'if-exists': Flags.option({options: IF_EXISTS})({
    summary: 'What to do when the name is taken: recreate by default, but fail for a copy and for --run',
  }),
  ...LAUNCH_FLAGS,
}

export class Recreate extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'change'
  static override summary = 'Delete a job, and create it again once every old pod is gone'
  static override description =
    'The replacement is validated and saved as a backup before anything is deleted. If the command is interrupted, running it again finishes the work. With -f and no old job, it simply creates.'
  static override usage = [
    'recreate -f FILE... [FLAGS]',
    'recreate JOB... [FLAGS] [-- COMMAND...]',
    'recreate -l SELECTOR [--phase PHASE] [FLAGS]',
    'recreate --run ID [FLAGS]',
  ]
  static override examples = [
    {description: 'Run a changed manifest in place of the old job:', command: 'trainctl recreate -f job.yaml'},
    {
      description: 'Run the live job again as it is, and wait for the verdict:',
      command: 'trainctl recreate bert --wait',
    },
    {description: 'Rerun with one change:', command: 'trainctl recreate bert --env LR=3e-4'},
    {description: 'Rerun with another command:', command: 'trainctl recreate bert -- torchrun train.py --resume'},
    {description: "Rerun a sweep's failures:", command: 'trainctl recreate -l sweep=lr --phase Failed'},
    {description: 'See what would change:', command: 'trainctl recreate -f job.yaml --dry-run'},
  ]
  static override flags = FLAGS
  protected override readonly takesTrailing = true

  protected async execute(typed: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, trailing, session} = typed
    const command = endsInCommand(typed) ? trailing : undefined
    const positional = command ? typed.positional : [...typed.positional, ...trailing]
    const invocation = {...typed, positional, trailing: []}
    const options = submitOptionsFrom(invocation)
    const run = runFrom(positional, flags)
    if (run !== undefined) {
      const {recreateRun} = await import('../../operations/submit/recreate')
      return recreateRun(session, {
        id: run,
        ...options,
        ...(await changesFrom(flags, command)),
        ifExists: flags['if-exists'],
      })
    }
    const namesFiles =
      (flags.filename !== undefined || positional.length > 0) &&
      positional.every((word) => looksLikeFile(session.kinds, word))
    const source =
      namesFiles && flags.selector === undefined && !flags.phase
        ? await draftFrom('recreate', invocation)
        : {targets: await targetsToChange('recreate', invocation), phases: flags.phase}
    const changes = await changesFrom(flags, command)
    const {recreate} = await import('../../operations/submit/recreate')
    return recreate(session, {source, ...options, ...changes, ifExists: flags['if-exists']})
  }
}

/** Words after `--` are a command only where those before it have chosen the jobs. */
function endsInCommand({flags, positional, trailing, session}: Invocation<Parsed<typeof FLAGS>>): boolean {
  const [first = ''] = trailing
  if (!first || isManifestName(first)) return false
  if (flags.selector !== undefined) return trailing.length > 1 || !session.kinds.named(first)
  // In `recreate job -- bert`, the first word is only a kind.
  const isKindAlone = positional.length === 1 && session.kinds.named(positional[0] ?? '') !== undefined
  return flags.filename !== undefined || flags.run !== undefined || (positional.length > 0 && !isKindAlone)
}
