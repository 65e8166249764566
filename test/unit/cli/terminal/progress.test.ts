import {PassThrough} from 'node:stream'
import {expect, test} from 'vitest'
import {table, wrapNotice, wrapRow} from '../../../../src/cli/terminal/layout'
import {stepText} from '../../../../src/cli/terminal/step-list'
import {fileScreen, Screen} from '../../../../src/cli/terminal/terminal'
import {describeView, findingsView, headingLines} from '../../../../src/cli/views/job-view'
import {Output} from '../../../../src/cli/views/output'
import {PlainView} from '../../../../src/cli/views/plain-view'
import {progressWords} from '../../../../src/cli/views/progress-words'
import {assess} from '../../../../src/diagnose/assess'
import {NEW_CLOCKS} from '../../../../src/goal/goal'
import {dumpedSubjects} from '../../../../src/snapshot/dumped'
import {batchJob, KINDS} from '../../../support/kinds'
import {assessEveryStep} from '../../../support/traces'
import {job, jobPod} from '../../kit/batch'
import {at, exited, running, waiting} from '../../kit/objects'
import {recording} from '../../queues/recordings'

const goal = {until: 'finished', stuckAfterMs: 300_000, strict: false}
const assessed = (objects, seconds) =>
  assess(dumpedSubjects(KINDS, objects)[0].snapshot, batchJob, Date.parse(at(seconds)))
const terminalOf = (columns) => new Screen(Object.assign(new PassThrough(), {isTTY: true, columns}), {NO_COLOR: '1'})
const printingTo = (lines, screen = fileScreen()) => Object.assign(screen, {print: (more) => lines.push(...more)})

/** The log of a wait that sees each state at its second. */
function logOf(...states) {
  const lines = []
  let now = 0
  const view = new PlainView(printingTo(lines), () => Date.parse(at(now)))
  for (const [second, objects] of states) {
    now = second
    view.hear({
      type: 'progress',
      jobs: [{assessment: assessed(objects, second), clocks: NEW_CLOCKS, goal, isFinal: false}],
    })
  }
  return lines
}

test('a log has a line for each change of the job, not of each pod', () => {
  const started = (count) => [
    job(3),
    ...[0, 1, 2].map((index) => jobPod(index, index < count ? running() : waiting('ContainerCreating'))),
  ]
  expect(logOf([1, started(0)], [2, started(1)], [3, started(2)], [4, started(3)])).toEqual([
    '10:00:01 train: Pending: 0 of 3 ranks started; worker-0, worker-1 and worker-2 are being set up by the kubelet',
    '10:00:04 train: Running: 3 of 3 ranks',
  ])
})

/** The log of a wait for several jobs. Each state lists the objects of every job. */
function logOfSweep(...states) {
  const lines = []
  let now = 0
  const view = new PlainView(printingTo(lines), () => Date.parse(at(now)))
  for (const [second, all] of states) {
    now = second
    const jobs = all.map((objects, place) => {
      const assessment = assessed(objects, second)
      const report = {...assessment.report, name: `lr-${place}`, uid: `lr-${place}`}
      return {assessment: {...assessment, report}, clocks: NEW_CLOCKS, goal, isFinal: report.phase === 'Failed'}
    })
    view.hear({type: 'progress', jobs})
  }
  return lines
}

const times = (amount, objects) => Array.from({length: amount}, () => objects)
const RUNNING = [job(1), jobPod(0, running())]
const failedOf = (reason, code = 137) => [job(1, {failedAt: 9}), jobPod(0, exited(code, 8, {reason}))]

test('with many jobs a tally stands for the routine changes, and a failure keeps its line', () => {
  const starting = [job(1), jobPod(0, waiting('ContainerCreating'))]
  const lines = logOfSweep(
    [1, times(100, starting)],
    [2, times(100, RUNNING)],
    [40, [...times(99, RUNNING), failedOf('OOMKilled')]],
    [80, [...times(99, RUNNING), failedOf('OOMKilled')]],
  )
  expect(lines.filter((line) => !line.includes('lr-99: '))).toEqual(['10:00:40 100 jobs: 99 Running, 1 Failed'])
  expect(lines[0]).toContain('lr-99: Failed: worker-0 ran out of memory')
})

test('of jobs that fail alike, three are explained and the rest get a line, and another cause is explained', () => {
  const lines = logOfSweep([10, [...times(6, failedOf('OOMKilled')), failedOf('Error')]])
  const namesWith = (words) => lines.filter((line) => line.includes(words)).map((line) => line.split(/ |: /)[1])
  expect(namesWith(': Failed: ')).toHaveLength(7)
  expect(namesWith('error oom-killed')).toEqual(['lr-0', 'lr-1', 'lr-2'])
  expect(namesWith('error container-failed')).toEqual(['lr-6'])
})

test('another exit code is another cause', () => {
  const lines = logOfSweep([10, [...times(4, failedOf('Error', 1)), failedOf('Error', 3)]])
  const explained = lines.filter((line) => line.includes('error container-failed'))
  expect(explained.map((line) => line.split(/ |: /)[1])).toEqual(['lr-0', 'lr-1', 'lr-2', 'lr-4'])
})

test('the gap between two waves gets no line', () => {
  const waves = job(2, {parallelism: 1})
  const done = jobPod(0, exited(0, 9, {reason: 'Completed'}))
  expect(
    logOf(
      [1, [waves, jobPod(0, running())]],
      [10, [waves, done, jobPod(1, waiting('ContainerCreating'))]],
      [12, [waves, done, jobPod(1, running(11))]],
    ),
  ).toHaveLength(1)
})

test('five silent minutes bring a heartbeat', () => {
  const steady = [job(1), jobPod(0, running())]
  expect(logOf([1, steady], [299, steady], [301, steady], [400, steady])).toEqual([
    '10:00:01 train: Running: 1 of 1 rank',
    '10:05:01 train: still Running after 5m1s: 1 of 1 rank',
  ])
})

test('describe of 500 failed ranks is one screen, with the cause at its top', () => {
  const pods = Array.from({length: 500}, (_, index) =>
    jobPod(index, index === 7 ? exited(137, 50, {reason: 'OOMKilled'}) : exited(1, 55)),
  )
  const lines = describeView(terminalOf(80), assessed([job(500, {failedAt: 60}), ...pods], 600), 'context test', false)
  expect(lines.length).toBeLessThanOrEqual(32)
  expect(lines[2]).toMatch(/^Failed after 1m: worker-7 ran out of memory/)
  expect(lines.filter((line) => line.length > 80 && !line.includes('trainctl '))).toEqual([])
})

test.each([120, 60, 40, 30])('a table fits %d columns, and keeps the name and phase', (width) => {
  const columns = [
    {title: 'NAME', cell: () => 'a-rather-long-job-name'},
    {title: 'QUEUE', cell: () => 'research-gpu', expendable: 1},
    {title: 'PHASE', cell: () => 'Failed'},
    {title: 'REASON', cell: () => 'x'.repeat(200)},
  ]
  const [heading, row] = table(terminalOf(width), columns, [{}])
  expect(row.length).toBeLessThanOrEqual(width)
  expect(heading).toMatch(/^NAME .*PHASE/)
  expect(row).toMatch(/^a-rather.* Failed/)
})

test('a wide table names the columns that had no room', () => {
  const columns = [
    {title: 'NAME', cell: () => 'x'.repeat(70)},
    {title: 'QUEUE', cell: () => 'research-gpu', expendable: 1},
    {title: 'AGE', cell: () => '1m'},
  ]
  expect(table(terminalOf(80), columns, [{}], true).slice(2)).toEqual([expect.stringMatching(/^No room for QUEUE\./)])
  expect(table(terminalOf(80), columns, [{}])).toHaveLength(2)
  expect(table(terminalOf(120), columns, [{}], true)).toHaveLength(2)
})

test('a heading, a row of figures and a notice go on below where they do not fit', () => {
  const screen = terminalOf(40)
  expect(headingLines(screen, 'job/train', 'ml', 'from dump.json, as of noon')).toEqual([
    'job/train   namespace ml',
    'from dump.json, as of noon',
  ])
  expect(wrapRow(screen, 'Kueue      insufficient quota for nvidia.com/gpu', '  ')).toEqual([
    '  Kueue      insufficient quota for',
    '             nvidia.com/gpu',
  ])
  expect(wrapNotice(screen, 'Follow it: trainctl watch job/train -n ml --context production')).toEqual([
    'Follow it:',
    '  trainctl watch job/train -n ml --context production',
  ])
})

test('on a terminal, a line of a wait and the result line break between words', async () => {
  const lines = []
  const screen = printingTo(lines, terminalOf(24))
  const text = 'job/train Failed: the loss diverged'
  new PlainView(screen).hear({type: 'note', text})
  const jobs = [{report: {findings: []}, line: text}]
  await new Output({out: screen, err: screen}, 'text').finish({exitCode: 1, jobs, errors: []}, false)
  expect(lines).toEqual(['job/train Failed: the', 'loss diverged', 'job/train Failed: the', 'loss diverged'])
})

test("a queued job's line has the code only in a log, and only where its words do not say the same", () => {
  const {steps, context} = recording('kueue-0.19.2/job-preempted')
  const queued = ['low', 'high']
    .flatMap((name) => assessEveryStep(steps, {context, name}))
    .filter(({report}) => report.phase === 'Queued')
  const wordsOn = (code, now?) => {
    const assessment = queued.find(({report}) => report.findings[0]?.code === code)
    return progressWords({assessment, clocks: NEW_CLOCKS, goal, isFinal: false}, now)
  }
  expect(wordsOn('preempted')).toMatch(/^preempted by [^(]+$/)
  expect(wordsOn('waiting-for-quota')).toMatch(/ \(waiting-for-quota\)$/)
  expect(wordsOn('waiting-for-quota', 0)).not.toContain('(')
})

test.for([
  ['Deleted', 'was Running', `${'Deleted'.padEnd(38)}  was Running`],
  ['Deleted', 'was Running for a very long time indeed', 'Deleted  was Running for a very long time indeed'],
  ['Waited for the old pods to terminate', '2 of 2 gone; the last was train-0-x7k2p', /terminate +2 of 2 gone$/],
  ['Validated a copy of job/bert-large', 'env[FAULT]: (unset) -> a-long-value', 'env[FAULT]: (unset) -> a-lon...'],
])('the step %s keeps its note "%s" readable', ([title, note, expected]) => {
  expect(stepText(title, note, 67)).toMatch(expected)
})

test('a finding is called a consequence only below another', () => {
  const failed = assessed([job(1, {failedAt: 60}), jobPod(0, exited(1, 50))], 600)
  const warning = {code: 'pods-outlive-job', severity: 'warning', message: 'Pods still run.', consequence: true}
  const report = {...failed.report, phase: 'Succeeded', findings: [warning, warning]}
  const titles = findingsView(terminalOf(80), {...failed, report, diagnoses: report.findings}, false)
  expect(titles.flatMap((line) => /^\w+/.exec(line) ?? [])).toEqual(['Warning', 'Consequence'])
})
