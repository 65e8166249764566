import {hasStatus} from '../../cluster/errors'
import {finding} from '../../contract/findings'
import type {LogLine} from '../../kubernetes/log-line'
import type {Pod} from '../../kubernetes/objects'
import type {Assessment} from '../../lifecycle/assess'
import {type LogChoice, type LogSource, logSources} from '../../lifecycle/log-sources'
import {TAIL_LINES} from '../../lifecycle/logs/further-back'
import {logKey} from '../../lifecycle/snapshot'
import type {JobTracker} from '../../observe/job-tracker'
import {PodSecrets} from '../../observe/log-secrets'
import {LogStreams} from '../../observe/log-streams'
import type {Artifacts} from '../../store/artifacts'
import {type LogPrinter, reportGap} from '../ranks/logs'
import type {Session} from '../session/session'
import type {LogsOfWait} from './job-wait'

const SHOWN: LogChoice = {runs: 'latest'}
const SAVED: LogChoice = {runs: 'both', allContainers: true}

/** The logs of a wait: shown for `--logs`, saved for `--artifacts`, and their ends kept for the diagnosis. */
export class WaitLogs implements LogsOfWait {
  private readonly streams = new Map<JobTracker, LogStreams>()
  private readonly shown = new Set<string>()
  private secrets: PodSecrets | undefined

  constructor(
    private readonly session: Session,
    private readonly printer: LogPrinter | undefined,
    private readonly artifacts: Artifacts | undefined,
  ) {}

  update(tracker: JobTracker, {situation}: Assessment, jobCount: number): void {
    const isNew = !this.streams.has(tracker)
    const streams = this.streams.get(tracker) ?? this.streamsFor(tracker)
    this.streams.set(tracker, streams)
    if (isNew && this.artifacts) {
      // This one also learns the values of the job's Secrets.
      tracker.masker = this.artifacts.masker
      tracker.masker.learn(situation.snapshot.job)
    }
    if (this.printer) {
      const sources = logSources(situation, isNew ? SHOWN : {...SHOWN, runs: 'both'})
      for (const source of sources) this.shown.add(logKey(source))
      this.printer.expect(sources, jobCount)
    }
    streams.update(situation)
  }

  async finish(tracker: JobTracker, readsToEnd: boolean): Promise<void> {
    const streams = this.streams.get(tracker)
    if (readsToEnd) await streams?.drain()
    await streams?.stop()
  }

  private async save({observer}: JobTracker, source: LogSource, batch: LogLine[]): Promise<void> {
    const {artifacts, session} = this
    if (!artifacts) return
    const pod = observer.index.get(source.podUid)
    this.secrets ??= new PodSecrets(observer.cluster, artifacts.masker)
    if (pod) await this.secrets.learn(pod as Pod)
    await artifacts.appendLog(source, batch).catch((error: Error) => {
      session.ledger.add(finding('local-error', `Logs cannot be saved: ${error.message}`, {severity: 'warning'}))
    })
  }

  private streamsFor(tracker: JobTracker): LogStreams {
    const {session, printer, artifacts} = this
    const tails = new Map<string, LogLine[]>()
    const lines = async (source: LogSource, batch: LogLine[]): Promise<void> => {
      const key = logKey(source)
      tails.set(key, [...(tails.get(key) ?? []), ...batch.slice(-TAIL_LINES)].slice(-TAIL_LINES))
      await this.save(tracker, source, batch)
      if (this.shown.has(key)) await printer?.lines(source, batch)
    }
    return new LogStreams(
      tracker.observer,
      artifacts ? SAVED : SHOWN,
      {},
      {
        lines,
        ended: async (source) => {
          const tail = tails.get(logKey(source))
          if (tail) tracker.logs.keep(logKey(source), tail)
          tails.delete(logKey(source))
          await artifacts?.closeLog(source)
        },
        gap: (source, reason, error) => {
          if (hasStatus(error, 403)) tracker.logs.forbidden = true
          else reportGap(session, source, reason)
        },
      },
    )
  }
}
