// `npm run soak`: waits and recreates under seeded faults and kills. docs/reliability.md explains it.
import {afterAll} from 'vitest'
import {expect, held, job, test} from '../test/support/harness'
import {proxied, WATCH_JOB} from '../test/support/proxied'
import {recreateRound, type Tally, waitRound} from '../test/support/storm'

function setting(name: string, usual: number): number {
  const value = Number(process.env[name] || usual)
  if (!Number.isInteger(value) || value < 1) throw new Error(`${name} must be a whole number above 0.`)
  return value
}

const [FIRST_SEED, ROUNDS, MINUTES] = [
  setting('SOAK_SEED', 1),
  setting('SOAK_ROUNDS', 200),
  setting('SOAK_MINUTES', 30),
]
const startedAt = Date.now()
const tallies: Record<'wait' | 'recreate', Tally[]> = {wait: [], recreate: []}
let silenceSeconds: number | undefined

test('a connection that goes silent is noticed within 60 s', async ({sandbox}) => {
  const [proxy] = await Promise.all([proxied(sandbox), sandbox.createRunning(job({script: held()}))])
  const watch = sandbox.start('watch train')
  await proxy.waitFor(WATCH_JOB)
  proxy.breakStreams('silence')
  const silentSince = Date.now()
  await sandbox.release()
  await watch.waitFor('reconnecting')
  silenceSeconds = Math.round((Date.now() - silentSince) / 1000)
  expect((await watch.done).code).toBe(0)
  expect(silenceSeconds).toBeLessThan(60)
})

for (let seed = FIRST_SEED; seed < FIRST_SEED + ROUNDS; seed++) {
  const [kind, round] = seed % 2 ? (['wait', waitRound] as const) : (['recreate', recreateRound] as const)
  test(`seed ${seed}: ${kind}`, async ({sandbox}) => {
    if (Date.now() - startedAt > MINUTES * 60_000)
      throw new Error(`Not begun within ${MINUTES} minutes (SOAK_MINUTES).`)
    tallies[kind].push(await round(sandbox, seed, {hasSilence: true}))
  })
}

afterAll(() => {
  const lines = Object.entries(tallies).map(([kind, rounds]) => {
    const sum = (field: 'commands' | 'faults' | 'outages' | 'kills') =>
      `${rounds.reduce((total, round) => total + round[field], 0)} ${field}`
    return `${rounds.length} ${kind} rounds passed: ${(['commands', 'faults', 'outages', 'kills'] as const).map(sum).join(', ')}`
  })
  const unseen = tallies.wait.filter(({scenario, exitCode}) => exitCode === 5 && /succeeds|fails/.test(scenario))
  lines.push(
    `${unseen.length} waits were exit 5 because a TTL of 0 removed the job unseen`,
    `A silent connection was noticed after ${silenceSeconds} s`,
    `Seeds ${FIRST_SEED} to ${FIRST_SEED + ROUNDS - 1} took ${Math.round((Date.now() - startedAt) / 1000)} s`,
  )
  process.stdout.write(`\n${lines.join('\n')}\n`)
})
