import {wholeOf} from '../../base/gist'
import {type Group, groupsOf} from '../../base/groups'
import {count, sentence, sentences} from '../../base/phrases'
import {earliest} from '../../base/time'
import type {Turn} from '../../kinds/hand-over'
import {gpusIn, nameAccelerators} from '../../kube/api/accelerators'
import {lastSeen} from '../../kube/api/events'
import type {KubeEvent, Node, Pod} from '../../kube/api/objects'
import {queryFor} from '../../kube/api/query'
import {acceleratorsHeldBy} from '../../kube/api/requests'
import {NODE} from '../../kube/api/resources'
import {isPodGroup} from '../../queues/gangs/api'
import {nativeGroupOf} from '../../queues/gangs/gang'
import {askForEvents} from '../events'
import {DEFAULT_SCHEDULER, schedulerOf} from '../pod-fields'
import {explaining, rankNames} from '../pod-wording'
import {GANG_VERDICT, gangUnschedulable} from '../queue/gangs/gang-unschedulable'
import {heldForNativeGang} from '../queue/gangs/native-gang'
import {isActive, isUp, type Rank} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {promisesNode} from '../statements/autoscalers'
import {blockersOf, SCHEDULER_EVENT, type StartBlocker} from './blockers'
import {freeRoomRows} from './free-room'
import {missingOf, withoutPreemption} from './missing-reference'
import {unplacedReasonOf} from './node-fit'
import {readSchedulerWords} from './queueing-schedulers'

const POD_GROUP = /pod-?group|group-name/
const GANG_WORDS = /gang|pod ?group|min(Available|Member)|coscheduling|sibling pods|can possibly be assigned/i

/** The reason of a pod that some node would take, if it had room. */
const NO_ROOM = 'no-room'

export function unschedulable(situation: Situation, blockers: StartBlocker[]): Diagnosis[] {
  const {ofQueue, waiting} = sorted(situation, blockers)
  if (ofQueue) return [ofQueue]
  // While the job lives, a scheduler that says nothing is an overdue hand-over.
  const spoken = waiting.filter(({reason}) => reason !== 'Unseen' || situation.phase === 'Failed')
  // The gang's finding gives one refusal in full. Pods that were told something else still need their own.
  const [gang] = spoken.some(({rank}) => isInGang(rank.pod)) ? gangUnschedulable(situation) : []
  const isOfGang = ({rank, message}: StartBlocker): boolean =>
    message !== '' && isInGang(rank.pod) && gang?.consequence === false && gang.message.includes(wholeOf(message))
  const told = spoken.filter((each) => !isOfGang(each))
  return groupsOf(told, ({reason, rank}) => `${reason} ${reason === 'Unseen' ? '' : rank.role}`).map((group) =>
    diagnosis('unschedulable', {
      since: earliest(group.map(({since}) => since)),
      ...(group[0].reason === 'Unseen' ? unseen(situation, group) : refused(situation, group)),
      pod: group[0].rank.pod.metadata.name,
      explains: explainingPlacement(group),
    }),
  )
}

/** The pods that the default scheduler, or another, has neither placed nor refused. */
export function schedulerTurn(situation: Situation, isDefault: boolean): Turn | undefined {
  const isUnseen = ({reason, rank}: StartBlocker): boolean =>
    reason === 'Unseen' && isDefaultScheduler(rank.pod) === isDefault
  const [first, ...rest] = sorted(situation, blockersOf(situation)).waiting.filter(isUnseen)
  if (!first) return undefined
  const {message, ...words} = unseen(situation, [first, ...rest])
  const since = earliest([first, ...rest].map((each) => each.since))
  return {...words, state: message, since, pod: first.rank.pod.metadata.name}
}

/** Leaves out the pods that a queue or a gang holds back. */
function sorted(situation: Situation, blockers: StartBlocker[]): {ofQueue?: Diagnosis; waiting: StartBlocker[]} {
  // A gang scheduler says nothing on the pods of a group that it has seen and holds back.
  const isGangSeen = situation.snapshot.parts.some(
    (part) => isPodGroup(part) && /"(conditions|Inqueue|Scheduling)"/.test(JSON.stringify(part.status ?? {})),
  )
  const isGangHeld = heldForNativeGang(situation) !== undefined
  const unplaced = blockers.filter(
    (blocker) => blocker.step === 'schedule' && !missingOf(blocker) && !(isGangHeld && nativeGroupOf(blocker.rank.pod)),
  )
  const ofQueue = inQueueingScheduler(situation, unplaced)
  if (ofQueue) return {ofQueue, waiting: []}
  const waiting = unplaced.filter(
    ({rank, reason, message}) =>
      !(
        (isInGang(rank.pod) || GANG_VERDICT.test(message)) &&
        (reason === 'Unseen' ? isGangSeen : GANG_WORDS.test(message))
      ),
  )
  return {waiting}
}

function inQueueingScheduler(situation: Situation, unplaced: StartBlocker[]): Diagnosis | undefined {
  const [first] = unplaced
  if (!first || isDefaultScheduler(first.rank.pod)) return undefined
  // YuniKorn speaks in Normal events.
  if (!situation.snapshot.parts.some(isPodGroup)) askForEvents(situation, first.rank.pod.metadata.name)
  const said = new Set(unplaced.map(({message}) => message))
  // Once YuniKorn has refused a pod for want of a node, its earlier word that the pod is queued is past.
  const ofGang = first.events.filter(({reason}) => reason === 'GangScheduling').map(({message = ''}) => message)
  // It passes on what its core says, such as that the queue is full, under this one reason.
  const last = first.events.at(-1)
  if (last?.reason === 'Informational') said.add(last.message ?? '')
  const placed = situation.ranks.filter((rank) => isActive(rank) && rank.pod.spec?.nodeName).map(({pod}) => pod)
  const found = readSchedulerWords([...said, ...ofGang.slice(-1)], {
    pods: placed.length,
    gpus: gpusIn(acceleratorsHeldBy(placed)),
    staysPut: situation.kind.noVerdict === 'never-ends' || situation.roles.some(({fixedGroup}) => fixedGroup),
  })
  const since = earliest(unplaced.map((each) => each.since))
  return found && {...found, since, pod: first.rank.pod.metadata.name, explains: explainingPlacement(unplaced)}
}

function explainingPlacement(unplaced: StartBlocker[]): Diagnosis['explains'] {
  return explaining(unplaced, new RegExp(`${SCHEDULER_EVENT.source}|^(NotTrigger|Failed)ScaleUp$`))
}

function isDefaultScheduler(pod: Pod): boolean {
  return schedulerOf(pod) === DEFAULT_SCHEDULER
}

function isInGang({metadata, spec}: Pod): boolean {
  return (
    nativeGroupOf({spec}) !== undefined ||
    Object.keys({...metadata.labels, ...metadata.annotations}).some((key) => POD_GROUP.test(key))
  )
}

type Words = Pick<Diagnosis, 'headline' | 'message' | 'hint' | 'details' | 'reason'>

function unseen({snapshot, ranks}: Situation, group: Group<StartBlocker>): Words {
  const {pod} = group[0].rank
  const scheduler = schedulerOf(pod)
  const isDefault = isDefaultScheduler(pod)
  const hasSpoken = ({source, reportingComponent}: KubeEvent): boolean =>
    [source?.component, reportingComponent].includes(scheduler)
  const hasPlaced = ({pod: {spec}}: Rank): boolean => Boolean(spec?.nodeName) && spec?.schedulerName === scheduler
  if (!isDefault && ([...snapshot.events, ...group[0].events].some(hasSpoken) || ranks.some(hasPlaced))) {
    const headline = `scheduler ${scheduler} has not placed ${rankNames(group)}, and gives no reason`
    return {
      headline,
      message: `The job cannot start: ${headline}.`,
      hint: `Ask an administrator what ${scheduler} logs about the pods.`,
    }
  }
  return {
    headline: `scheduler ${scheduler} has not looked at the pods; it may not be ${isDefault ? 'running' : 'installed'}`,
    message: `${rankNames(group)} cannot start: scheduler ${scheduler} has neither placed nor refused ${group.length === 1 ? 'the pod' : 'the pods'}, so it is probably ${isDefault ? 'down or far behind' : 'not installed, or not running'}.`,
    hint: isDefault
      ? 'Ask an administrator to check kube-scheduler.'
      : 'Correct or remove schedulerName in the pod template, or have that scheduler installed.',
  }
}

function refused(situation: Situation, group: Group<StartBlocker>): Words {
  const {lookUp, now} = situation
  const [{rank, message, events}] = group
  askForEvents(situation, rank.pod.metadata.name)
  const words = wholeOf(withoutPreemption(message))
  const nodes = lookUp<Node>(queryFor(NODE))
  const misfit = unplacedReasonOf(situation, rank.pod, message)
  const room = misfit.isShort ? freeRoomRows(situation, rank.pod, nodes) : []
  const scaling = events.findLast(({reason}) => /^(TriggeredScaleUp|NotTriggerScaleUp|Nominated)$/.test(reason ?? ''))
  const nominated = rank.pod.status?.nominatedNodeName
  const who = group.length === 1 ? rank.name : count(group.length, 'rank')
  return {
    headline: `no node takes ${who}: ${misfit.why}`,
    message: sentences(
      `No node takes ${rankNames(group)}${words.includes(misfit.why) ? '.' : `: ${sentence(misfit.why)}`}`,
      words && `The scheduler says: ${sentence(words)}`,
      scaling && `The autoscaler says: ${sentence(wholeOf(scaling.message ?? ''))}`,
      nominated && `Room is being made on node ${nominated}.`,
      meanwhile(situation),
    ),
    details: room.length > 0 ? [...(misfit.details ?? []), ...room] : misfit.details,
    reason: misfit.isShort && NO_ROOM,
    hint: misfit.needsNode && isNodeComing(events, now) ? NODE_IS_COMING : misfit.hint,
  }
}

const NODE_IS_COMING = 'The autoscaler is adding a node for it, which takes some minutes.'
/** Both autoscalers give up on a node that has not joined by then. */
const JOINING_MS = 15 * 60_000

function isNodeComing(events: KubeEvent[], now: number): boolean {
  const last = events.findLast(
    ({reason = '', source}) => /ScaleUp|^Nominated$/.test(reason) || source?.component === 'karpenter',
  )
  return last !== undefined && promisesNode(last) && now - lastSeen(last) < JOINING_MS
}

/** What the ranks that have a node do while the rest have none. */
function meanwhile({ranks, roles, phase}: Situation): string | undefined {
  const placed = phase === 'Failed' ? [] : ranks.filter((rank) => isActive(rank) && rank.pod.spec?.nodeName)
  const up = placed.filter(isUp).length
  const held = nameAccelerators(acceleratorsHeldBy(placed.map(({pod}) => pod)))
  if (!held) return up > 0 ? `Meanwhile ${count(up, 'other rank runs', 'other ranks run')}.` : undefined
  const isOneGroup = up === 0 || roles.some(({fixedGroup}) => fixedGroup)
  const holding = count(placed.length, 'other rank holds', 'other ranks hold')
  return `Meanwhile ${holding} ${held}${isOneGroup ? ' idle' : ', idle if the ranks train together'}.`
}
