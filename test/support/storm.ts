// Rounds of waiting and recreating under seeded faults, judged by what the API server itself recorded.
// The seed fixes the scenario and the dice. Timing is the machine's, so a replay is alike and not identical.
import {setTimeout as sleep} from 'node:timers/promises'
import {expect} from 'vitest'
import type {Command, Result} from './command'
import {eventually} from './eventually'
import {expectNoOverlap} from './expectations'
import type {Fault, FaultProxy, StreamFault} from './fault-proxy'
import {held, job} from './manifests'
import {backupsIn, createWithKeys, hasKeys, jobsCreated, jobWithKeys, proxied} from './proxied'
import type {Sandbox} from './sandbox'
import type {Json} from './test-cluster'

export interface Tally {
  scenario: string
  commands: number
  faults: number
  outages: number
  kills: number
  /** The last command's. */
  exitCode: number
}

/** With the faults over, the longest honest delay is that of noticing a silent connection. */
const HANG_MS = 150_000
const FAULT_RATE = 0.2
const REQUEST_FAULTS: Fault[] = [
  'reset',
  'swallow-reply',
  'half-line',
  'html',
  'gone-event',
  {status: 429, retryAfter: 1},
  {status: 500},
  {status: 503},
  {status: 504, html: true},
]
const FORBIDDEN = {status: 403}
const STREAM_FAULTS: StreamFault[] = ['reset', 'half-line', 'gone-event']

class Dice {
  constructor(private state: number) {
    for (let turn = 0; turn < 4; turn++) this.next()
  }

  /** A counter through an integer hash, so that neighbouring seeds are unrelated. */
  next() {
    this.state = (this.state + 0x9e3779b9) | 0
    const once = Math.imul(this.state ^ (this.state >>> 16), 0x21f0aaad)
    const twice = Math.imul(once ^ (once >>> 15), 0x735a2d97)
    return ((twice ^ (twice >>> 15)) >>> 0) / 2 ** 32
  }

  chance(probability: number) {
    return this.next() < probability
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.next() * choices.length)] as T
  }
}

class Storm {
  forbidsWatching = false
  private readonly counts = {commands: 0, outages: 0, kills: 0}
  private readonly weather: Dice

  constructor(
    private readonly sandbox: Sandbox,
    private readonly proxy: FaultProxy,
    private readonly dice: Dice,
    /** Each silence costs up to a minute. */
    private readonly hasSilence: boolean,
  ) {
    this.weather = new Dice(dice.next() * 2 ** 31)
  }

  start(command: string) {
    this.counts.commands++
    return this.sandbox.start(command)
  }

  /** From now on any request may be broken. */
  async rage() {
    const {proxy, weather} = this
    await proxy.heal()
    if (this.forbidsWatching) proxy.inject({watch: true}, FORBIDDEN, {times: Infinity})
    for (const fault of REQUEST_FAULTS)
      proxy.inject(() => weather.chance(FAULT_RATE / REQUEST_FAULTS.length), fault, {times: Infinity})
    if (this.hasSilence) proxy.inject(() => weather.chance(0.005), 'silence', {times: Infinity})
  }

  /** Cuts the open streams or the whole connection, and has `meanwhile` happen unseen. */
  async strike(meanwhile?: () => Promise<unknown>) {
    const {proxy, dice} = this
    const isOutage = dice.chance(0.5)
    if (isOutage) this.counts.outages++
    if (isOutage) await proxy.refuse()
    else proxy.breakStreams(this.hasSilence && dice.chance(0.12) ? 'silence' : dice.pick(STREAM_FAULTS))
    await Promise.all([meanwhile?.(), sleep(dice.next() * 1500)])
    await this.rage()
  }

  async kill(command: Command) {
    if (command.isRunning) this.counts.kills++
    await this.end(command, command.signal(this.dice.pick(['SIGKILL', 'SIGKILL', 'SIGINT', 'SIGTERM'])))
  }

  async end(command: Command, done = command.done): Promise<Result> {
    const result = await Promise.race([done, sleep(HANG_MS, undefined, {ref: false})])
    if (!result) throw new Error(`A hang: ${command.argv.slice(2).join(' ')}`)
    return result
  }

  tally(scenario: string, exitCode: number): Tally {
    return {
      scenario,
      exitCode,
      faults: this.proxy.seen(({fault}) => Boolean(fault) && fault !== FORBIDDEN).length,
      ...this.counts,
    }
  }
}

const FATES = {succeeds: 0, fails: 1, 'is deleted': 5, 'is replaced': 5}

/** A wait gives the job's true verdict, and a submit makes one job. */
export async function waitRound(sandbox: Sandbox, seed: number, {hasSilence = false} = {}): Promise<Tally> {
  const dice = new Dice(seed)
  const fate = dice.pick(['succeeds', 'succeeds', 'fails', 'fails', 'is deleted', 'is replaced'] as const)
  const way = dice.pick(['watch', 'submit', 'submit with generateName', 'submit with TTL 0'] as const)
  const [isPolled, isKilled] = [dice.chance(0.2), dice.chance(0.4)]
  const [recorder, proxy] = await Promise.all([sandbox.record(), proxied(sandbox)])
  const storm = new Storm(sandbox, proxy, dice, hasSilence)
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
      const name = (await sandbox.names('jobs'))[0]
      expect(isFirst || name, 'the job is still there').toBeTruthy()
      const line = name ? `watch job/${name}` : `submit -f ${sandbox.write('job.yaml', manifest)}`
      const command = storm.start(`${line} --stuck-after 1s`)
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
  const [name = ''] = await sandbox.names('jobs')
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
  return storm.tally(`${way}${isPolled ? ', polling' : ''}: the job ${fate}`, code)
}

/** However often it is cut short, a recreate ends in one new job for each name, with its Secret. */
export async function recreateRound(sandbox: Sandbox, seed: number, {hasSilence = false} = {}): Promise<Tally> {
  const dice = new Dice(seed)
  const names = dice.chance(0.3) ? ['train', 'tune'] : ['train']
  const line = dice.chance(0.5) ? 'recreate -f job.yaml' : `recreate ${names.join(' ')}`
  const [recorder, proxy] = await Promise.all([sandbox.record(), proxied(sandbox)])
  const storm = new Storm(sandbox, proxy, dice, hasSilence)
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
    expect([0, 6, 7, 130, 137, 143], 'the exit code').toContain(code)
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
  return storm.tally(line, code)
}
