import {execFileSync} from 'node:child_process'
import {createHash} from 'node:crypto'
import {once} from 'node:events'
import {mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync} from 'node:fs'
import {createServer} from 'node:http'
import type {AddressInfo} from 'node:net'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {expect, onTestFinished, test} from 'vitest'
import {downloadReleases} from '../../cluster/releases.mjs'

const KUBERNETES = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kubectl']
const ETCD = 'etcd-v3.6.5-linux-arm64'
const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex')
const program = (name: string) => `#!/bin/sh\necho ${name}\n`

/** Both projects' release layouts, on loopback. */
async function serveReleases() {
  const scratch = mkdtempSync(join(tmpdir(), 'trainctl-releases-'))
  mkdirSync(join(scratch, ETCD))
  for (const name of ['etcd', 'etcdctl']) writeFileSync(join(scratch, ETCD, name), program(name), {mode: 0o755})
  execFileSync('tar', ['-czf', 'etcd.tgz', ETCD], {cwd: scratch})
  const archive = readFileSync(join(scratch, 'etcd.tgz'))

  const files = new Map<string, string | Buffer>([
    [`/etcd/${ETCD}.tar.gz`, archive],
    ['/etcd/SHA256SUMS', `${sha256('other')}  etcd-v3.6.5-linux-amd64.tar.gz\n${sha256(archive)}  ${ETCD}.tar.gz\n`],
  ])
  for (const name of KUBERNETES) {
    files.set(`/k8s/bin/linux/arm64/${name}`, program(name))
    files.set(`/k8s/bin/linux/arm64/${name}.sha256`, sha256(program(name)))
  }
  const server = createServer(({url = ''}, response) =>
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
  )
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    rmSync(scratch, {recursive: true})
  })

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const folder = join(scratch, 'bin')
  const download = (platform: NodeJS.Platform = 'linux') =>
    downloadReleases(folder, {kubernetesUrl: `${url}/k8s`, etcdUrl: `${url}/etcd`, platform, arch: 'arm64'})
  return {files, folder, download}
}

test('downloads programs that run, and nothing else', async () => {
  const {folder, download} = await serveReleases()
  await download()
  expect(readdirSync(folder)).toEqual(['etcd', ...KUBERNETES])
  for (const name of readdirSync(folder)) expect(String(execFileSync(join(folder, name)))).toBe(`${name}\n`)
})

test.for([
  ['an altered program', '/k8s/bin/linux/arm64/kube-scheduler', 'altered', /has checksum/, 'kube-scheduler'],
  ['an altered archive', `/etcd/${ETCD}.tar.gz`, 'altered', /has checksum/, 'etcd'],
  ['a page in place of a checksum', '/k8s/bin/linux/arm64/kubectl.sha256', '<html>', /No checksum/, 'kubectl'],
  ['an archive that is not listed', '/etcd/SHA256SUMS', '', /No checksum/, 'etcd'],
  ['a missing file', '/k8s/bin/linux/arm64/kube-apiserver', undefined, /HTTP 404.*micromamba/, 'kube-apiserver'],
] as const)('refuses %s', async ([, path, content, message, refused]) => {
  const {files, folder, download} = await serveReleases()
  if (content === undefined) files.delete(path)
  else files.set(path, content)
  await expect(download()).rejects.toThrow(message)
  expect(readdirSync(folder).filter((name) => name.startsWith(refused))).toEqual([])
})

test('says what to do on a system that has no releases', async () => {
  const {download} = await serveReleases()
  await expect(download('darwin')).rejects.toThrow(/no servers for darwin.*micromamba/)
})
