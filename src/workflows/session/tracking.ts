import type {Assessment} from '../../lifecycle/assess'
import {inspect, type LiveJob} from '../../observe/inspect'
import {JobTracker, type TrackerOptions} from '../../observe/job-tracker'
import type {Observer} from '../../observe/observer'
import type {Session} from './session'

/** Assesses jobs once, as they are now. */
export async function inspectJobs(
  session: Session,
  jobs: LiveJob[],
  depth: TrackerOptions['depth'],
): Promise<Assessment[]> {
  return inspect(await session.cluster(), jobs, {connectionFlags: session.connectionFlags, depth})
}

export function track(
  {connectionFlags}: Session,
  observer: Observer,
  {kind, job}: LiveJob,
  depth: TrackerOptions['depth'],
): JobTracker {
  return new JobTracker(observer, kind, job, {connectionFlags, depth})
}

export function liveJobOf({situation}: Assessment): LiveJob {
  return {kind: situation.kind, job: situation.snapshot.job}
}
