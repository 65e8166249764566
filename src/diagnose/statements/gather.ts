import {uniqueBy} from '../../base/groups'
import {parseTime} from '../../base/time'
import {firstSeen, lastSeen, timesSeen} from '../../kube/api/events'
import {isRecord, valueAt} from '../../kube/api/fields'
import {createdAt, uidOf} from '../../kube/api/metadata'
import type {KubeEvent, KubeObject} from '../../kube/api/objects'
import {containerStatuses} from '../../kube/api/pods'
import {EVENT, isKind, NODE, POD} from '../../kube/api/resources'
import {gonePods} from '../gone-pods'
import {schedulerOf} from '../pod-fields'
import type {Situation} from '../situation'
import {askForStatements} from './ask'
import type {Statement, Topic} from './statement'
import {familyTopics, namedTopics, topicKey} from './topics'
import {saysNo} from './wording'

/** No component says more in earnest, and every pattern reads the whole. */
const LONGEST = 4000

/** All that any component says of the job and of what it depends on, oldest first. */
export function statementsIn(situation: Situation): Statement[] {
  const family = familyTopics(situation)
  const named = namedTopics(situation)
  askForStatements(situation, [...family.values()], [...named.values()])
  // The status of a job that runs mostly says so, in each component's own way.
  const statuses = runsOrHasSucceeded(situation)
    ? [...family.values()]
        .flatMap((topic) => (topic.rank || situation.phase === 'Succeeded' ? [] : inStatus(topic)))
        .filter(({message, form}) => form === 'condition' && saysNo(message))
    : [...family.values(), ...named.values()].flatMap(inStatus)
  return [...statuses, ...inEvents(situation, family, named)].sort((a, b) => a.lastAt - b.lastAt)
}

export function runsOrHasSucceeded({phase}: Situation): boolean {
  return phase === 'Running' || phase === 'Succeeded'
}

function inEvents(situation: Situation, family: Map<string, Topic>, named: Map<string, Topic>): Statement[] {
  const {snapshot, podFacts} = situation
  const own = new Set([...snapshot.events, ...gonePods(situation).flatMap(({events}) => events)].map(uidOf))
  const topicOf = (event: KubeEvent): Topic | undefined => {
    const {uid = '', kind = '', name = '', namespace} = event.involvedObject ?? {}
    const member = family.get(uid)
    if (member) return member
    if (own.has(uidOf(event))) return {sort: kind === POD.kind ? 'pod' : 'part', kind, name}
    if (namespace && namespace !== snapshot.job.metadata.namespace && kind !== NODE.kind) return undefined
    const madeAt = kind === POD.kind ? podFacts.get(name)?.firstMadeAt : undefined
    if (madeAt !== undefined) return firstSeen(event) >= madeAt ? {sort: 'pod', kind, name} : undefined
    const topic = named.get(topicKey({kind, name}))
    const [from = 0, to = 0] = topic?.during ?? []
    const isOfNamesake = topic?.sort === 'claim' && topic.object && uid !== '' && uid !== uidOf(topic.object)
    return lastSeen(event) >= from && firstSeen(event) <= to && !isOfNamesake ? topic : undefined
  }
  const asked = snapshot.context.filter((object) => isKind(object, EVENT)) as KubeEvent[]
  return uniqueBy([...asked, ...snapshot.events], uidOf).flatMap((event) => {
    const topic = topicOf(event)
    if (!topic) return []
    return {
      topic,
      event,
      form: 'event',
      component: textOf(event.source?.component) || textOf(event.reportingComponent) || undefined,
      isWarning: event.type === 'Warning',
      reason: textOf(event.reason),
      message: textOf(event.message) || textOf(event.reason),
      firstAt: firstSeen(event),
      lastAt: lastSeen(event),
      times: timesSeen(event),
    }
  })
}

/** Conditions, the states of containers and of admission checks, and the status's own message. */
function inStatus(topic: Topic): Statement[] {
  const {object, rank} = topic
  if (!object) return []
  const said = (form: Statement['form'], entry: unknown, more: Partial<Statement> = {}): Statement[] => {
    if (!isRecord(entry) || !textOf(entry.message)) return []
    const at = parseTime(textOf(entry.lastTransitionTime ?? entry.finishedAt)) ?? createdAt(object)
    if (at > (topic.during?.[1] ?? at)) return []
    const words = {reason: textOf(entry.reason), message: textOf(entry.message)}
    return [{topic, form, component: undefined, isWarning: false, ...words, firstAt: at, lastAt: at, times: 1, ...more}]
  }
  const scheduler = schedulerOf(rank?.pod)
  return [
    ...entriesOf(object, 'conditions').flatMap((each) =>
      said('condition', each, {
        condition: `${each.type}=${each.status}`,
        ...(each.type === 'PodScheduled' && {component: scheduler}),
      }),
    ),
    ...entriesOf(object, 'admissionChecks').flatMap((each) =>
      each.state === 'Ready' ? [] : said('state', each, {component: textOf(each.name), reason: textOf(each.state)}),
    ),
    ...said('state', object.status, rank && {component: 'kubelet'}),
    ...(rank ? containerStatuses(rank.pod) : []).flatMap(({state}) =>
      said('state', state?.terminated?.exitCode ? state.terminated : state?.waiting, {component: 'kubelet'}),
    ),
  ]
}

function entriesOf(object: KubeObject, field: string): Record<string, unknown>[] {
  const entries = valueAt(object, ['status', field])
  return Array.isArray(entries) ? entries.filter(isRecord) : []
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value.slice(0, LONGEST).trim() : ''
}
