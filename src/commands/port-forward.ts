import * as Flags from '@oclif/core/flags'
import {BaseCommand, type Invocation} from '../cli/base-command'
import {FILE_FLAGS, type Parsed} from '../cli/flags'
import {targetsFrom} from '../cli/targets'
import {usageError} from '../contract/command-error'
import {hintOf} from '../contract/hints'
import {clean} from '../ui/clean-text'

const FLAGS = {
  ...FILE_FLAGS,
  rank: Flags.string({
    summary: 'This rank, instead of the one that declares the port or else the leader',
    helpValue: 'RANK',
  }),
}

export class PortForward extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'look inside'
  static override summary = "Reach a rank's port, such as TensorBoard's, on localhost"
  static override description =
    'It listens on the loopback address only. It goes on, across restarts of the pod, until it is interrupted or no rank of the ended job runs.'
  static override usage = 'port-forward JOB [LOCAL:]PORT... [FLAGS]'
  static override examples = [
    {description: 'TensorBoard:', command: 'trainctl port-forward bert 6006'},
    {description: 'The Ray dashboard, on any free port:', command: 'trainctl port-forward rayjob/tune :8265'},
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute({flags, positional, session, output}: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const {parsePortPair, portForward} = await import('../workflows/ranks/port-forward')
    const firstPort = positional.findIndex((word, place) => (place > 0 || flags.filename) && /^[\d:]+$/.test(word))
    if (firstPort < 0)
      throw usageError('port-forward needs a job and a port.', hintOf('As in:', 'trainctl port-forward bert 6006'))
    const ports = positional.slice(firstPort).map(parsePortPair)
    const targets = await targetsFrom('port-forward', positional.slice(0, firstPort), flags, session)
    const screen = output.isJson ? output.terminal.err : output.terminal.out
    return portForward(session, targets, {ranks: flags.rank === undefined ? undefined : [flags.rank]}, ports, (line) =>
      screen.print([clean(line)]),
    )
  }
}
