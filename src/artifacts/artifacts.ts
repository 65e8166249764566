import {constants} from 'node:fs'
import {access, mkdir, writeFile} from 'node:fs/promises'
import {join} from 'node:path'
import {localError} from '../contract/command-error'
import type {Result} from '../contract/result'
import type {LogSource} from '../diagnose/log-sources'
import {withMaskedObjects} from '../history/record'
import type {LogLine} from '../kube/api/log-line'
import {fileNameFor} from '../local/file-name'
import type {Masker} from '../masking'
import {logKey} from '../snapshot/snapshot'
import {DUMP_FILE, DUMP_FORMAT, DUMP_VERSION, type Dump} from './dump-format'
import {LogFile} from './log-file'
import {savedLogPath} from './saved-logs'

/** The folder of `--artifacts`: logs as they stream, then the report and the dump. */
export class Artifacts {
  private readonly logFiles = new Map<string, Promise<LogFile>>()

  private constructor(
    readonly folder: string,
    private readonly masker: Masker,
  ) {}

  /** Fails now, before a job is created, rather than when there is something to save. */
  static async open(folder: string, masker: Masker): Promise<Artifacts> {
    await prepareFolder(folder, '--artifacts')
    return new Artifacts(folder, masker)
  }

  /** The lines come masked, since they may be shown too. */
  async appendLog(source: LogSource, lines: LogLine[]): Promise<void> {
    const file = this.logFiles.get(logKey(source)) ?? LogFile.open(savedLogPath(this.folder, source))
    this.logFiles.set(logKey(source), file)
    await (await file).add(lines)
  }

  async closeLog(source: LogSource): Promise<void> {
    const file = this.logFiles.get(logKey(source))
    this.logFiles.delete(logKey(source))
    await file?.then((log) => log.close()).catch(() => undefined)
  }

  /** The result comes masked, since other reports are made from it too. */
  async saveReport(result: Result, text: string): Promise<void> {
    await writeFile(join(this.folder, 'report.json'), `${JSON.stringify(result, null, 2)}\n`)
    await writeFile(join(this.folder, 'report.txt'), this.masker.text(text))
  }

  /** An earlier attempt has a dump of its own. Its logs are with the others, under their pods' UIDs. */
  async saveAttempt(name: string, dump: Dump): Promise<void> {
    const folder = join(this.folder, 'attempts', fileNameFor(name))
    await mkdir(folder, {recursive: true})
    await this.saveDump(dump, folder)
  }

  async saveDump({savedAt, snapshots}: Dump, folder = this.folder): Promise<void> {
    const jobs = snapshots.map((each) => ({...withMaskedObjects(each, this.masker), logs: this.masker.data(each.logs)}))
    const version = jobs.some(({declaration}) => declaration) ? DUMP_VERSION : 1
    await writeFile(join(folder, DUMP_FILE), `${JSON.stringify({format: DUMP_FORMAT, version, savedAt, jobs})}\n`)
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
