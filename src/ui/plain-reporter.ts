import type {ReportedFinding} from '../contract/findings'
import {formatDuration} from '../text/duration'
import {count} from '../text/phrases'
import {formatClock} from '../text/time'
import type {JobProgress, Reporter, Step, StepTitles} from '../workflows/session/reporter'
import {clean} from './clean-text'
import {findingLines} from './finding-view'
import {JobChanges} from './job-changes'
import {progressFigures} from './progress-view'
import {progressWords} from './progress-words'
import type {Screen} from './terminal'

/** CI systems kill a step that stays silent for long, some after ten minutes. */
const HEARTBEAT_MS = 5 * 60_000

/** One plain line per change, for a log. It never asks and never redraws. */
export class PlainReporter implements Reporter {
  private readonly changes = new JobChanges()
  private readonly startedAt: number
  private lastLineAt: number
  private isTimed = false
  private isDisconnected = false

  constructor(
    private readonly screen: Pick<Screen, 'print'>,
    private readonly clock: () => number = Date.now,
  ) {
    this.startedAt = clock()
    this.lastLineAt = this.startedAt
  }

  heading(): void {
    this.isTimed = true
  }

  step<T>({subject}: StepTitles, run: (step: Step) => Promise<T>): Promise<T> {
    return run({
      note: (text, worthLogging) => {
        if (worthLogging || this.isHeartbeatDue) this.say(text, subject)
      },
    })
  }

  record(text: string, subject?: string): void {
    this.say(text, subject)
  }

  say(text: string, subject?: string): void {
    this.print([clean(text)], subject)
  }

  finding(finding: ReportedFinding, subject?: string): void {
    this.print(findingLines(finding), subject)
  }

  progress(jobs: JobProgress[], outage?: Error): void {
    this.isTimed = true
    if (Boolean(outage) !== this.isDisconnected)
      this.say(outage ? `connection lost, reconnecting: ${outage.message}` : 'reconnected')
    this.isDisconnected = Boolean(outage)
    for (const {progress, isNewState, findings} of this.changes.of(jobs, this.clock())) {
      const {report, verdict} = progress.assessment
      // The result line gives the verdict of a lone job.
      if (isNewState && (verdict === undefined || jobs.length > 1))
        this.say(`${report.phase}: ${progressWords(progress)}`, report.name)
      for (const finding of findings) this.finding(finding, report.name)
    }
    if (this.isHeartbeatDue) this.heartbeat(jobs.filter(({isFinal}) => !isFinal))
  }

  endProgress(): void {}

  async confirm(): Promise<undefined> {
    return undefined
  }

  aside<T>(run: () => Promise<T>): Promise<T> {
    return run()
  }

  private get isHeartbeatDue(): boolean {
    return this.clock() - this.lastLineAt >= HEARTBEAT_MS
  }

  private heartbeat(open: JobProgress[]): void {
    const waited = `after ${formatDuration(this.clock() - this.startedAt)}${this.isDisconnected ? ', and still reconnecting' : ''}`
    const [only] = open
    if (only && open.length === 1)
      this.say(
        `still ${only.assessment.report.phase} ${waited}: ${[progressWords(only), ...progressFigures(only.assessment, false)].join('; ')}`,
        only.assessment.report.name,
      )
    else this.say(`still waiting for ${count(open.length, 'job')} ${waited}`)
  }

  private print(lines: string[], subject: string | undefined): void {
    this.lastLineAt = this.clock()
    const prefix = `${this.isTimed ? `${formatClock(this.lastLineAt)} ` : ''}${subject ? `${clean(subject)}: ` : ''}`
    this.screen.print(lines.map((line) => prefix + line))
  }
}
