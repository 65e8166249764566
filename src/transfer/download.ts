import {existsSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, renameSync, rmSync} from 'node:fs'
import {basename, dirname, join, resolve} from 'node:path'
import {Writable} from 'node:stream'
import {type ReadEntry, UnpackSync} from 'tar'
import {CommandError, clusterError, localError} from '../contract/command-error'
import {quoted} from '../text/phrases'
import {EntryRules, isFile} from './entries'
import type {Tally} from './tally'

const LONGEST_FIRST_LINE = 64
const PARTIAL = 'partial'

/** Unpacks what `SEND` prints into a hidden folder beside the target, and moves it into place once it is whole. */
export class Download {
  readonly input = new Writable({
    highWaterMark: 1 << 20,
    write: (chunk: Buffer, _, done) => {
      try {
        this.take(chunk)
      } catch (error) {
        this.failure ??= error as Error
      }
      done(this.failure && this.explained(this.failure))
    },
  }).on('error', () => {})
  readonly leftOut: string[] = []
  private readonly rules = new EntryRules()
  private firstLine = ''
  private begun: {target: string; stage: string; unpack: UnpackSync} | undefined
  private hasEnded = false
  private failure: Error | undefined

  constructor(
    private readonly local: string,
    private readonly name: string | undefined,
    private readonly tally: Tally,
  ) {}

  /** Returns where it is now. */
  finish(): string {
    const {begun} = this
    if (!begun || !this.hasEnded || (this.isOneFile && this.tally.files !== 1))
      throw clusterError('The stream ended before the archive did, so nothing was kept.', 'Try again.')
    try {
      const moves = movesFor(join(begun.stage, PARTIAL), begun.target)
      for (const [from, to] of moves) renameSync(from, to)
      return begun.target
    } catch (error) {
      throw this.explained(error as Error)
    }
  }

  /** Removes whatever was not moved into place. */
  close(): void {
    if (this.begun) rmSync(this.begun.stage, {recursive: true, force: true})
  }

  private get isOneFile(): boolean {
    return this.firstLine.startsWith('file')
  }

  private take(chunk: Buffer): void {
    if (this.hasEnded) return
    if (this.begun) {
      this.tally.add(chunk.length)
      this.begun.unpack.write(chunk)
      return
    }
    const end = chunk.indexOf('\n') + 1
    this.firstLine += chunk.toString('latin1', 0, Math.min(end || chunk.length, LONGEST_FIRST_LINE))
    if (end === 0 && this.firstLine.length < LONGEST_FIRST_LINE) return
    const [, sort, size] = /^(file|folder) (\d*)\n$/.exec(this.firstLine) ?? []
    if (!sort) throw unsound('it starts with something else')
    this.tally.expect(Number(size) * (this.isOneFile ? 1 : 1024))
    this.begin()
    this.take(chunk.subarray(end))
  }

  private begin(): void {
    const target = targetOf(this.local, this.name)
    isMerge(target, !this.isOneFile)
    // A folder that exists may be a mount point, and a rename cannot cross into one.
    const beside = lstatSync(target, {throwIfNoEntry: false})?.isDirectory() ? target : dirname(target)
    mkdirSync(beside, {recursive: true})
    const stage = mkdtempSync(join(beside, '.trainctl-partial-'))
    const cwd = this.isOneFile ? stage : join(stage, PARTIAL)
    const unpack = new UnpackSync({
      cwd,
      strict: true,
      preserveOwner: false,
      brotli: false,
      zstd: false,
      filter: (_, entry) => this.admits(entry as ReadEntry),
    })
    this.begun = {target, stage, unpack}
    mkdirSync(cwd, {recursive: true})
    unpack.on('eof', () => (this.hasEnded = true))
    unpack.on('error', (error: Error) => (this.failure ??= error))
    unpack.on('ignoredEntry', (entry: ReadEntry) => this.leftOut.push(entry.path.replace(/^\.\//, '')))
  }

  private admits(entry: ReadEntry): boolean {
    const ruling = this.isOneFile && (!isFile(entry) || this.tally.files > 0) ? 'refuse' : this.rules.rule(entry)
    if (ruling === 'refuse') this.failure ??= unsound(`its entry ${quoted(entry.path)} would land outside the target`)
    if (ruling !== 'take' || this.failure) return false
    if (this.isOneFile) entry.path = PARTIAL
    // No set-user-id bit from a cluster.
    entry.mode = (entry.mode ?? 0o644) & 0o777
    if (entry.type !== 'Directory') this.tally.addFile(entry.size)
    return true
  }

  private explained(error: Error): CommandError {
    if (error instanceof CommandError) return error
    if (!('syscall' in error)) return unsound(error.message)
    return localError(`Cannot write to ${this.local}: ${error.message}.`, 'Check the free space and your rights there.')
  }
}

function unsound(why: string): CommandError {
  return clusterError(`The job sent an archive that cannot be trusted: ${why}. Nothing was kept.`, 'Try again.')
}

/** A link that the user names is followed. No other is. */
function targetOf(local: string, name: string | undefined): string {
  const given = existsSync(local) ? realpathSync(local) : resolve(local)
  const isFolder = lstatSync(given, {throwIfNoEntry: false})?.isDirectory() ?? /[/\\]$/.test(local)
  return isFolder && name ? join(given, basename(name)) : given
}

/** Returns whether a folder is there to merge into. A file replaces a file or a link, and nothing else is replaced. */
function isMerge(target: string, isFolder: boolean): boolean {
  const there = lstatSync(target, {throwIfNoEntry: false})
  if (!there || (!isFolder && (there.isFile() || there.isSymbolicLink()))) return false
  if (isFolder && there.isDirectory()) return true
  throw localError(
    `${target} is there, and is no ${isFolder ? 'folder' : 'file'}, so nothing was copied.`,
    'Move it away, or choose another target.',
  )
}

/** All are worked out before the first is made, so that a clash changes nothing. */
function movesFor(from: string, to: string): [string, string][] {
  if (!isMerge(to, lstatSync(from).isDirectory())) return [[from, to]]
  return readdirSync(from).flatMap((name) => movesFor(join(from, name), join(to, name)))
}
