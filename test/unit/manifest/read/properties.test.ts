import fc from 'fast-check'
import {expect, test} from 'vitest'
import {CommandError} from '../../../../src/contract/command-error'
import {formatFieldPath, leavesOf, parseFieldPath} from '../../../../src/manifest/field-path'
import {decodeText} from '../../../../src/manifest/read/decode'
import {toYaml} from '../../../../src/manifest/write'
import {JOB, objectsOf, problemsOf} from '../samples'

const RUNS = {seed: 20260105, numRuns: 1000}
// biome-ignore format: a table
const piece = fc.constantFrom(
  '\n', ' ', '  ', '\t', '\r', ':', ': ', '- ', '? ', '#', '"', "'", '\\', '[', ']', '{', '}', ',', '|', '>', '&a ', '*a', '<<',
  '!', '!!int ', '%', '---', '...', 'yes', 'a', '0', '1e3', '0x', '.', '_', '~', '\u00a0', '“', '\u0085', '\u2028', '\ufeff', '__proto__',
)
const text = fc.oneof(fc.string({unit: piece}), fc.string({unit: 'binary'}), fc.string())
const {value} = fc.letrec((tie) => ({
  value: fc.oneof(
    {maxDepth: 4},
    fc.oneof(text, fc.boolean(), fc.constant(null), fc.integer(), fc.double({noNaN: true, noDefaultInfinity: true})),
    fc.array(tie('value'), {maxLength: 4}),
    fc.dictionary(text, tie('value'), {maxKeys: 4}),
  ),
}))

test('any bytes give objects or a clean error', () => {
  fc.assert(
    fc.property(fc.uint8Array(), (bytes) => {
      try {
        expect(objectsOf(decodeText(bytes))).toEqual([])
      } catch (error) {
        expect(error).toBeInstanceOf(CommandError)
      }
    }),
    RUNS,
  )
})

test('any damage to a manifest gives objects, or problems with a line and a hint', () => {
  const edits = fc.array(fc.tuple(fc.nat(400), fc.nat(5), fc.string({unit: piece, maxLength: 4})), {maxLength: 4})
  fc.assert(
    fc.property(fc.constantFrom(JOB, JSON.stringify(objectsOf(JOB)[0], null, 1), ''), edits, (sample, changes) => {
      const damaged = changes.reduce(
        (rest, [at, cut, added]) => rest.slice(0, at) + added + rest.slice(at + cut),
        sample,
      )
      for (const problem of problemsOf(damaged)) {
        expect(problem).toMatchObject({line: expect.any(Number), hint: expect.any(String)})
        expect([problem.message, ...problem.excerpt].join('')).not.toMatch(/\p{Cc}/u)
      }
    }),
    RUNS,
  )
})

test('what is written, as YAML or as JSON, reads back equal', () => {
  fc.assert(
    fc.property(value, (spec) => {
      const object = {apiVersion: 'v1', kind: 'Thing', metadata: {name: 'a'}, spec}
      expect(JSON.stringify(objectsOf(toYaml([object, object])))).toBe(JSON.stringify([object, object]))
      expect(JSON.stringify(objectsOf(JSON.stringify(object)))).toBe(JSON.stringify([object]))
    }),
    RUNS,
  )
})

test('a formatted path parses back', () => {
  const key = fc.stringMatching(/^[a-z][a-z./-]{0,6}$/)
  fc.assert(
    fc.property(fc.object({key, maxDepth: 3}), (object) => {
      for (const [path] of leavesOf(object)) expect(parseFieldPath(formatFieldPath(path), object)).toEqual(path)
    }),
    {...RUNS, numRuns: 200},
  )
})

test('a character that reorders text on a screen is written as an escape', () => {
  expect(toYaml([{note: 'a\u202eb\nc\n'}])).toBe('note: "a\\u202eb\\nc\\n"\n')
})
