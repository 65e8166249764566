// Finds the Kubernetes programs: on PATH, in the user's cache, from conda-forge, or from their makers' releases.
import {execFile} from 'node:child_process'
import {accessSync, constants, mkdirSync, mkdtempSync, realpathSync, renameSync, rmSync, statSync} from 'node:fs'
import {homedir} from 'node:os'
import {delimiter, dirname, join} from 'node:path'
import {promisify} from 'node:util'
import {downloadReleases} from './releases.mjs'

const KUBERNETES = '1.34'
const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']

/** @typedef {{source: string, paths: Record<string, string>}} Binaries `paths` lacks kubectl if there is none. */

/** @returns {Promise<Binaries>} */
export async function findBinaries({
  env = process.env,
  log = (/** @type {string} */ _line) => {},
  download = downloadReleases,
} = {}) {
  const path = (env.PATH ?? '').split(delimiter).filter(Boolean)
  const onPath = locateAll(path)
  if (onPath) return {source: 'PATH', paths: onPath}

  const prefix = join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'trainctl-cluster', KUBERNETES)
  const cached = locateAll([join(prefix, 'bin')])
  if (cached) return {source: 'cache', paths: cached}

  const conda = ['micromamba', 'mamba', 'conda'].map((name) => locate(name, path)).find(Boolean)
  const source = conda ? 'conda-forge' : 'upstream releases'
  log(`Installing Kubernetes ${KUBERNETES} and etcd from ${source} into ${prefix} (once)`)
  await installAtomically(prefix, (staged) =>
    conda ? installWithConda(conda, staged, env) : download(join(staged, 'bin')),
  )
  return {source, paths: /** @type {Record<string, string>} */ (locateAll([join(prefix, 'bin')]))}
}

/** @returns {string | undefined} the first executable file of that name in the folders */
export function locate(name, folders = (process.env.PATH ?? '').split(delimiter)) {
  return folders.map((folder) => join(folder, name)).find(isExecutable)
}

function isExecutable(file) {
  try {
    accessSync(file, constants.X_OK)
    return statSync(file).isFile()
  } catch {
    return false
  }
}

function locateAll(folders) {
  const paths = Object.fromEntries(SERVERS.map((name) => [name, locate(name, folders)]))
  if (!Object.values(paths).every(Boolean)) return undefined
  // The first kubectl on PATH may be a cloud SDK's wrapper or another version; the API server's neighbour matches it.
  const kubectl = locate('kubectl', [dirname(realpathSync(paths['kube-apiserver'])), ...folders])
  return kubectl ? {...paths, kubectl} : paths
}

/** An interrupted install leaves no half-filled cache, and of two at once the first to finish is kept. */
async function installAtomically(prefix, install) {
  mkdirSync(dirname(prefix), {recursive: true})
  const scratch = mkdtempSync(`${prefix}-installing-`)
  const staged = join(scratch, 'prefix')
  try {
    await install(staged)
    if (!locateAll([join(staged, 'bin')])) throw new Error(`The install did not provide all of ${SERVERS.join(', ')}`)
    if (locateAll([join(prefix, 'bin')])) return
    rmSync(prefix, {recursive: true, force: true})
    renameSync(staged, prefix)
  } finally {
    rmSync(scratch, {recursive: true, force: true})
  }
}

async function installWithConda(conda, prefix, env) {
  const packages = [`kubernetes-server=${KUBERNETES}`, `kubernetes-client=${KUBERNETES}`, 'etcd']
  const args = ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages]
  await promisify(execFile)(conda, args, {env, maxBuffer: 2 ** 26})
}
