import {cpSync, mkdtempSync, readdirSync, rmSync, truncateSync, utimesSync, writeFileSync} from 'node:fs'
import {tmpdir} from 'node:os'
import {join} from 'node:path'
import {beforeEach, expect, test, vi} from 'vitest'
import {readEvidence, readSummary, saveRun, storedRuns, tidyHistory} from '../../../src/store/history'
import {assessmentOf, openRun} from '../../../src/workflows/find/runs'

let folder: string
beforeEach(() => {
  const state = mkdtempSync(join(tmpdir(), 'trainctl-history-'))
  folder = join(state, 'trainctl', 'history')
  vi.stubEnv('XDG_STATE_HOME', state)
  // Users hold files like these. Never edit them: a new format gets a sample of its own.
  cpSync(new URL('../../fixtures/formats/history-v1', import.meta.url), folder, {recursive: true})
  return () => {
    vi.unstubAllEnvs()
    rmSync(state, {recursive: true})
  }
})

test('a version 1 run opens whole', () => {
  const run = openRun('6d05')
  expect(run.summary).toMatchObject({name: 'bert', run: {result: 'Failed', metrics: {loss: 2.5}, runningSeconds: 4}})
  expect(assessmentOf(run).diagnoses[0]?.headline).toBe('worker-1 exited 1: ValueError: bad shard')
  expect(Object.values(run.evidence.snapshot.logs).flat()).toContainEqual(expect.objectContaining({text: 'token ***'}))
  expect(openRun('6d05', 'first').evidence.snapshot.job.status).toBeUndefined()
})

test('a later look that knows less never replaces an ending', async () => {
  const {summary, evidence} = openRun('6d05')
  const bare = {...evidence, snapshot: {...evidence.snapshot, logs: {}}}
  for (const result of ['unknown', 'Deleted', 'Failed'] as const)
    await saveRun({summary: {...summary, run: {...summary.run, result}}, evidence: bare}, false)
  await tidyHistory()
  expect([readdirSync(folder).length, openRun('6d05')]).toMatchObject([2, {summary, evidence}])
})

test('a damaged file gives way to the next best, and a newer format is not guessed at', () => {
  const [run] = storedRuns()
  const [best, made] = run.files.map(({name}) => join(folder, name))
  truncateSync(best, 40)
  expect([readSummary(run)?.run.result, readEvidence(run, 'best')?.report.phase]).toEqual(['unknown', 'Pending'])
  writeFileSync(made, '{"format":"trainctl-run","version":2,"summary":{"run":{}}}\n{}\n')
  expect(() => openRun('6d05')).toThrow('newer trainctl')
})

test('the oldest go past either limit, with what a killed command left, and nothing else does', async () => {
  for (let place = 0; place < 5001; place++) writeFileSync(join(folder, `a${place}.0.${place + 1}.10.jsonl`), '')
  for (const name of ['notes.txt', 'old.jsonl.1.tmp', 'new.jsonl.1.tmp']) writeFileSync(join(folder, name), '')
  utimesSync(join(folder, 'old.jsonl.1.tmp'), 1, 1)
  await tidyHistory()
  expect([storedRuns().length, storedRuns()[0]?.uid]).toEqual([5000, 'a2'])
  writeFileSync(join(folder, `huge.0.9999.${256 << 20}.jsonl`), '')
  await tidyHistory()
  expect(readdirSync(folder).map((name) => name.slice(0, 4))).toEqual(['6d05', '6d05', 'new.', 'note'])
})
