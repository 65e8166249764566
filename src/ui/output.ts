import type {ReportedFinding} from '../contract/findings'
import {type JobReport, SCHEMA_VERSION} from '../contract/result'
import type {Order} from '../history/figures'
import {kindAsJob} from '../kinds/registry'
import {formatTime} from '../text/time'
import type {Entry, Ledger} from '../workflows/session/ledger'
import type {JobProgress, Reporter} from '../workflows/session/reporter'
import {clean, safeJson} from './clean-text'
import {JobChanges} from './job-changes'
import {LiveReporter} from './live-reporter'
import {PlainReporter} from './plain-reporter'
import type {Terminal} from './terminal'
import {tally} from './wait-view'

export type Format = 'text' | 'wide' | 'name' | 'yaml' | 'json' | 'jsonl'

const MOST_HINTS = 3

/** A command's output in the format that was asked for: progress as it goes, and the result at the end. */
export class Output {
  readonly reporter: Reporter
  private readonly changes = new JobChanges()
  private readonly streamed = new Set<string | null>()

  constructor(
    readonly terminal: Terminal,
    readonly format: Format,
    signal: AbortSignal,
    streamsLogs = false,
  ) {
    const plain = new PlainReporter(terminal.err)
    // A stream of lines would tear through a live view on the same screen.
    const sharesScreen = streamsLogs || (format === 'jsonl' && terminal.out.isTerminal)
    const reporter = terminal.err.isTerminal
      ? new LiveReporter(terminal, signal, sharesScreen ? plain : undefined)
      : plain
    const draw = reporter.progress.bind(reporter)
    this.reporter = Object.assign(reporter, {
      progress: (jobs: JobProgress[], outage?: Error): void => {
        draw(jobs, outage)
        if (format === 'jsonl')
          for (const {progress} of this.changes.of(jobs, Date.now())) this.streamJob(progress.assessment.report)
      },
    })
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
    this.terminal.out.write(this.line('job', report))
  }

  /** `isShown`: the command has already put its jobs before a person in its own way. */
  async finish(
    ledger: Ledger,
    errors: ReportedFinding[],
    exitCode: number,
    isShown: boolean,
    order?: Order,
  ): Promise<void> {
    const {entries} = ledger
    const {out} = this.terminal
    this.reporter.endProgress()
    for (const finding of errors) this.reporter.finding(finding)
    const result = ledger.result(exitCode, errors)
    const wasCutShort = exitCode !== 0
    if (wasCutShort) this.printNextSteps(entries, 'The job goes on. To follow it again')
    if (this.format === 'json') out.write(`${safeJson(result, 2)}\n`)
    else if (this.format === 'jsonl') {
      for (const report of result.jobs)
        if (!this.streamed.has(report.uid) || report.uid === null) this.streamJob(report)
      out.write(this.line('result', result))
    } else if (this.format === 'name')
      out.print(entries.filter(({report}) => report.uid !== null || !wasCutShort).map(({report}) => nameOf(report)))
    else if (!isShown) await this.printEntries(entries, exitCode, order)
    if (!wasCutShort && (this.format === 'text' || this.terminal.err.isTerminal) && !this.isJson)
      this.printNextSteps(entries, 'Follow it')
  }

  private async printEntries(entries: Entry[], exitCode: number, order: Order | undefined): Promise<void> {
    const {out} = this.terminal
    if (entries.length < 2 || !entries.every(({assessment}) => assessment)) {
      out.print(entries.flatMap(({line, details = []}) => [line, ...details.map((each) => `  ${each}`)]).map(clean))
      return
    }
    const {verdictsTable} = await import('./verdicts-view')
    out.print([
      ...verdictsTable(out, entries, order),
      `${tally(entries.map(({report}) => report.phase ?? 'not created'))}; exit ${exitCode}`,
    ])
  }

  private printNextSteps(entries: Entry[], lead: string): void {
    const commands = entries.flatMap(({next}) => next ?? [])
    for (const command of commands.slice(0, MOST_HINTS)) this.reporter.say(`${lead}: ${command}`)
    if (commands.length > MOST_HINTS) this.reporter.say(`The same holds for ${commands.length - MOST_HINTS} more.`)
  }
}

function nameOf(report: JobReport): string {
  return clean(`${kindAsJob(report)?.id}/${report.name}`)
}
