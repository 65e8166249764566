import {lstatSync, readdirSync, realpathSync, statSync} from 'node:fs'
import {isAbsolute, join, relative, sep} from 'node:path'
import {entering, isAskedFor, isIgnored, type Rules, rulesAbove} from './ignore-rules'

/** Counts ignored ones too. */
const MOST_ENTRIES = 100_000

export interface FoundFile {
  /** From the folder, with `/` between the parts. */
  path: string
  source: string
  size: number
  isExecutable: boolean
  isAskedFor: boolean
}

/** A folder's files as git would see them, without `.git` and without anything that a link leads out to. */
export class Walk {
  readonly found: FoundFile[] = []
  readonly skippedLinks: string[] = []
  private readonly root: string
  private entries = 0

  /** It stops soon after `mostFiles`, so that a wrong folder is refused at once. */
  constructor(
    folder: string,
    private readonly mostFiles: number,
  ) {
    this.root = realpathSync(folder)
    this.visit(this.root, '', rulesAbove(this.root), [this.root])
  }

  get isCutShort(): boolean {
    return this.entries > MOST_ENTRIES || this.found.length > this.mostFiles
  }

  private visit(folder: string, prefix: string, inherited: Rules, trail: string[]): void {
    const names = readdirSync(folder).sort()
    const rules = entering(folder, inherited)
    for (const name of names) {
      if (this.isCutShort) return
      if (name === '.git') continue
      this.entries++
      const listed = join(folder, name)
      const own = lstatSync(listed)
      const source = own.isSymbolicLink() ? targetOf(listed) : listed
      const info = source === undefined || source === listed ? own : statSync(source)
      if (isIgnored(rules, listed, info.isDirectory())) continue
      const path = prefix + name
      if (source === undefined || (source !== listed && !this.mayFollow(source, trail))) this.skippedLinks.push(path)
      else if (info.isDirectory()) this.visit(source, `${path}/`, rules, [...trail, source])
      else if (info.isFile())
        this.found.push({
          path,
          source,
          size: info.size,
          isExecutable: (info.mode & 0o100) !== 0,
          isAskedFor: isAskedFor(rules, listed),
        })
    }
  }

  /** A link may stand for something that is shipped anyway, as long as that makes no circle. */
  private mayFollow(target: string, trail: string[]): boolean {
    const inside = relative(this.root, target)
    const parts = inside.split(sep)
    if (parts[0] === '..' || isAbsolute(inside) || parts.includes('.git') || trail.includes(target)) return false
    let rules = rulesAbove(this.root)
    let place = this.root
    for (const part of parts) {
      rules = entering(place, rules)
      place = join(place, part)
      if (isIgnored(rules, place, statSync(place).isDirectory())) return false
    }
    return true
  }
}

function targetOf(link: string): string | undefined {
  try {
    return realpathSync(link)
  } catch {
    return undefined
  }
}
