import {sentence} from '../../base/phrases'
import {CommandError, notFoundError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import type {Assessment} from '../../diagnose/assess'
import {numbered} from '../../draft/attempt-number'
import {avoidNode} from '../../draft/avoid-nodes'
import type {JobDraft} from '../../draft/draft'
import {annotated, SUBMISSION_ID, submissionIdFor} from '../../draft/identity'
import {valueAt} from '../../kube/api/fields'
import type {RetryState} from '../../supervision/record'
import {namesakeOf} from '../find/served-kinds'
import type {LaunchGates} from '../launch/launch'
import {type LaunchPlan, type PlanOptions, planLaunch} from '../launch/plan/plan'
import {Predecessors} from '../launch/plan/predecessors'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {isDeletedEarly} from './spend'

type RestartOptions = PlanOptions & {retries: number}

/** The attempt that follows the spent ones. It rests on nothing but the first draft and the state. */
function nextDraft(first: JobDraft, {reasons, spent, avoided}: RetryState, retries: number): JobDraft {
  const {kind, runtime} = first
  const attempt = reasons.length + 1
  const copy = retries > 0 ? numbered(first.object, kind, attempt) : structuredClone(first.object)
  for (const {node, isRequired} of avoided) avoidNode(copy, kind, node, isRequired, runtime)
  const object = annotated(copy, {[SUBMISSION_ID]: submissionIdFor(first.object, attempt) ?? ''})
  return {...first, object, madeAs: undefined, replaces: spent.at(-1)?.uid ?? undefined}
}

/** Plans the next attempt as the draft has it, whatever the flags of the first asked to have changed. */
export async function planAttempt(
  session: Session,
  first: JobDraft,
  state: RetryState,
  options: RestartOptions,
): Promise<LaunchPlan> {
  const isUnstarted = state.reasons.at(-1) === 'start' && options.retries === 0
  const asBefore = {
    ...options,
    overrides: undefined,
    files: undefined,
    strict: false,
    deleteVolumes: isUnstarted && options.deleteVolumes,
    ownAttempt: isUnstarted ? 'unstarted' : 'started',
    ifExists: state.reasons.length > 0 ? 'recreate' : 'fail',
  } as const
  const planOf = (each: RetryState): Promise<LaunchPlan> => {
    const draft = {jobs: [nextDraft(first, each, options.retries)], companions: [], notes: []}
    return planLaunch(session, new Predecessors(session, 'own-attempt'), draft, asBefore)
  }
  // An old operator may have no place for an affinity.
  return state.avoided.length > 0 ? planOf(state).catch(() => planOf({...state, avoided: []})) : planOf(state)
}

/** Plans a retry, unless someone has stepped in. `isDeleteSent`: an earlier process may have sent the retry's delete. */
export async function planRestart(
  session: Session,
  first: JobDraft,
  state: RetryState,
  options: RestartOptions,
  isDeleteSent = false,
): Promise<LaunchPlan | 'stop'> {
  const {object} = first
  const stop = (why: string): 'stop' => {
    const message = `${referenceTo(object)} is not tried again: ${sentence(why)}`
    session.tell(finding('conflict', message, {severity: 'warning'}))
    return 'stop'
  }
  try {
    const plan = await planAttempt(session, first, state, options)
    const {existing, draft} = plan.jobs[0] ?? {}
    const isDeleted = isDeletedEarly(existing?.situation.snapshot.job, state, (await session.cluster()).now())
    if (isDeleted && !isDeleteSent) return stop('someone else has deleted it')
    if (existing && isSuspendedAfterEnd(existing, first)) return stop('someone has suspended it')
    const node = state.spent.at(-1)?.node
    if (state.avoided.some((each) => each.node === node) && JSON.stringify(draft?.object.spec).includes(`"${node}"`))
      session.say(`avoiding node ${node}`, object.metadata.name)
    return plan
  } catch (error) {
    // Nothing has been changed, so the attempt's own verdict is still the truth.
    const isRefusal =
      error instanceof CommandError && (error.exitCode === EXIT.invalid || error.exitCode === EXIT.conflict)
    if (!isRefusal || state.reasons.at(-1) === 'start') throw error
    return stop(error.findings[0]?.message ?? error.message)
  }
}

/** Seconds pass between a plan and its delete, so the spent attempt is looked for again on each side of the gates. */
export function unlessDeleted(
  session: Session,
  {object}: JobDraft,
  state: RetryState,
  gates?: LaunchGates,
): LaunchGates {
  const look = async (): Promise<void> => {
    const cluster = await session.cluster()
    const job = await namesakeOf(cluster, object)
    if (isDeletedEarly(job, state, cluster.now()))
      throw notFoundError(`Someone deleted ${referenceTo(object)} just before its retry, so it is not tried again.`)
  }
  return {
    ...gates,
    async beforeDelete() {
      await look()
      await gates?.beforeDelete?.().then(look)
    },
  }
}

/** The phase of a job that has ended does not show it. A queue sets the same field for its own ends. */
function isSuspendedAfterEnd({verdict, situation: {kind, snapshot, admission}}: Assessment, first: JobDraft): boolean {
  if (verdict === undefined || admission) return false
  const change = kind.controls.switchTo('suspended', snapshot)
  if (!('path' in change) || valueAt(first.object, change.path) === change.value) return false
  return valueAt(snapshot.job, change.path) === change.value
}
