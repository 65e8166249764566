import type {Cluster} from '../cluster/cluster'
import {hasStatus} from '../cluster/errors'
import {readLogTail} from '../cluster/pods/log-tail'
import type {LogLine} from '../kubernetes/log-line'
import {type LogRequest, logKey} from '../lifecycle/snapshot'

export const TAIL_LINES = 200
const MOST_PER_ASSESSMENT = 24
const MOST_KEPT = 200
const REFRESH_MS = 30_000

/** A kubelet on a lost node never answers, and the verdict must not wait for it. */
const DEADLINE_MS = 4000

/** The ends of the logs that rules asked for. They are kept, since operators delete failed pods. */
export class LogTails {
  readonly lines: Record<string, LogLine[]> = {}
  forbidden = false
  private readonly asked = new Map<string, {at: number; ended: boolean}>()
  private readonly pending = new Set<Promise<void>>()

  constructor(
    private readonly cluster: Cluster,
    private readonly namespace: string,
    private readonly onArrival: () => void,
  ) {}

  get isBusy(): boolean {
    return this.pending.size > 0
  }

  async arrivals(): Promise<void> {
    await Promise.all(this.pending)
  }

  fetch(requests: LogRequest[]): void {
    const distinct = new Map(requests.map((request) => [logKey(request), request]))
    for (const [key, request] of [...distinct].slice(0, MOST_PER_ASSESSMENT)) {
      const last = this.asked.get(key)
      const isFresh = last && (last.ended || (!request.ended && Date.now() - last.at < REFRESH_MS))
      if (isFresh || this.forbidden) continue
      this.asked.set(key, {at: Date.now(), ended: request.ended})
      const reading: Promise<void> = this.read(key, request).finally(() => {
        this.pending.delete(reading)
        this.onArrival()
      })
      this.pending.add(reading)
    }
  }

  keep(key: string, lines: LogLine[]): void {
    this.lines[key] = lines
    // The first failures explain the most, and the latest are the ones in view, so the middle goes.
    const surplus = Object.keys(this.lines).slice(MOST_KEPT / 2, -MOST_KEPT / 2)
    for (const old of surplus) delete this.lines[old]
  }

  private async read(key: string, {pod, container, previous}: LogRequest): Promise<void> {
    try {
      const options = {previous, tailLines: TAIL_LINES, signal: AbortSignal.timeout(DEADLINE_MS)}
      const lines = await readLogTail(this.cluster, {namespace: this.namespace, pod, container}, options)
      if (lines.length >= (this.lines[key]?.length ?? 0)) this.keep(key, lines)
    } catch (error) {
      // A log only adds to a finding. Without it the finding still stands.
      this.forbidden ||= hasStatus(error, 403)
    }
  }
}
