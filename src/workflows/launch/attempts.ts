import {pause} from '../../cluster/cancellation'
import type {Outcome} from '../../lifecycle/goal'
import {backOffMs, type Reason, type RetryPolicy, reasonToGoAgain} from '../../lifecycle/next-attempt'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import {formatDuration} from '../../text/duration'
import type {Session} from '../session/session'
import {type WaitOptions, waitForJobs} from '../wait/wait'

export interface Attempts {
  policy: RetryPolicy
  /** Whether this command created the job. Any other must be left alone. */
  isOwn(job: LiveJob): boolean
  /** Gives the job to wait for next, which may be the same one, or nothing where the outcome is to stand. */
  restart(outcome: Outcome, reason: Reason, attempt: number): Promise<LiveJob | undefined>
}

/** Waits for the jobs, and creates each again for as long as its outcome calls for that. Returns the exit code. */
export function waitWithAttempts(
  session: Session,
  observer: Observer,
  jobs: LiveJob[],
  options: WaitOptions,
  {policy, isOwn, restart}: Attempts,
): Promise<number> {
  const most = policy.startAttempts + policy.retries
  const attempt = (number: number): string => `attempt ${number}/${most}`
  return waitForJobs(session, observer, jobs, options, async (first, beginWait, ended) => {
    const reasons: Reason[] = []
    for (let job: LiveJob | undefined = first; job; ) {
      const number = reasons.length + 1
      const wait = beginWait(job, most > 1 ? attempt(number) : undefined)
      const outcome: Outcome | undefined = await wait.outcome
      if (most > 1) session.ledger.noteAttempt(wait.latest)
      const reason: Reason | undefined = outcome && isOwn(job) ? reasonToGoAgain(outcome, reasons, policy) : undefined
      if (!outcome || !reason) return
      reasons.push(reason)
      await session.history.record({assessment: wait.latest, attempt: number})
      const {name, summary, failure} = outcome.assessment.report
      const delay = backOffMs(reasons)
      const what =
        reason === 'start'
          ? `did not start in time (${summary})`
          : failure
            ? `failed (${failure}: ${summary})`
            : `stalled (${summary})`
      const when = delay > 0 ? ` in ${formatDuration(delay)}` : ''
      session.reporter.say(`${attempt(number)} ${what}; recreating${when} for ${attempt(number + 1)}`, name)
      await pause(delay, ended).catch(() => undefined)
      if (ended.aborted) return
      job = await restart(outcome, reason, number + 1)
      if (job) wait.stop()
    }
  })
}
