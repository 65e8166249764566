import {Lexer} from 'yaml'

type Step = () => Generator<string, unknown>

/** Private parts of the lexer. The version of `yaml` is pinned, and the reader's tests fail if they move. */
interface LexerInternals {
  indentNext: number
  parseFlowCollection: Step
  parseQuotedScalar: Step
}

/** A lexer that, like kubectl's, lets brackets and quotes go on over lines of any indentation. */
export function lenientLexer(): Lexer {
  const lexer = new Lexer()
  const internals = lexer as unknown as LexerInternals
  for (const name of ['parseFlowCollection', 'parseQuotedScalar'] as const) {
    const step = internals[name].bind(lexer)
    internals[name] = function* () {
      const {indentNext} = internals
      internals.indentNext = 0
      const next = yield* step()
      internals.indentNext = indentNext
      return next
    }
  }
  return lexer
}
