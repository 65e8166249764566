import {EXIT} from '../../contract/exit-codes'
import type {RetryPolicy} from '../../lifecycle/next-attempt'
import type {LiveJob} from '../../observe/inspect'
import {Observer} from '../../observe/observer'
import {numbered} from '../../submission/attempt-number'
import {type Draft, type JobDraft, requireJob} from '../../submission/draft'
import {submissionIdOf} from '../../submission/identity'
import {overridden} from '../../submission/overridden'
import type {Overrides} from '../../submission/overrides'
import {formatChange} from '../../submission/spec-changes'
import {count, listOf} from '../../text/phrases'
import {confirmStopping} from '../find/confirmation'
import type {TerminationOptions} from '../remove/wait-terminated'
import {asCommandError, withAdvice} from '../session/command-errors'
import {announce, jobKey, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {liveJobOf} from '../session/tracking'
import type {WaitOptions} from '../wait/wait'
import type {Attempts} from './attempts'
import {waitWithAttempts} from './attempts'
import {type Cleanup, cleanUp} from './cleanup'
import {reportDryRun} from './dry-run'
import {awaitFirstReaction} from './first-reaction'
import {Launch} from './launch'
import {recordingOrigins} from './origins'
import {type JobPlan, type LaunchPlan, type PlanOptions, planLaunch} from './plan/plan'
import {Predecessors} from './plan/predecessors'
import {planRestart, refuseClaimLoss} from './plan/restart'

export interface SubmitOptions extends Omit<PlanOptions, 'retries'>, TerminationOptions, RetryPolicy {
  dryRun: boolean
  /** Asks no questions. */
  yes: boolean
  /** Absent where the command ends once the jobs exist. */
  wait?: WaitOptions
  cleanup: Cleanup
  /** Overrides that the draft already has, for the history. */
  applied?: Overrides
}

/** The whole of `submit`, and of `recreate` once it has its manifests. Returns the exit code. */
export async function submit(
  session: Session,
  draft: Draft,
  options: SubmitOptions,
  predecessors = new Predecessors(session),
): Promise<number> {
  requireJob(draft)
  const origin = {files: options.files, overrides: options.overrides ?? options.applied}
  const onCreated = options.dryRun ? () => undefined : recordingOrigins(session, draft, origin)
  const first = (job: JobDraft): JobDraft => ({...job, object: numbered(job.object, job.kind, 1)})
  const asked = options.retries > 0 ? {...draft, jobs: draft.jobs.map(first)} : draft
  const plan = await validate(session, predecessors, asked, options).catch((error: unknown) => {
    throw error === session.signal.reason ? withAdvice(error, 'Nothing was created or deleted.') : error
  })
  if (options.retries > 0) refuseClaimLoss(plan)
  if (options.dryRun) return reportDryRun(session, plan)
  const replaced = plan.jobs.flatMap(({action, existing}) => (action === 'replace' && existing) || [])
  if (!options.yes) await confirmStopping(session, 'recreate', replaced)

  const observer = new Observer(await session.cluster(), 'live', draft.jobs.length)
  const created = new Map<string, JobDraft>()
  const onCreating = ({draft: each}: JobPlan): void => void created.set(jobKey(each.object), each)
  const launch = (each: LaunchPlan): Promise<LiveJob[]> =>
    new Launch(session, observer, each, {...options, willWait: Boolean(options.wait), onCreating, onCreated}).run()
  const draftOf = ({job}: LiveJob): JobDraft | undefined =>
    [...created.values()].find(({object}) => submissionIdOf(object) === submissionIdOf(job))
  const restart: Attempts['restart'] = async (outcome, reason, attempt) => {
    const live = liveJobOf(outcome.assessment)
    const last = draftOf(live)
    const again = last ? await planRestart(session, {last, outcome, reason, attempt}, options) : 'stop'
    if (again === 'stop') return undefined
    return again === 'keep-waiting' ? live : (await launch(again))[0]
  }
  const attempts: Attempts = {policy: options, isOwn: (job) => draftOf(job) !== undefined, restart}

  let exitCode: number = EXIT.done
  try {
    const jobs = await launch(plan)
    if (!options.wait) exitCode = await awaitFirstReaction(session, observer, jobs.filter(draftOf))
    else {
      exitCode = await waitWithAttempts(
        session,
        observer,
        jobs,
        {...options.wait, cleansUp: options.cleanup === 'always'},
        attempts,
      )
    }
    return exitCode
  } catch (error) {
    exitCode = asCommandError(error).exitCode
    throw error
  } finally {
    observer.stop()
    await cleanUp(session, options.cleanup, [...created.values()], exitCode)
  }
}

async function validate(
  session: Session,
  predecessors: Predecessors,
  draft: Draft,
  options: PlanOptions,
): Promise<LaunchPlan> {
  const {jobs, companions} = draft
  const named = options.overrides ? overridden(draft, options.overrides) : draft
  await announce(
    session,
    named.jobs.map(({object}) => object),
  )
  const subject = jobs[0] && jobs.length === 1 ? referenceTo(jobs[0].object) : count(jobs.length, 'job')
  const files = [...new Set([...jobs, ...companions].flatMap(({locate}) => locate().file ?? []))]
  const what =
    files.length > 2
      ? count(files.length, 'file')
      : listOf(files) || (jobs[0]?.original ? `a copy of ${subject}` : subject)
  return session.reporter.step({doing: `Validating ${what}`, done: `Validated ${what}`}, async (step) => {
    const plan = await planLaunch(session, predecessors, draft, options)
    const [only] = plan.jobs
    if (plan.jobs.length === 1 && only?.changes) step.note(summariseChanges(only.changes.map(formatChange)))
    for (const {backup, action, draft: each} of plan.jobs) {
      if (backup && action === 'create')
        session.reporter.say(
          `finishing the recreate that was interrupted at ${backup.savedAt}`,
          each.object.metadata.name,
        )
    }
    return plan
  })
}

function summariseChanges(changes: string[]): string {
  const [first] = changes
  if (!first) return 'no change'
  // The last steps of a path say the most, and there is little room.
  const short = first.replace(/^\S*\.([^.\s]+\.[^.\s]+: )/, '$1').replace('].value: ', ']: ')
  return changes.length > 1 ? `${count(changes.length, 'change')}: ${short}, ...` : short
}
