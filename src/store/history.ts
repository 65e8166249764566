// A run is a few files, each written once and named `UID.GRADE.TIME.BYTES.jsonl`. No command changes another's file,
// so none needs a lock, and the names alone say which to read and which to drop. The first line of a file is the
// summary, and the second the evidence.
import {closeSync, openSync, readdirSync, readFileSync, readSync} from 'node:fs'
import {rm, stat} from 'node:fs/promises'
import {join} from 'node:path'
import {groupBy} from '../collections/groups'
import {sumOf} from '../collections/sums'
import {localError} from '../contract/command-error'
import type {RunEvidence, RunRecord, RunSummary} from '../history/record'
import {writePrivateFile} from './private-file'
import {stateFolder} from './state-folder'

const FORMAT = 'trainctl-run'
const VERSION = 1
const MOST_RUNS = 5000
const MOST_BYTES = 256 << 20
const ABANDONED_MS = 60_000
const FILE_NAME = /^([\w-]+)\.(\d)\.(\d+)\.(\d+)\.jsonl$/
const DRAFT_NAME = /\.jsonl\.\w+\.tmp$/

/** How much a file tells. The first is kept beside the best, since only it knows how the run was made. */
const GRADE = {made: 0, seen: 1, deleted: 2, ended: 3, endedWithLogs: 4}

interface RunFile {
  name: string
  uid: string
  grade: number
  savedAt: number
  bytes: number
}

/** The files of one run, the best first. */
export interface StoredRun {
  uid: string
  files: RunFile[]
  hasEnded: boolean
  hasLogs: boolean
}

/** The least recently saved first. */
export function storedRuns(names = namesInFolder()): StoredRun[] {
  const files = names.flatMap((name) => {
    const [, uid, grade, savedAt, bytes] = FILE_NAME.exec(name) ?? []
    return uid ? {name, uid, grade: Number(grade), savedAt: Number(savedAt), bytes: Number(bytes)} : []
  })
  // Of two looks at an ended job, the later may find its pods gone.
  const better = (a: RunFile, b: RunFile): number =>
    b.grade - a.grade || (a.grade >= GRADE.ended && b.bytes - a.bytes) || b.savedAt - a.savedAt
  const lastSaved = (run: StoredRun): number => Math.max(...run.files.map(({savedAt}) => savedAt))
  return [...groupBy(files, ({uid}) => uid)]
    .map(([uid, own]) => ({
      uid,
      files: own.sort(better),
      hasEnded: own.some(({grade}) => grade >= GRADE.ended),
      hasLogs: own.some(({grade}) => grade === GRADE.endedWithLogs),
    }))
    .sort((a, b) => lastSaved(a) - lastSaved(b))
}

function namesInFolder(): string[] {
  try {
    return readdirSync(stateFolder('history'))
  } catch (error) {
    const {code, message} = error as NodeJS.ErrnoException
    if (code === 'ENOENT' || code === 'ENOTDIR') return []
    throw localError(`The history cannot be read: ${message}`, 'Make that folder readable.')
  }
}

export async function saveRun({summary, evidence}: RunRecord, isMade: boolean): Promise<void> {
  const hasLogs = Object.keys(evidence.snapshot.logs).length > 0
  const ofResult = {unknown: GRADE.seen, Deleted: GRADE.deleted, Failed: undefined, Succeeded: undefined}
  const grade = isMade ? GRADE.made : (ofResult[summary.run.result] ?? (hasLogs ? GRADE.endedWithLogs : GRADE.ended))
  const text = `${JSON.stringify({format: FORMAT, version: VERSION, summary})}\n${JSON.stringify(evidence)}\n`
  const name = `${summary.uid}.${grade}.${Date.now()}.${Buffer.byteLength(text)}.jsonl`
  if (FILE_NAME.test(name)) await writePrivateFile(join(stateFolder('history'), name), text, {isDurable: false})
}

/** Drops the files that better ones have replaced, the oldest runs past the limits, and what a killed command left. */
export async function tidyHistory(): Promise<void> {
  const names = namesInFolder()
  const runs = storedRuns(names)
  const isNeeded = (file: RunFile, place: number): boolean => place === 0 || file.grade === GRADE.made
  const size = (run: StoredRun): number => sumOf(run.files.filter(isNeeded), ({bytes}) => bytes)
  let bytes = sumOf(runs, size)
  const spare = runs.flatMap((run, place) => {
    const isPastLimit = runs.length - place > MOST_RUNS || bytes > MOST_BYTES
    if (isPastLimit) bytes -= size(run)
    return run.files.filter((file, rank) => isPastLimit || !isNeeded(file, rank)).map(({name}) => name)
  })
  for (const name of names.filter((each) => DRAFT_NAME.test(each))) {
    const info = await stat(join(stateFolder('history'), name)).catch(() => undefined)
    if (info && Date.now() - info.mtimeMs > ABANDONED_MS) spare.push(name)
  }
  await removeFiles(spare)
}

/** All of them, where none are named. */
export function removeRuns(runs?: StoredRun[]): Promise<void> {
  const isOurs = (name: string): boolean => FILE_NAME.test(name) || DRAFT_NAME.test(name)
  return removeFiles(runs ? runs.flatMap(({files}) => files.map(({name}) => name)) : namesInFolder().filter(isOurs))
}

async function removeFiles(names: string[]): Promise<void> {
  await Promise.all(names.map((name) => rm(join(stateFolder('history'), name), {force: true}))).catch(
    (error: Error) => {
      throw localError(`The history cannot be changed: ${error.message}`, 'Make that folder writable.')
    },
  )
}

/** `undefined` for a run that is damaged, or from a newer trainctl. */
export function readSummary({files}: StoredRun): RunSummary | undefined {
  const read = (file: RunFile): RunSummary | undefined => summaryIn(attempt(() => firstLineOf(file)))
  const made = files.find(({grade}) => grade === GRADE.made)
  const origin = made && read(made)
  for (const file of files) {
    const best = file === made ? origin : read(file)
    if (!best) continue
    const {overrides, commit, dirty, attempt: number} = (origin ?? best).run
    return {...best, run: {...best.run, overrides, commit, dirty, attempt: Math.max(number, best.run.attempt)}}
  }
  return undefined
}

/** `first` is the job as it was made, where trainctl made it. */
export function readEvidence({files}: StoredRun, which: 'best' | 'first'): RunEvidence | undefined {
  for (const file of which === 'best' ? files : files.toReversed()) {
    const [head, body = ''] =
      attempt(() => readFileSync(join(stateFolder('history'), file.name), 'utf8'))?.split('\n') ?? []
    const evidence = summaryIn(head) && attempt((): RunEvidence => JSON.parse(body))
    if (evidence?.snapshot?.job) return evidence
  }
  return undefined
}

function summaryIn(line: string | undefined): RunSummary | undefined {
  const {format, version, summary} = attempt(() => JSON.parse(line ?? '')) ?? {}
  return format === FORMAT && version === VERSION && summary?.run ? summary : undefined
}

const chunk = Buffer.allocUnsafe(8192)

function firstLineOf({name}: RunFile): string {
  const descriptor = openSync(join(stateFolder('history'), name), 'r')
  try {
    const pieces: Buffer[] = []
    for (;;) {
      const read = chunk.subarray(0, readSync(descriptor, chunk))
      const end = read.indexOf('\n')
      if (end >= 0 || read.length === 0) return Buffer.concat([...pieces, read.subarray(0, end)]).toString()
      pieces.push(Buffer.from(read))
    }
  } finally {
    closeSync(descriptor)
  }
}

/** Another command may have dropped the file since the folder was listed. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}
