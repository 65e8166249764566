import {EXIT} from '../../contract/exit-codes'
import {pauseAfterFailures} from '../../goal/back-off'
import type {Outcome} from '../../goal/goal'
import type {RetryReason} from '../../supervision/record'

export const RETRY_ON = ['infrastructure', 'unknown', 'stall'] as const

export interface RetryPolicy {
  /** Tries in all for a job that misses its start. */
  startAttempts: number
  /** Further tries for a job that fails. */
  retries: number
  retryOn: (typeof RETRY_ON)[number][]
}

export function mostAttempts({startAttempts, retries}: RetryPolicy): number {
  return startAttempts + retries
}

/** Why the job is to be created again, after the `earlier` reasons. `undefined` where this outcome stands. */
export function reasonToGoAgain(
  outcome: Outcome,
  earlier: RetryReason[],
  policy: RetryPolicy,
): RetryReason | undefined {
  const used = (reason: RetryReason): number => earlier.filter((each) => each === reason).length
  if (neverStarted(outcome)) return used('start') + 1 < policy.startAttempts ? 'start' : undefined
  const {ending, assessment} = outcome
  const cause = ending.stalled ? 'stall' : ending.exitCode === EXIT.jobFailed && assessment.report.failure
  const isRetried = policy.retryOn.some((each) => each === cause)
  return isRetried && used('failure') < policy.retries ? 'failure' : undefined
}

/** Gives the pause before the attempt that the last reason calls for. A missed start has waited long enough. */
export function backOffMs(reasons: RetryReason[]): number {
  return reasons.at(-1) === 'start' ? 0 : pauseAfterFailures(reasons.filter((each) => each !== 'start').length)
}

/** A job that once ran has work to lose, and a suspended one was stopped on purpose. */
function neverStarted({assessment, clocks, ending}: Outcome): boolean {
  return ending.missedStart === true && !clocks.hasEverRun && assessment.report.phase !== 'Suspended'
}
