import {childOf, isRecord, mapAt, setOwn} from '../kube/api/fields'
import type {FieldPath} from '../kube/api/objects'

export type Mapping = Record<string, unknown>

/** `spec.containers[0].image`, with a key that is no plain word in brackets: `metadata.labels[a.b/c]`. */
export function formatFieldPath(path: FieldPath): string {
  return path
    .map((step, index) => {
      if (typeof step === 'number' || !/^[\w-]+$/.test(step)) return `[${step}]`
      return index === 0 ? step : `.${step}`
    })
    .join('')
}

/**
 * Reads a path as the API server prints it. The server does not quote keys that hold dots, and server-side apply
 * names list items by key (`[name="main"]`), so both are looked up in `within`.
 */
export function parseFieldPath(text: string, within?: unknown): FieldPath {
  const path: Array<string | number> = []
  let rest = text
  let current = within
  while (rest !== '') {
    const [step, length] = rest.startsWith('[') ? bracketStep(rest, current) : dottedStep(rest, current)
    rest = rest.slice(length)
    if (step === '') continue
    path.push(step)
    current = childOf(current, step)
  }
  return path
}

type Step = [step: string | number, length: number]

function dottedStep(text: string, current: unknown): Step {
  const start = text.startsWith('.') ? 1 : 0
  const rest = text.slice(start)
  const key = longestKey(current, (key) => rest.startsWith(key) && /^($|[.[])/.test(rest.slice(key.length)))
  const step = key ?? rest.slice(0, rest.search(/$|[.[]/))
  return [Array.isArray(current) && /^\d+$/.test(step) ? Number(step) : step, start + step.length]
}

function bracketStep(text: string, current: unknown): Step {
  const key = longestKey(current, (key) => text.startsWith(`[${key}]`))
  if (key !== undefined) return [key, key.length + 2]
  const inside = text.slice(1, text.search(/$|]/))
  const length = inside.length + 2
  if (/^\d+$/.test(inside) && !isRecord(current)) return [Number(inside), length]
  const index = Array.isArray(current) ? indexByKeys(current, inside) : -1
  return [index >= 0 ? index : inside, length]
}

function longestKey(value: unknown, fits: (key: string) => boolean): string | undefined {
  if (!isRecord(value)) return undefined
  return Object.keys(value)
    .filter((key) => key !== '' && fits(key))
    .sort((a, b) => b.length - a.length)[0]
}

/** The server fills in defaults, such as a port's protocol, so a key that the item lacks does not rule it out. */
function indexByKeys(items: unknown[], selector: string): number {
  const wanted = [...selector.matchAll(/(\w+)=(?:"([^"]*)"|([^,]*))/g)]
  return items.findIndex((item) => {
    const written = wanted.filter(([, key = '']) => childOf(item, key) !== undefined)
    return (
      written.length > 0 &&
      written.every(([, key = '', quoted, bare]) => String(childOf(item, key)) === (quoted ?? bare))
    )
  })
}

/** Whether the path is `outer`, or leads into it. */
export function isWithin(path: FieldPath, outer: FieldPath): boolean {
  return outer.every((step, depth) => path[depth] === step)
}

/** Sets a field, and makes the maps above it where they are missing. */
export function setAt(root: object, path: FieldPath, value: unknown): void {
  setOwn(mapAt(root, path.slice(0, -1)), path.at(-1) ?? '', value)
}

/** Every value in `root` that is no list or mapping, with its path. */
export function* leavesOf(root: unknown, path: FieldPath = []): Generator<[FieldPath, unknown]> {
  if (typeof root !== 'object' || root === null) yield [path, root]
  else for (const [step, child] of entriesOf(root)) yield* leavesOf(child, [...path, step])
}

export function entriesOf(value: unknown): Array<[string | number, unknown]> {
  if (Array.isArray(value)) return [...value.entries()]
  return isRecord(value) ? Object.entries(value) : []
}
