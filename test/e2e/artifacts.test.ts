import {readdirSync, readFileSync} from 'node:fs'
import {join, relative} from 'node:path'
import {documentOf, expect, expectRefusal, findingCodes, held, job, secret, shell, test} from '../support/harness'

function filesIn(folder: string) {
  const paths = readdirSync(folder, {recursive: true, withFileTypes: true})
    .filter((entry) => entry.isFile())
    .map(({parentPath, name}) => join(parentPath, name))
  return Object.fromEntries(paths.sort().map((path) => [relative(folder, path), readFileSync(path, 'utf8')]))
}

const NO_CLUSTER = {env: {KUBECONFIG: 'none'}}

test('saves each attempt, a report and a dump that is read with no cluster, and no credential', async ({sandbox}) => {
  const env = [
    {name: 'HF_TOKEN', value: 'literal-hush'},
    {name: 'DATABASE', value: 'postgres://trainer:url-hush@db/runs'},
    {name: 'MAX_TOKENS', value: '1048576'},
    {name: 'LOGIN', valueFrom: {secretKeyRef: {name: 'login', key: 'word'}}},
  ]
  const script = 'echo "RuntimeError: refused $HF_TOKEN $DATABASE $LOGIN $MAX_TOKENS"; exit 3'
  const pod = {initContainers: [shell('fetch', 'echo fetched')]}
  const file = sandbox.write(
    'job.yaml',
    secret('login', {word: 'secret-hush'}),
    job({ranks: 1, script, pod, container: {env}, spec: {backoffLimit: 1}}),
  )
  const live = documentOf(await sandbox.trainctl(`submit -f ${file} --artifacts out --junit out/junit.xml --json`), 1)

  const files = filesIn(join(sandbox.cwd, 'out'))
  const logs = Object.keys(files).filter((name) => /^logs.train.train-0-\w+\.\w{8}\.(fetch|main)\.0\.log$/.test(name))
  expect(Object.keys(files)).toEqual(['dump.json', 'junit.xml', ...logs, 'report.json', 'report.txt'])
  expect(logs.map((name) => files[name]?.replace(/^20\S+Z /, '')).sort()).toEqual([
    ...Array(2).fill('RuntimeError: refused *** postgres://trainer:***@db/runs *** 1048576\n'),
    ...Array(2).fill('fetched\n'),
  ])
  expect(Object.values(files).join('\n')).not.toMatch(/.*hush.*/)
  expect(JSON.parse(files['report.json'] ?? '')).toMatchObject({exitCode: 1, jobs: [{phase: 'Failed'}]})
  expect(files['report.txt']).toMatch('RuntimeError: refused')

  const later = documentOf(await sandbox.trainctl('describe --from out --json', NO_CLUSTER), 0)
  expect(findingCodes(later)).toEqual(findingCodes(live))
  expect(later.jobs[0].findings[0].excerpt.join()).toMatch('RuntimeError: refused')
})

test('saves logs as they stream, and the rest when it is stopped', async ({sandbox}) => {
  await sandbox.createRunning(job({ranks: 1, script: `echo step 1\n${held()}`}))
  const watch = sandbox.start('watch train --logs --artifacts out')
  await watch.waitFor('step 1')
  expect(Object.values(filesIn(join(sandbox.cwd, 'out')))).toEqual([expect.stringMatching(/ step 1\n$/)])
  expect((await watch.signal('SIGTERM')).code).toBe(143)
  const [later] = documentOf(await sandbox.trainctl('describe --from out --json', NO_CLUSTER), 0).jobs
  expect(later).toMatchObject({phase: 'Running', pods: [{lastLogAt: expect.stringMatching(/^20/)}]})
})

test('a folder that cannot be made is refused before the job is', async ({sandbox}) => {
  const file = sandbox.write('job.yaml', job())
  expectRefusal(await sandbox.trainctl(`submit -f ${file} --artifacts ${file}/out`), 2, '--artifacts')
  expect(await sandbox.names('jobs')).toEqual([])
})

test('without the right to read logs, the verdict stands and the lack is named', async ({sandbox}) => {
  await sandbox.createEnded(job())
  const rule = {apiGroups: ['batch', ''], resources: ['jobs', 'pods', 'events'], verbs: ['get', 'list', 'watch']}
  const env = {KUBECONFIG: await sandbox.kubeconfigWithRole([rule])}
  const {code, stderr} = await sandbox.trainctl('watch job/train --logs --artifacts out', {env})
  expect(code).toBe(0)
  expect(stderr).toMatch(/access-limited.*log/)
})

test('a token that straddles the cut of an error line reaches no report', async ({sandbox}) => {
  const env = [
    {name: 'API_KEY', value: `hush${'7'.repeat(60)}`},
    {name: 'LOGIN', valueFrom: {secretKeyRef: {name: 'login', key: 'word'}}},
  ]
  const script = `echo "RuntimeError: ${'x'.repeat(90)} $API_KEY ${'y'.repeat(200)} $LOGIN"; exit 3`
  const file = sandbox.write(
    'job.yaml',
    secret('login', {word: `hush${'8'.repeat(200)}`}),
    job({ranks: 1, script, container: {env}}),
  )
  const run = await sandbox.trainctl(`submit -f ${file} --artifacts out --junit out/junit.xml --json`, {
    env: {GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: 'out/summary.md'},
  })
  expect(documentOf(run, 1).jobs[0].findings[0].excerpt.join()).toMatch(/x \*\*\* y+ \*\*\*$/)
  const files = filesIn(join(sandbox.cwd, 'out'))
  expect(files['summary.md']).toMatch('RuntimeError')
  expect([run.stdout, ...Object.values(files)].join('\n')).not.toMatch(/.*hush.*/)
  expect(run.stderr).not.toMatch(/^::.*hush|hush7/m)
})
