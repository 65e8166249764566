import {uniqueBy} from '../../base/groups'
import {earliest} from '../../base/time'
import {createdAt} from '../../kube/api/metadata'
import {queryFor} from '../../kube/api/query'
import {EVENT, NODE, pluralOf, VOLUME_CLAIM} from '../../kube/api/resources'
import {sourceState} from '../../snapshot/snapshot'
import {allEventsAbout, askForEvents} from '../events'
import {claimsOf} from '../pod-fields'
import {isUp, type Rank} from '../ranks'
import type {Situation} from '../situation'
import type {Topic} from './statement'
import {isWaiting, NODE_CLAIM} from './topics'

/** Of each sort of topic, since the server reads a namespace's events for each request. */
const MOST_ASKED = 2

/** A wait opens a watch for each query, and most pods have started by then. */
const BRISK_MS = 15_000

/** Events about objects that are in no namespace are kept in this one. */
const CLUSTER_EVENTS = 'default'
const CLUSTER_WIDE = [NODE.kind, NODE_CLAIM, 'PersistentVolume', 'ClusterQueue', 'Queue']

/** Only the family's Warnings and the job's own events come unasked. A job whose pods all run asks for nothing more. */
export function askForStatements(situation: Situation, family: Topic[], named: Topic[]): void {
  const {snapshot, ranks, phase, now} = situation
  const waiting = ranks.filter(isWaiting)
  if (phase === 'Succeeded' || phase === 'Terminating' || (phase === 'Running' && waiting.length === 0)) return
  const since = earliest(waiting.map(({pod}) => createdAt(pod))) ?? createdAt(snapshot.job)
  const {isWaiting: isInWait, showsStatements} = snapshot.reader ?? {}
  // A verdict is not held up for these, nor is a list.
  if (!showsStatements && (phase === 'Failed' || (isInWait && now - since < BRISK_MS))) return

  const troubled = phase === 'Failed' ? ranks.filter(({pod}) => pod.status?.phase === 'Failed') : waiting
  const pods = uniqueBy(troubled.toReversed(), ({pod}) => Boolean(pod.spec?.nodeName))
  // In a crowded namespace the likeliest pod's events have come already.
  if (sourceState(snapshot, EVENT) !== 'partial') for (const {pod} of pods) askForEvents(situation, pod.metadata.name)
  for (const claim of claimsToHear(situation, waiting, named)) askOfNamed(situation, claim)
  if (!showsStatements && !isInWait) return

  if (!ranks.some(isUp)) askOfParts(situation, family)
  const queues = phase === 'Queued' ? named.filter(({sort, object}) => sort === 'queue' && object) : []
  for (const topic of [...queues, ...nodesToHear(situation, troubled, named)]) askOfNamed(situation, topic)
}

function askOfParts(situation: Situation, family: Topic[]): void {
  const parts = [...family.filter(({sort}) => sort === 'part'), ...family.filter(({sort}) => sort === 'queue')]
  for (const {object} of parts.slice(-MOST_ASKED)) if (object) allEventsAbout(situation, object)
}

/** One list serves however many claims there are, and tells which of them are not bound. */
function claimsToHear({lookUp}: Situation, waiting: Rank[], named: Topic[]): Topic[] {
  const names = [...new Set(waiting.flatMap(({pod}) => claimsOf(pod)))]
  if (names.length > 0) lookUp(queryFor(VOLUME_CLAIM, names.length === 1 ? {name: names[0]} : {}))
  const claims = waiting.length > 0 ? named.filter(({sort}) => sort === 'claim') : []
  const awaited = claims.filter(({isAwaited}) => isAwaited)
  return (awaited.length > 0 ? awaited : claims).slice(0, MOST_ASKED)
}

function nodesToHear({lookUp}: Situation, troubled: Rank[], named: Topic[]): Topic[] {
  const names = [...new Set(troubled.flatMap(({pod}) => pod.spec?.nodeName ?? []))].slice(0, MOST_ASKED)
  for (const name of names) lookUp(queryFor(NODE, {name}))
  const coming = named.filter(({kind}) => kind === NODE_CLAIM).slice(0, 1)
  return [...named.filter(({kind, name}) => kind === NODE.kind && names.includes(name)), ...coming]
}

function askOfNamed({lookUp}: Situation, {kind, name}: Topic): void {
  const fields = {'involvedObject.kind': kind, 'involvedObject.name': name}
  lookUp(queryFor(EVENT, CLUSTER_WIDE.includes(kind) ? {namespace: CLUSTER_EVENTS, fields} : {fields}))
}

/** What a source holds, if it is the events of an object in no namespace: `the events of Nodes`. */
export function clusterEventsIn(sourceKey: string): string | undefined {
  const kind = CLUSTER_WIDE.find((each) => sourceKey.includes(`|involvedObject.kind=${each},`))
  return kind && `the events of ${pluralOf(kind)}`
}
