import {Observer} from '../../observe/observer'
import {findJobs, type Targets} from '../find/find-jobs'
import {announce} from '../session/job-names'
import type {Session} from '../session/session'
import {type WaitOptions, waitForJobs} from './wait'

export async function watch(session: Session, targets: Targets, options: WaitOptions): Promise<number> {
  const jobs = await findJobs(session, targets)
  const cluster = await session.cluster()
  await announce(
    session,
    jobs.map(({job}) => job),
  )
  const observer = new Observer(cluster, 'live', jobs.length)
  try {
    return await waitForJobs(session, observer, jobs, options)
  } finally {
    observer.stop()
  }
}
