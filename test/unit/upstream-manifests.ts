// The operators' own example manifests. They are not this project's, so a developer brings them.
import {readdirSync, readFileSync} from 'node:fs'
import {join} from 'node:path'

/** Every YAML file under the folder, by its path there. */
export function manifestsIn(folder: string) {
  return readdirSync(folder, {recursive: true, encoding: 'utf8'})
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => ({name, text: readFileSync(join(folder, name), 'utf8')}))
}

export function upstreamManifests(skip: (reason: string) => never) {
  const folder = process.env.TRAINCTL_UPSTREAM
  return folder ? manifestsIn(join(folder, 'manifests')) : skip('needs TRAINCTL_UPSTREAM: see docs/testing.md')
}
