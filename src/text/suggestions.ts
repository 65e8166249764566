import {closest, distance} from 'fastest-levenshtein'
import {listOf} from './phrases'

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
