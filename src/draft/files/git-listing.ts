import {spawnSync} from 'node:child_process'
import {relative, sep} from 'node:path'
import {nameFrom} from '../../base/file-names'
import {oneLine} from '../../base/phrases'
import {GIT_OPTIONS, gitEnvironment} from '../../local/git'
import {literalPattern} from './ignore-rules'

const LONGEST_ANSWER = 256 * 1024 * 1024
const TIME_LIMIT_MS = 60_000

/** What git lists in a folder, by name. A file has nothing below it, and nor has a repository inside this one. */
export type Listing = Map<string, Listing>

/**
 * The files of a folder that git tracks, or would add, or else why git cannot tell. The folder is wanted, so a rule
 * that ignores the folder itself does not count.
 */
export function listingOf(folder: string, repository: string): Listing | {failure: string} {
  const parts = relative(repository, folder).split(sep).filter(Boolean)
  const wanted = parts.map((_, place) => `--exclude=!/${literalPattern(parts.slice(0, place + 1).join('/'))}/`)
  // Nothing that compares a file's content is asked, since that would run the repository's filters.
  const question = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...wanted]
  const {error, status, stdout, stderr} = spawnSync('git', [...GIT_OPTIONS, ...question], {
    cwd: folder,
    env: gitEnvironment(),
    maxBuffer: LONGEST_ANSWER,
    timeout: TIME_LIMIT_MS,
  })
  if (error) return {failure: 'code' in error && error.code === 'ENOENT' ? 'git is not installed' : error.message}
  if (status !== 0) return {failure: oneLine(String(stderr).split('\n')[0] || `git exited with ${status}`)}
  const listing: Listing = new Map()
  for (const path of stdout.toString('latin1').split('\0')) add(listing, nameFrom(Buffer.from(path, 'latin1')))
  return listing
}

function add(listing: Listing, path: string): void {
  let place = listing
  for (const name of path.split('/')) {
    // Git does not check the paths in an index, and none may lead out of the folder.
    if (['', '.', '..'].includes(name)) return
    const below: Listing = place.get(name) ?? new Map()
    place.set(name, below)
    place = below
  }
}
