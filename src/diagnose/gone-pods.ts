import {groupBy, groupsOf} from '../base/groups'
import {formatTime} from '../base/time'
import {lastSeen} from '../kube/api/events'
import {createdAt, uidOf} from '../kube/api/metadata'
import type {KubeEvent, Pod} from '../kube/api/objects'
import {EVENT, isKind} from '../kube/api/resources'
import {askForEvents, askForEventsOfAll, MOST_ASKED, type RankEvents, stoppedAt} from './events'
import type {PodFacts} from './pod-facts'
import type {Rank} from './ranks'
import {replacementsOf} from './replacements'
import type {Situation} from './situation'

/** Pods of a failed job of which only events remain. */
export function gonePods(situation: Situation): RankEvents[] {
  return situation.phase === 'Failed' ? podsInEvents(situation).map((each) => inItsPlace(situation, each)) : []
}

/**
 * Every pod of the job that only events tell of, in any phase: one that its controller names, one whose name a later pod
 * has, and one that is named like a present pod but for the random suffix.
 */
export function formerPods(situation: Situation): RankEvents[] {
  const {ranks, podFacts, status} = situation
  const known = groupBy(ranks, ({pod}) => pod.metadata.name)
  const unseen = [...podFacts.values()].filter(({name, timesMade}) => timesMade > (known.get(name)?.length ?? 0))
  const replaced = replacementsOf(situation).map(({rank}) => rank.pod.metadata.name)
  const names = new Set([...replaced, ...unseen.map(({name}) => name)])
  // Nothing may name the earlier pods, as when a job that restarts as a whole has deleted the parts that made them.
  askForEventsOfAll(situation, [...names], Boolean(status.restarts) || replaced.some((name) => !podFacts.has(name)))

  const uids = new Set(ranks.map(({pod}) => uidOf(pod)))
  const stems = new Set([...known.keys()].map(stemOf))
  const events = podEvents(situation, (name) => podFacts.has(name) || stems.has(stemOf(name))).filter(
    ({involvedObject: {uid, name = ''}}) => (uid ? !uids.has(uid) : !known.has(name)),
  )
  return groupsOf(events, ({involvedObject: {uid, name}}) => uid ?? name).map((own) => {
    const {rank} = inItsPlace(situation, withEvents(situation, own[0].involvedObject.name ?? '', own))
    // The exit that the controller last saw may be that of another pod of this name.
    return {rank: {...rank, pod: {...rank.pod, status: undefined}, status: undefined}, events: own}
  })
}

/** A pod's name without its random suffix. */
export function stemOf(name: string): string {
  return name.replace(/-[a-z0-9]{5}$/, '')
}

/** Gives a pod that is gone the rank of the pod that took its place, or the one that its own name tells. */
function inItsPlace({ranks, roles, snapshot}: Situation, gone: RankEvents): RankEvents {
  const stem = stemOf(gone.rank.pod.metadata.name)
  const heir = ranks.find(({pod, index}) => index !== undefined && stemOf(pod.metadata.name) === stem)
  if (heir) return {...gone, rank: {...gone.rank, name: heir.name, role: heir.role, index: heir.index}}
  const [role, ...others] = roles
  const rest = stem.slice(snapshot.job.metadata.name.length + 1)
  const index = rest === '' && role?.wanted === 1 ? '0' : /^\d+$/.exec(rest)?.[0]
  if (!role || others.length > 0 || index === undefined) return gone
  return {...gone, rank: {...gone.rank, name: `${role.name}-${index}`, role: role.name, index}}
}

/** Gives each pod that only events tell of as a deleted rank. It has no spec, and its only status is a reported exit. */
export function podsInEvents(situation: Situation): RankEvents[] {
  const {snapshot, ranks, podFacts} = situation
  const known = new Set(ranks.map(({pod}) => pod.metadata.name))
  // The last are asked for, and a pod that went with no word from its controller has the most to tell.
  const gone = [...podFacts.values()]
    .filter(({name}) => !known.has(name))
    .sort((a, b) => Number(b.deletedAt !== undefined) - Number(a.deletedAt !== undefined))
  for (const {name} of gone.filter(({exit}) => exit?.code !== 0).slice(-MOST_ASKED)) askForEvents(situation, name)

  const prefix = `${snapshot.job.metadata.name}-`
  const isOurs = (name: string): boolean =>
    podFacts.size > 0
      ? podFacts.has(name)
      : ranks.length === 0 && name.startsWith(prefix) && /^(\d+-)?[a-z0-9]{5}$/.test(name.slice(prefix.length))
  const events = groupBy(
    podEvents(situation, (name) => !known.has(name) && isOurs(name)),
    ({involvedObject}) => involvedObject.name ?? '',
  )
  const names = new Set([...events.keys(), ...gone.filter(({exit}) => exit).map(({name}) => name)])
  return [...names].map((name) => withEvents(situation, name, events.get(name) ?? []))
}

/** The pod that had this rank's name before it, as far as events tell. */
export function predecessorOf(situation: Situation, rank: Rank): RankEvents {
  const {name} = rank.pod.metadata
  askForEvents(situation, name)
  const events = podEvents(situation, (each) => each === name).filter(
    ({involvedObject}) => involvedObject.uid !== uidOf(rank.pod),
  )
  const rankEvents = withEvents(situation, name, events)
  return {...rankEvents, rank: {...rankEvents.rank, name: rank.name, role: rank.role}}
}

function podEvents({snapshot: {job, events, context}}: Situation, isWanted: (name: string) => boolean): KubeEvent[] {
  return ([...events, ...context.filter((each) => isKind(each, EVENT))] as KubeEvent[])
    .filter((event) => {
      const {kind, name = '', namespace = job.metadata.namespace} = event.involvedObject ?? {}
      return (
        kind === 'Pod' && namespace === job.metadata.namespace && isWanted(name) && lastSeen(event) >= createdAt(job)
      )
    })
    .sort((a, b) => lastSeen(a) - lastSeen(b))
}

function withEvents({kind, snapshot, roles, podFacts}: Situation, name: string, events: KubeEvent[]): RankEvents {
  const {uid = name, namespace} = events.at(-1)?.involvedObject ?? {}
  const pod: Pod = {apiVersion: 'v1', kind: 'Pod', metadata: {name, uid, namespace}}
  const rest = name.slice(snapshot.job.metadata.name.length + 1)
  const role = roles.find((each) => rest.startsWith(`${each.name}-`) && /^\d+$/.test(rest.slice(each.name.length + 1)))
  const {exit, deletedAt} = podFacts.get(name) ?? ({} as Partial<PodFacts>)
  const container = (role && kind.position(pod, snapshot).container) || exit?.container || ''
  const terminated = exit && {exitCode: exit.code, finishedAt: formatTime(exit.at)}
  const status = terminated && {
    name: container,
    state: {terminated},
    restartCount: 0,
    ready: false,
    image: '',
    imageID: '',
  }
  const place = {name: role ? rest : name, role: role?.name ?? '', helper: role?.helper ?? false}
  return {
    rank: {
      ...place,
      pod: status ? {...pod, status: {containerStatuses: [status]}} : pod,
      container,
      leader: false,
      deleted: true,
      status,
    },
    events,
    ...(exit && {deletedAt: stoppedAt(events) ?? deletedAt}),
  }
}

/** When the job's controllers say that they deleted each pod, by its name. */
export function announcedDeletions({podFacts}: Situation): Map<string, number> {
  return new Map(
    [...podFacts.values()].flatMap(({name, deletedAt}) => (deletedAt === undefined ? [] : [[name, deletedAt]])),
  )
}
