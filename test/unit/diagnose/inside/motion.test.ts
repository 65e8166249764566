import {expect, test} from 'vitest'
import {readActivity} from '../../../../src/diagnose/inside/activity-probe'
import {
  busyProcesses,
  closedProcess,
  countersShowWork,
  motionOnCloserLook,
} from '../../../../src/diagnose/inside/motion'

const PYTHON = {pid: 7, parent: 1, name: 'python', state: 'S'}

/** What the probe prints of process 7, which has a second thread. */
function sample(
  seconds: number,
  {ms = 0, waits = 0, state = 'S', wrote = 0, faults = 0, read = 0, thread = {}, process = {}, before = 100},
) {
  const {ms: otherMs = 0, waits: otherWaits = 0, wrote: otherWrote = 0} = thread as Record<string, number>
  const stat = `7 (a) b) ${state} 1 7 7 0 -1 0 ${faults} 0 0 0 1 1 0 0`
  const output = [
    `uptime ${seconds}.00`,
    `7/stat:${stat}`,
    `7/io:rchar: ${read}`,
    `7/io:wchar: ${before + wrote + otherWrote}`,
    `7/task/7/io:wchar: ${before + wrote}`,
    `7/task/7/stat:${stat}`,
    `7/task/7/schedstat:${Math.round((50 + ms) * 1e6)} 0 0`,
    `7/task/8/schedstat:${otherMs * 1e6} 0 0`,
    `7/task/7/status:voluntary_ctxt_switches:\t${waits}`,
    `7/task/8/status:voluntary_ctxt_switches:\t${otherWaits}`,
  ].join('\n')
  return {...readActivity(output, [7]), processes: [{...PYTHON, ...process}]}
}

/** The figures are of 7 s. */
function motionOf({logged = 0, changed = undefined, gpu = undefined, ...did}) {
  const interval = {before: sample(100, {before: did.before}), after: sample(107, did), loggedBytes: logged}
  if (countersShowWork(interval)) return 'moving'
  const churn = new Map(
    busyProcesses(interval).flatMap((pid) => (changed === undefined ? [] : [[pid, {changed, fresh: 0}]])),
  )
  const gpus = gpu ? [{utilization: gpu[0], powerWatts: gpu[1], powerLimitWatts: 700}] : []
  const motion = motionOnCloserLook(interval, {churn, gpus})
  return typeof motion === 'string' ? motion : 'in doubt'
}

const BUSY = {ms: 6900, state: 'R'}
const HEARTBEAT = {ms: 30, waits: 40, wrote: 400}

// biome-ignore format: one row per situation
test.each([
  ['a bar that the runtime holds back', {ms: 1, waits: 7, wrote: 400}, 'moving'],
  ['a bar beside warnings from another thread', {ms: 1, waits: 7, wrote: 400, thread: HEARTBEAT, logged: 400}, 'moving'],
  ['Lightning with a slow step, which writes nothing', {ms: 22, waits: 8}, 'moving'],
  ['Lightning at full speed', {...BUSY, waits: 71, changed: 1144}, 'moving'],
  ['plain Python that computes', {...BUSY, changed: 9}, 'moving'],
  ['the same on a crowded node', {ms: 200, state: 'R', changed: 9}, 'moving'],
  ['a main thread that feeds a GPU', {...BUSY, waits: 900}, 'moving'],
  ['training in another thread', {thread: {ms: 5000, waits: 30}}, 'moving'],
  ['reading a checkpoint', {read: 1e9}, 'moving'],
  ['filling memory', {...BUSY, faults: 90_000}, 'moving'],
  ['a GPU at work, with the main thread spinning for it', {...BUSY, changed: 1, gpu: [100, 630]}, 'moving'],
  ['a wait in Gloo', {}, 'still'],
  ['a wait for a data loader', {ms: 0.25, waits: 2}, 'still'],
  ['a polling loop beside a heartbeat', {ms: 2.8, waits: 81, thread: HEARTBEAT}, 'still'],
  ['a main thread that retries and says so', {ms: 9, waits: 7, wrote: 500, logged: 500}, 'still'],
  ['a spin beside a heartbeat', {...BUSY, waits: 37, changed: 0, thread: HEARTBEAT}, 'still'],
  ['a spin in NCCL', {...BUSY, changed: 12, thread: {ms: 6900}, gpu: [100, 70]}, 'still'],
  ['the same where ptrace is forbidden', {...BUSY, thread: {ms: 6900}, gpu: [100, 70]}, 'still'],
  ['a busy processor where ptrace is forbidden', BUSY, 'in doubt'],
  ['Python that sleeps in turns and has never written', {ms: 0.3, waits: 7, before: 0, process: {waitChannel: 'hrtimer_nanosleep'}}, 'in doubt'],
])('%s', (_, did, motion) => {
  expect(motionOf(did)).toBe(motion)
})

test('a training process whose counters are closed is named, unless it has died', () => {
  const closed = readActivity('uptime 5.00\n7/stat:7 (python) S 1 7 7 0 -1 0 0 0 0 0 1 1 0 0', [7])
  expect(closedProcess({...closed, processes: [PYTHON]})).toBe(PYTHON)
  expect(closedProcess({...closed, processes: [{...PYTHON, state: 'Z'}]})).toBeUndefined()
})
