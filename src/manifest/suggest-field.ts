import {distance} from 'fastest-levenshtein'
import type {FieldPath, KubeObject} from '../kubernetes/objects'
import {ROOT_SHAPES, SHAPES} from './field-names'
import {formatFieldPath, isMapping, valueAt} from './field-path'

/** How far below one of its ancestors a misplaced field is looked for. */
const MAX_DESCENT = 6

interface Field {
  shape?: string
  isList: boolean
}

/** What to do about the field at `path`, which the server does not know. */
export function unknownFieldHint(object: KubeObject, path: FieldPath): string {
  const key = String(path.at(-1))
  const shapes = shapesAlong(object, path.slice(0, -1))
  const siblings = [...fieldsOf(shapes.at(-1)).keys()].filter((name) => name !== '*')
  if (siblings.includes(key))
    return 'Other versions of this API have the field, but the one on this cluster does not. Remove it.'

  const gap = (name: string): number => distance(folded(name), folded(key))
  const nearest = siblings.sort((a, b) => gap(a) - gap(b))[0]
  const spelling = (tolerance: number): string | undefined =>
    nearest !== undefined && gap(nearest) <= tolerance ? `Did you mean "${nearest}"?` : undefined
  const home = properPlace(object, path, shapes)
  return (
    spelling(key.length > 3 ? 1 : 0) ??
    (home && `Did you mean ${formatFieldPath(home)}? The field belongs at that level.`) ??
    spelling(key.length > 3 ? Math.max(2, Math.floor(key.length / 4)) : 1) ??
    'Check its spelling and its indentation, or remove it.'
  )
}

function folded(name: string): string {
  return name.toLowerCase().replace(/[-_]/g, '')
}

function fieldsOf(shape: string | undefined): Map<string, Field> {
  const entries = (shape === undefined ? undefined : SHAPES[shape])?.split(' ') ?? []
  return new Map(
    entries.map((entry) => {
      const [name = '', child] = entry.replace('[]', '').split(':')
      return [name, {shape: child === '' ? name : child, isList: entry.endsWith('[]')}]
    }),
  )
}

/** The shape at the root and after each step. In a kind that is not listed, metadata and pod specs are still known. */
function shapesAlong(object: KubeObject, path: FieldPath): Array<string | undefined> {
  const shapes = [ROOT_SHAPES[`${object.apiVersion} ${object.kind}`]]
  for (const [index, step] of path.entries()) {
    const fields = fieldsOf(shapes.at(-1))
    const listed = typeof step === 'number' ? shapes.at(-1) : (fields.get(step) ?? fields.get('*'))?.shape
    const isPodSpec = step === 'spec' && Array.isArray(valueAt(object, [...path.slice(0, index + 1), 'containers']))
    shapes.push(listed ?? (step === 'metadata' ? 'metadata' : isPodSpec ? 'podSpec' : undefined))
  }
  return shapes
}

/** The nearest place that has a field of this name. Each level that the user would have to add counts as further. */
function properPlace(object: KubeObject, path: FieldPath, shapes: Array<string | undefined>): FieldPath | undefined {
  const key = folded(String(path.at(-1)))
  let best: {path: FieldPath; cost: number} | undefined
  const search = (at: FieldPath, shape: string | undefined, cost: number, depth: number, added: number): void => {
    if (depth > MAX_DESCENT || added > 2 || cost >= (best?.cost ?? Number.POSITIVE_INFINITY)) return
    const here = valueAt(object, at)
    for (const [name, field] of fieldsOf(shape)) {
      if (folded(name) === key && cost < (best?.cost ?? Number.POSITIVE_INFINITY)) best = {path: [...at, name], cost}
      if (field.shape === undefined) continue
      for (const step of name === '*' ? Object.keys(isMapping(here) ? here : {}).slice(0, 1) : [name]) {
        const missing = valueAt(here, [step]) === undefined ? 1 : 0
        search(
          [...at, step, ...(field.isList ? [0] : [])],
          field.shape,
          cost + 1 + 2 * missing,
          depth + 1,
          added + missing,
        )
      }
    }
  }
  for (let length = path.length - 1; length >= 0; length--) {
    if (typeof path[length] !== 'number') search(path.slice(0, length), shapes[length], path.length - 1 - length, 0, 0)
  }
  return best?.path
}
