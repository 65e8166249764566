import {groupBy} from '../base/groups'
import type {ClusterUse} from '../capacity/use'
import {bySeverity, type Finding, type FindingCode, finding} from '../contract/findings'
import {type Command, kubectl} from '../contract/hints'
import type {FailureClass, Phase} from '../contract/result'
import type {JobKind} from '../kinds/job-kind'
import {lastSeen} from '../kube/api/events'
import type {LogLine} from '../kube/api/log-line'
import {namespaceOf, uidOf} from '../kube/api/metadata'
import type {KubeEvent, KubeObject} from '../kube/api/objects'
import {matches, type Query, queryKey} from '../kube/api/query'
import {EVENT, isKind} from '../kube/api/resources'
import {QUEUE_SYSTEMS} from '../queues/registry'
import {type LogRequest, logAtHand, logRequest, type Snapshot, sourceState} from '../snapshot/snapshot'
import {type Evidence, phaseOf} from './phase'
import {type PodFacts, podFactsIn} from './pod-facts'
import {type Progress, progressOf} from './progress/progress'
import {type Rank, ranksOf} from './ranks'
import type {Disproof} from './success/disproof'

/** The resources that hints name and that are in no namespace. */
const CLUSTER_WIDE = /^(nodes?|pv|(priority|runtime|storage)class(es)?|clusterqueues?|resource(flavor|slice)s?)$/

/** A finding as a rule gives it, with what `assess` needs to rank it and to sum the job up. */
export interface Diagnosis extends Finding {
  /** A clause for the summary: `worker-2 ran out of memory (limit 8Gi)`. */
  headline: string
  /** When the sign began. The finding is held back until its grace time has passed since then. */
  since?: number
  /** It rests on nothing having happened, so before its grace time it is not even a note. */
  fromSilence?: boolean
  /** A component that should have acted by now has not. */
  isOverdue?: boolean
  /** Sentences that follow the message only while the job can still succeed. */
  hope?: string
  /** It was permanent, and is being tried again. The stuck clock neither ends the wait nor starts anew. */
  retrying?: boolean
  /** Puts the headline on the timeline. */
  happenedAt?: number
  /** Warnings that raise no alarm beside this, even while it is held back. They are still shown, unless it quotes them. */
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

/** What a rule knows of a diagnosis so far: its headline, the `Known` fields, and any of the others. */
export type DiagnosisParts<Known extends keyof Diagnosis = never> = Partial<Diagnosis> &
  Pick<Diagnosis, 'headline' | Known>

export function diagnosis(code: FindingCode, parts: DiagnosisParts<'message'>): Diagnosis {
  return {...finding(code, parts.message), ...parts}
}

export function toFinding({
  headline,
  since,
  fromSilence,
  isOverdue,
  retrying,
  happenedAt,
  explains,
  failure,
  nodeFault,
  consequence,
  reason,
  ...finding
}: Diagnosis): Finding {
  return finding
}

/** Of two findings that are as severe, a cause comes before a consequence. */
export function byWeight(a: Diagnosis, b: Diagnosis): number {
  return bySeverity(a, b) || Number(a.consequence ?? false) - Number(b.consequence ?? false)
}

/** What rules asked for. Fetch it, and assess again. */
export interface Wants {
  queries: Query[]
  logs: LogRequest[]
  /** The logs that show its progress. A single look reads their ends, and a wait follows them. */
  progress: LogRequest[]
  /** The logs that could disprove a success. They get a second at most. */
  verdictLogs: LogRequest[]
  /** It takes every pod of the cluster, so only a single look reads it. */
  clusterUse?: boolean
}

/** A snapshot with what every rule needs worked out once. */
export interface Situation extends Evidence {
  now: number
  kind: JobKind
  phase: Phase
  /** Set where the phase is Failed although the controller calls the job a success. */
  disproof?: Disproof
  /** What events tell of its pods, those that are gone included, by name. */
  podFacts: Map<string, PodFacts>
  progress: Progress
  eventsAbout(object: KubeObject): KubeEvent[]
  /** Objects beyond the family, or `undefined` until they are fetched, and where they may not be read. */
  lookUp<T extends KubeObject>(query: Query): T[] | undefined
  /** What runs on every node, or `undefined` likewise. */
  clusterUse(): ClusterUse | undefined
  /** The end of a container's log, or `undefined` likewise. `previous` is the instance that `lastState` tells of. */
  logOf(rank: Rank, container?: string, previous?: boolean): LogLine[] | undefined
  /** `trainctl VERB job/NAME -n NAMESPACE ...`, ready to paste. */
  command(verb: string, ...more: string[]): Command
  /** The same for a command that takes no job. */
  namespaceCommand(verb: string): Command
  /** The same without the namespace. */
  clusterCommand(verb: string, ...more: string[]): Command
  /** `kubectl VERB RESOURCE ...` for a hint, with `-n NAMESPACE` where the resource is in one. */
  kubectl(...words: string[]): Command
}

export function situationOf(snapshot: Snapshot, kind: JobKind, now: number, wants: Wants): Situation {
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
    phase: phaseOf(evidence, kind),
    progress: progressOf(evidence),
    podFacts: podFactsIn(snapshot.events),
    eventsAbout: (object) => events.get(uidOf(object)) ?? [],
    lookUp<T extends KubeObject>(asked: Query): T[] | undefined {
      const query = {namespace, ...asked}
      wants.queries.push(query)
      const state = snapshot.sources[queryKey(query)] ?? sourceState(snapshot, query)
      return state === 'complete' ? (snapshot.context.filter((object) => matches(object, query)) as T[]) : undefined
    },
    clusterUse() {
      wants.clusterUse = true
      return snapshot.clusterUse
    },
    logOf(rank, container = rank.container, previous = false) {
      const request = logRequest(rank, container, previous)
      if (request && !rank.deleted) wants.logs.push(request)
      return logAtHand(snapshot, request)
    },
    command: (verb, ...more) => ({verb, job: snapshot.reader?.whole ?? `${kind.id}/${name}`, namespace, more}),
    namespaceCommand: (verb) => ({verb, namespace}),
    clusterCommand: (verb, ...more) => ({verb, more}),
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
