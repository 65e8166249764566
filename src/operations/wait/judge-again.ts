import type {Assessment} from '../../diagnose/assess'
import {type Grounds, reasonToKeep} from '../../goal/reason-to-keep'
import {uidOf} from '../../kube/api/metadata'
import type {Cluster} from '../../kube/client/cluster'
import {inspect, type LiveJob} from '../../observe/inspect'
import {namesakeOf} from '../find/served-kinds'
import type {Session} from '../session/session'
import {judgingOf} from '../session/tracking'
import type {StallWatch} from './stall-watch'

/** How a wait ended. For a stall, `stall` has what the job must be compared with. */
export type WaitGrounds = Grounds & {assessment: Assessment; stall?: StallWatch}

/** Reads the job anew, just before a delete. Says why it is to be kept after all, in words that follow "since". */
export async function judgeAgain(
  session: Session,
  cluster: Cluster,
  live: LiveJob,
  {stall, ...grounds}: Partial<WaitGrounds>,
): Promise<string | undefined> {
  const first = await assessNow(session, cluster, live)
  const whyKept = first && reasonToKeep(grounds, first)
  if (!first || whyKept || !stall) return whyKept
  const motion = await stall.motionSince(first, cluster)
  // Looking into the pods takes seconds, and a job that has ended meanwhile explains a look that failed.
  const last = await assessNow(session, cluster, live)
  const lateReason = last && reasonToKeep(grounds, last)
  if (!last || lateReason || motion === 'still') return lateReason
  return motion === 'moving' ? 'it is moving again' : motion.doubt
}

/** `undefined` where the job has gone. */
async function assessNow(
  session: Session,
  cluster: Cluster,
  {kind, job: old}: LiveJob,
): Promise<Assessment | undefined> {
  const job = await namesakeOf(cluster, old)
  if (!job || uidOf(job) !== uidOf(old)) return undefined
  const [assessment] = await inspect(cluster, [{kind, job}], {...judgingOf(session), depth: 'brief'})
  return assessment
}
