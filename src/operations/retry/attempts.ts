import {pause} from '../../base/cancellation'
import {formatDuration} from '../../base/duration'
import {Turns} from '../../base/turns'
import {EXIT} from '../../contract/exit-codes'
import type {Assessment} from '../../diagnose/assess'
import {isMadeFrom, type JobDraft} from '../../draft/draft'
import type {Clocks} from '../../goal/goal'
import {uidOf} from '../../kube/api/metadata'
import type {LiveJob} from '../../observe/inspect'
import type {Observer} from '../../observe/observer'
import {NO_RETRIES, type RetryState} from '../../supervision/record'
import type {TerminationOptions} from '../delete/wait-terminated'
import type {KnownJob} from '../find/recorded-jobs'
import {type Launched, type LaunchGates, launch} from '../launch/launch'
import type {LaunchPlan, PlanOptions} from '../launch/plan/plan'
import {attemptLabel} from '../session/result-lines'
import type {Session} from '../session/session'
import {liveJobOf} from '../session/tracking'
import {TurnWait} from '../wait/turn-wait'
import {type Member, WaitGroup, type WaitOptions} from '../wait/wait'
import type {Waited} from '../wait/waited'
import {backOffMs, mostAttempts, type RetryPolicy, reasonToGoAgain} from './next-attempt'
import {planRestart, unlessDeleted} from './restart'
import {spend} from './spend'

/** Keeps the retries of a lone job where they outlast this process. Each step is written before it is taken. */
export interface Journal {
  /** The retries go on from these. */
  readonly first: JobDraft
  readonly state: RetryState
  readonly clocks: Clocks | undefined
  noteSpent(state: RetryState, assessment: Assessment): Promise<void>
  gatesFor(plan: LaunchPlan): LaunchGates
  noteFollowed(state: RetryState, job: LiveJob): Promise<void>
}

export type RetryOptions = PlanOptions & TerminationOptions & RetryPolicy & {journal?: Journal}

/** `launches` made the later attempts. The last of them may have failed half way. */
interface Retried {
  launches: Launched[]
  error?: unknown
}

/** A job that is made only when fewer than `maxParallel` are unfinished. */
export interface LaterJob {
  job: KnownJob
  make(observer: Observer): Promise<Launched>
}

/** Waits for the jobs of a launch, and creates each again for as long as its outcome calls for that. */
export async function waitWithAttempts(
  session: Session,
  observer: Observer,
  {jobs, sent}: Pick<Launched, 'jobs' | 'sent'>,
  options: RetryOptions & {wait: WaitOptions; maxParallel?: number; later?: LaterJob[]},
): Promise<Waited & {launches: Launched[]}> {
  const {journal, wait, maxParallel = 1, later = []} = options
  const resumed = journal && {spent: journal.state.spent, clocks: journal.clocks}
  const all = [...jobs, ...later.map(({job}) => job)]
  const group = new WaitGroup(session, observer, all, {...wait, mostAttempts: mostAttempts(options), resumed})
  const turns = new Turns(maxParallel)
  const loops = group.members.map((member, place) => {
    const held = later[place - jobs.length]
    return held
      ? turns.take(0, () => makeAndRetry(session, group, member, held, options))
      : turns.take(Number.POSITIVE_INFINITY, () =>
          retry(session, group, member, journal?.first ?? draftOf(member.job, sent), options),
        )
  })
  const waited = await group.run(loops)
  return {...waited, launches: (await Promise.all(loops)).flatMap(({launches}) => launches)}
}

/** A job that cannot be made has its own exit code, and stops no other. */
async function makeAndRetry(
  session: Session,
  group: WaitGroup,
  member: Member,
  later: LaterJob,
  options: RetryOptions,
): Promise<Retried> {
  // The last job's end must count first, or --fail-fast would let one more begin.
  await group.settled()
  if (group.ended.aborted) return {launches: []}
  const observer = group.observerForNextAttempt()
  const launched = await later.make(observer)
  const {
    jobs: [job],
    error,
    sent,
  } = launched
  if (!job || error) {
    const turn = member.wait instanceof TurnWait ? member.wait : undefined
    if (turn) turn.launched = launched.results[0]
    if (turn && !session.signal.aborted) {
      for (const each of error?.findings ?? []) session.tell(each)
      turn.fail({exitCode: error?.exitCode ?? EXIT.conflict, note: 'it could not be made'})
    }
    return {launches: [launched]}
  }
  group.waitFor(member, job, [], observer)
  const {launches, ...rest} = await retry(session, group, member, draftOf(job, sent), options)
  return {...rest, launches: [launched, ...launches]}
}

/** A job with no draft was made by someone else, and is left alone. */
export function draftOf({job}: LiveJob, sent: JobDraft[]): JobDraft | undefined {
  return sent.find((draft) => isMadeFrom(job, draft))
}

async function retry(
  session: Session,
  group: WaitGroup,
  member: Member,
  first: JobDraft | undefined,
  options: RetryOptions,
): Promise<Retried> {
  const {journal} = options
  const launches: Launched[] = []
  try {
    for (let state = journal?.state ?? NO_RETRIES, draft = first; ; ) {
      const outcome = await member.wait.outcome
      const reason = outcome && reasonToGoAgain(outcome, state.reasons, options)
      if (!draft || !outcome || !reason) return {launches}

      const {assessment} = outcome
      const {name, uid} = assessment.report
      const next = await spend(session, state, outcome, reason)
      await announceRetry(session, next, assessment, options)
      await pause(backOffMs(next.reasons), group.ended).catch(() => undefined)
      if (group.ended.aborted) return {launches}

      const plan = await planRestart(session, draft, next, options)
      if (plan === 'stop') return {launches}
      const observer = group.observerForNextAttempt()
      const gates = unlessDeleted(session, draft, next, journal?.gatesFor(plan))
      const how = {willWait: true, isRetry: true, due: member.wait.grounds, gates}
      const launched = await launch(session, observer, plan, {...options, ...how})
      // Only the newest attempt is left to report or to clean up.
      if (launched.sent.length + launched.results.length > 0) launches.push(launched)
      if (launched.jobs.length > 0) launches.splice(0, launches.length - 1)
      if (launched.error) {
        // The result is that of the last wait, so only this tells what became of the new attempt.
        const label = attemptLabel(next.reasons.length + 1, mostAttempts(options))
        for (const {line} of launched.results) session.say(`${label}: ${line}`)
        return {launches, error: launched.error}
      }
      if (launched.whyKept) session.say(`not recreated, since ${launched.whyKept}; the wait goes on`, name)

      const [job = liveJobOf(assessment)] = launched.jobs
      // A job that is kept has spent no attempt.
      if (uidOf(job.job) !== uid) {
        state = {...next, due: undefined}
        if (!draftOf(job, launched.sent)) draft = undefined
      }
      group.waitFor(member, job, state.spent, observer)
      await journal?.noteFollowed(state, job)
    }
  } catch (error) {
    return {launches, error}
  }
}

/** The spent attempt is saved first, since its delete takes the evidence away. */
async function announceRetry(
  session: Session,
  next: RetryState,
  assessment: Assessment,
  options: RetryOptions,
): Promise<void> {
  const {summary, failure, name} = assessment.report
  const [attempt, most] = [next.reasons.length, mostAttempts(options)]
  session.emit({type: 'seen', assessment, attempt})
  await session.history.saved()
  await options.journal?.noteSpent(next, assessment)
  const afterStart = failure ? `failed (${failure}: ${summary})` : `stalled (${summary})`
  const what = next.reasons.at(-1) === 'start' ? `did not start in time (${summary})` : afterStart
  const delayMs = backOffMs(next.reasons)
  const when = delayMs > 0 ? ` in ${formatDuration(delayMs)}` : ''
  session.say(`${attemptLabel(attempt, most)} ${what}; recreating${when} for ${attemptLabel(attempt + 1, most)}`, name)
  session.emit({type: 'retrying', assessment, attempt, mostAttempts: most})
}
