import {randomUUID} from 'node:crypto'
import {accessSync, constants, lstatSync, readdirSync, realpathSync} from 'node:fs'
import {basename, dirname, join, sep} from 'node:path'
import {Readable} from 'node:stream'
import {Header, Pack, ReadEntry} from 'tar'
import {sumOf} from '../collections/sums'
import {type CommandError, localError} from '../contract/command-error'
import {nameOf} from './ends'
import type {Tally} from './tally'

const READ_BYTES = 256 * 1024

/** A local file or folder, as the archive that `RECEIVE` takes. */
export class Upload {
  failure: CommandError | undefined
  private readonly source: string
  private readonly sizes: number[] = []
  private readonly lastEntry = `.trainctl-${randomUUID().slice(0, 8)}`

  /** Refuses at once what cannot be read. */
  constructor(readonly local: string) {
    try {
      this.source = realpathSync(local)
      const info = lstatSync(this.source)
      if (!info.isFile() && !info.isDirectory()) throw new Error('it is neither a file nor a folder')
      this.measure(this.source)
    } catch (error) {
      throw this.unreadable(error as Error)
    }
  }

  /** What `RECEIVE` takes after the target. */
  get arguments(): string[] {
    return [nameOf(this.local.replaceAll(sep, '/')) ?? '', basename(this.source), this.lastEntry]
  }

  open(tally: Tally): Readable {
    for (const size of this.sizes) tally.addFile(size)
    tally.expect(sumOf(this.sizes, Number))
    const pack = new Pack({cwd: dirname(this.source), portable: true, strict: true, maxReadSize: READ_BYTES})
    const last = new ReadEntry(new Header({path: this.lastEntry, type: 'File', size: 0, mode: 0o600}))
    const stream = new Readable({read: () => void pack.resume(), highWaterMark: READ_BYTES})
    pack.on('data', (chunk: Buffer) => {
      tally.add(chunk.length)
      if (!stream.push(chunk)) pack.pause()
    })
    pack.on('end', () => stream.push(null))
    pack.on('error', (error) => {
      this.failure ??= this.unreadable(error as Error)
      stream.destroy(this.failure)
    })
    pack.add(basename(this.source)).add(last).end()
    last.end()
    return stream.on('error', () => {})
  }

  private measure(path: string): void {
    const info = lstatSync(path)
    if (info.isFile()) accessSync(path, constants.R_OK)
    if (info.isDirectory()) for (const name of readdirSync(path)) this.measure(join(path, name))
    else this.sizes.push(info.isFile() ? info.size : 0)
  }

  private unreadable({message}: Error): CommandError {
    return localError(`Cannot read ${this.local}: ${message}.`, 'Give a file or a folder that you may read.')
  }
}
