import {mayHoldBar} from '../../diagnose/progress/redraws'
import {containerNamed, containerStartTime} from '../../kube/api/pods'
import type {JobOutput} from './job-output'
import type {Judged} from './reading'

/** How long it listens, at least and at most. Between the two it is the time of two steps, where that is known. */
const WINDOWS_MS = {stall: [1000, 3000], look: [1500, 5000], followed: [10_000, 60_000]} as const

/** The pause between two listens is half of the time for which they have been in vain. */
const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [5000, 120_000]

/** No trainer has drawn a bar this soon after its start. */
const STARTING_MS = 5000

/** Decides when to listen to a job's live output, and for how long. */
export class Listener {
  private last: {at: number; inVainSince: number} | undefined

  constructor(
    private readonly output: JobOutput,
    private readonly purpose: 'for-steps' | 'for-stalls' | undefined,
    private readonly signal: AbortSignal,
  ) {}

  get hasListened(): boolean {
    return this.last !== undefined
  }

  /** Just before a stall is called, the shortest pause is enough. */
  isDue(job: Judged, isBeforeStall = false): boolean {
    const {output, purpose} = this
    const {situation, running} = job
    if (!purpose || output.live.isRefused) return false
    const isStarting = situation.progress.ranks.every(
      ({rank}) => situation.now - (containerStartTime(rank.status) ?? 0) < STARTING_MS,
    )
    const now = performance.now()
    const {at = Number.NEGATIVE_INFINITY, inVainSince = now} = this.last ?? {}
    const pauseMs = isBeforeStall ? 0 : Math.min(LONGEST_PAUSE_MS, (now - inVainSince) / 2)
    if (isStarting || now - at < Math.max(SHORTEST_PAUSE_MS, pauseMs) || output.hasRecentStep(running)) return false
    if (purpose === 'for-steps') return true
    return output.seemsStalled(job) && running.every((log) => mayHoldBar(output.tailOf(log), output.pattern))
  }

  async listen(job: Judged, window: 'look' | 'followed'): Promise<void> {
    const [least, most] = WINDOWS_MS[this.purpose === 'for-stalls' ? 'stall' : window]
    const rate = this.output.progressOf(job).lead?.pace.stepsPerSecond
    const speakers = job.running.map((log) => {
      const {pod} = job.situation.ranks.find((rank) => rank.pod.metadata.uid === log.podUid) ?? {}
      return {log, container: pod && containerNamed(pod, log.container)}
    })
    const windowMs = Math.min(most, Math.max(least, rate ? 2000 / rate : 0))
    const hasHeard = await this.output.live.listen(speakers, windowMs, this.signal)
    const at = performance.now()
    this.last = {at, inVainSince: hasHeard ? at : (this.last?.inVainSince ?? at)}
  }
}
