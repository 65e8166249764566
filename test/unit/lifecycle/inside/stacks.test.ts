// The samples are what the probe printed in pods that ran PyTorch 2.13 on Gloo, with py-spy 0.4.
import {readFileSync} from 'node:fs'
import {expect, test} from 'vitest'
import {stacksNote} from '../../../../src/lifecycle/inside/gaps'
import {oddOneOut} from '../../../../src/lifecycle/inside/odd-one-out'
import {readProcessSample} from '../../../../src/lifecycle/inside/process-probe'
import {stackGroups, tracedIn} from '../../../../src/lifecycle/inside/stack-groups'
import {pod, running} from '../built'

const recorded = (name: string): string[][] =>
  JSON.parse(readFileSync(new URL(`../../../fixtures/processes/${name}.json`, import.meta.url), 'utf8'))
const withoutStacks = (pods: string[][]) =>
  pods.map((outputs) => outputs.map((output) => output.split(/^dump /m)[0].replace('spy\n', '')))
const samplesOf = (pods: string[][]) =>
  pods.map((outputs, index) => ({
    rank: {name: `worker-${index}`, container: 'main', pod: pod(index, running())},
    samples: outputs.map(readProcessSample),
  }))
const judge = (pods: string[][], isAdvancing = false) =>
  oddOneOut({command: (verb) => verb}, tracedIn(samplesOf(pods)), isAdvancing)

// biome-ignore format: one row per recording
test.each([
  ['loader', 3, 'is stuck in next_batch (train.py:12); the other 3 wait for it in all_reduce'],
  ['stop', 2, 'is stopped, at main (train.py:22)'],
  ['skip', 1, 'is in barrier, called from main (train.py:27); the other 3 wait in all_reduce'],
  ['sleep', 0, 'rank 0 (worker-0) is stuck in save_checkpoint (train.py:16)'],
])('%s names rank %i', (name, globalRank, words) => {
  expect(judge(recorded(name))).toMatchObject({code: 'rank-stuck', globalRank, headline: expect.stringContaining(words)})
})

test.each([
  ['stop', 2],
  ['sleep', 0],
  ['loader', 3],
])('with only /proc, %s names rank %i', (name, globalRank) => {
  expect(judge(withoutStacks(recorded(name)))).toMatchObject({code: 'rank-stuck', globalRank})
})

test('a rank that the others always wait for is a straggler, though not on two samples', () => {
  expect(judge(recorded('slow'), true)).toMatchObject({code: 'rank-slow', pod: 'train-1'})
  expect(
    judge(
      recorded('slow').map((outputs) => outputs.slice(0, 2)),
      true,
    ).code,
  ).toBe('no-rank-stands-out')
})

test('nobody is blamed in a healthy job, or where all wait alike', () => {
  expect(judge(recorded('none'), true).code).toBe('no-rank-stands-out')
  expect(judge(withoutStacks(recorded('none'))).code).toBe('no-rank-stands-out')
  expect(judge(recorded('sleep').slice(1)).message).toMatch(/All 2 processes are in all_reduce.*network/)
})

test('512 ranks are two groups', () => {
  const [culprit, waiter] = recorded('sleep')
  const pods = Array.from({length: 512}, (_, index) => (index === 300 ? culprit : waiter))
  expect(stackGroups(tracedIn(samplesOf(pods))).map((group) => group.length)).toEqual([511, 1])
  expect(judge(pods).pod).toBe('train-300')
})

test('a refusal of ptrace says why, and what to change', () => {
  const [output] = withoutStacks(recorded('sleep'))[0]
  const refused = `yama 1\nspy\n${output}dump 7\nPermission Denied: Try running again with elevated permissions\n`
  expect(stacksNote(samplesOf([[refused]]))).toMatchObject([
    {message: expect.stringContaining('ptrace_scope is 1'), hint: expect.stringContaining('SYS_PTRACE')},
  ])
})
