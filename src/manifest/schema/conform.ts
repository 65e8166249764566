import {isRecord, setOwn} from '../../kubernetes/fields'
import type {FieldPath, KubeObject} from '../../kubernetes/objects'
import {isQuantity} from '../../kubernetes/quantity'
import type {Mapping} from '../field-path'
import type {PlacedProblem} from '../problems'
import {fieldsOf, ROOT_SHAPES} from './field-names'
import {badQuantity, wrongType} from './field-problems'
import {typeOfField} from './field-types'

export interface Conformed {
  /** A copy with only known fields of the right type, and no nulls. An item of a list keeps its place. */
  object: KubeObject
  mistyped: PlacedProblem[]
  unknown: FieldPath[]
}

/** Holds an object against the known fields of its kind. Of any other kind, only the metadata is known. */
export function conform(original: KubeObject, apiVersion = original.apiVersion): Conformed {
  const mistyped: PlacedProblem[] = []
  const unknown: FieldPath[] = []
  const report = (path: FieldPath, type: string): undefined => {
    mistyped.push(type === 'quantity' ? badQuantity(original, path) : wrongType(original, path, type))
  }

  const typed = (value: unknown, type: string, path: FieldPath): unknown => {
    if (value === null || value === undefined) return undefined
    const inner = type.slice(0, -2)
    if (type.endsWith('[]')) {
      if (!Array.isArray(value)) return report(path, 'array')
      return value.map((item, index) => typed(item, inner, [...path, index]) ?? emptyOf(inner))
    }
    if (!type.endsWith('{}') && !type.startsWith(':'))
      return isOfType(value, type) ? value : (report(path, type) ?? asMeant(value, type))
    if (!isRecord(value)) return report(path, 'object')
    const copy: Mapping = {}
    for (const [key, child] of Object.entries(value)) {
      const childType = type.endsWith('{}') ? inner : typeIn(type.slice(1), key)
      if (childType === undefined && key !== 'status') unknown.push([...path, key])
      const kept = childType === undefined ? undefined : typed(child, childType, [...path, key])
      if (kept !== undefined) setOwn(copy, key, kept)
    }
    return copy
  }

  const shape = ROOT_SHAPES[`${apiVersion} ${original.kind}`]
  const object = shape
    ? typed(original, `:${shape}`, [])
    : {...original, metadata: typed(original.metadata, ':metadata', ['metadata'])}
  return {object: object as KubeObject, mistyped, unknown}
}

/** A shape is written with a colon before its name. */
function typeIn(shape: string, key: string): string | undefined {
  const fields = fieldsOf(shape)
  const field = fields.get(key) ?? fields.get('*')
  return field && (field.shape ? `:${field.shape}${field.isList ? '[]' : ''}` : typeOfField(shape, key))
}

function isOfType(value: unknown, type: string): boolean {
  if (type === 'quantity') return isQuantity(value)
  return type === 'any' || (type === 'integer' ? Number.isInteger(value) : typeof value === type)
}

/** `"2"` where 2 belongs, or the reverse. Reading it as it was meant keeps one slip from looking like several. */
function asMeant(value: unknown, type: string): unknown {
  if (typeof value === 'object') return undefined
  if (type === 'string') return String(value)
  if (type === 'integer') return /^-?\d{1,15}$/.test(String(value)) ? Number(value) : undefined
  return type === 'boolean' && /^(true|false)$/i.test(String(value)) ? /^t/i.test(String(value)) : undefined
}

function emptyOf(type: string): unknown {
  return type.startsWith(':') ? {} : type === 'integer' ? 0 : ''
}
