import * as Flags from '@oclif/core/flags'
import {usageError} from '../../contract/command-error'
import {claimNamed, endsOf} from '../../operations/copy/ends'
import {BaseCommand, type Invocation} from '../base-command'
import {CONTAINER_FLAGS, type Parsed} from '../flags'
import {containerChoiceFrom} from '../options'
import {targetsFrom} from '../targets'
import type {CommandResult} from '../views/output'

const FLAGS = {
  ...CONTAINER_FLAGS,
  image: Flags.string({
    summary: "Image of the pod that mounts the volume when no rank runs; by default the job's, or busybox",
    helpValue: 'IMAGE',
  }),
  queue: Flags.string({summary: 'Kueue LocalQueue of the pod that mounts pvc/NAME', helpValue: 'NAME'}),
  ignore: Flags.boolean({summary: 'Upload a folder without what run --files leaves out'}),
}

export class Cp extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'look inside'
  static override summary = 'Copy files from or to a job, even one that has ended'
  static override description =
    'Paths work as with cp -r. When no rank runs, a path on a volume claim is reached through a short-lived pod. pvc/NAME in place of JOB reaches a claim with no job. The image needs sh and tar.'
  static override usage = 'cp JOB:PATH LOCAL | LOCAL JOB:PATH [FLAGS]'
  static override examples = [
    {description: 'Fetch the result:', command: 'trainctl cp bert:/checkpoints/last.pt .'},
    {description: 'Put a folder into one rank:', command: 'trainctl cp configs bert:/tmp --rank worker-1'},
    {description: 'Put a project on a claim:', command: 'trainctl cp --ignore . pvc/work:code'},
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute({flags, positional, session}: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const ends = endsOf(positional)
    const {image, queue, ignore: ignores} = flags
    const claim = claimNamed(ends.job)
    if (ignores && ends.direction === 'down') throw usageError('--ignore is for an upload.', 'Leave it out.')
    const idle = (claim ? (['rank', 'role', 'container'] as const) : (['queue'] as const)).find((name) => flags[name])
    if (idle) throw usageError(`--${idle} does not go with ${claim ? 'a claim' : 'a job'}.`, 'Leave it out.')
    const {cp, cpClaim} = await import('../../operations/copy/copy')
    if (claim) return cpClaim(session, {claim, ends, ignores, image, queue})
    const targets = await targetsFrom('cp', [ends.job], flags, session)
    return cp(session, {targets, ends, ignores, choice: {...containerChoiceFrom(flags), image}})
  }
}
