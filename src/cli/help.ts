import {stripVTControlCharacters} from 'node:util'
import {type Command, type Config, Help} from '@oclif/core'
import {EXIT, EXIT_MEANINGS} from '../contract/exit-codes'

const ROOT_EXAMPLES = [
  'trainctl submit -f job.yaml --wait     # run it; the exit code is the verdict',
  'trainctl describe bert                 # why is it stuck, or why did it fail?',
  'trainctl recreate -f job.yaml          # run it again, once the old pods are gone',
  'trainctl COMMAND --help                # flags and more examples',
]

export function exitCodeRows(): [string, string][] {
  return Object.entries(EXIT).map(([name, code]) => [String(code), EXIT_MEANINGS[name as keyof typeof EXIT]])
}

/** oclif's help, with examples on the first page and the exit codes on every page. */
export class TrainctlHelp extends Help {
  constructor(config: Config) {
    super(config, {
      hideAliasesFromRoot: true,
      maxWidth: Math.min(120, process.stdout.columns || 120),
      stripAnsi: !process.stdout.isTTY || Boolean(process.env.NO_COLOR),
    })
  }

  protected override async showRootHelp(): Promise<void> {
    await super.showRootHelp()
    this.log(`${this.section('EXAMPLES', ROOT_EXAMPLES.join('\n'))}\n`)
    this.log(this.section('EXIT CODES', exitCodeRows()))
  }

  override async showCommandHelp(command: Command.Loadable): Promise<void> {
    await super.showCommandHelp(command)
    this.log(this.section('EXIT CODES', exitCodeRows()))
  }

  protected override log(...lines: string[]): void {
    process.stdout.write(
      `${lines.map((line) => (this.opts.stripAnsi ? stripVTControlCharacters(line) : line)).join(' ')}\n`,
    )
  }
}
