import {gistOf, wholeOf} from '../../../base/gist'
import {groupsOf} from '../../../base/groups'
import {count, sentence} from '../../../base/phrases'
import {sumOf} from '../../../base/sums'
import {earliest, parseTime} from '../../../base/time'
import {adviceWith, type Hint} from '../../../contract/hints'
import {amountOf, listAmounts, resourcesIn} from '../../../kube/api/amounts'
import {createdAt, isOwnedBy, trueCondition, uidOf} from '../../../kube/api/metadata'
import type {KubeEvent, Node, Pod} from '../../../kube/api/objects'
import {place, placementKey} from '../../../kube/api/placement'
import {queryFor} from '../../../kube/api/query'
import {NODE} from '../../../kube/api/resources'
import {isPodGroup, type PodGroup} from '../../../queues/gangs/api'
import {
  gangNeeds,
  groupNamedBy,
  minMemberOf,
  namedGroups,
  podGroupsOf,
  podsThatWaitForOthers,
} from '../../../queues/gangs/gang'
import {podsAreKnown} from '../../phase'
import {DEFAULT_SCHEDULER} from '../../pod-fields'
import {isActive, ranksAtOnce} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'
import {unplacedReasonOf} from '../../start/node-fit'
import {rows} from '../figures'
import {heldForNativeGang} from './native-gang'

const GANG_WORDS = /\bgang\b|pod ?group|sibling pods|minAvailable|minMember|coscheduling/i
const NODES_WORDS = /nodes are (un)?available/
/** This message proves that a pod is in a gang, even where nothing names its group. */
export const GANG_VERDICT = /tasks in gang unschedulable|pod group is not ready/

/** Pods that must be placed together, and are not. */
export function gangUnschedulable(situation: Situation): Diagnosis[] {
  const {snapshot, kind, phase, ranks, lookUp} = situation
  const held = heldForNativeGang(situation)
  if (held) return [held]
  if (phase !== 'Pending' && phase !== 'Restarting' && phase !== 'Queued') return []
  // A group that the user made is no part of the job, and has to be asked for.
  if (!snapshot.parts.some(isPodGroup)) namedGroups(snapshot, kind).forEach(lookUp)
  const groups = podGroupsOf(snapshot, kind)
  const unplaced = ranks
    .filter((rank) => isActive(rank) && !rank.pod.spec?.nodeName && !rank.pod.spec?.schedulingGates?.length)
    .map(({pod}) => pod)
    .filter(
      (pod) =>
        groupNamedBy(pod) ||
        pod.status?.conditions?.some(({message = ''}) => GANG_VERDICT.test(message)) ||
        (groups.length > 0 && pod.spec?.schedulerName !== DEFAULT_SCHEDULER),
    )
  const groupName = unplaced[0] && groupNamedBy(unplaced[0])?.name
  const group = groups.find(({metadata}) => metadata.name === groupName) ?? groups[0]

  const isOfGroup = (pod: Pod): boolean => (groupNamedBy(pod)?.name ?? groupName) === groupName
  const placed = snapshot.pods.filter((pod) => pod.spec?.nodeName && isOfGroup(pod)).length
  const tooFew = placed === 0 ? tooFewPods(situation, group) : undefined
  if (tooFew) return [tooFew]
  return phase === 'Queued' ? [] : doesNotFit(situation, group, unplaced.filter(isOfGroup), placed)
}

/** The gang is larger than the job. A group that the job does not own may be meant for several jobs. */
function tooFewPods(
  {snapshot: {job}, kind, roles, status}: Situation,
  group: PodGroup | undefined,
): Diagnosis | undefined {
  // An owner of another kind may yet make more pods.
  if (kind.ownsAnything) return undefined
  const size = minMemberOf(group, job)
  const later = podsThatWaitForOthers(job)
  const most = ranksAtOnce(roles) - later
  if (!group || !isOwnedBy(group, uidOf(job)) || size === undefined || most <= 0 || size <= most) return undefined
  const headline = `its gang needs ${count(size, 'pod')}, and the job ${later > 0 ? 'starts with' : 'has'} only ${most}`
  const field = group.spec?.schedulingPolicy ? 'minCount' : 'minAvailable'
  const because = later > 0 ? ' The rest are not made until those run (dependsOn).' : ''
  return diagnosis('gang-unschedulable', {
    severity: 'error',
    outlook: 'permanent',
    headline,
    message: `No pod is placed until ${size} can be (${field}), and the job ${later > 0 ? 'starts with' : 'has'} only ${most}.${because}`,
    hint: `Set ${field} to ${most} or less, and recreate the job.`,
    since: createdAt(group),
    // A blocked controller would make no pods for a smaller gang either.
    consequence: status.wedged !== undefined,
    explains: isAboutPlacement,
  })
}

function doesNotFit(situation: Situation, group: PodGroup | undefined, unplaced: Pod[], placed: number): Diagnosis[] {
  const {snapshot, kind, eventsAbout} = situation
  const ofPod = (pod: Pod): string | undefined =>
    pod.status?.conditions?.find(({type, status}) => type === 'PodScheduled' && status === 'False')?.message ??
    eventsAbout(pod).findLast(({reason}) => reason === 'FailedScheduling')?.message
  const ofGroup = group && blockerOf(group)
  const ofPods = unplaced.flatMap((pod) => ofPod(pod) ?? [])
  const size = minMemberOf(group, snapshot.job)
  const speaksOfGang = ofPods.some((words) => GANG_WORDS.test(words))
  const isIncomplete = size !== undefined && placed < size && (ofGroup !== undefined || ofPods.length > 0)
  // Where no pod can be seen, only the group's word on tasks that exist counts: it complains of an empty gang too.
  const isTakenOnTrust = !podsAreKnown(snapshot) || snapshot.pods.length + snapshot.leftovers.length === 0
  if (
    unplaced.length > 0 ? !(speaksOfGang || isIncomplete) : !(isTakenOnTrust && /^[1-9]\d*\/[1-9]/.test(ofGroup ?? ''))
  )
    return []

  const wanted = Math.max(size ?? 0, size === undefined || placed >= size ? placed + unplaced.length : 0)
  const needs = gangNeeds(group, snapshot.job, kind)
  const [resource] = resourcesIn(needs)
  const pods = wanted > 0 ? count(wanted, 'pod') : 'pods'
  const gang = `gang of ${pods}${resource ? ` (${amountOf(resource, needs[resource] ?? 0)})` : ''}`
  // The pod that did not fit is told why. The others are told only that the gang is incomplete.
  const why =
    ofPods.find((words) => NODES_WORDS.test(words)) ?? ofPods.find((words) => !/possibly be assigned/.test(words))
  const stuck = Number(/^(\d+)\/\d+ tasks in gang/.exec(ofGroup ?? '')?.[1] ?? 0)
  const room = stuck > 0 && stuck <= wanted ? `there is room for ${wanted - stuck || 'none'}` : `${placed} placed`
  const refused = unplaced.find((pod) => why !== undefined && NODES_WORDS.test(why) && ofPod(pod) === why)
  const reason = refused && unplacedReasonOf(situation, refused, why ?? '')
  const isQuoted = reason && why?.includes(reason.why)
  const verdict = reason && !reason.isShort ? `cannot be placed: ${reason.why}` : `does not fit: ${room}`
  const unread = reason ? undefined : [why ?? ofGroup].find((words) => words && !GANG_WORDS.test(words))
  return [
    diagnosis('gang-unschedulable', {
      headline: `its ${gang} ${verdict}${unread ? `. The scheduler says: ${gistOf(unread)}` : ''}`,
      message:
        `The job's ${gang} must be placed all at once, and ${isQuoted ? 'is refused' : verdict}. ${schedulerSays(why ?? ofGroup)}`.trim(),
      details: [
        ...rows(
          'PodGroup',
          group &&
            `${group.metadata.name}, ${group.spec?.schedulingPolicy ? 'minCount' : 'minMember'} ${size ?? 'unset'}`,
        ),
        ...rows('Needs', listAmounts(needs)),
        ...rows('Gang', why !== undefined && why !== ofGroup && wholeOf(ofGroup ?? '')),
      ],
      hint: (reason?.isShort && roomHint(situation, unplaced, wanted - placed)) || reason?.hint,
      pod: unplaced[0]?.metadata.name,
      since: earliest(unplaced.map(createdAt)) ?? createdAt(group ?? snapshot.job),
      // The finding that tells why the rest of the gang is not made must lead.
      consequence: unplaced.length > 0 && placed + unplaced.length < wanted,
      fromSilence: placed + unplaced.length < wanted || why === undefined,
      explains: isAboutPlacement,
    }),
  ]
}

/** Each pod may fit some node while the gang is larger than all of them. There is no hint where that is unknown. */
function roomHint({lookUp, namespaceCommand}: Situation, unplaced: Pod[], wanted: number): Hint | undefined {
  const nodes = lookUp<Node>(queryFor(NODE))
  if (!nodes || unplaced.length < wanted || unplaced.length === 0) return undefined
  const alike = groupsOf(unplaced, ({spec}) => placementKey(spec))
  const fitting = sumOf(
    place(
      alike.map((pods) => ({spec: pods[0].spec, count: pods.length})),
      nodes,
    ),
    Number,
  )
  const advice =
    fitting < wanted
      ? `Even when empty, the nodes that suit it hold ${count(fitting, 'such pod')}. Unless more join, make the job smaller.`
      : 'The nodes are large enough for the gang, so it can start once other pods end.'
  return adviceWith(advice, 'To see what is in use:', namespaceCommand('capacity'))
}

/** Volcano leaves both of its conditions True, and the newer one counts. */
function blockerOf({status}: PodGroup): string | undefined {
  const native = status?.conditions?.find(({type}) => /^PodGroup(Initially)?Scheduled$/.test(type))
  if (native) return native.status === 'False' ? (native.message ?? native.reason) : undefined
  const [against, inFavour] = ['Unschedulable', 'Scheduled'].map((type) => trueCondition(status?.conditions, type))
  const isOverruled =
    inFavour && (parseTime(inFavour.lastTransitionTime) ?? 0) >= (parseTime(against?.lastTransitionTime) ?? 0)
  return isOverruled ? undefined : (against?.message ?? against?.reason)
}

function schedulerSays(words: string | undefined): string {
  return words ? `The scheduler says: ${sentence(wholeOf(words))}` : ''
}

export function isAboutPlacement({reason}: KubeEvent): boolean {
  return reason === 'FailedScheduling'
}
