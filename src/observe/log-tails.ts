import {mapInParallel} from '../base/parallel'
import {parseTime} from '../base/time'
import {condensed, LONG_TAIL_BYTES, LONG_TAIL_LINES, needsMore, TAIL_LINES} from '../diagnose/logs/further-back'
import {lacksFigures, tellingLines} from '../diagnose/progress/earlier-lines'
import type {LogLine} from '../kube/api/log-line'
import type {Cluster} from '../kube/client/cluster'
import {hasStatus} from '../kube/client/errors'
import {readLogTail} from '../kube/client/pods/log-tail'
import {type LogRequest, logKey} from '../snapshot/snapshot'

const MOST_AT_ONCE = 24
const MOST_KEPT = 1200
/** The first and the last rank do the printing. */
const MOST_LOOKED_BACK = 2
/** Container runtimes write a line in pieces of 8 or 16 KiB, which may be a third as many characters. */
const LEAST_PIECE = 2500
const REFRESH_MS = 30_000

/** The wait after a failed read starts at this, and doubles with each further one up to `REFRESH_MS`. */
const FIRST_RETRY_MS = 1000

/** A kubelet on a lost node never answers, and neither a verdict nor another read may wait for it. */
export const NODE_LIMIT_MS = 4000

interface Asked {
  /** The container had ended, so that one good read is the last. */
  ended: boolean
  againAt: number
  failures: number
}

function reasonOf({name, message}: Error): string {
  return name === 'TimeoutError' ? `its node did not answer in ${NODE_LIMIT_MS / 1000}s` : message
}

/** A progress bar never ends its line, and a line has the time of its first piece. The last piece has the present. */
export function endsInOpenBar(tail: LogLine[]): boolean {
  const last = tail.at(-1)?.text ?? ''
  return last.length >= LEAST_PIECE && last.includes('\r')
}

/** The ends of the logs that rules asked for. They are kept, since operators delete failed pods. */
export class LogTails {
  readonly lines: Record<string, LogLine[]> = {}
  /** Why the last try at a log failed, by its key. */
  readonly unread: Record<string, string> = {}
  forbidden = false
  /** Of the logs that rules ask for, this many at most are read. */
  limit = Number.POSITIVE_INFINITY
  private readonly asked = new Map<string, Asked>()
  private readonly lookedBack = new Set<string>()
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
    for (const [key, request] of [...distinct].slice(0, this.limit)) {
      // The rules ask again when these have come, unless one of them has shown the cause.
      if (this.pending.size >= MOST_AT_ONCE) return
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

  /** Reads these now, whatever is known of them. Returns those that could be read. */
  async readAnew(requests: LogRequest[], tailLines = TAIL_LINES): Promise<LogRequest[]> {
    const read = await mapInParallel(
      requests,
      (request) =>
        this.presentTailOf(request, tailLines).then(
          (lines) => {
            this.keep(logKey(request), lines)
            return [request]
          },
          () => [],
        ),
      MOST_AT_ONCE,
    )
    return read.flat()
  }

  /** Reads the log of a container that has ended, unless the signal comes first. Returns whether it could. */
  async readWithin(request: LogRequest, signal: AbortSignal): Promise<boolean> {
    if (this.forbidden) return false
    const {pod, container} = request
    try {
      const options = {tailLines: TAIL_LINES, signal}
      this.keep(logKey(request), await readLogTail(this.cluster, {namespace: this.namespace, pod, container}, options))
      this.onArrival()
      return true
    } catch (error) {
      this.forbidden ||= hasStatus(error, 403)
      return false
    }
  }

  private async presentTailOf(request: LogRequest, tailLines: number): Promise<LogLine[]> {
    const tail = await this.tailOf(request, tailLines)
    return !request.ended && endsInOpenBar(tail) ? [...tail, ...(await this.tailOf(request, 1))] : tail
  }

  private tailOf({pod, container, previous}: LogRequest, tailLines: number, limitBytes?: number): Promise<LogLine[]> {
    const options = {previous, tailLines, limitBytes, isBrief: true, signal: AbortSignal.timeout(NODE_LIMIT_MS)}
    return readLogTail(this.cluster, {namespace: this.namespace, pod, container}, options)
  }

  keep(key: string, lines: LogLine[]): void {
    const known = this.lines[key] ?? []
    const [end = 0, knownEnd = 0] = [lines, known].map((each) => parseTime(each.at(-1)?.time))
    if (end < knownEnd || (end === knownEnd && lines.length < known.length)) return
    this.lines[key] = lines
    // The first failures explain the most, and the latest are the ones in view, so the middle goes.
    const surplus = Object.keys(this.lines).slice(MOST_KEPT / 2, -MOST_KEPT / 2)
    for (const old of surplus) delete this.lines[old]
  }

  /** What a rule has asked for stays. */
  forgetSample(key: string): void {
    if (!this.asked.has(key)) delete this.lines[key]
  }

  /** The lines further back in a running container's log that have the figures which its end lacks. */
  private async earlierFigures(key: string, request: LogRequest, tail: LogLine[]): Promise<LogLine[]> {
    const mayLook = this.lookedBack.has(key) || this.lookedBack.size < MOST_LOOKED_BACK
    if (!mayLook || tail.length < TAIL_LINES || !lacksFigures(tail)) return []
    this.lookedBack.add(key)
    const long = await this.tailOf(request, LONG_TAIL_LINES, LONG_TAIL_BYTES).catch(() => [])
    const start = parseTime(tail[0]?.time) ?? 0
    return tellingLines(long.filter(({time}) => (parseTime(time) ?? 0) < start))
  }

  private async read(key: string, request: LogRequest, asked: Asked): Promise<void> {
    try {
      const tail = await this.presentTailOf(request, TAIL_LINES)
      const long =
        request.ended && needsMore(tail)
          ? await this.tailOf(request, LONG_TAIL_LINES, LONG_TAIL_BYTES).catch(() => undefined)
          : undefined
      // The limit on bytes cuts off the end.
      const isCut = long?.at(-1)?.time !== tail.at(-1)?.time
      const earlier = request.ended ? [] : await this.earlierFigures(key, request, tail)
      this.keep(key, long ? condensed(isCut ? [...long, ...tail] : long) : [...earlier, ...tail])
      delete this.unread[key]
      if (!asked.ended) asked.againAt = performance.now() + REFRESH_MS
    } catch (error) {
      // A log only adds to a finding. Without it the finding still stands.
      this.forbidden ||= hasStatus(error, 403)
      // A pod that has gone since it was listed took its log along, and a refusal has a note of its own.
      if (!hasStatus(error, 403, 404)) this.unread[key] = reasonOf(error as Error)
      const retryMs = asked.ended ? FIRST_RETRY_MS * 2 ** asked.failures++ : REFRESH_MS
      asked.againAt = performance.now() + Math.min(REFRESH_MS, retryMs)
    }
  }
}
