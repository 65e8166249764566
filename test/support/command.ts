import {type ChildProcessWithoutNullStreams, spawn} from 'node:child_process'
import {constants} from 'node:os'
import {eventually} from './eventually'
import type {Json} from './test-cluster'

export interface CommandOptions {
  /** Written and closed. `null` leaves standard input open, for `type()`. */
  stdin?: string | Buffer | null
  /** Added to the sandbox's variables; `undefined` removes one. */
  env?: Record<string, string | undefined>
  cwd?: string
}

export class Result {
  constructor(
    /** As a shell gives it: 128 and the signal's number, if one killed it. */
    readonly code: number,
    readonly stdout: string,
    readonly stderr: string,
    /** Both, in the order of arrival. */
    readonly output: string,
  ) {}

  /** Standard output, which must be exactly one JSON document. */
  get json(): Json {
    return JSON.parse(this.stdout)
  }

  /** Standard output, which must be one JSON document on each line. */
  get jsonLines(): Json[] {
    return this.stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line))
  }
}

/** A running program. */
export class Command {
  stdout = ''
  stderr = ''
  output = ''
  readonly child: ChildProcessWithoutNullStreams
  readonly done: Promise<Result>
  result?: Result

  constructor(
    readonly argv: string[],
    {stdin = '', env, cwd}: CommandOptions,
  ) {
    this.child = spawn(argv[0] as string, argv.slice(1), {env, cwd})
    for (const name of ['stdout', 'stderr'] as const) {
      this.child[name].setEncoding('utf8').on('data', (text) => {
        this[name] += text
        this.output += text
      })
    }
    // A program may end without reading its input.
    this.child.stdin.on('error', () => {})
    if (stdin !== null) this.child.stdin.end(stdin)
    this.done = new Promise((resolve, reject) => {
      this.child.on('error', reject).on('close', (code, signal) => {
        const exitCode = code ?? 128 + constants.signals[signal as NodeJS.Signals]
        this.result = new Result(exitCode, this.stdout, this.stderr, this.output)
        resolve(this.result)
      })
    })
  }

  get isRunning() {
    return !this.result
  }

  /** Resolves once either output has shown this, and rejects if the program ends without it. */
  async waitFor(expected: string | RegExp) {
    await eventually(`${expected} in the output`, () => {
      const text = this.searchable()
      if (typeof expected === 'string' ? text.includes(expected) : expected.test(text)) return true
      if (this.result) throw new Error(`It ended with ${this.result.code} and never printed ${expected}:\n${text}`)
      return false
    })
  }

  type(keys: string) {
    this.child.stdin.write(keys)
  }

  /** Sends the signal, and gives the result once the program has ended. */
  signal(signal: NodeJS.Signals) {
    this.child.kill(signal)
    return this.done
  }

  /** For a failed test's report. */
  transcript() {
    const ending = this.result ? `exit ${this.result.code}` : 'still running'
    return `$ ${this.argv.slice(1).join(' ')}\n${this.searchable().slice(-4000)}[${ending}]`
  }

  protected searchable() {
    return this.output
  }
}
