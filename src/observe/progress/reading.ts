import type {Progress} from '../../diagnose/progress/progress'
import type {Situation} from '../../diagnose/situation'
import type {LogRequest} from '../../snapshot/snapshot'

/** Each log that is read costs a request, so their number is bounded. */
const MOST_RANKS = 24

/** A job as it was last judged. */
export interface Judged {
  situation: Situation
  /** The few logs that show its progress. */
  few: LogRequest[]
  /** Those of the few whose containers have not ended. */
  running: LogRequest[]
  /** The job runs, and so does one of those containers. */
  isRunning: boolean
}

/** One way to read the logs that show a job's progress. */
export interface Reading {
  /** When the logs were last checked, if not just now. It is 0 until they are, and after they could not be read. */
  readonly checkedAt?: number
  /** It is told of every judgement. */
  update(job: Judged): void
  /** Starts what is due, if anything. It is asked only of a running job, and only once the last work is done. */
  startWork(job: Judged): Promise<void> | undefined
  stop?(): void
}

export function logsOfRanks({ranks}: Progress): LogRequest[] {
  return ranks.slice(0, MOST_RANKS).map(({log}) => log)
}
