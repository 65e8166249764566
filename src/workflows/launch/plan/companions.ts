import type {Cluster} from '../../../cluster/cluster'
import {ApiError, hasStatus} from '../../../cluster/errors'
import {mapInParallel} from '../../../cluster/parallel'
import {type Finding, finding} from '../../../contract/findings'
import {kindAsJob} from '../../../kinds/registry'
import {valueAt} from '../../../kubernetes/fields'
import {createdAt, isTerminating} from '../../../kubernetes/metadata'
import type {KubeObject} from '../../../kubernetes/objects'
import {type Manifest, unlocated} from '../../../manifest/manifest'
import type {ServerAnswer} from '../../../preflight/live/reconcile'
import type {Backup} from '../../../store/backups'
import {type CompanionPlan, differsInContent} from '../../../submission/companion-changes'
import {fingerprintOf} from '../../../submission/identity'
import {uses} from '../../../submission/uses'
import {listOf} from '../../../text/phrases'
import {parseTime} from '../../../text/time'
import {readableJobs, servedJobTypes, typeOf} from '../../find/served-kinds'
import {jobKey, referenceTo} from '../../session/job-names'
import type {Session} from '../../session/session'

/** What the cluster holds under a companion's name. */
export type Held = KubeObject | 'nothing' | 'unknown'

export async function heldFor(cluster: Cluster, object: KubeObject): Promise<Held> {
  try {
    const {namespace, name} = object.metadata
    return (await cluster.get(await typeOf(cluster, object), namespace, name)) ?? 'nothing'
  } catch (error) {
    // The dry run says what is wrong with a name.
    if (!hasStatus(error, 400, 403)) throw error
    return 'unknown'
  }
}

export function planCompanion(manifest: Manifest, held: Held = 'unknown', answer?: ServerAnswer): CompanionPlan {
  const plan = {manifest, isDeferred: answer?.outcome === 'deferred'}
  if (typeof held === 'string') return {...plan, effect: held === 'nothing' ? 'create' : 'unknown'}
  const effect = !answer?.object ? 'unknown' : differsInContent(held, answer.object) ? 'change' : 'none'
  return {...plan, effect, fingerprint: fingerprintOf(held)}
}

/** A running pod sees a mounted ConfigMap or Secret change, and a restarted one gets the new variables. */
export async function warnOfOtherUsers(
  session: Session,
  companions: CompanionPlan[],
  launched: KubeObject[],
): Promise<void> {
  const changed = companions.flatMap(({manifest, effect}) => (effect === 'change' ? manifest : []))
  const namespaces = new Set(changed.flatMap(({object}) => object.metadata.namespace ?? []))
  if (namespaces.size === 0) return
  const cluster = await session.cluster()
  const {types} = await servedJobTypes(cluster)
  const own = new Set(launched.map(jobKey))
  const keep = (job: KubeObject): KubeObject | undefined =>
    !own.has(jobKey(job)) && isLive(job) && changed.some(({object}) => uses(job, object)) ? job : undefined
  const jobs = await mapInParallel([...namespaces], (namespace) => readableJobs(cluster, types, {namespace, keep}))
  for (const {object, locate} of changed) {
    const users = jobs.flat().filter((job) => uses(job, object))
    if (users.length === 0) continue
    const message = `This changes ${referenceTo(object)}, which ${listOf(users.map(referenceTo))} also ${users.length === 1 ? 'uses' : 'use'}.`
    const hint = `To keep the jobs apart, give each ${object.kind} a name of its own.`
    session.ledger.add(finding('risky-action', message, {...locate(['metadata', 'name']), excerpt: undefined, hint}))
  }
}

function isLive(job: KubeObject): boolean {
  const state = kindAsJob(job)?.status({job, parts: [], pods: []}).state
  return !isTerminating(job) && state !== 'succeeded' && state !== 'failed' && state !== 'refused'
}

/** The companions of a backup that may still be applied: it never overwrites what has changed since it was saved. */
export async function savedCompanions(
  cluster: Cluster,
  backup: Backup,
): Promise<{companions: Manifest[]; notes: Finding[]}> {
  const notes: Finding[] = []
  const kept = await mapInParallel([...backup.companions.entries()], async ([place, object]) => {
    const held = await heldFor(cluster, object)
    if (held === 'nothing' || (held !== 'unknown' && isAsSaved(held, backup, place))) return [unlocated(object)]
    // The interrupted run may have applied it itself.
    if (await wouldChange(cluster, held, object)) {
      const why = held === 'unknown' ? 'may have changed' : 'has changed'
      const message = `${referenceTo(object)} ${why} since the backup of ${backup.savedAt}, so it was left as it is.`
      notes.push(finding('conflict', message, {severity: 'warning', hint: 'To set it anyway, use recreate -f.'}))
    }
    return []
  })
  return {companions: kept.flat(), notes}
}

/** For a backup with no fingerprints, the server's record of who wrote when has to do. */
function isAsSaved(live: KubeObject, {fingerprints, savedAt}: Backup, place: number): boolean {
  if (fingerprints) return fingerprints[place] === fingerprintOf(live)
  const writes = [valueAt(live, ['metadata', 'managedFields']) ?? []].flat()
  const times = [createdAt(live), ...writes.map((each) => parseTime(`${valueAt(each, ['time'])}`) ?? 0)]
  return Math.max(...times) <= (parseTime(savedAt) ?? 0)
}

async function wouldChange(cluster: Cluster, held: KubeObject | 'unknown', object: KubeObject): Promise<boolean> {
  if (held === 'unknown') return true
  try {
    return differsInContent(held, (await cluster.apply(await typeOf(cluster, object), object, {dryRun: true})).object)
  } catch (error) {
    if (!(error instanceof ApiError)) throw error
    return true
  }
}
