import {existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {afterEach, beforeEach, expect, test} from 'vitest'
import {findBinaries, locate} from '../../cluster/binaries.mjs'

const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']
let home: string

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'trainctl-binaries-'))
})
afterEach(() => rmSync(home, {recursive: true}))

function programs(folder: string, names: string[], script = '') {
  mkdirSync(folder, {recursive: true})
  for (const name of names) writeFileSync(join(folder, name), `#!/bin/sh\n${script}`, {mode: 0o755})
  return folder
}

const neverDownload = () => Promise.reject(new Error('nothing should be downloaded'))
const find = (folders: string[], download: (folder: string) => Promise<void> = neverDownload) =>
  findBinaries({env: {HOME: home, PATH: folders.join(':')}, download})

test('prefers PATH, and the kubectl beside the API server to an earlier one', async () => {
  const wrappers = programs(join(home, 'wrappers'), ['kubectl', 'micromamba'], 'exit 1')
  const real = programs(join(home, 'real'), [...SERVERS, 'kubectl'])
  const found = await find([wrappers, real])
  expect(found).toMatchObject({source: 'PATH', paths: {etcd: join(real, 'etcd')}})
  expect(found.paths.kubectl).toMatch(/real.kubectl$/)
  expect(existsSync(join(home, '.cache'))).toBe(false)
})

test.for(['micromamba', 'mamba', 'conda'])('installs from conda-forge through %s, once', async (tool) => {
  const source = programs(join(home, 'source'), SERVERS)
  const script = `echo "$@" >> "$HOME/calls"; ${locate('mkdir')} "$5"; ${locate('cp')} -R '${source}' "$5/bin"`
  const path = [programs(join(home, 'tools'), [tool, 'etcd'], script)]

  const first = await find(path)
  expect(first.source).toBe('conda-forge')
  expect(first.paths.etcd).toBe(join(home, '.cache/trainctl-cluster/1.34/bin/etcd'))
  expect(await find(path)).toEqual({source: 'cache', paths: first.paths})
  expect(readFileSync(join(home, 'calls'), 'utf8')).toMatch(
    /^create .* --override-channels -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd\n$/,
  )
})

test('downloads releases when there is no conda, and two installs at once both work', async () => {
  const download = async (folder: string) => void programs(folder, SERVERS)
  const [one, two] = await Promise.all([find([], download), find([], download)])
  expect(one.source).toBe('upstream releases')
  expect(two.paths).toEqual(one.paths)
  expect(readdirSync(join(home, '.cache/trainctl-cluster'))).toEqual(['1.34'])
})

test('an incomplete install leaves nothing in the cache', async () => {
  await expect(find([], async (folder) => void programs(folder, ['etcd']))).rejects.toThrow('did not provide all of')
  expect(readdirSync(join(home, '.cache/trainctl-cluster'))).toEqual([])
})
