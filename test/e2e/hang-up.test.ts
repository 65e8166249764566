import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {expect, held, job, type Sandbox, terminalTest, test} from '../support/harness'

const SUBMIT = 'submit -f job.yaml --wait --cleanup on-abort --artifacts out --junit junit.xml'

async function expectTidied(sandbox: Sandbox, code: number) {
  expect(code).toBe(129)
  expect(JSON.parse(readFileSync(join(sandbox.cwd, 'out/report.json'), 'utf8')).exitCode).toBe(129)
  expect(readFileSync(join(sandbox.cwd, 'junit.xml'), 'utf8')).toContain('<error')
  await sandbox.gone()
}

test('SIGHUP cleans up and writes the reports', async ({sandbox}) => {
  sandbox.write('job.yaml', job({script: held()}))
  const submit = sandbox.start(SUBMIT)
  await submit.waitFor('Running')
  await expectTidied(sandbox, (await submit.signal('SIGHUP')).code)
})

terminalTest('so does a terminal that closes', async ({sandbox}) => {
  sandbox.write('job.yaml', job({script: held()}))
  const terminal = sandbox.terminal(SUBMIT)
  await terminal.waitFor('Running')
  await expectTidied(sandbox, (await terminal.close()).code)
})

test.for([
  ['run by a shell', 'nohup "$@" & echo "pid $!"; wait $!'],
  ['with the input that it leaves in place of a keyboard', '"$@" 0>/dev/null & echo "pid $!"; wait $!'],
] as const)('under nohup, %s, SIGHUP is ignored', async ([, line], {sandbox}) => {
  sandbox.write('job.yaml', job({script: held()}))
  const shell = sandbox.spawn(['bash', '-c', line, 'bash', 'trainctl', ...SUBMIT.split(' ')])
  await shell.waitFor('Running')
  process.kill(Number(/pid (\d+)/.exec(shell.stdout)?.[1]), 'SIGHUP')
  await sandbox.release()
  expect((await shell.done).code).toBe(0)
})
