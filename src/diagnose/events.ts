// The events of a job's pods and parts: how to ask for them, and what one says.
import {firstSeen} from '../kube/api/events'
import {uidOf} from '../kube/api/metadata'
import type {KubeEvent, KubeObject} from '../kube/api/objects'
import {queryFor} from '../kube/api/query'
import {EVENT} from '../kube/api/resources'
import type {Rank} from './ranks'
import type {Situation} from './situation'

/** A pod with its events, oldest first. */
export interface RankEvents {
  rank: Rank
  events: KubeEvent[]
  /** When its deletion was asked for. */
  deletedAt?: number
}

/** The controller and the kubelet each tell of a pod's end, and their events can trail it by this much. */
export const EVENT_LAG_MS = 5000
export const MOST_ASKED = 4

/** Only Warnings about pods are gathered unasked. This brings the rest into the next assessment. */
export function askForEvents({lookUp}: Situation, pod: string): void {
  lookUp(queryFor(EVENT, {fields: {'involvedObject.name': pod}}))
}

/** Each query makes the server read every event of the namespace, so beyond a few pods one query serves them all. */
export function askForEventsOfAll(situation: Situation, pods: string[], mayBeMore = false): void {
  for (const pod of pods.slice(-MOST_ASKED)) askForEvents(situation, pod)
  if (mayBeMore || pods.length > MOST_ASKED) situation.lookUp(queryFor(EVENT, {fields: {'involvedObject.kind': 'Pod'}}))
}

/** The object's events, which include its Normal ones from the next assessment on. */
export function allEventsAbout({lookUp, eventsAbout}: Situation, object: KubeObject): KubeEvent[] {
  lookUp(queryFor(EVENT, {fields: {'involvedObject.uid': uidOf(object)}}))
  return eventsAbout(object)
}

export function componentOf({source, reportingComponent}: KubeEvent): string {
  return source?.component || reportingComponent || ''
}

export function containerOfEvent({involvedObject}: KubeEvent): string | undefined {
  return /\{(.+)\}/.exec(involvedObject.fieldPath ?? '')?.[1]
}

export function isFailedProbe({message}: KubeEvent): boolean {
  return /^(Liveness|Startup) probe failed/.test(message ?? '')
}

/** The kubelet says this only of a container that still runs. */
export function stoppedAt(events: KubeEvent[]): number | undefined {
  const stop = events.find(({reason, message}) => reason === 'Killing' && message?.startsWith('Stopping container'))
  return stop && firstSeen(stop)
}
