import {formatTime} from '../../base/time'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import type {Finding} from '../../contract/findings'
import {attemptReport} from '../../diagnose/attempt-report'
import {isTerminating, uidOf} from '../../kube/api/metadata'
import {unlessForbidden} from '../../kube/client/errors'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import {attemptNumber, type RecordedEnding} from '../../supervision/record'
import {recordedAttempt, recordedFindings} from '../../supervision/recorded'
import {ownKeptOf, releaseKept, removeKept} from '../delete/kept-objects'
import {recallRuns} from '../find/kept-runs'
import {namesakeOf} from '../find/served-kinds'
import type {Orders} from '../hand-over/orders'
import {tellOfEnding, unmadeEnding} from '../hand-over/unmade'
import {type RetryOptions, waitWithAttempts} from '../retry/attempts'
import {unspent} from '../retry/spend'
import {asCommandError} from '../session/command-errors'
import type {OperationEvent} from '../session/events'
import type {Session} from '../session/session'
import {cleanUp, isCleanedUp} from '../submit/cleanup'
import type {WaitOptions} from '../wait/wait'
import {resultOfWait, type Waited} from '../wait/waited'
import {type Post, RecordJournal} from './journal'
import {resume} from './resume'

const CLEANUP_MS = 3_600_000

interface ShiftOptions extends Pick<WaitOptions, 'waitLogs' | 'shared'> {
  orders: Orders
}

/** One process's time in charge of a job: from wherever the record stands to the job's end. */
export class Shift {
  private readonly journal: RecordJournal
  private readonly warnings: Finding[] = []
  /** The end is told only once it is in the record, since a wait that fails is begun again. */
  private ended: OperationEvent | undefined

  constructor(
    private readonly post: Post,
    private readonly work: Session,
    private readonly options: ShiftOptions,
  ) {
    this.journal = new RecordJournal(post)
    post.session.listen((event) => {
      if (event.type === 'finding' && event.finding.severity !== 'info') this.warnings.push(event.finding)
      if (event.type === 'progress' && event.jobs[0]) this.journal.noteClocks(event.jobs[0])
    })
    work.listen((event) => {
      if (event.type === 'wait-ended') this.ended = event
      else post.session.emit(event)
    })
  }

  async run(observer: Observer, sighted: LiveJob | undefined): Promise<void> {
    const {session, cluster, writer, runs, first} = this.post
    const {conduct} = this.options.orders
    await Promise.all([session, this.work].map((each) => recallRuns(each, writer.supervision)))
    const {ending: earlier} = writer.record
    if (await this.mustSeeLimitAgain()) await writer.write({ending: undefined})
    let waited: Waited = {exitCode: earlier?.exitCode ?? EXIT.done, errors: [], jobs: []}
    if (!writer.record.ending) {
      waited = await this.wait(observer, sighted)
      await runs.saved()
      writer.lost.throwIfAborted()
      if (waited.exitCode >= EXIT.cluster) throw new CommandError(waited.exitCode, waited.errors)
      await writer.write({ending: await this.endingOf(waited), retry: unspent(writer.record.retry)})
    }
    const {record} = writer
    if (this.ended) session.emit(this.ended)
    else await tellOfEnding(session, writer.supervision)
    const own = ownKeptOf(record)
    await releaseKept(cluster, own, 'stays')
    // A retry that failed half way leaves the job's objects for the week, since nothing else has them.
    if (record.stage === 'following' || !record.uid) await removeKept(cluster, own).catch(unlessForbidden)
    const last = record.uid ? [{...first, madeAs: record.uid}] : []
    await cleanUp(session, last, waited, {
      policy: conduct.cleanup,
      keepsClaims: !conduct.deleteVolumes && !conduct.yes,
      patienceMs: CLEANUP_MS,
    })
    const late = await this.post.beforeEnded({...waited, jobs: waited.jobs.map(resultOfWait)})
    await runs.saved()
    const {ending} = record
    const findings = recordedFindings([...(ending?.findings ?? []), ...this.warnings, ...late], session.secrets.masker)
    await writer.write({stage: 'ended', ending: ending && {...ending, findings}})
  }

  /** A limit is no grounds for a cleanup until this process has seen it pass too. With nothing left to delete, it stands. */
  private async mustSeeLimitAgain(): Promise<boolean> {
    const {cluster, writer, first} = this.post
    const {ending, stage, uid} = writer.record
    const isLimit = ending?.exitCode === EXIT.timeout || ending?.exitCode === EXIT.stuck
    if (!isLimit || stage !== 'following' || this.options.orders.conduct.cleanup === 'never') return false
    const job = await namesakeOf(cluster, first.object)
    return job !== undefined && uidOf(job) === uid && !isTerminating(job)
  }

  private async wait(observer: Observer, sighted: LiveJob | undefined): Promise<Waited> {
    const {post, work, journal} = this
    const options = optionsOf(this.options, journal)
    try {
      const job = await resume(work, {post, journal, observer, options, sighted})
      if (job === 'stop') return {exitCode: journal.state.due?.exitCode ?? EXIT.jobFailed, errors: [], jobs: []}
      return await waitWithAttempts(work, observer, {jobs: [job], sent: []}, options)
    } catch (error) {
      const {exitCode, findings} = asCommandError(error)
      return {exitCode, errors: findings, jobs: []}
    }
  }

  private async endingOf({exitCode, errors, jobs: [waited]}: Waited): Promise<RecordedEnding> {
    const {session, cluster, writer, first} = this.post
    const {record} = writer
    if (!record.uid) return unmadeEnding(session, new CommandError(exitCode, errors))
    const {masker} = session.secrets
    const {assessment} = waited ?? {}
    if (assessment) await session.secrets.readFor(cluster, assessment.situation)
    const isSpent = record.retry.due !== undefined || !assessment
    const last = isSpent ? record.retry.spent.at(-1) : attemptReport(assessment, attemptNumber(record))
    const isLost = record.stage === 'replacing' || record.stage === 'creating'
    const {expires} = first.kind.status({job: first.object, parts: [], pods: []})
    const isCleaned = isCleanedUp(this.options.orders.conduct.cleanup, exitCode)
    return {
      at: formatTime(cluster.now()),
      exitCode,
      note: waited?.note,
      findings: recordedFindings(errors, masker),
      last: last && recordedAttempt(last, masker),
      isMeantToGo: exitCode !== EXIT.notFound && (expires || isCleaned || isLost),
    }
  }
}

/** The command has run trainctl's own checks, and the job's objects outlast each attempt, so none is carried over. */
function optionsOf(
  {orders, waitLogs, shared}: ShiftOptions,
  journal: RecordJournal,
): RetryOptions & {wait: WaitOptions} {
  const {conduct, goal, progressPattern} = orders
  const wait = {
    goal: {...goal, stuckAfterMs: goal.stuckAfterMs ?? Number.POSITIVE_INFINITY},
    progressPattern: progressPattern === undefined ? undefined : new RegExp(progressPattern),
    failFast: false,
    cleansUp: conduct.cleanup === 'always',
    waitLogs,
    shared,
  }
  return {...conduct, ifExists: 'fail', strict: false, preflight: false, carryOver: false, wait, journal}
}
