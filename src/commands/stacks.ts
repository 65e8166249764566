import * as Flags from '@oclif/core/flags'
import {BaseCommand, type Invocation} from '../cli/base-command'
import {FILE_FLAGS, type Parsed} from '../cli/flags'
import {targetsFrom} from '../cli/targets'

import {EXIT} from '../contract/exit-codes'
import {stacksView} from '../ui/stacks-view'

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
      command: 'trainctl stacks bert --py-spy py-spy',
    },
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute({flags, positional, session, output}: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const [{stacks}, {readProgram}] = await Promise.all([
      import('../workflows/ranks/stacks'),
      import('../store/program-file'),
    ])
    const program = flags['py-spy'] === undefined ? undefined : await readProgram(flags['py-spy'], '--py-spy')
    const assessment = await stacks(session, await targetsFrom('stacks', positional, flags, session), program)
    session.ledger.record({report: assessment.report, line: assessment.report.summary})
    const {out} = output.terminal
    if (!output.isJson) out.print(stacksView(out, assessment, `context ${(await session.cluster()).context}`))
    return EXIT.done
  }
}
