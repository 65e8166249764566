import {earliest, latest} from '../base/time'
import type {JobKind} from '../kinds/job-kind'
import {createdAt, uidOf} from '../kube/api/metadata'
import type {KubeObject} from '../kube/api/objects'
import {isUntroubled} from '../kube/api/pods'
import {type Query, queryFor} from '../kube/api/query'
import {EVENT, isKind} from '../kube/api/resources'
import type {Snapshot} from '../snapshot/snapshot'

/** The server cannot select events by label or owner, so the pods' share comes out of the namespace's warnings. */
export const WARNINGS: Query = queryFor(EVENT, {fields: {type: 'Warning'}})

/** A pod that is younger than its job or the rest by more may have taken another's place, which only events tell. */
const TOGETHER_MS = 10_000

/** What decides which of a job's events are worth a query. */
export interface EventNeeds {
  isLive: boolean
  /** Many jobs share each query. */
  isBroad: boolean
  /** The rules get all that they ask for. */
  isFull: boolean
  isFamilyRead: boolean
  /** The namespace has more warnings than were read. */
  isCrowded: boolean
  /** The job had its verdict when it was first seen. */
  hadEnded: boolean
  hasEnded: boolean
}

export function runsPlainly({job, parts, pods}: Pick<Snapshot, 'job' | 'parts' | 'pods'>, kind: JobKind): boolean {
  if (pods.length === 0 || !pods.every(isUntroubled)) return false
  const times = [job, ...pods].map(createdAt)
  const wereMadeTogether = (latest(times) ?? 0) - (earliest(times) ?? 0) <= TOGETHER_MS
  return wereMadeTogether && kind.status({job, parts, pods}).state === 'active'
}

/** The queries beside `WARNINGS`. Each makes the server read every event of the namespace, so they are few. */
export function eventQueries(snapshot: Snapshot, kind: JobKind, needs: EventNeeds): Query[] {
  const {replacesPods} = kind
  const replacer = replacesPods && snapshot.parts.findLast((part) => isKind(part, replacesPods))
  const subjects = [
    ...(needsOwnEvents(snapshot, kind, needs) ? [snapshot.job, replacer] : []),
    needs.isCrowded && likeliestToTell(snapshot),
  ]
  return subjects.flatMap((each) => (each ? queryFor(EVENT, {fields: {'involvedObject.uid': uidOf(each)}}) : []))
}

/** A job that simply runs needs no Normal events. Among many jobs, only one that is looked at closely gets its own. */
function needsOwnEvents(snapshot: Snapshot, kind: JobKind, needs: EventNeeds): boolean {
  const {isLive, isBroad, isFull, isFamilyRead, isCrowded, hadEnded, hasEnded} = needs
  const endedUnseen = !hadEnded && hasEnded && snapshot.pods.length + snapshot.deletedPods.length === 0
  const isClose = isFull && (!isLive || endedUnseen)
  if (isBroad && !isClose) return false
  return isLive || hadEnded || isCrowded || (isFamilyRead && !runsPlainly(snapshot, kind))
}

function likeliestToTell({pods, parts}: Snapshot): KubeObject | undefined {
  const inPhase = (phase: string): KubeObject | undefined => pods.find((pod) => pod.status?.phase === phase)
  return inPhase('Pending') ?? inPhase('Failed') ?? pods[0] ?? parts.at(-1)
}
