import type {FieldPath} from './objects'

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** The value at a path, or `undefined` where the way there is missing or of another shape. */
export function valueAt(root: unknown, path: FieldPath): unknown {
  return path.reduce(childOf, root)
}

export function childOf(value: unknown, step: string | number): unknown {
  const isThere = typeof value === 'object' && value !== null && Object.hasOwn(value, step)
  return isThere ? (value as Record<string | number, unknown>)[step] : undefined
}

/** Removes keys from the map at a path, if there is one. */
export function dropKeys(root: unknown, path: FieldPath, keys: readonly string[]): void {
  const map = valueAt(root, path)
  if (isRecord(map)) for (const key of keys) delete map[key]
}

/** The map at a path, made along with the maps above it where they are missing. */
export function mapAt(root: object, path: FieldPath): Record<string, unknown> {
  let parent = root as Record<string | number, unknown>
  for (const step of path) {
    const next = childOf(parent, step)
    if (typeof next !== 'object' || next === null) setOwn(parent, step, {})
    parent = parent[step] as Record<string | number, unknown>
  }
  return parent
}

/** The list under a key, made where it is missing. */
export function listAt(parent: object, key: string): unknown[] {
  const list = valueAt(parent, [key])
  if (Array.isArray(list)) return list
  setOwn(parent, key, [])
  return listAt(parent, key)
}

/** Unlike assignment, this is safe for a key called `__proto__`. */
export function setOwn(parent: object, key: string | number, value: unknown): void {
  if (key === '__proto__')
    Object.defineProperty(parent, key, {value, enumerable: true, writable: true, configurable: true})
  else (parent as Record<string | number, unknown>)[key] = value
}

/** Puts an item in a list in place of the one of its name, or else at the end. */
export function putNamed<Item extends {name: string}>(list: unknown[], item: Item): void {
  const others = (each: unknown): boolean => valueAt(each, ['name']) !== item.name
  const place = list.findIndex((each) => !others(each))
  const rest = list.filter(others)
  list.splice(0, list.length, ...rest.toSpliced(place < 0 ? rest.length : place, 0, item))
}
