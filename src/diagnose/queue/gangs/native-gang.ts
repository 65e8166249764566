import {count} from '../../../base/phrases'
import {earliest} from '../../../base/time'
import {adviceWith} from '../../../contract/hints'
import {createdAt, isOwnedBy, isTerminating, uidOf} from '../../../kube/api/metadata'
import type {Pod} from '../../../kube/api/objects'
import {hasEnded} from '../../../kube/api/pods'
import {queryFor} from '../../../kube/api/query'
import {POD} from '../../../kube/api/resources'
import {NATIVE_GROUP, type PodGroup} from '../../../queues/gangs/api'
import {minMemberOf, nativeGroupOf} from '../../../queues/gangs/gang'
import {isFinal} from '../../phase'
import {podCondition} from '../../pod-fields'
import {isActive, ranksAtOnce} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'

/**
 * kube-scheduler does not try a pod until its PodGroup exists and has minCount pods, and meanwhile writes nothing.
 * That silence is no sign of a scheduler that is down.
 */
export function heldForNativeGang(situation: Situation): Diagnosis | undefined {
  const {snapshot, kind, ranks, roles, lookUp, kubectl} = situation
  const waiting = (isFinal(situation.phase) ? [] : ranks)
    .filter(isActive)
    .flatMap(({pod}) => (nativeGroupOf(pod) && isUntried(pod) ? pod : []))
  const name = waiting[0] && nativeGroupOf(waiting[0])
  if (!name) return undefined
  const common = {
    pod: waiting[0]?.metadata.name,
    since: earliest(waiting.map(createdAt)),
    fromSilence: true,
  }
  const hint = (advice: string | undefined): Diagnosis['hint'] =>
    adviceWith(advice, 'To see the groups:', kubectl('get', 'podgroups.scheduling.k8s.io'))
  const found = lookUp<PodGroup>(queryFor(NATIVE_GROUP, {name}))
  if (!found)
    return diagnosis('gang-unschedulable', {
      ...common,
      headline: `its pods wait for PodGroup ${name}, which could not be read`,
      message: `The scheduler has not tried the pods. It holds them back, with no word, while PodGroup ${name} is missing or has fewer pods than its minCount. That group could not be read.`,
      hint: hint(undefined),
    })
  const [group] = found
  if (!group)
    return diagnosis('missing-reference', {
      ...common,
      // A controller may make the group after its pods.
      outlook: 'uncertain',
      headline: `PodGroup ${name} does not exist`,
      message: `The pods name PodGroup ${name}, which does not exist. The scheduler does not try them until it does.`,
      hint: hint('Create it, or correct schedulingGroup.podGroupName.'),
      failure: 'workload',
    })

  const size = minMemberOf(group, snapshot.job) ?? 0
  const isOwn = isOwnedBy(group, uidOf(snapshot.job))
  const membersAmong = (pods: Pod[]): number =>
    pods.filter((pod) => nativeGroupOf(pod) === name && !hasEnded(pod) && !isTerminating(pod)).length
  const own = membersAmong(snapshot.pods)
  if (own >= size) return undefined
  // A group that the job does not own may be shared with other jobs.
  const members = isOwn ? own : Math.max(own, membersAmong(lookUp<Pod>(queryFor(POD)) ?? []))
  if (members >= size) return undefined
  const most = ranksAtOnce(roles)
  const isTooSmall = most < size
  const headline = `its gang needs ${count(size, 'pod')}, and ${members === own && own === most ? 'the job has only' : 'so far has'} ${members}`
  const advice = `Set minCount to ${most} or less, or give the job more pods${isOwn ? '' : ', unless another job is to join the group'}.`
  return diagnosis('gang-unschedulable', {
    ...common,
    // An owner of another kind may yet make more pods.
    ...(isOwn && isTooSmall && !kind.ownsAnything && {severity: 'error', outlook: 'permanent'}),
    headline,
    message: `No pod is placed until PodGroup ${name} has ${count(size, 'pod')} (minCount), and it has ${members}.`,
    hint: isTooSmall ? advice : undefined,
    // The finding that tells why the rest of the gang is not made must lead.
    consequence: !isTooSmall,
  })
}

function isUntried(pod: Pod): boolean {
  const verdict = podCondition(pod, 'PodScheduled')
  const isHeld = !verdict || /to appear in scheduling queue/.test(verdict.message ?? '')
  return isHeld && !pod.spec?.nodeName && !pod.spec?.schedulingGates?.length
}
