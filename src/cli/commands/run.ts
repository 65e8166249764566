import {BaseCommand, type Invocation} from '../base-command'
import type {Parsed} from '../flags'
import {filesFrom} from '../input'
import {INTERACTIVE_FLAGS, interact, isInteractive} from '../interactive'
import {isDryRun, submitOptionsFrom} from '../options'
import {JOB_FLAGS} from '../run-flags'
import {runOrSweep, SWEEP_FLAGS, withSweepDefaults} from '../sweep'
import type {CommandResult} from '../views/output'

const FLAGS = {...JOB_FLAGS, ...SWEEP_FLAGS, ...INTERACTIVE_FLAGS}

export class Run extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'start'
  static override summary = 'Run a command as a job, with no manifest'
  static override description =
    'It writes a manifest and submits it, then streams the logs until the job ends. Ctrl-C leaves the job running. Defaults come from .trainctl.yaml in this folder or above it.'
  static override usage = 'run [FLAGS] -- COMMAND [ARG...]'
  static override examples = [
    {
      description: 'Train on two nodes, with the code in this folder:',
      command: 'trainctl run --image pytorch/pytorch --nodes 2 --gpus 8 --files . \\\n  -- torchrun train.py --lr 3e-4',
    },
    {
      description: 'Write the manifest, to keep it:',
      command: 'trainctl run --image pytorch/pytorch --name bert --dry-run -o yaml \\\n  -- python train.py > job.yaml',
    },
  ]
  static override flags = FLAGS
  protected override readonly takesTrailing = true

  protected override withDefaults<Given extends Parsed<typeof FLAGS>>(given: Given): Given {
    const flags = withSweepDefaults(given, this.argv)
    const wait = flags.wait ?? true
    return {...flags, wait, logs: flags.logs ?? (wait && !flags.stdin && !isDryRun(flags))}
  }

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, session} = invocation
    const interactive = isInteractive(flags)
    const offline = flags['dry-run'] === 'client'
    const request = await (await import('../run-request')).runRequestFrom(invocation)
    const {'supervisor-image': image, 'supervisor-account': account} = request.settings
    const supervising = !interactive &&
      request.settings.supervise === 'true' && {
        supervise: true,
        'supervisor-image': image,
        'supervisor-account': account,
      }
    const dryRun = offline ? 'server' : flags['dry-run']
    const options = submitOptionsFrom({...invocation, flags: {...flags, ...supervising, 'dry-run': dryRun}})
    const local = await filesFrom(request.settings, true)
    const checksLauncher = !flags['skip-launcher-check']
    const job = {request, ...options, files: local, ifExists: flags['if-exists'], offline, checksLauncher}
    if (interactive) return interact(invocation, job)
    return (await runOrSweep(flags))(session, job)
  }
}
