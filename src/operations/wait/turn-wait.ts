import {type Assessment, assess} from '../../diagnose/assess'
import {type Ending, NEW_CLOCKS, type Outcome} from '../../goal/goal'
import type {LiveJob} from '../../observe/inspect'
import {bareSnapshot} from '../../snapshot/snapshot'
import type {JobResult} from '../session/results'
import type {Wait, WaitContext} from './job-wait'
import type {WaitGrounds} from './judge-again'

/** Stands for a job that this command makes once its turn has come. A plain wait then takes its place. */
export class TurnWait implements Wait {
  readonly outcome: Promise<Outcome | undefined>
  readonly hasJob = false
  readonly isResting = false
  readonly clocks = NEW_CLOCKS
  readonly assessment: Assessment
  ending: Ending | undefined
  /** What its launch said, if that was begun. The create may have landed even so. */
  launched: JobResult | undefined
  private resolve: (outcome: Outcome | undefined) => void = () => {}

  constructor({observer}: WaitContext, {kind, job}: LiveJob) {
    this.outcome = new Promise((resolve) => {
      this.resolve = resolve
    })
    const judged = assess(bareSnapshot(job), kind, observer.cluster.now())
    const report = {...judged.report, summary: 'waits its turn', findings: [], roles: [], timeline: []}
    this.assessment = {...judged, report: {...report, phase: 'Waiting'}, diagnoses: [], phaseSince: undefined}
  }

  get latest(): Assessment {
    return this.assessment
  }

  get grounds(): WaitGrounds {
    return {assessment: this.assessment, ending: this.ending}
  }

  /** The job could not be made. */
  fail(ending: Ending): void {
    this.ending = ending
    this.resolve({assessment: this.assessment, clocks: this.clocks, ending})
  }

  giveUp(): void {
    this.resolve(undefined)
  }

  async lookAnew(): Promise<Ending | undefined> {
    return this.ending
  }

  examine(): void {}
  async finishLogs(): Promise<void> {}
  stop(): void {}
}
