import {count, listOf} from '../../../base/phrases'
import {sumOf} from '../../../base/sums'
import {earliest, latest, parseTime} from '../../../base/time'
import {hintOf} from '../../../contract/hints'
import {createdAt} from '../../../kube/api/metadata'
import type {Pod} from '../../../kube/api/objects'
import {containerStatuses, hasEnded} from '../../../kube/api/pods'
import {POD_SET_LABEL, type PodSetAssignment, TOPOLOGY_GATE} from '../../../queues/kueue/api'
import {podSetName, workloadOf} from '../../../queues/kueue/workloads'
import {isUnderWay, podsAreKnown} from '../../phase'
import {gatesOf} from '../../pod-fields'
import {isActive, type Rank} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'

const NEVER_UNGATE = 'Do not remove the gate by hand: the pod would run outside its topology.'

/** An ended pod holds no place. Kueue 0.9.0 counted Succeeded ones, and so never released a Job's second wave. */
export function topologyGateStuck(situation: Situation): Diagnosis[] {
  const {snapshot, phase, ranks} = situation
  if (!isUnderWay(phase) || !podsAreKnown(snapshot)) return []
  const podSetOf = ({pod, role}: Rank): string => pod.metadata.labels?.[POD_SET_LABEL] ?? role
  const podSets = new Set(ranks.filter((rank) => isActive(rank) && isGated(rank.pod)).map(podSetOf))
  return [...podSets]
    .flatMap((name) =>
      judgePodSet(
        situation,
        name,
        ranks.filter((rank) => podSetOf(rank) === name),
      ),
    )
    .slice(0, 1)
}

function judgePodSet({snapshot, roles, admission, command}: Situation, name: string, members: Rank[]): Diagnosis[] {
  const workload = workloadOf(snapshot)
  const assignments = workload?.status?.admission?.podSetAssignments ?? []
  const assignment = assignments.length === 1 ? assignments[0] : assignments.find((each) => podSetName(each) === name)
  const gated = members.filter((rank) => isActive(rank) && isGated(rank.pod))
  const released = members.filter(({pod}) => !isGated(pod))
  // A terminating pod keeps its place until it is gone.
  const used = released.filter(({pod, deleted}) => !deleted && !hasEnded(pod)).length
  const places = placesIn(assignment) ?? roles.find((role) => role.name === gated[0]?.role)?.atOnce ?? 0
  if (used >= places) return []

  const ended = released.filter(({pod, deleted}) => !deleted && hasEnded(pod)).length
  const gatedAt = earliest(gated.map(({pod}) => createdAt(pod)))
  const since = latest([gatedAt, parseTime(admission?.since), ...released.map(leftAt)])
  const pods = gated.map(({pod}) => pod.metadata.name)
  const stays = gated.length === 1 ? `pod ${pods[0]} stays` : `${gated.length} pods stay`
  const held = `Kueue's scheduling gate ${TOPOLOGY_GATE} holds ${listOf(pods)}`
  const common = {since, pod: pods[0]}

  if (assignment && !assignment.topologyAssignment && released.length === 0)
    return [
      diagnosis('topology-gate-stuck', {
        ...common,
        headline: `${stays} gated for a topology that the job was never given`,
        message: `${held}, and the job was admitted with no topology, so nothing will remove the gate. It was probably copied from another job.`,
        hint: hintOf('To make the job again without it:', command('recreate')),
      }),
    ]
  const free =
    places === 1
      ? 'its place in the topology is free'
      : `${places - used} of its ${count(places, 'place')} in the topology ${places - used === 1 ? 'is' : 'are'} free`
  const headline = `${stays} gated although ${free}`
  const unhealthy = workload?.status?.unhealthyNodes?.map((node) => node.name) ?? []
  if (unhealthy.length > 0)
    return [
      diagnosis('topology-gate-stuck', {
        ...common,
        severity: 'warning',
        outlook: 'uncertain',
        headline: `${stays} gated until Kueue replaces node ${listOf(unhealthy)}`,
        message: `${held} until it finds a replacement for the unhealthy node ${listOf(unhealthy)}.`,
        hint: NEVER_UNGATE,
      }),
    ]
  return [
    diagnosis('topology-gate-stuck', {
      ...common,
      headline,
      ...(ended > 0
        ? {
            message: `${held}, although ${free}: ${count(ended, 'pod')} ended, and an ended pod holds no place. Kueue 0.9.0 goes on counting finished pods, which stalls a Job whose parallelism is below its completions.`,
            hint: `Have Kueue upgraded to 0.9.1 or later. Until then, set parallelism equal to completions, or drop the topology annotation, and recreate the job. ${NEVER_UNGATE}`,
          }
        : {
            outlook: 'uncertain',
            message: `${held}, although ${free}. Kueue normally releases a pod within seconds.`,
            hint: `Ask the cluster's administrator whether Kueue is running. ${NEVER_UNGATE}`,
          }),
    }),
  ]
}

function isGated(pod: Pod): boolean {
  return gatesOf(pod).includes(TOPOLOGY_GATE)
}

function placesIn(assignment: PodSetAssignment | undefined): number | undefined {
  const {domains = [], slices = []} = assignment?.topologyAssignment ?? {}
  const counts = [
    ...domains.map((domain) => domain.count ?? 0),
    ...slices.flatMap(
      ({domainCount = 1, podCounts}) => podCounts?.individual ?? domainCount * (podCounts?.universal ?? 0),
    ),
  ]
  return sumOf(counts, Number) || assignment?.count
}

/** When a pod gave up its place, if it has. */
function leftAt({pod, deleted}: Rank): number | undefined {
  if (!deleted && !hasEnded(pod)) return undefined
  const ends = containerStatuses(pod).map(({state}) => parseTime(state?.terminated?.finishedAt))
  return latest(ends) ?? parseTime(pod.metadata.deletionTimestamp)
}
