import {lstatSync, readFileSync, realpathSync, statSync} from 'node:fs'
import {isAbsolute, join, relative, sep} from 'node:path'
import {bytesOf, shownName} from '../../base/file-names'
import {localError} from '../../contract/command-error'
import {holdsCredentials} from './credentials'
import {OWN_IGNORE_FILE} from './ignore-rules'
import {Selection} from './selection'

/** This limit counts folders and links too, but nothing that is ignored. */
const MOST_ENTRIES = 100_000

export interface FoundFile {
  /** The path from the folder, with `/` between the parts. */
  path: string
  source: string
  size: number
  isExecutable: boolean
  isAskedFor: boolean
}

/** A file that may hold credentials stays here, unless it is asked for by name. */
export function isWithheld({path, source, size, isAskedFor}: Omit<FoundFile, 'isExecutable'>): boolean {
  return !isAskedFor && holdsCredentials([source.split(sep).join('/'), path], size, () => readFileSync(bytesOf(source)))
}

/** A folder's files as `Selection` chooses them, without anything that a link leads out to. */
export class Walk {
  readonly found: FoundFile[] = []
  readonly skippedLinks: string[] = []
  readonly absentSubmodules: string[] = []
  private readonly root: string
  private readonly selection: Selection
  private entries = 0

  /** It stops soon after `mostFiles`, so that a wrong folder is refused at once. */
  constructor(
    folder: string,
    private readonly mostFiles: number,
  ) {
    this.root = realpathSync.native(folder)
    if (!statSync(this.root).isDirectory()) throw new Error('it is no folder')
    this.selection = new Selection(this.root)
    this.visit(this.root, '', [this.root])
  }

  get isCutShort(): boolean {
    return this.entries > MOST_ENTRIES || this.found.length > this.mostFiles
  }

  get gitFailure(): string | undefined {
    return this.selection.gitFailure
  }

  private visit(folder: string, prefix: string, trail: string[]): void {
    for (const name of this.selection.candidatesIn(folder)) {
      if (this.isCutShort) return
      const listed = join(folder, name)
      const own = lstatSync(bytesOf(listed), {throwIfNoEntry: false})
      if (!own) continue
      const source = own.isSymbolicLink() ? targetOf(listed) : listed
      const info = source === undefined || source === listed ? own : statSync(source)
      if (!this.selection.takes(listed, info.isDirectory())) continue
      this.entries++
      const path = prefix + name
      if (shownName(name) !== name)
        throw localError(
          `--files cannot ship ${shownName(path)}, whose name is not UTF-8.`,
          `Rename it, or leave it out with a pattern in ${OWN_IGNORE_FILE}.`,
        )
      if (source === undefined || (source !== listed && !this.mayFollow(source, trail))) this.skippedLinks.push(path)
      else if (info.isFile())
        this.found.push({
          path,
          source,
          size: info.size,
          isExecutable: (info.mode & 0o100) !== 0,
          isAskedFor: this.selection.isAskedFor(listed),
        })
      else if (info.isDirectory() && this.selection.isAbsentSubmodule(source)) this.absentSubmodules.push(path)
      else if (info.isDirectory()) this.visit(source, `${path}/`, [...trail, source])
    }
  }

  /** A link may stand for something that is shipped anyway, as long as that makes no circle. */
  private mayFollow(target: string, trail: string[]): boolean {
    const inside = relative(this.root, target)
    const parts = inside.split(sep)
    if (parts[0] === '..' || isAbsolute(inside) || trail.includes(target)) return false
    return parts
      .map((_, place) => join(this.root, ...parts.slice(0, place + 1)))
      .every((each) => this.selection.takes(each, statSync(each).isDirectory()))
  }
}

function targetOf(link: string): string | undefined {
  try {
    return realpathSync.native(link)
  } catch {
    return undefined
  }
}
