import {EXIT} from '../contract/exit-codes'
import {failed} from '../operations/session/results'
import {deliver} from './lost-output'
import {processTerminal} from './terminal/process-terminal'
import {type Format, Output} from './views/output'
import {PlainView} from './views/plain-view'

/** Ends the process with the exit code that the work sets. Any error is told in this format, and gives its own code. */
export async function runToExit(work: () => Promise<void>, format: Format): Promise<void> {
  const terminal = processTerminal()
  const fail = (error: unknown): Promise<void> => {
    const result = failed(error)
    process.exitCode = result.exitCode
    return new Output(terminal, format).finish(result, true)
  }
  const exit = async (): Promise<void> => {
    const loss = await deliver(terminal)
    if (loss) {
      for (const finding of loss.findings) new PlainView(terminal.err).hear({type: 'finding', finding})
      // Any other code already says that something is wrong, and may be the job's verdict.
      if (process.exitCode === EXIT.done) process.exitCode = loss.exitCode
      await terminal.err.flush()
    }
    process.exit()
  }
  // Node's own exit code for these is 1, which would say that the job failed.
  process.once('uncaughtException', (error) => {
    process.on('uncaughtException', () => process.exit(EXIT.bug))
    void fail(error).then(exit)
  })
  // Should the work ever run dry without an answer, that must not pass for success.
  process.exitCode = EXIT.bug
  await work().catch(fail)
  await exit()
}
