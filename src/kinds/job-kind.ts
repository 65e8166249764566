import type {Condition, FieldPath, KubeObject, Pod, PodTemplate} from '../kubernetes/objects'
import type {Query} from '../kubernetes/query'
import type {GroupKind} from '../kubernetes/resources'

/** A job and what it owns, all the way down, by UID. */
export interface Family<Job extends KubeObject = KubeObject> {
  job: Job
  /** Everything owned that is not a pod: Jobs, a JobSet, a RayCluster, a Workload, a PodGroup. */
  parts: KubeObject[]
  pods: Pod[]
}

/** What the job's controller says of it, in the same words for every kind. */
export interface ControllerStatus {
  /** `untouched`: nothing written yet. `refused`: found invalid after creation. */
  state: 'untouched' | 'active' | 'restarting' | 'suspended' | 'succeeded' | 'failed' | 'refused'
  reason?: string
  message?: string
  /** When it entered that state. */
  since?: string
  conditions: Condition[]
  /** The status says that pods run. Believed only where the pods themselves cannot be read. */
  claimsRunning: boolean
  /** The status counts pods, in whatever phase. */
  claimsPods: boolean
  /** Why the job is not running although its pods may be, such as a driver that has not started. */
  notRunningBecause?: string
  /** Further failures that the job survives; `Infinity` with no limit. */
  retriesLeft: number
  /** The deadline that it failed by, in seconds. */
  missedDeadline?: number
  /** The cluster deletes the job by itself once it has ended. */
  expires: boolean
  /** Another controller, or another cluster, runs it. No local pods are expected. */
  managedBy?: string
}

export interface Role {
  name: string
  /** Pods that it needs over the whole run. */
  wanted: number
  /** Pods that run side by side at the start. */
  atOnce: number
  /** Unfinished pods that must have started for the job to be Running now. 0 while it waits on another role. */
  neededNow: number
  /** It serves the others and never ends by itself: `sshd` workers, parameter servers, Ray nodes. */
  helper: boolean
}

export interface Position {
  role: string
  /** Tells the pod from the rest of its role: `2`, or `1-0` for pod 0 of Job 1. Absent if there is nothing to go by. */
  index?: string
  /** The container that trains. */
  container: string
  /** The rank that people mean when they name none. */
  leader: boolean
}

export interface RoleTemplate {
  role: string
  /** Where the pod template is in the job. */
  path: FieldPath
  template: PodTemplate
  /** Which of its containers trains. */
  containerIndex: number
  /** Pods made from it that exist side by side. */
  replicas: number
}

/** An object with a fixed name that a job's controller makes, and that a successor would trip over. */
export interface Dependent extends GroupKind {
  name: string
}

/** All that trainctl knows about one kind of job. Pure: it returns queries and objects, and never calls the cluster. */
export interface JobKind<Job extends KubeObject = KubeObject> extends GroupKind {
  /** How trainctl writes the kind in `KIND/NAME`. */
  id: string
  /** The API versions that this adapter understands. */
  versions: string[]
  plural: string
  shortNames: string[]
  /** What to install where the cluster lacks the kind. */
  operator: string
  /** The controller writes a Running condition, so its absence is worth a word. */
  reportsRunning: boolean
  /** The controller may refuse a job that the API server accepted. */
  validatesAfterCreation: boolean
  /** `Background` for a controller that remakes its children while their owner is being deleted. */
  propagation: 'Foreground' | 'Background'

  status(family: Family<Job>): ControllerStatus
  roles(family: Family<Job>): Role[]
  position(pod: Pod, family: Family<Job>): Position
  /** Reads a manifest that may be of any shape, as well as a live job. */
  templates(job: Job): RoleTemplate[]

  /** Finds the job's pods and parts. Asked again as parts turn up. */
  familyQueries(job: Job, parts: KubeObject[]): Query[]
  /** Finds the pods of any job of this name, past or present, and the objects between them and the job. */
  nameQueries(name: string): Query[]
  /** The kinds between the job and its pods. */
  partKinds: GroupKind[]
  /** Whether a pod was made for some job of this name. */
  bearsName(pod: Pod, name: string): boolean
  dependents(job: Job): Dependent[]
  /** Volume claims that go when the job goes. */
  ownedClaims(job: Job): string[]

  /** Removes, from a copy of a live job, what the cluster wrote into it and a new job must not have. */
  strip(copy: Job): void
}
