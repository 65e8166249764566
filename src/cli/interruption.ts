import {LONGEST_TIMER_MS} from '../cluster/cancellation'
import {CommandError, timeoutError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {formatDuration} from '../text/duration'
import type {Terminal} from '../ui/terminal'

/** A second signal this soon is the same one, passed on by npm or a shell as well as sent to the group. */
const ECHO_MS = 500

/** However the tidying goes, a signal ends the process by then. */
const LAST_CHANCE_MS = 4800

/** The ways a command is cut short from outside: a signal, its time limit, or a reader that has left. */
export class Interruption {
  private readonly stop = new AbortController()
  private readonly closed = new AbortController()
  private signalledAt: number | undefined

  constructor(private readonly terminal: Terminal) {
    process.on('SIGINT', () => this.onSignal(EXIT.interrupted, 'Interrupted.'))
    process.on('SIGTERM', () => this.onSignal(EXIT.terminated, 'Stopped by SIGTERM.'))
    const gone = new CommandError(EXIT.outputClosed, [])
    terminal.out.stream.on('error', () => this.closed.abort(gone))
    terminal.err.stream.on('error', () => this.closed.abort(gone))
  }

  get signal(): AbortSignal {
    return this.stop.signal
  }

  get outputClosed(): AbortSignal {
    return this.closed.signal
  }

  limitTo(limitMs: number, remainingMs = limitMs): void {
    const timeUp = (): void =>
      this.stop.abort(timeoutError(`The limit of ${formatDuration(limitMs)} has passed (--timeout).`))
    if (remainingMs > LONGEST_TIMER_MS)
      setTimeout(() => this.limitTo(limitMs, remainingMs - LONGEST_TIMER_MS), LONGEST_TIMER_MS)
    else setTimeout(timeUp, remainingMs)
  }

  private onSignal(exitCode: number, message: string): void {
    if (this.signalledAt !== undefined && Date.now() - this.signalledAt > ECHO_MS) this.quit(exitCode)
    this.signalledAt ??= Date.now()
    // The terminal has echoed "^C" where the next line would start.
    if (this.terminal.err.isTerminal) this.terminal.err.write('\r')
    this.stop.abort(new CommandError(exitCode, [finding('interrupted', message)]))
    setTimeout(() => this.quit(exitCode), LAST_CHANCE_MS)
  }

  private quit(exitCode: number): never {
    if (this.terminal.err.isTerminal) this.terminal.err.write('\x1b[?25h\n')
    process.exit(exitCode)
  }
}
