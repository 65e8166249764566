import type {Interfaces} from '@oclif/core'
import * as Flags from '@oclif/core/flags'
import {lacksUnit, parseDuration} from '../base/duration'
import {listOf, quoted} from '../base/phrases'
import {didYouMean, nearestOrLonger} from '../base/suggestions'
import {parseTime} from '../base/time'
import {usageError} from '../contract/command-error'
import {JOB_FIELDS, type JobField} from '../contract/job-fields'

/** A flag whose value is refused where `read` gives nothing. oclif's own refusals do not say what to write. */
function checked<Value>(
  helpValue: string,
  read: (text: string) => Value | undefined,
  advice: string,
): Interfaces.FlagDefinition<Value> {
  const parse = async (text: string, _: unknown, {name}: {name: string}): Promise<Value> => {
    const value = read(text)
    if (value !== undefined) return value
    throw usageError(`--${name} cannot be ${quoted(text)}.`, advice)
  }
  // oclif's overloads cannot be resolved for a type that is still open.
  return Flags.custom<unknown>({helpValue, parse}) as Interfaces.FlagDefinition<Value>
}

export const duration = checked(
  'DURATION',
  parseDuration,
  'Write a duration such as 90s, 1h30m or 3d. A bare number is seconds.',
)

export const durationOrNever = checked(
  'DURATION',
  (text) => (text === 'never' ? Number.POSITIVE_INFINITY : parseDuration(text)),
  'Write a duration such as 90s, 1h30m or 3d, or never. A bare number is seconds.',
)

export const durationWithUnit = checked(
  'DURATION',
  (text) => (lacksUnit(text) ? undefined : parseDuration(text)),
  'Write a duration with its unit, such as 12h or 7d.',
)

export const moment = checked('TIME', parseTime, 'Write a time such as 2026-01-05T10:42:00Z.')

export function wholeNumberFrom(least: number): Interfaces.FlagDefinition<number> {
  return checked(
    'N',
    (text) => (/^-?\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined),
    `Write a whole number, ${least} or more.`,
  )
}

export function phaseAmong<Known extends string>(known: readonly Known[]): Interfaces.FlagDefinition<Known> {
  return checked(
    'PHASE',
    (text) => known.find((each) => each.toLowerCase() === text.toLowerCase()),
    `The phases are ${listOf([...known], known.length)}.`,
  )
}

export function jobFields(text: string): JobField[] {
  return text.split(',').map((each) => {
    const written = each.trim()
    const field = JOB_FIELDS.find((name) => name === written)
    if (field) return field
    const [outer = '', inner] = written.split(/[.[]/)
    const meant = outer ? nearestOrLonger(outer, JOB_FIELDS) : undefined
    const advice = inner === undefined ? '' : 'A field is kept whole.'
    throw usageError(
      written ? `--fields: a job has no field "${written}".` : '--fields has an empty name.',
      didYouMean(meant, meant ? advice : `The fields are ${JOB_FIELDS.join(', ')}.`),
    )
  })
}

export function progressPattern(text: string): RegExp {
  try {
    // Python's way to name a group.
    return new RegExp(text.replaceAll('(?P<', '(?<'))
  } catch (error) {
    throw usageError(
      `--progress-pattern: ${(error as Error).message}.`,
      String.raw`As in --progress-pattern 'it (?<step>\d+)/(?<total>\d+)'.`,
    )
  }
}
