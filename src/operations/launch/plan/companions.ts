import {mapInParallel} from '../../../base/parallel'
import {parseTime} from '../../../base/time'
import {type Finding, finding} from '../../../contract/findings'
import {type CompanionPlan, differsInContent} from '../../../draft/companion-changes'
import {fingerprintOf} from '../../../draft/identity'
import {valueAt} from '../../../kube/api/fields'
import {createdAt} from '../../../kube/api/metadata'
import type {KubeObject} from '../../../kube/api/objects'
import type {Cluster} from '../../../kube/client/cluster'
import {ApiError, hasStatus} from '../../../kube/client/errors'
import {type Manifest, unlocated} from '../../../manifest/manifest'
import type {ServerAnswer} from '../../../validate/live/reconcile'
import type {Backup} from '../../find/backup-files'
import {namesakeOf, typeOf} from '../../find/served-kinds'
import {referenceTo} from '../../session/job-names'

/** What the cluster holds under a companion's name. */
export type Held = KubeObject | 'nothing' | 'unknown'

export async function heldFor(cluster: Cluster, object: KubeObject): Promise<Held> {
  try {
    return (await namesakeOf(cluster, object)) ?? 'nothing'
  } catch (error) {
    // The dry run says what is wrong with a name.
    if (!hasStatus(error, 400, 403)) throw error
    return 'unknown'
  }
}

export function planCompanion(manifest: Manifest, held: Held = 'unknown', answer?: ServerAnswer): CompanionPlan {
  const plan = {manifest, isDeferred: answer?.outcome === 'deferred'}
  if (typeof held === 'string') return {...plan, effect: held === 'nothing' ? 'create' : 'unknown'}
  const compared = answer?.object && (differsInContent(held, answer.object) ? 'change' : 'none')
  const effect = compared ?? 'unknown'
  return {...plan, effect, fingerprint: fingerprintOf(held)}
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
