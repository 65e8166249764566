import {EXIT} from './exit-codes'
import {type Finding, type FindingCode, finding} from './findings'
import type {Hint} from './hints'

/** An expected way for a command to end early. It is shown as its findings, never as a stack trace. */
export class CommandError extends Error {
  constructor(
    readonly exitCode: number,
    readonly findings: Finding[],
  ) {
    super(findings.map(({message}) => message).join('\n'))
  }
}

function ofOneFinding(exitCode: number, code: FindingCode): (message: string, hint?: Hint) => CommandError {
  return (message, hint) => new CommandError(exitCode, [finding(code, message, {hint})])
}

export const usageError = ofOneFinding(EXIT.invalid, 'usage')
export const localError = ofOneFinding(EXIT.invalid, 'local-error')
export const timeoutError = ofOneFinding(EXIT.timeout, 'timeout')
export const notFoundError = ofOneFinding(EXIT.notFound, 'not-found')
export const conflictError = ofOneFinding(EXIT.conflict, 'conflict')
export const clusterError = ofOneFinding(EXIT.cluster, 'cluster-error')
