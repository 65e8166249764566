import {isStalled} from '../../diagnose/progress/progress'
import {logKey, logRequest} from '../../snapshot/snapshot'
import type {LogTails} from '../log-tails'
import type {Listener} from './listener'
import {type Judged, logsOfRanks, type Reading} from './reading'

/** Each rank's last line costs a request. */
const MOST_LAST_LINES = 256

/** Reads the ends of the logs once, and listens at most once. */
export class SingleLook implements Reading {
  constructor(
    private readonly tails: LogTails,
    private readonly listener: Listener,
    private readonly logs: 'few' | 'all',
  ) {}

  update({situation: {progress, ranks, now}, few}: Judged): void {
    const all = this.logs === 'all' ? ranks.filter(({deleted}) => !deleted).slice(0, MOST_LAST_LINES) : []
    this.tails.fetch([
      ...few,
      ...(isStalled(progress, now) ? logsOfRanks(progress) : []),
      ...all.flatMap((rank) => logRequest(rank, rank.logContainer ?? rank.container, false) ?? []),
    ])
  }

  startWork(job: Judged): Promise<void> | undefined {
    const {tails, listener} = this
    // Whatever keeps every log from a look would keep the live output from it too, and only after a second wait.
    const haveLogsCome = !tails.isBusy && job.running.some((log) => logKey(log) in tails.lines)
    return haveLogsCome && !listener.hasListened && listener.isDue(job) ? listener.listen(job, 'look') : undefined
  }
}
