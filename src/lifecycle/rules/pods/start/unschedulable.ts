import {type Group, groupsOf} from '../../../../collections/groups'
import {hintOf} from '../../../../contract/hints'
import {isPodGroup} from '../../../../kinds/queues/gangs/api'
import type {Node, Pod} from '../../../../kubernetes/objects'
import {queryFor} from '../../../../kubernetes/query'
import {NODE} from '../../../../kubernetes/resources'
import {count, oneLine, sentence} from '../../../../text/phrases'
import {earliest} from '../../../../text/time'
import {isUp} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {GANG_VERDICT} from '../../queue/gangs/gang-unschedulable'
import {askForEvents} from '../gone-pods'
import {explaining, rankNames} from '../wording'
import type {Complaint} from './complaints'
import {missingOf, withoutPreemption} from './missing-reference'
import {unplacedReasonOf} from './node-fit'

/** The default scheduler is seldom down, and on a busy cluster often this far behind. */
const BACKLOG_MS = 30_000
const POD_GROUP = /pod-?group|group-name/
const GANG_WORDS = /gang|pod ?group|min(Available|Member)|coscheduling|can possibly be assigned/i

export function unschedulable(situation: Situation, complaints: Complaint[]): Diagnosis[] {
  // A gang scheduler says nothing on the pods of a group that it has seen and holds back.
  const isGangSeen = situation.snapshot.parts.some(
    (part) => isPodGroup(part) && /"(conditions|Inqueue|Scheduling)"/.test(JSON.stringify(part.status ?? {})),
  )
  const waiting = complaints.filter((complaint) => {
    const {step, rank, reason, message} = complaint
    if (step !== 'schedule' || missingOf(complaint)) return false
    return !(
      (isInGang(rank.pod) || GANG_VERDICT.test(message)) &&
      (reason === 'Unseen' ? isGangSeen : GANG_WORDS.test(message))
    )
  })
  return groupsOf(waiting, ({reason, rank}) => `${reason} ${reason === 'Unseen' ? '' : rank.role}`).map((group) =>
    diagnosis('unschedulable', {
      since: earliest(group.map(({since}) => since)),
      ...(group[0].reason === 'Unseen' ? unseen(group) : refused(situation, group)),
      pod: group[0].rank.pod.metadata.name,
      explains: explaining(group, /^(FailedScheduling|NotTriggerScaleUp|FailedScaleUp)$/),
    }),
  )
}

function isInGang({metadata}: Pod): boolean {
  return Object.keys({...metadata.labels, ...metadata.annotations}).some((key) => POD_GROUP.test(key))
}

type Words = Pick<Diagnosis, 'headline' | 'message' | 'hint' | 'details' | 'since'>

function unseen(group: Group<Complaint>): Words {
  const scheduler = group[0].rank.pod.spec?.schedulerName ?? 'default-scheduler'
  const isDefault = scheduler === 'default-scheduler'
  return {
    ...(isDefault && {since: (earliest(group.map(({since}) => since)) ?? 0) + BACKLOG_MS}),
    headline: `scheduler ${scheduler} has not looked at the pods; it may not be ${isDefault ? 'running' : 'installed'}`,
    message: `${rankNames(group)} cannot start: scheduler ${scheduler} has neither placed nor refused ${group.length === 1 ? 'the pod' : 'the pods'}, so it is probably ${isDefault ? 'down or far behind' : 'not installed, or not running'}.`,
    hint: isDefault
      ? 'Ask an administrator to check kube-scheduler.'
      : 'Correct or remove schedulerName in the pod template, or have that scheduler installed.',
  }
}

function refused(situation: Situation, group: Group<Complaint>): Words {
  const {lookUp, ranks, kubectl, phase} = situation
  const [{rank, message, events}] = group
  askForEvents(situation, rank.pod.metadata.name)
  const words = oneLine(withoutPreemption(message), 600)
  const misfit = unplacedReasonOf(rank.pod, words, lookUp<Node>(queryFor(NODE)))
  const up = phase === 'Failed' ? 0 : ranks.filter(isUp).length
  const scaling = events.findLast(({reason}) => /^(TriggeredScaleUp|NotTriggerScaleUp|Nominated)$/.test(reason ?? ''))
  const nominated = rank.pod.status?.nominatedNodeName
  const who = group.length === 1 ? rank.name : count(group.length, 'rank')
  return {
    headline: `no node takes ${who}: ${misfit.why}`,
    message: [
      `No node takes ${rankNames(group)}${words.includes(misfit.why) ? '.' : `: ${sentence(misfit.why)}`}`,
      words && `The scheduler says: ${sentence(words)}`,
      scaling && `The autoscaler says: ${sentence(oneLine(scaling.message ?? '', 200))}`,
      nominated && `Room is being made on node ${nominated}.`,
      up > 0 && `Meanwhile ${count(up, 'other rank runs', 'other ranks run')}.`,
    ]
      .filter(Boolean)
      .join(' '),
    details: misfit.details,
    hint: hintOf(misfit.advice, kubectl(...misfit.look)),
  }
}
