import type {Assessment} from '../../lifecycle/assess'
import {noteLastLogs} from '../../lifecycle/last-logs'
import {inspect} from '../../observe/inspect'
import {findJobs, type Targets} from '../find/find-jobs'
import type {Session} from '../session/session'

export interface Description {
  assessments: Assessment[]
  /** Where the facts are from, for the heading. */
  source: string
}

export async function describe(
  session: Session,
  targets: Targets,
  wide: boolean,
  progressPattern?: RegExp,
): Promise<Description> {
  const jobs = await findJobs(session, targets, 'show')
  const cluster = await session.cluster()
  const {connectionFlags} = session
  const assessments = await inspect(cluster, jobs, {
    connectionFlags,
    depth: 'full',
    progress: wide ? 'all' : 'few',
    progressPattern,
  })
  return {assessments: wide ? assessments.map(noteLastLogs) : assessments, source: `context ${cluster.context}`}
}
