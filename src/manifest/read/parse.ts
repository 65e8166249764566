import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import type {KubeObject} from '../../kubernetes/objects'
import {DUMP_LIMITS, type Limits, MANIFEST_LIMITS} from '../limits'
import type {Manifest} from '../manifest'
import {tooLarge, tooMany} from '../problems'
import {type ParsedDocument, Source} from '../source'
import {filledLength, fillTemplate, type Variables} from '../template'
import {decodeText} from './decode'
import {JsonReader, JsonSyntaxError} from './json'
import {asObject, isUntyped, itemsOf, manifestsOf, shapeProblems} from './objects'
import {yamlDocuments} from './yaml'
import {visibleCause} from './yaml-errors'

// This module loads the YAML parser, so commands import it lazily.

const LIST_START = /^apiVersion: v1\nitems:\n(?=- )/gm
const LIST_END = /^kind: List\nmetadata:\n(?: {2}.*\n){0,5}/gm

/** The objects in YAML or JSON text. Throws one `CommandError` with all of its problems. */
export function parseManifests(text: string, file: string, variables?: Variables): Manifest[] {
  const source = sourceOf(text, file, MANIFEST_LIMITS, true)
  if (!variables) return [...manifestsIn(source)]
  if (filledLength(source.text, variables) > MANIFEST_LIMITS.bytes) source.abandon(tooLarge(MANIFEST_LIMITS))
  const {text: whole, template} = fillTemplate(source.text, variables)
  return [...manifestsIn(new Source(whole, file, MANIFEST_LIMITS, true, template))]
}

/** Whether the text is sound, and holds only mappings that do not claim to be Kubernetes objects. */
export function holdsOnlyUntyped(text: string, file: string): boolean {
  const source = sourceOf(text, file, MANIFEST_LIMITS, true)
  const values = Array.from(documentsOf(source), ({value}) => value).filter((value) => value !== null)
  return source.problems.length === 0 && values.length > 0 && values.every(isUntyped)
}

/** The objects in the output of `kubectl get`, which may be far larger than a manifest. */
export function parseObjects(bytes: Uint8Array, file: string): KubeObject[] {
  if (bytes.length > DUMP_LIMITS.bytes) new Source('', file, DUMP_LIMITS).abandon(tooLarge(DUMP_LIMITS))
  const text = decodeText(bytes, file)
  const read = (text: string): KubeObject[] =>
    Array.from(manifestsIn(sourceOf(text, file, DUMP_LIMITS, false)), ({object}) => object)
  const json = wellFormedJson(text)
  if (json) return json
  const split = itemsAsDocuments(normalized(text))
  return (split === undefined ? undefined : unlessInvalid(() => read(split))) ?? read(text)
}

/** Undefined when anything is amiss, for the slower reader to say what and where. */
function wellFormedJson(text: string): KubeObject[] | undefined {
  try {
    const values = itemsOf(JSON.parse(text)).map(({value}) => value)
    return values.every((value) => shapeProblems(value).length === 0) ? values.map(asObject) : undefined
  } catch {
    return undefined
  }
}

/** Rewrites a List in kubectl's own layout as one document for each item, so that the parser never holds it whole. */
function itemsAsDocuments(text: string): string | undefined {
  if (text.search(LIST_START) < 0) return undefined
  return text.replace(LIST_START, '').replace(LIST_END, '---\n').replace(/^- /gm, '---\n  ')
}

function sourceOf(raw: string, file: string, limits: Limits, handWritten: boolean): Source {
  if (raw.length > limits.bytes) new Source('', file, limits).abandon(tooLarge(limits))
  const source = new Source(normalized(raw), file, limits, handWritten)
  let lines = 0
  for (let end = source.text.indexOf('\n'); end >= 0; end = source.text.indexOf('\n', end + 1)) {
    if (++lines > limits.lines) source.abandon(tooMany(limits.lines, 'lines'))
  }
  return source
}

function* manifestsIn(source: Source): Generator<Manifest> {
  for (const document of documentsOf(source)) yield* manifestsOf(source, document)
  if (source.problems.length > 0) throw new CommandError(EXIT.invalid, source.problems)
}

/** Unix line ends, the last included, and no byte order mark: files joined with `cat` have one before each part. */
function normalized(raw: string): string {
  const text = raw
    .replaceAll('\r\n', '\n')
    .replaceAll('\r', '\n')
    .replace(/(?<=^|\n---\n)\ufeff|(?<=\n)\ufeff(?=---|\{)/g, '')
  return text.endsWith('\n') ? text : `${text}\n`
}

/** Text that starts with a brace is JSON, or failing that YAML in flow style. */
function documentsOf(source: Source): Iterable<ParsedDocument> {
  if (!/^\s*\{/.test(source.text)) return yamlDocuments(source)
  try {
    const documents = new JsonReader(source).documents()
    return source.problems.length > 0 ? [] : documents
  } catch (error) {
    if (!(error instanceof JsonSyntaxError)) throw error
    source.problems.length = 0
    // As YAML, such a comment would become part of the next key.
    if (/^\/[/*]/.test(source.text.slice(error.offset, error.offset + 2))) {
      source.abandon({message: 'JSON has no comments.', hint: 'Remove it, or write the file as YAML.'}, error.offset)
    }
    if (!/^\s*\{\s*["“]/.test(source.text) || isYaml(source)) return yamlDocuments(source)
    const cause = visibleCause(source.textOfLine(source.lineAt(error.offset)).slice(0, 2000))
    const hint = 'Look for a missing comma, quote or bracket here or at the end of the line above.'
    return source.abandon(cause ?? {message: error.message, hint}, error.offset)
  }
}

function isYaml({text, file, limits, handWritten}: Source): boolean {
  const trial = new Source(text, file, limits, handWritten)
  return unlessInvalid(() => [...yamlDocuments(trial)]) !== undefined && trial.problems.length === 0
}

function unlessInvalid<T>(attempt: () => T): T | undefined {
  try {
    return attempt()
  } catch (error) {
    if (error instanceof CommandError) return undefined
    throw error
  }
}
