import {expect, test} from 'vitest'
import {ApiError} from '../../../../src/kube/client/errors'
import {lookForKnownJobs} from '../../../../src/operations/find/recorded-jobs'
import {supervisionIn, withHealth} from '../../../../src/operations/find/records'
import {Session} from '../../../../src/operations/session/session'
import {RECORD_KEY, recordText} from '../../../../src/supervision/record'
import {KINDS} from '../../../support/kinds'
import {job} from '../../kit/batch'
import {type Loose, object} from '../../kit/objects'
import {attempt, supervision} from '../../kit/supervision'

function sessionWith(cluster: Loose = {}) {
  const session = Object.assign(new Session({kinds: KINDS}), {cluster: async () => ({namespace: 'ml', ...cluster})})
  const told: string[] = []
  session.listen((event) => event.type === 'finding' && told.push(event.finding.message))
  return {session, told}
}

test.for<[string, Loose]>([
  ['an attempt that is none', {spent: [null]}],
  ['findings that are no list', {spent: [attempt(1, {findings: 'none'})]}],
  [
    'a phase that is none',
    {ending: {at: '2026-01-05T10:00:00Z', exitCode: 0, findings: [], last: attempt(1, {phase: 'Fine'})}},
  ],
  ['a path for a supervisor', {supervisor: '../secrets/keys'}],
])('a record with %s is called damaged', ([, damage]) => {
  const {session, told} = sessionWith()
  const {record, holder} = supervision(damage)
  expect(supervisionIn(session, {...holder, data: {[RECORD_KEY]: recordText(record)}} as Loose)).toBeUndefined()
  expect(told).toEqual([expect.stringContaining('configmap/train-trainctl-record is damaged')])
})

test('records that cannot be read fail a command that acts, and not one that shows', async () => {
  const get = async ({kind}: Loose) =>
    kind === 'Job' ? job(1) : Promise.reject(new ApiError(500, 'Error', 'etcd is slow'))
  const {session, told} = sessionWith({get, resolve: async () => ({kind: 'Job', namespaced: true})})
  const targets = {references: [{name: 'train', kind: KINDS.named('job')}], allNamespaces: false}
  expect((await lookForKnownJobs(session, targets, 'show')).found).toHaveLength(1)
  expect(told).toEqual([expect.stringContaining('etcd is slow')])
  await expect(lookForKnownJobs(session, targets, 'act')).rejects.toThrow('etcd is slow')
})

test('a record does not stand for a missing job of its name in another kind or namespace', async () => {
  const {record, holder} = supervision()
  const stored = {...holder, data: {[RECORD_KEY]: recordText(record)}}
  const get = async ({kind}: Loose, namespace: string) =>
    kind === 'ConfigMap' && namespace === 'ml' ? stored : undefined
  const {session} = sessionWith({
    get,
    now: () => 0,
    resolve: async (_: string, kind: string) => ({kind, namespaced: true}),
  })
  const recorded = {name: 'train', kind: KINDS.named('job')}
  const others = [
    {...recorded, kind: KINDS.named('pytorchjob')},
    {...recorded, namespace: 'other'},
  ]
  const {found, missing} = await lookForKnownJobs(session, {references: [recorded, ...others], allNamespaces: false})
  expect([found.length, missing]).toEqual([1, others])
})

test('one list tells how many supervisors fare', async () => {
  const items = ['a', 'b'].map((name) => object('batch/v1', 'Job', name, {status: {ready: 1}}))
  const {session} = sessionWith({list: async () => ({items})})
  const checked = await withHealth(
    session,
    ['a', 'b', 'c'].map((supervisor) => supervision({supervisor})),
  )
  expect(checked.map(({whyDown}) => whyDown)).toEqual([undefined, undefined, 'its supervisor has been deleted'])
})
