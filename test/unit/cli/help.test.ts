import {PassThrough} from 'node:stream'
import {expect, test} from 'vitest'
import {commandHelp, rootHelp} from '../../../src/cli/help'
import {Screen} from '../../../src/cli/terminal/terminal'
import {COMMANDS} from '../kit/commands'

const screen = new Screen(Object.assign(new PassThrough(), {isTTY: true, columns: 80}), {NO_COLOR: '1'})
const root = rootHelp(screen, 'Training jobs', COMMANDS)

test('the top-level help has every command once, on one line, under its purpose', () => {
  const sections = root.join('\n').split('\n\n').slice(2, -2)
  const groups = sections.map((text) => text.replace(/\n {2}(\S*).*/g, ' $1'))
  expect(groups).toEqual([
    'START run submit validate capacity',
    'FOLLOW watch logs describe list history',
    'LOOK INSIDE stacks top shell exec cp port-forward',
    'CHANGE recreate suspend resume delete',
    'SET UP completion',
  ])
  expect(groups.join(' ').match(/[a-z-]+/g)).toEqual(Object.keys(COMMANDS))
})

test('the help of run begins with the flags that describe the job', () => {
  expect(commandHelp(screen, COMMANDS.run).find((line) => /^[A-Z ]*FLAGS$/.test(line))).toBe('JOB FLAGS')
})

test('no line of any help is wider than 80 columns', () => {
  const lines = [...root, ...Object.values(COMMANDS).flatMap((command) => commandHelp(screen, command))]
  expect(lines.filter(({length}) => length > 80)).toEqual([])
})
