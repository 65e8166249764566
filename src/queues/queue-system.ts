import type {QueueReport} from '../contract/capacity'
import type {Finding} from '../contract/findings'
import type {KindChecks, Need, PlannedPod, Problem} from '../kinds/checks/kind-checks'
import type {Switch} from '../kinds/controls'
import type {Family, JobKind} from '../kinds/job-kind'
import type {KubeEvent, KubeObject} from '../kube/api/objects'
import type {Query} from '../kube/api/query'
import type {GroupKind} from '../kube/api/resources'

export interface Admission {
  /** `paused`: a person took it out of the queue. `deactivated`: the queue or a policy did. */
  state: 'waiting' | 'admitted' | 'paused' | 'deactivated'
  queue: string
  /** When it entered that state. */
  since?: string
}

/** A family, with whatever else of a snapshot the caller has. */
export interface Surroundings extends Family {
  context?: KubeObject[]
  /** How complete each kind is, by `groupKindKey`. */
  sources?: Record<string, string>
  /** The kinds that the cluster is known not to have, by `groupKindKey`. */
  unserved?: string[]
}

/** The right that a switch needs, and that the user evidently lacks. */
export interface MissingRight {
  missingRight: string
}

/** A job that is not yet created, with its kind's rules and the pods that it would have. */
export interface Candidate {
  job: KubeObject
  checks: KindChecks
  pods: PlannedPod[]
}

/** What has been read of the cluster. `undefined` is not known: it is then read if it can be, and the check runs again. */
export interface Known {
  /** `unserved`: the cluster has no such kind. */
  find<T extends KubeObject>(kind: GroupKind, name: string): T | 'absent' | 'unserved' | undefined
  /** Those of the namespace, for a kind that has one. */
  list<T extends KubeObject>(kind: GroupKind): T[] | undefined
}

/** An object that is `absent` is put into words by the caller, like any other that a job names. */
export type QueueProblems = Iterable<Problem | {absent: Need}>

/** Something that stands between a job and its pods, and lets it start. Pure, like a kind. */
export interface QueueSystem {
  /** Finds the objects that hold the job's place. They are owned by it, so they turn up among its parts. */
  queries(family: Surroundings, kind: JobKind): Query[]
  /** `undefined` for a job that this system does not manage. */
  admission(family: Surroundings, kind: JobKind): Admission | undefined
  /** Undoes, in a copy of the live job, what admission wrote into it. Returns what the user should know. */
  restore(copy: KubeObject, family: Surroundings, kind: JobKind): Finding[]
  /** Finds what a predecessor of this manifest may have left in the queue. */
  predecessorQueries(manifest: KubeObject, kind: JobKind): Query[]
  /** Whether an event is this system's own word on admission, and so says nothing of the job's controller. */
  isAboutAdmission?(event: KubeEvent): boolean
  /** How a job is suspended or resumed, where this system has taken that over from the job's own controller. */
  switchTo?(state: 'suspended' | 'resumed', family: Surroundings, kind: JobKind): Switch | MissingRight | undefined

  /** What it would refuse in a manifest, as far as can be told with no cluster. */
  problems?(candidate: Candidate): Problem[]
  /** Matches the names of its webhooks, whose rules `problems` repeats in clearer words. */
  webhooks?: RegExp
  /** Whether the job's queue exists, is open, and could ever admit it. */
  clusterProblems(candidate: Candidate, known: Known): QueueProblems
  /** The queues that the namespace can use, with a row for each resource. */
  queues(known: Known): QueueReport[]
  /** The name of the queue that a manifest would wait in. */
  queueOf(candidate: Candidate): string | undefined
  /** Puts a batch Job, in place, in the queue that another job names, if that is one of this system's. */
  queueLike?(job: KubeObject, other: KubeObject): void
  /** The value of `managedBy` under which it sends a job to another cluster. */
  dispatcher?: string
  /** Whether admission may give the job's pods tolerations that the manifest lacks. */
  mayAddTolerations?(manifest: KubeObject): boolean
}
