import {existsSync, readFileSync, statSync} from 'node:fs'
import {dirname, join, relative, sep} from 'node:path'
import ignore, {type Ignore} from 'ignore'
import {textOf} from '../../text/decode'

export const OWN_IGNORE_FILE = '.trainctlignore'

/** The patterns of one file, and the folder that they count from. */
export type Rules = {base: string; patterns: Ignore; isOwn: boolean}[]

/** The rules that hold inside a folder. Once it is entered, a pattern for the folder itself says nothing of its files. */
export function entering(folder: string, inherited: Rules): Rules {
  const newPatterns = (): Ignore => ignore({ignorecase: false, allowRelativePaths: true})
  const outer = inherited.map((rule) => {
    if (!isIgnored([rule], folder, true)) return rule
    const literal = relative(rule.base, folder)
      .split(sep)
      .join('/')
      .replace(/[\\*?[\]]/g, '\\$&')
    return {...rule, patterns: newPatterns().add(rule.patterns).add(`!/${literal}/`)}
  })
  const own = ['.gitignore', OWN_IGNORE_FILE]
    .filter((name) => statSync(join(folder, name), {throwIfNoEntry: false})?.isFile())
    .map((name) => ({
      base: folder,
      patterns: newPatterns().add(textOf(readFileSync(join(folder, name)))),
      isOwn: name === OWN_IGNORE_FILE,
    }))
  return [...outer, ...own]
}

/** A subfolder of a repository is under the rules of the folders above it. */
export function rulesAbove(root: string): Rules {
  const above: string[] = []
  for (let place = root; !existsSync(join(place, '.git')); place = dirname(place)) {
    if (dirname(place) === place) return []
    above.unshift(dirname(place))
  }
  return above.reduce((rules: Rules, folder) => entering(folder, rules), [])
}

export function isIgnored(rules: Rules, path: string, isFolder: boolean): boolean {
  return decisionOn(rules, path, isFolder)?.ignored ?? false
}

/** A `!` line of trainctl's own file names it. */
export function isAskedFor(rules: Rules, path: string): boolean {
  return (
    decisionOn(
      rules.filter(({isOwn}) => isOwn),
      path,
      false,
    )?.unignored ?? false
  )
}

/** The deepest file that has a say decides, and trainctl's own before git's. */
function decisionOn(rules: Rules, path: string, isFolder: boolean): {ignored: boolean; unignored: boolean} | undefined {
  const matches = rules
    .toSorted((a, b) => Number(a.isOwn) - Number(b.isOwn))
    .flatMap(({base, patterns}) => {
      const within = relative(base, path).split(sep)
      return within[0] === '..' ? [] : patterns.test(within.join('/') + (isFolder ? '/' : ''))
    })
  return matches.findLast(({ignored, unignored}) => ignored || unignored)
}
