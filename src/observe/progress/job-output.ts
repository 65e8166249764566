import {isStalled, type Progress, progressOf} from '../../diagnose/progress/progress'
import {showsRecentStep} from '../../diagnose/progress/redraws'
import type {LogLine} from '../../kube/api/log-line'
import type {Cluster} from '../../kube/client/cluster'
import {type LogRequest, logKey} from '../../snapshot/snapshot'
import type {LogTails} from '../log-tails'
import {LiveOutput} from './live-output'
import type {Judged} from './reading'

/** All that has been read and heard of one job, which may be more than its last judgement knew. */
export class JobOutput {
  readonly live: LiveOutput

  constructor(
    readonly cluster: Cluster,
    readonly namespace: string,
    readonly tails: LogTails,
    readonly pattern: RegExp | undefined,
  ) {
    this.live = new LiveOutput(cluster, namespace, tails, pattern)
  }

  tailOf(log: LogRequest): LogLine[] {
    return this.tails.lines[logKey(log)] ?? []
  }

  hasRecentStep(logs: LogRequest[]): boolean {
    return logs.some((log) => showsRecentStep(this.tailOf(log), this.pattern, this.cluster.now()))
  }

  progressOf({situation}: Judged): Progress {
    return progressOf({...situation, snapshot: {...situation.snapshot, logs: this.live.logs}})
  }

  seemsStalled(job: Judged): boolean {
    return isStalled({...this.progressOf(job), checkedAt: undefined}, this.cluster.now())
  }

  /** A silence is known only where the log that shows the steps was read, or with no such log, each of the few. */
  isCheckedBy(read: LogRequest[], job: Judged): boolean {
    const {lead} = this.progressOf(job)
    const needed = lead?.pace.step !== undefined && !lead.log.ended ? [lead.log] : job.running
    const keys = new Set(read.map(logKey))
    return needed.every((log) => keys.has(logKey(log)))
  }
}
