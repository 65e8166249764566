import {chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {dirname, join} from 'node:path'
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

const pathsIn = async (folder: string) =>
  (await readLocalFiles(folder)).files.map(({path}) => path).filter((path) => !path.endsWith('.gitignore'))

test('follows .gitignore files as git does, and skips .git', async () => {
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
  expect(await pathsIn(root)).toEqual(['lib/data', 'lib/keep.log', 'lib/top.txt', 'local.py'])
})

test('a folder that a deeper .gitignore takes back is shipped, under the other rules', async () => {
  const root = tree({
    '.gitignore': 'data/\n.env',
    'pkg/.gitignore': '!data/',
    'pkg/data/loader.py': '',
    'pkg/data/.env': '',
  })
  expect(await pathsIn(root)).toEqual(['pkg/data/loader.py'])
})

test("a subfolder is under its repository's rules, even one that they ignore", async () => {
  const root = tree({'.gitignore': '.env\nbuild/', 'src/.env': '', 'src/a.py': '', 'build/.env': '', 'build/b.py': ''})
  expect(await pathsIn(join(root, 'src'))).toEqual(['a.py'])
  expect(await pathsIn(join(root, 'build'))).toEqual(['b.py'])
})

test('follows a link only to something that is shipped anyway', async () => {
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
  expect(await pathsIn(join(root, 'code'))).toEqual(['alias/a.py', 'lib/a.py'])
  expect((await readLocalFiles(join(root, 'code'))).notes).toMatchObject([
    {message: expect.stringMatching('leaves out 6 links')},
  ])
})

test('keeps the run bit', async () => {
  const root = tree({plain: '', run: ''})
  chmodSync(join(root, 'run'), 0o700)
  expect((await readLocalFiles(root)).files.map(({isExecutable}) => isExecutable)).toEqual([false, true])
})

test('refuses a folder that is empty, missing, or a file', async () => {
  const root = tree({'.gitignore': '*', file: ''})
  await expect(readLocalFiles(root)).rejects.toThrow('finds no file')
  await expect(readLocalFiles(join(root, 'absent'))).rejects.toThrow('cannot read')
  await expect(readLocalFiles(join(root, 'file'))).rejects.toThrow('cannot read')
})
