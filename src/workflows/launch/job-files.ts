import type {Cluster} from '../../cluster/cluster'
import {hasStatus} from '../../cluster/errors'
import {CommandError, clusterError, conflictError, usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {hintOf, kubectl} from '../../contract/hints'
import {uidOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import {SECRET} from '../../kubernetes/resources'
import {loadBackup} from '../../store/backups'
import type {Draft, JobDraft} from '../../submission/draft'
import {
  DEFAULT_FILES_PATH,
  filesIn,
  filesMountOf,
  isFilesSecret,
  mountFiles,
  shipFiles,
} from '../../submission/shipped-files'
import {count} from '../../text/phrases'
import {backupAddress} from '../find/saved-jobs'
import {typeOf} from '../find/served-kinds'
import {mapInParallel} from '../session/concurrency'
import type {Session} from '../session/session'
import {handOver} from './carried-objects'

export interface FilesOptions {
  folder?: string
  mountPath?: string
}

/** Gives each job its files: those of the folder, or else, when it replaces a job, the ones that that job had. */
export async function attachFiles(
  session: Session,
  draft: Draft,
  {folder, mountPath}: FilesOptions,
  isRecreate: boolean,
): Promise<void> {
  if (mountPath !== undefined && (folder === undefined || !/^\/[^:]+$/.test(mountPath))) {
    throw usageError(
      '--files-path takes an absolute path in the container, and needs --files.',
      'As in --files src --files-path /app.',
    )
  }
  const local =
    folder === undefined ? undefined : await (await import('../../submission/local-files')).readLocalFiles(folder)
  draft.notes.push(...(local?.notes ?? []))
  await mapInParallel(draft.jobs, async (job) => {
    const own = filesMountOf(job.object, job.kind)
    const kept = own ?? (isRecreate && !job.replaces ? await predecessorMount(session, job) : undefined)
    const {name, namespace} = job.object.metadata
    if (local) {
      const path = mountPath ?? kept?.mountPath ?? DEFAULT_FILES_PATH
      shipFiles(job, local.files, path)
      job.filesNote = `using ${count(local.files.length, 'file')} from ${folder}, at ${path}`
    } else if (kept && isRecreate) {
      if (!own) mountFiles(job, kept)
      job.filesNote = `keeping the ${count(kept.fileCount, 'file')} of the old job, at ${kept.mountPath}; --files ships new ones`
      // A copy under another name must not lean on a Secret that goes when the original does.
      const isBorrowed = kept.secretName.replace(/-files-\w+$/, '') !== name
      const secret = isBorrowed ? await (await session.cluster()).get(SECRET, namespace, kept.secretName) : undefined
      if (secret) shipFiles(job, filesIn(secret, kept), kept.mountPath)
    }
  })
}

async function predecessorMount(session: Session, {kind, object}: JobDraft): Promise<ReturnType<typeof filesMountOf>> {
  const cluster = await session.cluster()
  const address = await backupAddress(session, kind.id, object.metadata)
  // Whatever keeps the old job from being read comes up again in validation, which explains it.
  const live = await typeOf(cluster, object)
    .then((type) => cluster.get(type, address.namespace, address.name))
    .catch((error: unknown) => {
      if (error instanceof CommandError || hasStatus(error, 400, 403, 404)) return undefined
      throw error
    })
  const old = live ?? (await loadBackup(address))?.job
  return old && filesMountOf(old, kind)
}

/** Proves that the Secret can be made and handed to the job, and that its name is nobody else's. */
export async function checkFilesSecret(cluster: Cluster, {files, object}: JobDraft): Promise<void> {
  if (!files) return
  const {namespace} = Object.assign(files.metadata, {namespace: object.metadata.namespace})
  if ((await cluster.allows({verb: 'patch', type: SECRET, namespace})) === false) {
    const message = `--files needs the rights to get, create, patch and delete Secrets in namespace ${namespace}, and you may not patch them.`
    throw clusterError(message, 'Ask for those rights, or build the files into the image.')
  }
  await placeFilesSecret(cluster, files, true).catch((error: unknown) => {
    // The namespace may come with the same submission.
    if (!hasStatus(error, 404)) throw error
  })
}

/** Creates the Secret, unless an earlier run of trainctl has. */
export async function placeFilesSecret(cluster: Cluster, secret: KubeObject, dryRun = false): Promise<void> {
  const {namespace, name} = secret.metadata
  try {
    await cluster.create(SECRET, secret, {dryRun})
  } catch (error) {
    const there = dryRun && !hasStatus(error, 409) ? undefined : await cluster.get(SECRET, namespace, name)
    if (!there) throw error
    if (isFilesSecret(there)) return
    const message = `A Secret named ${name} exists, and trainctl did not make it, so it was left alone.`
    throw conflictError(message, 'Give the job another name.')
  }
}

/** After a create that failed or was cut short: the Secret goes, unless a job that uses it came to be after all. */
export async function settleFilesSecret(session: Session, {files, object, kind}: JobDraft): Promise<void> {
  if (!files) return
  const {namespace, name} = files.metadata
  try {
    const cluster = await session.lastResort(session.signal.aborted ? 3000 : 20_000)
    const [secret, job] = await Promise.all([
      cluster.get(SECRET, namespace, name),
      cluster.get(await typeOf(cluster, object), namespace, object.metadata.name),
    ])
    if (!secret || !isFilesSecret(secret) || secret.metadata.ownerReferences?.length) return
    if (job && filesMountOf(job, kind)?.secretName === name) await handOver(cluster, [files], job)
    else await cluster.delete(SECRET, namespace, name, {uid: uidOf(secret), propagation: 'Background'})
  } catch (error) {
    const hint = hintOf('If no job uses it:', kubectl('delete', 'secret', name, '-n', namespace ?? ''))
    session.ledger.add(
      finding('cluster-error', `The Secret ${name} may be left behind: ${(error as Error).message}`, {
        severity: 'warning',
        hint,
      }),
    )
  }
}
