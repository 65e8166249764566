import * as Flags from '@oclif/core/flags'
import {usageError} from '../../contract/command-error'
import {hintOf} from '../../contract/hints'
import {BaseCommand, type Invocation} from '../base-command'
import {FILE_FLAGS, type Parsed} from '../flags'
import {containerChoiceFrom} from '../options'
import {targetsFrom} from '../targets'
import {clean} from '../terminal/clean-text'
import type {CommandResult} from '../views/output'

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

  protected async execute({
    flags,
    positional,
    session,
    output,
  }: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {parsePortPair, portForward} = await import('../../operations/exec/port-forward')
    const firstPort = positional.findIndex((word, place) => (place > 0 || flags.filename) && /^[\d:]+$/.test(word))
    if (firstPort < 0)
      throw usageError('port-forward needs a job and a port.', hintOf('As in:', 'trainctl port-forward bert 6006'))
    const ports = positional.slice(firstPort).map(parsePortPair)
    const targets = await targetsFrom('port-forward', positional.slice(0, firstPort), flags, session)
    const screen = output.isJson ? output.terminal.err : output.terminal.out
    session.listen((event) => {
      if (event.type === 'forwarding')
        screen.print([clean(`Forwarding from ${event.address} -> ${event.rank}:${event.port}`)])
    })
    return portForward(session, {targets, choice: containerChoiceFrom(flags), ports})
  }
}
