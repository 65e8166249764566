import {fileURLToPath} from 'node:url'
import {defineConfig} from 'vitest/config'

const root = fileURLToPath(new URL('..', import.meta.url))

export default defineConfig({
  root,
  test: {
    projects: [
      {root, test: {name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000}},
      {root, test: {name: 'e2e', include: ['test/e2e/**/*.test.ts'], testTimeout: 180_000}},
    ],
  },
})
