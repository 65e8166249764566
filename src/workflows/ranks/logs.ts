import {setMaxListeners} from 'node:events'
import {ApiError, ConnectionError, hasStatus} from '../../cluster/errors'
import {usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {POD} from '../../kubernetes/resources'
import type {Assessment} from '../../lifecycle/assess'
import {checkChoice, type LogChoice, type LogSource, logSources} from '../../lifecycle/log-sources'
import {isUp} from '../../lifecycle/ranks'
import {sourceState} from '../../lifecycle/snapshot'
import {Changes} from '../../observe/changes'
import type {LiveJob} from '../../observe/inspect'
import {mergedLogs, type SourcedLine} from '../../observe/log-merge'
import {type LogConsumer, LogStreams, type LogWindow} from '../../observe/log-streams'
import {Observer} from '../../observe/observer'
import {listOf, oneLine} from '../../text/phrases'
import {findJobs, type Targets} from '../find/find-jobs'
import {assessmentOf, openRun, recordLook, withRemovedPods} from '../find/runs'
import {mayNotSeePods} from '../session/command-errors'
import {phaseWithTime} from '../session/result-lines'
import type {Session} from '../session/session'
import {inspectJobs, track} from '../session/tracking'
import {type SavedLogs, savedLogs} from './saved-logs'

export interface LogsOptions {
  choice: LogChoice
  window: LogWindow
  follow: boolean
}

/** Where log lines go. Each call resolves when the reader is ready for more. */
export interface LogPrinter extends Pick<LogConsumer, 'lines'> {
  expect(sources: LogSource[], jobCount: number): void
  merged(lines: SourcedLine[]): Promise<void>
}

/** `targets` are jobs, or the ID of a run. */
export async function showLogs(
  session: Session,
  targets: Targets | string,
  options: LogsOptions,
  printer: LogPrinter,
): Promise<number> {
  if (options.follow && options.choice.runs === 'previous')
    throw usageError('A previous run has ended, so there is nothing to follow.', 'Leave out -f or --previous.')
  try {
    const assessments =
      typeof targets === 'string'
        ? await readRun(session, targets, options, printer)
        : await (options.follow ? follow : readOnce)(
            session,
            await findJobs(session, targets, 'show'),
            options,
            printer,
          )
    for (const each of assessments) recordLook(session, each)
  } catch (error) {
    // `| head` has had all that it wants.
    if (!session.outputClosed.aborted) throw error
  }
  return EXIT.done
}

async function readRun(
  session: Session,
  id: string,
  {choice, window}: LogsOptions,
  printer: LogPrinter,
): Promise<Assessment[]> {
  const assessment = assessmentOf(openRun(id))
  checkChoice(choice, assessment.situation)
  const saved = savedLogs(assessment, choice, window, false)
  if (saved.sources.length === 0)
    session.reporter.say('no logs: the history has none of these.', assessment.report.name)
  await printSaved(session, saved, printer, 1)
  return [assessment]
}

/** Prints what the history has of an ended job's removed pods. Returns whether it had any. */
async function recall(
  session: Session,
  live: Assessment,
  {choice, window}: LogsOptions,
  printer: LogPrinter,
  jobCount: number,
): Promise<boolean> {
  const recalled = withRemovedPods(session, live)
  if (recalled === live) return false
  const saved = savedLogs(recalled, choice, window, true)
  await printSaved(session, saved, printer, jobCount)
  return saved.sources.length > 0
}

async function printSaved(
  {reporter}: Session,
  {sources, lines}: SavedLogs,
  printer: LogPrinter,
  jobCount: number,
): Promise<void> {
  const [first] = sources
  if (!first) return
  reporter.say(
    `from the history, which keeps only their ends: the logs of ${listOf(sources.map(({label}) => label))}`,
    first.job,
  )
  printer.expect(sources, jobCount)
  await printer.merged(lines)
}

async function readOnce(
  session: Session,
  jobs: LiveJob[],
  options: LogsOptions,
  printer: LogPrinter,
): Promise<Assessment[]> {
  const {choice, window} = options
  const cluster = await session.cluster()
  const assessments = await inspectJobs(session, jobs, 'family')
  const sources: LogSource[] = []
  for (const assessment of assessments) {
    const wasSaved = await recall(session, assessment, options, printer, jobs.length)
    if (!wasSaved) check(assessment, choice)
    const found = logSources(assessment.situation, choice)
    if (found.length === 0 && !wasSaved) session.reporter.say(whyNothing(assessment, choice), assessment.report.name)
    sources.push(...found)
  }
  printer.expect(sources, jobs.length)
  const errors: Error[] = []
  const onGap: LogConsumer['gap'] = (source, reason, error) => {
    if (error) errors.push(error)
    if (!hasStatus(error, 401, 403)) reportGap(session, source, reason)
  }
  for await (const lines of mergedLogs(cluster, sources, window, onGap)) {
    await printer.merged(lines)
    session.outputClosed.throwIfAborted()
  }
  session.signal.throwIfAborted()
  // A log that the node no longer has is a fact about the job. Reading none for another reason is a failure.
  const fatal = errors.find(
    (error) =>
      hasStatus(error, 401, 403) ||
      (errors.length === sources.length && !hasStatus(error, 400, 404) && isOutage(error)),
  )
  if (fatal) throw fatal
  return assessments
}

function isOutage(error: Error): boolean {
  return error instanceof ConnectionError || error instanceof ApiError
}

async function follow(
  session: Session,
  jobs: LiveJob[],
  options: LogsOptions,
  printer: LogPrinter,
): Promise<Assessment[]> {
  const {choice, window} = options
  const {reporter} = session
  const observer = new Observer(await session.cluster(), 'live', jobs.length)
  const refused = new AbortController()
  const signal = AbortSignal.any([session.signal, session.outputClosed, refused.signal])
  const consumer: LogConsumer = {
    lines: (source, lines) => printer.lines(source, lines),
    gap: (source, reason, error) =>
      hasStatus(error, 401, 403) ? refused.abort(error) : reportGap(session, source, reason),
  }
  const followOne = async ({kind, job}: LiveJob): Promise<Assessment> => {
    const tracker = track(session, observer, {kind, job}, 'brief')
    const streams = new LogStreams(observer, choice, window, consumer)
    const changes = new Changes(signal)
    observer.subscribe(() => changes.notify())
    signal.addEventListener('abort', () => void streams.stop())
    let said: string | undefined
    for (let assessment = await tracker.settle(); ; assessment = await tracker.settle()) {
      const isOver = assessment.verdict !== undefined || assessment.situation.snapshot.gone !== undefined
      if (isOver) await tracker.catchUp(assessment)
      const {situation, report} = isOver ? tracker.assess() : assessment
      const wasSaved = said === undefined && (await recall(session, assessment, options, printer, jobs.length))
      if (said === undefined && !wasSaved) check(assessment, choice)
      const sources = logSources(situation, choice)
      printer.expect(sources, jobs.length)
      if (isOver && said === undefined && sources.length === 0 && !wasSaved)
        reporter.say(whyNothing(assessment, choice), report.name)
      streams.update(situation)
      if (isOver) {
        await streams.drain()
        signal.throwIfAborted()
        reporter.say(`${phaseWithTime(assessment)}: ${report.summary}`, report.name)
        return assessment
      }
      const isHeld = report.phase === 'Suspended' || report.phase === 'Queued'
      const isWaiting = !situation.ranks.some(isUp) && (isHeld || !report.startedAt)
      const news = observer.outage
        ? 'connection lost, reconnecting'
        : isWaiting
          ? `waiting for containers to start (${report.phase}: ${report.summary})`
          : ''
      if (news && news !== said) reporter.say(news, report.name)
      said = news
      await changes.next(5000)
    }
  }
  setMaxListeners(0, signal)
  return Promise.all(jobs.map(followOne)).finally(() => observer.stop())
}

function check({situation}: Assessment, choice: LogChoice): void {
  if (sourceState(situation.snapshot, POD) === 'forbidden') throw mayNotSeePods(situation.snapshot.job)
  checkChoice(choice, situation)
}

export function reportGap({ledger}: Session, {job, label}: LogSource, reason: string): void {
  ledger.add(
    finding('cluster-error', `Lines of ${label} of ${job} may be missing: ${oneLine(reason)}`, {severity: 'warning'}),
  )
}

function whyNothing(assessment: Assessment, {failed, runs}: LogChoice): string {
  const {report, situation, verdict} = assessment
  if (situation.ranks.length === 0 && verdict !== undefined)
    return 'no logs: its pods have been removed. A wait keeps their ends in the history, and with --artifacts all of them.'
  if (failed) return 'no logs: no container has failed.'
  if (runs === 'previous') return 'no logs: no container has been restarted.'
  if (verdict !== undefined) return 'no logs: no such container is left, or none ever started.'
  return `no logs yet: ${report.phase}, ${report.summary}. With -f, trainctl waits for them.`
}
