import {parseTime} from '../../base/time'
import {createdAt, isTerminating} from '../../kube/api/metadata'
import type {Node} from '../../kube/api/objects'
import {containerStartTime, containerStatuses, hasEnded, isStopSignal} from '../../kube/api/pods'
import type {RankEvents} from '../events'
import {isNativeSidecar} from '../pod-fields'
import {type ContainerExit, exitTimeOf} from '../ranks'
import {type Disruption, disruptionOf} from './disruptions'
import {bystanderAt} from './disruptors'

/** How long a trainer may take to notice that a sidecar has gone. */
const KNOCK_ON_MS = 60_000

/** How one pod failed: a container's bad exit, or a disruption. */
export interface Incident extends RankEvents {
  container: string
  exit?: ContainerExit
  disruption?: Disruption
  /** The exit is the one that `lastState` tells of. */
  previous: boolean
  /** A sidecar's failure that the trainer did not survive, so the sidecar's own restart makes nothing good. */
  tookTrainer?: boolean
  /** The program died, and the shell that ran it exited 0. */
  isBehindShell?: boolean
  /** When it happened, to the second. */
  at: number
  /** How often this rank has failed, and how often of those in the same way, as far as that shows. */
  failures: number
  likeFailures: number
}

/** A first failure of a rank's training container. */
export function incidentAt(at: number, rankEvents: RankEvents, more: Partial<Incident> = {}): Incident {
  return {
    ...rankEvents,
    container: rankEvents.rank.container,
    previous: false,
    at,
    failures: 1,
    likeFailures: 1,
    ...more,
  }
}

/** Someone other than its controller deleted the rank's pod. */
export function deletionAt(at: number, rankEvents: RankEvents, more: Partial<Incident> = {}): Incident {
  const disruption = bystanderAt(rankEvents.events, at) ?? {sort: 'deleted', words: '', at}
  return incidentAt(at, rankEvents, {disruption, ...more})
}

export function incidentOf(rankEvents: RankEvents, nodes: Map<string, Node>): Incident | undefined {
  const {rank} = rankEvents
  const own = failedExit(rankEvents)
  const disruption = rank.pod.status?.phase === 'Succeeded' ? undefined : disruptionOf(rankEvents, nodes)
  // The container's own exit is the cause if it came before anything happened to its pod.
  if (own && (!disruption || (!own.previous && own.at < (disruption.at ?? 0) - 1000 && isOwnExit(own.exit)))) return own
  if (!disruption) return undefined
  const at = disruption.at ?? exitTimeOf(rank) ?? createdAt(rank.pod)
  return incidentAt(at, rankEvents, {disruption})
}

export function lastToHappen(incidents: Incident[]): Incident | undefined {
  return incidents.toSorted((a, b) => b.at - a.at)[0]
}

export function isOwnExit(exit: ContainerExit | undefined): boolean {
  return exit?.reason === 'OOMKilled' || !isStopSignal(exit?.exitCode)
}

function failedExit(rankEvents: RankEvents): Incident | undefined {
  const {pod, container: trainer, status: trainerStatus} = rankEvents.rank
  const askedAt = rankEvents.deletedAt ?? Number.POSITIVE_INFINITY
  const isFailure = (exit: ContainerExit | undefined): exit is ContainerExit => {
    if (!exit || (exit.exitCode === 0 && exit.reason !== 'OOMKilled')) return false
    // The kubelet stops these to restart the whole pod in place, for another container's exit.
    if (exit.reason === 'RestartingAllContainers') return false
    if (exit.reason === 'ContainerStatusUnknown') return !isTerminating(pod) && pod.status?.phase === 'Failed'
    // What follows a deletion is the deletion's doing.
    const endedAt = parseTime(exit.finishedAt) ?? 0
    return exit.reason === 'OOMKilled' || endedAt < askedAt || (endedAt === askedAt && isOwnExit(exit))
  }
  const found = containerStatuses(pod).flatMap(({name, state, lastState, restartCount = 0}): Incident[] => {
    const now = state?.terminated
    // A native sidecar is stopped when the rest is done, and matters only while it keeps training from starting.
    const isSidecar = name !== trainer && isNativeSidecar(pod, name)
    if (isSidecar && (hasEnded(pod) || containerStartTime(trainerStatus) !== undefined)) return []
    if (now?.exitCode === 0 && now.reason === 'OOMKilled' && pod.status?.phase === 'Succeeded') return []
    const before = lastState?.terminated
    const exit = [now, before].find(isFailure)
    // The kubelet can forget the exit before a restart. Under OnFailure, the restart itself shows a failure.
    const isForgotten =
      restartCount > 0 &&
      pod.spec?.restartPolicy === 'OnFailure' &&
      !isSidecar &&
      !before?.finishedAt &&
      before?.reason !== 'RestartingAllContainers'
    if (!exit && !isForgotten) return []
    const isCurrent = exit !== undefined && exit === now
    const failures = Math.max(1, restartCount + (isCurrent || state?.waiting ? 1 : 0))
    const isAlike = !isCurrent || !before || before.exitCode === exit.exitCode
    const at = parseTime(exit?.finishedAt ?? (state?.running ?? now)?.startedAt) || createdAt(pod)
    return [
      {...rankEvents, container: name, exit, previous: !isCurrent, at, failures, likeFailures: isAlike ? failures : 1},
    ]
  })
  const isOver = ({container}: Incident): boolean => {
    const state = containerStatuses(pod).find(({name}) => name === container)?.state
    return state?.running !== undefined || state?.terminated?.exitCode === 0
  }
  const weight = (each: Incident): number =>
    (isOver(each) ? 4 : 0) +
    (each.exit?.reason === 'ContainerStatusUnknown' ? 2 : 0) +
    (each.container === trainer ? 0 : 1)
  const [first] = found.sort((a, b) => weight(a) - weight(b))
  return first && (starvedSidecar(first) ?? first)
}

/** A native sidecar that serves the trainer, as a FUSE mount does, takes it along when it runs out of memory. */
function starvedSidecar(incident: Incident): Incident | undefined {
  const {pod, container: trainer} = incident.rank
  if (incident.container !== trainer || incident.previous || incident.exit?.reason === 'OOMKilled') return undefined
  for (const {name, state, lastState} of pod.status?.initContainerStatuses ?? []) {
    const exit = [state?.terminated, lastState?.terminated].find((each) => each?.reason === 'OOMKilled')
    const at = parseTime(exit?.finishedAt) ?? 0
    if (isNativeSidecar(pod, name) && at <= incident.at && at >= incident.at - KNOCK_ON_MS)
      return {...incident, container: name, exit, previous: exit !== state?.terminated, at, tookTrainer: true}
  }
  return undefined
}
