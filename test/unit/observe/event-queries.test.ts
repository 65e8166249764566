import {expect, test} from 'vitest'
import {type EventNeeds, eventQueries} from '../../../src/observe/event-queries'
import {job, jobPod} from '../kit/batch'
import {subjectOf} from '../kit/judge'
import {running, waiting} from '../kit/objects'

const LOOK: EventNeeds = {
  isLive: false,
  isBroad: false,
  isFull: true,
  isFamilyRead: true,
  isCrowded: false,
  hadEnded: false,
  hasEnded: false,
}

const PODS = {
  running: [jobPod(0, running()), jobPod(1, running())],
  'half started': [jobPod(0, running()), jobPod(1, waiting('ErrImagePull', 'not found'))],
  none: [],
}

test.for<[string, keyof typeof PODS, Partial<EventNeeds>, string[]]>([
  ['a look at a job that simply runs', 'running', {}, []],
  ['a look at a job in doubt', 'half started', {}, ['job']],
  ['a look whose pods have yet to come', 'none', {isFamilyRead: false}, []],
  ['a look in a crowded namespace', 'half started', {isCrowded: true}, ['job', 'second pod']],
  ['an overview', 'half started', {isBroad: true, isFull: false}, []],
  ['a wait', 'running', {isLive: true}, ['job']],
  ['a wait for many', 'half started', {isLive: true, isBroad: true}, []],
  ['a wait for many, of which one ended unseen', 'none', {isLive: true, isBroad: true, hasEnded: true}, ['job']],
])('the events that are asked for in %s', ([, pods, needs, expected]) => {
  const {kind, snapshot} = subjectOf([job(2), ...PODS[pods]])
  const uids = {job: snapshot.job.metadata.uid, 'second pod': PODS[pods][1]?.metadata.uid}
  const asked = eventQueries(snapshot, kind, {...LOOK, ...needs}).map(({fields}) => fields?.['involvedObject.uid'])
  expect(asked).toEqual(expected.map((name) => uids[name]))
})
