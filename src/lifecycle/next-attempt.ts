import type {Outcome} from './goal'

export interface Attempt {
  /** From 1. */
  number: number
  of: number
}

/** Why the job is to be created again, in words that follow "attempt 1/3". `undefined` where this outcome stands. */
export function reasonToGoAgain(outcome: Outcome, {number, of}: Attempt): string | undefined {
  return number < of && neverStarted(outcome) ? 'did not start in time' : undefined
}

/** A job that once ran has work to lose, and a suspended one was stopped on purpose. */
function neverStarted({assessment, clocks, ending}: Outcome): boolean {
  return ending.missedStart === true && !clocks.hasEverRun && assessment.report.phase !== 'Suspended'
}
