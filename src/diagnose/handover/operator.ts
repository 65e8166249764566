// The states in which a job waits for its own controller to act.
import {count, listOf, sentences} from '../../base/phrases'
import {highest} from '../../base/sums'
import {earliest, parseTime, secondsAfter} from '../../base/time'
import {adviceWith, hintOf} from '../../contract/hints'
import {lastStampIn} from '../../kinds/declared/hand-overs'
import type {Turn} from '../../kinds/hand-over'
import {lastSeen} from '../../kube/api/events'
import {createdAt, isTerminating} from '../../kube/api/metadata'
import type {Condition, KubeObject} from '../../kube/api/objects'
import {containerStartTime} from '../../kube/api/pods'
import {QUEUE_SYSTEMS} from '../../queues/registry'
import type {Snapshot} from '../../snapshot/snapshot'
import {lastChange, unreplacedRanks} from '../controller/status-mismatch'
import {isUnderWay, podsAreKnown} from '../phase'
import {rankNames} from '../pod-wording'
import {hasFailedPod, isActive, isUp, type Rank, ranksAtOnce, rolesLackingPods} from '../ranks'
import type {Situation} from '../situation'
import {isLostRace} from '../statements/routine'

interface Timed {
  spec: {activeDeadlineSeconds?: unknown; suspend?: unknown}
  status: {startTime?: unknown; startedAt?: unknown; conditions?: Condition[]}
}

/** Whatever cannot be read may hold the reason, such as a gang that waits in its queue. */
export function seesEverything(snapshot: Snapshot): boolean {
  return podsAreKnown(snapshot) && !Object.values(snapshot.sources).includes('forbidden')
}

function isLive({phase, snapshot}: Situation): boolean {
  return podsAreKnown(snapshot) && isUnderWay(phase)
}

/** A controller that gives a reason is not silent. Only what it has said from `since` on counts. */
function hasComplained({events}: Snapshot, since = 0): boolean {
  return events.some(
    (event) =>
      event.type === 'Warning' &&
      event.involvedObject.kind !== 'Pod' &&
      lastSeen(event) >= since &&
      !QUEUE_SYSTEMS.some((system) => system.isAboutAdmission?.(event)) &&
      (!isLostRace(event) || /already exists/.test(event.message ?? '')),
  )
}

function askAbout({kind}: Situation): string {
  return `Ask an administrator whether the controller (${kind.operator}) runs, and what it logs about the job.`
}

/** The last time that anything was done to the job as a whole. */
function lastSign({snapshot, status, admission}: Situation): number {
  const moments = [admission?.since, status.since, ...status.conditions.map((each) => each.lastTransitionTime)]
  const signs = [
    ...moments.map((time) => parseTime(time) ?? 0),
    ...snapshot.parts.map(createdAt),
    ...snapshot.deletedPods.map((pod) => parseTime(pod.metadata.deletionTimestamp) ?? 0),
    ...snapshot.events.slice(-1).map(lastSeen),
  ]
  return highest(signs, createdAt(snapshot.job))
}

/** The job should have pods by now, and nothing says why it has none. */
function isIdle({snapshot, status, admission, phase, roles}: Situation): boolean {
  if (phase !== 'Pending' || snapshot.pods.length + snapshot.leftovers.length > 0) return false
  if (hasComplained(snapshot)) return false
  if (status.state === 'untouched') return true
  // With no time of admission, a job that has waited its turn would look idle for all that while.
  if (admission && admission.since === undefined) return false
  const isExcused = status.claimsPods || status.mayWithholdPods || status.managedBy || status.state !== 'active'
  return seesEverything(snapshot) && !isExcused && roles.some(({neededNow}) => neededNow > 0)
}

export function leftToAnother(situation: Situation): Turn | undefined {
  const {managedBy} = situation.status
  if (!managedBy || !isIdle(situation)) return undefined
  return {
    headline: `it is left to ${managedBy}, which has not acted on it`,
    state: `The job's managedBy field leaves it to ${managedBy}, which has written no status.`,
    hint: 'Check that name, and that such a controller runs. Without managedBy, the usual controller takes the job.',
    since: lastSign(situation),
  }
}

export function noPods(situation: Situation): Turn | undefined {
  const {kind, status} = situation
  if (status.managedBy || !isIdle(situation)) return undefined
  const isUntouched = status.state === 'untouched'
  const advice = `Ask an administrator whether the controller (${kind.operator}) runs and watches this namespace, and what its log says.`
  return {
    headline: isUntouched ? 'no controller has acted on it' : 'its controller has made no pods, and gives no reason',
    state: isUntouched
      ? 'The job has no status and no pods.'
      : 'The controller has seen the job, but has made no pod and gives no reason.',
    hint: sentences(advice, kind.silenceHint),
    since: lastSign(situation),
  }
}

/** The controller has made some of the pods, and none at all for one role. */
export function roleNeverMade(situation: Situation): Turn | undefined {
  const {snapshot, status, phase, roles, ranks} = situation
  const isExcused = status.notRunningBecause || status.failing || status.doomed || status.runsUnseen
  if (phase !== 'Pending' || isExcused || !podsAreKnown(snapshot) || !ranks.some(isActive)) return undefined
  const absent = roles.filter(
    ({name, neededNow, after}) => neededNow > 0 && !after?.length && ranks.every(({role}) => role !== name),
  )
  if (absent.length === 0 || snapshot.leftovers.length > 0 || hasComplained(snapshot)) return undefined
  return {
    headline: `its controller has made no ${listOf(absent.map(({name}) => name))} pod, and gives no reason`,
    hint: askAbout(situation),
    since: highest(
      ranks.map(({pod}) => createdAt(pod)),
      0,
    ),
  }
}

/** Any other pod that the job needs now and does not have: a replacement, a later wave, a role whose turn has come. */
export function podsLacking(situation: Situation): Turn | undefined {
  const {snapshot, status, admission, roles, ranks} = situation
  if (!isLive(situation) || !seesEverything(snapshot) || snapshot.leftovers.length > 0) return undefined
  if (status.failing || status.doomed || status.runsUnseen || status.managedBy || status.wedged) return undefined
  // Nothing is known of when any other operator makes its pods.
  if (situation.kind.ownsAnything) return undefined
  if (status.state === 'suspended' || (admission && admission.since === undefined)) return undefined
  if (
    (status.mayWithholdPods && !admission && snapshot.pods.length === 0) ||
    [...snapshot.pods, ...snapshot.parts].some(isTerminating)
  )
    return undefined
  const isReady = (rank: Rank): boolean =>
    (isUp(rank) && Boolean(rank.status?.ready)) || rank.pod.status?.phase === 'Succeeded'
  // A controller may make the rest only once those that it has made have started.
  if (ranks.some((rank) => isActive(rank) && !isUp(rank))) return undefined
  const isItsTurn = (after: string[] = []): boolean =>
    after.every((name) => {
      const before = ranks.filter(({role, deleted}) => role === name && !deleted)
      return before.length > 0 && before.every(isReady)
    })
  const hasLost = (name: string): boolean => ranks.some((rank) => rank.role === name && hasFailedPod(rank))
  const short = rolesLackingPods(roles, ranks).filter(
    ({role}) => isItsTurn(role.after) && !(role.keepsFailedPods && hasLost(role.name)),
  )
  const changedAt = lastChange(ranks, 0, situation)
  if (short.length === 0 || hasComplained(snapshot, changedAt)) return undefined
  const pods = listOf(short.map(({role, lacking}) => count(lacking, `${role.name} pod`)))
  return {
    headline: `it lacks ${pods}, and its controller gives no reason`,
    hint: askAbout(situation),
    since: Math.max(changedAt, lastSign(situation)),
  }
}

export function notReplaced(situation: Situation): Turn | undefined {
  const {status, command} = situation
  const failed = isLive(situation) && status.state === 'restarting' && !status.doomed ? unreplacedRanks(situation) : []
  if (!failed[0]) return undefined
  const names = listOf(failed.map(({name}) => name))
  return {
    headline: `it is called Restarting, and ${names} ${failed[1] ? 'have' : 'has'} not been replaced`,
    state: `The controller says Restarting, but it has not replaced ${names}, which failed.`,
    hint: hintOf('To run it again:', command('recreate')),
    pod: failed[0].pod.metadata.name,
    consequence: true,
    since: lastChange(failed, parseTime(status.since) ?? 0, situation),
  }
}

/** Nothing trains any more. Helpers never end by themselves, so they do not count once the rest have succeeded. */
export function noVerdict(situation: Situation): Turn | undefined {
  const {snapshot, status, ranks, roles} = situation
  if (!isLive(situation) || status.state !== 'active' || status.runsUnseen || status.managedBy) return undefined
  if (status.obstacle || snapshot.pods.some(isTerminating) || (status.doomed && unreplacedRanks(situation).length > 0))
    return undefined
  const training = roles.filter(({helper, relays}) => !helper && !relays)
  const done = ranks.filter(
    ({role, pod}) => pod.status?.phase === 'Succeeded' && training.some(({name}) => name === role),
  )
  const onlyHelpersRun =
    training.length > 0 &&
    training.every(({name, wanted}) => done.filter(({role}) => role === name).length >= Math.max(1, wanted))
  const isBusy = ranks.some(isActive)
  // Pods that have succeeded may have been collected.
  const isCountedDone =
    roles.length > 0 &&
    roles.every(({name, wanted}) => (status.counters?.get(name)?.succeeded ?? 0) >= Math.max(1, wanted))
  const hasFinished = (snapshot.pods.length > 0 || isCountedDone) && roles.every(({neededNow}) => neededNow === 0)
  if (isBusy ? !onlyHelpersRun : !hasFinished && !status.claimsRunning) return undefined
  const claimedAt = status.conditions.map(({lastTransitionTime}) => parseTime(lastTransitionTime) ?? 0)
  const ended = snapshot.pods.length === 0 ? 'it has no pods' : `its ${count(snapshot.pods.length, 'pod')} ended`
  const pods = isBusy ? `${rankNames(done)} finished` : ended
  return {
    headline: `its controller has given no verdict, though ${pods}`,
    state: `The controller ${status.claimsRunning ? 'says that the job runs' : 'has given no verdict'}, but ${pods}.`,
    hint: askAbout(situation),
    consequence: true,
    since: lastChange(ranks, highest(claimedAt, createdAt(snapshot.job)), situation),
  }
}

export function verdictOfFailure(situation: Situation): Turn | undefined {
  const {status, ranks} = situation
  const failed = ranks.filter(({pod}) => pod.status?.phase === 'Failed')
  if (!isLive(situation) || !status.failing || status.doomed || status.managedBy || !failed[0]) return undefined
  return {
    headline: 'it has no retry left, and its controller has not ended it',
    hint: askAbout(situation),
    consequence: true,
    since: lastChange(failed, 0, situation),
  }
}

export function pastDeadline(situation: Situation): Turn | undefined {
  const {status, snapshot, phase, command} = situation
  if (!isUnderWay(phase) || status.state === 'suspended' || status.managedBy) return undefined
  // An owner's inner jobs are judged by themselves.
  const parts = situation.kind.ownsAnything ? [] : snapshot.parts
  const since = earliest([status.deadlineAt, ...[snapshot.job, ...parts].map(deadlineOf)])
  if (since === undefined) return undefined
  return {
    headline: 'it is past its deadline, and its controller has not ended it',
    hint: adviceWith(askAbout(situation), 'To end it yourself:', command('delete')),
    since,
  }
}

/** Most kinds spell a deadline as a Job does, and so do the Jobs that they make. */
function deadlineOf(object: KubeObject): number | undefined {
  const {spec, status} = object as KubeObject<Timed['spec'], Timed['status']>
  const isOver = /^(Complete|Failed|FailureTarget|SuccessCriteriaMet|Suspended)$/
  const conditions = Array.isArray(status?.conditions) ? status.conditions : []
  if (typeof spec?.activeDeadlineSeconds !== 'number' || spec.suspend || isTerminating(object)) return undefined
  if (conditions.some((each) => each?.status === 'True' && isOver.test(each.type))) return undefined
  const start = status?.startTime ?? status?.startedAt
  return typeof start === 'string' ? secondsAfter(start, spec.activeDeadlineSeconds) : undefined
}

/** Where the pods cannot be seen, the status may still admit that none of them runs. */
export function noPodRuns({snapshot, status, phase, kubectl}: Situation): Turn | undefined {
  const admits = status.conditions.some((each) => /Running$/.test(each.type) && each.status === 'False')
  if (phase !== 'Running' || podsAreKnown(snapshot) || !admits) return undefined
  return {
    headline: 'its status says that no pod runs, and has stopped changing',
    hint: hintOf('Its pods were not read. To see whether one waits to start:', kubectl('get', 'pods')),
    since: lastStampIn(snapshot.job.status),
  }
}

export function noRunning(situation: Situation): Turn | undefined {
  const {kind, phase, status, ranks, roles} = situation
  if (phase !== 'Running' || !kind.reportsRunning || status.conditions.some(({type}) => type === 'Running'))
    return undefined
  // A controller may count more pods toward Running than a minimum does.
  const up = ranks.filter(isUp)
  if (up.length === 0 || up.length < ranks.filter(isActive).length || up.length < ranksAtOnce(roles)) return undefined
  const starts = up.map(({status: own, pod}) => containerStartTime(own) ?? parseTime(pod.status?.startTime) ?? 0)
  return {
    headline: 'its controller has not reported Running',
    state:
      'Every pod runs, and the job has no Running condition. A controller that is not updating the status may miss the end of the job too.',
    hint: askAbout(situation),
    since: highest(starts, 0) || createdAt(situation.snapshot.job),
  }
}

export function notStopped(situation: Situation): Turn | undefined {
  const {status, admission, phase, ranks} = situation
  // An owner such as a workflow lets the steps that have begun finish.
  const left = situation.kind.ownsAnything ? [] : ranks.filter(isActive)
  if (status.state !== 'suspended' || (phase !== 'Suspended' && phase !== 'Queued') || !left[0]) return undefined
  return {
    headline: `it is suspended, and its controller has not stopped ${rankNames(left)}`,
    hint: askAbout(situation),
    pod: left[0].pod.metadata.name,
    since: parseTime(admission?.state === 'admitted' ? status.since : (admission?.since ?? status.since)),
  }
}
