import type {Phase} from './result'

export const RUN_RESULTS = ['Succeeded', 'Failed', 'Deleted', 'unknown'] as const

/** How a run came to be. */
export interface RunOrigin {
  /** The flags that changed the manifest, as they were typed but masked. */
  overrides: string[]
  commit: string | null
  dirty: boolean | null
}

/** What the history adds to a job's report. */
export interface RunReport extends RunOrigin {
  /** The start of the UID. */
  id: string
  server: string
  context: string
  /** `Deleted` is before it ended. `unknown` is an ending that trainctl never saw. */
  result: (typeof RUN_RESULTS)[number]
  lastPhase: Phase
  lastSeenAt: string
  labels: Record<string, string>
  /** Variables, arguments, the image and the size. */
  parameters: Record<string, string>
  metrics: Record<string, number | null>
  /** From its creation to its start. */
  queuedSeconds: number | null
  runningSeconds: number | null
  acceleratorHours: number | null
  attempt: number
}
