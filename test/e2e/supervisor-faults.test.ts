// A supervisor that dies, or has a twin, at the very request where that matters. The soak does the same at random.
import {setTimeout as sleep} from 'node:timers/promises'
import type {Recorded} from '../support/fault-proxy'
import {describe, expect, held, job, type Sandbox, localVolumeTest as test} from '../support/harness'
import type {Blow} from '../support/soak/blows'
import {playRound, type Round} from '../support/soak/round'
import {PLOTS, type Plot, SupervisedJob} from '../support/soak/supervised-job'
import {handOverRound, steppedInRound, supervisedRound} from '../support/soak/supervised-rounds'
import {Supervisors} from '../support/soak/supervisors'
import {recordOf, recordWhen} from '../support/supervision'

const createsJob = ({method, url, dryRun}: Recorded) => method === 'POST' && url.includes('/jobs') && !dryRun
const triesJob = ({method, url, dryRun}: Recorded) => method === 'POST' && url.includes('/jobs') && dryRun
const deletesJob = ({method, url, dryRun}: Recorded) => method === 'DELETE' && url.includes('/jobs/') && !dryRun
const writesRecord = ({method, url}: Recorded) => method === 'PATCH' && url.includes('-record')

/** Matches the second read of the job by name, which comes after a new process has decided what to do. */
function secondLook() {
  let looks = 0
  return ({method, url}: Recorded) => method === 'GET' && /\/jobs\/train$/.test(url) && ++looks === 2
}

const MISSES_ONCE = {...PLOTS.neverStarts, flags: '--start-timeout 2s --start-attempts 2', attempts: 2}

function under(blows: Blow[], sandbox: Sandbox, scenario: (round: Round) => Promise<void>) {
  return playRound((round) => Supervisors.during(round, () => scenario(round), blows), sandbox, 1)
}

function play(sandbox: Sandbox, plot: Plot, ...blows: Blow[]) {
  return under(blows, sandbox, async (round) => {
    const train = await SupervisedJob.write(round, plot)
    await train.run(`${train.line} --wait=false`, 0)
    await train.expectVerdict(plot.exitCode)
    expect(await train.attempts()).toHaveLength(plot.attempts)
  })
}

describe('what an earlier supervisor had sent lands late', () => {
  test('its create is the next attempt, and no rival', ({sandbox}) =>
    play(sandbox, PLOTS.recovers, {sort: 'freeze', when: 'before', at: createsJob, thawsAt: secondLook()}))

  test("its delete of a failed job is no person's", ({sandbox}) =>
    play(sandbox, PLOTS.recovers, {sort: 'freeze', when: 'before', at: deletesJob, thawsAt: secondLook()}))

  test("its delete of a job that missed its start is no person's", ({sandbox}) =>
    play(sandbox, MISSES_ONCE, {sort: 'freeze', when: 'before', at: deletesJob, thawsAt: secondLook()}))

  test('its take-over does not go back to the first attempt', ({sandbox}) => {
    const followsSecond = (request: Recorded) => writesRecord(request) && /following.*failure/.test(request.body)
    let hasFollowed = false
    const thawsAt = (request: Recorded) => {
      const isPast = hasFollowed && writesRecord(request)
      hasFollowed ||= followsSecond(request)
      return isPast
    }
    return play(sandbox, PLOTS.recovers, {sort: 'freeze', when: 'before', at: writesRecord, thawsAt})
  })
})

test('a limit is still the cause when the supervisor dies just after its cleanup', ({sandbox}) => {
  const plot = {...PLOTS.neverStarts, flags: '--start-timeout 2s --cleanup on-abort', attempts: 1}
  return play(sandbox, plot, {sort: 'kill', when: 'after', at: deletesJob, meanwhile: () => sandbox.gone()})
})

test('a job that was deleted while its supervisor was dead has not missed its start', ({sandbox}) => {
  const plot = {...PLOTS.neverStarts, flags: '--start-timeout 2s', exitCode: 5, attempts: 1}
  const at = (request: Recorded) => writesRecord(request) && request.body.includes('startingSince')
  const meanwhile = () => Promise.all([sandbox.delete('jobs', 'train').then(() => sandbox.gone()), sleep(2000)])
  return play(sandbox, plot, {sort: 'kill', when: 'after', at, meanwhile})
})

test('a delete that comes while the retry is being planned is not undone', ({sandbox}) => {
  const meanwhile = () => sandbox.delete('jobs', 'train', {propagationPolicy: 'Background'})
  let hasPlanned = false
  const at = (request: Recorded) => {
    hasPlanned ||= triesJob(request)
    return hasPlanned && request.watch && request.url.includes('/pods')
  }
  return play(sandbox, {...PLOTS.recovers, exitCode: 5, attempts: 1}, {sort: 'delay', when: 'before', at, meanwhile})
})

test('a selector and a phase do not take a failed job that its supervisor has yet to retry', ({sandbox}) => {
  const meanwhile = async () => {
    const {code, stderr} = await sandbox.trainctl('delete -l !other --phase Failed --yes --ignore-not-found')
    expect([code, stderr]).toEqual([0, expect.stringContaining('may yet try it again')])
  }
  const at = (request: Recorded) => writesRecord(request) && request.body.includes('pausing')
  return play(sandbox, PLOTS.recovers, {sort: 'delay', when: 'before', at, meanwhile})
})

test('the files go with a job whose command was killed as it made the job', ({sandbox}) =>
  playRound(
    (round) =>
      Supervisors.during(round, async () => {
        const train = await SupervisedJob.write(round, PLOTS.bug)
        const command = round.storm.start(`${train.line} --wait=false`)
        const isIt = (request: Recorded) => createsJob(request) && !request.body.includes('-supervisor-')
        round.proxy.hook(isIt, () => command.signal('SIGKILL'), {when: 'after'})
        await train.ended()
        await train.expectWhole((await train.attempts())[0])
      }, []),
    sandbox,
    1,
  ))

describe('a first attempt that comes and goes while its supervisor is dead', () => {
  const untilGone = (sandbox: Sandbox, at: Blow['at'], when: Blow['when']): Blow => ({
    ...{sort: 'kill', when, at},
    meanwhile: () => sandbox.gone(),
  })

  async function expectLost(train: SupervisedJob) {
    await train.expectVerdict(5)
    const {uid, ending} = await train.ended()
    expect((await train.attempts()).map(({metadata}) => metadata.uid)).toEqual([uid])
    expect(ending.last.uid).toBe(uid)
  }

  test('is lost at once, if its time to live removes it before the take-over', ({sandbox}) =>
    under([untilGone(sandbox, writesRecord, 'after')], sandbox, async (round) => {
      const train = await SupervisedJob.write(round, PLOTS.recovers, {ttlSecondsAfterFinished: 0})
      await train.run(`${train.line} --wait=false`, 0)
      await expectLost(train)
    }))

  test('ends the wait, if a person deletes it before the take-over', ({sandbox}) => {
    const meanwhile = async () => {
      await sandbox.eventuallyHas('jobs', 'train', ({status}) => status.active)
      await sandbox.delete('jobs', 'train', {propagationPolicy: 'Background'})
    }
    return under([{sort: 'kill', when: 'before', at: writesRecord, meanwhile}], sandbox, async (round) => {
      const train = await SupervisedJob.write(round, PLOTS.neverStarts)
      await train.run(train.line, 5)
      await expectLost(train)
    })
  })

  test('counts as made, if the supervisor made it', ({sandbox}) =>
    under([untilGone(sandbox, createsJob, 'after')], sandbox, async (round) => {
      await sandbox.createRunning(job({name: 'prep', script: held()}))
      const train = await SupervisedJob.write(
        round,
        {script: 'true', flags: '--retries 1'},
        {ttlSecondsAfterFinished: 0},
      )
      await train.run(`${train.line} --wait=false --after prep`, 0)
      await sandbox.release('prep')
      await expectLost(train)
    }))
})

test("a job that takes the name while the command is away is not the supervisor's", ({sandbox}) =>
  under([], sandbox, async (round) => {
    const train = await SupervisedJob.write(round, {...PLOTS.bug, flags: '--cleanup always'})
    const command = round.storm.start(train.line)
    const opensRecord = ({method, body}: Recorded) => method === 'POST' && body.includes('launching')
    round.proxy.hook(opensRecord, () => command.signal('SIGKILL'), {when: 'after'})
    await recordWhen(sandbox, ({stage}) => stage === 'launching')
    const rival = await sandbox.create(job({script: 'sleep 9'}))
    await sandbox.ended()
    expect((await recordOf(sandbox)).stage).toBe('launching')
    expect(await sandbox.isIntact(rival)).toBe(true)
  }))

describe('under the blows of one seed', () => {
  test('a job gets its attempts and its verdict', ({sandbox}) => playRound(supervisedRound, sandbox, 1))
  test('a person is not overruled', ({sandbox}) => playRound(steppedInRound, sandbox, 1))
  test('a killed command leaves no job unsupervised', ({sandbox}) => playRound(handOverRound, sandbox, 1))
})
