import {readFileSync, writeFileSync} from 'node:fs'
import {join} from 'node:path'
import {expect} from 'vitest'
import {held, job} from '../manifests'
import type {Round} from './round'

/** SIGHUP leaves a report and deletes the job if `--cleanup` says so, whatever has become of the kubeconfig. */
export async function hangUpRound({sandbox, dice, proxy, storm, bystanders}: Round) {
  const cleanup = dice.pick(['on-abort', 'on-abort', 'always', 'never'])
  sandbox.write('job.yaml', job({script: held()}))
  const command = storm.start(`submit -f job.yaml --wait --cleanup ${cleanup} --artifacts out`)
  await command.waitFor(': Running')
  const created = await sandbox.get('jobs', 'train')
  if (cleanup === 'never') await bystanders.addRunningJob('train')
  if (dice.chance(0.5)) writeFileSync(proxy.kubeconfig, '')
  await storm.strike()
  // The cleanup has only seconds, and may give up with a warning if they go to faults.
  await proxy.heal()

  expect((await storm.end(command, command.signal('SIGHUP'))).code).toBe(129)
  expect(JSON.parse(readFileSync(join(sandbox.cwd, 'out/report.json'), 'utf8')).exitCode).toBe(129)
  expect(await sandbox.isIntact(created), `the job is left by --cleanup ${cleanup}`).toBe(cleanup === 'never')
}
