import {groupsOf} from '../../base/groups'
import {formatTime} from '../../base/time'
import type {CapacityResult} from '../../contract/capacity'
import {bySeverity, type Finding} from '../../contract/findings'
import {commandText} from '../../contract/hints'
import type {JobField} from '../../contract/job-fields'
import {type JobReport, type LogReport, type Result, SCHEMA_VERSION} from '../../contract/result'
import type {Order} from '../../history/figures'
import {kindAndName} from '../../kinds/kind-names'
import type {OperationEvent} from '../../operations/session/events'
import type {JobResult, JobsResult} from '../../operations/session/results'
import {clean, safeJson} from '../terminal/clean-text'
import {wrapNotice} from '../terminal/layout'
import {ask} from '../terminal/question'
import type {Terminal} from '../terminal/terminal'
import {JobChanges} from './job-changes'
import {LiveView} from './live-view'
import {PlainView} from './plain-view'
import {Repeats, withoutNumbers} from './repeats'
import {writtenReport, writtenResult} from './written'

export type Format = 'text' | 'wide' | 'name' | 'yaml' | 'json' | 'jsonl'

export type CommandResult = JobsResult & {capacity?: CapacityResult; log?: LogReport; areDeleted?: boolean}

const MOST_HINTS = 3

/** A command's output in the format that was asked for: progress as it goes, and the result at the end. */
export class Output {
  /** These are about the command or its manifests. */
  readonly findings: Finding[] = []
  /** Without `--fields`, JSON has every field of a job. */
  readonly fields: JobField[] | undefined
  private readonly view: LiveView | PlainView
  private readonly changes = new JobChanges()
  private readonly streamed = new Set<string | null>()
  private readonly repeats = new Repeats()
  private unshown = 0

  constructor(
    readonly terminal: Terminal,
    readonly format: Format,
    {logs, verbose, fields}: {logs?: boolean; verbose?: boolean; fields?: JobField[]} = {},
  ) {
    this.fields = fields
    const plain = new PlainView(terminal.err)
    // A stream of lines would tear through a live view on the same screen.
    const sharesScreen = logs || (format === 'jsonl' && terminal.out.isTerminal)
    const isLive = terminal.err.isTerminal && !verbose
    this.view = isLive ? new LiveView(terminal.err, sharesScreen ? plain : undefined) : plain
  }

  hear(event: OperationEvent): void {
    if (event.type === 'finding') {
      this.findings.push(event.finding)
      this.show(event.finding)
    } else this.view.hear(event)
    if (event.type === 'progress' && this.format === 'jsonl')
      for (const {progress} of this.changes.of(event.jobs, Date.now())) this.streamJob(progress.assessment.report)
  }

  say(text: string): void {
    this.hear({type: 'note', text})
  }

  async confirm(question: string, signal: AbortSignal): Promise<boolean | undefined> {
    await this.settle()
    return this.terminal.err.isTerminal ? ask(this.terminal, question, signal) : undefined
  }

  /** Leaves the screen to a program that may prompt. */
  aside<T>(run: () => Promise<T>): Promise<T> {
    return this.view instanceof LiveView ? this.view.aside(run) : run()
  }

  /** Resolves once the screen is up to date, and nothing on it moves. */
  async settle(): Promise<void> {
    if (this.view instanceof LiveView) await this.view.settle()
  }

  /** The document that `--json` prints. */
  documentOf({exitCode, jobs, errors, capacity, log}: CommandResult): Result {
    const findings = [...errors, ...this.findings.toSorted(bySeverity)]
    return {
      schemaVersion: SCHEMA_VERSION,
      exitCode,
      jobs: jobs.map(({report}) => report),
      findings,
      ...capacity,
      ...(log && {log}),
    }
  }

  get isJson(): boolean {
    return this.format === 'json' || this.format === 'jsonl'
  }

  /** One line of `-o jsonl`. */
  line(type: 'job' | 'log' | 'result', fields: object, time = formatTime(Date.now())): string {
    return `${safeJson({schemaVersion: SCHEMA_VERSION, type, time, ...fields})}\n`
  }

  streamJob(report: JobReport): void {
    this.streamed.add(report.uid)
    this.terminal.out.write(this.line('job', this.chosenOf(writtenReport(report, this.terminal.out.connectionFlags))))
  }

  /** `isShown`: the command has already put its jobs before a person in its own way. */
  async finish(ending: CommandResult, isShown: boolean, order?: Order): Promise<void> {
    const {jobs, errors, exitCode} = ending
    const {out} = this.terminal
    for (const finding of errors) this.show(finding)
    if (this.unshown > 0) this.say(`Not shown: ${this.unshown} more like those above. --json has them all.`)
    const result = writtenResult(this.documentOf(ending), out.connectionFlags)
    const printed = {...result, jobs: result.jobs.map((report) => this.chosenOf(report))}
    const wasCutShort = exitCode !== 0
    if (wasCutShort)
      this.printNextSteps(jobs, 'The job goes on. To follow it again', 'The jobs go on. To follow them again')
    if (this.format === 'json') out.write(`${safeJson(printed, 2)}\n`)
    else if (this.format === 'jsonl') {
      for (const report of result.jobs)
        if (!this.streamed.has(report.uid) || report.uid === null) this.streamJob(report)
      out.write(this.line('result', printed))
    } else if (this.format === 'name')
      out.print(jobs.filter(({report}) => report.uid !== null || !wasCutShort).map(({report}) => nameOf(report)))
    else if (!isShown) await this.printJobs(ending, order)
    if (!wasCutShort && (this.format === 'text' || this.terminal.err.isTerminal) && !this.isJson)
      this.printNextSteps(jobs, 'Follow it', 'Follow them')
  }

  /** Only what is printed is cut down. The artifacts and the reports for CI keep every field. */
  private chosenOf(report: JobReport): Partial<JobReport> {
    return this.fields ? Object.fromEntries(this.fields.map((field) => [field, report[field]])) : report
  }

  private show(finding: Finding): void {
    const {code, message, file, line, field} = finding
    const likeness = JSON.stringify([code, withoutNumbers(message), file, line, field])
    if (this.repeats.admits(likeness, finding)) this.view.hear({type: 'finding', finding})
    else this.unshown++
  }

  private async printJobs(ending: CommandResult, order: Order | undefined): Promise<void> {
    const {jobs} = ending
    const {out} = this.terminal
    if (jobs.length < 2 || !jobs.every(({assessment}) => assessment)) {
      for (const {line, details = []} of jobs)
        out.print([...wrapNotice(out, line), ...details.map((each) => clean(`  ${each}`))])
      return
    }
    const {verdictsView} = await import('./verdicts-view')
    out.print(verdictsView(out, ending, order))
  }

  private printNextSteps(jobs: JobResult[], lead: string, leadOfSeveral: string): void {
    const texts = jobs.flatMap(({next}) => (next ? commandText(next, this.terminal.err.connectionFlags) : []))
    const commands = groupsOf(texts, (text) => text)
    for (const [text, twin] of commands.slice(0, MOST_HINTS)) this.say(`${twin ? leadOfSeveral : lead}: ${text}`)
    if (commands.length > MOST_HINTS) this.say(`The same holds for ${commands.length - MOST_HINTS} more.`)
  }
}

function nameOf(report: JobReport): string {
  return clean(kindAndName(report))
}
