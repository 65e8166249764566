import {childController, pause} from '../../../base/cancellation'
import type {LogLine} from '../../api/log-line'
import type {Cluster, ContainerAddress, LogOptions} from '../cluster'
import {ApiError, ConnectionError, hasStatus, isPassing} from '../errors'
import {backoff, TIMEOUTS, type Timeouts} from '../timeouts'
import {LogBookmark} from './log-bookmark'
import {LogSplitter} from './log-lines'
import {readLogTail} from './log-tail'

type LogSource = Pick<Cluster, 'openLog' | 'signal'>

/** The next batch is not read until the promise settles. */
export type LogSink = (lines: LogLine[]) => void | Promise<void>

export interface FollowLogOptions extends Omit<LogOptions, 'follow' | 'limitBytes'> {
  /** Whether this instance of the container may still write. It is asked often, so it should only read memory. */
  stillRunning(): boolean | Promise<boolean>
  /** How often a silence and the container's end are checked for, where the usual is too often. */
  checkMs?: number
  /** Whether a later instance has started, which makes this one's log the `previous` one. */
  restarted?(): boolean
  /** Lines may be missing at this point, for the reason given. */
  onGap?(reason: string): void
  /** The log cannot be read and is being retried (an error), or can be again (`undefined`). */
  onConnection?(lostBecause: Error | undefined): void
  timeouts?: Timeouts
}

/** `elsewhere`: the last line seen is not in the log that was read. */
type Ending = 'end' | 'quiet' | 'elsewhere'

const TRIES_ONCE_ENDED = 4
const TRIES_WHEN_REFUSED = 8

class LogFollower {
  private readonly bookmark = new LogBookmark()
  private readonly timeouts: Timeouts
  private readonly startedAt = performance.now()
  private tailLines: number | undefined
  private previous: boolean
  private opened = false
  /** The last reading went to the end of the log. */
  private complete = false
  private gapReported = false
  private lost = false
  private fruitless = 0
  private failures = 0

  constructor(
    private readonly cluster: LogSource,
    private readonly address: ContainerAddress,
    private readonly options: FollowLogOptions,
    private readonly sink: LogSink,
    private readonly signal: AbortSignal,
  ) {
    this.timeouts = options.timeouts ?? TIMEOUTS
    this.tailLines = options.tailLines
    this.previous = Boolean(options.previous)
  }

  async run(): Promise<void> {
    for (;;) {
      this.previous ||= Boolean(this.options.restarted?.())
      // A stream also ends when a log is rotated or a proxy tires, so only a reading begun after the end is the last.
      const ended = this.previous || !(await this.options.stillRunning())
      try {
        if (this.tailLines === 0) await this.skipToEnd()
        const ending = await this.read(this.previous, !ended)
        if (ending === 'elsewhere' && (await this.drainedAsPrevious())) return
        if (ending === 'elsewhere') this.reportGap('the log was rotated or replaced while the connection was down')
        else if (ended) return
        else if (ending === 'end') await this.waitWhileRunning(backoff(++this.fruitless + 2, this.timeouts))
      } catch (error) {
        if (!(await this.recoverFrom(error, ended))) return
      }
    }
  }

  /** Bookmarks the present last line, so that a drop before the first new one loses nothing. */
  private async skipToEnd(): Promise<void> {
    const {previous, signal} = this
    this.bookmark.advance(await readLogTail(this.cluster, this.address, {tailLines: 1, previous, signal}))
    this.tailLines = undefined
  }

  private start(): LogOptions {
    const {sinceTime, sinceSeconds} = this.options
    if (this.bookmark.sinceTime) return {sinceTime: this.bookmark.sinceTime}
    const elapsedSeconds = Math.round((performance.now() - this.startedAt) / 1000)
    return {tailLines: this.tailLines, sinceTime, sinceSeconds: sinceSeconds && sinceSeconds + elapsedSeconds}
  }

  private async read(previous: boolean, follow: boolean): Promise<Ending> {
    const stream = await this.cluster.openLog(this.address, {...this.start(), previous, follow, signal: this.signal})
    this.opened = true
    this.complete = false
    if (this.lost) this.options.onConnection?.(undefined)
    this.lost = false

    const splitter = new LogSplitter()
    const seeker = this.bookmark.seeker()
    const mayMiss = this.gapReported
    const deliver = async (batch: LogLine[]): Promise<boolean> => {
      const lines = seeker.unseen(batch)
      if (seeker.state === 'missed' && !mayMiss) return false
      if (lines.length === 0) return true
      this.bookmark.advance(lines)
      this.fruitless = this.failures = 0
      this.gapReported = false
      await this.sink(lines)
      return true
    }
    let waitingSince = performance.now()
    let quiet = false
    // A log has no heartbeat: the only test of a quiet connection is to make a new one.
    const check = async (): Promise<void> => {
      const limitMs = (await this.options.stillRunning()) ? this.timeouts.quietLog : this.timeouts.endedLog
      if (performance.now() - waitingSince < limitMs) return
      quiet = true
      stream.destroy()
    }
    const {checkMs = this.timeouts.endedLog / 2} = this.options
    const checker = follow ? setInterval(() => check().catch((error) => stream.destroy(error)), checkMs) : undefined
    try {
      for await (const chunk of stream) {
        waitingSince = Infinity
        if (!(await deliver(splitter.push(chunk)))) return 'elsewhere'
        waitingSince = performance.now()
      }
    } catch (error) {
      if (!quiet) throw error
    } finally {
      clearInterval(checker)
    }

    // While the container runs, a line without its end may yet grow. It is read again.
    const {line, complaint} = splitter.end()
    if (complaint && !quiet) throw new ConnectionError(`The node cannot give the log: ${complaint}`, undefined, false)
    if (line && !follow && !(await deliver([line]))) return 'elsewhere'
    this.tailLines = undefined
    this.complete = !quiet
    if (!follow && seeker.state === 'seeking' && !mayMiss) return 'elsewhere'
    return quiet ? 'quiet' : 'end'
  }

  /** The container may have restarted before the caller has heard of it. */
  private async drainedAsPrevious(): Promise<boolean> {
    if (this.previous) return false
    try {
      return (await this.read(true, false)) === 'end'
    } catch (error) {
      if (hasStatus(error, 400)) return false
      throw error
    }
  }

  private reportGap(reason: string): void {
    this.gapReported = true
    this.options.onGap?.(reason)
  }

  private async waitWhileRunning(ms: number): Promise<void> {
    const until = performance.now() + ms
    while (performance.now() < until && (await this.options.stillRunning())) {
      await pause(Math.min(this.timeouts.firstBackoff / 2, ms), this.signal)
    }
  }

  /** Whether to go on. */
  private async recoverFrom(error: unknown, ended: boolean): Promise<boolean> {
    if (this.signal.aborted || !(error instanceof ApiError || error instanceof ConnectionError)) throw error
    this.failures++
    // 400 is the answer for a container that has not started, and for one whose log has been removed.
    const absent = hasStatus(error, 400, 404)
    const refused = !isPassing(error) && !absent
    if (refused && (!this.opened || this.failures > TRIES_WHEN_REFUSED)) throw error
    if (ended && (absent || this.failures >= TRIES_ONCE_ENDED)) {
      if (!this.opened) throw error
      if (!this.complete) this.reportGap(`the end of the log could not be read: ${error.message}`)
      return false
    }
    if (!absent && !this.lost) {
      this.lost = true
      this.options.onConnection?.(error)
    }
    const delayMs = backoff(absent ? Math.min(this.failures, 4) : this.failures, this.timeouts)
    await (ended ? pause(delayMs, this.signal) : this.waitWhileRunning(delayMs))
    return true
  }
}

/**
 * Gives `sink` every line of one instance of a container, once and in order, through any drop. Resolves when the instance
 * has ended and its log is drained, or when `options.signal` aborts. Rejects if the log is forbidden or never readable.
 */
export async function followLog(
  cluster: LogSource,
  address: ContainerAddress,
  options: FollowLogOptions,
  sink: LogSink,
): Promise<void> {
  const following = childController(cluster.signal, options.signal)
  try {
    await new LogFollower(cluster, address, options, sink, following.signal).run()
  } catch (error) {
    if (!options.signal?.aborted) throw error
  } finally {
    following.abort()
  }
}
