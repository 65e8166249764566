import {bySeverity, type Finding, type ReportedFinding, reported} from '../../contract/findings'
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
  private readonly places = new Map<string, Manifest['locate']>()
  private readonly byJob = new Map<string, Entry>()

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
      jobs: this.entries.map(({report}) => report),
      findings: [...errors, ...this.findings.toSorted(bySeverity)],
    }
  }

  /** Remembers which manifest a job came from. */
  notePlace({object, locate}: Manifest): void {
    this.places.set(jobKey(object), locate)
  }

  placeOf({apiVersion, kind, namespace, name}: JobReport): SourcePlace {
    return this.places.get(jobKey({apiVersion, kind, metadata: {namespace, name}}))?.(['metadata', 'name']) ?? {}
  }

  entryFor(job: KubeObject): Entry | undefined {
    return this.byJob.get(jobKey(job))
  }

  record(entry: Entry): void {
    const {apiVersion, kind, namespace, name, action} = entry.report
    const key = jobKey({apiVersion, kind, metadata: {namespace, name}})
    this.byJob.set(key, {...entry, report: {...entry.report, action: action ?? this.byJob.get(key)?.report.action}})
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
