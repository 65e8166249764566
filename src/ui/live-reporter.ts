import type {Ora} from 'ora'
import type {ReportedFinding} from '../contract/findings'
import {isError} from '../contract/findings'
import type {JobProgress, Reporter, Step, StepTitles} from '../workflows/session/reporter'
import {clean} from './clean-text'
import {findingBlock} from './finding-view'
import {findingsView, headingLines} from './job-view'
import {wrapNotice} from './layout'
import {FRAME_MS, spinnerOn} from './spinner'
import {StepCanvas} from './step-canvas'
import type {Screen, Terminal} from './terminal'
import {waitView} from './wait-view'

const MOST_FAILURES_EXPLAINED = 3

/** Steps through listr2 and waits through ora, for a person at a terminal. Both load only when first needed. */
export class LiveReporter implements Reporter {
  private readonly screen: Screen
  private spinner: Ora | undefined
  private waiting: {jobs: JobProgress[]; outage?: Error} | undefined
  private timer: NodeJS.Timeout | undefined
  /** Lines held back while a step is being drawn. */
  private held: string[] | undefined
  private hasDrawnStep = false
  private readonly canvas: StepCanvas
  private muted = 0

  constructor(
    private readonly terminal: Terminal,
    private readonly signal: AbortSignal,
    /** Tells of a wait line by line instead, where something else is writing to the screen. */
    private readonly lineByLine?: Reporter,
  ) {
    this.screen = terminal.err
    this.canvas = new StepCanvas(terminal.err)
  }

  heading(subject: string, namespace: string, context: string): void {
    this.print([...headingLines(this.screen, subject, namespace, `context ${context}`), ''])
  }

  async step<T>(titles: StepTitles, run: (step: Step) => Promise<T>): Promise<T> {
    if (this.waiting || this.held) return run({note: () => undefined})
    const {drawStep} = await import('./step-list')
    this.held = []
    try {
      return await drawStep(this.screen, titles, this.canvas, run)
    } finally {
      this.canvas.close()
      const lines = this.held
      this.held = undefined
      this.hasDrawnStep = true
      this.print(lines)
    }
  }

  record(): void {}

  say(text: string, subject?: string): void {
    this.print(wrapNotice(this.screen, subject ? `${subject}: ${text}` : text))
  }

  finding(finding: ReportedFinding): void {
    this.endSteps()
    // The user has just done this, and needs no error report about it.
    this.print(
      finding.code === 'interrupted' && !finding.hint
        ? [clean(finding.message)]
        : [...findingBlock(this.screen, finding), ''],
    )
  }

  progress(jobs: JobProgress[], outage?: Error): void {
    if (this.lineByLine) {
      this.endSteps()
      this.lineByLine.progress(jobs, outage)
      return
    }
    const isFirst = !this.waiting
    this.waiting = {jobs, outage}
    if (isFirst) void this.startSpinner()
  }

  endProgress(): void {
    const {waiting, screen} = this
    this.endSteps()
    if (!waiting) return
    clearInterval(this.timer)
    this.spinner?.stop()
    this.spinner = undefined
    this.waiting = undefined
    const {jobs, outage} = waiting
    if (jobs.length === 1) screen.print([...waitView(screen, jobs, outage, Date.now()), ''])
    // With several jobs the result's table stands for the last frame.
    const unwell = jobs.length > 1 ? jobs.filter(({assessment}) => assessment.report.findings.some(isError)) : []
    for (const {assessment} of unwell.slice(0, MOST_FAILURES_EXPLAINED)) {
      screen.print([
        screen.paint('bold', clean(assessment.report.name)),
        ...findingsView(screen, assessment, false),
        '',
      ])
    }
  }

  async confirm(question: string): Promise<boolean | undefined> {
    const input = this.terminal.stdin()
    // Where the manifest came through stdin, the keyboard is not there.
    if (!input.isTTY) return undefined
    const {createInterface} = await import('node:readline')
    this.endSteps()
    this.screen.write(`${clean(question)} [y/N] `)
    const lines = createInterface({input, terminal: false, signal: this.signal})
    const {value = ''} = await lines[Symbol.asyncIterator]().next()
    lines.close()
    this.signal.throwIfAborted()
    return /^y(es)?$/i.test(value.trim())
  }

  async aside<T>(run: () => Promise<T>): Promise<T> {
    if (this.muted++ === 0) this.canvas.stepAway()
    this.spinner?.stop()
    try {
      return await run()
    } finally {
      if (--this.muted === 0) {
        this.canvas.comeBack()
        this.spinner?.start()
      }
    }
  }

  private async startSpinner(): Promise<void> {
    const spinner = await spinnerOn(this.screen)
    if (!this.waiting || this.spinner) return
    this.endSteps()
    spinner.text = this.frame()
    this.spinner = this.muted > 0 ? spinner : spinner.start()
    this.timer = setInterval(() => (spinner.text = this.frame()), FRAME_MS)
  }

  /** What scrolls off the top cannot be erased, so a frame is never taller than the window. */
  private frame(): string {
    const {jobs = [], outage} = this.waiting ?? {}
    return waitView(this.screen, jobs, outage, Date.now())
      .slice(0, Math.max(1, this.screen.height - 3))
      .join('\n')
  }

  private endSteps(): void {
    if (this.hasDrawnStep && !this.held) this.screen.print([''])
    this.hasDrawnStep = false
  }

  private print(lines: string[]): void {
    if (this.held) this.held.push(...lines)
    else if (lines.length > 0) {
      this.spinner?.clear()
      this.screen.print(lines)
    }
  }
}
