import {unlessAborted} from '../../cluster/cancellation'
import {atMost} from '../../cluster/parallel'
import type {Assessment} from '../../lifecycle/assess'
import {JobTracker} from '../../observe/job-tracker'
import {Observer} from '../../observe/observer'
import {readableRuns} from '../find/runs'
import type {Session} from '../session/session'

/** A node that does not answer for its logs must not hold up a delete. */
const LIMIT_MS = 3000
const MOST_LOGS = 16

/**
 * Reads the logs of jobs that are about to be deleted, and saves those that have ended. Returns what to call once a job
 * has been deleted, which saves the others.
 */
export async function saveLastEvidence(session: Session, jobs: Assessment[]): Promise<(job: Assessment) => void> {
  const {history, connectionFlags} = session
  if (!history.isOn || jobs.length === 0) return () => undefined
  const known = new Set(readableRuns(session).flatMap(({uid, hasLogs}) => (hasLogs ? uid : [])))
  const unsaved = jobs.filter(({report}) => !known.has(report.uid))
  const closer = new Map<Assessment, Assessment>()
  const withLogs = unsaved.filter(({report, verdict}) => verdict !== undefined || report.startedAt)
  if (withLogs.length > 0) {
    const cluster = await session.lastResort(LIMIT_MS)
    const observer = new Observer(cluster, 'once', withLogs.length)
    const look = async (job: Assessment): Promise<void> => {
      const {kind, snapshot} = job.situation
      const options = {connectionFlags, depth: 'full', progress: 'few', readsSecrets: false} as const
      const tracker = new JobTracker(observer, kind, snapshot.job, options)
      tracker.deepen(MOST_LOGS)
      closer.set(job, await tracker.settle())
    }
    await unlessAborted(atMost(LIMIT_MS, Promise.allSettled(withLogs.map(look))), session.signal).finally(() =>
      cluster.close(),
    )
  }
  const ended = unsaved.filter(({verdict}) => verdict !== undefined)
  await atMost(LIMIT_MS, Promise.all(ended.map((job) => history.record({assessment: closer.get(job) ?? job}))))
  return (job) => {
    if (job.verdict === undefined) void history.record({assessment: closer.get(job) ?? job, isDeleted: true})
  }
}
