import {readFileSync, writeFileSync} from 'node:fs'
import {expect} from 'vitest'
import {held, job, secret} from '../manifests'
import {backupsIn, CREATE_JOB} from '../proxied'
import {NOT_ASKED} from './bystanders'
import type {Round} from './round'

const DAY_MS = 86_400_000

/** An abandoned recreate is resumed by name and never by a selector, and does not undo what has changed since. */
export async function staleBackupRound({sandbox, dice, proxy, storm, bystanders}: Round) {
  const labels = {team: 'vision'}
  const token = secret('token', {TOKEN: 'first'})
  const train = job({labels, script: held(), container: {envFrom: [{secretRef: {name: 'token'}}]}})
  sandbox.write('all.yaml', token, train)
  expect((await storm.end(storm.start('submit -f all.yaml'))).code).toBe(0)
  const tune = await sandbox.createRunning(job({name: 'tune', labels, script: held()}))

  const abandoned = storm.start('recreate -f all.yaml')
  proxy.inject(CREATE_JOB, 'reset')
  proxy.hook(CREATE_JOB, () => abandoned.signal('SIGKILL'))
  expect((await storm.end(abandoned)).code).toBe(137)
  const [path = ''] = backupsIn(sandbox)
  const backup = JSON.parse(readFileSync(path, 'utf8'))
  const savedAt = new Date(Date.now() - dice.pick([2, 30]) * DAY_MS).toISOString()
  writeFileSync(path, JSON.stringify({...backup, savedAt}))
  await sandbox.patch('secrets', 'token', {stringData: {TOKEN: 'rotated'}})
  await bystanders.add('secrets/token')

  const swept = await storm.runUntilAnswered('recreate -l team=vision --yes')
  expect(await sandbox.uid('train'), NOT_ASKED).toBeUndefined()
  expect(swept.code).toBe(0)
  expect(swept.stderr, 'the backup is named').toMatch(/\btrain\b/)
  expect(backupsIn(sandbox)).toEqual([path])
  expect([undefined, tune.metadata.uid], 'the live job is new').not.toContain(await sandbox.uid('tune'))

  expect((await storm.runUntilAnswered('recreate train')).code).toBe(0)
  expect(await sandbox.uid('train'), 'the job is back').toBeDefined()
  expect(backupsIn(sandbox)).toEqual([])
}
