import {groupsOf} from '../../../collections/groups'
import {lastSeen} from '../../../kubernetes/events'
import {createdAt} from '../../../kubernetes/metadata'
import type {KubeEvent} from '../../../kubernetes/objects'
import {queryFor} from '../../../kubernetes/query'
import {EVENT, isKind} from '../../../kubernetes/resources'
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

/** Pods of a failed job of which only events remain. Each stands as a deleted rank with no spec and no status. */
export function gonePods(situation: Situation): Witness[] {
  const {phase, snapshot, ranks} = situation
  if (phase !== 'Failed') return []
  const {job} = snapshot
  const known = new Set(ranks.map(({pod}) => pod.metadata.name))
  const created = new Set(snapshot.events.flatMap(({message}) => /^Created pod: (\S+)$/.exec(message ?? '')?.[1] ?? []))
  const announced = announcedDeletions(situation)
  // The last are asked for, and a pod that went with no word from its controller has the most to tell.
  const gone = [...created]
    .filter((name) => !known.has(name))
    .sort((a, b) => Number(announced.has(b)) - Number(announced.has(a)))
  for (const name of gone.slice(-MOST_ASKED)) askForEvents(situation, name)

  const prefix = `${job.metadata.name}-`
  const isOurs = (name: string): boolean =>
    created.size > 0
      ? created.has(name)
      : ranks.length === 0 && name.startsWith(prefix) && /^(\d+-)?[a-z0-9]{5}$/.test(name.slice(prefix.length))
  const events = ([...snapshot.events, ...snapshot.context.filter((each) => isKind(each, EVENT))] as KubeEvent[])
    .filter((event) => {
      const {kind, name = '', namespace = job.metadata.namespace} = event.involvedObject ?? {}
      const isAboutOurs = kind === 'Pod' && namespace === job.metadata.namespace && !known.has(name) && isOurs(name)
      return isAboutOurs && lastSeen(event) >= createdAt(job)
    })
    .sort((a, b) => lastSeen(a) - lastSeen(b))
  return groupsOf(events, ({involvedObject}) => involvedObject.name ?? '').map((own) => {
    const {name = '', uid, namespace} = own[0].involvedObject
    const pod = {apiVersion: 'v1', kind: 'Pod', metadata: {name, uid, namespace}}
    const rank = {name, pod, role: '', container: '', leader: false, helper: false, deleted: true, status: undefined}
    return {rank, events: own}
  })
}

/** When the job's controllers say that they deleted each pod, by its name. */
export function announcedDeletions({snapshot}: Situation): Map<string, number> {
  return new Map(
    snapshot.events.flatMap((event) => {
      const name = /^Deleted pod:? (\S+)$/.exec(event.message ?? '')?.[1]
      return name ? [[name, lastSeen(event)]] : []
    }),
  )
}

/** Only Warnings about pods are gathered unasked. This brings the rest into the next assessment. */
export function askForEvents({lookUp}: Situation, pod: string): void {
  lookUp(queryFor(EVENT, {fields: {'involvedObject.name': pod}}))
}

export function containerOfEvent({involvedObject}: KubeEvent): string | undefined {
  return /\{(.+)\}/.exec(involvedObject.fieldPath ?? '')?.[1]
}
