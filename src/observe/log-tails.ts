import type {Cluster} from '../cluster/cluster'
import {hasStatus} from '../cluster/errors'
import {readLogTail} from '../cluster/pods/log-tail'
import type {LogLine} from '../kubernetes/log-line'
import {type LogRequest, logKey} from '../lifecycle/snapshot'

export const TAIL_LINES = 200
const MOST_PER_ASSESSMENT = 24
const MOST_KEPT = 200
const REFRESH_MS = 30_000

/** After a failed read. It doubles with each further one, up to `REFRESH_MS`. */
const FIRST_RETRY_MS = 1000

/** A kubelet on a lost node never answers, and the verdict must not wait for it. */
const DEADLINE_MS = 4000

interface Asked {
  /** The container had ended, so that one good read is the last. */
  ended: boolean
  againAt: number
  failures: number
}

/** The ends of the logs that rules asked for. They are kept, since operators delete failed pods. */
export class LogTails {
  readonly lines: Record<string, LogLine[]> = {}
  forbidden = false
  private readonly asked = new Map<string, Asked>()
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
      const isFresh = last && (last.ended || !request.ended) && performance.now() < last.againAt
      if (isFresh || this.forbidden) continue
      const asked = {ended: request.ended, againAt: Number.POSITIVE_INFINITY, failures: last?.failures ?? 0}
      this.asked.set(key, asked)
      const reading: Promise<void> = this.read(key, request, asked).finally(() => {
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

  private async read(key: string, {pod, container, previous}: LogRequest, asked: Asked): Promise<void> {
    try {
      const options = {previous, tailLines: TAIL_LINES, signal: AbortSignal.timeout(DEADLINE_MS)}
      const lines = await readLogTail(this.cluster, {namespace: this.namespace, pod, container}, options)
      if (lines.length >= (this.lines[key]?.length ?? 0)) this.keep(key, lines)
      if (!asked.ended) asked.againAt = performance.now() + REFRESH_MS
    } catch (error) {
      // A log only adds to a finding. Without it the finding still stands.
      this.forbidden ||= hasStatus(error, 403)
      const retryMs = asked.ended ? FIRST_RETRY_MS * 2 ** asked.failures++ : REFRESH_MS
      asked.againAt = performance.now() + Math.min(REFRESH_MS, retryMs)
    }
  }
}
