import {reasonToGoAgain} from '../../lifecycle/next-attempt'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import type {Session} from '../session/session'
import {liveJobOf} from '../session/tracking'
import {type WaitOptions, waitForJobs} from '../wait/wait'

export interface Attempts {
  /** How often a job may be started in all. */
  of: number
  /** Replaces the job. `undefined` for one that this command did not create, which must be left alone. */
  restart(job: LiveJob): Promise<LiveJob> | undefined
}

/** Waits for the jobs, and creates each again for as long as its outcome calls for that. Returns the exit code. */
export function waitWithAttempts(
  session: Session,
  observer: Observer,
  jobs: LiveJob[],
  options: WaitOptions,
  {of, restart}: Attempts,
): Promise<number> {
  const attempt = (number: number): string => `attempt ${number}/${of}`
  return waitForJobs(session, observer, jobs, options, async (first, beginWait) => {
    let job = first
    for (let number = 1; ; number++) {
      const wait = beginWait(job, of > 1 ? attempt(number) : undefined)
      const outcome = await wait.outcome
      const reason = outcome && reasonToGoAgain(outcome, {number, of})
      const restarting = reason && restart(liveJobOf(outcome.assessment))
      if (!restarting) return
      const {name, summary} = outcome.assessment.report
      session.reporter.say(`${attempt(number)} ${reason} (${summary}); recreating for ${attempt(number + 1)}`, name)
      wait.stop()
      job = await restarting
    }
  })
}
