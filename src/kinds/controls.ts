import {literal} from '../kube/api/expansion'
import {isRecord, mapAt} from '../kube/api/fields'
import type {FieldPath, KubeObject} from '../kube/api/objects'
import {VOLCANO_QUEUE_LABEL} from '../queues/gangs/api'
import {QUEUE_LABEL} from '../queues/kueue/api'
import {prefixesOf} from './command-prefix'
import type {Explanation, Family, JobKind, RoleTemplate} from './job-kind'
import {trainingContainers} from './training-container'

/** Why a job cannot be changed as asked, and what to do instead. */
export type WhyNot = Omit<Explanation, 'headline'>

/** One write that suspends or resumes a job, or why there must be none. */
export type Switch = {patch: KubeObject; path: FieldPath; value: boolean} | {create: KubeObject} | {whyNot: WhyNot}

export interface RoleSize {
  role: string
  pods: number | undefined
  path: FieldPath
}

interface MountPoint {
  podSpec: FieldPath
  container: number
  /** For a job that takes one command for its pods, and no init container or working folder: where, and what it is now. */
  soleCommand?: {path: FieldPath; words: string[]}
}

/** How a job of one kind is changed. Edits are in place, on a manifest; a switch is returned as data. */
export interface Controls {
  /** The roles that `resize` takes. */
  roles(job: KubeObject, kind: JobKind): string[]
  /** Gives a role that many pods side by side. Returns why not, if it cannot. */
  resize(job: KubeObject, role: string, pods: number, kind: JobKind): string | undefined
  /** How many pods each role has, and where it is written. No count where the job leaves that to another object. */
  sizes(job: KubeObject, kind: JobKind): RoleSize[]
  /** What stands between the job's name and the index in its pods' host names: `-worker` for `bert-worker-0`. */
  hostInfixes(job: KubeObject, kind: JobKind): string[]
  enqueue(job: KubeObject, queue: string): void
  /** Changes what else must follow the job's name. The job still has its old one. */
  rename?(job: KubeObject, name: string): void
  /** Where `image` and `env` of each role's training containers are. */
  trainers(job: KubeObject, kind: JobKind): FieldPath[]
  /** Where each role's pod spec is, with the container in it that trains. May add a place to the job to have one. */
  mountPoints(job: KubeObject, kind: JobKind, runtime?: KubeObject): MountPoint[]
  /** The field that those are under, where only later releases of the operator have it. */
  mountField?: {path: FieldPath; since: string}
  /** Has the job run another command. Returns whether it has a place for one. */
  setCommand(job: KubeObject, words: string[], kind: JobKind): boolean
  /** Has the cluster end the job after that long, with no client running. Returns why not, if nothing would. */
  limitTime(job: KubeObject, seconds: number, kind: JobKind): WhyNot | undefined
  switchTo(state: 'suspended' | 'resumed', family: Family): Switch
  /** A suspend deletes all that the job owns, and not only its pods. */
  suspendDeletesAll?: boolean
  /** The role to enter with `exec` and `port-forward`, where that is not the leader's. */
  execRole?: string
}

/** What holds for a kind with pod templates of its own, a `spec.suspend`, and Kueue for a queue. */
export const USUAL_CONTROLS: Omit<Controls, 'resize'> = {
  roles: (job, kind) => kind.templates(job).map(({role}) => role),
  sizes: (job, kind) => kind.templates(job).map(({role, replicas, path}) => ({role, pods: replicas, path})),
  hostInfixes: (job, kind) => kind.templates(job).map(({role}) => `-${role}`),
  enqueue(job, queue) {
    const labels = mapAt(job, ['metadata', 'labels'])
    labels[VOLCANO_QUEUE_LABEL in labels && !(QUEUE_LABEL in labels) ? VOLCANO_QUEUE_LABEL : QUEUE_LABEL] = queue
  },
  trainers: (job, kind) =>
    kind
      .templates(job)
      .flatMap((role) => trainingContainers(role).map((place) => [...role.path, 'spec', 'containers', place])),
  mountPoints: (job, kind) =>
    kind
      .templates(job)
      .flatMap((role) => trainingContainers(role).map((container) => ({podSpec: [...role.path, 'spec'], container}))),
  setCommand(job, words, kind) {
    const roles = commandRoles(job, kind)
    for (const {path, containerIndex} of roles)
      replaceCommand(mapAt(job, [...path, 'spec', 'containers', containerIndex]), words)
    return roles.length > 0
  },
  // A deadline on the pods alone is no safe guess, since a controller may replace them without end.
  limitTime: (job) => ({
    message: `trainctl knows of no deadline that ends a ${job.kind}`,
    hint: 'If the kind has one, give it with --set. Otherwise use --timeout with --cleanup on-abort, which needs a running command.',
  }),
  switchTo: (state, {job}) => ({patch: job, path: ['spec', 'suspend'], value: state === 'suspended'}),
}

/** The roles that run the user's program: a launcher alone, or else all but ssh servers and steps that come before. */
function commandRoles(job: KubeObject, kind: JobKind): RoleTemplate[] {
  const all = kind
    .templates(job)
    .filter(({template, containerIndex}) => isRecord(template.spec?.containers?.[containerIndex]))
  const earlier = kind.roles({job, parts: [], pods: []}).flatMap(({after = []}) => after)
  const servesSsh = ({template, containerIndex}: RoleTemplate): boolean => {
    const {command, args} = template.spec?.containers[containerIndex] ?? {}
    return /sshd/.test(`${command} ${args}`) && !/mpirun|mpiexec|horovodrun|deepspeed/.test(`${command} ${args}`)
  }
  const choices = [
    all.filter(({role}) => /launcher|mpimaster/.test(role)),
    all.filter((each) => !servesSsh(each) && !earlier.includes(each.role)),
  ]
  return choices.find(({length}) => length > 0) ?? all
}

export function replaceCommand(container: Record<string, unknown>, words: string[]): void {
  container.command = [...prefixesOf(Array.isArray(container.command) ? container.command : []), ...words.map(literal)]
  delete container.args
}

/** `limitTime` for a kind that spells its deadline as a Job does. */
export function setDeadline(job: KubeObject, seconds: number): undefined {
  mapAt(job, ['spec']).activeDeadlineSeconds = seconds
}

/** The kubelet counts each pod's time from when it takes the pod, so no wait for a queue or a node counts. */
export function setPodDeadlines(job: KubeObject, seconds: number, kind: JobKind): void {
  for (const {path} of kind.templates(job)) mapAt(job, [...path, 'spec']).activeDeadlineSeconds = seconds
}

/** The map that holds a role's pod template, and with it the role's counts. */
export function roleSpecOf(job: KubeObject, role: string, kind: JobKind): Record<string, unknown> {
  return mapAt(
    job,
    kind
      .templates(job)
      .find((each) => each.role === role)
      ?.path.slice(0, -1) ?? ['spec'],
  )
}

/** Moves a range's ends as far as it takes to hold a count. A range of one value follows the count. */
export function stretchRange(spec: Record<string, unknown>, count: number): void {
  const {minReplicas: least, maxReplicas: most} = spec
  if (typeof least === 'number' && (least > count || least === (most ?? least))) spec.minReplicas = count
  if (typeof most === 'number' && (most < count || most === (least ?? most))) spec.maxReplicas = count
}
