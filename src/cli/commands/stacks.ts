import * as Flags from '@oclif/core/flags'
import {done, lookedAt} from '../../operations/session/results'
import {BaseCommand, type Invocation} from '../base-command'
import {FILE_FLAGS, type Parsed} from '../flags'
import {targetsFrom} from '../targets'
import type {CommandResult} from '../views/output'
import {stacksView} from '../views/stacks-view'

const FLAGS = {
  ...FILE_FLAGS,
  'py-spy': Flags.string({
    summary: 'Copy this static py-spy into the pods, and remove it afterwards',
    helpValue: 'FILE',
  }),
}

export class Stacks extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'look inside'
  static override summary = 'Find the rank that the others wait for'
  static override description =
    'It samples every training process twice, and only reads. The exit code is 0 whatever it finds.'
  static override usage = 'stacks JOB [FLAGS]'
  static override examples = [
    {description: 'Why has it gone quiet?', command: 'trainctl stacks bert'},
    {
      description: 'With Python stacks, in an image that has no py-spy:',
      command: 'trainctl stacks bert --py-spy ./py-spy',
    },
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute({
    flags,
    positional,
    session,
    output,
  }: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const [{stacks}, {readProgram}] = await Promise.all([
      import('../../operations/probe/stacks'),
      import('../../local/program-file'),
    ])
    const program = flags['py-spy'] === undefined ? undefined : await readProgram(flags['py-spy'], '--py-spy')
    const assessment = await stacks(session, {
      targets: await targetsFrom('stacks', positional, flags, session),
      program,
    })
    const {out} = output.terminal
    if (!output.isJson) out.print(stacksView(out, assessment, `context ${(await session.cluster()).context}`))
    return done([lookedAt(assessment)])
  }
}
