import {once} from 'node:events'
import {mkdtempSync, rmSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {Readable} from 'node:stream'
import {buffer} from 'node:stream/consumers'
import {expect, onTestFinished, test} from 'vitest'
import {ContainerLog} from '../../cluster/node/container-log.mjs'

async function logOf(...chunks: (string | Buffer)[]) {
  const folder = mkdtempSync(join(tmpdir(), 'trainctl-log-'))
  onTestFinished(() => rmSync(folder, {recursive: true}))
  const log = new ContainerLog(join(folder, 'log'))
  const output = Readable.from(chunks.map((chunk) => Buffer.from(chunk)))
  log.capture(output)
  await once(output, 'end')
  log.close()
  return log
}

test('keeps every byte, however the output was cut', async () => {
  const bytes = Buffer.concat([Buffer.from('10%\r20% é'), Buffer.from([0xff, 0]), Buffer.from('\n\nno newline')])
  const log = await logOf(bytes.subarray(0, 9), bytes.subarray(9))
  expect(await buffer(log.read({follow: true}))).toEqual(bytes)
})

test('a line too long for one record gets one timestamp', async () => {
  const half = 'x'.repeat(70_000)
  const log = await logOf(half, half, '\nnext\n')
  const text = String(await buffer(log.read({timestamps: true})))
  expect(text.replace(/\d{4}-\S+Z /g, 'TIME ')).toBe(`TIME ${half}${half}\nTIME next\n`)
})
