import fc from 'fast-check'
import {expect, test} from 'vitest'
import {shareWith} from '../../../src/observe/sharing'

test('two pods share what is alike, and keep what differs', () => {
  const pod = (rank) => ({
    spec: {
      volumes: [{name: 'data'}],
      env: [
        {name: 'RANK', value: rank},
        {name: 'LR', value: '3e-4'},
      ],
    },
  })
  const first = pod('0')
  const second = shareWith(first, pod('1'))
  expect(second).toEqual(pod('1'))
  expect(second.spec.volumes).toBe(first.spec.volumes)
  expect(second.spec.env[1]).toBe(first.spec.env[1])
})

test('neither value is changed, whatever their shapes', () => {
  const {json} = fc.letrec((tie) => ({
    json: fc.oneof(
      {maxDepth: 3},
      fc.constantFrom(null, 0, '0', 'a', true),
      fc.array(tie('json'), {maxLength: 2}),
      fc.dictionary(fc.constantFrom('a', '0', 'length', '__proto__'), tie('json')),
    ),
  }))
  fc.assert(
    fc.property(json, json, (a, b) => {
      const [model, value] = JSON.parse(JSON.stringify([a, b]))
      expect(shareWith(model, value)).toEqual(JSON.parse(JSON.stringify(b)))
      expect(model).toEqual(JSON.parse(JSON.stringify(a)))
    }),
    {seed: 5, numRuns: 2000},
  )
})
