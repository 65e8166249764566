import type {CommandError} from '../../contract/command-error'
import {isError} from '../../contract/findings'
import type {Problem} from '../../kinds/checks/kind-checks'
import type {Kinds} from '../../kinds/kinds'
import type {FieldPath, KubeObject} from '../../kube/api/objects'
import {isWithin} from '../../manifest/field-path'
import {redactor} from '../../masking'
import {QUEUE_SYSTEMS} from '../../queues/registry'
import {placed, type Review, type SourcedProblem} from '../offline/review'
import {warningPath} from '../refusal/server-refusal'
import type {ClusterReport} from './live-checks'

// One fault can be found offline, by the job's dry run and by the pod's. This tells it once, in the clearest words.

export interface ServerAnswer {
  /** `deferred`: refused only for a cause that this command will remove. `no-namespace`: its namespace does not exist. */
  outcome: 'accepted' | 'deferred' | 'refused' | 'forbidden' | 'over-quota' | 'no-namespace'
  /** The object as it would be stored. */
  object?: KubeObject
  warnings: string[]
  refused: Problem[]
  /** Why it cannot be created, where the manifest is not to blame. */
  obstacle?: CommandError
}

/** Kubebuilder's default name, which operators often keep. */
const USUAL_WEBHOOK = /\.kb\.io/
const NAME = ['metadata', 'name']

export function reconcile(
  kinds: Kinds,
  object: KubeObject,
  review: Review | undefined,
  answer: ServerAnswer,
  report?: ClusterReport,
): Problem[] {
  const probed = report?.pods ?? []
  const isAccepted = ({source}: SourcedProblem): boolean =>
    typeof source === 'object'
      ? probed.some(({pod, probe}) => pod === source && probe.isValid)
      : answer.outcome === 'accepted'
  const offline = (review?.problems ?? []).flatMap((problem): SourcedProblem[] => {
    if (!problem.ifAccepted || !isAccepted(problem)) return [problem]
    return problem.ifAccepted === 'warn' ? [{...problem, severity: 'warning'}] : []
  })
  const found = report?.problems ?? []
  const known = [...[...offline, ...found].filter(isError).map(({path}) => path), ...(review?.accounted ?? [])]
  const hasBadName = known.some((path) => isWithin(comparable(path), NAME))
  // What a controller names after the job is as invalid as the name.
  const repeatsBadName = (message: string): boolean => hasBadName && message.includes(object.metadata.name.slice(0, 40))
  const mirrorsWebhook = [...offline.filter(({source}) => source !== 'form'), ...found].some(isError) || hasBadName

  const webhooks = [...kinds.all.map(({checks}) => checks), ...QUEUE_SYSTEMS].flatMap((each) => each.webhooks ?? [])
  const refused = answer.refused.filter(({path, message, denier = '', isVague, reason}) => {
    const isOperator = [USUAL_WEBHOOK, ...webhooks].some((names) => names.test(denier))
    // The operators' webhooks often name no field, or only the top of a branch.
    if (isOperator && mirrorsWebhook && (isVague || (path.length <= 2 && path[0] !== 'metadata'))) return false
    if (isVague || path.length === 0) return true
    if (repeatsBadName(message)) return false
    return !known.some((other) => (reason === 'unknown-field' ? isSame : isNear)(other, path))
  })
  known.push(...refused.filter(({isVague}) => !isVague).map(({path}) => path))
  const made = probed.filter(({pod}) => pod.replicas > 0)
  const invalid = made
    .flatMap(({pod, probe}) => probe.invalid.map((problem) => placed(pod, problem)))
    .filter(({path, message}) => !known.some((other) => isNear(other, path)) && !repeatsBadName(message))
  const denied = made.flatMap(({pod, probe}) => probe.denied.map((problem) => placed(pod, problem)))
  const upheld = offline.filter(
    (problem) => isError(problem) || ![...refused, ...invalid].some(({path}) => isSame(path, problem.path)),
  )

  const ofPods = made.flatMap(({pod, probe}) =>
    probe.warnings
      .filter((text) => !answer.warnings.some((other) => other.endsWith(text.replace(/^spec\./, ''))))
      .map((text) => ({message: text, path: pod.place(warningPath(probe.admitted ?? object, text))})),
  )
  const warnings = [
    ...answer.warnings.map((text) => ({message: redactor(object)(text), path: warningPath(object, text)})),
    ...ofPods,
  ]
    .filter(({message}) => !(denied.length > 0 && /would violate PodSecurity/.test(message)))
    .filter(({message, path}) => !(/fractional byte/.test(message) && upheld.some((other) => isNear(other.path, path))))
    .map((warning): Problem => ({...warning, code: 'server-warning', severity: 'warning'}))
  return [
    ...upheld,
    ...refused,
    ...invalid,
    ...denied,
    ...found.filter(({path}) => !isUnderError(path, offline)),
    ...warnings,
  ]
}

/** A name that is already refused, such as an unfilled variable, is not also missing. */
function isUnderError(path: FieldPath, offline: Problem[]): boolean {
  return offline.some((problem) => isError(problem) && problem.path.length > 2 && isSame(problem.path, path))
}

function isSame(a: FieldPath, b: FieldPath): boolean {
  return a.length === b.length && isWithin(a, b)
}

/** The server often blames the list or the map that holds the field, or the other half of a pair. */
function isNear(own: FieldPath, theirs: FieldPath): boolean {
  const [a, b] = [comparable(own), comparable(theirs)]
  const [short, long] = a.length < b.length ? [a, b] : [b, a]
  return isWithin(long, short) && long.length - short.length <= (short.length > 1 ? 2 : 0)
}

function comparable(path: FieldPath): FieldPath {
  if (path[0] === 'metadata' && path[1] === 'generateName') return NAME
  const resources = path.findIndex((step) => step === 'resources' || step === 'resourcesPerNode')
  return resources < 0 ? path : path.slice(0, resources + 1)
}
