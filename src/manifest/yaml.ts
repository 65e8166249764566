import {Composer, type CST, Lexer, Parser} from 'yaml'
import {codePoint, tooDeep, tooMany} from './problems'
import type {ParsedDocument, Source} from './source'
import {reportSyntaxError} from './yaml-errors'
import {ValueBuilder} from './yaml-values'

/** kubectl refuses most of these, and takes the rest for line breaks. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\ufffe\uffff]/u

/** The documents that parse. The problems of the others go to `source`. */
export function* yamlDocuments(source: Source): Generator<ParsedDocument> {
  const unprintable = UNPRINTABLE.exec(source.text)
  if (unprintable) {
    source.abandon(
      {
        message: `This line has a control character (${codePoint(unprintable[0])}), which YAML does not allow.`,
        hint: 'Remove it, or write it as an escape such as \\u001b inside double quotes.',
      },
      unprintable.index,
    )
  }
  const builder = new ValueBuilder(source)
  for (const [start, end] of documentRanges(source)) {
    // Every scalar stays text here, and the builder gives it its type.
    const composer = new Composer({
      version: '1.1',
      schema: 'failsafe',
      merge: false,
      resolveKnownTags: false,
      uniqueKeys: false,
    })
    for (const {contents, errors} of composer.compose(tokens(source, start, end))) {
      const error = errors.reduce((first, next) => (next.pos[0] < (first?.pos[0] ?? 0) ? next : first), errors[0])
      const known = source.problems.length
      if (error) reportSyntaxError(source, error, start)
      const document = contents && !error ? builder.document(contents, start) : undefined
      if (document && source.problems.length === known) yield document
    }
  }
}

/** Like kubectl, cuts the text at its `---` lines first, so that a broken document cannot swallow the next. */
function documentRanges(source: Source): Array<[start: number, end: number]> {
  const {text, limits} = source
  const starts = [0]
  for (const {index} of text.matchAll(/^---(?=\s|$)/gm)) {
    if (index > 0) starts.push(index)
    if (starts.length > limits.documents) source.abandon(tooMany(limits.documents, 'documents'))
  }
  return starts.map((start, index) => [start, starts[index + 1] ?? text.length])
}

function* tokens(source: Source, start: number, end: number): Generator<CST.Token> {
  const {limits} = source
  const parser = new Parser()
  let count = 0
  for (const lexeme of new Lexer().lex(source.text.slice(start, end))) {
    if (++count > limits.documentTokens) source.abandon(tooMany(limits.documentTokens, 'tokens in one document'))
    yield* parser.next(lexeme)
    // The stack also holds the document, and the scalar that is being read.
    if (parser.stack.length > limits.depth + 2) source.abandon(tooDeep(limits), start + parser.offset - 1)
  }
  yield* parser.end()
}
