import type {FieldPath} from './objects'

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** The value at a path, or `undefined` where the way there is missing or of another shape. */
export function valueAt(root: unknown, path: FieldPath): unknown {
  let value = root
  for (const step of path) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, step)) return undefined
    value = (value as Record<string | number, unknown>)[step]
  }
  return value
}

/** Removes keys from the map at a path, if there is one. */
export function dropKeys(root: unknown, path: FieldPath, keys: readonly string[]): void {
  const map = valueAt(root, path)
  if (isRecord(map)) for (const key of keys) delete map[key]
}
