import type {CapacityResult} from '../../contract/capacity'
import {bySeverity, type Finding, type ReportedFinding, reported} from '../../contract/findings'
import type {AttemptReport} from '../../contract/result'
import {type JobReport, type Result, SCHEMA_VERSION} from '../../contract/result'
import type {KubeObject} from '../../kubernetes/objects'
import type {Assessment} from '../../lifecycle/assess'
import type {Manifest, SourcePlace} from '../../manifest/manifest'
import {jobKey} from './job-names'
import type {Reporter} from './reporter'

export interface Entry {
  report: JobReport
  /** The line that tells a person how it ended. */
  line: string
  details?: string[]
  /** The command that a person would run next. */
  next?: string
  /** The last word of a wait, where one gave this job its exit code. */
  assessment?: Assessment
}

/** What the command has to show so far. It outlives an error, so the result still says which jobs were made. */
export class Ledger {
  readonly findings: ReportedFinding[] = []
  /** What a dry run would have sent. */
  readonly objects: KubeObject[] = []
  /** From `capacity`. */
  capacity: CapacityResult | undefined
  /** From `history`, where several may have one name. */
  runs: JobReport[] = []
  private readonly places = new Map<string, Manifest['locate']>()
  private readonly byJob = new Map<string, Entry>()
  private readonly attempts = new Map<string, Assessment[]>()

  constructor(
    private readonly reporter: Reporter,
    private readonly connectionFlags: string[] = [],
  ) {}

  get entries(): Entry[] {
    return [...this.byJob.values()]
  }

  result(exitCode: number, errors: ReportedFinding[]): Result {
    return {
      schemaVersion: SCHEMA_VERSION,
      exitCode,
      jobs: [...this.entries.map(({report}) => report), ...this.runs],
      findings: [...errors, ...this.findings.toSorted(bySeverity)],
      ...this.capacity,
    }
  }

  /** Remembers which manifest a job came from. */
  notePlace({object, locate}: Manifest): void {
    this.places.set(jobKey(object), locate)
  }

  placeOf(report: JobReport): SourcePlace {
    return this.places.get(keyOf(report))?.(['metadata', 'name']) ?? {}
  }

  entryFor(job: KubeObject): Entry | undefined {
    return this.byJob.get(jobKey(job))
  }

  record(entry: Entry): void {
    const key = keyOf(entry.report)
    const action = entry.report.action ?? this.byJob.get(key)?.report.action
    const attempts = this.attempts.get(key)?.map(attemptReport)
    this.byJob.set(key, {...entry, report: {...entry.report, action, ...(attempts && {attempts})}})
  }

  /** Keeps the last word on one attempt of a job that may have several. */
  noteAttempt(assessment: Assessment): void {
    const others = this.attemptsOf(assessment.report).filter(({report}) => report.uid !== assessment.report.uid)
    this.attempts.set(keyOf(assessment.report), [...others, assessment])
  }

  attemptsOf(report: JobReport): Assessment[] {
    return this.attempts.get(keyOf(report)) ?? []
  }

  /** Shows a finding about the command or the manifest, once, and keeps it for the result. */
  add(finding: Finding): void {
    const isSame = (other: Finding): boolean =>
      other.message === finding.message && other.file === finding.file && other.line === finding.line
    if (this.findings.some(isSame)) return
    const shown = reported(finding, this.connectionFlags)
    this.findings.push(shown)
    this.reporter.finding(shown)
  }
}

function keyOf({apiVersion, kind, namespace, name}: JobReport): string {
  return jobKey({apiVersion, kind, metadata: {namespace, name}})
}

function attemptReport({report}: Assessment): AttemptReport {
  const {uid, createdAt, startedAt, endedAt, phase, failure, summary, findings} = report
  const node = (phase === 'Failed' && findings[0]?.node) || null
  return {uid, createdAt, startedAt, endedAt, phase, failure, summary, node, findings}
}
