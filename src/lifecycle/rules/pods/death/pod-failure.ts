import {createdAt, isTerminating} from '../../../../kubernetes/metadata'
import type {ContainerStatus, Node} from '../../../../kubernetes/objects'
import {
  containerNamed,
  containerStartTime,
  containerStatuses,
  hasEnded,
  isStopSignal,
} from '../../../../kubernetes/pods'
import {parseTime} from '../../../../text/time'
import type {Witness} from '../gone-pods'
import {type Disruption, disruptionOf} from './disruptions'

type Run = NonNullable<NonNullable<ContainerStatus['state']>['terminated']>

/** How long a trainer may take to notice that a sidecar has gone. */
const KNOCK_ON_MS = 60_000

/** How one pod failed: a container's run that ended badly, or a disruption. */
export interface Incident extends Witness {
  container: string
  run?: Run
  disruption?: Disruption
  /** The run is the one that `lastState` tells of. */
  previous: boolean
  /** A sidecar's failure that the trainer did not survive, so the sidecar's own restart makes nothing good. */
  tookTrainer?: boolean
  /** To the second. */
  at: number
  /** How often this rank has failed, and how often of those in the same way, as far as that shows. */
  failures: number
  likeFailures: number
}

export function incidentOf(witness: Witness, nodes: Map<string, Node>): Incident | undefined {
  const {rank} = witness
  const own = failedRun(witness)
  const disruption = rank.pod.status?.phase === 'Succeeded' ? undefined : disruptionOf(witness, nodes)
  // Done with its work, or failed for good, before anything happened to its pod.
  if (own && (!disruption || (!own.previous && own.at < (disruption.at ?? 0) - 1000 && isOwnExit(own.run)))) return own
  if (!disruption) return undefined
  const at = disruption.at ?? parseTime(rank.status?.state?.terminated?.finishedAt) ?? createdAt(rank.pod)
  return {...witness, container: rank.container, disruption, previous: false, at, failures: 1, likeFailures: 1}
}

export function isOwnExit(run: Run | undefined): boolean {
  return run?.reason === 'OOMKilled' || !isStopSignal(run?.exitCode)
}

function failedRun(witness: Witness): Incident | undefined {
  const {pod, container: trainer, status: trainerStatus} = witness.rank
  const askedAt = witness.deletedAt ?? Number.POSITIVE_INFINITY
  const isFailure = (run: Run | undefined): run is Run => {
    if (!run || (run.exitCode === 0 && run.reason !== 'OOMKilled')) return false
    // The kubelet stops these to restart the whole pod in place, for another container's exit.
    if (run.reason === 'RestartingAllContainers') return false
    if (run.reason === 'ContainerStatusUnknown') return !isTerminating(pod) && pod.status?.phase === 'Failed'
    // What follows a deletion is the deletion's doing.
    const endedAt = parseTime(run.finishedAt) ?? 0
    return run.reason === 'OOMKilled' || endedAt < askedAt || (endedAt === askedAt && isOwnExit(run))
  }
  const found = containerStatuses(pod).flatMap(({name, state, lastState, restartCount = 0}): Incident[] => {
    const now = state?.terminated
    // A native sidecar is stopped when the rest is done, and matters only while it keeps training from starting.
    const isSidecar = name !== trainer && containerNamed(pod, name)?.restartPolicy === 'Always'
    if (isSidecar && (hasEnded(pod) || containerStartTime(trainerStatus) !== undefined)) return []
    if (now?.exitCode === 0 && now.reason === 'OOMKilled' && pod.status?.phase === 'Succeeded') return []
    const before = lastState?.terminated
    const run = [now, before].find(isFailure)
    // The kubelet can forget the run before a restart. Under OnFailure, the restart itself shows that it failed.
    const isForgotten =
      restartCount > 0 &&
      pod.spec?.restartPolicy === 'OnFailure' &&
      !isSidecar &&
      !before?.finishedAt &&
      before?.reason !== 'RestartingAllContainers'
    if (!run && !isForgotten) return []
    const isCurrent = run !== undefined && run === now
    const failures = Math.max(1, restartCount + (isCurrent || state?.waiting ? 1 : 0))
    const isAlike = !isCurrent || !before || before.exitCode === run.exitCode
    const at = parseTime(run?.finishedAt ?? (state?.running ?? now)?.startedAt) || createdAt(pod)
    return [
      {...witness, container: name, run, previous: !isCurrent, at, failures, likeFailures: isAlike ? failures : 1},
    ]
  })
  const isOver = ({container}: Incident): boolean => {
    const state = containerStatuses(pod).find(({name}) => name === container)?.state
    return state?.running !== undefined || state?.terminated?.exitCode === 0
  }
  const weight = (each: Incident): number =>
    (isOver(each) ? 4 : 0) +
    (each.run?.reason === 'ContainerStatusUnknown' ? 2 : 0) +
    (each.container === trainer ? 0 : 1)
  const [first] = found.sort((a, b) => weight(a) - weight(b))
  return first && (starvedSidecar(first) ?? first)
}

/** A native sidecar that serves the trainer, as a FUSE mount does, takes it along when it runs out of memory. */
function starvedSidecar(incident: Incident): Incident | undefined {
  const {pod, container: trainer} = incident.rank
  if (incident.container !== trainer || incident.previous || incident.run?.reason === 'OOMKilled') return undefined
  for (const {name, state, lastState} of pod.status?.initContainerStatuses ?? []) {
    const run = [state?.terminated, lastState?.terminated].find((each) => each?.reason === 'OOMKilled')
    const at = parseTime(run?.finishedAt) ?? 0
    if (containerNamed(pod, name)?.restartPolicy === 'Always' && at <= incident.at && at >= incident.at - KNOCK_ON_MS)
      return {...incident, container: name, run, previous: run !== state?.terminated, at, tookTrainer: true}
  }
  return undefined
}
