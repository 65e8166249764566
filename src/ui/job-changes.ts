import type {Finding} from '../contract/findings'
import type {JobProgress} from '../workflows/reporter'

/** A job that is briefly Pending between two waves of pods has not changed in any way worth a line. */
const BETWEEN_WAVES_MS = 15_000

export interface JobChange {
  progress: JobProgress
  isNewState: boolean
  /** Findings not told before, or now told in full. */
  findings: Finding[]
}

interface Told {
  state: string
  phase: string
  pendingSince?: number
  findings: Set<string>
}

/** Turns the stream of assessments into changes of a job, not of each of its pods. */
export class JobChanges {
  private readonly told = new Map<string, Told>()

  of(jobs: JobProgress[], now: number): JobChange[] {
    return jobs.flatMap((progress) => {
      const {report} = progress.assessment
      const told = this.told.get(report.uid) ?? {state: '', phase: '', findings: new Set<string>()}
      this.told.set(report.uid, told)
      const isNewState = this.isNewState(told, progress, now)
      const findings = report.findings.filter((finding) => isNews(finding, progress, told.findings))
      return isNewState || findings.length > 0 ? {progress, isNewState, findings} : []
    })
  }

  private isNewState(told: Told, {assessment: {report, verdict}, isFinal}: JobProgress, now: number): boolean {
    // A verdict is told once, when its cause is known.
    if (verdict !== undefined && !isFinal) return false
    const isLull = report.phase === 'Pending' && told.phase === 'Running' && !isFinal
    told.pendingSince = isLull ? (told.pendingSince ?? now) : undefined
    if (told.pendingSince !== undefined && now - told.pendingSince < BETWEEN_WAVES_MS) return false
    const state = [report.phase, report.admittedAt, report.phase === 'Queued' && report.findings[0]?.code].join(' ')
    if (state === told.state) return false
    Object.assign(told, {state, phase: report.phase})
    return true
  }
}

function isNews(finding: Finding, {isFinal, assessment}: JobProgress, told: Set<string>): boolean {
  const {code, severity, outlook, pod, excerpt} = finding
  const isWorthTelling =
    severity !== 'info' ||
    code === 'running-condition-missing' ||
    code === 'access-limited' ||
    (outlook && finding.details)
  if (!isWorthTelling || (assessment.verdict !== undefined && !isFinal)) return false
  const kindOfNews = `${code} ${severity} ${outlook} ${code === 'warning-event' ? finding.message.split(' ')[0] : ''}`
  // The last word on a failure may name another pod, or quote a log that came late.
  const particulars = `${kindOfNews} ${pod} ${excerpt?.at(-1)}`
  const key = isFinal && severity === 'error' ? particulars : kindOfNews
  if (told.has(key)) return false
  told.add(kindOfNews).add(particulars)
  return true
}
