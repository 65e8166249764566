import {expect, test} from 'vitest'
import {withOffersForRun, withoutLostLogs, withoutOffersOf} from '../../../src/lifecycle/offers'
import {event, job, judge, pod} from './built'

const hinting = (...lines: string[]) =>
  ({code: 'stalled', severity: 'info', message: '', hint: lines.join('\n')}) as const
const WATCH = '  trainctl watch job/train -n ml --until running'
const LOGS = '  trainctl logs job/train -n ml'

test.for([
  [['To wait for it:', WATCH], undefined],
  [['It may happen again. To see why:', WATCH], 'It may happen again.'],
  [['To wait for it:', WATCH, 'To read it:', LOGS], `To read it:\n${LOGS}`],
] as [string[], string][])('a wait does not offer a wait: %j', ([lines, left]) => {
  expect(withoutOffersOf('watch', hinting(...lines)).hint).toBe(left)
})

test.for([
  ['a rank that is there', ' --rank worker-0', [false, true], false, true],
  ['a rank that is gone', ' --rank worker-1', [false, true], false, false],
  ['all ranks, of which one is there', ' --tail 20', [false, true], false, true],
  ['all ranks, which are gone', ' --tail 20', [true, true], false, false],
  ['ranks that the history has', ' --tail 20', [true, true], true, true],
] as [string, string, boolean[], boolean, boolean][])('the logs of %s', ([, flags, gone, isRecalled, isOffered]) => {
  const situation = {ranks: gone.map((deleted, place) => ({name: `worker-${place}`, deleted})), snapshot: {isRecalled}}
  const finding = hinting('Check the name. To compare them:', LOGS + flags)
  expect(withoutLostLogs(situation, finding).hint).toBe(isOffered ? finding.hint : 'Check the name.')
})

test('a job that is gone is reached through its run', () => {
  const finding = hinting('To read its whole log:', `${LOGS} --rank 0`, 'Or:', '  trainctl recreate job/train -n ml')
  expect(withOffersForRun('ab12', finding).hint).toBe(
    'To read the end of its log:\n  trainctl logs --run ab12 --rank 0\nOr:\n  trainctl recreate --run ab12',
  )
})

test.for([
  ['no PriorityClass with name high was found', 'kubectl get priorityclass'],
  ['pod rejected: RuntimeClass "kata" not found', 'kubectl get runtimeclass'],
  ['serviceaccount "trainer" not found', 'kubectl create serviceaccount trainer -n ml'],
])('a command has -n only for what is in a namespace: %s', ([words, command]) => {
  const refusal = event(job(1), 'FailedCreate', `Error creating: pods "train-0" is forbidden: ${words}`, 590)
  expect(
    judge([job(1), refusal])
      .cause.hint.split('\n  ')
      .at(-1),
  ).toBe(command)
})

test('a pod that is larger than any node is told so, and shown the nodes', () => {
  const allocatable = {'nvidia.com/gpu': '8', pods: '110'}
  const ready = [{type: 'Ready', status: 'True'}]
  const node = {apiVersion: 'v1', kind: 'Node', metadata: {name: 'a'}, status: {allocatable, conditions: ready}}
  const message = '0/1 nodes are available: 1 Insufficient nvidia.com/gpu.'
  const large = pod(0, undefined, {
    spec: {containers: [{name: 'main', resources: {limits: {'nvidia.com/gpu': '16'}}}]},
    status: {conditions: [{type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message}]},
  })
  expect(judge([job(1), large, node]).cause).toMatchObject({
    details: ['A pod needs  16 nvidia.com/gpu', 'A node has   at most 8 nvidia.com/gpu, even when empty (a)'],
    hint: expect.stringMatching(/\n {2}trainctl capacity -o wide$/),
  })
})
