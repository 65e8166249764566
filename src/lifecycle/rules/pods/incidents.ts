import {createdAt, isTerminating} from '../../../kubernetes/metadata'
import type {ContainerStatus, Node} from '../../../kubernetes/objects'
import {containerStartTime, containerStatuses, hasEnded} from '../../../kubernetes/pods'
import {parseTime} from '../../../text/time'
import {isActive, type Rank} from '../../ranks'
import type {Situation} from '../../situation'
import {witnessesIn} from './deletions'
import {type Disruption, disruptionOf} from './disruptions'
import {gonePods, type Witness} from './gone-pods'
import {containerNamed, groupsOf, latest} from './wording'

export type Run = NonNullable<NonNullable<ContainerStatus['state']>['terminated']>

/** How one pod failed: a container's run that ended badly, or a disruption. */
export interface Incident extends Witness {
  container: string
  run?: Run
  disruption?: Disruption
  /** The run is the one that `lastState` tells of. */
  previous: boolean
  /** To the second. */
  at: number
  /** How often this rank has failed, and how often of those in the same way, as far as that shows. */
  failures: number
  likeFailures: number
}

/** Runs this long do work, so their failures are no loop. */
export const LONG_RUN_MS = 10 * 60_000

/** `open`: failures that nothing has made good. `past`: those that a retry has got over. */
export function incidentsOf(situation: Situation, nodes: Map<string, Node>): {open: Incident[]; past: Incident[]} {
  const {ranks, phase} = situation
  const witnessOf = witnessesIn(situation)
  const open: Incident[] = []
  const past: Incident[] = []
  const trainers = ranks.filter(({helper}) => !helper)
  const isTrained = trainers.length > 0 && trainers.every(({pod}) => pod.status?.phase === 'Succeeded')
  const considered = phase === 'Succeeded' || isTrained ? trainers : ranks
  // Pods with no index stand in for each other within their role.
  for (const slot of groupsOf(considered, ({index, role, name}) => (index === undefined ? role : name))) {
    const incidents = slot.flatMap((rank) => incidentOf(witnessOf(rank), nodes) ?? [])
    if (incidents.length === 0) continue
    const {current, recovered} = settle(situation, slot, incidents)
    for (const incident of current) open.push(incident)
    for (const incident of recovered) past.push(incident)
  }
  for (const witness of gonePods(situation)) {
    const incident = incidentOf(witness, nodes)
    if (incident && open.every(({at}) => at < incident.at + LONG_RUN_MS)) open.push(incident)
  }
  return {open, past}
}

function incidentOf(witness: Witness, nodes: Map<string, Node>): Incident | undefined {
  const {rank} = witness
  const own = failedRun(witness)
  const disruption = rank.pod.status?.phase === 'Succeeded' ? undefined : disruptionOf(witness, nodes)
  // Done with its work, or failed for good, before anything happened to its pod.
  if (own && (!disruption || (!own.previous && own.at < (disruption.at ?? 0) - 1000 && isOwnExit(own.run)))) return own
  if (!disruption) return undefined
  const at = disruption.at ?? parseTime(rank.status?.state?.terminated?.finishedAt) ?? createdAt(rank.pod)
  return {...witness, container: rank.container, disruption, previous: false, at, failures: 1, likeFailures: 1}
}

function isOwnExit(run: Run | undefined): boolean {
  return run?.reason === 'OOMKilled' || (run?.exitCode !== 137 && run?.exitCode !== 143)
}

function failedRun(witness: Witness): Incident | undefined {
  const {pod, container: trainer, status: trainerStatus} = witness.rank
  const askedAt = witness.deletedAt ?? Number.POSITIVE_INFINITY
  const isFailure = (run: Run | undefined): run is Run => {
    if (!run || (run.exitCode === 0 && run.reason !== 'OOMKilled')) return false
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
    if (!run) return []
    const failures = Math.max(1, restartCount + (run === now || state?.waiting ? 1 : 0))
    const isAlike = run !== now || !before || before.exitCode === run.exitCode
    const at = parseTime(run.finishedAt) || createdAt(pod)
    return [
      {...witness, container: name, run, previous: run !== now, at, failures, likeFailures: isAlike ? failures : 1},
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
  return found.sort((a, b) => weight(a) - weight(b))[0]
}

export function runLength({run}: Incident): number {
  const [from, to] = [parseTime(run?.startedAt), parseTime(run?.finishedAt)]
  return from && to ? to - from : 0
}

/** How long a retry must run to count as a recovery. The more failures, the less a fresh start proves. */
function probationOf(incident: Incident, hasJobFailed: boolean): number {
  const length = runLength(incident)
  if (hasJobFailed) return Math.min(length, LONG_RUN_MS) + 60_000
  if (incident.failures === 1 || length >= LONG_RUN_MS) return 0
  return incident.failures === 2 ? length + 5000 : 2 * length + 30_000
}

/** Sorts the failures of one rank, or of one role without indexes, into those that stand and those made good. */
function settle(
  {now, phase, roles}: Situation,
  slot: Rank[],
  incidents: Incident[],
): {current: Incident[]; recovered: Incident[]} {
  const isIndexed = slot[0]?.index !== undefined
  const width = isIndexed ? 1 : Math.max(1, roles.find(({name}) => name === slot[0]?.role)?.atOnce ?? 1)
  const lastFailedPodAt = latest(incidents.map(({rank}) => createdAt(rank.pod))) ?? 0
  const last = isIndexed
    ? incidents.slice(-1)
    : incidents.filter(({at, rank}) => at >= lastFailedPodAt || isActive(rank))
  const exitOf = ({run, disruption}: Incident): string => `${run?.exitCode} ${disruption?.sort}`
  const alike = new Map(groupsOf(incidents, exitOf).map((group) => [exitOf(group[0]), group.length]))
  const failed = new Set(incidents.filter(({previous}) => !previous).map(({rank}) => rank))
  const successors = slot.filter((rank) => !failed.has(rank) && containerStartTime(rank.status) !== undefined)
  const newest = successors.reduce<Rank | undefined>(
    (best, rank) => (best && createdAt(best.pod) > createdAt(rank.pod) ? best : rank),
    undefined,
  )

  const current: Incident[] = []
  const recovered: Incident[] = []
  for (const each of last) {
    const incident = {
      ...each,
      failures: Math.max(each.failures, Math.floor(incidents.length / width)),
      likeFailures: Math.max(each.likeFailures, Math.floor((alike.get(exitOf(each)) ?? 1) / width)),
    }
    const isReplaced =
      newest &&
      newest !== each.rank &&
      !isActive(each.rank) &&
      (isIndexed ? slot.indexOf(newest) > slot.indexOf(each.rank) : createdAt(newest.pod) > each.at)
    const retry = isReplaced
      ? newest.status
      : each.previous
        ? containerStatuses(each.rank.pod).find(({name}) => name === each.container)
        : undefined
    const endedAt = parseTime(retry?.state?.terminated?.finishedAt)
    const retryStart = retry?.state?.waiting ? undefined : containerStartTime(retry)
    const lasted = retryStart === undefined ? -1 : Math.max(0, (endedAt ?? now) - retryStart)
    const isGood = retry?.state?.terminated?.exitCode === 0 || lasted >= probationOf(incident, phase === 'Failed')
    if (isGood) recovered.push(incident)
    else if (phase !== 'Succeeded') current.push(incident)
  }
  return {current, recovered}
}
