import {count, listOf} from '../../base/phrases'
import {type Finding, finding} from '../../contract/findings'
import {numbered} from '../../draft/attempt-number'
import {type Draft, type JobDraft, requireJob} from '../../draft/draft'
import {overridden} from '../../draft/overridden'
import type {Overrides} from '../../draft/overrides'
import {formatChange} from '../../draft/spec-changes'
import {Observer} from '../../observe/observer'
import {confirmStopping, tellOfOthers} from '../find/confirmation'
import type {JobReference} from '../find/job-references'
import {isOpenShift} from '../find/served-kinds'
import type {Conduct, SupervisorOptions} from '../hand-over/orders'
import {reportDryRun} from '../launch/dry-run'
import {awaitFirstReaction} from '../launch/first-reaction'
import {type Launched, launch} from '../launch/launch'
import {mendTwins} from '../launch/mend'
import {refuseClaimLoss} from '../launch/plan/claims'
import {NamesTaken} from '../launch/plan/conflicts'
import {isFresh, type LaunchPlan, type PlanOptions, planLaunch} from '../launch/plan/plan'
import {Predecessors} from '../launch/plan/predecessors'
import {draftOf, type LaterJob, waitWithAttempts} from '../retry/attempts'
import {withAdvice} from '../session/command-errors'
import {announce, jobKey, referenceTo} from '../session/job-names'
import {failed, type JobsResult, keyOf, lastOfEach} from '../session/results'
import type {Session} from '../session/session'
import {refuseEndlessLaunch} from '../wait/endless-wait'
import {findPrerequisites} from '../wait/prerequisites'
import type {WaitOptions} from '../wait/wait'
import {resultOfWait, type Waited} from '../wait/waited'
import {cleanUp} from './cleanup'
import {laterJob, splitByTurns} from './in-turns'

export interface SubmitOptions extends Omit<PlanOptions, keyof Conduct>, Conduct {
  dryRun: boolean
  /** Absent where the command ends once the jobs exist. */
  wait?: WaitOptions
  /** With it, the limits, the retries and the cleanup are a supervisor's, and `wait` only follows. */
  supervisor?: SupervisorOptions
  /** The jobs are made once these have succeeded. */
  after?: JobReference[]
  /** Overrides that the draft already has, for the history. */
  applied?: Overrides
}

export interface SubmitRequest extends SubmitOptions {
  draft: Draft
  /** The user has agreed to replace the old jobs. Unlike `yes`, that allows nothing else. */
  isConfirmed?: boolean
}

/** The whole of `submit`, and of `recreate` once it has its manifests. */
export async function submit(
  session: Session,
  {draft, isConfirmed, ...options}: SubmitRequest,
  predecessors = new Predecessors(session),
): Promise<JobsResult> {
  requireJob(session.kinds, draft)
  if (options.supervisor || options.wait?.goal.until === 'finished') draft.jobs.forEach(refuseEndlessLaunch)
  const overrides = options.overrides ?? options.applied
  if (!options.dryRun) session.emit({type: 'submitting', draft, files: options.files, overrides})
  const first = (job: JobDraft): JobDraft => ({...job, object: numbered(job.object, job.kind, 1)})
  const asked = options.retries > 0 ? {...draft, jobs: draft.jobs.map(first)} : draft
  const plan = await validate(session, predecessors, asked, options).catch(async (error: unknown) => {
    if (error instanceof NamesTaken && !options.dryRun) await mendTwins(session, error.twins)
    throw error === session.signal.reason ? withAdvice(error, 'Nothing was created or deleted.') : error
  })
  const keepsClaims = !options.deleteVolumes && !options.yes
  refuseClaimLoss(plan, {...options, cleanupKeepsClaims: keepsClaims && options.cleanup !== 'never'})
  // A supervisor gives the turns itself.
  const {now, later} = splitByTurns(plan, options.supervisor ? undefined : options.maxParallel)
  const start = await launcherOf(session, now, plan, options)
  if (options.dryRun) return reportDryRun(session, plan)
  const replaced = plan.jobs.flatMap(({action, existing}) => (action === 'replace' && existing) || [])
  if (options.yes || isConfirmed) await tellOfOthers(session, replaced)
  else await confirmStopping(session, 'recreate', replaced)

  const observer = new Observer(await session.cluster(), 'live', draft.jobs.length)
  const launched = await start(observer)
  const held = later.map((each) => laterJob(session, plan, each, {...options, willWait: true}))
  const own = options.supervisor ? {...options, ...ONLY_FOLLOWING} : {...options, later: held}
  const {launches = [], ...waited} = await follow(session, observer, launched, own).catch(
    (error: unknown): Followed => ({...failed(error), jobs: []}),
  )
  observer.stop()
  const all = [launched, ...launches]
  const sent = all.flatMap((each) => each.sent)
  const over = await cleanUp(session, sent, waited, {policy: own.cleanup, keepsClaims})

  const places = new Map(plan.jobs.map(({draft: {object, locate}}) => [jobKey(object), locate(['metadata', 'name'])]))
  const jobs = lastOfEach([...all.flatMap(({results}) => results), ...waited.jobs.map(resultOfWait)]).map((job) => {
    const key = keyOf(job.report)
    return {...job, place: places.get(key), next: over.includes(key) ? undefined : job.next}
  })
  return {...waited, jobs}
}

const ONLY_FOLLOWING = {retries: 0, startAttempts: 1, cleanup: 'never'} as const

/** Checks what `--after` and `--supervise` need, and returns the way to carry out the plan. */
async function launcherOf(
  session: Session,
  plan: LaunchPlan,
  whole: LaunchPlan,
  options: SubmitOptions,
): Promise<(observer: Observer) => Promise<Launched>> {
  const {supervisor} = options
  const how = {...options, willWait: Boolean(options.wait)}
  const drafts = plan.jobs.filter(isFresh).map(({draft}) => draft)
  const followers = whole.jobs.filter(isFresh).map(({draft}) => draft.object)
  const after = followers.length > 0 ? await findPrerequisites(session, options.after ?? [], followers) : []
  if (supervisor) {
    const {planHandOver, launchSupervised} = await import('./supervised')
    const handOver = await planHandOver(session, plan, after, {...options, supervisor})
    return (observer) => launchSupervised(handOver, session, observer, plan, how)
  }
  for (const {draft, supervision} of whole.jobs.filter(isFresh))
    if (supervision?.record.supervisor && !supervision.record.ending) session.tell(losesSupervisor(draft))
  if (after.length === 0) return (observer) => launch(session, observer, plan, how)
  const gates = new (await import('../hand-over/waiter')).Waiter(session, drafts, followers, after)
  return (observer) => launch(session, observer, plan, {...how, gates}).finally(() => gates.close())
}

function losesSupervisor({object}: JobDraft): Finding {
  const message = `The old ${referenceTo(object)} has a supervisor, which goes with it. The new job has none.`
  return finding('unsupervised', message, {hint: 'To give it one, add --supervise, with the limits and retries.'})
}

/** `launches` made the later attempts. */
type Followed = Waited & {launches?: Launched[]}

async function follow(
  session: Session,
  observer: Observer,
  launched: Launched,
  options: SubmitOptions & {later?: LaterJob[]},
): Promise<Followed> {
  if (launched.error) throw launched.error
  if (options.wait) {
    const wait = {...options.wait, cleansUp: options.cleanup === 'always'}
    return waitWithAttempts(session, observer, launched, {...options, wait})
  }
  const created = launched.jobs.filter((job) => draftOf(job, launched.sent))
  return awaitFirstReaction(session, observer, created)
}

async function validate(
  session: Session,
  predecessors: Predecessors,
  draft: Draft,
  options: SubmitOptions,
): Promise<LaunchPlan> {
  const {jobs, companions} = draft
  const named = options.overrides ? overridden(draft, options.overrides) : draft
  await announce(
    session,
    named.jobs.map(({object}) => object),
  )
  // A supervisor's plan needs the list of the cluster's APIs, which this fetches beside the checks.
  if (options.supervisor) void isOpenShift(await session.cluster())
  const subject = jobs[0] && jobs.length === 1 ? referenceTo(jobs[0].object) : count(jobs.length, 'job')
  const files = [...new Set([...jobs, ...companions].flatMap(({locate}) => locate().file ?? []))]
  const what =
    files.length > 2
      ? count(files.length, 'file')
      : listOf(files) || (jobs[0]?.original ? `a copy of ${subject}` : subject)
  return session.step({doing: `Validating ${what}`, done: `Validated ${what}`}, async (step) => {
    const plan = await planLaunch(session, predecessors, draft, options)
    const [only] = plan.jobs
    if (plan.jobs.length === 1 && only?.changes) step.note(summariseChanges(only.changes.map(formatChange)))
    for (const {backup, action, draft: each} of plan.jobs) {
      if (backup && action === 'create')
        session.say(`finishing the recreate that was interrupted at ${backup.savedAt}`, each.object.metadata.name)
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
