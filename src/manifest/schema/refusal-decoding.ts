import {childOf, valueAt} from '../../kubernetes/fields'
import type {FieldPath, KubeObject} from '../../kubernetes/objects'
import {isQuantity} from '../../kubernetes/quantity'
import {quoted} from '../../text/phrases'
import {didYouMean} from '../../text/suggestions'
import {entriesOf, formatFieldPath, leavesOf, parseFieldPath} from '../field-path'
import {describeType, FILL_IN, type PlacedProblem, placeholderIn} from '../problems'
import {isSensitive} from '../secrets'
import {unknownFieldHint} from './suggest-field'

// The server could not decode the object. It says little about where, so the place is looked up in the object.

const BASE64 = /^[A-Za-z\d+/]*={0,2}$/
const GO_NAME_OF_TYPE: Record<string, string> = {
  'a list': 'array',
  'a mapping': 'object',
  'a boolean': 'bool',
  'a number': 'number',
  'a string': 'string',
}

/** Empty when the message is about something else. */
export function decodingProblems(object: KubeObject, message: string): PlacedProblem[] {
  if (/strict decoding error/.test(message))
    return unknownFieldsIn(message, object).map((path) => unknownField(object, path))
  if (/failed to create typed patch object/.test(message)) return applyProblems(object, message)
  if (/quantities must match|unable to parse (quantity's suffix|numeric part of quantity)/.test(message))
    return badQuantities(object)
  if (/illegal base64 data/.test(message)) return badBase64(object)
  if (/namespace of the provided object does not match/.test(message)) {
    const hint = 'Remove it from the manifest, or name the same one with -n.'
    return [
      {path: ['metadata', 'namespace'], message: 'The namespace is not the one that the request was sent to.', hint},
    ]
  }
  const time = /parsing time "([^"]*)" as/.exec(message)?.[1]
  if (time === undefined) return unmarshalProblems(object, message)
  return [...leavesOf(object)]
    .filter(([, value]) => value === time)
    .map(([path]) => ({
      path,
      message: `${fieldNameOf(path)} is not a time.`,
      hint: 'Write it like 2026-01-05T10:00:00Z.',
    }))
}

export function unknownFieldsIn(message: string, object: KubeObject): FieldPath[] {
  const matches = [...message.matchAll(/unknown field "((?:[^"\\]|\\.)*)"/g)]
  return matches.map(([, field = '']) => parseFieldPath(field.replace(/\\(["\\])/g, '$1'), object))
}

export function unknownField(object: KubeObject, path: FieldPath): PlacedProblem {
  return {
    path,
    message: `Unknown field ${quoted(String(path.at(-1)))} in ${object.kind}.`,
    hint: unknownFieldHint(object, path),
    reason: 'unknown-field',
  }
}

/** Server-side apply gives one line for each problem, and ends it with a dump of the value, which is never passed on. */
function applyProblems(object: KubeObject, message: string): PlacedProblem[] {
  return [...message.matchAll(/(?:\): |^ +)(\..*?): (.*)$/gm)].map(([, field = '', detail = '']) => {
    const path = parseFieldPath(field, object)
    if (detail.startsWith('field not declared')) return unknownField(object, path)
    const expected = /^expected (\w+)/.exec(detail)?.[1]
    if (expected) return wrongType(object, path, expected)
    return {path, message: `${fieldNameOf(path)} is refused: ${detail.replace(/, got .*/, '')}.`}
  })
}

/** Go's decoder names the fields on the way, but neither list indexes nor map keys. */
function unmarshalProblems(object: KubeObject, message: string): PlacedProblem[] {
  const [, got, literal, owner, field, type] =
    /cannot unmarshal (\w+)(?: (\S+))? into Go struct field (\w*)\.(\S+) of type (\S+)/.exec(message) ?? []
  if (field === undefined || type === undefined) return []
  // Capitalised steps are embedded Go structs, which have no level in the manifest.
  const names = field.split('.').filter((name) => !/^[A-Z]/.test(name))
  if (owner === 'ObjectMeta' && !names.includes('metadata')) names.unshift('metadata')
  const isCulprit = (value: unknown): boolean =>
    GO_NAME_OF_TYPE[describeType(value)] === got && (literal === undefined || Number(literal) === value)
  return pathsThrough(object, names, [])
    .flatMap((path): FieldPath[] => {
      const value = valueAt(object, path)
      const inside = /^(\[\]|map\[)/.test(type) ? [] : entriesOf(value).filter(([, child]) => isCulprit(child))
      if (inside.length > 0) return inside.map(([step]) => [...path, step])
      return isCulprit(value) ? [path] : []
    })
    .map((path) => wrongType(object, path, type))
}

function pathsThrough(value: unknown, names: string[], path: FieldPath): FieldPath[] {
  const [name, ...rest] = names
  if (value === undefined) return []
  if (name === undefined) return [path]
  if (Array.isArray(value)) return value.flatMap((item, index) => pathsThrough(item, names, [...path, index]))
  if (/ReplicaSpecs$/.test(String(path.at(-1))))
    return entriesOf(value).flatMap(([role, spec]) => pathsThrough(spec, names, [...path, role]))
  return pathsThrough(childOf(value, name), rest, [...path, name])
}

/** `type` is in the words of Go, of OpenAPI or of server-side apply. */
export function wrongType(object: KubeObject, path: FieldPath, type: string): PlacedProblem {
  const value = valueAt(object, path)
  const wanted = wantedType(type)
  if (wanted === 'a whole number' && typeof value === 'number') {
    const message = Number.isInteger(value)
      ? `${fieldNameOf(path)} is too large.`
      : `${fieldNameOf(path)} must be a whole number.`
    return {path, message, hint: 'Use a whole number that fits the field.'}
  }
  return {
    path,
    message: `${fieldNameOf(path)} must be ${wanted}, but is ${describeType(value)}.`,
    hint: typeHint(wanted, value),
  }
}

function wantedType(type: string): string {
  if (
    /^(string|\[\]uint8|v1\.(\w*(Policy|Type|Mode|Operator|Effect|Name|Medium|Action)|Protocol|URIScheme|Capability))$/.test(
      type,
    )
  )
    return 'a string'
  if (/^(\[\]|array|list)/.test(type)) return 'a list'
  if (/^u?int/.test(type)) return 'a whole number'
  if (/^(float|num)/.test(type)) return 'a number'
  return type.startsWith('bool') ? 'true or false' : 'a mapping'
}

function typeHint(wanted: string, value: unknown): string {
  if (typeof value === 'string' && placeholderIn(value)) return FILL_IN
  if (wanted === 'a list') return 'Start each item with a dash, or put the items in [brackets].'
  if (wanted === 'a mapping') return 'Write it as "key: value" lines, with a space after each colon.'
  if (wanted !== 'a string') return `Write ${wanted}, without quotes.`
  if (typeof value === 'boolean')
    return 'Put it in quotes: without them YAML reads yes, no, on, off, y and n as booleans too.'
  return Array.isArray(value) ? 'Give one value, in quotes.' : 'Put it in quotes.'
}

function badQuantities(object: KubeObject): PlacedProblem[] {
  const holdsQuantity = (path: FieldPath): boolean =>
    /^(limits|requests|overhead|hard|capacity|max|min|default|defaultRequest)$/.test(String(path.at(-2))) ||
    /^(sizeLimit|divisor)$/.test(String(path.at(-1)))
  return [...leavesOf(object)]
    .filter(([path, value]) => holdsQuantity(path) && value !== null && !isQuantity(value))
    .map(([path]) => badQuantity(object, path))
}

export function badQuantity(object: KubeObject, path: FieldPath): PlacedProblem {
  const text = String(valueAt(object, path))
  const shown = isSensitive(object, path) ? 'this' : quoted(text)
  const [, amount, unit] = /^([\d.]+) *([kmgtp])(?:i?b|i|(?<=[Kgtp]))$/i.exec(text) ?? []
  const meant = unit && `${amount}${unit.toUpperCase()}i`
  return {
    path,
    message: `${fieldNameOf(path)} must be a quantity, and ${shown} is not one.`,
    hint: placeholderIn(text)
      ? FILL_IN
      : didYouMean(meant, 'A quantity is a number with an optional unit and no space: 2, 500m, 512Mi, 8Gi.'),
  }
}

export function badBase64(object: KubeObject): PlacedProblem[] {
  const field = object.kind === 'Secret' ? 'data' : 'binaryData'
  const isBase64 = (text: string): boolean => text.length % 4 === 0 && BASE64.test(text)
  return entriesOf(childOf(object, field))
    .filter(([, value]) => typeof value === 'string' && !isBase64(value.replace(/[\r\n]/g, '')))
    .map(([key]) => ({
      path: [field, key],
      message: `The value of ${quoted(String(key))} is not base64.`,
      hint: `Encode it, or move it to ${field === 'data' ? 'stringData' : 'data'}, which takes plain text.`,
    }))
}

/** The end of a path, enough to name the field in a sentence: `image`, `args[2]`. */
export function fieldNameOf(path: FieldPath): string {
  const start = path.findLastIndex((step) => typeof step === 'string')
  if (start < 0) return 'The object'
  // A key of the user's own, such as a label, makes little sense without its map.
  const isOwnKey = /^(labels|annotations|data|stringData|binaryData|nodeSelector|limits|requests)$/.test(
    String(path[start - 1]),
  )
  return formatFieldPath(path.slice(isOwnKey ? start - 1 : start))
}
