import {CommandError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import type {KubeObject} from '../kubernetes/objects'
import {decodeText} from './decode'
import {JsonReader, JsonSyntaxError} from './json'
import {DUMP_LIMITS, type Limits, MANIFEST_LIMITS} from './limits'
import type {Manifest} from './manifest'
import {asObject, itemsOf, manifestsOf, shapeProblems} from './objects'
import {tooLarge} from './problems'
import {type ParsedDocument, Source} from './source'
import {yamlDocuments} from './yaml'
import {visibleCause} from './yaml-errors'

// This module loads the YAML parser, so commands import it lazily.

/** The objects in YAML or JSON text. Throws one `CommandError` with all of its problems. */
export function parseManifests(text: string, file: string): Manifest[] {
  return parse(text, file, MANIFEST_LIMITS, (manifest) => manifest)
}

/** The objects in the output of `kubectl get`, which may be far larger than a manifest. */
export function parseObjects(bytes: Uint8Array, file: string): KubeObject[] {
  if (bytes.length > DUMP_LIMITS.bytes) new Source('', file, DUMP_LIMITS).abandon(tooLarge(DUMP_LIMITS))
  const text = decodeText(bytes, file)
  return wellFormedJson(text) ?? parse(text, file, DUMP_LIMITS, ({object}) => object)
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

function parse<T>(raw: string, file: string, limits: Limits, keep: (manifest: Manifest) => T): T[] {
  if (raw.length > limits.bytes) new Source('', file, limits).abandon(tooLarge(limits))
  // Files joined with `cat` have a byte order mark at the start of each part.
  const text = raw
    .replace(/\r\n?/g, '\n')
    .replace(/^\ufeff(?=---)|(?<=^|^---\n)(?<![^\n])\ufeff(?=apiVersion|kind|#|\{)/gm, '')
    .replace(/^\ufeff/, '')
  const source = new Source(text, file, limits)
  const kept: T[] = []
  for (const document of documentsOf(source)) {
    for (const manifest of manifestsOf(source, document)) kept.push(keep(manifest))
  }
  if (source.problems.length > 0) throw new CommandError(EXIT.invalid, source.problems)
  return kept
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
    if (!/^\s*\{\s*["“]/.test(source.text) || isYaml(source)) return yamlDocuments(source)
    const cause = visibleCause(source.textOfLine(source.lineAt(error.offset)).slice(0, 2000))
    const hint = 'Look for a missing comma, quote or bracket here or at the end of the line above.'
    return source.abandon(cause ?? {message: error.message, hint}, error.offset)
  }
}

function isYaml({text, file, limits}: Source): boolean {
  const trial = new Source(text, file, limits)
  try {
    return [...yamlDocuments(trial)].length > 0 && trial.problems.length === 0
  } catch (error) {
    if (error instanceof CommandError) return false
    throw error
  }
}
