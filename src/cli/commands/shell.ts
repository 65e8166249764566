import {BaseCommand, type Invocation} from '../base-command'
import {wholeNumberFrom} from '../flag-values'
import {CONTAINER_FLAGS, FILE_FLAGS, type Parsed, shown} from '../flags'
import {containerChoiceFrom} from '../options'
import {targetsFrom} from '../targets'
import type {CommandResult} from '../views/output'

const FLAGS = {
  ...FILE_FLAGS,
  ...CONTAINER_FLAGS,
  rank: shown(CONTAINER_FLAGS.rank, {summary: 'This rank: worker-2, or 2 where there is one role'}),
  gpus: wholeNumberFrom(0)({summary: 'GPUs for a new pod: none by default'}),
}

export class Shell extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'look inside'
  static override summary = 'Open a shell in a job, even one that has ended'
  static override description =
    "It enters the rank that failed, or else the leader. If that rank does not run, you get a new pod with its image, variables, volumes, files and set-up, which is removed when you leave. The exit code is the shell's."
  static override usage = 'shell JOB [FLAGS] [-- COMMAND [ARG...]]'
  static override examples = [
    {description: 'Look around where it failed:', command: 'trainctl shell bert'},
    {description: 'Try it again in the debugger:', command: 'trainctl shell bert --gpus 1 -- python -m pdb train.py'},
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true
  protected override readonly takesTrailing = true

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, positional, trailing: command, session, output} = invocation
    const [{shell}, {execStreams}] = await Promise.all([
      import('../../operations/shell/shell'),
      import('../views/exec-streams'),
    ])
    const targets = await targetsFrom('shell', positional, flags, session)
    // A terminal would change the bytes of an output that goes to a file or a pipe.
    const tty = Boolean(output.terminal.stdin().isTTY && output.terminal.out.stream.isTTY)
    const request = {targets, choice: containerChoiceFrom(flags), command, gpus: flags.gpus ?? 0}
    return shell(session, request, execStreams(output, {stdin: true, tty}))
  }
}
