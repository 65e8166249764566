import {parse} from '@oclif/core/parser'
import {describe, expect, test} from 'vitest'
import {jsonFormatIn, readWords, splitCommand} from '../../../src/cli/argv'
import {GLOBAL_FLAGS} from '../../../src/cli/flags'
import {refuseKubectlHabit} from '../../../src/cli/kubectl-habits'
import {hintText} from '../../../src/contract/hints'
import {COMMANDS} from '../kit/commands'

const read = (command, line) => readWords(line.split(' '), {...GLOBAL_FLAGS, ...COMMANDS[command].flags}, command)

function refusalOf(action) {
  try {
    action()
  } catch ({exitCode, findings: [{message, hint}]}) {
    return {exitCode, text: `${message}\n${hintText(hint)}`}
  }
  return undefined
}

describe('flags are read as kubectl reads them', () => {
  test.each([
    ['submit', '-nml', ['--namespace=ml']],
    ['submit', '-n=ml', ['--namespace=ml']],
    ['submit', '-n a -n b', ['--namespace=b']],
    ['submit', '-f a -f - -fb', ['--filename=a', '--filename=-', '--filename=b']],
    ['submit', '--wait=false', ['--no-wait']],
    ['submit', '--wait=true', ['--wait']],
    ['submit', '--strict=false', []],
    ['submit', '--dry-run', ['--dry-run=server']],
    ['submit', '--dry-run none', ['--dry-run=none']],
    ['submit', '--env A==b', ['--env=A==b']],
    ['submit', '-v=6', ['--verbose']],
    ['submit', '-v 6', ['--verbose']],
    ['exec', '-it', ['--stdin', '--tty']],
    ['exec', '-itcmain', ['--stdin', '--tty', '--container=main']],
    ['logs', '-f --tail -1', ['--follow', '--tail=-1']],
  ])('%s %s', (command, line, flags) => {
    expect(read(command, line)).toEqual({flags, positional: [], trailing: []})
  })

  test('what follows -- is left alone', () => {
    expect(read('exec', 'bert -i -- ls -n --json')).toEqual({
      flags: ['--stdin'],
      positional: ['bert'],
      trailing: ['ls', '-n', '--json'],
    })
  })

  test('--dry-run does not swallow a file name', () => {
    expect(read('submit', '--dry-run job.yaml').positional).toEqual(['job.yaml'])
  })

  test.each([
    ['-n --wait', '-n needs a value'],
    ['--timout 5m', 'Did you mean --timeout?'],
    ['--wait=maybe', 'neither true nor false'],
    ['--for=condition=complete', 'The exit code is the verdict'],
  ])('%s is a usage error', (line, words) => {
    expect(refusalOf(() => read('submit', line))).toEqual({exitCode: 2, text: expect.stringContaining(words)})
  })
})

test.each([
  ['history', '--clear --sort loss', '--clear cannot go with --sort.'],
  ['logs', 'bert --since 1h --since-time 2026-01-05T10:42:00Z', '--since-time cannot go with --since.'],
  ['run', '--image x python train.py --lr 3', 'no flag --lr.\nYour command goes after "--"'],
  ['exec', 'bert nvidia-smi -L', 'no flag -L.\nYour command goes after "--"'],
  ['exec', 'bert --rnak=1', 'no flag --rnak.\nDid you mean --rank?'],
  ['delete', '--all', 'no flag --all.\nTo see its flags'],
])('%s %s is refused in plain words', (command, line, words) => {
  expect(refusalOf(() => read(command, line))).toEqual({exitCode: 2, text: expect.stringContaining(words)})
})

test('a flag that is turned off excludes no other', () => {
  expect(read('exec', '--all=false --rank 1').flags).toEqual(['--rank=1'])
})

describe('--phase', () => {
  const phasesIn = async (line) => (await parse(read('delete', line).flags, {flags: COMMANDS.delete.flags})).flags.phase

  test('may be repeated or have commas, in any case', async () => {
    expect(await phasesIn('--phase failed,Succeeded --phase Idle')).toEqual(['Failed', 'Succeeded', 'Idle'])
  })

  test.each(['--phase=', '--phase=,', '--phase=failde'])('refuses %s', async (line) => {
    await expect(phasesIn(line)).rejects.toMatchObject({exitCode: 2})
  })
})

test('the command may follow flags, even one whose value is the name of a command', () => {
  expect(splitCommand(['-n', 'submit', '--context=x', 'watch', 'bert'])).toEqual({
    command: 'watch',
    rest: ['-n', 'submit', '--context=x', 'bert'],
  })
})

test.each([
  ['apply', ['-f', 'my job.yaml'], "trainctl submit -f 'my job.yaml'"],
  ['replace', ['--force', '-f', 'a.yaml'], 'trainctl recreate -f a.yaml'],
  ['apply', ['-k', 'overlays/dev', '-n', 'ml'], 'kubectl kustomize overlays/dev | trainctl submit -f - -n ml'],
])('%s %j gets the line to type instead', (command, rest, line) => {
  expect(refusalOf(() => refuseKubectlHabit(command, rest))).toEqual({exitCode: 2, text: expect.stringContaining(line)})
})

test.each([
  ['x --json', 'json'],
  ['x -ojsonl', 'jsonl'],
  ['x --output=json', 'json'],
  ['x -- y --json', undefined],
  ['x -o wide', undefined],
])('the format of "%s" is %s', (line, format) => {
  expect(jsonFormatIn(line.split(' '))).toBe(format)
})
