import {oneLine} from '../../base/phrases'
import {formatTime, latest, parseTime} from '../../base/time'
import {isRecord, valueAt} from '../../kube/api/fields'
import {isTerminating} from '../../kube/api/metadata'
import type {Condition, KubeObject} from '../../kube/api/objects'
import {hasEnded} from '../../kube/api/pods'
import {ownStatusOf} from '../any/own-status'
import {type Cause, type ControllerStatus, type Family, stateFrom} from '../job-kind'
import {itemsAt} from '../loose-fields'
import {lastExitAmong} from '../pod-tally'
import {type Declaration, each, type OneOrMore, type Scalar, type Sign} from './declaration'
import {foundAt} from './field-patterns'
import {firstPod, nextStep} from './hand-overs'

const END_TIMES = ['completionTime', 'finishedAt', 'terminationTime', 'endTime']
const MOST_MESSAGES = 6
/** A controller that says what it waits for is not silent. */
const SAYS_WHY = /\b(wait(s|ing)|back-?off|postponed|quota)\b/i

/** What a sign found. */
interface Showing {
  reason: string
  message?: string
  since?: string
  /** The generation of the job that it speaks of, where the controller says. */
  generation: unknown
}

export function declaredStatus(declaration: Declaration, family: Family): ControllerStatus {
  const {job, pods} = family
  const own = ownStatusOf(family)
  const [failures = [], successes = [], runs = [], waits = []] = [
    declaration.failed,
    declaration.succeeded,
    declaration.running,
    declaration.waiting,
  ].map((signs) => each(signs).flatMap((sign) => showingsOf(sign, job, own.conditions)))
  const isCurrent = (showing: Showing): boolean => !isOutdated(showing, job)
  const [failed, succeeded] = [failures.find(isCurrent), successes.find(isCurrent)]
  const end = failed ?? succeeded
  const outdated = end ? undefined : [...failures, ...successes][0]
  const isIdle = pods.every(hasEnded)
  const state = stateFrom({
    failed,
    succeeded,
    suspended: isIdle && valueAt(job, ['spec', 'suspend']) === true,
    active: pods.length > 0 || (isRecord(job.status) && Object.values(job.status).some((value) => value !== null)),
  })
  const messages = state === 'succeeded' ? [] : messagesOf(declaration, job)
  const fields = new Map([...(own.fields ?? []), ...messages])
  const usualMessage = own.fields?.find(([path]) => /(message|error)$/i.test(path))
  // Where the pods are gone, what the controller noted of each is all that is left.
  const told = messages.slice(0, pods.some(({status}) => status?.phase === 'Failed') ? 1 : 3).map(([, text]) => text)
  const hasBegun = runs.length > 0 || pods.some(({status}) => status?.phase === 'Succeeded')
  // Between two steps, a workflow runs with no pod.
  const isBetweenSteps = Boolean(declaration.steps) && isIdle && hasBegun
  const isExcused = waits.length > 0 || [...fields.values()].some((words) => SAYS_WHY.test(words))
  const lacksPods =
    state === 'active' && pods.length + runs.length === 0 && Boolean(declaration.roles) && !declaration.steps
  const awaited = isBetweenSteps && runs.length > 0 ? nextStep : lacksPods && firstPod
  return {
    ...own,
    state,
    reason: failed?.reason,
    message: failed && (failed.message ?? (told.join('; ') || usualMessage?.[1])),
    claimsPods: own.claimsPods && state !== 'untouched',
    since: end && (end.since ?? endTimeOf(family)),
    fields: [...fields],
    claimsRunning: !end && runs.length > 0,
    retriesLeft: end ? 0 : own.retriesLeft,
    runsUnseen: isBetweenSteps || (isIdle && waits.length > 0),
    awaits: awaited && !isExcused ? [awaited(family, declaration.operator ?? `of ${job.kind}`)] : [],
    obstacle: outdated && outdatedEnd(outdated, job),
  }
}

/** Neither case nor type counts. YAML reads `True` as a boolean, where a condition has it as text. */
export function asText(value: unknown): string {
  return String(value).toLowerCase()
}

function isAmong(value: unknown, choices: OneOrMore<Scalar>): boolean {
  return typeof value !== 'object' && value !== undefined && each(choices).some((one) => asText(one) === asText(value))
}

function showingsOf(sign: Sign, job: KubeObject, conditions: Condition[]): Showing[] {
  const ofStatus = valueAt(job, ['status', 'observedGeneration'])
  if ('field' in sign)
    return foundAt(job, sign.field)
      .filter(({value}) => isAmong(value, sign.is))
      .map(({value}) => ({
        reason: typeof value === 'string' ? value : `${sign.field} is ${value}`,
        generation: ofStatus,
      }))
  const written = itemsAt<Record<string, unknown>>(job, ['status', 'conditions']).map(([, condition]) => condition)
  return each(sign.condition).flatMap((type) => {
    // Some controllers keep a condition's history, with the newest last.
    const found = conditions.findLast((condition) => isAmong(condition.type, type))
    if (!found || !isAmong(found.status, sign.is ?? true) || (sign.reason && !isAmong(found.reason, sign.reason)))
      return []
    const generation = written.findLast((condition) => isAmong(condition.type, type))?.observedGeneration || ofStatus
    return {reason: found.reason || found.type, message: found.message, since: found.lastTransitionTime, generation}
  })
}

/** The server raises the generation once more as it marks an object for deletion. Zero is a field that nobody set. */
function isOutdated({generation}: Showing, job: KubeObject): boolean {
  const current = (job.metadata.generation ?? 0) - Number(isTerminating(job))
  return Number(generation) > 0 && Number(generation) < current
}

function outdatedEnd({reason, generation}: Showing, {metadata}: KubeObject): Cause {
  return {
    code: 'controller-silent',
    headline: 'its controller has not answered its last change',
    message: `The status (${oneLine(reason, 80)}) is about generation ${generation} of the job, which has been changed since and is at ${metadata.generation}. So it is no verdict.`,
    hint: 'If the controller does not run a changed job again, recreate the job.',
    outlook: 'uncertain',
  }
}

/** Each text stands once, under the first field that has it. */
function messagesOf({message}: Declaration, job: KubeObject): [string, string][] {
  const fields = new Map<string, string>()
  for (const {path, value} of each(message).flatMap((pattern) => foundAt(job, pattern)))
    if (typeof value === 'string' && value.trim() !== '' && !fields.has(value)) fields.set(value, path.join('.'))
  return [...fields].slice(0, MOST_MESSAGES).map(([text, path]) => [path, text])
}

function endTimeOf({job, pods}: Family): string | undefined {
  const stamps = END_TIMES.map((field) => valueAt(job, ['status', field])).filter((stamp) => typeof stamp === 'string')
  const time = latest(stamps.map(parseTime)) ?? lastExitAmong(pods)
  return time === undefined ? undefined : formatTime(time)
}
