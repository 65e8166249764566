import {constants} from 'node:fs'
import {access, type FileHandle, mkdir, open, readFile, stat, writeFile} from 'node:fs/promises'
import {dirname, join} from 'node:path'
import {localError} from '../contract/command-error'
import type {Result} from '../contract/result'
import {isRecord} from '../kubernetes/fields'
import type {LogLine} from '../kubernetes/log-line'
import type {LogSource} from '../lifecycle/log-sources'
import {logKey, type Snapshot} from '../lifecycle/snapshot'
import {DUMP_LIMITS} from '../manifest/limits'
import type {Masker} from '../manifest/masker'
import {fileNameFor} from '../text/file-name'
import {parseTime} from '../text/time'
import {unreadable} from './dump-files'

const FORMAT = 'trainctl-dump'
const VERSION = 1
const DUMP_FILE = 'dump.json'

export interface Dump {
  savedAt: string
  snapshots: Snapshot[]
}

/** The folder of `--artifacts`: logs as they stream, then the report and the dump. */
export class Artifacts {
  private readonly logFiles = new Map<string, Promise<FileHandle>>()

  private constructor(
    readonly folder: string,
    readonly masker: Masker,
  ) {}

  /** Fails now, before a job is created, rather than when there is something to save. */
  static async open(folder: string, masker: Masker): Promise<Artifacts> {
    await prepareFolder(folder, '--artifacts')
    return new Artifacts(folder, masker)
  }

  async appendLog(source: LogSource, lines: LogLine[]): Promise<void> {
    const file = this.logFiles.get(logKey(source)) ?? this.createLog(source)
    this.logFiles.set(logKey(source), file)
    await (await file).appendFile(lines.map(({time, text}) => `${time} ${this.masker.text(text)}\n`).join(''))
  }

  async closeLog(source: LogSource): Promise<void> {
    const file = this.logFiles.get(logKey(source))
    this.logFiles.delete(logKey(source))
    await file?.then((handle) => handle.close()).catch(() => undefined)
  }

  /** The result comes masked, since other reports are made from it too. */
  async saveReport(result: Result, text: string): Promise<void> {
    await writeFile(join(this.folder, 'report.json'), `${JSON.stringify(result, null, 2)}\n`)
    await writeFile(join(this.folder, 'report.txt'), this.masker.text(text))
  }

  async saveDump({savedAt, snapshots}: Dump): Promise<void> {
    const jobs = snapshots.map((snapshot) => this.masked(snapshot))
    await writeFile(
      join(this.folder, DUMP_FILE),
      `${JSON.stringify({format: FORMAT, version: VERSION, savedAt, jobs})}\n`,
    )
  }

  /** The UID keeps apart two pods that had one name. */
  private async createLog({job, pod, podUid, container, attempt}: LogSource): Promise<FileHandle> {
    const path = join(
      this.folder,
      'logs',
      fileNameFor(job),
      `${fileNameFor(`${pod}.${podUid.slice(0, 8)}.${container}.${attempt}`)}.log`,
    )
    await mkdir(dirname(path), {recursive: true})
    return open(path, 'w')
  }

  /** Names each field, so that a change to `Snapshot` cannot change the format unnoticed. */
  private masked({
    job,
    parts,
    pods,
    deletedPods,
    leftovers,
    events,
    context,
    logs,
    sources,
    unserved,
    gone,
    sawFirst,
  }: Snapshot): Snapshot {
    const {masker} = this
    const all = <T extends Snapshot['job']>(objects: T[]): T[] => objects.map((object) => masker.object(object))
    return {
      job: masker.object(job),
      parts: all(parts),
      pods: all(pods),
      deletedPods: all(deletedPods),
      leftovers: all(leftovers),
      events: all(events),
      context: all(context),
      logs: masker.data(logs),
      sources,
      unserved,
      gone,
      sawFirst,
    }
  }
}

export async function prepareFolder(folder: string, flag: string): Promise<void> {
  try {
    await mkdir(folder, {recursive: true})
    await access(folder, constants.W_OK)
  } catch (error) {
    const message = `Cannot write where ${flag} points: ${(error as Error).message}`
    throw localError(message, 'Choose a place that you may write to.')
  }
}

/** Reads a folder saved by `--artifacts`, or the dump in one. `undefined` if the path is neither. */
export async function loadDump(path: string): Promise<Dump | undefined> {
  const isFolder = await stat(path).then(
    (info) => info.isDirectory(),
    () => false,
  )
  const file = isFolder ? join(path, DUMP_FILE) : path
  // A pipe can be read only once, and is for the other reader.
  const isReadable = await stat(file).then(
    (info) => info.isFile() && info.size <= DUMP_LIMITS.bytes,
    () => false,
  )
  const text = isReadable ? await readFile(file, 'utf8').catch(() => '') : ''
  if (!new RegExp(`"format":\\s*"${FORMAT}"`).test(text.slice(0, 200))) return undefined
  let stored: unknown
  try {
    stored = JSON.parse(text)
  } catch {
    throw unreadable(file, 'it is cut short or damaged')
  }
  if (isRecord(stored) && Number(stored.version) > VERSION)
    throw unreadable(file, `it has format ${stored.version}, from a newer trainctl than this one`)
  if (
    !isRecord(stored) ||
    stored.version !== VERSION ||
    !Array.isArray(stored.jobs) ||
    !parseTime(String(stored.savedAt))
  )
    throw unreadable(file, 'it is damaged')
  return {savedAt: String(stored.savedAt), snapshots: stored.jobs}
}
