import {CST, Lexer} from 'yaml'

const MARKERS: string[] = [CST.DOCUMENT, CST.SCALAR, CST.FLOW_END]

/**
 * Like kubectl and unlike the standard, lets brackets and quotes go on over lines of any indentation. The standard asks
 * for none at the top level, so a new lexer takes over where such a value opens.
 */
export function* lenientLexemes(text: string): Generator<string> {
  let lexemes = new Lexer().lex(text)
  let offset = 0
  let brackets = 0
  let previous = ''
  let takenOverUntil = 0
  for (let next = lexemes.next(); !next.done; next = lexemes.next()) {
    const lexeme = next.value
    const type = previous === CST.SCALAR ? 'scalar' : CST.tokenType(lexeme)
    const opensBracket = type === 'flow-seq-start' || type === 'flow-map-start'
    const endsLineInQuotes = type?.endsWith('quoted-scalar') && text[offset + lexeme.length] === '\n'
    if (brackets === 0 && offset >= takenOverUntil && (opensBracket || endsLineInQuotes)) {
      takenOverUntil = text.indexOf('\n', offset) + 1 || text.length
      lexemes = new Lexer().lex(text.slice(offset))
      // Its first lexeme would start another document.
      lexemes.next()
      continue
    }
    if (opensBracket) brackets++
    if ((type === 'flow-seq-end' || type === 'flow-map-end') && brackets > 0) brackets--
    if (!MARKERS.includes(lexeme)) offset += lexeme.length
    previous = lexeme
    yield lexeme
  }
}
