import type {ReportedFinding} from '../../contract/findings'
import type {Assessment} from '../../lifecycle/assess'
import type {Clocks, Goal} from '../../lifecycle/goal'

export interface StepTitles {
  doing: string
  done: string
  /** The job that it concerns, where there is just one. */
  subject?: string
}

export interface Step {
  /** What stands beside the title. A log gets a line only for the ones marked `worthLogging`. */
  note(text: string, worthLogging?: boolean): void
}

export interface JobProgress {
  assessment: Assessment
  clocks: Clocks
  goal: Goal
  /** Tells this wait from earlier ones for the same name, as in `attempt 2/3`. */
  label?: string
  /** The wait for this job is over, and this is the last word on it. */
  isFinal: boolean
}

/** How a workflow tells of its progress without knowing what it is drawn on. */
export interface Reporter {
  heading(subject: string, namespace: string, context: string): void
  step<T>(titles: StepTitles, run: (step: Step) => Promise<T>): Promise<T>
  /** A line for a log, about something that a terminal shows as a step. */
  record(text: string, subject?: string): void
  say(text: string, subject?: string): void
  finding(finding: ReportedFinding, subject?: string): void
  /** The present state of a wait. `outage` says why it may be out of date. */
  progress(jobs: JobProgress[], outage?: Error): void
  /** Ends the live view, leaving its last frame. */
  endProgress(): void
  /** `undefined` where there is nobody to ask. */
  confirm(question: string): Promise<boolean | undefined>
  /** Takes the live view off the screen while something else uses it. */
  aside<T>(run: () => Promise<T>): Promise<T>
}
