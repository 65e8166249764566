import type {Cluster} from '../../../cluster/cluster'
import {hasStatus} from '../../../cluster/errors'
import {mapInParallel} from '../../../cluster/parallel'
import {clusterError, conflictError} from '../../../contract/command-error'
import {finding} from '../../../contract/findings'
import {hintOf, kubectl} from '../../../contract/hints'
import {namespaceOf, uidOf} from '../../../kubernetes/metadata'
import type {KubeObject} from '../../../kubernetes/objects'
import {SECRET} from '../../../kubernetes/resources'
import type {JobDraft} from '../../../submission/draft'
import {isMadeByTrainctl} from '../../../submission/ownership'
import {uses} from '../../../submission/uses'
import {typeOf} from '../../find/served-kinds'
import type {Session} from '../../session/session'
import {liveCopyOf, own} from './own'
import type {OwnedObjects} from './owned-objects'

/** The Secrets of `--files`. They are made just before the job, so that no pod has to wait for them. */
export function shippedFiles(session: Session, cluster: Cluster, {files, object: job}: JobDraft): OwnedObjects {
  const objects = files?.objects ?? []
  const forEach = async (work: (secret: KubeObject) => Promise<void>): Promise<void> =>
    void (await mapInParallel(objects, work))
  return {
    objects,
    check: () => forEach((secret) => check(cluster, secret)),
    beforeCreate: () => forEach((secret) => create(cluster, secret, false)),
    afterCreate: (live) => own(cluster, objects, live),
    rollBack: () => forEach((secret) => removeUnused(session, secret, job)),
  }
}

/** Proves that the Secret can be made and given to the job, and that its name is nobody else's. */
async function check(cluster: Cluster, secret: KubeObject): Promise<void> {
  const {namespace} = secret.metadata
  if ((await cluster.allows({verb: 'patch', type: SECRET, namespace})) === false) {
    const message = `--files needs the rights to get, create, patch and delete Secrets in namespace ${namespace}, and you may not patch them.`
    throw clusterError(message, 'Ask for those rights, or build the files into the image.')
  }
  await create(cluster, secret, true).catch((error: unknown) => {
    // The namespace may come with the same submission.
    if (!hasStatus(error, 404)) throw error
  })
}

/** Creates the Secret, unless an earlier run of trainctl has. */
async function create(cluster: Cluster, secret: KubeObject, dryRun: boolean): Promise<void> {
  try {
    await cluster.create(SECRET, secret, {dryRun})
  } catch (error) {
    const there = dryRun && !hasStatus(error, 409) ? undefined : await liveCopyOf(cluster, secret)
    if (!there) throw error
    if (isMadeByTrainctl(there)) return
    const message = `A Secret named ${secret.metadata.name} exists, and trainctl did not make it, so it was left alone.`
    throw conflictError(message, 'Give the job another name.')
  }
}

/** The Secret goes, unless a job that uses it came to be after all. */
async function removeUnused(session: Session, secret: KubeObject, job: KubeObject): Promise<void> {
  const {namespace, name} = secret.metadata
  try {
    const cluster = await session.lastResort(session.signal.aborted ? 3000 : 20_000)
    const [there, live] = await Promise.all([
      liveCopyOf(cluster, secret),
      cluster.get(await typeOf(cluster, job), namespace, job.metadata.name),
    ])
    if (!there || !isMadeByTrainctl(there) || there.metadata.ownerReferences?.length) return
    if (live && uses(live, secret)) await own(cluster, [secret], live)
    else await cluster.delete(SECRET, namespace, name, {uid: uidOf(there), propagation: 'Background'})
  } catch (error) {
    const hint = hintOf('If no job uses it:', kubectl('delete', 'secret', name, '-n', namespaceOf(secret)))
    const message = `The Secret ${name} may be left behind: ${(error as Error).message}`
    session.ledger.add(finding('cluster-error', message, {severity: 'warning', hint}))
  }
}
