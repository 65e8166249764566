import * as Flags from '@oclif/core/flags'
import {formatTime} from '../../base/time'
import {BaseCommand, type Invocation} from '../base-command'
import {duration, moment, wholeNumberFrom} from '../flag-values'
import {CONTAINER_FLAGS, type Parsed, RUN_FLAGS, SELECTION_FLAGS, VARIABLE_FLAGS} from '../flags'
import {runFrom, targetsFrom} from '../targets'
import type {CommandResult} from '../views/output'

const FLAGS = {
  follow: Flags.boolean({
    char: 'f',
    summary: 'Wait for containers, pick up new and restarted ones, and end when the job ends',
  }),
  rank: Flags.string({
    summary: 'Only this rank: worker-2, or 2 where there is one role',
    helpValue: 'RANK',
    multiple: true,
  }),
  role: Flags.string({summary: 'Only the ranks of this role', helpValue: 'ROLE', multiple: true}),
  failed: Flags.boolean({summary: 'Only containers that failed'}),
  container: CONTAINER_FLAGS.container,
  'all-containers': Flags.boolean({summary: 'Every container, init containers too'}),
  previous: Flags.boolean({char: 'p', summary: "Each container's log from before its last restart"}),
  tail: wholeNumberFrom(-1)({summary: 'Only the last N lines of each container'}),
  since: duration({summary: 'Only lines newer than this'}),
  'since-time': moment({summary: 'Only lines from this time on (RFC 3339)', exclusive: ['since']}),
  timestamps: Flags.boolean({summary: 'Show the time of each line'}),
  filename: Flags.string({summary: 'The job that this manifest names', helpValue: 'FILE', multiple: true}),
  ...VARIABLE_FLAGS,
  ...SELECTION_FLAGS,
  ...RUN_FLAGS,
}

export class Logs extends BaseCommand<typeof FLAGS> {
  static readonly purpose = 'follow'
  static override summary = "Print all ranks' logs, each line behind its rank's name"
  static override description = 'Without -f the ranks are merged by time. The exit code is 0 whatever the verdict.'
  static override usage = ['logs JOB... [FLAGS]', 'logs --run ID [FLAGS]']
  static override examples = [
    {description: 'Follow every rank until the job ends:', command: 'trainctl logs bert -f'},
    {description: 'See how the ranks that failed ended:', command: 'trainctl logs bert --failed --tail 50'},
    {
      description: 'Read what a container printed before it crashed:',
      command: 'trainctl logs bert --rank worker-2 --previous',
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
    const [{showLogs}, {LogView}] = await Promise.all([
      import('../../operations/logs/logs'),
      import('../views/log-view'),
    ])
    const choice = {
      ranks: flags.rank?.flatMap((each) => each.split(',')),
      roles: flags.role?.flatMap((each) => each.split(',')),
      container: flags.container,
      allContainers: flags['all-containers'],
      failed: flags.failed,
      runs: flags.previous ? ('previous' as const) : ('latest' as const),
    }
    const window = {
      tailLines: flags.tail === -1 ? undefined : flags.tail,
      sinceSeconds: flags.since ? Math.ceil(flags.since / 1000) : undefined,
      sinceTime: flags['since-time'] === undefined ? undefined : formatTime(flags['since-time']),
    }
    const targets = runFrom(positional, flags) ?? (await targetsFrom('logs', positional, flags, session))
    return showLogs(session, {targets, choice, window, follow: flags.follow}, new LogView(output, flags.timestamps))
  }
}
