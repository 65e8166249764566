import {highest} from '../../../collections/sums'
import {QUEUE_SYSTEMS} from '../../../kinds/queues/registry'
import {lastSeen} from '../../../kubernetes/events'
import {createdAt} from '../../../kubernetes/metadata'
import {formatDuration} from '../../../text/duration'
import {listOf} from '../../../text/phrases'
import {parseTime} from '../../../text/time'
import {podsAreKnown} from '../../phase'
import {isActive} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'
import type {Snapshot} from '../../snapshot'
import {isLostRace} from './routine-events'

export function controllerWedged({status, snapshot, phase}: Situation): Diagnosis[] {
  const hasPods = snapshot.pods.length + snapshot.leftovers.length > 0
  if (!status.wedged || hasPods || !podsAreKnown(snapshot) || phase === 'Terminating') return []
  return [diagnosis('controller-wedged', {...status.wedged, since: parseTime(status.since)})]
}

/** A queue resumes a job within a second or so of admitting it. */
export function neverResumed({status, admission, phase, now}: Situation): Diagnosis[] {
  const since = parseTime(admission?.since)
  if (phase !== 'Pending' || status.state !== 'suspended' || status.managedBy || since === undefined) return []
  return [
    diagnosis('controller-silent', {
      headline: `queue ${admission?.queue} has admitted it, and it is still suspended`,
      message: `Queue ${admission?.queue} admitted the job ${formatDuration(now - since)} ago and holds quota for it, yet the job is still suspended.`,
      hint: "Ask an administrator what the queue's controller logs about it. A webhook may refuse the change, or a tool that syncs the manifest may undo it.",
      since,
    }),
  ]
}

/** The controller has made some of the pods, and none at all for one role. */
export function roleNeverMade(situation: Situation): Diagnosis[] {
  const {snapshot, status, phase, roles, ranks, now} = situation
  const isExcused = status.notRunningBecause || status.failing || status.doomed || status.runsUnseen
  if (phase !== 'Pending' || isExcused || !podsAreKnown(snapshot) || !ranks.some(isActive)) return []
  const absent = roles.filter(
    ({name, neededNow, after}) => neededNow > 0 && !after?.length && ranks.every(({role}) => role !== name),
  )
  if (absent.length === 0 || snapshot.leftovers.length > 0 || hasComplained(snapshot)) return []
  const since = highest(
    ranks.map(({pod}) => createdAt(pod)),
    0,
  )
  const headline = `its controller has made no ${listOf(absent.map(({name}) => name))} pod`
  return [
    diagnosis('controller-silent', {
      headline: `${headline}, and gives no reason`,
      message: `The job's other pods were made ${formatDuration(now - since)} ago, but ${headline}, and gives no reason.`,
      hint: `Ask an administrator what the controller (${situation.kind.operator}) logs about the job.`,
      since,
    }),
  ]
}

/** The job should have pods by now, and nothing says why it has none. */
export function controllerSilent(situation: Situation): Diagnosis[] {
  const {kind, snapshot, status, admission, now} = situation
  if (!isIdle(situation)) return []
  const moments = [admission?.since, status.since, ...status.conditions.map((each) => each.lastTransitionTime)]
  const signs = [
    ...moments.map((time) => parseTime(time) ?? 0),
    ...snapshot.parts.map(createdAt),
    ...snapshot.deletedPods.map((pod) => parseTime(pod.metadata.deletionTimestamp) ?? 0),
    ...snapshot.events.slice(-1).map(lastSeen),
  ]
  const since = highest(signs, createdAt(snapshot.job))
  const waited = formatDuration(now - since)

  if (status.managedBy)
    return [
      diagnosis('controller-silent', {
        headline: `it is left to ${status.managedBy}, which has not acted on it`,
        message: `The job's managedBy field leaves it to ${status.managedBy}, which has written no status in ${waited}.`,
        hint: 'Check that name, and that such a controller runs. Without managedBy, the usual controller takes the job.',
        since,
      }),
    ]
  const isUntouched = status.state === 'untouched'
  const suspects = `Ask an administrator whether the controller (${kind.operator}) runs and watches this namespace, and what its log says.`
  return [
    diagnosis('controller-silent', {
      headline: isUntouched ? 'no controller has acted on it' : 'its controller has made no pods, and gives no reason',
      message: isUntouched
        ? `No controller has acted on the job in ${waited}: it has no status and no pods.`
        : `The controller has seen the job, but has made no pod in ${waited} and gives no reason.`,
      hint: [suspects, kind.silenceHint].filter(Boolean).join(' '),
      since,
    }),
  ]
}

function hasComplained({events}: Snapshot): boolean {
  return events.some(
    (event) =>
      event.type === 'Warning' &&
      event.involvedObject.kind !== 'Pod' &&
      !QUEUE_SYSTEMS.some((system) => system.isAboutAdmission?.(event)) &&
      (!isLostRace(event) || /already exists/.test(event.message ?? '')),
  )
}

function isIdle({snapshot, status, admission, phase, roles}: Situation): boolean {
  if (phase !== 'Pending' || snapshot.pods.length + snapshot.leftovers.length > 0) return false
  if (hasComplained(snapshot)) return false
  if (status.state === 'untouched') return true
  // With no time of admission, a job that has waited its turn would look idle for all that while.
  if (admission && admission.since === undefined) return false
  // Whatever cannot be read may hold the reason, such as a gang that waits in its queue.
  const seesEverything = podsAreKnown(snapshot) && !Object.values(snapshot.sources).includes('forbidden')
  const isExcused = status.claimsPods || status.mayWithholdPods || status.managedBy || status.state !== 'active'
  return seesEverything && !isExcused && roles.some(({neededNow}) => neededNow > 0)
}
