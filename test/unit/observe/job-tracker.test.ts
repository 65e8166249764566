import {expect, test} from 'vitest'
import {queryFor} from '../../../src/kube/api/query'
import {builtIn} from '../../../src/kube/api/resources'
import {JobTracker} from '../../../src/observe/job-tracker'
import {Observer} from '../../../src/observe/observer'
import {job} from '../kit/batch'
import {subjectOf} from '../kit/judge'
import type {Loose} from '../kit/objects'

test.for([
  [true, 'deleted'],
  [false, undefined],
] as const)('a list from before the job counts against it only if it is known to have gone: %s', async (row) => {
  const [hasGone, gone] = row
  const {kind, snapshot} = subjectOf([job(1)])
  const {name, namespace} = snapshot.job.metadata
  const follow = (_: Loose, __: Loose, {onList}: Loose) => onList([])
  const observer = new Observer(
    {resolve: async (group, kind) => builtIn(group, kind), follow, now: Date.now} as Loose,
    'live',
  )
  await observer.answers([observer.gather(queryFor(kind, {namespace, name}))])
  const tracker = new JobTracker(observer, kind, snapshot.job, {depth: 'family', hasGone})
  const {situation} = await tracker.settle()
  tracker.stop()
  expect(situation.snapshot.gone).toBe(gone)
})
