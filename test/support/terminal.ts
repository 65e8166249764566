import {fileURLToPath} from 'node:url'
import {stripVTControlCharacters} from 'node:util'
import {inject} from 'vitest'
import {Command, type CommandOptions} from './command'
import {renderScreen} from './screen'

const DRIVER = fileURLToPath(new URL('pseudo-terminal.py', import.meta.url))
export const CTRL_C = '\u0003'

export interface TerminalOptions extends Omit<CommandOptions, 'stdin'> {
  columns?: number
  rows?: number
  /** Sends standard output to this file, as `> FILE` would, and leaves the rest on the terminal. */
  stdoutTo?: string
}

/** A program on a pseudo-terminal. `stdout` is everything that it drew, escape codes included. */
export class Terminal extends Command {
  private readonly size: {columns: number; rows: number}

  constructor(argv: string[], {columns = 120, rows = 40, stdoutTo = '', env, cwd}: TerminalOptions) {
    const driver = [inject('python') as string, '-IS', DRIVER, String(columns), String(rows), stdoutTo]
    super([...driver, ...argv], {stdin: null, cwd, env: {TERM: 'xterm-256color', ...env}})
    this.size = {columns, rows}
  }

  /** What a person sees now, as plain text. */
  get screen() {
    return renderScreen(this.stdout, this.size)
  }

  /** Whether, having ended, it left the cursor visible, the normal screen up, and echo and line editing as they were. */
  get isRestored() {
    const last = (code: string) => this.stdout.lastIndexOf(`\u001b[?${code}`)
    return this.stderr === 'modes kept' && last('25l') <= last('25h') && last('1049h') <= last('1049l')
  }

  /** As closing its window does: the program gets SIGHUP, and its reads and writes fail. */
  close() {
    return this.signal('SIGUSR1')
  }

  protected override searchable() {
    return stripVTControlCharacters(this.stdout)
  }
}
