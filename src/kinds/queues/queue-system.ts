import type {Finding} from '../../contract/findings'
import type {KubeEvent, KubeObject} from '../../kubernetes/objects'
import type {Query} from '../../kubernetes/query'
import type {Family, JobKind} from '../job-kind'

export interface Admission {
  /** `paused`: a person took it out of the queue. `deactivated`: the queue or a policy did. */
  state: 'waiting' | 'admitted' | 'paused' | 'deactivated'
  queue: string
  /** When it entered that state. */
  since?: string
}

/** A family, with whatever else of a snapshot the caller has. */
export interface Surroundings extends Family {
  /** Oldest first. */
  events?: KubeEvent[]
  context?: KubeObject[]
  /** How complete each kind is, by `groupKindKey`. */
  sources?: Record<string, string>
  /** The kinds that the cluster is known not to have, by `groupKindKey`. */
  unserved?: string[]
}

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
}
