import {formatDuration} from '../../base/duration'
import {count, listOf, sentences} from '../../base/phrases'
import {highest} from '../../base/sums'
import {parseTime} from '../../base/time'
import {hintOf} from '../../contract/hints'
import {acceleratorsIn, nameAccelerators} from '../../kube/api/accelerators'
import {addAmounts} from '../../kube/api/amounts'
import {firstSeen} from '../../kube/api/events'
import {createdAt, isTerminating} from '../../kube/api/metadata'
import {containerStartTime, containerStatuses} from '../../kube/api/pods'
import {podRequests} from '../../kube/api/requests'
import {isFinal, isUnderWay, podsAreKnown} from '../phase'
import {hasFailedPod, isActive, type Rank} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** The status promises a success that the pods show will not come. */
export function staleStatus(situation: Situation): Diagnosis[] {
  const {phase, snapshot, status, command} = situation
  if (!podsAreKnown(snapshot) || !isUnderWay(phase)) return []
  const failed = status.doomed ? unreplacedRanks(situation) : []
  if (!failed[0]) return []
  const names = listOf(failed.map(({name}) => name))
  const otherwise = status.claimsRunning ? 'says Running' : 'has not ended the job'
  const claim = status.state === 'restarting' ? 'says Restarting' : otherwise
  return [
    diagnosis('status-contradicts-pods', {
      headline: `${names} failed and will not be replaced, so it cannot succeed`,
      message: `The controller ${claim}, but ${names} failed and nothing will replace ${failed.length === 1 ? 'it' : 'them'}. The job can no longer succeed.`,
      hint: hintOf('To run it again:', command('recreate')),
      pod: failed[0].pod.metadata.name,
      outlook: 'permanent',
      consequence: true,
      since: lastChange(failed, 0, situation),
    }),
  ]
}

/** An evicted pod's containers may have no end time, so its conditions and events count too. */
export function lastChange(ranks: Rank[], floor: number, {eventsAbout}: Situation): number {
  const times = ranks.flatMap(({pod}) => [
    createdAt(pod),
    parseTime(pod.metadata.deletionTimestamp) ?? 0,
    ...(pod.status?.conditions ?? []).map(({lastTransitionTime}) => parseTime(lastTransitionTime) ?? 0),
    ...eventsAbout(pod).map(firstSeen),
    ...containerStatuses(pod).map(({state}) => parseTime(state?.terminated?.finishedAt) ?? 0),
  ])
  return highest(times, floor)
}

/** A numbered pod must go before its replacement can take its name, so a failed one that stays has none. */
export function unreplacedRanks({ranks, roles}: Situation): Rank[] {
  const numbered = new Set(roles.filter((role) => role.expectedTo || role.keepsFailedPods).map(({name}) => name))
  return ranks.filter((rank) => numbered.has(rank.role) && hasFailedPod(rank) && !isTerminating(rank.pod))
}

export function runningConditionMissing({kind, phase, status, ranks}: Situation): Diagnosis[] {
  if (!kind.reportsRunning || !isFinal(phase) || status.conditions.some(({type}) => type === 'Running')) return []
  const why =
    phase === 'Succeeded' || ranks.some((rank) => containerStartTime(rank.status) !== undefined)
      ? 'That happens when a job ends before its controller sees it run, or during a restart'
      : 'It may have ended before it started, or before its controller saw it run'
  return [
    diagnosis('running-condition-missing', {
      headline: 'its controller never reported Running',
      message: `The job ended with no Running condition. ${why}. The verdict stands, but a tool that waits for Running would wait for ever.`,
    }),
  ]
}

/** Most operators leave pods running by default, so this is a warning only where it costs accelerators. */
export function podsOutliveJob({kind, snapshot, phase, status, ranks, now, command}: Situation): Diagnosis[] {
  if (!isFinal(phase)) return []
  const left = ranks.filter(
    (rank) => isActive(rank) && (rank.pod.spec?.nodeName || rank.pod.status?.phase === 'Running'),
  )
  const [first] = left
  if (!first) return []
  const held = nameAccelerators(
    left.reduce((sum, {pod: {spec}}) => addAmounts(sum, acceleratorsIn(podRequests(spec), spec)), {}),
  )
  const endedAt = parseTime(status.since)
  const dueAt = endedAt === undefined ? undefined : endedAt + (status.lingerSeconds ?? 0) * 1000
  const isPlanned = dueAt !== undefined && status.lingerSeconds !== undefined && now < dueAt
  const s = left.length === 1 ? 's' : ''
  const headline = `${count(left.length, 'pod')} still ${held ? `hold${s} ${held}` : `run${s}`}`
  const ago = endedAt === undefined ? 'has ended' : `ended ${formatDuration(now - endedAt)} ago`
  const plan = isPlanned ? ` The controller removes them in ${formatDuration(dueAt - now)}.` : ''
  return [
    diagnosis('pods-outlive-job', {
      severity: held && !isPlanned ? 'warning' : 'info',
      headline,
      message: `The job ${ago}, and ${headline}: ${listOf(left.map(({name}) => name))}.${plan}`,
      hint: hintOf(
        sentences(!isPlanned && kind.cleanupHint?.(snapshot.job), 'To free them now, along with the job and its logs:'),
        command('delete'),
      ),
      pod: first.pod.metadata.name,
      since: isPlanned ? endedAt : dueAt,
      consequence: true,
    }),
  ]
}
