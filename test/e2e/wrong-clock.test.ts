// This machine's clock is wrong, and the server's is right.
import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {alarms, documentOf, expect, expectRefusal, held, job, test} from '../support/harness'
import {proxied} from '../support/proxied'

const DAY_MS = 86_400_000

const skewed = (ms: number) => ({env: {SKEW_MS: String(ms)}})

test('--force-delete-pods leaves a pod its grace period when the clock is ahead', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held({stopSeconds: 600}), pod: {terminationGracePeriodSeconds: 600}}))
  const [pod] = await sandbox.pods()
  const proxy = await proxied(sandbox)
  const result = await sandbox.trainctl('recreate train --force-delete-pods --terminate-timeout 3', skewed(DAY_MS))
  expectRefusal(result, 3, pod.metadata.name)
  expect(proxy.seen(({method, url}) => method !== 'GET' && url.includes('/pods/'))).toEqual([])
  await sandbox.delete('pods', pod.metadata.name, {gracePeriodSeconds: 0})
})

test('--force-delete-pods removes an overdue pod when the clock is behind', async ({sandbox}) => {
  await sandbox.createRunning(job({script: held(), pod: {terminationGracePeriodSeconds: 1}}))
  const [pod] = await sandbox.pods()
  await sandbox.pinPods('train')
  expect((await sandbox.trainctl('recreate train --force-delete-pods', skewed(-DAY_MS))).code).toBe(0)
  expect(await sandbox.names('pods')).not.toContain(pod.metadata.name)
})

test.for([DAY_MS, -DAY_MS])("ages, log windows and dumps go by the server's time, at %d ms", async (ms, {sandbox}) => {
  await sandbox.createRunning(job({script: `echo step 1\n${held()}`}))
  const watch = sandbox.start('watch train --strict --logs --artifacts out --junit junit.xml', skewed(ms))
  await watch.waitFor('step 1')
  const [list, logs] = await Promise.all([
    sandbox.trainctl('list', skewed(ms)),
    sandbox.trainctl('logs train --since 1h', skewed(ms)),
  ])
  expect(list.stdout).toMatch(/^train .* (\d+m)?\d+[sm]\b/m)
  expect(logs.stdout).toMatch('step 1')
  await watch.signal('SIGTERM')
  const read = (path: string) => readFileSync(join(sandbox.cwd, path), 'utf8')
  const {savedAt} = JSON.parse(read('out/dump.json'))
  const created = Date.parse((await sandbox.get('jobs', 'train')).metadata.creationTimestamp)
  expect(Math.abs(Date.parse(savedAt) - created)).toBeLessThan(DAY_MS / 2)
  expect(Number(/<testcase .*time="(\d+)"/.exec(read('junit.xml'))?.[1])).toBeLessThan(DAY_MS / 2000)
})

test('a grace time has not passed because the clock is ahead', async ({sandbox}) => {
  const proxy = await proxied(sandbox)
  const created = await sandbox.create(job({spec: {suspend: true}}))
  // No controller has seen the job yet. It is dated ahead, so that a slow test does not outlast the grace time.
  const soon = new Date(Date.now() + 600_000).toISOString()
  const body = {...created, metadata: {...created.metadata, creationTimestamp: soon}, status: {}}
  body.spec.suspend = false
  proxy.inject({url: /\/jobs\/train$/}, {status: 200, body}, {times: Infinity})
  const [report] = documentOf(await sandbox.trainctl('describe job/train --json', skewed(DAY_MS)), 0).jobs
  expect([report.phase, alarms(report)]).toEqual(['Pending', []])
})
