import {execFile} from 'node:child_process'
import {resolve} from 'node:path'
import type {RunOrigin} from '../contract/run'
import {nearestFolderWith} from './nearest-folder'

type GitState = Pick<RunOrigin, 'commit' | 'dirty'>

/** A repository's own settings could name a program to watch its files. */
const QUIETLY = ['-c', 'core.fsmonitor=false', '--no-optional-locks']

/** Fills in each answer as it comes, so that a slow `git status` does not cost the commit too. */
export function askGit(folder: string, signal: AbortSignal): {state: GitState; done: Promise<unknown>} {
  const state: GitState = {commit: null, dirty: null}
  const git = (...words: string[]): Promise<string | undefined> =>
    new Promise((answer) => {
      execFile('git', [...QUIETLY, ...words], {cwd: folder, signal}, (error, stdout) =>
        answer(error ? undefined : stdout),
      )
    })
  const ask = async (): Promise<void> => {
    if (!nearestFolderWith('.git', resolve(folder))) return
    state.commit = (await git('rev-parse', '--verify', 'HEAD'))?.trim() ?? null
    const changes = state.commit ? await git('status', '--porcelain') : undefined
    state.dirty = changes === undefined ? null : changes !== ''
  }
  return {state, done: ask().catch(() => undefined)}
}
