import type {Ora} from 'ora'
import type {Assessment} from '../../diagnose/assess'
import {isFinal} from '../../diagnose/phase'
import type {OperationEvent} from '../../operations/session/events'
import {clean} from '../terminal/clean-text'
import {fitLine} from '../terminal/layout'
import {FRAME_MS, spinnerOn} from '../terminal/spinner'
import {progressMilestone} from './brief-progress'
import {areUsersWorthShowing, awaitsAttempt, jobsTable, type ListLayout} from './list-view'
import type {Output} from './output'
import {tally} from './wait-view'

type Listed = Extract<OperationEvent, {type: 'listed'}>

/** The list while it changes: a table that is redrawn on a terminal, and elsewhere, with `--watch`, a row for each change. */
export class LiveList {
  private readonly told = new Map<string, {state: string; name: string}>()
  private latest: Listed | undefined
  private showsUsers: boolean | undefined
  private timer: NodeJS.Timeout | undefined

  private constructor(
    private readonly output: Output,
    private readonly options: ListLayout,
    private readonly isWatch: boolean,
    private readonly spinner: Ora | undefined,
  ) {}

  static async open(output: Output, options: ListLayout, isWatch: boolean): Promise<LiveList> {
    const {out} = output.terminal
    const isDrawn = out.isTerminal && (output.format === 'text' || output.format === 'wide')
    return new LiveList(output, options, isWatch, isDrawn ? await spinnerOn(out) : undefined)
  }

  show(listed: Listed): void {
    const {latest: previous, spinner} = this
    const {jobs, outage, isFilling} = listed
    // A printed row cannot be filled in afterwards.
    if (!spinner && isFilling && !previous) return
    this.latest = listed
    if (!spinner) {
      if (outage && !previous?.outage) this.output.say(`connection lost, reconnecting: ${outage.message}`)
      this.printChanges(jobs, previous === undefined)
    } else if (!previous) {
      spinner.start(this.frame())
      this.timer = setInterval(() => (spinner.text = this.frame()), FRAME_MS)
    }
  }

  close(): void {
    clearInterval(this.timer)
    this.spinner?.stop()
    const {out} = this.output.terminal
    if (this.isWatch && this.spinner && this.latest) out.print(jobsTable(out, this.latest.jobs, this.options))
  }

  private frame(): string {
    const {out} = this.output.terminal
    const {jobs = [], outage} = this.latest ?? {}
    const phases = jobs.length > 0 ? tally(jobs.map(({report}) => report.phase)) : 'No jobs yet'
    const headline = outage ? `Reconnecting: ${outage.message}` : phases
    return [
      fitLine(out, headline, 3),
      ...jobsTable(out, jobs.slice(-Math.max(1, out.height - (this.options.wide ? 6 : 4))), this.options),
    ].join('\n')
  }

  private printChanges(jobs: Assessment[], isFirst: boolean): void {
    const {output, told} = this
    const {out} = output.terminal
    const stateOf = (job: Assessment): string => {
      const {report, ready} = job
      const isReady = isFinal(report.phase) || awaitsAttempt(job) || ready.up === ready.of
      const isStalled = report.findings.some(({code}) => code === 'stalled')
      return [
        report.uid,
        report.supervisor?.state === 'down',
        report.phase,
        report.findings[0]?.code,
        isStalled,
        isReady,
        progressMilestone(job),
      ].join()
    }
    // A job with a record keeps its row from one attempt to the next.
    const keyOf = ({report, situation}: Assessment): string =>
      situation.snapshot.supervision?.holder.metadata.uid ?? report.uid
    const changed = jobs.filter((each) => told.get(keyOf(each))?.state !== stateOf(each))
    const nameOf = ({report, situation}: Assessment): string => clean(`${situation.kind.id}/${report.name}`)
    const present = new Set(jobs.flatMap((each) => [keyOf(each), each.report.uid]))
    for (const [uid, {name}] of told) if (!present.has(uid) && told.delete(uid)) output.say(`${name} has left the list`)
    for (const each of changed) told.set(keyOf(each), {state: stateOf(each), name: nameOf(each)})
    if (output.format === 'jsonl') for (const {report} of changed) output.streamJob(report)
    else if (output.format === 'name') out.print(changed.map(nameOf))
    else if (changed.length > 0 || isFirst) {
      this.showsUsers ??= areUsersWorthShowing(jobs, this.options)
      const [heading = '', ...rows] = jobsTable(out, jobs, {...this.options, showsUsers: this.showsUsers})
      const isChanged = new Set(changed)
      out.print([...(isFirst ? [heading] : []), ...rows.filter((_, place) => isChanged.has(jobs[place] as Assessment))])
    }
  }
}
