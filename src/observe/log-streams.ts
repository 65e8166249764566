import {setTimeout as sleep} from 'node:timers/promises'
import {followLog} from '../cluster/log-follower'
import type {Pod} from '../kubernetes/objects'
import {containerStatus, hasEnded} from '../kubernetes/pods'
import {type LogChoice, type LogSource, logSources} from '../lifecycle/log-sources'
import type {Situation} from '../lifecycle/situation'
import {type LogLine, logKey} from '../lifecycle/snapshot'
import type {Observer} from './observer'

export interface LogWindow {
  tailLines?: number
  sinceSeconds?: number
  sinceTime?: string
}

export interface LogConsumer {
  /** No more is read from this source until the promise settles. */
  lines(source: LogSource, lines: LogLine[]): void | Promise<void>
  started?(source: LogSource): void
  ended?(source: LogSource): void | Promise<void>
  /** Lines may be missing. With an error, the rest of this log could not be read at all. */
  gap(source: LogSource, reason: string, error?: Error): void
}

interface Stream {
  source: LogSource
  abort: AbortController
  done: Promise<void>
  /** When it last had something, or `Infinity` while the consumer is busy with it. */
  activeAt: number
  lastLineAt: number
}

/** A container that outlives the job is read until it has been this quiet, or has caught up with the job's end. */
const QUIET_MS = 1000

/** Follows every run of the chosen containers of one job, as they come and go. */
export class LogStreams {
  private readonly seen = new Set<string>()
  private readonly open = new Map<string, Stream>()
  private isFirstLook = true
  private isStopped = false

  constructor(
    private readonly observer: Observer,
    private readonly choice: LogChoice,
    /** Applies to what was logged before the first look. A container that starts later is read whole. */
    private readonly window: LogWindow,
    private readonly consumer: LogConsumer,
  ) {}

  update(situation: Situation): void {
    if (this.isStopped) return
    // A run can start and crash between two looks, so after the first the previous run is looked for too.
    const everyRun = logSources(situation, {...this.choice, runs: 'both'})
    const due = this.isFirstLook ? logSources(situation, this.choice) : everyRun
    for (const source of due)
      if (!this.seen.has(logKey(source))) this.follow(source, this.isFirstLook ? this.window : {})
    for (const source of everyRun) this.seen.add(logKey(source))
    this.isFirstLook = false
  }

  /** Reads to the end what has ended, and up to now what has not. */
  async drain(): Promise<void> {
    const endedAt = Date.now()
    while (this.open.size > 0) {
      for (const {source, abort, activeAt, lastLineAt} of this.open.values()) {
        const isCaughtUp = Date.now() - activeAt > QUIET_MS || lastLineAt > endedAt
        if (isCaughtUp && this.isRunning(source)) abort.abort()
      }
      await Promise.race([sleep(100), Promise.all([...this.open.values()].map(({done}) => done))])
    }
  }

  async stop(): Promise<void> {
    this.isStopped = true
    for (const {abort} of this.open.values()) abort.abort()
    await Promise.all([...this.open.values()].map(({done}) => done))
  }

  private follow(source: LogSource, window: LogWindow): void {
    const key = logKey(source)
    const earlierRun = this.open.get(logKey({...source, attempt: source.attempt - 1}))
    const stream: Stream = {
      source,
      abort: new AbortController(),
      done: Promise.resolve(),
      activeAt: Date.now() + QUIET_MS,
      lastLineAt: 0,
    }
    this.open.set(key, stream)
    stream.done = (earlierRun?.done ?? Promise.resolve())
      .then(() => this.read(stream, window))
      .catch((error: Error) => {
        if (!this.observer.cluster.signal?.aborted) this.consumer.gap(source, error.message, error)
      })
      .then(() => this.consumer.ended?.(source))
      .finally(() => this.open.delete(key))
  }

  private async read(stream: Stream, window: LogWindow): Promise<void> {
    const {source, abort} = stream
    const {namespace, pod, container} = source
    const restarts = (): number => containerStatus(this.podOf(source) ?? ({} as Pod), container)?.restartCount ?? 0
    const options = {
      ...window,
      previous: source.previous,
      signal: abort.signal,
      stillRunning: () => this.isRunning(source),
      restarted: () => restarts() > source.attempt,
      onGap: (reason: string) => this.consumer.gap(source, reason),
    }
    this.consumer.started?.(source)
    await followLog(this.observer.cluster, {namespace, pod, container}, options, async (lines) => {
      stream.activeAt = Number.POSITIVE_INFINITY
      await this.consumer.lines(source, lines)
      stream.activeAt = Date.now()
      stream.lastLineAt = Date.parse(lines.at(-1)?.time ?? '')
    })
  }

  private podOf({podUid}: LogSource): Pod | undefined {
    const pod = this.observer.index.get(podUid)
    return pod && !this.observer.index.isDeleted(pod) ? (pod as Pod) : undefined
  }

  private isRunning(source: LogSource): boolean {
    const pod = this.podOf(source)
    const status = pod && !hasEnded(pod) ? containerStatus(pod, source.container) : undefined
    return status?.state?.running !== undefined && (status.restartCount ?? 0) === source.attempt
  }
}
