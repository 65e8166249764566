import {highest} from '../../../collections/sums'
import {hintOf} from '../../../contract/hints'
import {firstSeen} from '../../../kubernetes/events'
import {createdAt, isTerminating} from '../../../kubernetes/metadata'
import {containerStatuses} from '../../../kubernetes/pods'
import {count, listOf} from '../../../text/phrases'
import {parseTime} from '../../../text/time'
import {podsAreKnown} from '../../phase'
import {isActive, type Rank} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'

/** The status promises something that the pods show will not come. */
export function staleStatus(situation: Situation): Diagnosis[] {
  const {phase, snapshot} = situation
  if (!podsAreKnown(snapshot) || (phase !== 'Running' && phase !== 'Restarting' && phase !== 'Pending')) return []
  const found = noRestartComing(situation) ?? nothingRuns(situation)
  return found ? [diagnosis('status-contradicts-pods', {consequence: true, ...found})] : []
}

type Contradiction = Partial<Diagnosis> & Pick<Diagnosis, 'headline' | 'message'>

/** An evicted pod's containers may have no end time, so its conditions and events count too. */
function lastChange(ranks: Rank[], floor: number, {eventsAbout}: Situation): number {
  const times = ranks.flatMap(({pod}) => [
    createdAt(pod),
    parseTime(pod.metadata.deletionTimestamp) ?? 0,
    ...(pod.status?.conditions ?? []).map(({lastTransitionTime}) => parseTime(lastTransitionTime) ?? 0),
    ...eventsAbout(pod).map(firstSeen),
    ...containerStatuses(pod).map(({state}) => parseTime(state?.terminated?.finishedAt) ?? 0),
  ])
  return highest(times, floor)
}

function noRestartComing(situation: Situation): Contradiction | undefined {
  const {status, ranks, roles, command} = situation
  // Only where a pod must go before its replacement can take its name does a failed one prove that none is coming.
  const numbered = new Set(roles.filter((role) => role.expectedTo || role.keepsFailedPods).map(({name}) => name))
  const failed = ranks.filter(
    ({pod, role, deleted}) => numbered.has(role) && pod.status?.phase === 'Failed' && !deleted && !isTerminating(pod),
  )
  const [first] = failed
  if (!first || (!status.doomed && status.state !== 'restarting')) return undefined
  const names = listOf(failed.map(({name}) => name))
  const claim = status.state === 'restarting' ? 'Restarting' : 'Running'
  const common = {pod: first.pod.metadata.name, hint: hintOf('To run it again:', command('recreate'))}
  if (status.doomed)
    return {
      ...common,
      headline: `${names} failed and will not be replaced, so it cannot succeed`,
      message: `The controller says ${claim}, but ${names} failed and nothing will replace ${failed.length === 1 ? 'it' : 'them'}. The job can no longer succeed.`,
      outlook: 'permanent',
      since: lastChange(failed, 0, situation),
    }
  return {
    ...common,
    headline: `it is called Restarting, and ${names} has not been replaced`,
    message: `The controller says Restarting, but it has not replaced ${names}, which failed.`,
    outlook: 'uncertain',
    since: lastChange(failed, parseTime(status.since) ?? 0, situation),
  }
}

function nothingRuns(situation: Situation): Contradiction | undefined {
  const {kind, snapshot, status, ranks, roles} = situation
  if (status.state !== 'active' || status.runsUnseen || status.managedBy) return undefined
  if (ranks.some(isActive) || snapshot.pods.some(isTerminating)) return undefined
  const hasFinished = snapshot.pods.length > 0 && roles.every(({neededNow}) => neededNow === 0)
  if (!hasFinished && !status.claimsRunning) return undefined
  const claimedAt = status.conditions.map(({lastTransitionTime}) => parseTime(lastTransitionTime) ?? 0)
  const pods = snapshot.pods.length === 0 ? 'it has no pods' : `its ${count(snapshot.pods.length, 'pod')} ended`
  return {
    headline: `its controller has given no verdict, though ${pods}`,
    message: `The controller ${status.claimsRunning ? 'says that the job runs' : 'has given no verdict'}, but ${pods}.`,
    hint: `If this lasts, ask an administrator to look at the controller (${kind.operator}).`,
    outlook: 'uncertain',
    since: lastChange(ranks, highest(claimedAt, createdAt(snapshot.job)), situation),
  }
}
