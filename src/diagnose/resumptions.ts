import {gistOf} from '../base/gist'
import {latest, parseTime} from '../base/time'
import {firstSeen, lastSeen} from '../kube/api/events'
import {createdAt} from '../kube/api/metadata'
import {allEventsAbout} from './events'
import {startTimeOf} from './phase'
import type {Rank} from './ranks'
import type {Diagnosis, Situation} from './situation'

// A job starts afresh each time it is admitted or resumed.

export type TimedMoment = [time: number | undefined, message: string]

/** Two accounts of one moment are this close. */
const SAME_MOMENT_MS = 3000

export function resumedAt({phase, admission, status}: Situation): number {
  if (phase === 'Queued' || phase === 'Suspended') return Number.POSITIVE_INFINITY
  const resumed = status.conditions.find(({type, status: holds}) => type === 'Suspended' && holds === 'False')
  return latest([parseTime(admission?.since), parseTime(resumed?.lastTransitionTime)]) ?? 0
}

/** This leaves out the pods that were removed when the job was last stopped. */
export function presentRanks(situation: Situation): Rank[] {
  const since = resumedAt(situation)
  // A controller may make the pods a moment before it writes that the job is resumed.
  return situation.ranks.filter(({deleted, pod}) => !deleted || createdAt(pod) >= since - 1000)
}

/** When the job was started and stopped before. The server folds alike events into one, with the first and last time. */
export function earlierStartsAndStops(situation: Situation, diagnoses: Diagnosis[]): TimedMoment[] {
  const {snapshot, ranks, admission, eventsAbout} = situation
  const wasPreempted = diagnoses.some(({code}) => code === 'preempted')
  const events = wasPreempted ? allEventsAbout(situation, snapshot.job) : eventsAbout(snapshot.job)
  const timesOf = (reason: string): [number, string][] =>
    events
      .filter((event) => event.reason === reason)
      .flatMap((event) =>
        [...new Set([firstSeen(event), lastSeen(event)])].map((time): [number, string] => [time, event.message ?? '']),
      )
  const since = resumedAt(situation)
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
    ...stopped.map(([time, words]): TimedMoment => [time, admission ? `Stopped: ${gistOf(words, 100)}` : 'Suspended']),
  ]
}
