import {setTimeout as sleep} from 'node:timers/promises'
import {expect} from 'vitest'
import {eventually, withLongEnoughLimit} from '../eventually'
import {held, job} from '../manifests'
import type {Round} from './round'

const FATES = {succeeds: 0, fails: 1, 'runs on': 3}

/** A command that sleeps past its `--timeout` gives the verdict that came meanwhile, and cleans up only without one. */
export async function stoppedRound({sandbox, dice, proxy, storm, bystanders}: Round) {
  const fate = dice.pick(['succeeds', 'succeeds', 'fails', 'runs on'] as const)
  const streams = dice.pick(['kept', 'reset', 'silence'] as const)
  sandbox.write('job.yaml', job({script: held()}))

  const {command, limitPassed} = await withLongEnoughLimit(async (seconds) => {
    const startedAt = Date.now()
    const command = storm.start(`submit -f job.yaml --timeout ${seconds}s --cleanup on-abort`)
    await eventually('the wait to begin', () => !command.isRunning || /: Running/.test(command.output))
    command.child.kill('SIGSTOP')
    const limitMs = seconds * 1000
    if (command.isRunning && Date.now() - startedAt < limitMs - 500) return {command, limitPassed: sleep(limitMs)}
    expect((await storm.end(command, command.signal('SIGCONT'))).code, 'a limit that came too soon').toBe(3)
    return false
  })
  if (streams !== 'kept') proxy.breakStreams(streams)
  if (fate !== 'runs on') {
    await sandbox.release('train', {code: FATES[fate]})
    await sandbox.ended()
    await bystanders.add('jobs/train')
  }
  await limitPassed
  expect((await storm.end(command, command.signal('SIGCONT'))).code, `the job ${fate}`).toBe(FATES[fate])
  if (fate === 'runs on') await sandbox.gone()
}
