import type {Goal} from '../../goal/goal'
import {Observer} from '../../observe/observer'
import type {Targets} from '../find/find-jobs'
import {findKnownJobs, type KnownJob} from '../find/recorded-jobs'
import {announce, followingVerb} from '../session/job-names'
import type {JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {refuseEndlessWait} from './endless-wait'
import {WaitGroup, type WaitOptions} from './wait'
import {resultOfWait} from './waited'

export interface WatchRequest extends WaitOptions {
  targets: Targets
}

export async function watch(session: Session, {targets, ...options}: WatchRequest): Promise<JobsResult> {
  const found = await jobsToWatch(session, targets, options.goal)
  const result = await waitForJobs(session, found, options)
  const {selector, references, kinds} = targets
  const isSelected = selector && references.length === 0 && !kinds
  return isSelected && found.every(({kind}) => followingVerb(kind) === 'watch') ? followedAs(selector, result) : result
}

/** Gives the jobs one command that follows them all, in place of one for each. */
export function followedAs(selector: string, result: JobsResult): JobsResult {
  const jobs = result.jobs.map((job) => ({
    ...job,
    next: job.next && {verb: 'watch', namespace: job.report.namespace, more: ['-l', selector]},
  }))
  return {...result, jobs}
}

export async function jobsToWatch(
  session: Session,
  targets: Targets,
  {until}: Pick<Goal, 'until'>,
): Promise<KnownJob[]> {
  const jobs = await findKnownJobs(session, targets)
  if (until === 'finished') jobs.forEach(refuseEndlessWait)
  await announce(
    session,
    jobs.map(({job}) => job),
  )
  return jobs
}

export async function waitForJobs(session: Session, jobs: KnownJob[], options: WaitOptions): Promise<JobsResult> {
  const observer = new Observer(await session.cluster(), 'live', jobs.length)
  const waited = await new WaitGroup(session, observer, jobs, options).run()
  return {...waited, jobs: waited.jobs.map(resultOfWait)}
}
