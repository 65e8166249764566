import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import type {Assessment} from '../../diagnose/assess'
import {isOfSubmission} from '../../draft/identity'
import {isTerminating, uidOf} from '../../kube/api/metadata'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import {attemptNumber, type JobRecord, type RetryState} from '../../supervision/record'
import {namesakeOf} from '../find/served-kinds'
import {launch} from '../launch/launch'
import type {RetryOptions} from '../retry/attempts'
import {planAttempt, planRestart, unlessDeleted} from '../retry/restart'
import {unspent} from '../retry/spend'
import type {Session} from '../session/session'
import {inspectJobs} from '../session/tracking'
import type {WaitGrounds} from '../wait/judge-again'
import type {Post, RecordJournal} from './journal'
import {goneAttempt, unseenAttempt} from './unseen-attempt'

interface Resuming {
  post: Post
  journal: RecordJournal
  observer: Observer
  options: RetryOptions
  /** The first attempt, where the command has made it. It may have gone since. */
  sighted?: LiveJob
}

/**
 * Takes up the work where the record has it, and returns the attempt to wait for. `stop`: someone has stepped in, and
 * the spent attempt is the last.
 */
export async function resume(session: Session, resuming: Resuming): Promise<LiveJob | 'stop'> {
  const {post, journal, sighted} = resuming
  const {kind, object} = post.first
  // Another process may have got further since the job was sighted.
  if (sighted && journal.record.stage === 'launching') return follow(resuming, sighted, journal.state)
  if (journal.record.stage === 'waiting') await post.awaitPrerequisites()

  const {record, state} = journal
  const look = async (): Promise<{old?: LiveJob; next?: LiveJob; isFree: boolean}> => {
    const cluster = await session.cluster()
    const live = await namesakeOf(cluster, object)
    if (!live) return {isFree: true}
    if (uidOf(live) === record.uid) return {old: {kind, job: live}, isFree: false}
    return {next: isOfSubmission(live, object, attemptNumber(record)) ? {kind, job: live} : undefined, isFree: false}
  }
  const {old, next, isFree} = await look()
  if (record.stage === 'following') return follow(resuming, old ?? goneAttempt(post.first, record.uid), state)
  // A create may have landed just before the last supervisor died.
  const mayBeMade = record.stage === 'creating' && isFree
  const made = mayBeMade ? await unseenAttempt(await session.cluster(), post.first, post.writer.supervision) : next
  if (made) return follow(resuming, made, {...state, due: undefined})
  return makeNext(session, resuming, old).catch(async (error: unknown) => {
    // The create of an earlier process may land at any time, and then looks like a rival's.
    const late = error instanceof CommandError && error.exitCode === EXIT.conflict && (await look()).next
    if (!late) throw error
    return follow(resuming, late, {...state, due: undefined})
  })
}

async function follow({journal}: Resuming, live: LiveJob, state: RetryState): Promise<LiveJob> {
  await journal.noteFollowed(state, live)
  return live
}

/** Makes the attempt that is due, or goes back to the `old` one if the grounds for replacing it no longer hold. */
async function makeNext(session: Session, resuming: Resuming, old: LiveJob | undefined): Promise<LiveJob | 'stop'> {
  const {post, journal, observer, options} = resuming
  const {first} = post
  const {record, state} = journal
  const untouched = old && !isTerminating(old.job) ? old : undefined
  const [look] = untouched ? await inspectJobs(session, [untouched], 'full') : []
  const due = look && standingGrounds(record, look)
  if (untouched && !due) return follow(resuming, untouched, unspent(state))
  const isDeleteSent = record.stage !== 'pausing'
  const plan =
    untouched || !isDeleteSent
      ? await planRestart(session, first, state, options, isDeleteSent)
      : await planAttempt(session, first, state, options)
  if (plan === 'stop') return plan
  const gates = isDeleteSent ? journal.gatesFor(plan) : unlessDeleted(session, first, state, journal.gatesFor(plan))
  const {
    error,
    jobs: [made],
  } = await launch(session, observer, plan, {...options, willWait: true, isRetry: true, due, gates})
  if (error) throw error
  return made
    ? follow(resuming, {kind: first.kind, job: made.job}, {...state, due: undefined})
    : follow(resuming, old as LiveJob, unspent(state))
}

/**
 * A failure stands. A stall or a late start has to be seen again, unless nothing has started and the delete may be on its
 * way: the wait would take that for a person's, and the job would be lost.
 */
function standingGrounds({stage, retry}: JobRecord, assessment: Assessment): WaitGrounds | undefined {
  if (assessment.verdict === EXIT.jobFailed) return {assessment}
  const {phase, startedAt} = assessment.report
  const isAsItWas = retry.reasons.at(-1) === 'start' && phase === retry.spent.at(-1)?.phase && !startedAt
  if (stage !== 'replacing' || !isAsItWas) return undefined
  return {assessment, ending: {exitCode: retry.due?.exitCode ?? EXIT.timeout, missedStart: true}}
}
