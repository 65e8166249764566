import type {PodGroup} from '../../../../kinds/queues/gangs/api'
import {isPodGroup} from '../../../../kinds/queues/gangs/api'
import {
  gangNeeds,
  groupNamedBy,
  minMemberOf,
  namedGroups,
  podGroupsOf,
  podsThatWaitForOthers,
} from '../../../../kinds/queues/gangs/gang'
import {amountOf, listAmounts, resourcesIn} from '../../../../kubernetes/amounts'
import {createdAt, isOwnedBy, trueCondition, uidOf} from '../../../../kubernetes/metadata'
import type {KubeEvent, Pod} from '../../../../kubernetes/objects'
import {count, oneLine, sentence} from '../../../../text/phrases'
import {parseTime} from '../../../../text/time'
import {podsAreKnown} from '../../../phase'
import {isActive, ranksAtOnce} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {rows} from '../figures'

const GANG_WORDS = /\bgang\b|pod ?group|sibling pods|minAvailable|minMember|coscheduling/i
/** Proves that a pod is in a gang, even where nothing names its group. */
export const GANG_VERDICT = /tasks in gang unschedulable|pod group is not ready/

/** Pods that must be placed together, and are not. */
export function gangUnschedulable(situation: Situation): Diagnosis[] {
  const {snapshot, kind, phase, ranks, lookUp} = situation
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
        (groups.length > 0 && pod.spec?.schedulerName !== 'default-scheduler'),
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
function tooFewPods({snapshot: {job}, roles, status}: Situation, group: PodGroup | undefined): Diagnosis | undefined {
  const size = minMemberOf(group, job)
  const later = podsThatWaitForOthers(job)
  const most = ranksAtOnce(roles) - later
  if (!group || !isOwnedBy(group, uidOf(job)) || size === undefined || most <= 0 || size <= most) return undefined
  const headline = `its gang needs ${count(size, 'pod')}, and the job ${later > 0 ? 'starts with' : 'has'} only ${most}`
  const because = later > 0 ? ' The rest are not made until those run (dependsOn).' : ''
  return diagnosis('gang-unschedulable', {
    severity: 'error',
    outlook: 'permanent',
    headline,
    message: `No pod is placed until ${size} can be (minAvailable), and the job ${later > 0 ? 'starts with' : 'has'} only ${most}.${because}`,
    hint: `Set minAvailable to ${most} or less, and recreate the job.`,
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
  const ofGroup = group && complaintOf(group)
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
    ofPods.find((words) => /nodes are (un)?available/.test(words)) ??
    ofPods.find((words) => !/possibly be assigned/.test(words))
  const stuck = Number(/^(\d+)\/\d+ tasks in gang/.exec(ofGroup ?? '')?.[1] ?? 0)
  const room = stuck > 0 && stuck <= wanted ? `there is room for ${wanted - stuck || 'none'}` : `${placed} placed`
  return [
    diagnosis('gang-unschedulable', {
      headline: `its ${gang} does not fit: ${room}`,
      message:
        `The job's ${gang} must be placed all at once, and does not fit: ${room}. ${schedulerSays(why ?? ofGroup)}`.trim(),
      details: [
        ...rows('PodGroup', group && `${group.metadata.name}, minMember ${size ?? 'unset'}`),
        ...rows('Needs', listAmounts(needs)),
        ...rows('Gang', why !== undefined && why !== ofGroup && oneLine(ofGroup ?? '')),
      ],
      hint: 'It starts when enough nodes are free or added. Otherwise ask for less, or lower minAvailable, and recreate the job.',
      pod: unplaced[0]?.metadata.name,
      since:
        unplaced.length > 0
          ? unplaced.reduce((first, pod) => Math.min(first, createdAt(pod)), Number.POSITIVE_INFINITY)
          : createdAt(group ?? snapshot.job),
      // Whatever keeps the rest of the gang from being made comes first.
      consequence: unplaced.length > 0 && placed + unplaced.length < wanted,
      fromSilence: placed + unplaced.length < wanted || why === undefined,
      explains: isAboutPlacement,
    }),
  ]
}

/** Volcano leaves both of its conditions True, and the newer one counts. */
function complaintOf({status}: PodGroup): string | undefined {
  const [against, inFavour] = ['Unschedulable', 'Scheduled'].map((type) => trueCondition(status?.conditions, type))
  const isOverruled =
    inFavour && (parseTime(inFavour.lastTransitionTime) ?? 0) >= (parseTime(against?.lastTransitionTime) ?? 0)
  return isOverruled ? undefined : (against?.message ?? against?.reason)
}

function schedulerSays(words: string | undefined): string {
  return words ? `The scheduler says: ${sentence(oneLine(words))}` : ''
}

function isAboutPlacement({reason}: KubeEvent): boolean {
  return reason === 'FailedScheduling'
}
