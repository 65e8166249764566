import {expect} from 'vitest'
import type {Command} from '../command'
import {eventually} from '../eventually'
import {held, job} from '../manifests'
import {jobsCreated} from '../proxied'
import {BYSTANDER} from './bystanders'
import type {Outcome, Round} from './round'

const FATES = {succeeds: 0, fails: 1, 'is deleted': 5, 'is replaced': 5}

/** A wait gives the job's true verdict, and a submit makes one job. */
export async function waitRound({sandbox, dice, proxy, storm}: Round): Promise<Outcome> {
  const fate = dice.pick(['succeeds', 'succeeds', 'fails', 'fails', 'is deleted', 'is replaced'] as const)
  const way = dice.pick(['watch', 'submit', 'submit with generateName', 'submit with TTL 0'] as const)
  const [isPolled, isKilled] = [dice.chance(0.2), dice.chance(0.4)]
  const flags = `--stuck-after 1s${way !== 'submit with TTL 0' && dice.chance(0.5) ? ' --strict' : ''}`
  const recorder = await sandbox.record()
  const ownJob = async (): Promise<string | undefined> =>
    (await sandbox.list('jobs', `!${BYSTANDER}`))[0]?.metadata.name
  const manifest = job({
    script: held(),
    metadata: way === 'submit with generateName' ? {name: undefined, generateName: 'train-'} : {},
    spec: way === 'submit with TTL 0' ? {ttlSecondsAfterFinished: 0} : {},
  })
  if (way === 'watch') await sandbox.create(manifest)
  storm.forbidsWatching = isPolled
  await storm.rage()

  // Before its wait has begun a command may give up, with exit 7. A person would then look, and try again.
  const begin = async (isFirst: boolean): Promise<Command> => {
    for (let tries = 1; tries <= 5; tries++) {
      const name = await ownJob()
      expect(isFirst || name, 'the job is still there').toBeTruthy()
      const line = name ? `watch job/${name}` : `submit -f ${sandbox.write('job.yaml', manifest)}`
      const command = storm.start(`${line} ${flags}`)
      await eventually('the wait to begin', () => !command.isRunning || /: Running/.test(command.output))
      if (command.isRunning) return command
      expect(command.result?.code).toBe(7)
    }
    throw new Error('The wait never began')
  }
  let command = await begin(true)
  await storm.strike()
  if (isKilled) {
    expect(command.isRunning).toBe(true)
    await storm.kill(command)
    command = await begin(false)
  }
  expect(await jobsCreated(recorder), 'one job').toHaveLength(1)
  const name = (await ownJob()) ?? ''
  await storm.strike(async () => {
    if (fate === 'succeeds' || fate === 'fails') return sandbox.release(name, {code: FATES[fate]})
    await sandbox.delete('jobs', name)
    if (fate === 'is replaced') await sandbox.createEnded(job({name}))
  })
  const {code} = await storm.end(command)

  // Where only a new list can follow, a job that its TTL removed has vanished unseen.
  const hasLostHistory = isPolled || proxy.seen(({fault, watch}) => watch && Boolean(fault)).length > 0
  expect(way === 'submit with TTL 0' && hasLostHistory ? [FATES[fate], 5] : [FATES[fate]], 'the verdict').toContain(
    code,
  )
  expect(await jobsCreated(recorder), 'no further job').toHaveLength(fate === 'is replaced' ? 2 : 1)
  return {isVerdictLost: code !== FATES[fate]}
}
