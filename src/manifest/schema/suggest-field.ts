import {didYouMean, folded, slipsBetween} from '../../base/suggestions'
import {isRecord, valueAt} from '../../kube/api/fields'
import type {FieldPath, KubeObject} from '../../kube/api/objects'
import {formatFieldPath} from '../field-path'
import {knownSchemas, rootSchema} from './known-schemas'
import {childSchema, type Schema} from './schema'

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

export function guessField(object: KubeObject, path: FieldPath): Guess {
  const key = String(path.at(-1))
  const schemas = schemasAlong(object, path.slice(0, -1))
  const siblings = Object.keys(schemas.at(-1)?.properties ?? {})
  if (siblings.includes(key)) {
    const hint = 'Other versions of this API have the field, but the one on this cluster does not. Remove it.'
    return {as: 'unknown', hint}
  }
  const [nearest] = siblings.map((name) => ({name, gap: slipsBetween(name, key)})).sort((a, b) => a.gap - b.gap)
  const isWithin = (slips: number): boolean => nearest !== undefined && nearest.gap <= slips
  const respell = didYouMean(`"${nearest?.name}"`)
  if (isWithin(key.length > 3 ? 1 : 0)) return {as: 'misspelt', hint: respell, meant: nearest?.name}
  const home = properPlace(object, path, schemas)
  if (home?.length === 1 && valueAt(object, home) !== undefined)
    return {as: 'misplaced', hint: 'Only the top level of an object has this field. Remove it here.'}
  if (home) return {as: 'misplaced', hint: didYouMean(formatFieldPath(home), 'The field belongs at that level.')}
  const isNear = isWithin(key.length > 3 ? Math.max(2, Math.floor(key.length / 4)) : 1)
  return {as: 'unknown', hint: isNear ? respell : 'Check its spelling and its indentation, or remove it.'}
}

/** The schema at the root and after each step. In a kind that is not listed, metadata and pod specs are still known. */
function schemasAlong(object: KubeObject, path: FieldPath): (Schema | undefined)[] {
  const schemas = [rootSchema(object.apiVersion, object.kind)]
  for (const [index, step] of path.entries()) {
    const listed = childSchema(schemas.at(-1), step)
    schemas.push(listed?.type ? listed : usualSchemaAt(object, path.slice(0, index + 1)))
  }
  return schemas
}

function usualSchemaAt(object: KubeObject, path: FieldPath): Schema | undefined {
  if (path.at(-1) === 'metadata') return knownSchemas().metadata
  const isPodSpec = path.at(-1) === 'spec' && Array.isArray(valueAt(object, [...path, 'containers']))
  return isPodSpec ? knownSchemas().podSpec : undefined
}

/** The nearest place that has a field of this name. Each level that the user would have to add counts as further. */
function properPlace(object: KubeObject, path: FieldPath, schemas: (Schema | undefined)[]): FieldPath | undefined {
  const key = folded(String(path.at(-1)))
  let best: {path: FieldPath; cost: number} | undefined
  const search = (at: FieldPath, schema: Schema | undefined, cost: number, depth: number, added: number): void => {
    if (depth > MAX_DESCENT || added > 2 || cost >= (best?.cost ?? Number.POSITIVE_INFINITY)) return
    const here = valueAt(object, at)
    const ownKeys = schema?.additionalProperties && isRecord(here) ? Object.keys(here).slice(0, 1) : []
    for (const name of schema?.properties ? Object.keys(schema.properties) : ownKeys) {
      const isIt = schema?.properties && folded(name) === key
      if (isIt && cost < (best?.cost ?? Number.POSITIVE_INFINITY)) best = {path: [...at, name], cost}
      const field = childSchema(schema, name)
      const missing = valueAt(here, [name]) === undefined ? 1 : 0
      const steps = field?.items ? [name, 0] : [name]
      search([...at, ...steps], field?.items ?? field, cost + 1 + 2 * missing, depth + 1, added + missing)
    }
  }
  for (let length = path.length - 1; length >= 0; length--) {
    if (typeof path[length] !== 'number') search(path.slice(0, length), schemas[length], path.length - 1 - length, 0, 0)
  }
  return best?.path
}
