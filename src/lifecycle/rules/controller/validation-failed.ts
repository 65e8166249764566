import {sumOf} from '../../../collections/sums'
import {firstSeen, lastSeen, timesSeen} from '../../../kubernetes/events'
import {createdAt} from '../../../kubernetes/metadata'
import type {KubeEvent} from '../../../kubernetes/objects'
import {oneLine, sentence} from '../../../text/phrases'
import {parseTime} from '../../../text/time'
import {hasVerdict} from '../../phase'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'

const MEND = 'Correct the manifest, then run trainctl recreate -f with it. Retrying this one changes nothing.'

/** An error from this rule ends the job with exit 2, so anything short of certainty is less than an error. */
export function validationFailed(situation: Situation): Diagnosis[] {
  const {kind, snapshot, status} = situation
  const isRefusal = (event: KubeEvent): boolean => event.type !== 'Normal' && (kind.isRefusal?.(event) ?? false)
  const refusals = snapshot.events.filter(isRefusal)
  const last = refusals.at(-1)
  if (!last && status.state !== 'refused') return []

  const said = (status.state === 'refused' && status.message) || last?.message || status.reason || 'it gives no reason'
  const words = sentence(oneLine(said, 1100))
  const common = {headline: `its controller refused it: ${oneLine(said, 200)}`, explains: isRefusal}
  if (status.state === 'refused' || !last || standsRefused(situation, refusals, last))
    return [
      diagnosis('validation-failed', {
        ...common,
        message: `The API server accepted the job, and its controller then refused it: ${words}`,
        hint: MEND,
        happenedAt: last && firstSeen(last),
        failure: 'workload',
      }),
    ]
  if (hasMovedOnSince(situation, last))
    return [
      diagnosis('validation-failed', {
        ...common,
        severity: 'info',
        outlook: undefined,
        message: `The controller refused an earlier version of the job, and has acted on it since: ${words}`,
      }),
    ]
  return [
    diagnosis('validation-failed', {
      ...common,
      severity: 'warning',
      outlook: 'uncertain',
      message: `The controller refused the job, or a change to it: ${words} While that stands, it does not look after the job.`,
      hint: 'If the job has not been corrected since, correct it now.',
    }),
  ]
}

function standsRefused(situation: Situation, refusals: KubeEvent[], last: KubeEvent): boolean {
  const {job, pods, deletedPods} = situation.snapshot
  if (pods.length + deletedPods.length > 0 || situation.status.claimsPods || hasMovedOnSince(situation, last))
    return false
  // An event does not say which version of the spec it is about, but each refused version raises at least one.
  const {generation = 1, resourceVersion} = job.metadata
  const isAboutThisVersion = resourceVersion !== undefined && last.involvedObject.resourceVersion === resourceVersion
  return isAboutThisVersion || sumOf(refusals, timesSeen) >= generation
}

function hasMovedOnSince({snapshot, status}: Situation, refusal: KubeEvent): boolean {
  if (hasVerdict(status)) return true
  const refusedAt = lastSeen(refusal)
  return (
    status.conditions.some(({lastTransitionTime}) => (parseTime(lastTransitionTime) ?? 0) > refusedAt + 1000) ||
    [...snapshot.pods, ...snapshot.deletedPods].some((pod) => createdAt(pod) > refusedAt)
  )
}
