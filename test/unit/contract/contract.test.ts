import {expect, test} from 'vitest'
import {combineExitCodes} from '../../../src/contract/exit-codes'
import {outputSchema} from '../../support/output-schema'
import {commandsPage, findingsPage} from './reference-pages'

// After a deliberate change, `npm run docs` writes these files again.
test.each([
  ['../../../docs/commands.md', commandsPage()],
  ['../../../docs/findings.md', findingsPage()],
  ['../../../docs/output.schema.json', `${JSON.stringify(outputSchema(), null, 2)}\n`],
])('%s agrees with the source', async (file, text) => {
  await expect(text).toMatchFileSnapshot(file)
})

test.each([
  [[], 0],
  [[0, 0], 0],
  [[0, 3, 1, 5], 1],
  [[5, 4, 0], 4],
  [[1, 7], 7],
  [[1, 130, 7], 130],
])('jobs that end with %j make the command exit %d', (codes, combined) => {
  expect(combineExitCodes(codes)).toBe(combined)
})
