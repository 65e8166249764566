import {groupBy} from '../../../collections/groups'
import {firstSeen, lastSeen} from '../../../kubernetes/events'
import {createdAt, uidOf} from '../../../kubernetes/metadata'
import type {KubeEvent, Pod} from '../../../kubernetes/objects'
import {queryFor} from '../../../kubernetes/query'
import {EVENT, isKind} from '../../../kubernetes/resources'
import {formatTime} from '../../../text/time'
import type {PodHistory} from '../../pod-history'
import type {Rank} from '../../ranks'
import type {Situation} from '../../situation'

/** A pod with its events, oldest first. */
export interface Witness {
  rank: Rank
  events: KubeEvent[]
  /** When its deletion was asked for. */
  deletedAt?: number
}

const MOST_ASKED = 4

/** Pods of a failed job of which only events remain. */
export function gonePods(situation: Situation): Witness[] {
  return situation.phase === 'Failed' ? podsInEvents(situation) : []
}

/** Each stands as a deleted rank with no spec, and with no status but an exit that its controller saw. */
export function podsInEvents(situation: Situation): Witness[] {
  const {snapshot, ranks, history} = situation
  const known = new Set(ranks.map(({pod}) => pod.metadata.name))
  // The last are asked for, and a pod that went with no word from its controller has the most to tell.
  const gone = [...history.values()]
    .filter(({name}) => !known.has(name))
    .sort((a, b) => Number(b.deletedAt !== undefined) - Number(a.deletedAt !== undefined))
  for (const {name} of gone.filter(({exit}) => exit?.code !== 0).slice(-MOST_ASKED)) askForEvents(situation, name)

  const prefix = `${snapshot.job.metadata.name}-`
  const isOurs = (name: string): boolean =>
    history.size > 0
      ? history.has(name)
      : ranks.length === 0 && name.startsWith(prefix) && /^(\d+-)?[a-z0-9]{5}$/.test(name.slice(prefix.length))
  const events = groupBy(
    podEvents(situation, (name) => !known.has(name) && isOurs(name)),
    ({involvedObject}) => involvedObject.name ?? '',
  )
  const names = new Set([...events.keys(), ...gone.filter(({exit}) => exit).map(({name}) => name)])
  return [...names].map((name) => witnessOf(situation, name, events.get(name) ?? []))
}

/** The pod that had this rank's name before it, as far as events tell. */
export function predecessorOf(situation: Situation, rank: Rank): Witness {
  const {name} = rank.pod.metadata
  askForEvents(situation, name)
  const events = podEvents(situation, (each) => each === name).filter(
    ({involvedObject}) => involvedObject.uid !== uidOf(rank.pod),
  )
  const witness = witnessOf(situation, name, events)
  return {...witness, rank: {...witness.rank, name: rank.name, role: rank.role}}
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

function witnessOf({kind, snapshot, roles, history}: Situation, name: string, events: KubeEvent[]): Witness {
  const {uid = name, namespace} = events.at(-1)?.involvedObject ?? {}
  const pod: Pod = {apiVersion: 'v1', kind: 'Pod', metadata: {name, uid, namespace}}
  const rest = name.slice(snapshot.job.metadata.name.length + 1)
  const role = roles.find((each) => rest.startsWith(`${each.name}-`) && /^\d+$/.test(rest.slice(each.name.length + 1)))
  const {exit, deletedAt} = history.get(name) ?? ({} as Partial<PodHistory>)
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

/** The kubelet says this only of a container that still runs. */
export function stoppedAt(events: KubeEvent[]): number | undefined {
  const stop = events.find(({reason, message}) => reason === 'Killing' && message?.startsWith('Stopping container'))
  return stop && firstSeen(stop)
}

/** When the job's controllers say that they deleted each pod, by its name. */
export function announcedDeletions({history}: Situation): Map<string, number> {
  return new Map(
    [...history.values()].flatMap(({name, deletedAt}) => (deletedAt === undefined ? [] : [[name, deletedAt]])),
  )
}

/** Only Warnings about pods are gathered unasked. This brings the rest into the next assessment. */
export function askForEvents({lookUp}: Situation, pod: string): void {
  lookUp(queryFor(EVENT, {fields: {'involvedObject.name': pod}}))
}

export function containerOfEvent({involvedObject}: KubeEvent): string | undefined {
  return /\{(.+)\}/.exec(involvedObject.fieldPath ?? '')?.[1]
}
