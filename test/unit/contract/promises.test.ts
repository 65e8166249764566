import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {expect, test} from 'vitest'
import {outputSchema} from '../../support/output-schema'
import {brokenPromises, currentPromises, fieldLines, releasedLines, UNRELEASED, updated} from './promises'

const file = readFileSync(join(__dirname, 'promises.txt'), 'utf8')

// No snapshot, so `npm run docs` cannot make it pass.
test('every released promise is kept', () => {
  expect(brokenPromises(releasedLines(file), currentPromises())).toEqual([])
})

test('promises.txt lists what is new', async () => {
  await expect(updated(file, currentPromises())).toMatchFileSnapshot('./promises.txt')
})

test('writing the file again keeps a released line that the source has lost', () => {
  expect(updated(`finding a\nfinding b\n${UNRELEASED}\nfinding c\n`, ['finding b', 'finding d'])).toBe(
    `finding a\nfinding b\n${UNRELEASED}\nfinding d\n`,
  )
})

test('the loss of any one line is noticed', () => {
  const lines = currentPromises()
  for (const line of lines) expect(brokenPromises([line], lines.toSpliced(lines.indexOf(line), 1))).toEqual([line])
})

test.each([
  ['command list ls', 'command list ls get'],
  ['flag a --name NAME', 'flag a -N, --name NAME...'],
  ['flag a --wait', 'flag a --[no-]wait'],
  ['flag a --until x|y (default x)', 'flag a --until x|z|y (default x)'],
  ['exit 6 The name is taken', 'exit 6 The name is taken, or the job has changed'],
  ['field .a <string> x|y', 'field .a <string> x|y|z (always)'],
])('"%s" may become "%s", and not the other way', (before, after) => {
  expect(brokenPromises([before], [after])).toEqual([])
  expect(brokenPromises([after], [before])).toEqual([after])
})

test.each([
  ['flag a --until x|y (default x)', 'flag a --until x|y (default y)'],
  ['flag a --wait', 'flag a --wait DURATION'],
  ['flag a --until GOAL', 'flag a --until x|y'],
  ['exit 3 A time limit passed', 'exit 3 The job failed'],
])('"%s" may not become "%s"', (before, after) => {
  expect(brokenPromises([before], [after])).toEqual([before])
})

test.each([
  ['goes', (job) => delete job.properties.kind, 'field .jobs[].kind <string> (always)'],
  ['becomes optional', (job) => job.required.shift(), 'field .jobs[].apiVersion <string> (always)'],
  [
    'may be null',
    (job) => Object.assign(job.properties, {gpus: {anyOf: [{type: 'number'}, {type: 'null'}]}}),
    'field .jobs[].gpus <number> (always)',
  ],
  ['loses a value', (job) => job.properties.action.enum.pop(), expect.stringContaining('field .jobs[].action ')],
])('a JSON field that %s breaks a promise', (_, change, line) => {
  const schema = JSON.parse(JSON.stringify(outputSchema()))
  change(schema.definitions.job)
  expect(brokenPromises(fieldLines(outputSchema()), fieldLines(schema))).toEqual([line])
})
