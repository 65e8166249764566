import {existsSync} from 'node:fs'
import {dirname, join} from 'node:path'

/** The folder itself, or the first above it, that holds something of this name. */
export function nearestFolderWith(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return folder
  return dirname(folder) === folder ? undefined : nearestFolderWith(name, dirname(folder))
}
