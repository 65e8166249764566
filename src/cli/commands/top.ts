import * as Flags from '@oclif/core/flags'
import {done, failed, type JobResult, lookedAt} from '../../operations/session/results'
import {BaseCommand, type Invocation} from '../base-command'
import {FILE_FLAGS, type Parsed} from '../flags'
import {refuseEndlessJson} from '../options'
import {targetsFrom} from '../targets'
import {spinnerOn} from '../terminal/spinner'
import type {CommandResult} from '../views/output'
import {topView} from '../views/top-view'

const FLAGS = {
  ...FILE_FLAGS,
  watch: Flags.boolean({char: 'w', summary: 'Show it again every few seconds, until the job ends'}),
}

/** What the heading and a finding leave of the screen. */
const OTHER_LINES = 14

export class Top extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'look inside'
  static override summary = "Show each rank's use of GPUs, CPUs and memory"
  static override description =
    'It points out the rank that differs from the rest. The exit code is 0 whatever it finds.'
  static override usage = 'top JOB [FLAGS]'
  static override examples = [{description: 'Are the GPUs at work?', command: 'trainctl top bert --watch'}]
  static override flags = FLAGS
  protected override readonly drawsResult = true

  protected async execute(invocation: Invocation<Parsed<typeof FLAGS>>): Promise<CommandResult> {
    const {flags, positional, session, output} = invocation
    refuseEndlessJson(invocation)
    const {top} = await import('../../operations/probe/top')
    const {out} = output.terminal
    const spinner = flags.watch && out.isTerminal && !output.isJson ? await spinnerOn(out) : undefined
    let lines: string[] = []
    let jobs: JobResult[] = []
    try {
      for await (const assessment of top(session, await targetsFrom('top', positional, flags, session))) {
        jobs = [lookedAt(assessment)]
        const mostRows = spinner && Math.max(1, out.height - OTHER_LINES)
        lines = topView(out, assessment, `context ${(await session.cluster()).context}`, mostRows)
        if (spinner) spinner.start(lines.join('\n'))
        else if (!output.isJson) out.print(flags.watch ? [...lines, ''] : lines)
        else if (flags.watch) output.streamJob(assessment.report)
        if (!flags.watch || session.outputClosed.aborted) break
      }
      return done(jobs)
    } catch (error) {
      return failed(error, jobs)
    } finally {
      if (spinner?.stop()) out.print(lines)
    }
  }
}
