// Text from the cluster stays text: it cannot drive a terminal, leave a folder or change a request's path.
import {readdirSync} from 'node:fs'
import {join} from 'node:path'
import {expect, held, type Json, job, type Sandbox, terminalTest, test} from '../support/harness'
import {proxied} from '../support/proxied'

const [ESC, BEL] = ['\u001b', '\u0007']

/** A title, the clipboard, a link, cursor moves, a reset, a device query, and their one-byte forms. */
const SEQUENCES = [
  `${ESC}]0;title${BEL}`,
  `${ESC}]52;c;Y2xpcA==${BEL}`,
  `${ESC}]8;;file:///link${ESC}\\`,
  `${ESC}[77;77H`,
  `${ESC}[77A`,
  `${ESC}c`,
  `${ESC}[6n`,
  '\u009b77A',
  '\u009d0;title\u009c',
  '\u202e',
]
const hostile = (word: string) => `${word}-before${SEQUENCES.join('')}${word}-after`
const CONTROL = /[^\P{Cc}\n\t]/u

/** A failed job with such text in its log, an event, an annotation, a condition and its command. */
async function hostileJob(sandbox: Sandbox) {
  const env = [{name: 'TEXT', value: `${ESC}[31mred${ESC}[0m ${hostile('log')}`}]
  const script = `printf '%s\\n' "$TEXT"; ${held()}`
  const annotations = {note: hostile('note'), 'kubernetes.io/change-cause': hostile('note')}
  const {apiVersion, kind, metadata} = await sandbox.createRunning(
    job({script, container: {env}, metadata: {annotations}}),
  )
  const {name, namespace, uid} = metadata
  await sandbox.create({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: {name: 'hostile'},
    involvedObject: {apiVersion, kind, name, namespace, uid},
    type: 'Warning',
    reason: `Odd${ESC}c`,
    message: `${hostile('event')}\n::error::forged`,
    count: 5,
    firstTimestamp: '2020-01-01T00:00:00Z',
    lastTimestamp: new Date().toISOString().replace(/\.\d+/, ''),
  })
  await sandbox.release('train', {code: 3})
  const {status} = await sandbox.ended()
  const conditions = status.conditions.map((each: Json) => ({...each, message: hostile('condition')}))
  await sandbox.patch('jobs', 'train/status', {status: {conditions}})
}

const COMMANDS = [
  'describe train -o wide',
  'watch train --logs',
  'logs train',
  'list',
  'recreate train --env TEXT=x --dry-run',
]

test('off a terminal, no control character is printed, and no line is forged', async ({sandbox}) => {
  await hostileJob(sandbox)
  const commands = [...COMMANDS, 'describe train --json', 'logs train -o jsonl', 'recreate train --dry-run -o yaml']
  const results = await Promise.all(commands.map((command) => sandbox.trainctl(command)))
  for (const [place, {code, output}] of results.entries()) {
    expect(code, commands[place]).toBe(place === 1 ? 1 : 0)
    expect(output, commands[place]).not.toMatch(CONTROL)
    expect(output, commands[place]).not.toMatch(/^::error::forged/m)
  }
  for (const word of ['log-after', 'event-before']) expect(results[0]?.stdout).toContain(word)
})

terminalTest('on a terminal, only the colours of a log get through', async ({sandbox}) => {
  await hostileJob(sandbox)
  const results = await Promise.all(COMMANDS.map((command) => sandbox.terminal(command, {columns: 200}).done))
  for (const [place, {stdout}] of results.entries())
    for (const sequence of SEQUENCES) expect(stdout, COMMANDS[place]).not.toContain(sequence)
  expect(results[0]?.stdout).toContain('event-before')
  expect(results[2]?.stdout).toContain(`${ESC}[31mred`)
})

test('a name on the command line cannot change which object is asked for', async ({sandbox}) => {
  const [proxy, train] = await Promise.all([proxied(sandbox), sandbox.create(job({spec: {suspend: true}}))])
  const names = ['job/..', 'job/x/../train', 'job/x%2F..%2Ftrain', 'job/train?x=', 'job/train#x', `job/train${ESC}c`]
  const attempts = [...names.map((name) => ['delete', name]), ['describe', '-A', 'train,metadata.name=train']]
  for (const {code, output} of await Promise.all(attempts.map((words) => sandbox.trainctl(words)))) {
    expect([2, 5]).toContain(code)
    expect(output).not.toMatch(CONTROL)
  }
  expect(proxy.seen(({method, url}) => method !== 'GET' || /\.\.|\/train([?#]|$)/.test(url))).toEqual([])
  expect(await sandbox.isIntact(train)).toBe(true)
})

test('names that a server makes up cannot leave the artifacts folder or change a path', async ({sandbox}) => {
  const [proxy] = await Promise.all([proxied(sandbox), sandbox.createEnded(job({script: 'echo words; false'}))])
  const [pod] = await sandbox.pods()
  const text = JSON.stringify({...pod, apiVersion: 'v1', kind: 'Pod'})
  const items = [
    JSON.parse(text.replaceAll('"main"', '"../../../container"')),
    JSON.parse(text.replaceAll(pod.metadata.name, '../../../pod').replaceAll(pod.metadata.uid, 'other')),
  ]
  proxy.inject(
    {url: '/pods?', watch: false},
    {status: 200, body: {metadata: {resourceVersion: '1'}, items}},
    {times: Infinity},
  )
  proxy.inject({url: '/pods?', watch: true}, {status: 403}, {times: Infinity})
  proxy.inject({url: '/log?'}, {status: 200, body: '2026-01-05T10:00:00Z words\n'}, {times: Infinity})
  expect((await sandbox.trainctl('watch train --artifacts a/b/c/out')).code).toBe(1)
  const written = readdirSync(sandbox.cwd, {recursive: true, encoding: 'utf8'})
  expect(written.filter((path) => !path.startsWith(join('a', 'b', 'c', 'out')))).toEqual([
    'a',
    join('a', 'b'),
    join('a', 'b', 'c'),
  ])
  expect(written.join()).toContain('container')
  expect(proxy.seen(({url}) => /\.\.|%2F/i.test(url.split('?')[0] ?? ''))).toEqual([])
})
