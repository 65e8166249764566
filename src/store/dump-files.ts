import {createReadStream} from 'node:fs'
import {readdir, readFile, stat} from 'node:fs/promises'
import {join} from 'node:path'
import type {Readable} from 'node:stream'
import {CommandError, usageError} from '../contract/command-error'
import {hintOf} from '../contract/hints'
import type {KubeObject} from '../kubernetes/objects'
import {DUMP_LIMITS, mebibytes} from '../manifest/limits'
import {readUpTo} from '../manifest/read/bounded-read'
import {parseObjects} from '../manifest/read/parse'

export interface Recording {
  objects: KubeObject[]
  /** When the file was last written. */
  savedAt: number
}

/** Reads what `kubectl get` wrote: a file, a folder of them, or `-`. */
export async function readRecording(path: string): Promise<Recording> {
  if (path === '-') {
    if (process.stdin.isTTY) throw unreadable('stdin', 'it is a terminal')
    return readPipe(process.stdin, 'stdin')
  }
  try {
    const info = await stat(path)
    if (info.size > DUMP_LIMITS.bytes) throw oversized(path)
    if (info.isFile()) return {objects: parseObjects(await readFile(path), path), savedAt: info.mtimeMs}
    if (!info.isDirectory()) return await readPipe(createReadStream(path), path)
    const names = (await readdir(path)).filter((name) => /\.(json|ya?ml)$/i.test(name)).sort()
    return combined(await Promise.all(names.map((name) => readRecording(join(path, name)))))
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
  return {objects: parseObjects(bytes, name), savedAt: Date.now()}
}

function oversized(path: string): CommandError {
  return unreadable(path, `it is larger than ${mebibytes(DUMP_LIMITS.bytes)}`)
}

export function combined(recordings: Recording[]): Recording {
  return {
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
