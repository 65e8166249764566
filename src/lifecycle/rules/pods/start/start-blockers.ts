import {parseTime} from '../../../../text/time'
import type {Diagnosis, Situation} from '../../../situation'
import {complaintsOf} from './complaints'
import {imagePull} from './image-pull'
import {missingReferences, uncreatableContainers} from './missing-reference'
import {podCreateRejected} from './pod-create-rejected'
import {unschedulable} from './unschedulable'
import {volumeInUse} from './volume-in-use'

/** A pod that had waited less than this when the job failed, and less than half a deadline, was only starting. */
const STARTING_MS = 15_000

/** Everything that keeps pods from starting, or kept them until the job failed. */
export function startBlockers(situation: Situation): Diagnosis[] {
  const {phase, status, now} = situation
  const complaints = complaintsOf(situation)
  const found = [
    ...missingReferences(situation, complaints),
    ...podCreateRejected(situation),
    ...imagePull(situation, complaints),
    ...volumeInUse(situation, complaints),
    ...uncreatableContainers(situation, complaints),
    ...unschedulable(situation, complaints),
  ]
  // A job that has its minimum of ranks can finish without the rest.
  if (phase === 'Running')
    return found.map((each) => (each.outlook === 'permanent' ? {...each, outlook: 'uncertain'} : each))
  if (phase !== 'Failed') return found
  const endedAt = parseTime(status.since) ?? now
  return found
    .filter(
      ({since = 0}) =>
        endedAt - since >= Math.min(STARTING_MS, (status.missedDeadline ?? Number.POSITIVE_INFINITY) * 500),
    )
    .map(({outlook, ...each}) => ({...each, severity: 'error'}))
}
