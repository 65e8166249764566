import {documentOf, expect, held, type Json, job, test, toYaml} from '../support/harness'

const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/)
const text = expect.stringMatching(/\S/)

test('every command gives the same document for a failed job', async ({sandbox}) => {
  sandbox.write('job.yaml', job({ranks: 1, script: 'exit 42'}))
  for (const [command, code] of [
    ['submit -f job.yaml --wait --json', 1],
    ['watch train -o json', 1],
    ['describe train --output=json', 0],
    ['recreate train --wait -ojson', 1],
  ] as const) {
    const {jobs, findings} = documentOf(await sandbox.trainctl(command), code)
    const [{metadata, spec}] = await sandbox.pods()
    expect(findings).toEqual([])
    expect(jobs).toMatchObject([
      {
        apiVersion: 'batch/v1',
        kind: 'Job',
        namespace: sandbox.namespace,
        name: 'train',
        uid: await sandbox.uid(),
        phase: 'Failed',
        failure: 'workload',
        summary: expect.stringContaining('42'),
        createdAt: time,
        admittedAt: null,
        startedAt: time,
        endedAt: time,
        conditions: expect.arrayContaining([
          expect.objectContaining({type: expect.stringMatching(/^Fail/), status: 'True'}),
        ]),
        roles: [{name: text, wanted: 1, pending: 0, running: 0, succeeded: 0, failed: 1, terminating: 0}],
        pods: [
          {name: metadata.name, rank: 'worker-0', node: spec.nodeName, phase: 'Failed', restarts: 0, exitCode: 42},
        ],
        findings: [
          {
            code: 'container-failed',
            severity: 'error',
            message: text,
            hint: text,
            pod: metadata.name,
            container: 'main',
            node: spec.nodeName,
          },
        ],
      },
    ])
    if (code) expect(jobs[0].exitCode).toBe(code)
    const times = jobs[0].timeline.map((entry: Json) => entry.time)
    expect(jobs[0].timeline).toContainEqual({time, message: expect.stringContaining('Created')})
    expect(times).toEqual(times.toSorted())
  }
})

test.for(['submit --no-such-flag', 'submit', 'watch train --timeout soon', 'no-such-command', 'apply -f job.yaml'])(
  'the usage error `%s` is one document too',
  async (args, {sandbox}) => {
    const document = documentOf(await sandbox.trainctl(`${args} --json`), 2)
    expect(document).toMatchObject({jobs: [], findings: [{code: 'usage', severity: 'error', message: text}]})
  },
)

test('an interrupted wait still prints its document', async ({sandbox}) => {
  const submit = sandbox.start('submit -f - --wait --json', {stdin: toYaml(job({script: held()}))})
  await submit.waitFor('Running')
  const document = documentOf(await submit.signal('SIGINT'), 130)
  expect(document).toMatchObject({jobs: [{name: 'train', phase: 'Running'}], findings: [{code: 'interrupted'}]})
})

test('-o jsonl streams each change as it happens, and the document last', async ({sandbox}) => {
  const submit = sandbox.start('submit -f - --wait -o jsonl', {stdin: toYaml(job({script: held()}))})
  await submit.waitFor('"Running"')
  await sandbox.release()
  const lines = (await submit.done).jsonLines
  for (const line of lines) expect(line).toMatchObject({schemaVersion: 1, time})
  expect(lines.map(({type}) => type).join(' ')).toMatch(/^(job )+result$/)
  expect(lines.at(-1)).toMatchObject({exitCode: 0, jobs: [{name: 'train', phase: 'Succeeded'}], findings: []})
})

test('-o jsonl ends with a result on failure too', async ({sandbox}) => {
  const result = await sandbox.trainctl('watch absent -o jsonl')
  expect(result.code).toBe(5)
  expect(result.jsonLines).toMatchObject([{type: 'result', exitCode: 5}])
})

test('a reader that goes away ends the wait quietly, and not with 0', async ({sandbox}) => {
  await sandbox.create(job({script: held()}))
  const watch = sandbox.start('watch train -o jsonl')
  await watch.waitFor('"Running"')
  watch.child.stdout.destroy()
  await sandbox.release('train', {code: 1})
  const {code, stderr} = await watch.done
  expect([0, 70]).not.toContain(code)
  expect(stderr).not.toContain('EPIPE')
})
