import {isError} from '../../contract/findings'
import {type KindChecks, type PlannedPod, type Problem, withAll} from '../../kinds/checks/kind-checks'
import {validLabels} from '../../kinds/checks/names'
import {noPodProblems} from '../../kinds/checks/no-pods'
import type {JobKind} from '../../kinds/job-kind'
import {QUEUE_SYSTEMS} from '../../kinds/queues/registry'
import {checksOf, kindAsJob} from '../../kinds/registry'
import {mapAt, valueAt} from '../../kubernetes/fields'
import type {Container, FieldPath, KubeObject} from '../../kubernetes/objects'
import {versionOf} from '../../kubernetes/objects'
import {isKind, SECRET} from '../../kubernetes/resources'
import {MAX_PROBLEMS} from '../../manifest/limits'
import {conform} from '../../manifest/schema/conform'
import {ROOT_SHAPES} from '../../manifest/schema/field-names'
import {badBase64, unknownField} from '../../manifest/schema/field-problems'
import {guessField} from '../../manifest/schema/suggest-field'
import {typeProblems} from './object-type'
import {placeholderProblems} from './placeholders'
import {podProblems} from './pod-rules'
import {resourceProblems, unitProblems} from './resources'

export interface Reviewed extends Problem {
  /** Whose rule it breaks. A pod's problems name the pod. */
  source: 'form' | 'operator' | 'queue' | PlannedPod
}

/** What can be told of one object with no cluster. */
export interface Review {
  /** Without the fields that are unknown or of the wrong type. */
  object: KubeObject
  problems: Reviewed[]
  /** Fields that a problem accounts for, although it lies elsewhere: the one that a misspelt field stands for. */
  accounted: FieldPath[]
  pods: PlannedPod[]
  runtime?: KubeObject
}

/** Servers before Kubernetes 1.25 have this field. */
const FORMER_METADATA = 'clusterName'

/** The rules for any object: types, spelling, labels and unfilled variables. */
export function reviewForm(original: KubeObject, kind?: JobKind): Review {
  const outer = reviewOwnForm(original, kind)
  const paths = (kind && checksOf(kind).wrapped?.(outer.object)) ?? []
  const review = paths.length > 0 ? {...outer, object: structuredClone(outer.object)} : outer
  for (const path of paths) {
    const wrapped = valueAt(review.object, path) as KubeObject
    const inner = reviewOwnForm(wrapped, kindAsJob(wrapped), true)
    mapAt(review.object, path.slice(0, -1))[String(path.at(-1))] = inner.object
    // The server does not look inside, so its acceptance withdraws nothing.
    review.problems.push(...inner.problems.map(({ifAccepted, ...each}) => ({...each, path: [...path, ...each.path]})))
    review.accounted.push(...inner.accounted.map((inside) => [...path, ...inside]))
  }
  return {...review, problems: firstAtEachPath(review.problems)}
}

function reviewOwnForm(original: KubeObject, kind?: JobKind, isWrapped = false): Review {
  const {object, mistyped, unknown} = conform(original, kind && nearestVersion(original, kind))
  const guesses = unknown.slice(0, MAX_PROBLEMS).map((path) => ({path, ...guessField(original, path)}))
  const isListed = kind !== undefined || `${original.apiVersion} ${original.kind}` in ROOT_SHAPES
  // A newer API may have a field that trainctl does not know, but hardly one that is a slip away from another.
  const strays = guesses.flatMap(({path, as}): Problem[] => {
    // Metadata does not grow. An unlisted kind may be another tool's file, which no server will see.
    const isInMetadata = isListed && path.at(-2) === 'metadata' && path.at(-1) !== FORMER_METADATA
    if (as === 'unknown' && !isInMetadata) return []
    const problem = unknownField(original, path)
    const isRefused = as === 'misspelt' || (isInMetadata && path.length === 2 && !isWrapped)
    return [isRefused ? {...problem, ifAccepted: 'warn'} : {...problem, severity: 'warning', ifAccepted: 'drop'}]
  })
  const problems = firstAtEachPath([
    ...typeProblems(original),
    ...mistyped,
    ...strays,
    ...placeholderProblems(isListed ? object : {...object, spec: undefined}),
    ...withAll(validLabels(object, ['metadata', 'labels']), {ifAccepted: 'drop'}),
    ...(isKind(object, SECRET) ? badBase64(object) : []),
  ])
  return {
    object,
    problems: problems.slice(0, MAX_PROBLEMS).map((problem) => ({...problem, source: 'form'})),
    accounted: guesses.flatMap(({path, meant}) => (meant ? [path.with(-1, meant)] : [])),
    pods: [],
  }
}

/** All the offline rules for a job whose form has been reviewed. */
export function reviewJob(form: Review, kind: JobKind, givenRuntime?: KubeObject): Review {
  const {object} = form
  const checks = checksOf(kind)
  const runtime = givenRuntime && conform(givenRuntime).object
  const pods = checks.pods(object, kind, runtime)
  const from = (source: Reviewed['source'], problems: Iterable<Problem>): Reviewed[] =>
    take(problems, MAX_PROBLEMS).map((problem) => ({...problem, source}))
  const ruled = [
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
  const explained = [...form.problems.filter(isError).map(({path}) => path), ...form.accounted]
  const fresh = ruled.filter(({path}) => !explained.some((other) => startsWith(path, other)))
  return {...form, problems: [...form.problems, ...firstAtEachPath(fresh).slice(0, MAX_PROBLEMS)], pods, runtime}
}

/** Moves a problem from a pod's template to the job's own field. */
export function placed<P extends Problem>({place, origin}: PlannedPod, problem: P): P {
  const path = place(problem.path)
  const isElsewhere = origin !== undefined && startsWith(place([]), path)
  return isElsewhere ? {...problem, path, origin, message: `In ${origin}: ${problem.message}`} : {...problem, path}
}

export function startsWith(path: FieldPath, start: FieldPath): boolean {
  return start.length <= path.length && start.every((step, depth) => step === path[depth])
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

function take<T>(items: Iterable<T>, most: number): T[] {
  const taken: T[] = []
  for (const item of items) if (taken.push(item) === most) break
  return taken
}
