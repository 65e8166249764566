const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [5000, 300_000]

/** How long a retry pauses once this many attempts have failed. */
export function pauseAfterFailures(failures: number): number {
  return Math.min(LONGEST_PAUSE_MS, FIRST_PAUSE_MS * 2 ** (failures - 1))
}
