import {type Finding, isError} from '../../contract/findings'
import type {JobProgress} from '../../operations/session/events'

/** A job that is briefly Pending between two waves of pods has not changed in any way worth a line. */
const BETWEEN_WAVES_MS = 15_000

/** A pod's failure reaches us a moment before its log, and before the controller says whether it ends the job. */
const BEFORE_VERDICT_MS = 2500

export interface JobChange {
  progress: JobProgress
  isNewState: boolean
  /** Findings not told before, or now told in full. */
  findings: Finding[]
}

interface Told {
  state: string
  phase: string
  unsteadySince?: number
  findings: Set<string>
}

/** Turns the stream of assessments into changes of a job, not of each of its pods. */
export class JobChanges {
  private readonly told = new Map<string, Told>()

  of(jobs: JobProgress[], now: number): JobChange[] {
    return jobs.flatMap((progress) => {
      const {report, diagnoses} = progress.assessment
      const told = this.told.get(report.uid) ?? {state: '', phase: '', findings: new Set<string>()}
      this.told.set(report.uid, told)
      if (isPassing(told, progress, now)) return []
      const isNewState = this.isNewState(told, progress)
      const findings = report.findings.filter((finding, place) =>
        isNews(finding, diagnoses[place]?.reason, progress, told.findings),
      )
      return isNewState || findings.length > 0 ? {progress, isNewState, findings} : []
    })
  }

  private isNewState(told: Told, {assessment: {report}}: JobProgress): boolean {
    const state = [report.phase, report.admittedAt, report.phase === 'Queued' && report.findings[0]?.code].join(' ')
    if (state === told.state) return false
    Object.assign(told, {state, phase: report.phase})
    return true
  }
}

/** Whether the state is likely to be another in a moment. A verdict is told once, when its cause is known. */
function isPassing(told: Told, {assessment: {report, verdict}, isFinal}: JobProgress, now: number): boolean {
  if (isFinal) return false
  const isTroubled = report.phase === 'Restarting' || report.findings.some(isError)
  const isLull = report.phase === 'Pending' && told.phase === 'Running'
  told.unsteadySince = isTroubled || isLull ? (told.unsteadySince ?? now) : undefined
  const limitMs = isTroubled ? BEFORE_VERDICT_MS : BETWEEN_WAVES_MS
  return (
    verdict !== undefined ||
    (told.unsteadySince !== undefined && told.phase !== '' && now - told.unsteadySince < limitMs)
  )
}

function isNews(finding: Finding, reason: string | undefined, {isFinal}: JobProgress, told: Set<string>): boolean {
  const {code, severity, outlook, pod, excerpt} = finding
  const isWorthTelling =
    severity !== 'info' ||
    code === 'running-condition-missing' ||
    code === 'access-limited' ||
    (code === 'source-missing' && isFinal) ||
    code === 'stalled' ||
    code === 'gpu-unused' ||
    code === 'progress-hidden' ||
    (outlook && finding.details)
  if (!isWorthTelling) return false
  const kindOfNews = `${code} ${severity} ${outlook} ${reason}`
  // The last word on a failure may name another pod, or quote a log that came late.
  const particulars = `${code} ${severity} ${pod} ${excerpt?.at(-1)}`
  const key = isFinal && severity === 'error' ? particulars : kindOfNews
  if (told.has(key)) return false
  told.add(kindOfNews).add(particulars)
  return true
}
