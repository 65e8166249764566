import {listOf, quoted} from '../../base/phrases'
import {nearest} from '../../base/suggestions'
import {isError} from '../../contract/findings'
import {
  error,
  type KindChecks,
  type PlannedPod,
  type Problem,
  type Problems,
  warning,
  withAll,
} from '../../kinds/checks/kind-checks'
import {validLabels} from '../../kinds/checks/names'
import {noPodProblems} from '../../kinds/checks/no-pods'
import type {JobKind} from '../../kinds/job-kind'
import type {Kinds} from '../../kinds/kinds'
import {valueAt} from '../../kube/api/fields'
import {type Container, type FieldPath, groupOf, type KubeObject, versionOf} from '../../kube/api/objects'
import {isKind, SECRET} from '../../kube/api/resources'
import {isWithin, setAt} from '../../manifest/field-path'
import {MAX_PROBLEMS} from '../../manifest/limits'
import {conform} from '../../manifest/schema/conform'
import {badBase64, unknownField} from '../../manifest/schema/field-problems'
import {rootSchema} from '../../manifest/schema/known-schemas'
import {guessField} from '../../manifest/schema/suggest-field'
import {QUEUE_SYSTEMS} from '../../queues/registry'
import {nameProblems} from './object-name'
import {placeholderProblems} from './placeholders'
import {podProblems} from './pod-rules'
import {resourceProblems, unitProblems} from './resources'
import {schemaProblems} from './schema-problems'

export interface SourcedProblem extends Problem {
  /** Whose rule it breaks. A pod's problems name the pod. */
  source: 'form' | 'operator' | 'queue' | PlannedPod
}

/** What can be told of one object with no cluster. */
export interface Review {
  /** Without the fields that are unknown or of the wrong type. */
  object: KubeObject
  problems: SourcedProblem[]
  /** Fields that a problem accounts for, although it lies elsewhere: the one that a misspelt field stands for. */
  accounted: FieldPath[]
  pods: PlannedPod[]
  runtime?: KubeObject
}

/** Servers before Kubernetes 1.25 have this field. */
const FORMER_METADATA = 'clusterName'

/** The form of an object that a user wrote, who may also have made a slip in its kind or its version. */
export function reviewManifest(kinds: Kinds, original: KubeObject, kind?: JobKind): Review {
  const form = reviewForm(original, kind)
  const ofWrapped = (kind?.checks.wrapped?.(form.object) ?? []).flatMap(({path}) =>
    inWrapper(path, typeProblems(kinds, valueAt(form.object, path) as KubeObject)),
  )
  const slips = from('form', [...typeProblems(kinds, original), ...ofWrapped])
  // A job's name is judged with its operator's rules, which say more.
  const names = kind ? [] : from('form', nameProblems(form.object))
  return {...form, problems: firstAtEachPath([...slips, ...form.problems, ...names])}
}

/** The server does not look inside a wrapper, so its acceptance withdraws nothing. */
function inWrapper<P extends Problem>(path: FieldPath, problems: Iterable<P>): P[] {
  return [...problems].map((each) => ({...each, ifAccepted: undefined, path: [...path, ...each.path]}))
}

/** The rules for any object: types, spelling, labels and unfilled variables. */
export function reviewForm(original: KubeObject, kind?: JobKind): Review {
  const outer = reviewOwnForm(original, kind)
  const wrapped = kind?.checks.wrapped?.(outer.object) ?? []
  const review = wrapped.length > 0 ? {...outer, object: structuredClone(outer.object)} : outer
  for (const {path, kind: innerKind} of wrapped) {
    const inner = reviewOwnForm(valueAt(review.object, path) as KubeObject, innerKind, true)
    setAt(review.object, path, inner.object)
    review.problems.push(...inWrapper(path, inner.problems))
    review.accounted.push(...inner.accounted.map((inside) => [...path, ...inside]))
  }
  return {...review, problems: firstAtEachPath(review.problems)}
}

function reviewOwnForm(original: KubeObject, kind?: JobKind, isWrapped = false): Review {
  const templates = kind?.declaration?.roles && kind.templates(original).map(({path}) => path)
  const {object, mistyped, unknown} = conform(original, kind && nearestVersion(original, kind), templates || [])
  const guesses = unknown.slice(0, MAX_PROBLEMS).map((path) => ({path, ...guessField(original, path)}))
  const isListed = kind !== undefined || rootSchema(original.apiVersion, original.kind) !== undefined
  // A newer API may have a field that trainctl does not know, but hardly one that is a slip away from another.
  const misplaced = guesses.flatMap(({path, as}): Problem[] => {
    // Metadata does not grow. An unlisted kind may be another tool's file, which no server will see.
    const isInMetadata = isListed && path.at(-2) === 'metadata' && path.at(-1) !== FORMER_METADATA
    if (as === 'unknown' && !isInMetadata) return []
    const problem = unknownField(original, path)
    const isRefused = as === 'misspelt' || (isInMetadata && path.length === 2 && !isWrapped)
    return [isRefused ? {...problem, ifAccepted: 'warn'} : {...problem, severity: 'warning', ifAccepted: 'drop'}]
  })
  const problems = firstAtEachPath([
    ...mistyped,
    ...misplaced,
    ...placeholderProblems(isListed ? object : {...object, spec: undefined}),
    ...withAll(validLabels(object, ['metadata', 'labels']), {ifAccepted: 'drop'}),
    ...(isKind(object, SECRET) ? badBase64(object) : []),
  ])
  return {
    object,
    problems: from('form', problems),
    accounted: guesses.flatMap(({path, meant}) => (meant ? [path.with(-1, meant)] : [])),
    pods: [],
  }
}

/** All the offline rules for a job whose form has been reviewed. */
export function reviewJob(form: Review, kind: JobKind, givenRuntime?: KubeObject): Review {
  const {object} = form
  const {checks} = kind
  const runtime = givenRuntime && conform(givenRuntime).object
  const pods = checks.pods(object, kind, runtime)
  const ruled = [
    ...from('operator', valueProblems(object, kind)),
    ...from('operator', checks.problems(object, kind, runtime)),
    ...from('operator', noPodProblems(object, pods)),
    ...QUEUE_SYSTEMS.flatMap((system) => from('queue', system.problems?.({job: object, checks, pods}) ?? [])),
    ...pods.flatMap((pod) =>
      from(
        pod,
        podProblems(pod).map((problem) => placed(pod, problem)),
      ),
    ),
    ...(pods.length === 0 ? from('form', looseResourceProblems(object, checks)) : []),
  ]
  const names = from('form', ownAndWrappedNames(object, kind))
  ruled.push(...names.filter(({path}) => !ruled.some((other) => isError(other) && isWithin(other.path, path))))
  const explained = [...form.problems.filter(isError).map(({path}) => path), ...form.accounted]
  const fresh = ruled.filter(({path}) => !explained.some((other) => isWithin(path, other)))
  return {...form, problems: [...form.problems, ...firstAtEachPath(fresh).slice(0, MAX_PROBLEMS)], pods, runtime}
}

function* ownAndWrappedNames(job: KubeObject, {checks}: JobKind): Iterable<Problem> {
  yield* nameProblems(job)
  for (const {path} of checks.wrapped?.(job) ?? [])
    yield* inWrapper(path, nameProblems(valueAt(job, path) as KubeObject))
}

/** What breaks the schema's rules, in the job and in each job that it wraps. */
function* valueProblems(job: KubeObject, kind: JobKind): Iterable<Problem> {
  const {schemaRules, wrapped} = kind.checks
  if (schemaRules) yield* schemaProblems(job, rootSchema(nearestVersion(job, kind), job.kind), schemaRules)
  for (const {path, kind: innerKind} of wrapped?.(job) ?? [])
    if (innerKind) yield* inWrapper(path, valueProblems(valueAt(job, path) as KubeObject, innerKind))
}

/** Moves a problem from a pod's template to the job's own field. */
export function placed<P extends Problem>({place, origin}: PlannedPod, problem: P): P {
  const path = place(problem.path)
  const isElsewhere = origin !== undefined && isWithin(place([]), path)
  return isElsewhere ? {...problem, path, origin, message: `In ${origin}: ${problem.message}`} : {...problem, path}
}

/** A version that trainctl does not list is held against the kind's own, so that the rules meet no odd shape. */
function nearestVersion({apiVersion}: KubeObject, {group, versions}: JobKind): string {
  return versions.includes(versionOf(apiVersion)) ? apiVersion : `${group}/${versions[0]}`
}

function* looseResourceProblems(job: KubeObject, {resourcePaths = []}: KindChecks): Iterable<Problem> {
  for (const path of resourcePaths) {
    const resources = valueAt(job, path) as Container['resources']
    yield* resourceProblems(resources, path)
    yield* unitProblems(resources, path)
  }
}

/** An error goes before a warning. Problems of a runtime all share one path, and differ in their words. */
function firstAtEachPath<P extends Problem>(problems: P[]): P[] {
  const first = new Map<string, P>()
  for (const problem of problems) {
    const key = [...problem.path, problem.code, problem.origin && problem.message].join('\0')
    const known = first.get(key)
    if (!known || (isError(problem) && !isError(known))) first.set(key, problem)
  }
  return [...first.values()]
}

/** Marks whose rules the problems break, and stops a rule that finds too many. */
function from(source: SourcedProblem['source'], problems: Iterable<Problem>): SourcedProblem[] {
  const taken: SourcedProblem[] = []
  for (const problem of problems) if (taken.push({...problem, source}) === MAX_PROBLEMS) break
  return taken
}

/** With a slip in its kind, a job would pass for an object of which nothing is known, and so for a valid one. */
function* typeProblems(kinds: Kinds, object: KubeObject): Problems {
  const {apiVersion, kind} = object
  const known = kinds.of(object)
  if (known && !known.declaration && !known.versions.includes(versionOf(apiVersion))) {
    const served = kinds.jobs.filter((each) => isKind(object, each)).flatMap(({versions}) => versions)
    yield warning(
      ['apiVersion'],
      `No operator that trainctl knows serves ${kind} as ${quoted(apiVersion)}.`,
      `Its versions are ${listOf(served)}. Check which one your cluster has.`,
      {ifAccepted: 'drop'},
    )
  }
  if (known) return
  const neighbours = kinds.jobs.filter(({group}) => group === groupOf(apiVersion)).map((each) => each.kind)
  const meant = nearest(kind.normalize('NFKC'), neighbours)
  if (meant || !/^[A-Za-z][A-Za-z\d-]*$/.test(kind))
    yield error(
      ['kind'],
      `There is no kind ${quoted(kind)}.`,
      meant ? `Write kind: ${meant}` : 'A kind is one word of ASCII letters and digits.',
    )
  if (!/^([a-z\d.-]+\/)?[a-z][a-z\d-]*$/.test(apiVersion))
    yield error(
      ['apiVersion'],
      `${quoted(apiVersion)} is not an API version.`,
      'Write it in lower case, as v1 or as group/version.',
    )
}
