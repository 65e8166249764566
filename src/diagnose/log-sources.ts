import {uniqueBy} from '../base/groups'
import {listOf} from '../base/phrases'
import {usageError} from '../contract/command-error'
import {isTerminating, namespaceOf} from '../kube/api/metadata'
import type {ContainerStatus, Pod} from '../kube/api/objects'
import {containerStatus, containerStatuses} from '../kube/api/pods'
import {type LogRequest, logRequest} from '../snapshot/snapshot'
import {isNativeSidecar} from './pod-fields'
import {holdsGlobalRank} from './processes'
import {containerNamesOf, type Rank} from './ranks'
import type {Situation} from './situation'

const LOST = 'ContainerStatusUnknown'

export interface RankChoice {
  /** Short names, indexes or pod names. */
  ranks?: string[]
  roles?: string[]
}

export interface LogChoice extends RankChoice {
  container?: string
  allContainers?: boolean
  /** This chooses only the instances that failed. */
  failed?: boolean
  /** The instance before the latest, or both. */
  runs: 'latest' | 'previous' | 'both'
  /** This adds the instances in pods that are gone, whose logs are gone too. */
  deletedPods?: boolean
}

/** One instance of one container of one rank. */
export interface LogSource extends LogRequest {
  job: string
  namespace: string
  rank: string
  /** What goes before each line: the rank, with the container where that is not the training one. */
  label: string
}

export function isChosen(rank: Rank, {ranks, roles}: RankChoice, situation: Situation): boolean {
  const names = [rank.name, rank.pod.metadata.name, situation.roles.length === 1 ? rank.index : undefined]
  const isOnlyOfRole = situation.roles.some(({name, wanted}) => name === rank.role && wanted === 1)
  const isNamed = (asked: string): boolean =>
    names.includes(asked) ||
    (isOnlyOfRole && asked === rank.role) ||
    (isGlobalRank(asked, situation) && holdsGlobalRank(rank, Number(asked)))
  return (
    (!ranks || ranks.map((each) => each.toLowerCase()).some(isNamed)) &&
    (!roles || roles.some((role) => role.toLowerCase() === rank.role.toLowerCase()))
  )
}

/** A number is PyTorch's rank of a process only where it is not the index of a pod. */
function isGlobalRank(asked: string, {roles}: Situation): boolean {
  return /^\d+$/.test(asked) && (roles.length > 1 || Number(asked) >= (roles[0]?.wanted ?? 0))
}

/** A choice that can never match is a slip, and following it would wait in silence. */
export function checkChoice(choice: RankChoice & {container?: string}, situation: Situation): void {
  const {roles, ranks} = situation
  const roleNames = roles.map(({name}) => name)
  const role = choice.roles?.find((asked) => !roleNames.some((name) => name.toLowerCase() === asked.toLowerCase()))
  if (role !== undefined && roles.length > 0)
    throw usageError(`The job has no role "${role}".`, `Its roles are ${listOf(roleNames, 10)}.`)
  const mayCome = (asked: string): boolean =>
    roles.some(({name, wanted}) => {
      const bareIndex = roles.length === 1 ? asked : ''
      const index = asked.startsWith(`${name}-`) ? asked.slice(name.length + 1) : bareIndex
      return (asked === name && wanted === 1) || (/^\d+(-\d+)*$/.test(index) && Number.parseInt(index, 10) < wanted)
    })
  const rank = choice.ranks?.find(
    (asked) => !ranks.some((each) => isChosen(each, {ranks: [asked]}, situation)) && !mayCome(asked.toLowerCase()),
  )
  if (rank !== undefined && roles.length > 0) {
    const known =
      ranks.length > 0
        ? `Its ranks are ${listOf([...new Set(ranks.map(({name}) => name))], 10)}.`
        : `Its roles are ${listOf(roleNames, 10)}.`
    throw usageError(`The job has no rank "${rank}".`, known)
  }
  const containers = containerNamesOf(ranks)
  if (choice.container !== undefined && containers.length > 0 && !containers.includes(choice.container)) {
    throw usageError(
      `The job's pods have no container "${choice.container}".`,
      `Their containers are ${listOf(containers, 10)}.`,
    )
  }
}

/** Lists the instances that exist now and match, each rank's oldest first. */
export function logSources(situation: Situation, choice: LogChoice): LogSource[] {
  const job = situation.snapshot.job.metadata.name
  const namespace = namespaceOf(situation.snapshot.job)
  return situation.ranks.flatMap((rank) => {
    if ((rank.deleted && !choice.deletedPods) || !isChosen(rank, choice, situation)) return []
    const main = rank.logContainer ?? rank.container
    return containersOf(rank, main, choice).flatMap((status) => {
      if (isTerminating(rank.pod) && neverRan(status)) return []
      const label = status.name === main ? rank.name : `${rank.name}/${status.name}`
      return instancesOf(rank, status, choice).map((request) => ({...request, job, namespace, rank: rank.name, label}))
    })
  })
}

/** Why the node cannot have an instance's log any more, given its pod as it is now. A node keeps the last two. */
export function whyLogIsGone({container, instance}: LogRequest, pod: Pod | undefined): string | undefined {
  if (!pod) return 'its pod has been deleted'
  const {restartCount = 0, state} = containerStatus(pod, container) ?? {}
  const oldestKept = state?.waiting ? restartCount : restartCount - 1
  return instance < oldestKept ? 'later runs have taken its place on the node' : undefined
}

/** The kubelet makes up an ending for a container whose pod is deleted before it starts. */
function neverRan({state, lastState, restartCount}: ContainerStatus): boolean {
  const ending = state?.running ? undefined : (state?.terminated ?? lastState?.terminated)
  return !restartCount && ending?.reason === LOST
}

/** The default is the training container, and any init container that failed, since that is all there is to read then. */
function containersOf({pod}: Rank, main: string, {container, allContainers, failed}: LogChoice): ContainerStatus[] {
  const statuses = containerStatuses(pod)
  if (container !== undefined) return statuses.filter(({name}) => name === container)
  const isStuckInInit = pod.status?.phase !== 'Running' && pod.status?.phase !== 'Succeeded'
  const isInit = (status: ContainerStatus): boolean => pod.status?.initContainerStatuses?.includes(status) ?? false
  const hasFailed = ({state, lastState}: ContainerStatus): boolean =>
    Boolean((state?.terminated ?? lastState?.terminated)?.exitCode)
  const tellsWhy = (status: ContainerStatus): boolean =>
    hasFailed(status) && (isInit(status) ? isStuckInInit && !isNativeSidecar(pod, status.name) : Boolean(failed))
  return statuses.filter((status) => allContainers || status.name === main || tellsWhy(status))
}

function instancesOf(rank: Rank, {name, state, lastState}: ContainerStatus, {runs, failed}: LogChoice): LogRequest[] {
  // When the kubelet loses a container, as in an eviction, it counts a restart that never happened.
  const isLost = state?.terminated?.reason === LOST && lastState?.terminated?.reason === LOST
  const [latest, previous] = [logRequest(rank, name, isLost), logRequest(rank, name, true)]
  const latestFailed =
    Boolean(state?.terminated?.exitCode) || (rank.pod.status?.phase === 'Failed' && state?.terminated === undefined)
  const previousFailed = Boolean(lastState?.terminated?.exitCode)
  const chosen = {latest: [latest], previous: [previous], both: [previous, latest]}[runs]
  // After a restart, the instance that failed is the previous one.
  const failures = [
    (runs !== 'latest' || !latestFailed) && previousFailed ? previous : undefined,
    runs !== 'previous' && latestFailed ? latest : undefined,
  ]
  return uniqueBy(
    (failed ? failures : chosen).flatMap((request) => request ?? []),
    ({instance}) => instance,
  )
}
