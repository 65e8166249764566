import type {Assessment} from '../../lifecycle/assess'
import {noteLastLogs} from '../../lifecycle/last-logs'
import {inspect} from '../../observe/inspect'
import {findJobs, type Targets} from '../find/find-jobs'
import {assessmentOf, noteEndings, openRun, withRemovedPods} from '../find/runs'
import type {Session} from '../session/session'
import {withFreeRoom} from './free-room'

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
  const inspected = await inspect(cluster, jobs, {
    connectionFlags,
    depth: 'full',
    progress: wide ? 'all' : 'few',
    progressPattern,
  })
  noteEndings(session, inspected)
  const recalled = inspected.map((each) => withRemovedPods(session, each))
  const assessments = await withFreeRoom(session, recalled)
  const history = recalled.some((each, place) => each !== inspected[place]) ? ', and history' : ''
  return {
    assessments: wide ? assessments.map(noteLastLogs) : assessments,
    source: `context ${cluster.context}${history}`,
  }
}

export function describeRun(id: string): Description {
  const run = openRun(id)
  return {assessments: [assessmentOf(run)], source: `run ${run.summary.run.id}`}
}
