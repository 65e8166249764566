import {isStep} from './activity'
import {type LoggedError, lastOf, type Raised} from './errors'
import {isLaunchers} from './launchers'
import {hasSignature, signatureNamed, signatures} from './signatures'
import type {Signature} from './signatures/signature'
import type {Line} from './untangle'

export interface Classified {
  error: LoggedError
  signature: Signature
  /** The exception, and the line of it, that the signature matched. */
  raised: Raised
  statement: Line
  /** The error that ended the process, where this one only gives its reason. */
  explained?: LoggedError
}

/** A command line, as a shell, a launcher or a parser of arguments repeats it. Its words say nothing of what happened. */
const ECHO =
  /^\++ .*|\bNamespace\(.*|^usage: .*|\[(?:'[^']{0,400}', ){1,400}'[^']{0,400}'\]|(?<=[\s[])--[a-z][\w-]{0,100}/g

function withoutEchoes(text: string): string {
  return text.replace(ECHO, '')
}

/** Whether a line by itself tells of trouble. */
export function isNotable(text: string): boolean {
  return hasSignature(withoutEchoes(text))
}

/** Looks up what the error itself says. What a launcher or a wrapper says around it is left out. */
export function classify(error: LoggedError): Classified {
  const own = error.raised.filter(({line, isWrapper}) => !isWrapper && !isLaunchers(line.text))
  const last = own.at(-1)
  if (!last) {
    const raised = lastOf(error)
    return {error, signature: signatureNamed('launcher-report'), raised, statement: raised.line}
  }
  // Of a chain's exceptions that say the same, the last has the plainest words.
  const said = own
    .toReversed()
    .flatMap((raised) =>
      [raised.line, ...raised.more].map((statement) => ({raised, statement, text: withoutEchoes(statement.text)})),
    )
  for (const signature of signatures()) {
    const isGeneral = signature.id === 'exception' || signature.id === 'error-line'
    if (isGeneral && error.form !== 'mention') break
    const match = said.find(({text}) => signature.pattern.test(text))
    if (match && signature.blame !== 'wrapper')
      return {error, signature, raised: match.raised, statement: match.statement}
  }
  return {error, signature: signatureNamed('exception'), raised: last, statement: last.line}
}

export function isOwn({signature}: Classified): boolean {
  return (signature.blame ?? 'own') === 'own'
}

/** A line of progress may have a figure that is called an error. */
export function isMetric({signature, statement}: Classified): boolean {
  return signature.id === 'error-line' && isStep(statement.text) && /error: +[-\d.]{3}/i.test(statement.text)
}

export function isTelling({signature}: Classified): boolean {
  return signature.blame !== 'wrapper'
}
