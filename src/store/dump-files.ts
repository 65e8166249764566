import {createReadStream} from 'node:fs'
import {readdir, readFile, stat} from 'node:fs/promises'
import {join} from 'node:path'
import type {Readable} from 'node:stream'
import {CommandError, usageError} from '../contract/command-error'
import {hintOf} from '../contract/hints'
import {isRecord} from '../kubernetes/fields'
import type {KubeObject} from '../kubernetes/objects'
import {DUMP_LIMITS, mebibytes} from '../manifest/limits'
import {readUpTo} from '../manifest/read/bounded-read'
import {decodeText} from '../manifest/read/decode'
import {parseObjects} from '../manifest/read/parse'
import {parseTime} from '../text/time'
import {DUMP_FILE, DUMP_FORMAT, DUMP_VERSION, type Dump} from './dump-format'
import {lengthenTails} from './saved-logs'

export interface Recording {
  /** What `--artifacts` saved. */
  dumps: Dump[]
  /** What `kubectl get` wrote. */
  objects: KubeObject[]
  /** When the objects' file was last written. */
  savedAt: number
}

/** Reads a file, a folder of them, or `-`. */
export async function readRecording(path: string): Promise<Recording> {
  if (path === '-') {
    if (process.stdin.isTTY) throw unreadable('stdin', 'it is a terminal')
    return readPipe(process.stdin, 'stdin')
  }
  try {
    const info = await stat(path)
    if (info.size > DUMP_LIMITS.bytes) throw oversized(path)
    if (info.isFile()) return recordingIn(await readFile(path), path, info.mtimeMs)
    if (!info.isDirectory()) return await readPipe(createReadStream(path), path)
    const names = (await readdir(path)).filter((name) => /\.(json|ya?ml)$/i.test(name)).sort()
    // The other files of an `--artifacts` folder are reports.
    const saved = names.includes(DUMP_FILE) ? await readRecording(join(path, DUMP_FILE)) : undefined
    for (const snapshot of saved?.dumps[0]?.snapshots ?? []) await lengthenTails(path, snapshot)
    if (saved?.dumps.length) return saved
    const others = names.filter((name) => name !== DUMP_FILE).map((name) => readRecording(join(path, name)))
    return combined([...(saved ? [saved] : []), ...(await Promise.all(others))])
  } catch (error) {
    if (error instanceof CommandError) throw error
    throw unreadable(
      path,
      (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'there is no such file' : (error as Error).message,
    )
  }
}

async function readPipe(stream: Readable, name: string): Promise<Recording> {
  const bytes = await readUpTo(DUMP_LIMITS.bytes, stream)
  if (!bytes) throw oversized(name)
  return recordingIn(bytes, name, Date.now())
}

function recordingIn(bytes: Uint8Array, name: string, writtenAt: number): Recording {
  const dump = dumpIn(bytes, name)
  return dump
    ? {dumps: [dump], objects: [], savedAt: 0}
    : {dumps: [], objects: parseObjects(bytes, name), savedAt: writtenAt}
}

/** A tool that rewrites JSON may put the keys in any order. */
function dumpIn(bytes: Uint8Array, name: string): Dump | undefined {
  const text = decodeText(bytes, name)
  if (!/^\s*\{/.test(text) || !new RegExp(`"format"\\s*:\\s*"${DUMP_FORMAT}"`).test(text)) return undefined
  let stored: unknown
  try {
    stored = JSON.parse(text)
  } catch {
    throw unreadable(name, 'it is cut short or damaged')
  }
  if (!isRecord(stored) || stored.format !== DUMP_FORMAT) return undefined
  if (Number(stored.version) > DUMP_VERSION)
    throw unreadable(name, `it has format ${stored.version}, from a newer trainctl than this one`)
  if (stored.version !== DUMP_VERSION || !Array.isArray(stored.jobs) || !parseTime(String(stored.savedAt)))
    throw unreadable(name, 'it is damaged')
  return {savedAt: String(stored.savedAt), snapshots: stored.jobs}
}

function oversized(path: string): CommandError {
  return unreadable(path, `it is larger than ${mebibytes(DUMP_LIMITS.bytes)}`)
}

export function combined(recordings: Recording[]): Recording {
  return {
    dumps: recordings.flatMap(({dumps}) => dumps),
    objects: recordings.flatMap(({objects}) => objects),
    savedAt: Math.max(0, ...recordings.map(({savedAt}) => savedAt)),
  }
}

export const HOW_TO_DUMP = hintOf(
  'Give a folder saved by --artifacts, or make a dump:',
  'kubectl get jobs,pods,events -o json > dump.json',
)

export function unreadable(path: string, reason: string): CommandError {
  return usageError(`Cannot read ${path}: ${reason}.`, HOW_TO_DUMP)
}
