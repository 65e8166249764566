import {parseTime} from '../../base/time'
import {isMissingLog} from '../../kube/api/log-line'
import {isTerminating, trueCondition} from '../../kube/api/metadata'
import type {KubeEvent, Node} from '../../kube/api/objects'
import {containerNamed} from '../../kube/api/pods'
import {logAtHand, logRequest} from '../../snapshot/snapshot'
import {askForEvents, containerOfEvent, isFailedProbe, type RankEvents} from '../events'
import {disruptionOf} from '../failure/disruptions'
import {type Incident, incidentAt} from '../failure/pod-failure'
import {commandOf} from '../pod-fields'
import {exitTimeOf, type Rank} from '../ranks'
import type {Situation} from '../situation'
import {type Shell, shellIn} from './hiding-shell'
import {endsInDeath, outlivedKill} from './last-error'

// A training container's exit 0 that does not mean that it finished.

/** Stamps are whole seconds, from the clocks of two machines. */
export const STAMP_DOUBT_MS = 1000
/** The kubelet disrupts only a pod that still runs. That can be for a sidecar, long after the training has ended. */
const SIDECAR_LINGER_MS = 10_000

const shells = new WeakMap<string[], {args: string[] | undefined; shell: Shell | undefined}>()

/** The shell between this rank's program and its exit code, if one can hide a failure. */
export function shellOf({roles}: Situation, {pod, container, role}: Rank): Shell | undefined {
  const relayed = roles.find(({name}) => name === role)?.relays
  if (relayed) return shellIn(relayed)
  const {command, args} = containerNamed(pod, container) ?? {}
  const words = command ?? args
  if (!Array.isArray(words)) return undefined
  // The pods of a large job share one copy of their command.
  const known = shells.get(words)
  if (known && known.args === args) return known.shell
  const shell = shellIn(commandOf({command, args}))
  shells.set(words, {args, shell})
  return shell
}

export function hasExitedZero({status}: Rank): boolean {
  return status?.state?.terminated?.exitCode === 0
}

/** Why an exit 0 is false: the cluster told the program to stop, or the program died behind a shell. */
export function falseExitOf(
  situation: Situation,
  rankEvents: RankEvents,
  nodes: Map<string, Node>,
): Incident | undefined {
  const {rank} = rankEvents
  const exit = rank.status?.state?.terminated
  if (exit?.exitCode !== 0 || rank.helper) return undefined
  const endedAt = parseTime(exit.finishedAt)
  const incident = incidentAt(endedAt ?? 0, rankEvents)
  const isRelay = situation.roles.some(({name, relays}) => name === rank.role && relays)
  const disruption = isRelay ? undefined : disruptionOf(rankEvents, nodes)
  if (disruption) {
    const at = disruption.at ?? incident.at
    const isByKubelet = Boolean(rank.pod.status?.reason) || isStoppedByKubelet(rankEvents)
    const wasRunning = isByKubelet
      ? incident.at >= at - SIDECAR_LINGER_MS
      : wasDeletedWhileRunning(situation, {...rankEvents, deletedAt: at})
    if (wasRunning) return {...incident, exit, disruption, at}
  }
  if (wasDeletedWhileRunning(situation, rankEvents)) return undefined
  if (failedProbe(situation, rankEvents)) return {...incident, exit}
  return diedBehindShell(situation, rank) ? {...incident, exit, isBehindShell: true} : undefined
}

function isStoppedByKubelet({rank}: RankEvents): boolean {
  return (
    rank.pod.status?.conditions?.some(({reason, status}) => reason === 'TerminationByKubelet' && status === 'True') ??
    false
  )
}

/**
 * Stamps alone cannot order a deletion and an exit of the same second. The server gives a grace period only to a pod
 * that has not ended, and the kubelet says that it stops a container only if that still runs.
 */
export function wasDeletedWhileRunning(situation: Situation, {rank, events, deletedAt}: RankEvents): boolean {
  const {pod, container} = rank
  if (!isTerminating(pod) || deletedAt === undefined) return false
  const endedAt = exitTimeOf(rank) ?? Number.POSITIVE_INFINITY
  if (
    pod.metadata.deletionGracePeriodSeconds
      ? endedAt >= deletedAt - STAMP_DOUBT_MS
      : endedAt > deletedAt + STAMP_DOUBT_MS
  )
    return true
  const isDisrupted = trueCondition(pod.status?.conditions, 'DisruptionTarget')
  if (isDisrupted && endedAt > deletedAt) return true
  if (isDisrupted) askForEvents(situation, pod.metadata.name)
  return events.some((event) => isKillingOf(event, container, /^Stopping container/))
}

export function isKillingOf(event: KubeEvent, container: string, words: RegExp): boolean {
  return event.reason === 'Killing' && containerOfEvent(event) === container && words.test(event.message ?? '')
}

function failedProbe(situation: Situation, {rank, events}: RankEvents): boolean {
  if (rank.status?.restartCount || !events.some(isFailedProbe)) return false
  askForEvents(situation, rank.pod.metadata.name)
  return events.some((event) => isKillingOf(event, rank.container, /failed (liveness|startup) probe/))
}

function diedBehindShell(situation: Situation, rank: Rank): boolean {
  const shell = shellOf(situation, rank)
  if (!shell) return false
  const {reason, finishedAt} = rank.status?.state?.terminated ?? {}
  const read = logAtHand(situation.snapshot, logRequest(rank, rank.container, false))
  const log = read && isMissingLog(read) ? undefined : read
  if (reason === 'OOMKilled') return !log || !outlivedKill(log, shell)
  return log !== undefined && endsInDeath(log, shell, parseTime(finishedAt))
}
