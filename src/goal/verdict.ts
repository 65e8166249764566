import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {hintOf} from '../contract/hints'
import type {Assessment} from '../diagnose/assess'
import {LAST_RANKS_MS} from '../diagnose/success/fates'
import {hasRanksInTime, isStillTraining, unfinishedRanks} from '../diagnose/success/last-ranks'
import type {Ending, Goal} from './goal'

/** The controller's clock says when the ranks' time is up. The wait's own ends it a little later, should that be wrong. */
const LONGEST_STAY_MS = LAST_RANKS_MS + 5000

/** When the wait first saw ranks run on after the job was called a success. */
export function lastRanksClock(since: number | undefined, {situation}: Assessment, now: number): number | undefined {
  return unfinishedRanks(situation).length > 0 ? (since ?? now) : undefined
}

/** Some controllers call a job a success while ranks still run. The verdict waits to see how those ranks end. */
export function awaitsLastRanks(assessment: Assessment, goal: Goal, since: number | undefined, now: number): boolean {
  const {situation} = assessment
  if (unfinishedRanks(situation).length === 0 || situation.snapshot.gone) return false
  const isInTime = now - (since ?? now) < LONGEST_STAY_MS
  if (goal.strict) return isInTime && !isContradicted(assessment)
  if (goal.until !== 'finished' || situation.snapshot.trustsController) return false
  return (isInTime && hasRanksInTime(situation)) || isStillTraining(situation)
}

function isContradicted({report}: Assessment): boolean {
  return report.findings.some(({code}) => code === 'status-contradicts-pods')
}

/** The ending that a job gives its wait by ending, or by being deleted. */
export function endOfJob(assessment: Assessment, {strict}: Goal): Ending | undefined {
  const {verdict, report, situation} = assessment
  if (verdict === EXIT.done && strict && isContradicted(assessment)) {
    return {exitCode: EXIT.jobFailed, note: 'a failure under --strict'}
  }
  if (verdict !== undefined) return {exitCode: verdict}
  if (report.phase !== 'Terminating') return undefined
  const job = `${situation.kind.id}/${report.name}`
  if (situation.snapshot.gone !== 'replaced') return deletedUnseen(job)
  const message = `${job} was replaced by another job of the same name before it ended.`
  const hint = hintOf('To follow the new one:', situation.command('watch'))
  return {exitCode: EXIT.notFound, finding: finding('replaced', message, {hint})}
}

export function deletedUnseen(job: string): Ending {
  const message = `${job} was deleted, and was not seen to end before that.`
  return {exitCode: EXIT.notFound, finding: finding('not-found', message)}
}
