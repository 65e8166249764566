import {expect, test} from 'vitest'
import {adviceWith, type Hint, hintOf, hintText, joinHints, kubectl} from '../../../src/contract/hints'
import {withOffersForRun, withUsefulOffers} from '../../../src/diagnose/offers'
import {job, jobPod} from '../kit/batch'
import {judge} from '../kit/judge'
import {event} from '../kit/objects'

const hinting = (...hints: Hint[]) =>
  ({code: 'stalled', severity: 'info', message: '', hint: joinHints(...hints)}) as const
const textOf = ({hint}, flags: string[] = []) => hint && hintText(hint, flags)
const onJob = (verb: string, ...more: string[]) => ({verb, job: 'job/train', namespace: 'ml', more})
const WATCH = onJob('watch', '--until', 'running')

test.for([
  [[hintOf('To wait for it:', WATCH)], undefined],
  [[adviceWith('It may happen again.', 'To see why:', WATCH)], 'It may happen again.'],
  [
    [hintOf('To wait for it:', WATCH), hintOf('To read it:', onJob('logs'))],
    'To read it:\n  trainctl logs job/train -n ml',
  ],
] as [Hint[], string][])('a wait does not offer a wait: %#', ([hints, left]) => {
  const situation = {phase: 'Pending', status: {}, ranks: [{}], snapshot: {reader: {isWaiting: true}}}
  expect(withUsefulOffers(situation, [hinting(...hints)]).map((each) => textOf(each))).toEqual([left])
})

test('each command that reaches the cluster gets the flags that chose it, before its own', () => {
  const finding = hinting(hintOf('Try:', WATCH, kubectl('get', 'pods'), 'echo plain'))
  expect(textOf(finding, ['--context', 'my lab']).split('\n  ')).toEqual([
    'Try:',
    "trainctl watch job/train -n ml --context 'my lab' --until running",
    "kubectl get pods --context 'my lab'",
    'echo plain',
  ])
})

test.for([
  ['a rank that is there', ' --rank worker-0', [false, true], false, true],
  ['a rank that is gone', ' --rank worker-1', [false, true], false, false],
  ['all ranks, of which one is there', ' --tail 20', [false, true], false, true],
  ['all ranks, which are gone', ' --tail 20', [true, true], false, false],
  ['ranks that the history has', ' --tail 20', [true, true], true, true],
] as [string, string, boolean[], boolean, boolean][])('the logs of %s', ([, flags, gone, isRecalled, isOffered]) => {
  const ranks = gone.map((deleted, place) => ({name: `worker-${place}`, deleted}))
  const situation = {phase: 'Failed', ranks, snapshot: {isRecalled}}
  const finding = hinting(adviceWith('Check the name.', 'To compare them:', onJob('logs', ...flags.trim().split(' '))))
  expect(textOf(withUsefulOffers(situation, [finding])[0])).toBe(isOffered ? textOf(finding) : 'Check the name.')
})

test('a job that is gone is reached through its run, and its cluster through its context', () => {
  const finding = hinting(hintOf('Try:', onJob('logs', '--rank', '0'), onJob('recreate'), kubectl('get', 'nodes')))
  expect(textOf(withOffersForRun('ab12', finding, 'lab')).split('\n  ')).toEqual([
    'Try:',
    'trainctl logs --run ab12 --rank 0',
    'trainctl recreate --run ab12',
    'kubectl get nodes --context lab',
  ])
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
  const large = jobPod(0, undefined, {
    spec: {containers: [{name: 'main', resources: {limits: {'nvidia.com/gpu': '16'}}}]},
    status: {conditions: [{type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message}]},
  })
  expect(judge([job(1), large, node]).cause).toMatchObject({
    details: ['A pod needs  16 nvidia.com/gpu', 'A node has   at most 8 nvidia.com/gpu, even when empty (a)'],
    hint: expect.stringMatching(/\n {2}trainctl capacity -o wide$/),
  })
})
