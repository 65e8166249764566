import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import type {Cluster} from '../../kube/client/cluster'
import type {Snapshot} from '../../snapshot/snapshot'
import {claimsNamed} from '../find/confirmation'
import {commandFor, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {claimsGoingWith, NO_CLAIMS, type OwnedClaims} from './owned-claims'

/** A job, and what deleting it would do to volume claims. */
export interface Loss {
  job: KubeObject
  claims: Pick<OwnedClaims, 'names' | 'unread'>
}

export async function lossesOf(session: Session, jobs: Assessment[]): Promise<Loss[]> {
  const families = jobs.map(({situation}) => situation.snapshot)
  const claims = await claimsGoingWith(session.kinds, await session.cluster(), families)
  return families.map(({job}, place) => ({job, claims: claims[place] ?? NO_CLAIMS}))
}

export function warnOfLosses(session: Session, losses: Loss[]): void {
  for (const {job, claims} of losses) {
    const loss = `Deleting ${referenceTo(job)} also deletes ${claimsNamed(claims.names)}, with any checkpoints there.`
    if (claims.names.length > 0) session.tell(finding('risky-action', loss))
    const doubt = `You may not read ${claimsNamed(claims.unread)}. A claim that ${referenceTo(job)} owns goes with it.`
    if (claims.unread.length > 0) session.tell(finding('access-limited', doubt))
  }
}

export function refuseLoss(losses: Loss[]): void {
  const findings = losses.flatMap(({job, claims: {names}}) => (names.length > 0 ? lossFinding(job, names) : []))
  if (findings.length > 0) throw new CommandError(EXIT.invalid, findings)
}

export function refuseUnknownLoss(losses: Loss[]): void {
  const findings = losses.flatMap(({job, claims: {unread}}) => (unread.length > 0 ? doubtFinding(job, unread) : []))
  if (findings.length > 0) throw new CommandError(EXIT.cluster, findings)
}

/** Whether `--cleanup` must leave a job that has come to own a volume claim. If so, a warning says why. */
export async function isKeptForClaims(
  session: Session,
  cluster: Cluster,
  job: KubeObject,
  seen: Snapshot | undefined,
): Promise<boolean> {
  const {parts = [], pods = []} = seen && uidOf(seen.job) === uidOf(job) ? seen : {}
  const [{names} = NO_CLAIMS] = await claimsGoingWith(session.kinds, cluster, [{job, parts, pods}])
  if (names.length === 0) return false
  const message = `--cleanup kept ${referenceTo(job)}, since deleting it would delete ${claimsNamed(names)}.`
  const hint = hintOf('Copy out what you need, then:', commandFor('delete', job, '--delete-volumes'))
  session.tell(finding('risky-action', message, {hint}))
  return true
}

function lossFinding(job: KubeObject, names: string[]): Finding {
  const message = `Deleting ${referenceTo(job)} would delete ${claimsNamed(names)}, with any checkpoints there. Nothing was changed.`
  return finding('usage', message, {hint: 'Copy out what you need, then add --delete-volumes.'})
}

function doubtFinding(job: KubeObject, names: string[]): Finding {
  const message = `${referenceTo(job)} mounts ${claimsNamed(names)}, which you may not read. A claim that the job owns would be deleted with it, so nothing was changed.`
  const hint = 'Ask for the right to get persistentvolumeclaims. If the job owns none, add --delete-volumes.'
  return finding('cluster-error', message, {hint})
}
