import type {Cluster} from '../cluster/cluster'
import {CommandError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {isTerminating, uidOf} from '../kubernetes/metadata'
import type {Assessment} from '../lifecycle/assess'
import {isFinal} from '../lifecycle/phase'
import {isUp} from '../lifecycle/ranks'
import type {LiveJob} from '../observe/inspect'
import {formatDuration} from '../text/duration'
import {listOf} from '../text/phrases'
import {parseTime} from '../text/time'
import {typeOf} from './served-kinds'
import {referenceTo, type Session} from './session'

const LONG_RUN_MS = 10 * 60_000

/** Deletes this very job, never a successor: that is a 409. Without a policy the server would orphan the pods. */
export async function deleteJob(cluster: Cluster, {kind, job}: LiveJob, propagation = kind.propagation): Promise<void> {
  // A second delete could change the policy of the first, such as one that is meant to orphan.
  if (isTerminating(job)) return
  await cluster.delete(await typeOf(cluster, job), job.metadata.namespace, job.metadata.name, {
    uid: uidOf(job),
    propagation,
  })
}

/** On a terminal, asks before long work is thrown away. */
export async function confirmStopping(session: Session, verb: string, jobs: Assessment[]): Promise<void> {
  const long = jobs.flatMap(({report, situation}) => {
    const ranFor = situation.now - (parseTime(report.startedAt) ?? situation.now)
    const isAtWork = !isFinal(report.phase) && report.phase !== 'Terminating' && situation.ranks.some(isUp)
    return isAtWork && ranFor > LONG_RUN_MS
      ? `${referenceTo(situation.snapshot.job)} has run for ${formatDuration(ranFor)}`
      : []
  })
  if (long.length === 0) return
  const answer = await session.reporter.confirm(
    `${listOf(long)}. Stop and ${verb} ${long.length === 1 ? 'it' : 'them'}?`,
  )
  if (answer === false) throw declined()
}

export function declined(): CommandError {
  return new CommandError(EXIT.interrupted, [finding('interrupted', 'Not confirmed, so nothing was changed.')])
}
