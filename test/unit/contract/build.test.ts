import {spawnSync} from 'node:child_process'
import {existsSync} from 'node:fs'
import {join} from 'node:path'
import {expect, test} from 'vitest'
import {scratchFolder} from '../cluster/loopback-api'

test('the build fails, and writes nothing, when a patch matches no import', () => {
  const {folder, write} = scratchFolder()
  const output = join(folder, 'bundle.cjs')
  const build = [join(__dirname, '../../../bin/build.mjs'), write('entry.ts', 'console.log(1)'), output]
  const {status, stderr} = spawnSync(process.execPath, build, {encoding: 'utf8'})
  expect(stderr).toContain('@kubernetes/client-node: ./gen/index.js')
  expect(stderr).toContain('@oclif/core/lib: ejs')
  expect([status, existsSync(output)]).toEqual([1, false])
})
