import {expect, test} from 'vitest'
import {job, jobPod} from '../../kit/batch'
import {judge} from '../../kit/judge'
import {log, running} from '../../kit/objects'

const NOW = 10_000
function after(silences: number[]): string | undefined {
  const pods = silences.map((_, index) => jobPod(index, running()))
  const logs = silences.map((seconds) => log(NOW - seconds, 'working'))
  return judge([job(pods.length), ...pods], {now: NOW, logs}).findings.find(({code}) => code === 'rank-quiet')?.message
}

test.each([
  ['its peers go on', [1, 300, 0, 2], ['worker-1']],
  ['its peers stop a step later', [598, 598, 600, 598], ['worker-2']],
  ['two stop together', [1, 300, 301, 0, 1], ['worker-2', 'worker-1']],
  ['all log', [1, 3, 0, 2], undefined],
  ['all stop together', [600, 600.2, 600.1], undefined],
  ['only one rank ever logs', [1, 3000, 3000, 3000], undefined],
  ['they log seldom and out of step', [10, 25, 40, 58], undefined],
  ['there is one rank', [600], undefined],
])('the quiet ranks when %s', (_, silences, ranks) => {
  expect(after(silences)?.split(' went quiet')[0].split(' and ')).toEqual(ranks)
})

test('says for how long', () => {
  expect(after([0, 300, 0])).toContain('worker-1 went quiet 5m ago, 5m before the last line of the other 2 ranks')
})
