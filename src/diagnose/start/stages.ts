import {gistOf} from '../../base/gist'
import {listOf} from '../../base/phrases'
import {latest, parseTime} from '../../base/time'
import {lastSeen} from '../../kube/api/events'
import {createdAt, isTerminating, trueCondition} from '../../kube/api/metadata'
import type {ContainerStatus, KubeEvent, Pod} from '../../kube/api/objects'
import {containerNamed, containerStatuses, gracePeriodMs, hasEnded} from '../../kube/api/pods'
import {containerOfEvent} from '../events'
import {gatesOf, isNativeSidecar, podCondition} from '../pod-fields'
import type {Rank} from '../ranks'

/** How far a pod has come on its way to running. */
export interface Stage {
  /** An earlier stage has a lower number. */
  order: number
  /** The words that follow `is` or `are`. */
  doing: string
  since: number
  container?: string
  /** The container runs, so its log may say what it waits for. */
  hasLog?: boolean
  /** The pod's Normal events would tell more. */
  needsEvents?: boolean
}

/** Returns nothing for a pod that has ended. */
export function stageOf({pod}: Rank, events: KubeEvent[]): Stage | undefined {
  if (hasEnded(pod)) return undefined
  if (isTerminating(pod)) {
    const since = (parseTime(pod.metadata.deletionTimestamp) ?? 0) - gracePeriodMs(pod)
    return {order: 0, doing: 'shutting down', since}
  }
  if (!pod.spec?.nodeName && containerStatuses(pod).length === 0) return beforeNode(pod)
  const placedAt = parseTime(trueCondition(pod.status?.conditions, 'PodScheduled')?.lastTransitionTime)
  const next = containerStatuses(pod).find((status) => !hasDoneItsPart(pod, status))
  return onNode(pod, next, events, latest([placedAt, createdAt(pod), ...containerStatuses(pod).map(endOf)]) ?? 0)
}

function beforeNode(pod: Pod): Stage {
  const gates = gatesOf(pod)
  const words = podCondition(pod, 'PodScheduled')?.message
  const doing =
    gates.length > 0
      ? `held by scheduling gate ${listOf(gates)}`
      : `waiting for a node${words ? ` (${gistOf(words, 120)})` : ''}`
  return {order: 1, doing, since: createdAt(pod)}
}

function onNode(pod: Pod, next: ContainerStatus | undefined, events: KubeEvent[], since: number): Stage {
  const container = next?.name
  if (next?.state?.running) {
    const doing = isNativeSidecar(pod, next.name)
      ? `waiting for sidecar ${container} to start`
      : `in init container ${container}`
    // An init container that gives up and is started again has been waiting all along.
    const began = next.restartCount ? parseTime(pod.status?.startTime) : parseTime(next.state.running.startedAt)
    return {order: 4, doing, since: began ?? since, container, hasLog: true}
  }
  if (next?.state?.terminated || next?.lastState?.terminated)
    return {order: 5, doing: `waiting to restart container ${container}`, since, container}
  const pull = pullUnderWay(events)
  if (!pull) return {order: 3, doing: 'being set up by the kubelet', since, needsEvents: true}
  const pulled = containerOfEvent(pull) ?? container
  const image = /"([^"]+)"/.exec(pull.message ?? '')?.[1] ?? containerNamed(pod, pulled)?.image
  return {order: 2, doing: `pulling image ${image}`, since: lastSeen(pull), container: pulled, needsEvents: true}
}

function hasDoneItsPart(pod: Pod, status: ContainerStatus): boolean {
  const {state, started} = status
  if (state?.terminated?.exitCode === 0) return true
  const isInit = pod.status?.initContainerStatuses?.includes(status)
  return Boolean(state?.running) && (!isInit || (isNativeSidecar(pod, status.name) && started !== false))
}

function endOf({state, lastState}: ContainerStatus): number | undefined {
  return parseTime((state?.terminated ?? lastState?.terminated)?.finishedAt)
}

/** The kubelet has begun a pull, and has said nothing of its end. Times are whole seconds, and a tie counts as ended. */
export function pullUnderWay(events: KubeEvent[], container?: string): KubeEvent | undefined {
  const isAbout = (event: KubeEvent, name: string | undefined): boolean =>
    name === undefined || (containerOfEvent(event) ?? name) === name
  const pull = events.findLast((event) => event.reason === 'Pulling' && isAbout(event, container))
  const isEnd = (event: KubeEvent): boolean =>
    pull !== undefined &&
    /^(Pulled|Failed|BackOff)$/.test(event.reason ?? '') &&
    isAbout(event, containerOfEvent(pull)) &&
    lastSeen(event) >= lastSeen(pull)
  return events.some(isEnd) ? undefined : pull
}
