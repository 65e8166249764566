import {existsSync} from 'node:fs'
import {readdir, readFile, realpath, stat} from 'node:fs/promises'
import {dirname, isAbsolute, join, relative, sep} from 'node:path'
import ignore, {type Ignore} from 'ignore'
import {sumOf} from '../collections/sums'
import {CommandError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {type Finding, finding} from '../contract/findings'
import {formatQuantity} from '../kubernetes/quantity'
import {count, listOf} from '../text/phrases'
import type {ShippedFile} from './shipped-files'

/** What a Secret holds. */
const MOST_BYTES = 1024 * 1024

/** Each is listed in every pod's spec. */
const MOST_FILES = 1000

/** The walk stops here, so that a wrong folder is refused at once. */
const MOST_ENTRIES = 20_000

interface Found {
  /** From the folder, with `/` between the parts. */
  path: string
  source: string
  size: number
  isExecutable: boolean
}

/** The patterns of one `.gitignore`, and the folder that they count from. */
type Rules = {base: string; patterns: Ignore}[]

/** A folder's files as git would see them, without `.git` and without anything that a link leads out to. */
export async function readLocalFiles(folder: string): Promise<{files: ShippedFile[]; notes: Finding[]}> {
  try {
    const root = await realpath(folder)
    const walk = new Walk(root)
    await walk.visit(root, '', await rulesAbove(root), [root])
    const {found, skipped} = walk
    refuseUnshippable(folder, walk)
    const files = await Promise.all(
      found.map(async ({path, source, isExecutable}) => ({path, isExecutable, content: await readFile(source)})),
    )
    const message = `--files leaves out ${count(skipped.length, 'link')} that ${skipped.length === 1 ? 'does' : 'do'} not lead to a shipped file: ${listOf(skipped)}.`
    return {files, notes: skipped.length > 0 ? [finding('usage', message, {severity: 'info'})] : []}
  } catch (error) {
    if (error instanceof CommandError) throw error
    throw filesError(`--files cannot read ${folder}: ${(error as Error).message}`, {
      hint: 'Give a folder that you may read.',
    })
  }
}

class Walk {
  readonly found: Found[] = []
  readonly skipped: string[] = []
  entries = 0

  constructor(private readonly root: string) {}

  async visit(folder: string, prefix: string, inherited: Rules, trail: string[]): Promise<void> {
    const rules = await entering(folder, inherited)
    for (const name of (await readdir(folder)).sort()) {
      if (name === '.git' || ++this.entries > MOST_ENTRIES) continue
      const listed = join(folder, name)
      const source = await realpath(listed).catch(() => undefined)
      const info = source === undefined ? undefined : await stat(source)
      if (isIgnored(rules, listed, info?.isDirectory() ?? false)) continue
      const isSafe = source !== undefined && (source === listed || (await this.mayFollow(source, trail)))
      if (!isSafe) this.skipped.push(prefix + name)
      else if (info?.isDirectory()) await this.visit(source, `${prefix}${name}/`, rules, [...trail, source])
      else if (info?.isFile())
        this.found.push({path: prefix + name, source, size: info.size, isExecutable: (info.mode & 0o100) !== 0})
    }
  }

  /** A link may stand for something that is shipped anyway, as long as that makes no circle. */
  private async mayFollow(target: string, trail: string[]): Promise<boolean> {
    const inside = relative(this.root, target)
    const parts = inside.split(sep)
    if (parts[0] === '..' || isAbsolute(inside) || parts.includes('.git') || trail.includes(target)) return false
    let rules = await rulesAbove(this.root)
    let place = this.root
    for (const part of parts) {
      rules = await entering(place, rules)
      place = join(place, part)
      if (isIgnored(rules, place, (await stat(place)).isDirectory())) return false
    }
    return true
  }
}

/** The rules that hold inside a folder. Once it is entered, a pattern for the folder itself says nothing of its files. */
async function entering(folder: string, inherited: Rules): Promise<Rules> {
  const newPatterns = (): Ignore => ignore({ignorecase: false, allowRelativePaths: true})
  const outer = inherited.map((rule) => {
    if (!isIgnored([rule], folder, true)) return rule
    const literal = relative(rule.base, folder)
      .split(sep)
      .join('/')
      .replace(/[\\*?[\]]/g, '\\$&')
    return {base: rule.base, patterns: newPatterns().add(rule.patterns).add(`!/${literal}/`)}
  })
  const text = await readFile(join(folder, '.gitignore'), 'utf8').catch(() => undefined)
  return text === undefined ? outer : [...outer, {base: folder, patterns: newPatterns().add(text)}]
}

/** A subfolder of a repository is under the rules of the folders above it. */
async function rulesAbove(root: string): Promise<Rules> {
  const above: string[] = []
  for (let place = root; !existsSync(join(place, '.git')); place = dirname(place)) {
    if (dirname(place) === place) return []
    above.unshift(dirname(place))
  }
  let rules: Rules = []
  for (const folder of above) rules = await entering(folder, rules)
  return rules
}

/** The deepest file that has a say decides. */
function isIgnored(rules: Rules, path: string, isFolder: boolean): boolean {
  const matches = rules.flatMap(({base, patterns}) => {
    const within = relative(base, path).split(sep)
    return within[0] === '..' ? [] : patterns.test(within.join('/') + (isFolder ? '/' : ''))
  })
  return matches.findLast(({ignored, unignored}) => ignored || unignored)?.ignored ?? false
}

function refuseUnshippable(folder: string, {found, entries}: Walk): void {
  const bytes = sumOf(found, ({size}) => size)
  const size = (amount: number): string => `${formatQuantity('memory', amount)}B`
  if (found.length === 0)
    throw filesError(`--files finds no file in ${folder}.`, {hint: 'Check the folder, and its .gitignore.'})
  const reserved = found.find(({path}) => path.startsWith('..'))
  if (reserved)
    throw filesError(`Kubernetes cannot mount a file named ${reserved.path}.`, {
      hint: 'Rename it, or list it in .gitignore.',
    })
  if (bytes <= MOST_BYTES && found.length <= MOST_FILES && entries <= MOST_ENTRIES) return
  const largest = found.toSorted((a, b) => b.size - a.size).slice(0, 5)
  throw filesError(
    `${folder} holds ${entries > MOST_ENTRIES ? 'at least ' : ''}${size(bytes)} in ${count(found.length, 'file')}, and --files can ship ${size(MOST_BYTES)}, which is what a Secret holds, in ${MOST_FILES} files. The largest:`,
    {
      details: largest.map((file) => `${size(file.size).padStart(9)}  ${file.path}`),
      hint: 'List what the job does not need in .gitignore, and keep data on a volume.',
    },
  )
}

function filesError(message: string, more: Partial<Finding>): CommandError {
  return new CommandError(EXIT.invalid, [finding('usage', message, more)])
}
