import {groupBy} from '../collections/groups'
import {type Finding, type FindingCode, finding} from '../contract/findings'
import {type Command, kubectl} from '../contract/hints'
import type {FailureClass, Phase} from '../contract/result'
import type {JobKind} from '../kinds/job-kind'
import {QUEUE_SYSTEMS} from '../kinds/queues/registry'
import {lastSeen} from '../kubernetes/events'
import type {LogLine} from '../kubernetes/log-line'
import {namespaceOf, uidOf} from '../kubernetes/metadata'
import type {KubeEvent, KubeObject} from '../kubernetes/objects'
import {matches, type Query, queryKey} from '../kubernetes/query'
import {EVENT, isKind} from '../kubernetes/resources'
import {shellLine} from '../text/shell'
import {type Evidence, phaseOf} from './phase'
import {type PodHistory, podHistories} from './pod-history'
import {type Progress, progressOf} from './progress/progress'
import {type Rank, ranksOf} from './ranks'
import {type LogRequest, logKey, logRequest, type Snapshot, sourceState} from './snapshot'

/** The resources that hints name and that are in no namespace. */
const CLUSTER_WIDE = /^(nodes?|pv|(priority|runtime|storage)class(es)?|clusterqueues?|resourceflavors?)$/

/** A finding as a rule gives it, with what `assess` needs to rank it and to sum the job up. */
export interface Diagnosis extends Finding {
  /** A clause for the summary: `worker-2 ran out of memory (limit 8Gi)`. */
  headline: string
  /** When the sign began. The finding is held back until its grace time has passed since then. */
  since?: number
  /** It rests on nothing having happened, so before its grace time it is not even a note. */
  fromSilence?: boolean
  /** It was permanent, and is being tried again. The stuck clock neither ends the wait nor starts anew. */
  retrying?: boolean
  /** Puts the headline on the timeline. */
  happenedAt?: number
  /** Warning events that this accounts for, even while it is held back. */
  explains?: (event: KubeEvent) => boolean
  /** Whose fault it is, if the job failed of this. */
  failure?: FailureClass
  /** Its node is to blame, so another attempt does well to avoid it. */
  nodeFault?: 'certain' | 'likely'
  /** It follows from another finding, so it never leads while another of its severity is there. */
  consequence?: boolean
  /** Tells apart the findings of a code that stands for many troubles. */
  reason?: string
}

export type Rule = (situation: Situation) => Diagnosis[]

export function diagnosis(
  code: FindingCode,
  parts: Partial<Diagnosis> & {headline: string; message: string},
): Diagnosis {
  return {...finding(code, parts.message), ...parts}
}

/** Accounts for Warning events that tell nothing new. It is never due, and so never shown. */
export function routine(explains: (event: KubeEvent) => boolean): Diagnosis {
  return diagnosis('warning-event', {headline: '', message: '', since: Number.POSITIVE_INFINITY, explains})
}

/** What rules asked for. Fetch it, and assess again. */
export interface Wants {
  queries: Query[]
  logs: LogRequest[]
  /** The logs that show its progress. A single look reads their ends, and a wait follows them. */
  progress: LogRequest[]
}

/** A snapshot with what every rule needs worked out once. */
export interface Situation extends Evidence {
  now: number
  kind: JobKind
  phase: Phase
  /** What events tell of its pods, those that are gone included, by name. */
  history: Map<string, PodHistory>
  progress: Progress
  eventsAbout(object: KubeObject): KubeEvent[]
  /** Objects beyond the family, or `undefined` until they are fetched, and where they may not be read. */
  lookUp<T extends KubeObject>(query: Query): T[] | undefined
  /** The end of a container's log, or `undefined` likewise. `previous` is the run that `lastState` tells of. */
  logOf(rank: Rank, container?: string, previous?: boolean): LogLine[] | undefined
  /** `trainctl VERB job/NAME -n NAMESPACE ...`, ready to paste. */
  command(verb: string, ...more: string[]): string
  /** The same for a command that takes no job. */
  namespaceCommand(verb: string): string
  /** The same without the namespace. */
  clusterCommand(verb: string, ...more: string[]): string
  /** `kubectl VERB RESOURCE ...` for a hint, with `-n NAMESPACE` where the resource is in one. */
  kubectl(...words: string[]): Command
}

export function situationOf(
  snapshot: Snapshot,
  kind: JobKind,
  now: number,
  connectionFlags: string[],
  wants: Wants,
): Situation {
  const roles = kind.roles(snapshot)
  const admissions = QUEUE_SYSTEMS.flatMap((system) => system.admission(snapshot, kind) ?? [])
  const evidence: Evidence = {
    snapshot,
    status: kind.status(snapshot),
    admission: admissions.find(({state}) => state !== 'admitted') ?? admissions[0],
    roles,
    ranks: ranksOf(snapshot, kind, roles),
  }
  const {name} = snapshot.job.metadata
  const namespace = namespaceOf(snapshot.job)

  const events = eventsBySubject(snapshot)
  return {
    ...evidence,
    now,
    kind,
    phase: phaseOf(evidence),
    progress: progressOf(evidence),
    history: podHistories(snapshot.events),
    eventsAbout: (object) => events.get(uidOf(object)) ?? [],
    lookUp<T extends KubeObject>(asked: Query): T[] | undefined {
      const query = {namespace, ...asked}
      wants.queries.push(query)
      const state = snapshot.sources[queryKey(query)] ?? sourceState(snapshot, query)
      return state === 'complete' ? (snapshot.context.filter((object) => matches(object, query)) as T[]) : undefined
    },
    logOf(rank, container = rank.container, previous = false) {
      const request = logRequest(rank, container, previous)
      if (request && !rank.deleted) wants.logs.push(request)
      return request && snapshot.logs[logKey(request)]
    },
    command: (verb, ...more) =>
      shellLine('trainctl', verb, `${kind.id}/${name}`, '-n', namespace, ...connectionFlags, ...more),
    namespaceCommand: (verb) => shellLine('trainctl', verb, '-n', namespace, ...connectionFlags),
    clusterCommand: (verb, ...more) => shellLine('trainctl', verb, ...connectionFlags, ...more),
    kubectl: (...words) => kubectl(...words, ...(CLUSTER_WIDE.test(words[1] ?? '') ? [] : ['-n', namespace])),
  }
}

/** Oldest first. A pod's Normal events are among the context, where a rule has asked for them. */
function eventsBySubject({events, context}: Snapshot): Map<string | undefined, KubeEvent[]> {
  const gathered = new Set(events.map(uidOf))
  const asked = context.filter((object) => isKind(object, EVENT) && !gathered.has(uidOf(object))) as KubeEvent[]
  const all = asked.length > 0 ? [...events, ...asked].sort((a, b) => lastSeen(a) - lastSeen(b)) : events
  return groupBy(all, (event) => event.involvedObject?.uid)
}
