import type {JobDraft} from '../../draft/draft'
import {uses} from '../../draft/uses'
import type {Observer} from '../../observe/observer'
import type {KnownJob} from '../find/recorded-jobs'
import {type Launched, type LaunchOptions, launch} from '../launch/launch'
import {isFresh, type JobPlan, type LaunchPlan, type PlanOptions, planLaunch} from '../launch/plan/plan'
import {Predecessors} from '../launch/plan/predecessors'
import type {LaterJob} from '../retry/attempts'
import {asCommandError} from '../session/command-errors'
import {jobKey} from '../session/job-names'
import type {Session} from '../session/session'

/** Splits a plan for `--max-parallel`. A job that is attached to counts until it has ended. */
export function splitByTurns(plan: LaunchPlan, most: number | undefined): {now: LaunchPlan; later: JobPlan[]} {
  if (most === undefined) return {now: plan, later: []}
  const running = plan.jobs.filter((each) => !isFresh(each) && each.existing?.verdict === undefined)
  const later = plan.jobs.filter(isFresh).slice(Math.max(0, most - running.length))
  const held = new Set(later)
  return {now: {...plan, jobs: plan.jobs.filter((each) => !held.has(each))}, later}
}

/** A job that is planned anew when its turn has come, which may be hours later. Its old job stays until then. */
export function laterJob(
  session: Session,
  {companions}: LaunchPlan,
  {draft, existing}: JobPlan,
  options: PlanOptions & LaunchOptions,
): LaterJob {
  const {kind, object} = draft
  const pinned: JobDraft = {...draft, replaces: draft.replaces ?? existing?.report.uid}
  const input = {
    jobs: [pinned],
    companions: companions.flatMap(({manifest}) => (uses(object, manifest.object) ? manifest : [])),
    notes: [],
  }
  const ifExists = pinned.replaces ? 'recreate' : 'fail'
  const asChecked = {
    ...options,
    overrides: undefined,
    files: undefined,
    preflight: false,
    strict: false,
    ifExists,
  } as const
  const job: KnownJob = {kind, job: {...object, metadata: {...object.metadata, uid: jobKey(object)}}, isAbsent: true}
  return {
    job,
    make: (observer: Observer): Promise<Launched> =>
      planLaunch(session, new Predecessors(session), input, asChecked).then(
        (plan) => launch(session, observer, plan, options),
        (error: unknown) => ({jobs: [], sent: [], results: [], error: asCommandError(error)}),
      ),
  }
}
