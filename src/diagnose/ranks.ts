import {groupBy, uniqueBy} from '../base/groups'
import {compareNaturally} from '../base/phrases'
import {sumOf} from '../base/sums'
import {parseTime} from '../base/time'
import type {PodReport, RoleCounts} from '../contract/result'
import type {ControllerStatus, JobKind, Position, Role} from '../kinds/job-kind'
import {createdAt, isTerminating} from '../kube/api/metadata'
import type {ContainerStatus, Pod} from '../kube/api/objects'
import {allContainers, containerNamed, containerStatus, containerStatuses, hasEnded, restartsOf} from '../kube/api/pods'
import {type LogRequest, logRequest, type Snapshot} from '../snapshot/snapshot'

export type ContainerExit = NonNullable<NonNullable<ContainerStatus['state']>['terminated']>

export interface Rank extends Position {
  /** `worker-2`. A pod and its replacement share it where the kind numbers its pods. */
  name: string
  pod: Pod
  /** The training container's status. */
  status: ContainerStatus | undefined
  helper: boolean
  /** The pod no longer exists; this is its last known state. */
  deleted: boolean
}

/** Lists the ranks in role order, then by index, then oldest first. */
export function ranksOf(snapshot: Snapshot, kind: JobKind, roles: Role[]): Rank[] {
  const order = new Map(roles.map((role, place) => [role.name, place]))
  const toRank = (pod: Pod, deleted: boolean): Rank => {
    const position = kind.position(pod, snapshot)
    return {
      // The fields are spelt out, since a spread gives each object its own shape and slows every rule on a large job.
      role: position.role,
      index: position.index,
      container: position.container,
      logContainer: position.logContainer,
      leader: position.leader,
      name: `${position.role}-${position.index ?? pod.metadata.name.slice(-5).replace(/^.*-/, '')}`,
      pod,
      status: containerStatus(pod, position.container),
      helper: roles[order.get(position.role) ?? -1]?.helper ?? false,
      deleted,
    }
  }
  return [
    ...snapshot.pods.map((pod) => toRank(pod, false)),
    ...snapshot.deletedPods.map((pod) => toRank(pod, true)),
  ].sort(
    (a, b) =>
      (order.get(a.role) ?? order.size) - (order.get(b.role) ?? order.size) ||
      Number(a.index) - Number(b.index) ||
      compareNaturally(a.index ?? '', b.index ?? '') ||
      createdAt(a.pod) - createdAt(b.pod) ||
      compareNaturally(a.pod.metadata.name, b.pod.metadata.name),
  )
}

/** It exists, is not on its way out, and has not ended. */
export function isActive({pod, deleted}: Rank): boolean {
  return !deleted && !isTerminating(pod) && !hasEnded(pod)
}

/** Its training container runs, or has finished well while the pod goes on. */
export function isUp(rank: Rank): boolean {
  const state = rank.status?.state
  if (!isActive(rank)) return false
  return state ? state.running !== undefined || state.terminated?.exitCode === 0 : rank.pod.status?.phase === 'Running'
}

/** Its pod has failed, and is still there. */
export function hasFailedPod({pod, deleted}: Rank): boolean {
  return !deleted && pod.status?.phase === 'Failed'
}

/** When its training container ended, unless that has been started again. */
export function exitTimeOf({status}: Rank): number | undefined {
  return parseTime(status?.state?.terminated?.finishedAt)
}

export function lastExit({status}: Rank): ContainerExit | undefined {
  return status?.state?.terminated ?? (status?.state?.waiting && status.lastState?.terminated)
}

/** The present instance of the container that holds its output. */
export function outputOf(rank: Rank): LogRequest | undefined {
  return logRequest(rank, rank.logContainer ?? rank.container, false)
}

/** Its training container has failed for good, and another keeps the pod alive, so no controller will retry it. */
export function isStranded(rank: Rank): boolean {
  const {pod, status, container} = rank
  const hasFailed = Boolean(status?.state?.terminated?.exitCode)
  if (!hasFailed || rank.helper || pod.spec?.restartPolicy !== 'Never' || !isActive(rank)) return false
  const {restartPolicy = 'Never', restartPolicyRules = []} = containerNamed(pod, container) ?? {}
  return restartPolicy === 'Never' && restartPolicyRules.length === 0 && runningContainers(rank).length > 0
}

/** Native sidecars report among the init containers, so they are not in this list. */
export function runningContainers({pod}: Rank): string[] {
  return (pod.status?.containerStatuses ?? []).filter(({state}) => state?.running).map(({name}) => name)
}

/** `counters` are for a job whose pods cannot be seen. */
export function countRoles(roles: Role[], ranks: Rank[], counters?: ControllerStatus['counters']): RoleCounts[] {
  return roles.map(({name, wanted}) => {
    const {pending = 0, running = 0, succeeded = 0, failed = 0} = counters?.get(name) ?? {}
    const counts: RoleCounts = {name, wanted, pending, running, succeeded, failed, terminating: 0}
    for (const rank of ranks) if (rank.role === name && (!rank.deleted || hasEnded(rank.pod))) counts[columnOf(rank)]++
    return counts
  })
}

function columnOf(rank: Rank): Exclude<keyof RoleCounts, 'name' | 'wanted'> {
  if (hasEnded(rank.pod)) return rank.pod.status?.phase === 'Succeeded' ? 'succeeded' : 'failed'
  if (isTerminating(rank.pod)) return 'terminating'
  if (isStranded(rank)) return 'failed'
  return isUp(rank) ? 'running' : 'pending'
}

export function podReport(rank: Rank): PodReport {
  const {pod, name, role, deleted} = rank
  const statuses = containerStatuses(pod)
  const failing = statuses.find(({state}) => state?.terminated?.exitCode)?.state?.terminated
  const waiting = statuses.find(({state}) => state?.waiting)?.state?.waiting
  const terminating = isTerminating(pod) ? 'Terminating' : undefined
  const leaving = deleted ? 'Deleted' : terminating
  const exit = lastExit(rank) ?? failing
  return {
    name: pod.metadata.name,
    rank: name,
    role,
    node: pod.spec?.nodeName ?? null,
    phase: pod.status?.phase ?? 'Pending',
    reason: leaving ?? pod.status?.reason ?? failing?.reason ?? waiting?.reason ?? null,
    restarts: restartsOf(pod),
    exitCode: exit?.exitCode ?? null,
  }
}

/** Keeps only the latest pod of each rank. */
export function newestRanks(ranks: Rank[]): Rank[] {
  return uniqueBy(ranks, ({name}) => name)
}

export function ranksAtOnce(roles: Role[]): number {
  return sumOf(roles, ({atOnce}) => atOnce)
}

/** Roles with fewer pods than they need now, and by how many. */
export function rolesLackingPods(roles: Role[], ranks: Rank[]): {role: Role; lacking: number}[] {
  const made = groupBy(ranks.filter(isActive), ({role}) => role)
  return roles
    .map((role) => ({role, lacking: role.neededNow - (made.get(role.name)?.length ?? 0)}))
    .filter(({lacking}) => lacking > 0)
}

export function containerNamesOf(ranks: Rank[]): string[] {
  return [...new Set(ranks.flatMap(({pod}) => allContainers(pod.spec).map(({name}) => name)))]
}
