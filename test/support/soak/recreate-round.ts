import {expect} from 'vitest'
import {expectNoOverlap} from '../expectations'
import {held} from '../manifests'
import {backupsIn, createWithKeys, hasKeys, jobWithKeys} from '../proxied'
import type {Json} from '../test-cluster'
import {NOT_ASKED} from './bystanders'
import type {Round} from './round'

/** However often it is cut short, a recreate ends in one new job for each name, with its Secret. */
export async function recreateRound({sandbox, dice, proxy, storm}: Round) {
  const names = dice.chance(0.3) ? ['train', 'tune'] : ['train']
  const line = `recreate ${dice.pick(['-f job.yaml', names.join(' ')])}${dice.pick(['', ' --force-delete-pods'])}`
  const recorder = await sandbox.record()
  const manifests = names.map((name) => jobWithKeys({name, script: held({stopSeconds: dice.pick([0, 1])})}))
  sandbox.write('job.yaml', ...manifests)
  const old: Json[] = await Promise.all(manifests.map((manifest) => createWithKeys(sandbox, manifest)))
  await Promise.all(names.map((name) => sandbox.running(name)))

  const isFinished = async () => {
    const uids = await Promise.all(names.map((name) => sandbox.uid(name)))
    return backupsIn(sandbox).length === 0 && uids.every((uid, place) => uid && uid !== old[place].metadata.uid)
  }
  let code = -1
  for (let tries = 1, blows = dice.pick([1, 2, 3]); code !== 0 && !(await isFinished()); tries++) {
    expect(tries, 'reruns').toBeLessThan(9)
    await storm.rage()
    const command = storm.start(line)
    let blow: Promise<unknown> | undefined
    if (blows-- > 0) {
      // Most blows fall on a write, since that is where a job can be lost.
      const onWrite = dice.chance(0.75)
      let countdown = Math.floor(dice.next() * (onWrite ? 3 * names.length : 20))
      const isKill = dice.chance(0.75)
      proxy.hook(
        ({method, dryRun}) => (!onWrite || (method !== 'GET' && !dryRun)) && countdown-- === 0,
        () => (blow = isKill ? storm.kill(command) : storm.strike()),
        {when: dice.pick(['before', 'after'] as const)},
      )
    }
    ;({code} = await storm.end(command))
    await blow
    // 6 is a create of the killed command that landed in the middle of this one.
    expect([0, 6, 7, 129, 130, 137, 143], 'the exit code').toContain(code)
    for (const name of names) {
      const isSaved = backupsIn(sandbox).some((path) => path.endsWith(`job.${name}.json`))
      expect(isSaved || (await hasKeys(sandbox, name)), `${name} is in the cluster or in a backup`).toBe(true)
    }
  }
  expect(await isFinished(), 'every job is new, and no backup is left').toBe(true)
  const changes = await recorder.changes()
  for (const name of names) {
    expect(await hasKeys(sandbox, name), `the Secret of ${name}`).toBe(true)
    expect(expectNoOverlap(changes.filter((change) => change.name.startsWith(name))), `jobs named ${name}`).toBe(2)
  }
  // Every pod here stops well within its grace period.
  const struckOff = proxy.seen({method: 'DELETE', url: '/pods/', dryRun: false}).filter(({status}) => status === 200)
  expect(
    struckOff.map(({url}) => url),
    NOT_ASKED,
  ).toEqual([])
}
