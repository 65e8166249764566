import type {AttemptReport} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {followingVerb, referenceTo} from '../session/job-names'
import {absentJobReport, verdictLine} from '../session/result-lines'
import type {JobResult, JobsResult} from '../session/results'
import type {WaitGrounds} from './judge-again'

/** How the wait for one job ended. */
export interface WaitedJob {
  assessment: Assessment
  /** It is null for a job that `--fail-fast` left undecided. */
  exitCode: number | null
  note?: string
  /** The last is this one. They are absent where only one attempt was allowed. */
  attempts?: AttemptReport[]
  /** It is absent where the wait was cut short before it had judged the job. */
  grounds?: WaitGrounds
  /** Its turn never came, or it could not be made then. */
  isUnmade?: boolean
  /** What the launch that failed to make it said. */
  launched?: JobResult
}

export interface Waited extends Pick<JobsResult, 'exitCode' | 'errors'> {
  /** They are in the order in which their waits ended. */
  jobs: WaitedJob[]
}

export function resultOfWait({assessment, exitCode, note, attempts, isUnmade, launched}: WaitedJob): JobResult {
  const {report, verdict, situation} = assessment
  if (launched) return {...launched, report: {...launched.report, exitCode}, assessment}
  if (isUnmade) {
    const {job} = situation.snapshot
    const line = [`${referenceTo(job)} not created`, note, exitCode === null ? [] : `exit ${exitCode}`]
      .flat()
      .join('; ')
    return {report: {...absentJobReport(job, 'none', 'not created'), exitCode}, line, assessment}
  }
  const goesOn = verdict === undefined && report.phase !== 'Terminating'
  return {
    report: {...report, exitCode, ...(attempts && {attempts})},
    line: verdictLine(assessment, exitCode, note, attempts?.at(-1)?.number),
    next: goesOn ? situation.command(followingVerb(situation.kind)) : undefined,
    assessment,
  }
}
