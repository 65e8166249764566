import type {Finding} from '../../contract/findings'
import type {KubeObject} from '../../kubernetes/objects'
import type {Query} from '../../kubernetes/query'
import type {Family, JobKind} from '../job-kind'

export interface Admission {
  /** `paused`: a person took it out of the queue. `deactivated`: the queue or a policy did. */
  state: 'waiting' | 'admitted' | 'paused' | 'deactivated'
  queue: string
  /** When it entered that state. */
  since?: string
}

/** Something that stands between a job and its pods, and lets it start. Pure, like a kind. */
export interface QueueSystem {
  /** Finds the objects that hold the job's place. They are owned by it, so they turn up among its parts. */
  queries(family: Family, kind: JobKind): Query[]
  /** `undefined` for a job that this system does not manage. */
  admission(family: Family, kind: JobKind): Admission | undefined
  /** Undoes, in a copy of the live job, what admission wrote into it. Returns what the user should know. */
  restore(copy: KubeObject, family: Family, kind: JobKind): Finding[]
  /** Finds what a predecessor of this manifest may have left in the queue. */
  predecessorQueries(manifest: KubeObject, kind: JobKind): Query[]
}
