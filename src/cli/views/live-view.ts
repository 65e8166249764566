import type {Ora} from 'ora'
import {groupsOf} from '../../base/groups'
import {listOf} from '../../base/phrases'
import {type Finding, isError} from '../../contract/findings'
import type {JobProgress, OperationEvent, StartedStep} from '../../operations/session/events'
import {clean} from '../terminal/clean-text'
import {wrap, wrapNotice} from '../terminal/layout'
import {FRAME_MS, spinnerOn} from '../terminal/spinner'
import type {ShownStep, StepList} from '../terminal/step-list'
import type {Screen} from '../terminal/terminal'
import {causeOf, causeView} from './cause-view'
import {findingBlock} from './finding-view'
import {findingsView, headingLines} from './job-view'
import type {PlainView} from './plain-view'
import {likenessOf} from './repeats'
import {waitView} from './wait-view'

const MOST_FAILURES_EXPLAINED = 3

/** It is a promise only where the drawing could not be done at once. */
type Drawing = Promise<void> | undefined

/** Draws steps with listr2 and waits with ora, for a person at a terminal. Both load only when first needed. */
export class LiveView {
  private drawing: Drawing
  private list: StepList | undefined
  /** One step is drawn at a time, and lines are held back until it ends. */
  private step: (ShownStep & StartedStep & {held: string[]}) | undefined
  private isBelowSteps = false
  private waiting: {jobs: JobProgress[]; outage?: Error} | undefined
  private spinner: Ora | undefined
  private timer: NodeJS.Timeout | undefined

  constructor(
    private readonly screen: Screen,
    /** It tells of a wait line by line instead, where something else is writing to the screen. */
    private readonly lineByLine?: PlainView,
  ) {}

  hear(event: OperationEvent): void {
    this.inTurn(() => this.draw(event))
  }

  /** Resolves once all that was heard is on the screen, and the list of steps has ended. */
  async settle(): Promise<void> {
    await this.inTurn(() => this.print(this.gap()))
  }

  /** Takes all that moves off the screen, and draws nothing, while another program may prompt there. */
  aside<T>(run: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.inTurn(async () => {
        await this.closeList()
        this.spinner?.stop()
        await run().then(resolve, reject)
        this.spinner?.start()
        if (this.step) await this.showStep(this.step)
      })
    })
  }

  /** Keeps the order of events. A drawing that has nothing to wait for is done at once, ahead of the command's result. */
  private inTurn(draw: () => Drawing): Drawing {
    const turn: Drawing = (this.drawing ? this.drawing.then(draw) : draw())?.then(() => {
      if (this.drawing === turn) this.drawing = undefined
    })
    this.drawing = turn
    return turn
  }

  private draw(event: OperationEvent): Drawing {
    const {screen, step, waiting, lineByLine} = this
    if (waiting && lineByLine && (event.type === 'progress' || event.type.startsWith('step-'))) {
      if (event.type === 'progress') this.waiting = event
      this.tell(lineByLine, event)
      return undefined
    }
    switch (event.type) {
      case 'heading':
        return this.print([...headingLines(screen, event.subject, event.namespace, `context ${event.context}`), ''])
      case 'step-started':
        if (step || waiting) return undefined
        this.step = {...event.step, startedAt: Date.now(), note: '', held: []}
        return this.showStep(this.step)
      case 'step-noted':
        if (step?.id === event.step.id) step.note = event.text
        return undefined
      case 'step-ended':
        if (step?.id !== event.step.id) return undefined
        this.list?.end(event.hasFailed)
        this.step = undefined
        // A finding brings its own blank line.
        this.isBelowSteps = step.held.at(-1) !== ''
        return this.print(step.held)
      case 'note':
        return this.print(wrapNotice(screen, event.subject ? `${event.subject}: ${event.text}` : event.text))
      case 'finding':
      case 'job-finding':
        return this.print([...this.gap(), ...linesOfFinding(screen, event.finding)])
      case 'progress':
        this.waiting = event
        return waiting ? undefined : this.startWait(event)
      case 'progress-ended':
        return this.endWait()
      default:
        return undefined
    }
  }

  private async showStep(step: ShownStep): Promise<void> {
    const {StepList} = await import('../terminal/step-list')
    this.list ??= new StepList(this.screen)
    this.list.start(step)
  }

  private async closeList(): Promise<void> {
    await this.list?.close()
    this.list = undefined
  }

  private async startWait(first: OperationEvent): Promise<void> {
    await this.print(this.gap())
    if (this.lineByLine) return this.tell(this.lineByLine, first)
    const spinner = await spinnerOn(this.screen)
    this.spinner = spinner.start(this.frame())
    this.timer = setInterval(() => (spinner.text = this.frame()), FRAME_MS)
  }

  /** The cause of a lone job's end is left for `endWait`, which shows it below all the logs. */
  private tell(lineByLine: PlainView, event: OperationEvent): void {
    const [only, another] = event.type === 'progress' ? event.jobs : []
    lineByLine.hear(event, only && !another ? causeOf(only) : undefined)
  }

  private showCauses(jobs: JobProgress[]): Drawing {
    const {screen} = this
    const failed = jobs.filter(causeOf)
    const causeLines = (job: JobProgress): string[] => {
      const cause = causeOf(job)
      return cause ? causeView(screen, cause) : []
    }
    if (failed.length === 0) return undefined
    return this.print([
      '',
      ...(jobs.length > 1 ? explained(screen, failed, causeLines) : [...failed.flatMap(causeLines), '']),
    ])
  }

  /** Leaves the last frame on the screen. With several jobs the result's table stands for it. */
  private endWait(): Drawing {
    const {waiting, screen, spinner} = this
    clearInterval(this.timer)
    this.spinner = undefined
    this.waiting = undefined
    if (!waiting) return undefined
    if (!spinner) return this.showCauses(waiting.jobs)
    spinner.stop()
    const {jobs, outage} = waiting
    if (jobs.length === 1) return this.print([...waitView(screen, jobs, outage, Date.now()), ''])
    const unwell = jobs.filter(({assessment}) => assessment.report.findings.some(isError))
    return this.print(explained(screen, unwell, ({assessment}) => findingsView(screen, assessment, false)))
  }

  /** What scrolls off the top cannot be erased, so a frame is never taller than the window. */
  private frame(): string {
    const {jobs = [], outage} = this.waiting ?? {}
    return waitView(this.screen, jobs, outage, Date.now())
      .slice(0, Math.max(1, this.screen.height - 3))
      .join('\n')
  }

  /** Gives the blank line that sets the steps off from what follows, once. */
  private gap(): string[] {
    const lines = this.isBelowSteps && !this.step ? [''] : []
    this.isBelowSteps = false
    return lines
  }

  /** The list redraws the last lines of the screen, so it ends before anything is printed below it. */
  private print(lines: string[]): Drawing {
    if (lines.length === 0) return undefined
    if (this.step) this.step.held.push(...lines)
    else if (this.list) return this.closeList().then(() => this.print(lines))
    else {
      this.spinner?.clear()
      this.screen.print(lines)
    }
    return undefined
  }
}

/** Of the jobs that failed alike, the first stands for the rest, so that there is room for other causes. */
function explained(screen: Screen, jobs: JobProgress[], linesOf: (job: JobProgress) => string[]): string[] {
  return groupsOf(jobs, ({assessment: {diagnoses}}) => diagnoses[0] && likenessOf(diagnoses[0]))
    .slice(0, MOST_FAILURES_EXPLAINED)
    .flatMap(([first, ...alike]) => {
      const others = listOf(alike.map(({assessment}) => assessment.report.name))
      const heading = `${first.assessment.report.name}${others && `, and in the same way ${others}`}`
      return [...wrap(screen, heading).map((line) => screen.paint('bold', line)), ...linesOf(first), '']
    })
}

/** A user who has just interrupted the command needs no error report about that. */
function linesOfFinding(screen: Screen, finding: Finding): string[] {
  const isOwnDoing = finding.code === 'interrupted' && !finding.hint
  return isOwnDoing ? [clean(finding.message)] : [...findingBlock(screen, finding), '']
}
