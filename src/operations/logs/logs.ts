import {setMaxListeners} from 'node:events'
import {mapInParallel} from '../../base/parallel'
import {listOf, oneLine} from '../../base/phrases'
import {usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {logsLeftOut} from '../../diagnose/absent-ranks'
import {type Assessment, assess} from '../../diagnose/assess'
import {checkChoice, type LogChoice, type LogSource, logSources} from '../../diagnose/log-sources'
import {isUp} from '../../diagnose/ranks'
import {POD} from '../../kube/api/resources'
import {ApiError, ConnectionError, hasStatus} from '../../kube/client/errors'
import {Changes} from '../../observe/changes'
import {Observer} from '../../observe/observer'
import {type SavedEnding, withRemovedPods} from '../../snapshot/saved-ending'
import {sourceState} from '../../snapshot/snapshot'
import type {Targets} from '../find/find-jobs'
import {recallRuns} from '../find/kept-runs'
import {assessAbsent, findKnownJobs, type KnownJob} from '../find/recorded-jobs'
import {assessmentOf, findRun, knownRun, resultOfLook} from '../find/runs'
import {mayNotSeePods} from '../session/command-errors'
import {recall} from '../session/recall'
import {phaseWithTime} from '../session/result-lines'
import {done, type JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {assessAgain, inspectJobs, track} from '../session/tracking'
import {followAttempts, noteRecord} from './attempts'
import {mergedLogs, type SourcedLine} from './log-merge'
import {type LogConsumer, LogStreams, type LogWindow} from './log-streams'
import {type SavedLogs, savedLogs} from './saved-logs'

/** With no verdict to go by, following ends once every pod has ended and no next one has come for this long. */
const IDLE_MS = 30_000

interface LogsOptions {
  choice: LogChoice
  window: LogWindow
  follow: boolean
}

/** Where log lines go. Each call resolves when the reader is ready for more. */
export interface LogPrinter extends Pick<LogConsumer, 'lines'> {
  expect(sources: LogSource[], jobCount: number): void
  merged(lines: SourcedLine[]): Promise<void>
}

export interface LogsRequest extends LogsOptions {
  targets: Targets | string
}

/** `targets` are jobs, or the ID of a run. */
export async function showLogs(
  session: Session,
  {targets, ...options}: LogsRequest,
  printer: LogPrinter,
): Promise<JobsResult> {
  if (options.follow && options.choice.runs === 'previous')
    throw usageError('A previous run has ended, so there is nothing to follow.', 'Leave out -f or --previous.')
  try {
    const assessments =
      typeof targets === 'string'
        ? await readRun(session, targets, options, printer)
        : await (options.follow ? follow : readOnce)(
            session,
            await findKnownJobs(session, targets, 'show'),
            options,
            printer,
          )
    return done(assessments.map((each) => resultOfLook(session, each)))
  } catch (error) {
    // `| head` has had all that it wants.
    if (!session.outputClosed.aborted) throw error
    return done()
  }
}

async function readRun(
  session: Session,
  id: string,
  {choice, window}: LogsOptions,
  printer: LogPrinter,
): Promise<Assessment[]> {
  const assessment = assessmentOf(await findRun(session, id))
  checkChoice(choice, assessment.situation)
  const saved = savedLogs(assessment, choice, window, false)
  if (saved.sources.length === 0) session.say('no logs: the history has none of these.', assessment.report.name)
  await printSaved(session, saved, printer, 1)
  return [assessment]
}

/** Prints what is kept of a job's removed pods. Returns whether there was any. */
async function printRecalled(
  session: Session,
  live: Assessment,
  {choice, window}: LogsOptions,
  printer: LogPrinter,
  jobCount: number,
): Promise<boolean> {
  const {snapshot, kind, now} = live.situation
  const {uid} = live.report
  // A supervisor keeps the tails of an attempt as it runs, and may not have lived to see its end.
  const kept = snapshot.supervision && knownRun(session, uid)?.evidence.snapshot
  const ofHistory = (): SavedEnding | undefined =>
    live.verdict === undefined ? undefined : recall(session, uid, 'any')
  const savedEnding = kept ? {snapshot: kept, hasFailed: true} : ofHistory()
  const recalled = savedEnding && withRemovedPods(snapshot, savedEnding)
  if (!recalled?.isRecalled) return false
  const saved = savedLogs(assess(recalled, kind, now), choice, window, true)
  await printSaved(session, saved, printer, jobCount, kept ? "the supervisor's record" : undefined)
  return saved.sources.length > 0
}

/** Judges a job with its record, and reads the runs that its supervisor has kept. */
async function withRecord(session: Session, {supervision}: KnownJob, live: Assessment): Promise<Assessment> {
  if (!supervision) return live
  await recallRuns(session, supervision)
  return assessAgain(session, live, {supervision})
}

async function printSaved(
  session: Session,
  {sources, lines}: SavedLogs,
  printer: LogPrinter,
  jobCount: number,
  from = 'the history',
): Promise<void> {
  const [first] = sources
  if (!first) return
  session.say(
    `from ${from}, which keeps only their ends: the logs of ${listOf(sources.map(({label}) => label))}`,
    first.job,
  )
  printer.expect(sources, jobCount)
  await printer.merged(lines)
}

async function readOnce(
  session: Session,
  jobs: KnownJob[],
  options: LogsOptions,
  printer: LogPrinter,
): Promise<Assessment[]> {
  const {choice, window} = options
  const cluster = await session.cluster()
  const live = jobs.filter(({isAbsent}) => !isAbsent)
  const looks = await inspectJobs(session, live, 'family')
  const assessments = await mapInParallel(jobs, (job) => {
    const look = looks[live.indexOf(job)]
    return look ? withRecord(session, job, look) : assessAbsent(session, job)
  })
  const sources: LogSource[] = []
  for (const assessment of assessments) {
    await noteRecord(session, assessment)
    const wasSaved = await printRecalled(session, assessment, options, printer, jobs.length)
    if (!wasSaved) check(assessment, choice)
    const found = assessment.situation.snapshot.gone ? [] : logSources(assessment.situation, choice)
    if (!wasSaved) sayWhatIsMissing(session, assessment, choice, found)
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
  jobs: KnownJob[],
  options: LogsOptions,
  printer: LogPrinter,
): Promise<Assessment[]> {
  const {choice} = options
  const observer = new Observer(await session.cluster(), 'live', jobs.length)
  const refused = new AbortController()
  const signal = AbortSignal.any([session.signal, session.outputClosed, refused.signal])
  const consumer: LogConsumer = {
    lines: (source, lines) => printer.lines(source, lines),
    gap: (source, reason, error) =>
      hasStatus(error, 401, 403) ? refused.abort(error) : reportGap(session, source, reason),
  }
  /** Prints what comes before an attempt's own logs. Returns whether that had kept lines. */
  const introduce = async (assessment: Assessment, isFirst: boolean): Promise<boolean> => {
    if (isFirst) await noteRecord(session, assessment)
    return printRecalled(session, assessment, options, printer, jobs.length)
  }
  const followOne = async (known: KnownJob, isFirst: boolean): Promise<Assessment> => {
    if (known.isAbsent) {
      const assessment = await assessAbsent(session, known)
      await introduce(assessment, isFirst)
      return assessment
    }
    const tracker = track(session, observer, known, 'brief')
    // An attempt that is made later is read whole.
    const streams = new LogStreams(observer, choice, isFirst ? options.window : {}, consumer)
    const changes = new Changes(signal)
    const unsubscribe = observer.subscribe(() => changes.notify())
    signal.addEventListener('abort', () => void streams.stop())
    let said: string | undefined
    let busyAt = Number.NEGATIVE_INFINITY
    for (let assessment = await tracker.settle(); ; assessment = await tracker.settle()) {
      if (assessment.report.phase !== 'Idle' || assessment.report.pods.length === 0) busyAt = performance.now()
      const isOver =
        assessment.verdict !== undefined ||
        assessment.situation.snapshot.gone !== undefined ||
        performance.now() - busyAt > IDLE_MS
      if (isOver) await tracker.catchUp(assessment)
      const {situation, report} = isOver ? tracker.assess() : assessment
      const sources = logSources(situation, choice)
      if (said === undefined && !(await introduce(await withRecord(session, known, assessment), isFirst))) {
        check(assessment, choice)
        // Of a job that is still starting, the rest are on their way.
        if (isOver || (sources.length > 0 && report.startedAt)) sayWhatIsMissing(session, assessment, choice, sources)
      }
      printer.expect(sources, jobs.length)
      streams.update(situation)
      if (isOver) {
        await streams.drain()
        signal.throwIfAborted()
        unsubscribe()
        tracker.stop()
        return assessment
      }
      const isHeld = report.phase === 'Suspended' || report.phase === 'Queued'
      const isWaiting = !situation.ranks.some(isUp) && (isHeld || !report.startedAt)
      const waiting = isWaiting ? `waiting for containers to start (${report.phase}: ${report.summary})` : ''
      const news = observer.outage ? 'connection lost, reconnecting' : waiting
      if (news && news !== said) session.say(news, report.name)
      said = news
      await changes.next(5000)
    }
  }
  const followJob = async (job: KnownJob): Promise<Assessment> => {
    const last = await followAttempts(session, job, followOne, signal)
    session.say(`${phaseWithTime(last)}: ${last.report.summary}`, last.report.name)
    return last
  }
  setMaxListeners(0, signal)
  return Promise.all(jobs.map(followJob)).finally(() => observer.stop())
}

function sayWhatIsMissing(session: Session, assessment: Assessment, choice: LogChoice, sources: LogSource[]): void {
  const {situation, report} = assessment
  const leftOut = sources.length > 0 && logsLeftOut(situation, choice, sources)
  if (sources.length === 0) session.say(whyNothing(assessment, choice), report.name)
  else if (leftOut) session.say(`not every log is here: ${leftOut}`, report.name)
}

function check({situation}: Assessment, choice: LogChoice): void {
  if (sourceState(situation.snapshot, POD) === 'forbidden') throw mayNotSeePods(situation.snapshot.job)
  checkChoice(choice, situation)
}

export function reportGap(session: Session, {job, label}: LogSource, reason: string): void {
  session.tell(
    finding('cluster-error', `Lines of ${label} of ${job} may be missing: ${oneLine(reason)}`, {severity: 'warning'}),
  )
}

function whyNothing(assessment: Assessment, choice: LogChoice): string {
  const {failed, runs} = choice
  const {report, situation, verdict} = assessment
  const {supervision, gone} = situation.snapshot
  if (supervision && !report.attempts && verdict !== undefined) return 'no logs: the job was never made.'
  if (supervision && gone) return 'no logs: the job has been removed, and its supervisor has kept none of these.'
  if (situation.ranks.length === 0 && verdict !== undefined)
    return 'no logs: its pods have been removed. A wait keeps their ends in the history, and with --artifacts all of them.'
  const leftOut = logsLeftOut(situation, choice, [])
  if (failed && leftOut) return `no logs: no container that is left has failed, and ${leftOut}`
  if (failed) return 'no logs: no container has failed.'
  if (runs === 'previous') return 'no logs: no container has been restarted.'
  if (verdict !== undefined && leftOut) return `no logs: ${leftOut}`
  if (verdict !== undefined) return 'no logs: no such container is left, or none ever started.'
  return `no logs yet: ${report.phase}, ${report.summary}. With -f, trainctl waits for them.`
}
