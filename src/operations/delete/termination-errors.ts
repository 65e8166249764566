import {formatDuration} from '../../base/duration'
import {count, listOf} from '../../base/phrases'
import {parseTime} from '../../base/time'
import {CommandError, conflictError, notFoundError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {type Command, hintOf, kubectl} from '../../contract/hints'
import {isTerminating, namesOf, ownerOf, uidOf} from '../../kube/api/metadata'
import type {KubeObject, Pod} from '../../kube/api/objects'
import {hasEnded, JOB_TRACKING} from '../../kube/api/pods'
import {isKind, POD} from '../../kube/api/resources'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import type {Leftovers, NameToFree} from './leftovers'

export const MOST_LISTED = 10

/** How far a pod is past its grace period. */
export function overdueMs({metadata}: KubeObject, now: number): number {
  return Math.max(0, now - (parseTime(metadata.deletionTimestamp) ?? now))
}

/** The command that deletes these pods, or as many as one line can bear. They are all in one namespace. */
export function podRemoval(pods: Pod[], ...flags: string[]): Command {
  return kubectl('delete', 'pod', ...namesOf(pods).slice(0, 50), '-n', pods[0]?.metadata.namespace ?? '', ...flags)
}

export function lostTheRace(manifest: KubeObject): CommandError {
  const message = `Someone else changed ${referenceTo(manifest)} first: the name now belongs to another job, which was left alone.`
  return conflictError(message, hintOf('To see it:', commandFor('describe', manifest)))
}

export function deletedMeanwhile(manifest: KubeObject): CommandError {
  return notFoundError(
    `Someone deleted ${referenceTo(manifest)} while its retry waited for the old pods to go, so it is not tried again.`,
  )
}

/** The error for a name that waiting will not free, if it is one. */
export function obstruction(
  {kind, manifest, oldUid}: NameToFree,
  {rival, orphans, others}: Leftovers,
): CommandError | undefined {
  if (rival && isKind(rival, kind)) return lostTheRace(manifest)
  if (rival) {
    const message = `The controller of ${referenceTo(manifest)} would take the existing ${referenceTo(rival)} for its own, and report that one's result.`
    return conflictError(message, 'Give the job another name.')
  }
  if (orphans.length === 0) return undefined
  const names = namesOf(orphans)
  const isStillThere = others.some((each) => uidOf(each) === oldUid && !isTerminating(each))
  const message =
    kind.labelledPods && isStillThere
      ? `${referenceTo(manifest)} was not deleted, since its name would stay held by ${count(names.length, 'pod')} with its label and no owner: ${listOf(names)}. Nothing binds its controller to remove them.`
      : `The name ${referenceTo(manifest)} is held by ${count(names.length, 'orphaned pod')} of an earlier job: ${listOf(names)}. With no owner, as after --cascade=orphan, nothing will remove them.`
  return new CommandError(EXIT.stuck, [
    finding('leftover-pods', message, {
      severity: 'error',
      outlook: 'permanent',
      pod: names[0],
      hint: hintOf('If they are not needed:', podRemoval(orphans)),
    }),
  ])
}

export function tellOfUnowned(session: Session, {manifest}: NameToFree, pods: Pod[]): void {
  if (pods.length === 0) return
  const names = namesOf(pods)
  const message = `Left alone ${count(names.length, 'pod')} with the label of ${referenceTo(manifest)} and no owner: ${listOf(names)}. A label does not prove whose a pod is.`
  const hint = hintOf('If they are not needed, and its controller does not remove them:', podRemoval(pods))
  session.tell(finding('leftover-pods', message, {severity: 'warning', outlook: undefined, hint}))
}

export function stillThere(
  manifest: KubeObject,
  {pods, provenPods, others}: Leftovers,
  limit: string,
  now: number,
): CommandError {
  const left = pods.length > 0 ? pods : others
  const what =
    pods.length > 0 ? `${count(pods.length, 'pod')} of ${referenceTo(manifest)}` : count(others.length, 'object')
  const names = listOf(left.map((object) => (pods.length > 0 ? object.metadata.name : referenceTo(object))))
  const isHeld = pods.some((pod) => overdueMs(pod, now) > 0 || foreignFinalizers(pod).length > 0)
  const remedy =
    provenPods.length > 0
      ? '--force-delete-pods overrides both, at the risk that the old process still runs.'
      : 'These belong to a job that something else deleted, so trainctl will not force them: see to them with kubectl.'
  const patience = pods.some((pod) => !ownerOf(pod) && !isTerminating(pod))
    ? 'A pod with no owner is for its controller to remove. If that does not, delete it with kubectl and try again.'
    : 'Allow more time with --terminate-timeout.'
  const hint = isHeld
    ? `A pod past its grace period is held by a finalizer or by a node that does not answer. ${remedy}`
    : patience
  const details = left.slice(0, MOST_LISTED).map((object) => whatHolds(object, now))
  return new CommandError(EXIT.timeout, [
    finding('timeout', `${what} still ${left.length === 1 ? 'exists' : 'exist'} after ${limit}: ${names}.`, {
      details,
      hint,
    }),
  ])
}

/** `bert-0: terminating for 3m, 2m30s past its grace period, on node gpu-17, finalizer example.com/hold`. */
export function whatHolds(object: KubeObject, now: number): string {
  const {name, deletionTimestamp, deletionGracePeriodSeconds = 0} = object.metadata
  const graceEnd = parseTime(deletionTimestamp)
  const isPod = isKind(object, POD)
  const node = isPod ? (object as Pod).spec?.nodeName : undefined
  const finalizers = holdingFinalizers(object)
  const isOverdue = isPod && overdueMs(object, now) > 1000
  const isUnconfirmed = isOverdue && !hasEnded(object as Pod)
  const facts = [
    graceEnd === undefined
      ? 'not being deleted yet'
      : `terminating for ${formatDuration(now - graceEnd + deletionGracePeriodSeconds * 1000)}`,
    isOverdue && `${formatDuration(overdueMs(object, now))} past its grace period`,
    node && `on node ${node}${isUnconfirmed ? ', which has not confirmed that it stopped' : ''}`,
    finalizers.length > 0 && `held by finalizer ${listOf(finalizers)}`,
  ]
  return `${isPod ? name : referenceTo(object)}: ${facts.filter(Boolean).join(', ')}`
}

/** The Job controller's own finalizer goes as soon as the pod is counted, so it is seldom the culprit. */
function holdingFinalizers(object: KubeObject): string[] {
  const foreign = foreignFinalizers(object)
  return foreign.length > 0 ? foreign : (object.metadata.finalizers ?? [])
}

export function foreignFinalizers({metadata: {finalizers = []}}: KubeObject): string[] {
  return finalizers.filter((name) => name !== JOB_TRACKING)
}
