import {quoted} from '../../base/phrases'
import {didYouMean} from '../../base/suggestions'
import type {Problem} from '../../kinds/checks/kind-checks'
import {childOf, valueAt} from '../../kube/api/fields'
import type {FieldPath, KubeObject} from '../../kube/api/objects'
import {isSensitive} from '../../masking'
import {entriesOf, formatFieldPath} from '../field-path'
import {describeType, fillIn, placeholderIn} from '../problems'
import {guessField} from './suggest-field'

// The words for a field that does not fit its schema, whether the server found it or an offline check.

const BASE64 = /^[A-Za-z\d+/]*={0,2}$/

const TYPE_WORDS = {
  string: 'a string',
  list: 'a list',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  mapping: 'a mapping',
}
type ValueType = keyof typeof TYPE_WORDS

export function unknownField(object: KubeObject, path: FieldPath): Problem {
  return {
    path,
    message: `Unknown field ${quoted(String(path.at(-1)))} in ${object.kind}.`,
    hint: guessField(object, path).hint,
    reason: 'unknown-field',
  }
}

/** `type` is in the words of Go, of OpenAPI or of server-side apply. */
export function wrongType(object: KubeObject, path: FieldPath, type: string): Problem {
  const value = valueAt(object, path)
  const wanted = wantedType(type)
  if (wanted === 'integer' && typeof value === 'number') {
    const message = Number.isInteger(value)
      ? `${fieldNameOf(path)} is too large.`
      : `${fieldNameOf(path)} must be a whole number.`
    return {path, message, hint: 'Use a whole number that fits the field.'}
  }
  return {
    path,
    message: `${fieldNameOf(path)} must be ${TYPE_WORDS[wanted]}, but is ${describeType(value)}.`,
    hint: typeHint(wanted, value),
  }
}

function wantedType(type: string): ValueType {
  if (
    /^(string|\[\]uint8|v1\.(\w*(Policy|Type|Mode|Operator|Effect|Name|Medium|Action)|Protocol|URIScheme|Capability))$/.test(
      type,
    )
  )
    return 'string'
  if (/^(\[\]|array|list)/.test(type)) return 'list'
  if (/^u?int/.test(type)) return 'integer'
  if (/^(float|num)/.test(type)) return 'number'
  return type.startsWith('bool') ? 'boolean' : 'mapping'
}

function typeHint(wanted: ValueType, value: unknown): string {
  if (typeof value === 'string' && placeholderIn(value)) return fillIn(value)
  if (wanted === 'list') return 'Start each item with a dash, or put the items in [brackets].'
  if (wanted === 'mapping') return 'Write it as "key: value" lines, with a space after each colon.'
  if (wanted !== 'string') return `Write ${TYPE_WORDS[wanted]}, without quotes.`
  if (typeof value === 'boolean')
    return 'Put it in quotes: without them YAML reads yes, no, on, off, y and n as booleans too.'
  return Array.isArray(value) ? 'Give one value, in quotes.' : 'Put it in quotes.'
}

export function badQuantity(object: KubeObject, path: FieldPath): Problem {
  const text = String(valueAt(object, path))
  const shown = isSensitive(object, path) ? 'this' : quoted(text)
  const [, amount, unit] = /^([\d.]+) *([kmgtp])(?:i?b|i|(?<=[Kgtp]))$/i.exec(text) ?? []
  const meant = unit && `${amount}${unit.toUpperCase()}i`
  return {
    path,
    message: `${fieldNameOf(path)} must be a quantity, and ${shown} is not one.`,
    hint: placeholderIn(text)
      ? fillIn(text)
      : didYouMean(meant, 'A quantity is a number with an optional unit and no space: 2, 500m, 512Mi, 8Gi.'),
  }
}

export function badBase64(object: KubeObject): Problem[] {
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
