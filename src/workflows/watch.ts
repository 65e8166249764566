import {Observer} from '../observe/observer'
import {count, listOf} from '../text/phrases'
import {findJobs, type Targets} from './find-jobs'
import {referenceTo, type Session} from './session'
import {type WaitOptions, waitForJobs} from './wait'

export async function watch(session: Session, targets: Targets, options: WaitOptions): Promise<number> {
  const jobs = await findJobs(session, targets)
  const cluster = await session.cluster()
  const subject = jobs.length === 1 && jobs[0] ? referenceTo(jobs[0].job) : count(jobs.length, 'job')
  session.reporter.heading(
    subject,
    listOf([...new Set(jobs.map(({job}) => job.metadata.namespace ?? ''))]),
    cluster.context,
  )
  const observer = new Observer(cluster, 'live', jobs.length)
  try {
    return await waitForJobs(session, observer, jobs, options)
  } finally {
    observer.stop()
  }
}
