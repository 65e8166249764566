// Invalid means stop: a clear message, exit 2, and nothing created or deleted.
import {
  configMap,
  describe,
  documentOf,
  expect,
  expectRefusal,
  job,
  test,
  toYaml,
  UNSCHEDULABLE,
} from '../support/harness'

const lineOf = (text: string, word: string) => text.split('\n').findIndex((line) => line.includes(word)) + 1

describe.for(['submit --if-exists recreate', 'recreate'])('%s', (command) => {
  test.for([
    ['backofLimit', 'spec.backofLimit', job({spec: {backofLimit: 1}})],
    ['imagePulPolicy', 'spec.template.spec.containers[0].imagePulPolicy', job({container: {imagePulPolicy: 'Never'}})],
    ['lables', 'metadata.lables', job({metadata: {lables: {a: 'b'}}})],
    ['parallelism', 'spec.parallelism', job({spec: {parallelism: -1}})],
    ['completions', 'spec.completions', job({spec: {completions: 'many'}})],
    ['Always', 'spec.template.spec.restartPolicy', job({pod: {restartPolicy: 'Always'}})],
  ])('refuses %s with its file, line and path', async ([word, field, broken], {sandbox}) => {
    const old = await sandbox.create(job({pod: UNSCHEDULABLE}))
    const text = toYaml(configMap('settings'), job({name: 'valid'}), broken)
    const line = lineOf(text, word)
    sandbox.write('jobs.yaml', text)

    expectRefusal(await sandbox.trainctl(`${command} -f jobs.yaml`), 2, `jobs.yaml:${line}`, field)
    const {findings} = documentOf(await sandbox.trainctl(`${command} -f jobs.yaml --json`), 2)
    expect(findings[0]).toMatchObject({code: 'invalid-manifest', severity: 'error', file: 'jobs.yaml', line, field})
    expect(await sandbox.names('jobs')).toEqual(['train'])
    expect(await sandbox.get('configmaps', 'settings')).toBeUndefined()
    expect(await sandbox.isIntact(old)).toBe(true)
  })
})

describe.for(['submit', 'recreate'])('%s', (command) => {
  test('never exits 0 on input with no job', async ({sandbox}) => {
    sandbox.write('empty/readme.txt', 'nothing here')
    const emptyList = toYaml({apiVersion: 'v1', kind: 'List', items: []})
    for (const stdin of ['', '\n---\n# only a comment\n---\n', emptyList, toYaml(configMap('settings'))]) {
      expectRefusal(await sandbox.trainctl(`${command} -f - --wait`, {stdin}), 2, /no job|empty|nothing/i)
    }
    expectRefusal(await sandbox.trainctl([command, '-f', sandbox.write('empty.yaml', '')]), 2, 'empty.yaml')
    expectRefusal(await sandbox.trainctl([command, '-f', 'empty']), 2, 'empty')
    expectRefusal(await sandbox.trainctl([command, '-f', '']), 2)
    expectRefusal(await sandbox.trainctl([command]), 2, '-f')
    expect(await sandbox.get('configmaps', 'settings')).toBeUndefined()
  })

  test('a missing file stops the files that are there', async ({sandbox}) => {
    sandbox.write('job.yaml', job())
    expectRefusal(await sandbox.trainctl(`${command} -f job.yaml -f absent.yaml`), 2, 'absent.yaml')
    expect(await sandbox.names('jobs')).toEqual([])
  })
})

test.for([
  ['an unclosed bracket', 'apiVersion: batch/v1\nkind: Job\nmetadata: {name: [x\n', /bad\.yaml:[34]/],
  ['a tab', 'kind: Job\nmetadata:\n\tname: x\n', 'bad.yaml:3'],
  ['plain text', 'just words\n', 'bad.yaml'],
  ['no kind', 'apiVersion: batch/v1\nmetadata: {name: x}\n', /bad\.yaml.*kind/],
  ['no name', toYaml(job({metadata: {name: undefined}})), /bad\.yaml.*name/],
  ['a name with a slash', toYaml(job({name: '../other'})), /bad\.yaml.*name/],
  ['a name that is too long', toYaml(job({name: 'n'.repeat(64)})), /bad\.yaml[\s\S]*63/],
  ['one name twice', toYaml(job(), job()), /bad\.yaml[\s\S]*train/],
  ['a misspelt companion', toYaml(job(), {...configMap('settings'), datta: {}}), /bad\.yaml:\d+.*datta/],
  ['binary data', Buffer.from([0x7f, 0x45, 0, 0x1b, 0x5b, 0x32, 0x4a, 0xff]), 'bad.yaml'],
] as const)('refuses a file with %s', async ([, content, message], {sandbox}) => {
  expectRefusal(await sandbox.trainctl(['submit', '-f', sandbox.write('bad.yaml', content)]), 2, message)
  expect(await sandbox.names('jobs')).toEqual([])
})

test('reports every misspelt field at once', async ({sandbox}) => {
  const stdin = toYaml(job({spec: {backofLimit: 1, paralelism: 2}}), job({name: 'other', pod: {nodeSelecter: {}}}))
  expectRefusal(await sandbox.trainctl('submit -f -', {stdin}), 2, 'backofLimit', 'paralelism', 'nodeSelecter')
})

test.for([
  ['sumbit -f job.yaml', 'sumbit'],
  ['submit -f job.yaml --wiat', '--wiat'],
  ['submit -f job.yaml --timeout soon', 'soon'],
  ['submit -f job.yaml --timeout=-5', '-5'],
  ['submit -f job.yaml --timeout', '--timeout'],
  ['submit -f job.yaml --until done', 'finished'],
  ['submit -f job.yaml --if-exists replace', 'recreate'],
  ['submit -f job.yaml --start-attempts 0 --start-timeout 1', 'start-attempts'],
  ['submit -f job.yaml --wait=maybe', 'wait'],
  ['submit -f job.yaml -o xml', 'json'],
  ['watch train --cleanup always', '--cleanup'],
  ['watch train --start-attempts 2', '--start-attempts'],
  ['watch', /job/i],
  ['describe', /job/i],
] as const)('refuses the command line `%s`', async ([args, message], {sandbox}) => {
  sandbox.write('job.yaml', job())
  expectRefusal(await sandbox.trainctl(args), 2, message)
  expect(await sandbox.names('jobs')).toEqual([])
})

test('a working folder that was deleted is no bug', async ({sandbox}) => {
  const script = 'mkdir gone && cd gone && rmdir ../gone && exec trainctl validate --offline -f job.yaml'
  const result = await sandbox.bash(script).done
  expectRefusal(result, 2, 'The current folder no longer exists')
})
