import {groupsOf} from '../../base/groups'
import {latest, parseTime} from '../../base/time'
import {createdAt} from '../../kube/api/metadata'
import type {Node} from '../../kube/api/objects'
import {containerStartTime, containerStatus} from '../../kube/api/pods'
import {gonePods} from '../gone-pods'
import {isActive, type Rank} from '../ranks'
import type {Situation} from '../situation'
import {falseExitOf} from '../success/false-exit'
import {rankEventsIn} from './deletions'
import {type Incident, incidentOf, isOwnExit} from './pod-failure'

/** A container that lives this long does work, so its failures are no loop. */
export const LONG_LIVED_MS = 10 * 60_000

/** `open`: failures that nothing has made good. `past`: those that a retry has got over. `all` adds those before them. */
export function incidentsOf(
  situation: Situation,
  nodes: Map<string, Node>,
): Record<'open' | 'past' | 'all', Incident[]> {
  const {ranks, phase} = situation
  const withEvents = rankEventsIn(situation)
  const open: Incident[] = []
  const past: Incident[] = []
  const replaced: Incident[] = []
  const all: Incident[] = []
  const trainers = ranks.filter(({helper}) => !helper)
  const isTrained = trainers.length > 0 && trainers.every(({pod}) => pod.status?.phase === 'Succeeded')
  const considered = phase === 'Succeeded' || isTrained ? trainers : ranks
  // Pods with no index stand in for each other within their role.
  for (const slot of groupsOf(considered, ({index, role, name}) => (index === undefined ? role : name))) {
    const incidents = slot
      .map(withEvents)
      .flatMap((rankEvents) => incidentOf(rankEvents, nodes) ?? falseExitOf(situation, rankEvents, nodes) ?? [])
      .filter((each) => !isAftermath(situation, each))
    if (incidents.length === 0) continue
    const {current, recovered, retried} = settle(situation, slot, incidents)
    for (const incident of incidents) all.push(incident)
    for (const incident of current) (isPassed(situation, incident) ? past : open).push(incident)
    for (const incident of recovered) past.push(incident)
    for (const incident of retried) replaced.push(incident)
  }
  const ofGone = gonePods(situation).flatMap((rankEvents) => incidentOf(rankEvents, nodes) ?? [])
  for (const incident of ofGone.sort((a, b) => b.at - a.at)) {
    all.push(incident)
    const isOutlived = ({at, rank}: Incident): boolean =>
      at >= incident.at + LONG_LIVED_MS || (at > incident.at && rank.name === incident.rank.name)
    const isOfEarlierTry = open.length > 0 && open.every((each) => startOf(each) > incident.at)
    if (!open.some(isOutlived) && !(incident.disruption && isOfEarlierTry)) open.push(incident)
  }
  return open.length > 0 ? {open, past: [...past, ...replaced], all} : {open: replaced, past, all}
}

/** The job has gone on to later steps without this one. */
export function isPassed({roles}: Situation, {rank}: Incident): boolean {
  return roles.some((role) => role.isPassed && role.name === rank.role)
}

/** What befell a pod once its job had failed is not why it failed. */
export function isAftermath({phase, status}: Situation, {at, disruption, exit}: Incident): boolean {
  const endedAt = phase === 'Failed' ? parseTime(status.since) : undefined
  if (endedAt === undefined) return false
  if (disruption) return at > endedAt + 30_000
  return !isOwnExit(exit) && (status.missedDeadline === undefined ? at > endedAt : at >= endedAt - 30_000)
}

/** When the instance that failed had started. */
export function startOf({exit, rank}: Incident): number {
  return parseTime(exit?.startedAt) || createdAt(rank.pod)
}

export function timeAlive({exit}: Incident): number {
  const [from, to] = [parseTime(exit?.startedAt), parseTime(exit?.finishedAt)]
  return from && to ? to - from : 0
}

/** How long a retry must run to count as a recovery. The more failures, the less a fresh start proves. */
function recoveryTimeOf(incident: Incident, hasJobFailed: boolean): number {
  const length = timeAlive(incident)
  if (hasJobFailed) return Math.min(length, LONG_LIVED_MS) + 60_000
  if (incident.failures === 1 || length >= LONG_LIVED_MS) return 0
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
  const exitOf = ({exit, disruption}: Incident): string => `${exit?.exitCode} ${disruption?.sort}`
  const alike = new Map(groupsOf(incidents, exitOf).map((group) => [exitOf(group[0]), group.length]))
  const failed = new Set(incidents.filter(({previous, tookTrainer}) => !previous || tookTrainer).map(({rank}) => rank))
  const successors = slot.filter((rank) => !failed.has(rank) && containerStartTime(rank.status) !== undefined)
  const newest = successors.sort((a, b) => createdAt(a.pod) - createdAt(b.pod)).at(-1)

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
    const restarted = each.previous && !each.tookTrainer ? containerStatus(each.rank.pod, each.container) : undefined
    const retry = isReplaced ? newest.status : restarted
    const endedAt = parseTime(retry?.state?.terminated?.finishedAt)
    const retryStart = retry?.state?.waiting ? undefined : containerStartTime(retry)
    const lasted = retryStart === undefined ? -1 : Math.max(0, (endedAt ?? now) - retryStart)
    const isGood = retry?.state?.terminated?.exitCode === 0 || lasted >= recoveryTimeOf(incident, phase === 'Failed')
    if (isGood) recovered.push(incident)
    else if (phase === 'Failed' && isReplaced) retried.push(incident)
    else if (phase !== 'Succeeded') current.push(incident)
  }
  return {current, recovered, retried}
}
