import {childController} from '../base/cancellation'
import {sumOf} from '../base/sums'
import {Turns} from '../base/turns'
import {type Finding, finding} from '../contract/findings'
import {TAIL_LINES} from '../diagnose/logs/further-back'
import {isMissingLog, type LogLine} from '../kube/api/log-line'
import type {Cluster, ContainerAddress} from '../kube/client/cluster'
import {hasStatus} from '../kube/client/errors'
import {readLogTail} from '../kube/client/pods/log-tail'
import {endsInOpenBar, NODE_LIMIT_MS} from './log-tails'

const MOST_AT_ONCE = 24
const MOST_BYTES = 128 * 1024

/** The limit on bytes may fall within a timestamp, which no line then accounts for. */
const STAMP_BYTES = 40

/** The jobs share this many lines in their first reads. */
const [LINES_IN_ALL, FEWEST_LINES] = [5000, 25]

/** A long wait samples about five jobs a second. */
const [PERIOD_PER_JOB_MS, SHORTEST_PERIOD_MS] = [200, 5000]

const MAY_NOT_READ = finding('access-limited', 'You may not read pod logs, so progress and stalls are not shown.', {
  severity: 'info',
})

export interface Sampling {
  /** Where time is short, the newest jobs matter most. */
  createdAt: number
  /** It follows up on a first read, and waits until each job has had its own. */
  isCloser: boolean
  lines: number
  signal: AbortSignal
}

/** Reads the ends of many jobs' logs over a few connections, and holds none of them open. */
export class LogSampler {
  /** One member for each running job that it samples. */
  readonly jobs = new Set<object>()
  private readonly turns = new Turns(MOST_AT_ONCE)
  private readonly refusedIn = new Set<string>()

  constructor(
    private readonly cluster: Cluster,
    private readonly tell: (finding: Finding) => void,
  ) {}

  get firstLines(): number {
    return Math.min(TAIL_LINES, Math.max(FEWEST_LINES, Math.floor(LINES_IN_ALL / this.jobs.size)))
  }

  /** The time from one sample of a job to its next. */
  get periodMs(): number {
    return Math.max(SHORTEST_PERIOD_MS, this.jobs.size * PERIOD_PER_JOB_MS)
  }

  isRefused(namespace: string): boolean {
    return this.refusedIn.has(namespace)
  }

  /** `undefined` if the log cannot be read. */
  read(address: ContainerAddress, {createdAt, isCloser, lines, signal}: Sampling): Promise<LogLine[] | undefined> {
    return this.turns.take(isCloser ? createdAt - Date.now() : createdAt, async () => {
      if (signal.aborted || this.isRefused(address.namespace)) return undefined
      const reading = childController(signal, AbortSignal.timeout(NODE_LIMIT_MS))
      try {
        const end = await this.endOf(address, lines, reading.signal)
        return end && isMissingLog(end) ? undefined : end
      } catch (error) {
        if (!hasStatus(error, 403)) return undefined
        this.refusedIn.add(address.namespace)
        this.tell(MAY_NOT_READ)
        return undefined
      } finally {
        reading.abort()
      }
    })
  }

  /** The limit on bytes cuts off the newest lines, which would look like a stall. Then it asks for fewer. */
  private async endOf(address: ContainerAddress, lines: number, signal: AbortSignal): Promise<LogLine[] | undefined> {
    const tailOf = (tailLines: number): Promise<LogLine[]> =>
      readLogTail(this.cluster, address, {tailLines, limitBytes: MOST_BYTES, isBrief: true, signal})
    const first = await tailOf(lines)
    const tail = isCut(first) ? await tailOf(Math.max(1, first.length >> 1)) : first
    if (!isCut(tail) && !endsInOpenBar(tail)) return tail
    const last = await tailOf(1)
    if (isCut(last)) return undefined
    return isCut(tail) ? last : [...tail, ...last]
  }
}

function isCut(tail: LogLine[]): boolean {
  return sumOf(tail, ({time, text}) => time.length + Buffer.byteLength(text) + 2) >= MOST_BYTES - STAMP_BYTES
}
