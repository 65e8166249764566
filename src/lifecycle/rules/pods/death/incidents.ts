import {groupsOf} from '../../../../collections/groups'
import {createdAt} from '../../../../kubernetes/metadata'
import type {Node} from '../../../../kubernetes/objects'
import {containerStartTime, containerStatuses} from '../../../../kubernetes/pods'
import {latest, parseTime} from '../../../../text/time'
import {isActive, type Rank} from '../../../ranks'
import type {Situation} from '../../../situation'
import {gonePods} from '../gone-pods'
import {witnessesIn} from './deletions'
import {type Incident, incidentOf, isOwnExit} from './pod-failure'
/** Runs this long do work, so their failures are no loop. */
export const LONG_RUN_MS = 10 * 60_000

/** `open`: failures that nothing has made good. `past`: those that a retry has got over. */
export function incidentsOf(situation: Situation, nodes: Map<string, Node>): {open: Incident[]; past: Incident[]} {
  const {ranks, phase} = situation
  const witnessOf = witnessesIn(situation)
  const open: Incident[] = []
  const past: Incident[] = []
  const replaced: Incident[] = []
  const trainers = ranks.filter(({helper}) => !helper)
  const isTrained = trainers.length > 0 && trainers.every(({pod}) => pod.status?.phase === 'Succeeded')
  const considered = phase === 'Succeeded' || isTrained ? trainers : ranks
  // Pods with no index stand in for each other within their role.
  for (const slot of groupsOf(considered, ({index, role, name}) => (index === undefined ? role : name))) {
    const incidents = slot
      .flatMap((rank) => incidentOf(witnessOf(rank), nodes) ?? [])
      .filter((each) => !isAftermath(situation, each))
    if (incidents.length === 0) continue
    const {current, recovered, retried} = settle(situation, slot, incidents)
    for (const incident of current) open.push(incident)
    for (const incident of recovered) past.push(incident)
    for (const incident of retried) replaced.push(incident)
  }
  for (const witness of gonePods(situation)) {
    const incident = incidentOf(witness, nodes)
    if (incident && open.every(({at}) => at < incident.at + LONG_RUN_MS)) open.push(incident)
  }
  return open.length > 0 ? {open, past: [...past, ...replaced]} : {open: replaced, past}
}

/** What befell a pod once its job had failed is not why it failed. */
function isAftermath({phase, status}: Situation, {at, disruption, run}: Incident): boolean {
  const endedAt = phase === 'Failed' ? parseTime(status.since) : undefined
  if (endedAt === undefined) return false
  if (disruption) return at > endedAt + 30_000
  return !isOwnExit(run) && (status.missedDeadline === undefined ? at > endedAt : at >= endedAt - 30_000)
}

export function runLength({run}: Incident): number {
  const [from, to] = [parseTime(run?.startedAt), parseTime(run?.finishedAt)]
  return from && to ? to - from : 0
}

/** How long a retry must run to count as a recovery. The more failures, the less a fresh start proves. */
function probationOf(incident: Incident, hasJobFailed: boolean): number {
  const length = runLength(incident)
  if (hasJobFailed) return Math.min(length, LONG_RUN_MS) + 60_000
  if (incident.failures === 1 || length >= LONG_RUN_MS) return 0
  return incident.failures === 2 ? length + 5000 : 2 * length + 30_000
}

/**
 * Sorts the failures of one rank, or of one role without indexes, into those that stand, those made good, and those
 * whose new pod was cut short by the job's end.
 */
function settle(
  {now, phase, roles}: Situation,
  slot: Rank[],
  incidents: Incident[],
): Record<'current' | 'recovered' | 'retried', Incident[]> {
  const isIndexed = slot[0]?.index !== undefined
  const width = isIndexed ? 1 : Math.max(1, roles.find(({name}) => name === slot[0]?.role)?.atOnce ?? 1)
  const lastFailedPodAt = latest(incidents.map(({rank}) => createdAt(rank.pod))) ?? 0
  const last = isIndexed
    ? incidents.slice(-1)
    : incidents.filter(({at, rank}) => at >= lastFailedPodAt || isActive(rank))
  const exitOf = ({run, disruption}: Incident): string => `${run?.exitCode} ${disruption?.sort}`
  const alike = new Map(groupsOf(incidents, exitOf).map((group) => [exitOf(group[0]), group.length]))
  const failed = new Set(incidents.filter(({previous, tookTrainer}) => !previous || tookTrainer).map(({rank}) => rank))
  const successors = slot.filter((rank) => !failed.has(rank) && containerStartTime(rank.status) !== undefined)
  const newest = successors.reduce<Rank | undefined>(
    (best, rank) => (best && createdAt(best.pod) > createdAt(rank.pod) ? best : rank),
    undefined,
  )

  const current: Incident[] = []
  const recovered: Incident[] = []
  const retried: Incident[] = []
  for (const each of last) {
    const incident = {
      ...each,
      failures: Math.max(each.failures, Math.floor(incidents.length / width)),
      likeFailures: Math.max(each.likeFailures, Math.floor((alike.get(exitOf(each)) ?? 1) / width)),
    }
    const isReplaced =
      newest &&
      newest !== each.rank &&
      !isActive(each.rank) &&
      (isIndexed ? slot.indexOf(newest) > slot.indexOf(each.rank) : createdAt(newest.pod) > each.at)
    const retry = isReplaced
      ? newest.status
      : each.previous && !each.tookTrainer
        ? containerStatuses(each.rank.pod).find(({name}) => name === each.container)
        : undefined
    const endedAt = parseTime(retry?.state?.terminated?.finishedAt)
    const retryStart = retry?.state?.waiting ? undefined : containerStartTime(retry)
    const lasted = retryStart === undefined ? -1 : Math.max(0, (endedAt ?? now) - retryStart)
    const isGood = retry?.state?.terminated?.exitCode === 0 || lasted >= probationOf(incident, phase === 'Failed')
    if (isGood) recovered.push(incident)
    else if (phase === 'Failed' && isReplaced) retried.push(incident)
    else if (phase !== 'Succeeded') current.push(incident)
  }
  return {current, recovered, retried}
}
