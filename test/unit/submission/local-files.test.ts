import {randomBytes} from 'node:crypto'
import {chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {dirname, join} from 'node:path'
import {list, type ReadEntry} from 'tar'
import {expect, onTestFinished, test} from 'vitest'
import {readLocalFiles} from '../../../src/submission/files/local-files'

/** A value that starts with `-> ` makes a link. */
function tree(entries: Record<string, string>) {
  const root = mkdtempSync(join(tmpdir(), 'trainctl-files-'))
  onTestFinished(() => rmSync(root, {recursive: true}))
  for (const [path, content] of Object.entries({'.git/config': '', ...entries})) {
    mkdirSync(dirname(join(root, path)), {recursive: true})
    if (content.startsWith('-> ')) symlinkSync(content.slice(3), join(root, path))
    else writeFileSync(join(root, path), content)
  }
  return root
}

/** The paths and modes of what is shipped, whichever way it travels. */
function shippedFrom(folder: string, isWorkingFolder = false) {
  const {content} = readLocalFiles(folder, isWorkingFolder).shipment(isWorkingFolder)
  if (Array.isArray(content)) return content
  const files: {path: string; isExecutable: boolean}[] = []
  const onReadEntry = ({path, mode = 0}: ReadEntry) => files.push({path, isExecutable: mode === 0o755})
  list({sync: true, onReadEntry}).end(content)
  return files
}

const pathsIn = (folder: string, isWorkingFolder = false) =>
  shippedFrom(folder, isWorkingFolder)
    .map(({path}) => path)
    .filter((path) => !path.endsWith('ignore'))

test('follows .gitignore files as git does, and skips .git', () => {
  const root = tree({
    '.gitignore': '*.log\r\n/top.txt\ndata/\n',
    'a.log': '',
    'top.txt': '',
    'data/set': '',
    'lib/.git': 'gitdir: elsewhere',
    'lib/.gitignore': '!keep.log\nlocal.py',
    'lib/data': 'a file, not a folder',
    'lib/keep.log': '',
    'lib/local.py': '',
    'lib/top.txt': '',
    'local.py': '',
  })
  expect(pathsIn(root)).toEqual(['lib/data', 'lib/keep.log', 'lib/top.txt', 'local.py'])
})

test('a folder that a deeper .gitignore takes back is shipped, under the other rules', () => {
  const root = tree({
    '.gitignore': 'data/\n.env',
    'pkg/.gitignore': '!data/',
    'pkg/data/loader.py': '',
    'pkg/data/.env': '',
  })
  expect(pathsIn(root)).toEqual(['pkg/data/loader.py'])
})

test("a subfolder is under its repository's rules, even one that they ignore", () => {
  const root = tree({'.gitignore': '.env\nbuild/', 'src/.env': '', 'src/a.py': '', 'build/.env': '', 'build/b.py': ''})
  expect(pathsIn(join(root, 'src'))).toEqual(['a.py'])
  expect(pathsIn(join(root, 'build'))).toEqual(['b.py'])
})

test('follows a link only to something that is shipped anyway', () => {
  const root = tree({
    outside: 'private',
    'code-old/a': '',
    'code/.gitignore': '.env',
    'code/.env': 'private',
    'code/lib/a.py': 'a',
    'code/alias': '-> lib',
    'code/broken': '-> absent',
    'code/lib/circle': '-> ..',
    'code/out': '-> ../outside',
    'code/settings': '-> .env',
    'code/sibling': '-> ../code-old',
  })
  expect(pathsIn(join(root, 'code'))).toEqual(['alias/a.py', 'lib/a.py'])
  expect(readLocalFiles(join(root, 'code')).shipment(false).notes).toMatchObject([
    {message: expect.stringMatching('leaves out 6 links')},
  ])
})

test('keeps the run bit', () => {
  const root = tree({plain: '', run: ''})
  chmodSync(join(root, 'run'), 0o700)
  for (const isWorkingFolder of [false, true])
    expect(shippedFrom(root, isWorkingFolder).map(({isExecutable}) => isExecutable)).toEqual([false, true])
})

test('refuses a folder that is empty, missing, or a file', () => {
  const root = tree({'.gitignore': '*', file: ''})
  expect(() => readLocalFiles(root)).toThrow('finds no file')
  expect(() => readLocalFiles(join(root, 'absent'))).toThrow('cannot read')
  expect(() => readLocalFiles(join(root, 'file'))).toThrow('cannot read')
})

test('.trainctlignore leaves out more, and takes back what git ignores', () => {
  const root = tree({
    '.gitignore': '*.bin',
    '.trainctlignore': 'docs/\n!vocab.bin',
    'docs/a.md': '',
    'vocab.bin': '',
    'weights.bin': '',
  })
  expect(pathsIn(root)).toEqual(['vocab.bin'])
})

test('a working folder has no credentials unless they are asked for, and says so', () => {
  const header = ['-----BEGIN', 'OPENSSH PRIVATE KEY-----'].join(' ')
  const root = tree({
    '.trainctlignore': '!.env.test',
    '.env': 'A=b',
    '.env.example': '',
    '.env.test': '',
    'check.py': `assert key.startswith("${header}")`,
    'deploy/key': `${header}\nabc`,
    settings: '-> .env',
  })
  expect(pathsIn(root, true)).toEqual(['.env.example', '.env.test', 'check.py'])
  expect(readLocalFiles(root).shipment(true).notes[0]?.message).toContain('.env, deploy/key and settings')
  expect(pathsIn(root)).toContain('.env')
})

test('what passes one Secret travels as an archive, with the same bytes each time', () => {
  const root = tree({'big.txt': 'a'.repeat(2 << 20), [`${'long/'.repeat(40)}é.py`]: 'b'})
  const [first, second] = [1, 2].map(() => readLocalFiles(root).shipment(false).content as Buffer)
  expect(first?.length).toBeLessThan(10_000)
  expect(first?.equals(second as Buffer)).toBe(true)
  expect(pathsIn(root)).toEqual(['big.txt', `${'long/'.repeat(40)}é.py`])
})

test('past 16 MiB compressed, the refusal lists the largest files', () => {
  const root = tree({'train.py': 'a'})
  writeFileSync(join(root, 'weights.bin'), randomBytes(17 << 20))
  const details = [expect.stringMatching('17MiB  weights.bin'), expect.stringMatching('train.py')]
  expect(() => readLocalFiles(root)).toThrow(expect.objectContaining({findings: [expect.objectContaining({details})]}))
})
