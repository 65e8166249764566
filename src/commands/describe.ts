import * as Flags from '@oclif/core/flags'
import {BaseCommand, type Invocation} from '../cli/base-command'
import {FILE_FLAGS, outputFlag, type Parsed, PROGRESS_FLAGS, RUN_FLAGS, SELECTION_FLAGS} from '../cli/flags'
import {runFrom, targetsFrom} from '../cli/targets'
import {usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {describeView} from '../ui/job-view'
import {paragraphs} from '../ui/layout'
import type {Description} from '../workflows/look/describe'

const FLAGS = {
  ...FILE_FLAGS,
  ...SELECTION_FLAGS,
  ...RUN_FLAGS,
  from: Flags.string({
    summary: 'Read `kubectl get -o json` or `-o yaml` output, or an --artifacts folder, instead of a cluster',
    helpValue: 'FILE',
    multiple: true,
  }),
  at: Flags.string({summary: "With --from: judge as of this time; by default the dump's own", helpValue: 'TIME'}),
  ...PROGRESS_FLAGS,
  output: outputFlag('wide'),
}

export class Describe extends BaseCommand<typeof FLAGS> {
  static override aliases = ['status']
  static readonly purpose = 'follow'
  static override summary = 'Show on one screen where a job stands, and why'
  static override description = 'The first finding is the cause. The exit code is 0 whatever the verdict.'
  static override usage = ['describe JOB... [FLAGS]', 'describe --run ID [FLAGS]', 'describe --from FILE [JOB] [FLAGS]']
  static override examples = [
    {description: 'Why is it stuck, or why did it fail?', command: 'trainctl describe bert'},
    {
      description: 'Add a row per pod, with the age of its last log line:',
      command: 'trainctl describe pytorchjob/bert -o wide',
    },
    {
      description: 'Judge what someone else gathered:',
      command: 'kubectl get jobs,pods,events -o json | trainctl describe --from -',
    },
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<number> {
    const {session, output} = invocation
    const {assessments, source} = await this.gather(invocation)
    const {recordLook} = await import('../workflows/find/runs')
    for (const each of assessments) recordLook(session, each)
    const {out} = output.terminal
    if (!output.isJson)
      out.print(paragraphs(assessments.map((each) => describeView(out, each, source, output.format === 'wide'))))
    return EXIT.done
  }

  private async gather({flags, positional, session, output}: Invocation<Parsed<typeof FLAGS>>): Promise<Description> {
    const run = runFrom(positional, flags)
    if (run !== undefined) return (await import('../workflows/look/describe')).describeRun(run)
    if (flags.from) {
      const {describeDump} = await import('../workflows/look/describe-dump')
      if (flags.selector !== undefined)
        throw usageError(
          '-l needs a cluster, and --from uses none.',
          'Name the job instead, or leave it out to see them all.',
        )
      const named =
        positional.length > 0 || flags.filename
          ? (await targetsFrom('describe', positional, flags, session)).references
          : []
      return describeDump(session, flags.from, named, flags.at, flags['progress-pattern'])
    }
    if (flags.at !== undefined)
      throw usageError('--at needs --from: a cluster shows only the present.', 'Add --from FILE, or leave out --at.')
    const {describe} = await import('../workflows/look/describe')
    return describe(
      session,
      await targetsFrom('describe', positional, flags, session),
      flags.output === 'wide' || output.format === 'wide',
      flags['progress-pattern'],
    )
  }
}
