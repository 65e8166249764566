import {mapInParallel} from '../../base/parallel'
import {conflictError} from '../../contract/command-error'
import {hintOf, kubectl} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {namespaceOf} from '../../kube/api/metadata'
import type {Observer} from '../../observe/observer'
import type {Supervision} from '../../supervision/record'
import type {Targets} from '../find/find-jobs'
import {refuseParts} from '../find/parts'
import {isOfRecord, type KnownJob} from '../find/recorded-jobs'
import {chargeOf, HandOver} from '../hand-over/hand-over'
import type {Conduct, SupervisorOptions} from '../hand-over/orders'
import {type Launched, type LaunchOptions, launch} from '../launch/launch'
import {isFresh, type JobPlan, type LaunchPlan, ownedObjectsOf} from '../launch/plan/plan'
import {asCommandError} from '../session/command-errors'
import {commandFor, referenceTo} from '../session/job-names'
import {done, type JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {inspectJobs} from '../session/tracking'
import type {WaitOptions} from '../wait/wait'
import {jobsToWatch, waitForJobs} from '../wait/watch'

export type Supervising = Conduct & {supervisor: SupervisorOptions}

/** A job that is attached to gets a supervisor too, unless it has one or has ended. */
export async function planHandOver(
  session: Session,
  {jobs}: LaunchPlan,
  after: KnownJob[],
  options: Supervising,
): Promise<HandOver> {
  const isLeftAlone = ({action, existing, supervision, isAbsent}: JobPlan): boolean => {
    const isTheirs = supervision && existing && isOfRecord(existing.situation.snapshot.job, supervision.record)
    return action === 'skip' || isAbsent || !needsSupervisor(existing) || (Boolean(isTheirs) && isAtWork(supervision))
  }
  const charges = await mapInParallel([...jobs], async (plan) => {
    if (isFresh(plan)) return {draft: plan.draft, owned: ownedObjectsOf(plan)}
    return plan.existing && !isLeftAlone(plan) ? chargeOf(session, plan.existing) : []
  })
  return HandOver.plan(session, charges.flat(), after, options)
}

function needsSupervisor(job: Assessment | undefined): boolean {
  return job !== undefined && job.verdict === undefined && job.report.phase !== 'Terminating'
}

function isAtWork(supervision: Supervision | undefined): boolean {
  return supervision !== undefined && !supervision.record.ending && !supervision.whyDown
}

/** A launch whose jobs have their supervisors at work when it returns. */
export async function launchSupervised(
  handOver: HandOver,
  session: Session,
  observer: Observer,
  plan: LaunchPlan,
  options: LaunchOptions,
): Promise<Launched> {
  let launched: Launched = {jobs: [], sent: [], results: []}
  try {
    await handOver.start()
    launched = await launch(session, observer, plan, {...options, gates: handOver.gates})
    if (launched.error) throw launched.error
    return {...launched, jobs: await handOver.finish(launched.jobs)}
  } catch (error) {
    await handOver.callOff()
    return {...launched, error: asCommandError(error)}
  }
}

export interface SuperviseRequest extends Supervising {
  targets: Targets
  /** It is absent where the command ends once the supervisors are at work. */
  wait?: WaitOptions
}

/** The whole of `watch --supervise`. */
export async function superviseJobs(
  session: Session,
  {targets, wait, ...options}: SuperviseRequest,
): Promise<JobsResult> {
  const found = await jobsToWatch(session, targets, {until: 'finished'})
  refuseParts(session.kinds, 'supervise', found)
  for (const {job, supervision, isAbsent} of found) {
    const name = supervision?.record.supervisor
    if (!supervision || supervision.record.ending || (supervision.whyDown && !isAbsent)) continue
    const remove = kubectl('delete', 'job', name ?? '', '-n', namespaceOf(job))
    throw conflictError(
      `${referenceTo(job)} ${name ? `has a supervisor already, job/${name}` : 'has not been made yet'}.`,
      name && !isAbsent
        ? hintOf('To give it another, first remove that one:', remove)
        : hintOf('To follow it:', commandFor('watch', job)),
    )
  }
  const looks = await inspectJobs(
    session,
    found.filter(({isAbsent}) => !isAbsent),
    'family',
  )
  const charges = await mapInParallel(looks.filter(needsSupervisor), (each) => chargeOf(session, each))
  const handOver = await HandOver.plan(session, charges, [], options)
  const jobs = await handOver
    .start()
    .then(() => handOver.finish(found))
    .catch(async (error: unknown) => {
      await handOver.callOff()
      throw error
    })
  if (wait) return waitForJobs(session, jobs, wait)
  return done(
    looks.map((each) => {
      const {job} = each.situation.snapshot
      const outcome = needsSupervisor(each) ? 'is supervised' : 'has ended, so there is nothing to supervise'
      return {report: each.report, line: `${referenceTo(job)} ${outcome}`, next: commandFor('watch', job)}
    }),
  )
}
