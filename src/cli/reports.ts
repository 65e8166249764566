import {appendFile, writeFile} from 'node:fs/promises'
import {dirname} from 'node:path'
import {Artifacts, prepareFolder} from '../artifacts/artifacts'
import {shellLine} from '../base/shell'
import {formatTime, latest} from '../base/time'
import {localError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import type {Result} from '../contract/result'
import type {Assessment} from '../diagnose/assess'
import {type JobResult, keyOf} from '../operations/session/results'
import type {Session} from '../operations/session/session'
import {assessAgain} from '../operations/session/tracking'
import type {LogsOfWait} from '../operations/wait/job-wait'
import {WaitLogs} from '../operations/wait/wait-logs'
import type {Snapshot} from '../snapshot/snapshot'
import {paragraphs} from './terminal/layout'
import {fileScreen} from './terminal/terminal'
import {findingLines} from './views/finding-view'
import {annotations, stepSummary} from './views/github'
import {describeView} from './views/job-view'
import {junitReport} from './views/junit'
import {LogView} from './views/log-view'
import type {Output} from './views/output'
import {writtenResult} from './views/written'

export interface ReportFlags {
  logs?: boolean
  artifacts?: string
  junit?: string
}

/** What a command leaves for CI besides its output: artifacts, a JUnit file, and GitHub's annotations and summary. */
export class Reports {
  private artifacts: Artifacts | undefined
  private junitFile: string | undefined
  /** The dumps of earlier attempts are written as each is spent. */
  private readonly attempts: Promise<void>[] = []

  constructor(
    private readonly command: string,
    private readonly flags: ReportFlags,
    private readonly session: Session,
    private readonly output: Output,
  ) {}

  /** Checks that the files can be written, and returns what must ride along with a wait. */
  async open(): Promise<LogsOfWait | undefined> {
    const {logs, artifacts, junit} = this.flags
    if (junit !== undefined) await prepareJunitFile(junit)
    this.junitFile = junit
    if (artifacts !== undefined) this.artifacts = await Artifacts.open(artifacts, this.session.secrets.masker)
    this.session.listen((event) => event.type === 'retrying' && this.saveAttempt(event.assessment, event.attempt))
    return logs || this.artifacts
      ? new WaitLogs(this.session, logs ? new LogView(this.output) : undefined, this.artifacts)
      : undefined
  }

  /** A report that cannot be saved is a warning: the exit code stays the job's verdict. */
  async save(unmasked: Result, jobs: JobResult[]): Promise<void> {
    const {junitFile} = this
    const {masker} = this.session.secrets
    const {GITHUB_ACTIONS, GITHUB_STEP_SUMMARY, GITHUB_WORKSPACE} = process.env
    const assessments = jobs.flatMap(({assessment}) => assessment ?? [])
    for (const {situation} of assessments) this.learn(situation.snapshot)
    const result = masker.data(writtenResult(unmasked, this.output.terminal.out.connectionFlags))
    const tasks = [
      this.saveArtifacts(result, assessments),
      ...this.attempts,
      junitFile && writeFile(junitFile, junitReport(result, lastLookAt(assessments))),
    ]
    // The exit code of `exec` and `shell` is their command's, and says nothing of the job.
    if (GITHUB_ACTIONS === 'true' && !['exec', 'shell'].includes(this.command)) {
      const places = new Map(jobs.map(({report, place}) => [keyOf(report), place]))
      // The runner reads commands from stderr too, which leaves stdout to the result.
      for (const line of annotations(result, (job) => places.get(keyOf(job)) ?? {}, GITHUB_WORKSPACE))
        this.output.terminal.err.send(`${line}\n`)
      if (GITHUB_STEP_SUMMARY && (result.exitCode !== EXIT.done || assessments.length > 0))
        tasks.push(appendFile(GITHUB_STEP_SUMMARY, stepSummary(this.command, result)))
    }
    for (const outcome of await Promise.allSettled(tasks)) {
      if (outcome.status === 'rejected')
        this.session.tell(
          finding('local-error', `A report cannot be saved: ${outcome.reason.message}`, {severity: 'warning'}),
        )
    }
  }

  private saveAttempt({report, situation: {snapshot, now}}: Assessment, attempt: number): void {
    if (!this.artifacts) return
    this.learn(snapshot)
    const dump = {savedAt: formatTime(now), snapshots: [snapshot]}
    const saving = this.artifacts.saveAttempt(`${report.name}.${attempt}`, dump)
    // Its failure is told with the others, at the end.
    saving.catch(() => undefined)
    this.attempts.push(saving)
  }

  private learn({job, parts, pods, deletedPods}: Snapshot): void {
    for (const object of [job, ...parts, ...pods, ...deletedPods]) this.session.secrets.masker.learn(object)
  }

  private async saveArtifacts(result: Result, assessments: Assessment[]): Promise<void> {
    const {artifacts, session} = this
    if (!artifacts) return
    const snapshots = assessments.map(({situation}) => situation.snapshot)
    const savedAt = formatTime(lastLookAt(assessments) ?? Date.now())
    const text = paragraphs([
      ...assessments.map((each) =>
        describeView(
          fileScreen(this.output.terminal.out.connectionFlags),
          assessAgain(session, each, {reader: {...each.situation.snapshot.reader, showsLogTimes: true}}),
          `as of ${savedAt}`,
          true,
          [],
          session.secrets.masker,
        ),
      ),
      result.findings.flatMap(findingLines),
    ])
    await artifacts.saveReport(result, `${text.join('\n')}\n`)
    await artifacts.saveDump({savedAt, snapshots})
    if (snapshots.length > 0)
      session.say(
        `saved logs, report and dump in ${artifacts.folder}; read with: ${shellLine('trainctl', 'describe', '--from', artifacts.folder)}`,
      )
  }
}

/** The time is by the server's clock, which dated all that the jobs show. */
function lastLookAt(assessments: Assessment[]): number | undefined {
  return latest(assessments.map(({situation}) => situation.now))
}

/** Also empties it, so that a report from an earlier run cannot pass for this one's. */
async function prepareJunitFile(path: string): Promise<void> {
  await prepareFolder(dirname(path), '--junit')
  await writeFile(path, '').catch((error: Error) => {
    throw localError(`Cannot write where --junit points: ${error.message}`, 'Give the path of a file.')
  })
}
