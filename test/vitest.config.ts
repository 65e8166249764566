import {availableParallelism} from 'node:os'
import {fileURLToPath} from 'node:url'
import {defineConfig} from 'vitest/config'

const root = fileURLToPath(new URL('..', import.meta.url))

/** The project's name says which build it tests. */
const endToEnd = (name: string, groupOrder: number) => ({
  root,
  test: {
    name,
    include: ['test/e2e/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    sequence: {groupOrder},
    // These tests mostly wait, each in a namespace of its own, so more run at once than there are cores.
    maxConcurrency: 5,
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    testTimeout: 240_000,
    hookTimeout: 60_000,
  },
})

export default defineConfig({
  root,
  test: {
    projects: [
      {root, test: {name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000}},
      endToEnd('executable', 1),
      endToEnd('e2e', 2),
    ],
  },
})
