import {type Group, groupsOf} from '../../../../collections/groups'
import {hintOf} from '../../../../contract/hints'
import {isPodGroup} from '../../../../kinds/queues/gangs/api'
import {nameAccelerators} from '../../../../kubernetes/accelerators'
import type {KubeEvent, Node, Pod} from '../../../../kubernetes/objects'
import {queryFor} from '../../../../kubernetes/query'
import {acceleratorsHeldBy} from '../../../../kubernetes/requests'
import {NODE} from '../../../../kubernetes/resources'
import {count, oneLine, sentence} from '../../../../text/phrases'
import {earliest} from '../../../../text/time'
import {isActive, isUp, type Rank} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {GANG_VERDICT} from '../../queue/gangs/gang-unschedulable'
import {askForEvents} from '../gone-pods'
import {explaining, rankNames} from '../wording'
import {type Complaint, SCHEDULER_EVENT} from './complaints'
import {missingOf, withoutPreemption} from './missing-reference'
import {unplacedReasonOf} from './node-fit'
import {readSchedulerWords} from './queueing-schedulers'

/** The default scheduler is seldom down, and on a busy cluster often this far behind. */
const BACKLOG_MS = 30_000
const POD_GROUP = /pod-?group|group-name/
const GANG_WORDS = /gang|pod ?group|min(Available|Member)|coscheduling|sibling pods|can possibly be assigned/i

/** The reason of a pod that some node would take, if it had room. */
export const NO_ROOM = 'no-room'

const PLACEMENT_EVENT = new RegExp(`${SCHEDULER_EVENT.source}|^(NotTrigger|Failed)ScaleUp$`)

export function unschedulable(situation: Situation, complaints: Complaint[]): Diagnosis[] {
  // A gang scheduler says nothing on the pods of a group that it has seen and holds back.
  const isGangSeen = situation.snapshot.parts.some(
    (part) => isPodGroup(part) && /"(conditions|Inqueue|Scheduling)"/.test(JSON.stringify(part.status ?? {})),
  )
  const unplaced = complaints.filter((complaint) => complaint.step === 'schedule' && !missingOf(complaint))
  const ofQueue = inQueueingScheduler(situation, unplaced)
  if (ofQueue) return [ofQueue]
  const waiting = unplaced.filter(
    ({rank, reason, message}) =>
      !(
        (isInGang(rank.pod) || GANG_VERDICT.test(message)) &&
        (reason === 'Unseen' ? isGangSeen : GANG_WORDS.test(message))
      ),
  )
  return groupsOf(waiting, ({reason, rank}) => `${reason} ${reason === 'Unseen' ? '' : rank.role}`).map((group) =>
    diagnosis('unschedulable', {
      since: earliest(group.map(({since}) => since)),
      ...(group[0].reason === 'Unseen' ? unseen(situation, group) : refused(situation, group)),
      pod: group[0].rank.pod.metadata.name,
      explains: explaining(group, PLACEMENT_EVENT),
    }),
  )
}

function inQueueingScheduler(situation: Situation, unplaced: Complaint[]): Diagnosis | undefined {
  const [first] = unplaced
  if (!first || isDefaultScheduler(first.rank.pod)) return undefined
  // YuniKorn speaks in Normal events.
  if (!isPodGroupScheduled(situation)) askForEvents(situation, first.rank.pod.metadata.name)
  const said = new Set(unplaced.map(({message}) => message))
  // Once YuniKorn has refused a pod for want of a node, its earlier word that the pod is queued is past.
  const ofGang = first.events.filter(({reason}) => reason === 'GangScheduling').map(({message = ''}) => message)
  const isPartPlaced = situation.ranks.some((rank) => isActive(rank) && rank.pod.spec?.nodeName)
  const found = readSchedulerWords([...said, ...ofGang.slice(-1)], isPartPlaced)
  const since = earliest(unplaced.map((each) => each.since))
  return found && {...found, since, pod: first.rank.pod.metadata.name, explains: explaining(unplaced, PLACEMENT_EVENT)}
}

function isPodGroupScheduled({snapshot}: Situation): boolean {
  return snapshot.parts.some(isPodGroup)
}

function isDefaultScheduler({spec}: Pod): boolean {
  return (spec?.schedulerName ?? 'default-scheduler') === 'default-scheduler'
}

function isInGang({metadata}: Pod): boolean {
  return Object.keys({...metadata.labels, ...metadata.annotations}).some((key) => POD_GROUP.test(key))
}

type Words = Pick<Diagnosis, 'headline' | 'message' | 'hint' | 'details' | 'since' | 'fromSilence' | 'reason'>

function unseen({snapshot, ranks}: Situation, group: Group<Complaint>): Words {
  const {pod} = group[0].rank
  const scheduler = pod.spec?.schedulerName ?? 'default-scheduler'
  const isDefault = isDefaultScheduler(pod)
  const hasSpoken = ({source, reportingComponent}: KubeEvent): boolean =>
    [source?.component, reportingComponent].includes(scheduler)
  const hasPlaced = ({pod: {spec}}: Rank): boolean => Boolean(spec?.nodeName) && spec?.schedulerName === scheduler
  if (!isDefault && ([...snapshot.events, ...group[0].events].some(hasSpoken) || ranks.some(hasPlaced))) {
    const headline = `scheduler ${scheduler} has not placed ${rankNames(group)}, and gives no reason`
    return {fromSilence: true, headline, message: `The job cannot start: ${headline}.`}
  }
  return {
    fromSilence: true,
    ...(isDefault && {since: (earliest(group.map(({since}) => since)) ?? 0) + BACKLOG_MS}),
    headline: `scheduler ${scheduler} has not looked at the pods; it may not be ${isDefault ? 'running' : 'installed'}`,
    message: `${rankNames(group)} cannot start: scheduler ${scheduler} has neither placed nor refused ${group.length === 1 ? 'the pod' : 'the pods'}, so it is probably ${isDefault ? 'down or far behind' : 'not installed, or not running'}.`,
    hint: isDefault
      ? 'Ask an administrator to check kube-scheduler.'
      : 'Correct or remove schedulerName in the pod template, or have that scheduler installed.',
  }
}

function refused(situation: Situation, group: Group<Complaint>): Words {
  const {lookUp, kubectl, clusterCommand, namespaceCommand} = situation
  const [{rank, message, events}] = group
  askForEvents(situation, rank.pod.metadata.name)
  const words = oneLine(withoutPreemption(message), 600)
  const misfit = unplacedReasonOf(rank.pod, words, lookUp<Node>(queryFor(NODE)))
  const scaling = events.findLast(({reason}) => /^(TriggeredScaleUp|NotTriggerScaleUp|Nominated)$/.test(reason ?? ''))
  const nominated = rank.pod.status?.nominatedNodeName
  const who = group.length === 1 ? rank.name : count(group.length, 'rank')
  // What is in use includes the namespace's queues and quotas. The nodes' sizes have no namespace.
  const capacity = misfit.isShort ? namespaceCommand('capacity') : clusterCommand('capacity', '-o', 'wide')
  return {
    headline: `no node takes ${who}: ${misfit.why}`,
    message: [
      `No node takes ${rankNames(group)}${words.includes(misfit.why) ? '.' : `: ${sentence(misfit.why)}`}`,
      words && `The scheduler says: ${sentence(words)}`,
      scaling && `The autoscaler says: ${sentence(oneLine(scaling.message ?? '', 200))}`,
      nominated && `Room is being made on node ${nominated}.`,
      meanwhile(situation),
    ]
      .filter(Boolean)
      .join(' '),
    details: misfit.details,
    reason: misfit.isShort && NO_ROOM,
    hint: hintOf(misfit.advice, misfit.look ? kubectl(...misfit.look) : capacity),
  }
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
