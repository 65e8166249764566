// The states in which a pod waits for a volume, a node or that node's kubelet.
import {wholeOf} from '../../base/gist'
import {sentence} from '../../base/phrases'
import {earliest, latest, parseTime} from '../../base/time'
import {administratorsKubectl, hintOf} from '../../contract/hints'
import type {Turn} from '../../kinds/hand-over'
import {firstSeen, lastSeen} from '../../kube/api/events'
import {createdAt, trueCondition} from '../../kube/api/metadata'
import type {KubeEvent, KubeObject} from '../../kube/api/objects'
import {containerStatuses} from '../../kube/api/pods'
import {queryFor} from '../../kube/api/query'
import {EVENT, VOLUME_CLAIM} from '../../kube/api/resources'
import {sourceState} from '../../snapshot/snapshot'
import {allEventsAbout, askForEvents, componentOf} from '../events'
import {isUnderWay} from '../phase'
import {claimsOf} from '../pod-fields'
import {rankNames} from '../pod-wording'
import {isActive, isUp, type Rank} from '../ranks'
import type {Situation} from '../situation'
import {pullUnderWay, stageOf} from '../start/stages'
import {promisesNode} from '../statements/autoscalers'

/** Claims and Normal events are read only for a pod that has waited this long, since most start sooner. */
const WORTH_READING_MS = 120_000
const PROVISIONER = 'volume.kubernetes.io/storage-provisioner'
const OLD_PROVISIONER = 'volume.beta.kubernetes.io/storage-provisioner'
/** Kubernetes itself says these of a claim, so they are no word from its provisioner. */
const OF_BINDER = /^(ExternalProvisioning|WaitFor\w+)$/

function activeRanks({phase, ranks}: Situation): Rank[] {
  return isUnderWay(phase) ? ranks.filter(isActive) : []
}

function slowRanks(situation: Situation): Rank[] {
  return activeRanks(situation).filter((rank) => !isUp(rank) && situation.now - createdAt(rank.pod) >= WORTH_READING_MS)
}

function isUnplaced({pod}: Rank): boolean {
  return !pod.spec?.nodeName && containerStatuses(pod).length === 0 && !pod.spec?.schedulingGates?.length
}

export function claimUnprovisioned(situation: Situation): Turn | undefined {
  const {lookUp, kubectl} = situation
  const rank = slowRanks(situation).find(isUnplaced)
  for (const name of rank ? claimsOf(rank.pod) : []) {
    const claim = lookUp<KubeObject<unknown, {phase?: string}>>(queryFor(VOLUME_CLAIM, {name}))?.[0]
    const {[PROVISIONER]: current, [OLD_PROVISIONER]: provisioner = current} = claim?.metadata.annotations ?? {}
    if (!rank || claim?.status?.phase !== 'Pending' || !provisioner) continue
    const events = allEventsAbout(situation, claim)
    // Without the binder's own event, nothing shows that the provisioner's would have been seen.
    const asked = events.filter(({reason}) => reason === 'ExternalProvisioning')
    if (asked.length === 0 || events.some(({reason = ''}) => !OF_BINDER.test(reason))) continue
    return {
      who: `provisioner ${provisioner}`,
      headline: `provisioner ${provisioner} has made no volume for claim ${name}, and says nothing`,
      state: `Claim ${name} waits for a volume, and ${rank.name} cannot start without it.`,
      hint: hintOf(
        'Ask an administrator whether that driver is installed and running, or use another storage class:',
        kubectl('get', 'storageclass'),
      ),
      pod: rank.pod.metadata.name,
      since: earliest(asked.map(firstSeen)),
    }
  }
  return undefined
}

/** An autoscaler has promised a node, and has said nothing else since. */
export function nodeNotDelivered(situation: Situation): Turn | undefined {
  const unplaced = slowRanks(situation).filter(isUnplaced)
  const events = unplaced[0] ? situation.eventsAbout(unplaced[0].pod) : []
  const promises = events.filter(promisesNode)
  const last = promises.at(-1)
  if (!last) return undefined
  const isTakenBack = (event: KubeEvent): boolean =>
    /^(NotTrigger|Failed)ScaleUp$/.test(event.reason ?? '') ||
    (event.type === 'Warning' && componentOf(event) === componentOf(last) && lastSeen(event) >= lastSeen(last))
  if (events.some(isTakenBack)) return undefined
  const who = componentOf(last) || 'the autoscaler'
  const names = rankNames(unplaced)
  return {
    who,
    headline: `${who} asked for a node for ${names}, and none has come`,
    state: `No node has come for ${names}, although ${who} said: ${sentence(wholeOf(last.message ?? ''))}`,
    hint: 'Ask an administrator why the new node does not join. The cloud may have no such machine, or the node may fail to start or to offer its GPUs.',
    pod: unplaced[0]?.pod.metadata.name,
    since: earliest(promises.map(firstSeen)),
  }
}

/** The turn of the kubelet that has had such a pod the longest. `sinceOf` returns nothing for a pod in another state. */
function ofKubelet(
  ranks: Rank[],
  sinceOf: (rank: Rank) => number | undefined,
  undone: (names: string) => string,
): Turn | undefined {
  const held = ranks.flatMap((rank) => {
    const node = rank.pod.spec?.nodeName
    const since = node ? sinceOf(rank) : undefined
    return node && since !== undefined ? [{rank, node, since}] : []
  })
  const [first] = held.sort((a, b) => a.since - b.since)
  if (!first) return undefined
  const {rank, node, since} = first
  return {
    who: `the kubelet of node ${node}`,
    headline: `node ${node} ${undone(rankNames(held.filter((each) => each.node === node)))}`,
    hint: hintOf('Ask an administrator to look at the node:', administratorsKubectl('describe', 'node', node)),
    pod: rank.pod.metadata.name,
    node,
    since,
  }
}

function hasWarning({eventsAbout}: Situation, {pod}: Rank): boolean {
  return eventsAbout(pod).some(({type, reason}) => type === 'Warning' && reason !== 'FailedScheduling')
}

export function podNotTaken(situation: Situation): Turn | undefined {
  const boundAt = (rank: Rank): number | undefined => {
    const {phase, startTime, conditions} = rank.pod.status ?? {}
    if (phase !== 'Pending' || startTime || containerStatuses(rank.pod).length > 0 || hasWarning(situation, rank))
      return undefined
    return parseTime(trueCondition(conditions, 'PodScheduled')?.lastTransitionTime) ?? createdAt(rank.pod)
  }
  return ofKubelet(slowRanks(situation), boundAt, (names) => `has not taken up ${names}`)
}

export function pullUnfinished(situation: Situation): Turn | undefined {
  const pulledSince = (rank: Rank): number | undefined => {
    const pull = hasWarning(situation, rank) ? undefined : pullUnderWay(situation.eventsAbout(rank.pod))
    return pull && isBeingCreated(rank) ? lastSeen(pull) : undefined
  }
  return ofKubelet(slowRanks(situation), pulledSince, (names) => `has not finished pulling the image of ${names}`)
}

function isBeingCreated({pod}: Rank): boolean {
  const reasons = containerStatuses(pod).flatMap(({state}) => state?.waiting?.reason ?? [])
  return reasons.length > 0 && reasons.every((reason) => reason === 'ContainerCreating' || reason === 'PodInitializing')
}

/** Only the pod's Normal events can tell this from a long pull, so one pod at a time is asked about. */
export function podNotSetUp(situation: Situation): Turn | undefined {
  const {snapshot, eventsAbout} = situation
  const stageNow = (rank: Rank) => stageOf(rank, eventsAbout(rank.pod))
  const rank = slowRanks(situation).find(
    (each) => isBeingCreated(each) && stageNow(each)?.needsEvents && !hasWarning(situation, each),
  )
  if (!rank || sourceState(snapshot, EVENT) !== 'complete') return undefined
  askForEvents(situation, rank.pod.metadata.name)
  const events = eventsAbout(rank.pod)
  if (pullUnderWay(events)) return undefined
  const since = latest([stageNow(rank)?.since, ...events.map(lastSeen)])
  return ofKubelet(
    [rank],
    () => since,
    (names) => `has not started ${names}, and gives no reason`,
  )
}

export function podNotEnded(situation: Situation): Turn | undefined {
  const endedAt = ({pod}: Rank): number | undefined => {
    const exits = containerStatuses(pod).map(({state}) => state?.terminated)
    const policy = pod.spec?.restartPolicy
    const isOver = exits.every(
      (exit) => exit && (policy === 'Never' || (policy === 'OnFailure' && exit.exitCode === 0)),
    )
    return isOver ? latest(exits.map((exit) => parseTime(exit?.finishedAt) || undefined)) : undefined
  }
  return ofKubelet(
    activeRanks(situation),
    endedAt,
    (names) => `has not ended ${names}, whose containers have all exited`,
  )
}
