import {createHash} from 'node:crypto'
import {readdir, readFile} from 'node:fs/promises'
import {join} from 'node:path'
import {localError} from '../contract/command-error'
import {isRecord} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {fileNameFor} from '../text/file-name'
import {removePrivateFile, writePrivateFile} from './private-file'
import {stateFolder} from './state-folder'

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

export interface BackupAddress {
  server: string
  namespace: string
  kindId: string
  name: string
}

export function backupPath({server, namespace, kindId, name}: BackupAddress): string {
  return join(clusterFolder(server), fileNameFor(namespace), `${fileNameFor(`${kindId}.${name}`)}.json`)
}

function clusterFolder(server: string): string {
  const cluster = createHash('sha256').update(server.replace(/\/+$/, '')).digest('hex').slice(0, 16)
  return join(stateFolder('backups'), cluster)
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

export function loadBackup(address: BackupAddress): Promise<Backup | undefined> {
  return readBackup(backupPath(address))
}

/** All the backups of a cluster, or of one of its namespaces. */
export async function loadBackups(server: string, namespace: string | undefined): Promise<Backup[]> {
  const folder = namespace === undefined ? clusterFolder(server) : join(clusterFolder(server), fileNameFor(namespace))
  const names = await readdir(folder, {recursive: true}).catch(() => [])
  const backups = await Promise.all(
    names.filter((name) => name.endsWith('.json')).map((name) => readBackup(join(folder, name))),
  )
  return backups.flatMap((backup) => backup ?? [])
}

async function readBackup(path: string): Promise<Backup | undefined> {
  const text = await readFile(path, 'utf8').catch(({code, message}: NodeJS.ErrnoException) => {
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined
    throw localError(`A backup may be there, and cannot be read: ${message}`, 'Make it readable, or move it away.')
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
