import {createHash} from 'node:crypto'
import {access, readdir, readFile} from 'node:fs/promises'
import {join} from 'node:path'
import {localError} from '../../contract/command-error'
import {isRecord} from '../../kube/api/fields'
import type {KubeObject} from '../../kube/api/objects'
import {fileNameFor} from '../../local/file-name'
import {stateFolder} from '../../local/folders'
import {removePrivateFile, writePrivateFile} from '../../local/private-file'

const FORMAT = 'trainctl-backup'
const VERSION = 1

/** All that is needed to finish a recreate once the old job is gone. */
export interface Backup {
  /** The job that was, or was about to be, deleted. Empty for a new job that was launched along with replacements. */
  oldUid: string
  savedAt: string
  /** The replacement, ready to create. */
  job: KubeObject
  companions: KubeObject[]
  /** For each companion, what the cluster held under its name: a hash, or null if that is not known or was nothing. */
  fingerprints?: (string | null)[]
  /** Secrets, ConfigMaps and Services that went with the old job, and that the new one must own in turn. */
  carried: KubeObject[]
}

/** Which of the clusters behind a URL a backup belongs to. An older trainctl notes neither. */
interface Owner {
  /** The ID comes from the kubeconfig. */
  id?: string
  /** The UID comes from the cluster, where the account may ask. */
  uid?: string
}

export interface BackupAddress {
  server: string
  owner: Owner
  /** The name that `backupFile` gives. */
  file: string
}

export function backupFile(namespace: string, kindId: string, name: string): string {
  return join(fileNameFor(namespace), `${fileNameFor(`${kindId}.${name}`)}.json`)
}

export function backupPath({server, owner: {id, uid}, file}: BackupAddress): string {
  const folder = [hashOfUrl(server), id, uid && fileNameFor(uid)].filter(Boolean).join('.')
  return join(stateFolder('backups'), folder, file)
}

function hashOfUrl(server: string): string {
  return createHash('sha256').update(server.replace(/\/+$/, '')).digest('hex').slice(0, 16)
}

/** The owners of the folders for this URL, those that say the most first. */
async function ownersAt(server: string): Promise<Owner[]> {
  const folders = await readdir(stateFolder('backups')).catch(() => [])
  return folders
    .sort((a, b) => b.length - a.length)
    .map((folder) => folder.split('.'))
    .flatMap(([url, id, uid]) => (url === hashOfUrl(server) ? {id, uid} : []))
}

/** The backups of one job, in any cluster behind this URL. One that cannot be looked for counts as there. */
export async function backupsNamed(server: string, file: string): Promise<BackupAddress[]> {
  const addresses = (await ownersAt(server)).map((owner) => ({server, owner, file}))
  const areAbsent = await Promise.all(addresses.map((each) => access(backupPath(each)).then(() => false, isAbsence)))
  return addresses.filter((_, place) => !areAbsent[place])
}

/** All the backups of any cluster behind this URL, or those of one namespace. */
export async function backupsIn(server: string, namespace: string | undefined): Promise<BackupAddress[]> {
  const folder = namespace === undefined ? '' : fileNameFor(namespace)
  const ofOwner = async (owner: Owner): Promise<BackupAddress[]> => {
    const names = await readdir(backupPath({server, owner, file: folder}), {recursive: true}).catch(() => [])
    return names.filter((name) => name.endsWith('.json')).map((name) => ({server, owner, file: join(folder, name)}))
  }
  return (await Promise.all((await ownersAt(server)).map(ofOwner))).flat()
}

function isAbsence({code}: NodeJS.ErrnoException): boolean {
  return code === 'ENOENT' || code === 'ENOTDIR'
}

/** The file is also a Kubernetes `List`, so that kubectl can restore the job where trainctl is not at hand. */
export async function saveBackup(
  address: BackupAddress,
  {oldUid, savedAt, job, companions, fingerprints, carried}: Backup,
): Promise<string> {
  const path = backupPath(address)
  const header = {format: FORMAT, version: VERSION, server: address.server, oldUid, savedAt, carried: carried.length}
  const list = {...header, fingerprints, apiVersion: 'v1', kind: 'List', items: [...companions, ...carried, job]}
  try {
    await writePrivateFile(path, `${JSON.stringify(list, null, 2)}\n`)
    return path
  } catch (error) {
    throw localError(
      `The backup cannot be saved, so the job was not deleted: ${(error as Error).message}`,
      'Make that folder writable, or point XDG_STATE_HOME at one that is.',
    )
  }
}

export async function loadBackup(address: BackupAddress): Promise<Backup | undefined> {
  const path = backupPath(address)
  const text = await readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (isAbsence(error)) return undefined
    throw localError(
      `A backup may be there, and cannot be read: ${error.message}`,
      'Make it readable, or move it away.',
    )
  })
  if (text === undefined) return undefined
  const stored = parseJson(text)
  if (isRecord(stored) && stored.format === FORMAT && Number(stored.version) > VERSION) {
    throw localError(
      `The backup ${path} was saved by a newer trainctl (format ${stored.version}).`,
      'Finish the recreate with that version.',
    )
  }
  const backup = isRecord(stored) && stored.format === FORMAT ? fromVersion1(stored) : undefined
  if (backup) return backup
  throw localError(`The backup ${path} is damaged.`, 'Move it away, and recreate the job from its manifest with -f.')
}

/** A backup that will not go does no harm: the next recreate sees that its job exists. */
export async function removeBackup(address: BackupAddress): Promise<void> {
  await removePrivateFile(backupPath(address)).catch(() => undefined)
}

function fromVersion1({items, oldUid, savedAt, fingerprints, carried}: Record<string, unknown>): Backup | undefined {
  const isObject = (item: unknown): item is KubeObject =>
    isRecord(item) &&
    isRecord(item.metadata) &&
    [item.apiVersion, item.kind, item.metadata.name].every((field) => typeof field === 'string')
  if (!Array.isArray(items) || !items.every(isObject) || typeof oldUid !== 'string' || typeof carried !== 'number')
    return undefined
  const job = items.at(-1)
  const firstCarried = items.length - 1 - carried
  if (!Number.isInteger(carried) || carried < 0 || firstCarried < 0) return undefined
  return (
    job && {
      oldUid,
      savedAt: String(savedAt),
      job,
      companions: items.slice(0, firstCarried),
      ...(Array.isArray(fingerprints) && {fingerprints}),
      carried: items.slice(firstCarried, -1),
    }
  )
}

/** The parser's own message would quote the file, which can hold a Secret. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}
