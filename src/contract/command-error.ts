import {EXIT} from './exit-codes'
import {type Finding, finding} from './findings'

/** An expected way for a command to end early. It is shown as its findings, never as a stack trace. */
export class CommandError extends Error {
  constructor(
    readonly exitCode: number,
    readonly findings: Finding[],
  ) {
    super(findings.map(({message}) => message).join('\n'))
  }
}

export function usageError(message: string, hint?: string): CommandError {
  return new CommandError(EXIT.invalid, [finding('usage', message, {hint})])
}
