import {type FindingCode, isError, type Severity} from '../../contract/findings'
import type {Hint} from '../../contract/hints'
import type {FieldPath, KubeObject, PodTemplate, Volume} from '../../kube/api/objects'
import type {GroupKind} from '../../kube/api/resources'
import type {Adapter, JobKind} from '../job-kind'

/** A fault at one field of a manifest, whether an offline rule or the server found it. It becomes a finding once it is located. */
export interface Problem {
  path: FieldPath
  message: string
  hint?: Hint
  details?: string[]
  /** The role that the message names. Roles that share a line of the manifest share one finding. */
  role?: string
  /** `invalid-manifest` unless given. */
  code?: FindingCode
  /** `error` unless given. */
  severity?: Severity
  /**
   * What is left of it when the server accepts the object after all. `drop`: the rule is a copy of the server's own.
   * `warn`: only some releases of the operator have it, and this cluster's may not.
   */
  ifAccepted?: 'drop' | 'warn'
  /** The controller does not refuse it: the job starts, and cannot work. */
  isUnchecked?: boolean
  /** Where the fault is written, if not in the job. `path` then only leads to the job's reference to that. */
  origin?: string
  /** Other code tells an unknown field from the rest by this. */
  reason?: 'unknown-field'
  /** The webhook or policy that refused it, where that was not the server's own validation. */
  denier?: string
  /** The server answered in free text, so `path` is a guess and the text may cover several faults. */
  isVague?: boolean
}

export type Problems = Iterable<Problem>

/** The pods of one role, as near as can be told to how the controller will make them. */
export interface PlannedPod {
  role: string
  /** The template includes the volumes and the restart policy that the controller adds. */
  template: PodTemplate
  /** Some of the labels that the controller adds, for policies that go by them. */
  labels?: Record<string, string>
  /** Where a field of the template is set in the job. */
  place(path: FieldPath): FieldPath
  /** Where the template is written, if not in the job. */
  origin?: string
  containerIndex: number
  /** How many are made side by side, and how few of them the job can do with. */
  replicas: number
  least: number
  /** They end before others start, as a download does. */
  runsAlone?: boolean
  /** They need not run together: fewer at a time only makes the job slower. */
  independent?: boolean
  /** They serve the others, and the job does not wait for them to end. */
  serves?: boolean
  /** Training processes in each, where the job's spec says. */
  processes?: number
  /** The controller mounts a large /dev/shm itself. */
  bringsSharedMemory?: boolean
}

/** An object that a job names outside its pods. */
export interface Need extends GroupKind {
  name: string
  path: FieldPath
  /** The job can wait for it to appear. */
  mayComeLater?: boolean
  isClusterWide?: boolean
  /** What its absence is: `missing-reference` unless given. */
  code?: FindingCode
  /** How kubectl takes the kind, where its name alone could mean another group's. */
  spelling?: string
}

/**
 * The fields that are held to the rules of their generated schema, each by the last names of its path. A schema
 * has more rules, but a webhook fills in some required fields, and a newer release may allow more values.
 */
export interface SchemaRules extends Pick<Problem, 'ifAccepted'> {
  /** Their enum, their minimum or their most items. */
  values: string[]
  /** They must be there, and this is the hint where one is not. */
  required?: Record<string, Hint>
}

/**
 * One operator's rules. Pure. The job has passed `conform`, so a field is absent or of the right type.
 * `runtime` is the object that `runtimeOf` names, where it is known.
 */
export interface KindChecks<Job extends KubeObject = KubeObject> {
  schemaRules?: SchemaRules
  /** The rules that no schema holds, such as those of the operator's webhook. */
  problems(job: Job, kind: JobKind, runtime?: KubeObject): Problems
  pods(job: Job, kind: JobKind, runtime?: KubeObject): PlannedPod[]
  /** The object that holds its pod templates, for a kind that has none of its own. */
  runtimeOf?(job: Job): Need | undefined
  /** Where it holds whole objects, whose form is checked as that of their own kind. */
  wrapped?(job: Job): {path: FieldPath; kind: JobKind | undefined}[]
  /** Where it sets resources outside any pod template. */
  resourcePaths?: FieldPath[]
  needs?(job: Job): Need[]
  /** What the controller makes that pods may name, besides the kind's `dependents`. */
  makes?(job: Job, runtime?: KubeObject): {kind: string; name: string}[]
  /** Whether a volume claim will go with the job that the manifest alone does not name, as `ownedClaims` does. */
  losesClaims?(job: Job, runtime?: KubeObject): boolean
  /** The fewest pods, of any roles, that start together. */
  gangSize?(job: Job): number
  /** The Volcano queue that it names. With `mayComeLater`, only an operator that is set up for gangs reads it. */
  gangQueue?(job: Job): Need | undefined
  /** What Kueue's webhook asks of this kind, besides what it asks of all. */
  queuedProblems?(job: Job): Problems
  /** Matches the names of the operator's webhooks, whose rules `problems` repeats in clearer words. */
  webhooks?: RegExp
}

export function error(path: FieldPath, message: string, hint: Hint, more?: Partial<Problem>): Problem {
  return {path, message, hint, ...more}
}

export function warning(path: FieldPath, message: string, hint: Hint, more?: Partial<Problem>): Problem {
  return {path, message, hint, severity: 'warning', ...more}
}

export function withAll(problems: Problems, more: Partial<Problem>): Problem[] {
  return [...problems].map((problem) => (isError(problem) ? {...more, ...problem} : problem))
}

/** Rules that the operator has had only since a release. Nothing tells which release runs, so they are warnings. */
export function since(release: string, problems: Problems): Problem[] {
  return [...problems].map((problem) => ({
    ...problem,
    severity: 'warning',
    message: `${problem.message} ${release} and later refuse the job for this.`,
  }))
}

/** The pods of a kind whose templates go to the API server much as they are written. */
export function writtenPods(job: KubeObject, kind: Adapter): PlannedPod[] {
  return kind.templates(job).map(({role, path, template, containerIndex, replicas}) => ({
    role,
    template,
    containerIndex,
    replicas: Math.max(0, replicas),
    least: Math.max(0, replicas),
    place: (inside) => [...path, ...inside],
  }))
}

export function withSpec(pod: PlannedPod, fields: Partial<NonNullable<PodTemplate['spec']>>): PlannedPod {
  return {...pod, template: {...pod.template, spec: {containers: [], ...pod.template.spec, ...fields}}}
}

/** The added volumes go last, so that the written ones keep their places. */
export function withVolumes(pod: PlannedPod, ...added: Volume[]): PlannedPod {
  const written = pod.template.spec?.volumes ?? []
  const fresh = added.filter(({name}) => !written.some((volume) => volume.name === name))
  return fresh.length > 0 ? withSpec(pod, {volumes: [...written, ...fresh]}) : pod
}
