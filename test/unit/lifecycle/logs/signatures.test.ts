import {expect, test} from 'vitest'
import {readLog} from '../../../../src/lifecycle/logs/reading'
import {SIGNATURES} from '../../../../src/lifecycle/logs/signatures'

test.each(SIGNATURES)('$id is the signature of its example', ({id, example}) => {
  expect(readLog([{time: '', text: example}]).error?.signature.id).toBe(id)
})

test('no two signatures share an id', () => {
  expect(new Set(SIGNATURES.map(({id}) => id)).size).toBe(SIGNATURES.length)
})

test.each(SIGNATURES)('the pattern of $id has no open-ended repeat', ({pattern}) => {
  const bare = pattern.source.replace(/\\./g, 'x').replace(/\[[^\]]*\]/g, 'x')
  expect(bare).not.toMatch(/[*+]|,\}/)
})
