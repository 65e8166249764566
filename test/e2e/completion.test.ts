import {locate} from '../cluster/binaries.mjs'
import {expect, expectRefusal, held, job, terminalTest, test} from '../support/harness'
import {Terminal} from '../support/terminal'

const SHELLS = {
  bash: {flags: ['--norc', '--noprofile'], setUp: 'eval "$(trainctl completion bash)"'},
  zsh: {flags: ['-f'], setUp: 'autoload -U compinit; compinit -u -D; eval "$(trainctl completion zsh)"'},
  fish: {flags: ['--no-config', '--private'], setUp: 'trainctl completion fish | source'},
}

for (const [name, {flags, setUp}] of Object.entries(SHELLS)) {
  terminalTest(
    `${name} completes commands, flags, values, jobs, ranks and files`,
    async ({sandbox, skip, onTestFinished}) => {
      const program = locate(name) ?? skip(`needs ${name}`)
      await sandbox.createRunning(job({name: 'bert-large', ranks: 1, script: held()}))
      sandbox.write('manifest.yaml', '')
      const shell = new Terminal([program, ...flags], {
        cwd: sandbox.cwd,
        env: sandbox.env,
      })
      onTestFinished(() => void shell.child.kill('SIGKILL'))
      shell.type(`${setUp}; printf 'ready%s' 2\r`)
      await shell.waitFor('ready2')
      for (const [typed, completed] of [
        ['desc\tbe\t--outp\tw\t', 'describe bert-large --output wide'],
        ['logs -f job/b\t--rank=w\t--context te\t', 'logs -f job/bert-large --rank=worker-0 --context test-context'],
        ['submit -f man\t--filename=man\t', 'submit -f manifest.yaml --filename=manifest.yaml'],
      ]) {
        // After Ctrl-A, the line is printed instead of run.
        shell.type(`trainctl ${typed}\u0001printf '<%s>' \r`)
        await shell.waitFor(`<trainctl><${completed?.replaceAll(' ', '><')}>`)
      }
    },
  )
}

test('offers nothing, and no error, where there is no cluster', async ({sandbox}) => {
  const result = await sandbox.trainctl(['__complete', 'logs', ''], {env: {KUBECONFIG: 'none'}})
  expect(result).toMatchObject({code: 0, output: ''})
})

test('a mistyped command gets a suggestion', async ({sandbox}) => {
  expectRefusal(await sandbox.trainctl('sumbit'), 2, 'Did you mean submit?')
  expectRefusal(await sandbox.trainctl('completion tcsh'), 2, 'bash, zsh or fish')
})
