import {execFileSync} from 'node:child_process'
import {mkdirSync, mkdtempSync, rmSync, writeFileSync} from 'node:fs'
import {writeFile} from 'node:fs/promises'
import {tmpdir} from 'node:os'
import {dirname, join} from 'node:path'
import {Readable} from 'node:stream'
import {expect, onTestFinished, test} from 'vitest'
import {foreignFiles} from '../../../../src/manifest/read/foreign'
import {readManifests} from '../../../../src/manifest/read/read'
import {HEAD} from '../samples'

const named = (name: string) => HEAD.replace('name: a', `name: ${name}`)

function folderWith(files: Record<string, string>): string {
  const folder = mkdtempSync(join(tmpdir(), 'trainctl café '))
  onTestFinished(() => rmSync(folder, {recursive: true}))
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), {recursive: true})
    writeFileSync(join(folder, name), text)
  }
  return folder
}

async function namesIn(inputs: string[], stdin = Readable.from([])) {
  return (await readManifests(inputs, stdin)).map(({object}) => object.metadata.name)
}

async function findingsOf(inputs: string[], stdin = Readable.from([])) {
  const error = await readManifests(inputs, stdin).catch((error) => error)
  expect(error.exitCode).toBe(2)
  return error.findings
}

test('reads inputs in order, and of a folder only its own manifests', async () => {
  const folder = folderWith({
    'b.yml': named('b'),
    'a.yaml': named('a'),
    'c.txt': named('c'),
    'd.yaml/e.yaml': named('e'),
  })
  expect(await namesIn([join(folder, 'c.txt'), '-', folder], Readable.from([named('in')]))).toEqual([
    'c',
    'in',
    'a',
    'b',
  ])
})

test('empty input gives no objects', async () => expect(await namesIn(['-'])).toEqual([]))

test.skipIf(process.platform === 'win32')('reads a named pipe', async () => {
  const pipe = join(folderWith({}), 'pipe')
  execFileSync('mkfifo', [pipe])
  const [names] = await Promise.all([namesIn([pipe]), writeFile(pipe, HEAD)])
  expect(names).toEqual(['a'])
})

test('reports the problems of all inputs at once', async () => {
  const folder = folderWith({'bad.yaml': 'a: [', 'overlay/kustomization.yaml': '', 'docs/a.md': ''})
  const paths = ['missing.yaml', 'bad.yaml', 'overlay', 'docs'].map((name) => join(folder, name))
  const findings = await findingsOf([...paths, 'https://me:pw@example.test/job.yaml?sig=1', '', '-', '-'])
  expect(findings.map(({file}) => file)).toEqual([...paths, 'https://example.test/job.yaml', undefined, '<stdin>'])
  const causes = ['no such file', 'not closed', 'kustomization', 'has no .yaml', 'URL', 'name is empty', 'twice']
  expect(findings.map(({message}) => message)).toEqual(causes.map((cause) => expect.stringContaining(cause)))
})

test('only sound files of other tools are foreign', async () => {
  const files = {
    'workflow.yml': 'name: CI\njobs: {}\n---\n',
    'settings.json': '{"a": 1}',
    'broken.yml': 'name: CI\n---\njobs: [',
    'no-kind.yaml': 'metadata:\n  name: a\n',
    'mixed.yaml': 'a: b\n---\n{apiVersion: v1, kind: Pod, metadata: {name: a}}',
    'list.yaml': '- a',
    'empty.yaml': '',
  }
  const folder = folderWith(files)
  const paths = Object.keys(files).map((name) => join(folder, name))
  expect(await foreignFiles(paths)).toEqual(paths.slice(0, 2))
})

test('does not wait for a terminal', async () => {
  const terminal = Object.assign(new Readable({read() {}}), {isTTY: true})
  expect((await findingsOf(['-'], terminal))[0].message).toContain('nothing is piped')
})

test('gives up on input that never ends', async () => {
  const endless = new Readable({read: () => endless.push(Buffer.alloc(65_536, 'y'))})
  expect((await findingsOf(['-'], endless))[0].message).toContain('8 MiB')
})
