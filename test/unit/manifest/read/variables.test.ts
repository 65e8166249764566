import {expect, test} from 'vitest'
import {addAssignments} from '../../../../src/manifest/read/variables'
import {fillTemplate} from '../../../../src/manifest/template'

function read(text: string, flags = {}) {
  const values = new Map<string, string>()
  addAssignments(`${text}\n`, 'vars', values, new Map(Object.entries(flags)))
  return Object.fromEntries(values)
}

test.each([
  ['# a comment\n\nexport A=1 # why\nB = two words ', {A: '1', B: 'two words'}],
  ['A=a#b\nB=\nC=x=y', {A: 'a#b', B: '', C: 'x=y'}],
  ['A=1\nB="$A\\$A \\"q\\""\nC=\'$A\'\nD=$A$RANK', {A: '1', B: '1$A "q"', C: '$A', D: '1$RANK'}],
  ['A="one\ntwo"\nB=$(POD_NAME)', {A: 'one\ntwo', B: '$(POD_NAME)'}],
])('%j', (text, values) => expect(read(text)).toEqual(values))

test('a flag wins, also where the file builds on the name', () =>
  expect(read('TAG=$(git describe)\nIMAGE=repo:$TAG', {TAG: 'v2'})).toEqual({IMAGE: 'repo:v2'}))

test.each([
  ['A=1\nhf_abcdef', 2, 'This line is no NAME=VALUE.'],
  ['A="open\nB=1', 1, 'This line is no NAME=VALUE.'],
  ['\n\nA=$(date +%s)', 3, 'A is set by a command, and trainctl runs none.'],
  [`A=${'x'.repeat(999)}\n${'A=$A$A$A$A$A$A$A$A$A$A\n'.repeat(9)}`, 5, 'The values grow past the limit of 2 MiB here.'],
])('refusal %#', (text, line, message) =>
  expect(() => read(text)).toThrow(expect.objectContaining({findings: [expect.objectContaining({line, message})]})),
)

test('only the given names are filled, once, and each line knows where it was written', () => {
  const variables = new Map(Object.entries({N: '$M\nx', M: '$&'}))
  expect(fillTemplate('$N $NODES $RANK $(N)\n$M', variables)).toMatchObject({
    text: '$M\nx $NODES $RANK $(N)\n$&',
    template: {lines: [1, 1, 2]},
  })
})
