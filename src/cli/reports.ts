import {appendFile, writeFile} from 'node:fs/promises'
import {dirname} from 'node:path'
import {localError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import type {Result} from '../contract/result'
import type {Assessment} from '../lifecycle/assess'
import {noteLastLogs} from '../lifecycle/last-logs'
import {Artifacts, prepareFolder} from '../store/artifacts'
import {shellLine} from '../text/shell'
import {formatTime, latest} from '../text/time'
import {findingLines} from '../ui/finding-view'
import {annotations, stepSummary} from '../ui/github'
import {describeView} from '../ui/job-view'
import {junitReport} from '../ui/junit'
import {paragraphs} from '../ui/layout'
import {LogView} from '../ui/log-view'
import type {Output} from '../ui/output'
import {fileScreen} from '../ui/terminal'
import type {Session} from '../workflows/session/session'
import type {LogsOfWait} from '../workflows/wait/job-wait'
import {WaitLogs} from '../workflows/wait/wait-logs'

export interface ReportFlags {
  logs?: boolean
  artifacts?: string
  junit?: string
}

/** What a command leaves for CI besides its output: artifacts, a JUnit file, and GitHub's annotations and summary. */
export class Reports {
  private artifacts: Artifacts | undefined
  private junitFile: string | undefined

  constructor(
    private readonly command: string,
    private readonly flags: ReportFlags,
    private readonly session: Session,
    private readonly output: Output,
  ) {}

  /** Checks that the files can be written, and returns what must ride along with a wait. */
  async open(): Promise<LogsOfWait | undefined> {
    const {logs, artifacts, junit} = this.flags
    if (junit !== undefined) await prepareFolder(dirname(junit), '--junit')
    if (junit !== undefined) await prepareFile(junit)
    this.junitFile = junit
    if (artifacts !== undefined) this.artifacts = await Artifacts.open(artifacts, this.session.history.masker)
    return logs || this.artifacts
      ? new WaitLogs(this.session, logs ? new LogView(this.output) : undefined, this.artifacts)
      : undefined
  }

  /** A report that cannot be saved is a warning: the exit code stays the job's verdict. */
  async save(unmasked: Result): Promise<void> {
    const {junitFile} = this
    const {masker} = this.session.history
    const {GITHUB_ACTIONS, GITHUB_STEP_SUMMARY, GITHUB_WORKSPACE} = process.env
    const {ledger} = this.session
    const assessments = ledger.entries.flatMap(({assessment}) => assessment ?? [])
    for (const {job, parts, pods, deletedPods} of assessments.map(({situation}) => situation.snapshot))
      for (const object of [job, ...parts, ...pods, ...deletedPods]) masker.learn(object)
    const result = masker.data(unmasked)
    const tasks = [
      this.saveArtifacts(result, assessments),
      junitFile && writeFile(junitFile, junitReport(result, lastLookAt(assessments))),
    ]
    // The exit code of `exec` is its command's, and says nothing of the job.
    if (GITHUB_ACTIONS === 'true' && this.command !== 'exec') {
      // The runner reads commands from stderr too, which leaves stdout to the result.
      for (const line of annotations(result, (job) => ledger.placeOf(job), GITHUB_WORKSPACE))
        this.output.terminal.err.send(`${line}\n`)
      if (GITHUB_STEP_SUMMARY && (result.exitCode !== EXIT.done || assessments.length > 0))
        tasks.push(appendFile(GITHUB_STEP_SUMMARY, stepSummary(this.command, result)))
    }
    for (const outcome of await Promise.allSettled(tasks)) {
      if (outcome.status === 'rejected')
        ledger.add(finding('local-error', `A report cannot be saved: ${outcome.reason.message}`, {severity: 'warning'}))
    }
  }

  private async saveArtifacts(result: Result, assessments: Assessment[]): Promise<void> {
    const {artifacts, session} = this
    if (!artifacts) return
    const snapshots = assessments.map(({situation}) => situation.snapshot)
    const savedAt = formatTime(lastLookAt(assessments) ?? Date.now())
    const text = paragraphs([
      ...assessments.map((each) => describeView(fileScreen(), noteLastLogs(each), `as of ${savedAt}`, true)),
      result.findings.flatMap(findingLines),
    ])
    await artifacts.saveReport(result, `${text.join('\n')}\n`)
    await artifacts.saveDump({savedAt, snapshots})
    for (const {report} of assessments)
      for (const [place, earlier] of session.ledger.attemptsOf(report).slice(0, -1).entries()) {
        const dump = {savedAt: formatTime(earlier.situation.now), snapshots: [earlier.situation.snapshot]}
        await artifacts.saveAttempt(`${report.name}.${place + 1}`, dump)
      }
    if (snapshots.length > 0)
      session.reporter.say(
        `saved logs, report and dump in ${artifacts.folder}; read with: ${shellLine('trainctl', 'describe', '--from', artifacts.folder)}`,
      )
  }
}

/** By the server's clock, which dated all that the jobs show. */
function lastLookAt(assessments: Assessment[]): number | undefined {
  return latest(assessments.map(({situation}) => situation.now))
}

/** Also empties it, so that a report from an earlier run cannot pass for this one's. */
async function prepareFile(path: string): Promise<void> {
  await writeFile(path, '').catch((error: Error) => {
    throw localError(`Cannot write where --junit points: ${error.message}`, 'Give the path of a file.')
  })
}
