import type {Interfaces} from '@oclif/core'
import {Command} from '@oclif/core/command'
import {CLIError} from '@oclif/core/errors'
import {parse} from '@oclif/core/parser'
import {CommandError, usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {hintOf} from '../contract/hints'
import type {Order} from '../history/figures'
import type {Kinds} from '../kinds/kinds'
import type {KubeObject} from '../kube/api/objects'
import type {Notifier} from '../operations/notify/notifier'
import {failed} from '../operations/session/results'
import {Session} from '../operations/session/session'
import type {LogsOfWait} from '../operations/wait/job-wait'
import {readWords, type Words} from './argv'
import {GLOBAL_FLAGS, type Parsed} from './flags'
import {Interruption} from './interruption'
import {knownKinds} from './kinds'
import {lostOutputBehind} from './lost-output'
import {notifyUrlFrom} from './notify-url'
import {willWait} from './options'
import type {ReportFlags, Reports} from './reports'
import {claimIn} from './supervisor-options'
import {clean} from './terminal/clean-text'
import {processTerminal} from './terminal/process-terminal'
import {type CommandResult, Output} from './views/output'

type GlobalFlags = Parsed<typeof GLOBAL_FLAGS> &
  ReportFlags & {timeout?: number; sort?: Order; 'trust-controller'?: boolean; notify?: string}

/** What a command gets to work with. */
export interface Invocation<Flags> extends Omit<Words, 'flags'> {
  flags: Flags & GlobalFlags
  session: Session
  output: Output
  /** Takes care of `--logs` and `--artifacts` during a wait. */
  waitLogs: LogsOfWait | undefined
  /** The folder that trainctl's own files are in. */
  root: string
}

/** Parses the command line, opens a session, and turns however the command ends into output and an exit code. */
export abstract class BaseCommand<Table> extends Command {
  static override baseFlags = GLOBAL_FLAGS
  static override strict = false

  /** The command draws its own result for a person, so the usual line per job is left out. */
  protected readonly drawsResult: boolean = false
  /** Words after `--` mean something to this command. */
  protected readonly takesTrailing: boolean = false

  /** A command overrides this where its defaults depend on other flags. */
  protected withDefaults<Given extends Parsed<Table>>(flags: Given): Given {
    return flags
  }

  protected abstract execute(invocation: Invocation<Parsed<Table>>): Promise<CommandResult>

  async run(): Promise<void> {
    const {flags, positional, trailing} = await this.readCommandLine()
    const terminal = processTerminal()
    for (const screen of [terminal.out, terminal.err]) screen.connectionFlags = connectionFlagsIn(flags)
    const interruption = new Interruption(terminal)
    const output = new Output(terminal, flags.json ? 'json' : (flags.output ?? 'text'), flags)
    if (flags.fields && !output.isJson)
      throw usageError('--fields chooses among the fields of JSON output.', 'Add --json, or -o jsonl.')
    const session = openSession(await knownKinds(), flags, output, interruption)
    if (flags.timeout !== undefined) interruption.limitTo(flags.timeout)
    const reports = await this.reportsFor(claimIn(flags) ? {...flags, artifacts: undefined} : flags, session, output)
    let result: CommandResult
    let notifier: Notifier | undefined
    try {
      const {root} = this.config.options
      const invocation = {flags, positional, trailing, session, output, root, waitLogs: await reports?.open()}
      notifier = await this.notifierFor(invocation)
      result = await this.execute(invocation)
    } catch (error) {
      result = failed(lostOutputBehind(error, terminal) ?? error)
    }
    // A post that fails belongs in the result.
    await notifier?.finish()
    await output.settle()
    if (output.format === 'yaml' && result.exitCode === EXIT.done) await printObjects(output, result.objects ?? [])
    await reports?.save(output.documentOf(result), result.jobs)
    await output.finish(result, this.drawsResult || output.format === 'yaml', flags.sort)
    process.exitCode = result.exitCode
    await session.history.finish()
  }

  private async reportsFor(flags: ReportFlags, session: Session, output: Output): Promise<Reports | undefined> {
    const isWanted =
      flags.logs || flags.artifacts !== undefined || flags.junit !== undefined || process.env.GITHUB_ACTIONS === 'true'
    return isWanted ? new (await import('./reports')).Reports(this.id ?? '', flags, session, output) : undefined
  }

  /** The variable is set for a whole shell, so it is not even checked by a command that waits for no job. */
  private async notifierFor(invocation: Invocation<Parsed<Table>>): Promise<Notifier | undefined> {
    const {flags, session} = invocation
    const table = this.ctor.flags ?? {}
    if (!('notify' in table) || (flags.notify === undefined && !process.env.TRAINCTL_NOTIFY)) return undefined
    if (flags.notify === undefined && 'dry-run' in table && !willWait(flags)) return undefined
    const url = notifyUrlFrom(flags)
    if (url === undefined) return undefined
    const {Notifier} = await import('../operations/notify/notifier')
    return new Notifier(session, {url, connectionFlags: connectionFlagsIn(flags)})
  }

  private async readCommandLine(): Promise<Omit<Words, 'flags'> & {flags: Parsed<Table> & GlobalFlags}> {
    const table = {...GLOBAL_FLAGS, ...this.ctor.flags} as Interfaces.FlagInput
    const id = this.id ?? ''
    const words = readWords(this.argv, table, id)
    const positional = this.takesTrailing ? words.positional : [...words.positional, ...words.trailing]
    try {
      const {flags} = await parse(words.flags, {flags: table})
      return {...words, positional, flags: this.withDefaults(flags as Parsed<Table> & GlobalFlags)}
    } catch (error) {
      if (error instanceof CommandError || !(error instanceof CLIError)) throw error
      const reason = error.message.replace(/\s*See more help.*/s, '').replace(/\s+/g, ' ')
      throw usageError(`${reason}.`, hintOf('To see the flags:', `trainctl ${id} --help`))
    }
  }
}

/** The flags that chose the cluster and the identity, to repeat in the commands that hints offer. */
function connectionFlagsIn(flags: GlobalFlags): string[] {
  return (['kubeconfig', 'context', 'as', 'as-uid', 'as-group'] as const).flatMap((name) =>
    [flags[name] || []].flat().flatMap((value) => [`--${name}`, value]),
  )
}

function openSession(kinds: Kinds, flags: GlobalFlags, output: Output, {signal, outputClosed}: Interruption): Session {
  const session = new Session({
    kinds,
    connection: {
      kubeconfig: flags.kubeconfig,
      context: flags.context,
      as: flags.as,
      asGroups: flags['as-group'],
      asUid: flags['as-uid'],
      requestTimeoutMs: flags['request-timeout'] || undefined,
      onRequest: flags.verbose ? (line) => output.terminal.err.print([clean(line)]) : undefined,
      aroundPrompt: (run) => output.aside(run),
    },
    namespace: flags.namespace,
    trustsController: flags['trust-controller'],
    keepsHistory: !/^(off|0|false|no)$/i.test(process.env.TRAINCTL_HISTORY ?? ''),
    signal,
    outputClosed,
    confirm: (question) => output.confirm(question, signal),
  })
  session.listen((event) => output.hear(event))
  return session
}

async function printObjects({terminal}: Output, objects: KubeObject[]): Promise<void> {
  const {printableYaml} = await import('./views/yaml-view')
  terminal.out.write(printableYaml(objects))
}
