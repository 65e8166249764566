// This adds a listener to stdout, which the terminal can only take off if it is there by then.
import '@oclif/core/command'
import {Config} from '@oclif/core/config'
import {description, version} from '../package.json'
import {didYouMean, nearestOrLonger} from './base/suggestions'
import {jsonFormatIn, ownWords, splitCommand} from './cli/argv'
import type {NamedCommand} from './cli/commands'
import {allCommands, COMMAND_IDS, commandNamed} from './cli/commands'
import {commandHelp, rootHelp} from './cli/help'
import {adviceOnForeign, refuseKubectlHabit} from './cli/kubectl-habits'
import {runToExit} from './cli/run-to-exit'
import {processTerminal} from './cli/terminal/process-terminal'
import {usageError} from './contract/command-error'
import {EXIT} from './contract/exit-codes'
import {hintOf} from './contract/hints'

/** Runs one command line and ends the process with its exit code. */
export function main(argv: string[], root: string): Promise<void> {
  return runToExit(() => dispatch(argv, root), jsonFormatIn(argv) ?? 'text')
}

async function dispatch(argv: string[], root: string): Promise<void> {
  const {out} = processTerminal()
  if (argv[0] === '__complete') {
    const {complete} = await import('./cli/complete')
    out.print(await complete(argv.slice(1)))
    process.exitCode = EXIT.done
    return
  }
  const {command, rest} = splitCommand(argv)
  const own = ownWords(rest)
  if (command === 'version' || (!command && own.includes('--version'))) {
    out.print([`trainctl ${version}`])
    process.exitCode = EXIT.done
    return
  }
  if (command) refuseKubectlHabit(command, rest)
  const topic = command === 'help' ? splitCommand(rest).command : command
  const found = topic === undefined ? undefined : await commandNamed(topic)
  if (topic !== undefined && !found) throw unknownCommand(topic)
  const asksForHelp = command === 'help' || own.includes('--help') || own.includes('-h')
  if (found && !asksForHelp) return run(found, rest, root)
  if (!asksForHelp && argv.length > 0)
    throw usageError('There is no command among those flags.', hintOf('To see the commands:', 'trainctl --help'))
  out.print(found ? commandHelp(out, found.command) : rootHelp(out, description, await allCommands()))
  // Help that nobody asked for, as from an empty shell variable, is no success.
  process.exitCode = asksForHelp ? EXIT.done : EXIT.invalid
}

/** trainctl has no plugins or hooks, so oclif's configuration stays unloaded: loading it takes a fifth of a short command. */
function run({id, command}: NamedCommand, argv: string[], root: string): Promise<void> {
  return Object.assign(new command(argv, new Config({root})), {id}).run()
}

function unknownCommand(word: string): Error {
  const advice = didYouMean(nearestOrLonger(word, COMMAND_IDS), 'To see the commands:')
  return usageError(`There is no command "${word}".`, adviceOnForeign(word) ?? hintOf(advice, 'trainctl --help'))
}
