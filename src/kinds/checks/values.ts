import {closest, distance} from 'fastest-levenshtein'
import {valueAt} from '../../kubernetes/fields'
import type {FieldPath} from '../../kubernetes/objects'
import {listOf, shorten} from '../../text/phrases'
import {error, type Problems} from './kind-checks'

// The rules about single values that every operator has.

/** A piece of the manifest inside a message. */
export function quote(text: unknown): string {
  return JSON.stringify(shorten(String(text), 80))
}

/** The choice that `written` is a slip away from, if any. */
export function nearest(written: string, choices: readonly string[]): string | undefined {
  const lower = choices.map((choice) => choice.toLowerCase())
  const text = written.slice(0, 300).toLowerCase()
  const best = lower.length > 0 ? closest(text, lower) : undefined
  return best !== undefined && distance(text, best) <= (text.length > 4 ? 2 : 1)
    ? choices[lower.indexOf(best)]
    : undefined
}

export function choose(written: string, choices: readonly string[]): string {
  const meant = nearest(written, choices)
  if (meant !== undefined) return `Did you mean ${meant}?`
  if (choices.length === 0) return 'Remove it.'
  return choices.length === 1 ? `Use ${choices[0]}.` : `Use one of ${listOf([...choices], 10)}.`
}

function fieldName(path: FieldPath): string {
  return String(path.findLast((step) => typeof step === 'string'))
}

/** An absent or empty value takes its default. */
export function* oneOf(root: unknown, path: FieldPath, choices: readonly string[]): Problems {
  const value = valueAt(root, path)
  if (typeof value === 'string' && value !== '' && !choices.includes(value))
    yield error(path, `${fieldName(path)} cannot be ${quote(value)}.`, choose(value, choices))
}

export function* atLeast(root: unknown, parent: FieldPath, least: number, ...keys: string[]): Problems {
  for (const key of keys) {
    const value = valueAt(root, [...parent, key])
    if (typeof value === 'number' && value < least)
      yield error([...parent, key], `${key} is ${value}, and must be at least ${least}.`, `Use ${least} or more.`)
  }
}

export function* required(root: unknown, path: FieldPath, hint: string): Problems {
  const value = valueAt(root, path)
  if (value === undefined || value === '' || (Array.isArray(value) && value.length === 0))
    yield error(path, `${fieldName(path)} is required.`, hint)
}

export function* notBoth(root: unknown, parent: FieldPath, first: string, second: string): Problems {
  if ([first, second].every((key) => (valueAt(root, [...parent, key]) ?? '') !== ''))
    yield error([...parent, second], `${first} and ${second} cannot both be set.`, 'Keep one of the two.')
}

export function* atMostItems(root: unknown, path: FieldPath, most: number): Problems {
  const list = valueAt(root, path)
  if (Array.isArray(list) && list.length > most)
    yield error(path, `${fieldName(path)} has ${list.length} items, and may have ${most}.`, 'Merge or remove some.')
}

/** `entries` are values with their paths. The second of two is at fault. */
export function* unique(noun: string, entries: [value: unknown, path: FieldPath][]): Problems {
  const seen = new Set<unknown>()
  for (const [value, path] of entries) {
    if (value && seen.has(value))
      yield error(path, `The ${noun} ${quote(value)} is used twice.`, 'Change one of the two, or remove it.')
    seen.add(value)
  }
}

/** The value at `path` must be one of the `names` that the manifest defines. */
export function* defined(noun: string, name: string | undefined, path: FieldPath, names: string[]): Problems {
  if (name !== undefined && !names.includes(name))
    yield error(path, `There is no ${noun} named ${quote(name)}.`, choose(name, names))
}
