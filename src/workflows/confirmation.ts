import {CommandError, usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import type {Assessment} from '../lifecycle/assess'
import {isFinal} from '../lifecycle/phase'
import {isUp} from '../lifecycle/ranks'
import {formatDuration} from '../text/duration'
import {count, listOf} from '../text/phrases'
import {parseTime} from '../text/time'
import {phaseWithTime} from './result-lines'
import {referenceTo, type Session} from './session'

const LONG_RUN_MS = 10 * 60_000

/** On a terminal, asks before long work is thrown away. */
export async function confirmStopping(session: Session, verb: string, jobs: Assessment[]): Promise<void> {
  const long = jobs.flatMap(({report, situation}) => {
    const ranFor = situation.now - (parseTime(report.startedAt) ?? situation.now)
    const isAtWork = !isFinal(report.phase) && report.phase !== 'Terminating' && situation.ranks.some(isUp)
    return isAtWork && ranFor > LONG_RUN_MS
      ? `${referenceTo(situation.snapshot.job)} has run for ${formatDuration(ranFor)}`
      : []
  })
  if (long.length === 0) return
  const answer = await session.reporter.confirm(
    `${listOf(long)}. Stop and ${verb} ${long.length === 1 ? 'it' : 'them'}?`,
  )
  if (answer === false) throw declined()
}

/** A selector can match more than its author had in mind, so it shows its matches, and acts only on a yes. */
export async function confirmMatches(session: Session, verb: string, jobs: Assessment[], yes: boolean): Promise<void> {
  if (jobs.length === 0) return
  const {reporter} = session
  reporter.say(`The selector matches ${count(jobs.length, 'job')}:`)
  for (const each of jobs)
    reporter.say(
      `  ${referenceTo(each.situation.snapshot.job)} in namespace ${each.report.namespace}, ${phaseWithTime(each)}`,
    )
  if (yes) return
  const answer = await reporter.confirm(
    `${verb.charAt(0).toUpperCase()}${verb.slice(1)} ${jobs.length === 1 ? 'it' : `all ${jobs.length}`}?`,
  )
  if (answer === undefined)
    throw usageError(
      `There is no terminal to ask on, so nothing was changed.`,
      `To ${verb} what the selector matches, add --yes.`,
    )
  if (!answer) throw declined()
}

function declined(): CommandError {
  return new CommandError(EXIT.interrupted, [finding('interrupted', 'Not confirmed, so nothing was changed.')])
}
