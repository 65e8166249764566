import {homedir} from 'node:os'
import {sep} from 'node:path'

/** A uid with no passwd entry and no HOME, as in many pods, has none. Container runtimes then use the root. */
export function homeFolder(): string {
  try {
    return homedir()
  } catch {
    return sep
  }
}
