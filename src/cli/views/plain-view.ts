import {formatDuration} from '../../base/duration'
import {count} from '../../base/phrases'
import {formatClock} from '../../base/time'
import type {Finding} from '../../contract/findings'
import type {Phase} from '../../contract/result'
import type {Diagnosis} from '../../diagnose/situation'
import type {JobProgress, OperationEvent} from '../../operations/session/events'
import {clean} from '../terminal/clean-text'
import {wrapNotice} from '../terminal/layout'
import type {Screen} from '../terminal/terminal'
import {briefProgress} from './brief-progress'
import {findingLines} from './finding-view'
import {type JobChange, JobChanges} from './job-changes'
import {progressFigures} from './progress-view'
import {progressWords} from './progress-words'
import {likenessOf, Repeats, withoutNumbers} from './repeats'
import {statementLines} from './statements-view'
import {tally} from './wait-view'
import {writtenFinding} from './written'

/** CI systems kill a step that stays silent for long, some after ten minutes. */
const HEARTBEAT_MS = 5 * 60_000

/** With more jobs than this, a tally stands for the changes that are no news. */
const MOST_NAMED = 20
const TALLY_EVERY_MS = 30_000
const ROUTINE: Phase[] = ['Waiting', 'Queued', 'Pending', 'Running', 'Succeeded']

/** One plain line per change, for a log. It never redraws. */
export class PlainView {
  private readonly changes = new JobChanges()
  private readonly repeats = new Repeats()
  private readonly startedAt: number
  private lastLineAt: number
  /** The jobs, by UID, whose wait has ended. */
  private readonly closed = new Set<string>()
  /** It is set once a wait has too many jobs to name each. */
  private lastTally: {text: string; at: number} | undefined
  private isTimed = false
  private isDisconnected = false

  constructor(
    private readonly screen: Screen,
    private readonly clock: () => number = Date.now,
  ) {
    this.startedAt = clock()
    this.lastLineAt = this.startedAt
  }

  /** `leftOut` is a finding that the caller shows in its own way. */
  hear(event: OperationEvent, leftOut?: Finding): void {
    if (event.type === 'heading') this.isTimed = true
    if (event.type === 'note' || (event.type === 'step-did' && !(this.lastTally && event.subject)))
      this.say(event.text, event.subject)
    if (event.type === 'step-noted' && (event.worthLogging || this.isHeartbeatDue))
      this.say(event.text, event.step.subject)
    if (event.type === 'finding') this.finding(event.finding)
    if (event.type === 'job-finding') this.finding(event.finding, event.subject)
    if (event.type === 'progress') this.progress(event.jobs, event.outage, leftOut)
  }

  private say(text: string, subject?: string): void {
    this.print(wrapNotice(this.screen, this.prefixFor(subject) + text))
  }

  private finding(finding: Finding, subject?: string): void {
    const prefix = this.prefixFor(subject)
    this.print(findingLines(writtenFinding(finding, this.screen.connectionFlags)).map((line) => prefix + line))
  }

  private progress(jobs: JobProgress[], outage?: Error, leftOut?: Finding): void {
    this.isTimed = true
    if (Boolean(outage) !== this.isDisconnected)
      this.say(outage ? `connection lost, reconnecting: ${outage.message}` : 'reconnected')
    this.isDisconnected = Boolean(outage)
    for (const change of this.changes.of(jobs, this.clock())) this.change(change, jobs.length, leftOut)
    for (const {assessment, isFinal} of jobs) if (isFinal) this.close(assessment)
    if (jobs.length > MOST_NAMED) this.tally(jobs)
    if (this.isHeartbeatDue) this.heartbeat(jobs.filter(({isFinal}) => !isFinal))
  }

  private change({progress, isNewState, findings}: JobChange, jobCount: number, leftOut?: Finding): void {
    const {report, verdict, diagnoses} = progress.assessment
    const isTallied = jobCount > MOST_NAMED && ROUTINE.includes(report.phase)
    // The result line gives the verdict of a lone job.
    const saysState = isNewState && !isTallied && (verdict === undefined || jobCount > 1)
    if (saysState) this.say(`${report.phase}: ${progressWords(progress)}`, report.name)
    for (const finding of findings.filter((each) => each !== leftOut)) {
      const found = diagnoses[report.findings.indexOf(finding)]
      if (!found || this.repeats.admits(likenessOf(found), report.name)) this.finding(finding, report.name)
      else if (!(saysState && report.summary.includes(found.headline)) && !addsNothing(found, isTallied))
        this.say(`${found.severity} ${found.code}: ${found.headline}`, report.name)
    }
  }

  private tally(jobs: JobProgress[]): void {
    const text = tally(jobs.map(({assessment}) => assessment.report.phase))
    // The jobs join a wait one by one, so the first count is not told at once.
    this.lastTally ??= {text: '', at: this.clock()}
    if (text === this.lastTally.text || this.clock() - this.lastTally.at < TALLY_EVERY_MS) return
    this.lastTally = {text, at: this.clock()}
    this.say(text)
  }

  /** A wait that ends badly leaves in the log what no finding has quoted. */
  private close(assessment: JobProgress['assessment']): void {
    const {uid, name, phase} = assessment.report
    if (phase === 'Succeeded' || phase === 'Running' || this.closed.has(uid)) return
    this.closed.add(uid)
    for (const line of statementLines(assessment))
      if (this.repeats.admits(withoutNumbers(line), name)) this.say(line, name)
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
    else {
      this.say(`still waiting for ${count(open.length, 'job')} ${waited}`)
      const advancing = open.filter(({assessment}) => briefProgress(assessment).length > 0)
      for (const {assessment} of advancing.slice(0, MOST_NAMED))
        this.say(briefProgress(assessment).join(', '), assessment.report.name)
    }
  }

  private prefixFor(subject: string | undefined): string {
    return `${this.isTimed ? `${formatClock(this.clock())} ` : ''}${subject ? `${clean(subject)}: ` : ''}`
  }

  private print(lines: string[]): void {
    this.lastLineAt = this.clock()
    this.screen.print(lines)
  }
}

/** Once other jobs have shown it, a consequence is no news, and nor is a wait for a turn that the tally counts. */
function addsNothing({consequence, severity, outlook}: Diagnosis, isTallied: boolean): boolean {
  return Boolean(consequence) || (isTallied && severity === 'info' && outlook === 'temporary')
}
