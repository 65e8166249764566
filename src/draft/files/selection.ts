import {existsSync, readdirSync} from 'node:fs'
import {basename, dirname, join} from 'node:path'
import {bytesOf, nameFrom} from '../../base/file-names'
import {nearestFolderWith} from '../../local/folders'
import {type Listing, listingOf} from './git-listing'
import {entering, isAskedFor, isIgnored, ownRuling, type Rules, rulesAbove} from './ignore-rules'

/** What decides on the things in one folder. */
interface Scope {
  rules: Rules
  /** Git's word, which takes the place of the `.gitignore` files among the rules. */
  listing?: Listing
}

/** Chooses what is shipped of a folder: what git would, and then what `.trainctlignore` says. It takes real paths. */
export class Selection {
  /** Why git could not answer for a repository. Its `.gitignore` files decide then. */
  gitFailure: string | undefined
  private readonly scopes = new Map<string, Scope>()

  constructor(private readonly root: string) {}

  /** The names that may be shipped, in order. One that git tracks may have been deleted. */
  candidatesIn(folder: string): string[] {
    const {rules, listing} = this.scopeOf(folder)
    const needsAll = !listing || rules.some(({takesBack}) => takesBack)
    const present = needsAll ? readdirSync(bytesOf(folder), 'buffer').map(nameFrom) : []
    return [...new Set([...present, ...(listing?.keys() ?? [])])].sort()
  }

  /** Whether to ship this entry of a folder that is shipped. */
  takes(path: string, isFolder: boolean): boolean {
    const {rules, listing} = this.scopeOf(dirname(path))
    if (basename(path) === '.git') return false
    if (!listing) return !isIgnored(rules, path, isFolder)
    return ownRuling(rules, path, isFolder) ?? listing.has(basename(path))
  }

  isAskedFor(path: string): boolean {
    return isAskedFor(this.scopeOf(dirname(path)).rules, path)
  }

  /** Git lists a submodule as one name, and leaves its folder empty until it is checked out. */
  isAbsentSubmodule(folder: string): boolean {
    const listed = this.scopeOf(dirname(folder)).listing?.get(basename(folder))
    return listed?.size === 0 && readdirSync(bytesOf(folder)).length === 0
  }

  private scopeOf(folder: string): Scope {
    const scope = this.scopes.get(folder) ?? this.enter(folder)
    this.scopes.set(folder, scope)
    return scope
  }

  private enter(folder: string): Scope {
    if (folder === this.root) return {rules: entering(folder, rulesAbove(folder)), listing: this.askGit(folder)}
    const outer = this.scopeOf(dirname(folder))
    const rules = entering(folder, outer.rules)
    // Git has listed too little of a folder that it ignores and `.trainctlignore` takes back.
    const ofGit = outer.rules.filter(({isOwn}) => !isOwn)
    const isTakenBack =
      outer.listing &&
      ownRuling(outer.rules, folder, true) &&
      (!outer.listing.has(basename(folder)) || isIgnored(ofGit, folder, true))
    if (isTakenBack || existsSync(join(folder, '.git'))) return {rules, listing: this.askGit(folder)}
    return {rules, listing: outer.listing?.get(basename(folder))}
  }

  private askGit(folder: string): Listing | undefined {
    const repository = nearestFolderWith('.git', folder)
    const answer = repository === undefined ? undefined : listingOf(folder, repository)
    if (!answer || answer instanceof Map) return answer
    this.gitFailure ??= answer.failure
    return undefined
  }
}
