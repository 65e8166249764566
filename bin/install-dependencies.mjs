// Installs the locked dependencies unless they are there, so that `npm test` and the like work alone on a fresh clone.
import {spawnSync} from 'node:child_process'
import {existsSync, lstatSync, readFileSync} from 'node:fs'
import {join} from 'node:path'
import {fileURLToPath} from 'node:url'

const root = fileURLToPath(new URL('..', import.meta.url))
const modules = join(root, 'node_modules')

function readJson(...path) {
  return existsSync(join(...path)) ? JSON.parse(readFileSync(join(...path), 'utf8')) : undefined
}

// npm writes this record last, so an interrupted install has none.
const installed = readJson(modules, '.package-lock.json')?.packages ?? {}
const isCurrent = Object.entries(readJson(root, 'package.json').devDependencies).every(
  ([name, version]) => installed[`node_modules/${name}`]?.version === version,
)

if (!isCurrent) {
  if (lstatSync(modules, {throwIfNoEntry: false})?.isSymbolicLink()) {
    console.error(`${modules} is out of date, and is a link: run "npm ci" where it points.`)
    process.exit(1)
  }
  // The flags undo what an outer `npm install --global` or `npm pack --dry-run` passes down through the environment.
  const command =
    'npm ci --include=dev --ignore-scripts --no-audit --no-fund --global=false --location=project --dry-run=false --prefix=.'
  process.exitCode = spawnSync(command, {cwd: root, shell: true, stdio: ['ignore', 2, 2]}).status ?? 1
}
