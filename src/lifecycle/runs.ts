import {firstSeen, lastSeen} from '../kubernetes/events'
import {createdAt, uidOf} from '../kubernetes/metadata'
import {queryFor} from '../kubernetes/query'
import {EVENT} from '../kubernetes/resources'
import {oneLine} from '../text/phrases'
import {latest, parseTime} from '../text/time'
import {startTimeOf} from './phase'
import type {Rank} from './ranks'
import type {Diagnosis, Situation} from './situation'

// A job has a new run each time it is admitted or resumed.

export type TimedMoment = [time: number | undefined, message: string]

/** Two accounts of one moment are this close. */
const SAME_MOMENT_MS = 3000

function presentRunSince({phase, admission, status}: Situation): number {
  if (phase === 'Queued' || phase === 'Suspended') return Number.POSITIVE_INFINITY
  const resumed = status.conditions.find(({type, status: holds}) => type === 'Suspended' && holds === 'False')
  return latest([parseTime(admission?.since), parseTime(resumed?.lastTransitionTime)]) ?? 0
}

/** Without the pods that were removed when an earlier run was stopped. */
export function presentRanks(situation: Situation): Rank[] {
  const since = presentRunSince(situation)
  // A controller may make the pods a moment before it writes that the job is resumed.
  return situation.ranks.filter(({deleted, pod}) => !deleted || createdAt(pod) >= since - 1000)
}

/** When earlier runs began and were stopped. Alike events are folded into one, which keeps the first and the last time. */
export function earlierRuns(situation: Situation, diagnoses: Diagnosis[]): TimedMoment[] {
  const {snapshot, ranks, admission, eventsAbout, lookUp} = situation
  if (diagnoses.some(({code}) => code === 'preempted'))
    lookUp(queryFor(EVENT, {fields: {'involvedObject.uid': uidOf(snapshot.job)}}))
  const timesOf = (reason: string): [number, string][] =>
    eventsAbout(snapshot.job)
      .filter((event) => event.reason === reason)
      .flatMap((event) =>
        [...new Set([firstSeen(event), lastSeen(event)])].map((time): [number, string] => [time, event.message ?? '']),
      )
  const since = presentRunSince(situation)
  const begun = timesOf(admission ? 'Started' : 'Resumed').filter(([time]) => time < since - SAME_MOMENT_MS)
  const isTold = (time: number): boolean =>
    diagnoses.some(({happenedAt = 0}) => Math.abs(happenedAt - time) <= SAME_MOMENT_MS)
  const stopped = timesOf(admission ? 'Stopped' : 'Suspended').filter(
    ([time]) => Number.isFinite(since) && time > createdAt(snapshot.job) + SAME_MOMENT_MS && !isTold(time),
  )
  const present = new Set(presentRanks(situation))
  return [
    ...begun.map(([time]): TimedMoment => [time, admission ? `Admitted by queue ${admission.queue}` : 'Resumed']),
    [startTimeOf({...situation, ranks: ranks.filter((rank) => !present.has(rank))}, 'Pending'), 'Started'],
    ...stopped.map(([time, words]): TimedMoment => [time, admission ? `Stopped: ${oneLine(words, 100)}` : 'Suspended']),
  ]
}
