import * as Flags from '@oclif/core/flags'
import {usageError} from '../../contract/command-error'
import type {Input} from '../../log-files/inputs'
import type {Description} from '../../operations/describe/describe'
import type {Inputs} from '../../operations/describe/open-inputs'
import {done} from '../../operations/session/results'
import {BaseCommand, type Invocation} from '../base-command'
import {FILE_FLAGS, outputFlag, type Parsed, PROGRESS_FLAGS, RUN_FLAGS, SELECTION_FLAGS, TRUST_FLAGS} from '../flags'
import {runFrom, targetsFrom} from '../targets'
import {paragraphs} from '../terminal/layout'
import {describeView} from '../views/job-view'
import type {CommandResult} from '../views/output'

const FLAGS = {
  ...FILE_FLAGS,
  ...SELECTION_FLAGS,
  ...RUN_FLAGS,
  from: Flags.string({
    summary:
      'Instead of a cluster, read log files (one for each rank), the JSON or YAML of kubectl get, or an --artifacts folder',
    helpValue: 'FILE',
    multiple: true,
  }),
  at: Flags.string({summary: "With --from: judge as of this time; by default the dump's own", helpValue: 'TIME'}),
  ...PROGRESS_FLAGS,
  ...TRUST_FLAGS,
  output: outputFlag('wide'),
}

export class Describe extends BaseCommand<typeof FLAGS> {
  static override aliases = ['status']
  static readonly purpose = 'follow'
  static override summary = 'Show on one screen where a job stands, and why'
  static override description = 'The first finding is the cause. The exit code is 0 whatever the verdict.'
  static override usage = [
    'describe JOB... [FLAGS]',
    'describe --run ID [FLAGS]',
    'describe --from LOG... [FLAGS]',
    'describe --from DUMP [JOB] [FLAGS]',
  ]
  static override examples = [
    {description: 'Why is it stuck, or why did it fail?', command: 'trainctl describe bert'},
    {
      description: 'Add the variables, and a row per pod with the age of its last log line:',
      command: 'trainctl describe pytorchjob/bert -o wide',
    },
    {description: 'Read logs from anywhere, with no cluster:', command: 'trainctl describe --from slurm-123.out'},
    {
      description: 'Judge what someone else gathered:',
      command: 'kubectl get jobs,pods,pvc,events -o json | trainctl describe --from -',
    },
  ]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, session, output} = invocation
    const files = await this.open(invocation)
    if (files?.areLogs) return this.describeLogs(invocation, files.inputs)
    const {assessments, source} = await this.gather(invocation, files?.inputs)
    const {resultOfLook} = await import('../../operations/find/runs')
    const jobs = assessments.map((each) => resultOfLook(session, each))
    const {out} = output.terminal
    if (output.isJson) return done(jobs)
    const usesHistory = !flags.from && (session.history.isOn || flags.run !== undefined)
    const {describedCurves} = await import('../../operations/describe/described-curves')
    const curves = describedCurves(session, assessments, usesHistory)
    const charts = curves.some((each) => Object.keys(each).length > 0) ? await import('../views/chart') : undefined
    const views = assessments.map((each, place) =>
      describeView(
        out,
        each,
        source,
        output.format === 'wide',
        charts?.lossView(out, curves[place] ?? {}),
        session.secrets.masker,
      ),
    )
    out.print(paragraphs(views))
    return done(jobs)
  }

  private async open({flags, positional, session}: Invocation<Parsed<typeof FLAGS>>): Promise<Inputs | undefined> {
    if (runFrom(positional, flags) !== undefined || !flags.from) return undefined
    if (flags.selector !== undefined)
      throw usageError(
        '-l needs a cluster, and --from uses none.',
        'Name the job instead, or leave it out to see them all.',
      )
    return (await import('../../operations/describe/open-inputs')).openInputs(session, flags.from, positional)
  }

  private async describeLogs(
    {flags, session, output}: Invocation<Parsed<typeof FLAGS>>,
    inputs: Input[],
  ): Promise<CommandResult> {
    const idle = (['at', 'filename'] as const).find((name) => flags[name] !== undefined)
    if (idle) throw usageError(`--${idle} is for a dump, and --from names a log.`, 'Leave it out.')
    const {describeFiles} = await import('../../operations/describe/describe-files')
    const pattern = flags['progress-pattern']
    const assessment = await describeFiles(session, inputs, pattern)
    const {out} = output.terminal
    if (!output.isJson) out.print((await import('../views/files-view')).filesView(out, assessment, pattern))
    return {...done(), log: assessment.report}
  }

  private async gather(
    {flags, positional, session}: Invocation<Parsed<typeof FLAGS>>,
    dumps?: Input[],
  ): Promise<Description> {
    const run = runFrom(positional, flags)
    if (run !== undefined) return (await import('../../operations/describe/describe')).describeRun(session, run)
    if (dumps) {
      const {describeDump} = await import('../../operations/describe/describe-dump')
      const named =
        positional.length > 0 || flags.filename
          ? (await targetsFrom('describe', positional, flags, session)).references
          : []
      return describeDump(session, {inputs: dumps, named, at: flags.at, progressPattern: flags['progress-pattern']})
    }
    if (flags.at !== undefined)
      throw usageError('--at needs --from: a cluster shows only the present.', 'Add --from FILE, or leave out --at.')
    const {describe} = await import('../../operations/describe/describe')
    return describe(session, {
      targets: await targetsFrom('describe', positional, flags, session),
      wide: flags.output === 'wide',
      progressPattern: flags['progress-pattern'],
    })
  }
}
