import type {Interfaces} from '@oclif/core'
import {Command} from '@oclif/core/command'
import {CLIError} from '@oclif/core/errors'
import {parse} from '@oclif/core/parser'
import type {Cluster, ConnectionOptions} from '../cluster/cluster'
import type {Connector} from '../cluster/connect'
import {CommandError, usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {type ReportedFinding, reported} from '../contract/findings'
import {hintOf} from '../contract/hints'
import type {Order} from '../history/figures'
import {isNamespaceName} from '../kubernetes/metadata'
import {clean} from '../ui/clean-text'
import {Output} from '../ui/output'
import {processTerminal} from '../ui/process-terminal'
import {asCommandError} from '../workflows/session/command-errors'
import {Ledger} from '../workflows/session/ledger'
import {Recorder} from '../workflows/session/recorder'
import type {Session} from '../workflows/session/session'
import type {LogsOfWait} from '../workflows/wait/job-wait'
import {readWords, type Words} from './argv'
import {GLOBAL_FLAGS, type Parsed} from './flags'
import {Interruption} from './interruption'
import {lostOutputBehind} from './lost-output'
import type {ReportFlags, Reports} from './reports'

type GlobalFlags = Parsed<typeof GLOBAL_FLAGS> & ReportFlags & {timeout?: number; sort?: Order}

/** What a command gets to work with. */
export interface Invocation<Flags> extends Omit<Words, 'flags'> {
  flags: Flags & GlobalFlags
  session: Session
  output: Output
  /** Takes care of `--logs` and `--artifacts` during a wait. */
  waitLogs: LogsOfWait | undefined
}

/** Parses the command line, opens a session, and turns however the command ends into output and an exit code. */
export abstract class BaseCommand<Table> extends Command {
  static override baseFlags = GLOBAL_FLAGS
  static override strict = false

  /** The command draws its own result for a person, so the usual line per job is left out. */
  protected readonly drawsResult: boolean = false
  /** Words after `--` mean something to this command. */
  protected readonly takesTrailing: boolean = false

  /** For defaults that depend on other flags. */
  protected withDefaults<Given extends Parsed<Table>>(flags: Given): Given {
    return flags
  }

  /** Returns the exit code. */
  protected abstract execute(invocation: Invocation<Parsed<Table>>): Promise<number>

  async run(): Promise<void> {
    const {flags, positional, trailing} = await this.readCommandLine()
    const terminal = processTerminal()
    const interruption = new Interruption(terminal)
    const output = new Output(terminal, flags.json ? 'json' : (flags.output ?? 'text'), interruption.signal, flags.logs)
    const session = openSession(flags, output, interruption)
    if (flags.timeout !== undefined) interruption.limitTo(flags.timeout)
    const reports = await this.reportsFor(flags, session, output)
    let exitCode: number
    let errors: ReportedFinding[] = []
    try {
      exitCode = await this.execute({flags, positional, trailing, session, output, waitLogs: await reports?.open()})
    } catch (error) {
      const failure = asCommandError(lostOutputBehind(error, terminal) ?? error)
      exitCode = failure.exitCode
      errors = failure.findings.map((each) => reported(each, session.connectionFlags))
    }
    if (output.format === 'yaml' && exitCode === EXIT.done) await printObjects(output, session.ledger)
    session.reporter.endProgress()
    await reports?.save(session.ledger.result(exitCode, errors))
    await output.finish(session.ledger, errors, exitCode, this.drawsResult || output.format === 'yaml', flags.sort)
    process.exitCode = exitCode
    await session.history.finish()
  }

  private async reportsFor(flags: ReportFlags, session: Session, output: Output): Promise<Reports | undefined> {
    const isWanted =
      flags.logs || flags.artifacts !== undefined || flags.junit !== undefined || process.env.GITHUB_ACTIONS === 'true'
    return isWanted ? new (await import('./reports')).Reports(this.id ?? '', flags, session, output) : undefined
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

function openSession(flags: GlobalFlags, output: Output, {signal, outputClosed}: Interruption): Session {
  const {reporter, terminal} = output
  const {namespace, kubeconfig, context, as} = flags
  if (namespace && !isNamespaceName(namespace)) {
    throw usageError(
      `"${namespace}" cannot be the name of a namespace.`,
      'A name has lower-case letters, digits and "-".',
    )
  }
  const options: ConnectionOptions = {
    kubeconfig,
    context,
    as,
    asGroups: flags['as-group'],
    asUid: flags['as-uid'],
    requestTimeoutMs: flags['request-timeout'] || undefined,
    onRequest: flags.verbose ? (line) => terminal.err.print([clean(line)]) : undefined,
    aroundPrompt: (run) => reporter.aside(run),
  }
  let connector: Promise<Connector> | undefined
  const connect = async (cutBy: AbortSignal): Promise<Cluster> => {
    connector ??= import('../cluster/connect').then(({connectorFor}) => connectorFor(options))
    return (await connector)(cutBy)
  }
  let cluster: Promise<Cluster> | undefined
  const given = Object.entries({kubeconfig, context, as, 'as-uid': flags['as-uid']}).flatMap(([name, value]) =>
    value ? [`--${name}`, value] : [],
  )
  const connectionFlags = [...given, ...(flags['as-group'] ?? []).flatMap((group) => ['--as-group', group])]
  const connected = (): Promise<Cluster> => (cluster ??= connect(signal))
  return {
    cluster: connected,
    history: new Recorder(connected),
    lastResort: (limitMs) => connect(AbortSignal.timeout(limitMs)),
    namespace: namespace || undefined,
    connectionFlags,
    signal,
    outputClosed,
    reporter,
    ledger: new Ledger(reporter, connectionFlags),
  }
}

async function printObjects({terminal}: Output, {objects}: Ledger): Promise<void> {
  const {printableYaml} = await import('../ui/yaml-view')
  terminal.out.write(printableYaml(objects))
}
