import {setTimeout as sleep} from 'node:timers/promises'

/** Generous, since it only costs time when a test fails. */
export const PATIENCE_MS = 120_000

/** Polls until `check` gives something truthy, and returns that. */
export async function eventually<T>(what: string, check: () => T | Promise<T>) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(150)) {
    const found = await check()
    if (found) return found
  }
  throw new Error(`Gave up waiting for ${what}`)
}
