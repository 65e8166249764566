import {dirname} from 'node:path'
import {uniqueBy} from '../../base/groups'
import {shellLine} from '../../base/shell'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {submissionIdOf} from '../../draft/identity'
import {uidOf} from '../../kube/api/metadata'
import {NAMESPACE} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {unlessForbidden} from '../../kube/client/errors'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {type Backup, type BackupAddress, backupPath, backupsIn, loadBackup} from './backup-files'
import {remembersJob} from './same-cluster'
import {namesakeOf} from './served-kinds'

/** Where this cluster saves a backup of that name. */
export async function homeOf(session: Session, {server, file}: BackupAddress): Promise<BackupAddress> {
  const {identity} = await session.cluster()
  return {server, owner: {id: identity.id, uid: await clusterUid(session)}, file}
}

/** All the backups of this cluster, or of one of its namespaces. */
export async function loadBackups(session: Session, namespace: string | undefined): Promise<Backup[]> {
  const {server} = await session.cluster()
  const addresses = await ownAmong(session, await backupsIn(server, namespace))
  const backups = await Promise.all(uniqueBy(addresses.toReversed(), ({file}) => file).map(loadBackup))
  return backups.flatMap((backup) => backup ?? [])
}

/** Those of the backups behind this cluster's URL that are this cluster's. */
export async function ownAmong(session: Session, addresses: BackupAddress[]): Promise<BackupAddress[]> {
  const {identity} = await session.cluster()
  const isOwn = async (address: BackupAddress): Promise<boolean> => {
    const {id, uid} = address.owner
    // The answer holds for the whole command, which may itself delete the proof.
    if (id === undefined)
      return !identity.isUrlShared || session.once(`proof of ${backupPath(address)}`, () => isProven(session, address))
    const ownUid = uid && (await clusterUid(session))
    return ownUid ? uid === ownUid : id === identity.id
  }
  const areOwn = await Promise.all(addresses.map(isOwn))
  return addresses.filter((_, place) => areOwn[place])
}

/** An older trainctl names a backup's folder for the URL alone, so the cluster has to know a job of that recreate. */
async function isProven(session: Session, address: BackupAddress): Promise<boolean> {
  const cluster = await session.cluster()
  const read = (each: BackupAddress): Promise<Backup | undefined> => loadBackup(each).catch(() => undefined)
  const backup = await read(address)
  // Whoever needs a damaged backup is told of it on reading it.
  if (!backup) return true
  const isKnown = await session.once(`proof of the recreate at ${backup.savedAt}`, async () => {
    const unowned = (await backupsIn(cluster.server, undefined)).filter(({owner}) => owner.id === undefined)
    for (const each of await Promise.all(unowned.map(read)))
      if (each?.savedAt === backup.savedAt && (await knowsJobOf(cluster, each))) return true
    return false
  })
  if (isKnown) return true
  const home = backupPath(await homeOf(session, address))
  const message = `${referenceTo(backup.job)} has a backup from an earlier trainctl, which may be that of another cluster behind ${cluster.server}. It was left alone.`
  const hint = hintOf(
    'If it belongs to this cluster, move it and run the command again:',
    shellLine('mkdir', '-p', dirname(home)),
    shellLine('mv', backupPath(address), home),
  )
  session.tell(finding('backup-ignored', message, {hint}))
  return false
}

async function knowsJobOf(cluster: Cluster, {job, oldUid}: Backup): Promise<boolean> {
  const live = await namesakeOf(cluster, job).catch(() => undefined)
  const isReplacement = live && submissionIdOf(job) !== undefined && submissionIdOf(live) === submissionIdOf(job)
  if (isReplacement || (live && uidOf(live) === oldUid)) return true
  return oldUid !== '' && remembersJob(cluster, job.metadata.namespace, oldUid)
}

/** The UID of the namespace `kube-system` lasts as long as the cluster, through any change to the kubeconfig. */
function clusterUid(session: Session): Promise<string | undefined> {
  return session.once('cluster UID', async () => {
    const cluster = await session.cluster()
    return (await cluster.get(NAMESPACE, undefined, 'kube-system').catch(unlessForbidden))?.metadata.uid
  })
}
