import {isRecord, valueAt} from '../../kubernetes/fields'
import type {FieldPath, KubeObject} from '../../kubernetes/objects'
import {didYouMean, folded, slipsBetween} from '../../text/suggestions'
import {formatFieldPath} from '../field-path'
import {fieldsOf, ROOT_SHAPES} from './field-names'

/** How far below one of its ancestors a misplaced field is looked for. */
const MAX_DESCENT = 6

/** What a field that its parent does not have is likely to be. */
export interface Guess {
  /** `misspelt`: one slip from a field of the same parent. `misplaced`: a field of another level. */
  as: 'misspelt' | 'misplaced' | 'unknown'
  hint: string
  /** The name that a misspelt field stands for. */
  meant?: string
}

/** What to do about the field at `path`, which the server does not know. */
export function unknownFieldHint(object: KubeObject, path: FieldPath): string {
  return guessField(object, path).hint
}

export function guessField(object: KubeObject, path: FieldPath): Guess {
  const key = String(path.at(-1))
  const shapes = shapesAlong(object, path.slice(0, -1))
  const siblings = [...fieldsOf(shapes.at(-1)).keys()].filter((name) => name !== '*')
  if (siblings.includes(key)) {
    const hint = 'Other versions of this API have the field, but the one on this cluster does not. Remove it.'
    return {as: 'unknown', hint}
  }
  const [nearest] = siblings.map((name) => ({name, gap: slipsBetween(name, key)})).sort((a, b) => a.gap - b.gap)
  const isWithin = (slips: number): boolean => nearest !== undefined && nearest.gap <= slips
  const respell = didYouMean(`"${nearest?.name}"`)
  if (isWithin(key.length > 3 ? 1 : 0)) return {as: 'misspelt', hint: respell, meant: nearest?.name}
  const home = properPlace(object, path, shapes)
  if (home?.length === 1 && valueAt(object, home) !== undefined)
    return {as: 'misplaced', hint: 'Only the top level of an object has this field. Remove it here.'}
  if (home) return {as: 'misplaced', hint: didYouMean(formatFieldPath(home), 'The field belongs at that level.')}
  const isNear = isWithin(key.length > 3 ? Math.max(2, Math.floor(key.length / 4)) : 1)
  return {as: 'unknown', hint: isNear ? respell : 'Check its spelling and its indentation, or remove it.'}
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
      for (const step of name === '*' ? Object.keys(isRecord(here) ? here : {}).slice(0, 1) : [name]) {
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
