import {formatDuration} from '../../base/duration'
import {count} from '../../base/phrases'
import {parseTime} from '../../base/time'
import {type CommandError, clusterError, conflictError, notFoundError, usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {isUp} from '../../diagnose/ranks'
import type {Switch} from '../../kinds/controls'
import {valueAt} from '../../kube/api/fields'
import {uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {hasStatus} from '../../kube/client/errors'
import type {JobTracker} from '../../observe/job-tracker'
import {Observer} from '../../observe/observer'
import {switchFor} from '../../queues/switch'
import {holdsName} from '../../supervision/record'
import {lossesOf} from '../delete/claim-loss'
import {lostTheRace} from '../delete/termination-errors'
import {claimsNamed, confirmMatches} from '../find/confirmation'
import type {Targets} from '../find/find-jobs'
import {noMatch} from '../find/not-found'
import {refuseParts} from '../find/parts'
import {findKnownJobs, type KnownJob} from '../find/recorded-jobs'
import {typeOf} from '../find/served-kinds'
import {announce, commandFor, referenceTo} from '../session/job-names'
import {phaseWithTime} from '../session/result-lines'
import {done, failed, type JobResult, type JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {track} from '../session/tracking'
import {awaitSwitch, isAtRest, isUnderWay, livePods} from './switch-effect'

type State = 'suspended' | 'resumed'

interface SwitchOptions {
  /** Off: return once the request is made. */
  wait: boolean
  terminateTimeoutMs?: number
  yes: boolean
}

const VERBS = {suspended: 'suspend', resumed: 'resume'}

export interface SwitchRequest extends SwitchOptions {
  targets: Targets
  state: State
}

/** Suspends or resumes jobs. If one of them cannot be, none is changed. */
export async function switchJobs(session: Session, {targets, state, ...options}: SwitchRequest): Promise<JobsResult> {
  const jobs = withoutUnmade(session, await findKnownJobs(session, targets), targets)
  refuseParts(session.kinds, VERBS[state], jobs)
  const observer = new Observer(await session.cluster(), 'live', jobs.length)
  try {
    const trackers = jobs.map((job) => track(session, observer, job, 'brief'))
    const settled = await Promise.all(trackers.map((tracker) => tracker.settle()))
    // Part of a sweep has usually ended, which is no reason to refuse the rest.
    const assessments = settled.filter(
      ({verdict, report}) => !targets.selector || (verdict === undefined && report.phase !== 'Terminating'),
    )
    if (assessments.length === 0) throw await noMatch(session, targets, ['unfinished'])
    for (const assessment of assessments) plan(state, assessment)
    if (state === 'suspended' && !options.yes) await refuseClaimLoss(session, assessments)
    if (targets.selector) await confirmMatches(session, VERBS[state], assessments, options.yes)
    await announce(
      session,
      assessments.map(({situation}) => situation.snapshot.job),
    )
    const chosen = trackers.filter(({uid}) => assessments.some(({report}) => report.uid === uid))
    // One job's trouble must not leave the others' outcome untold.
    const outcomes = await Promise.allSettled(chosen.map((tracker) => switchJob(session, tracker, state, options)))
    const results = outcomes.flatMap((each) => (each.status === 'fulfilled' ? each.value : []))
    const failure = outcomes.find((each) => each.status === 'rejected')
    return failure ? failed(failure.reason, results) : done(results)
  } finally {
    observer.stop()
  }
}

async function refuseClaimLoss(session: Session, assessments: Assessment[]): Promise<void> {
  const losing = assessments.filter(
    ({situation, report}) => situation.kind.controls.suspendDeletesAll && report.phase !== 'Suspended',
  )
  const loss = (await lossesOf(session, losing)).find(({claims}) => claims.names.length > 0)
  if (loss)
    throw usageError(
      `Suspending ${referenceTo(loss.job)} would delete ${claimsNamed(loss.claims.names)}, with any checkpoints there. Nothing was changed.`,
      'Copy out what you need, then add --yes.',
    )
}

/** The write to make, or `undefined` for a job that is already so. */
function plan(state: State, assessment: Assessment): Exclude<Switch, {whyNot: unknown}> | undefined {
  const {report, situation, verdict} = assessment
  const name = referenceTo(situation.snapshot.job)
  if (report.phase === 'Terminating') throw notFoundError(`${name} is being deleted.`)
  if (verdict !== undefined)
    throw usageError(
      `${name} has ended (${phaseWithTime(assessment)}), so there is nothing to ${VERBS[state]}.`,
      hintOf('To run it again:', situation.command('recreate')),
    )
  if ((report.phase === 'Suspended') === (state === 'suspended')) return undefined
  const change = switchFor(state, situation.snapshot, situation.kind)
  if ('missingRight' in change) throw missingRight(change.missingRight, assessment, state)
  if (!('whyNot' in change)) return change
  throw usageError(`${name} was not ${state}: ${change.whyNot.message}.`, change.whyNot.hint)
}

async function switchJob(
  session: Session,
  tracker: JobTracker,
  state: State,
  options: SwitchOptions,
): Promise<JobResult> {
  const before = tracker.assess()
  const {job} = before.situation.snapshot
  const awaitEffect = (doing: string, done: string, isDone: (assessment: Assessment) => boolean): Promise<Assessment> =>
    session.step({doing, done, subject: job.metadata.name}, async (step) => {
      const pods = livePods(tracker.assess()).length
      if (pods > 0) step.note(`waiting for ${count(pods, 'pod')} to terminate`, true)
      const after = await awaitSwitch(session, tracker, isDone, options.terminateTimeoutMs)
      if (pods > 0 && livePods(after).length === 0) step.note(`${count(pods, 'pod')} gone`)
      return after
    })
  const isNeeded = plan(state, before) !== undefined
  // A controller takes a pod that is still terminating for one that failed, and the name is not free either.
  if (isNeeded && state === 'resumed' && livePods(before).length > 0) {
    await awaitEffect(
      'Waiting for the old pods to terminate',
      'Waited for the old pods to terminate',
      (now) => livePods(now).length === 0,
    )
  }
  const change = plan(state, tracker.assess())
  if (change) await write(session, change, before, state)
  if (change && state === 'suspended') noteLostProgress(session, before)
  const [doing, done] = state === 'suspended' ? ['Suspending', 'Suspended'] : ['Resuming', 'Resumed']
  const after =
    options.wait && (change || state === 'suspended')
      ? await awaitEffect(doing, done, state === 'suspended' ? isAtRest : isUnderWay)
      : tracker.assess()
  const outcome = (): string => {
    if (!change) return `was ${state === 'suspended' ? 'already' : 'not'} suspended; ${phaseWithTime(after)}`
    if (state === 'suspended' && after.verdict !== undefined)
      return `ended before it could be suspended; ${phaseWithTime(after)}`
    return after.report.phase === 'Suspended' || !options.wait ? state : `${state}; now ${after.report.phase}`
  }
  const next = state === 'resumed' ? after.situation.command('watch') : undefined
  return {
    report: {...after.report, action: change ? state : 'none'},
    line: `${referenceTo(job)} ${outcome()}`,
    next,
  }
}

async function write(
  session: Session,
  change: Exclude<Switch, {whyNot: unknown}>,
  assessment: Assessment,
  state: State,
): Promise<void> {
  const cluster = await session.cluster()
  const object: KubeObject = 'patch' in change ? change.patch : change.create
  const type = await typeOf(cluster, object)
  try {
    if ('create' in change) return void (await cluster.create(type, object))
    const patch = change.path.reduceRight<object | boolean>((inner, key) => ({[key]: inner}), change.value) as object
    const patched = await cluster.patch(type, object.metadata.namespace, object.metadata.name, {
      ...patch,
      metadata: {uid: uidOf(object)},
    })
    if ((valueAt(patched, change.path) ?? false) === change.value) return
    const message = `The server dropped ${change.path.join('.')}: this version of ${assessment.situation.kind.operator} cannot suspend a job.`
    throw clusterError(message, 'To stop the job, delete it.')
  } catch (error) {
    if (hasStatus(error, 409) && error.reason === 'AlreadyExists') return
    if (hasStatus(error, 409)) throw lostTheRace(assessment.situation.snapshot.job)
    const isForbidden = hasStatus(error, 403) && /cannot \w+ resource/.test(error.message)
    throw isForbidden
      ? missingRight(`${'patch' in change ? 'patch' : 'create'} ${type.plural}.${type.group}`, assessment, state)
      : error
  }
}

function missingRight(right: string, {report, situation}: Assessment, state: State): CommandError {
  const message = `To ${VERBS[state]} ${referenceTo(situation.snapshot.job)} you need the right to ${right} in namespace ${report.namespace}. Nothing was changed.`
  return clusterError(message, 'Ask an administrator for it.')
}

function noteLostProgress(session: Session, {report, situation}: Assessment): void {
  const running = situation.ranks.filter(isUp).length
  if (running === 0) return
  const startedAt = parseTime(report.startedAt)
  const ranFor = startedAt === undefined ? '' : ` after ${formatDuration(situation.now - startedAt)}`
  session.tell(
    finding(
      'risky-action',
      `Suspending ${report.name} stops ${count(running, 'rank')}${ranFor}. The logs, and any progress that is not in a checkpoint, are lost: a resume starts new pods.`,
    ),
  )
}

/** A job that waits, or is between two attempts, would start whatever was done to the object that has its name. */
function withoutUnmade(session: Session, jobs: KnownJob[], {selector}: Targets): KnownJob[] {
  const unmade = jobs.filter(({supervision, isAbsent}) => isAbsent || (supervision && holdsName(supervision)))
  for (const {job, supervision} of unmade) {
    const isComing = supervision !== undefined && !supervision.record.ending
    const message = `${referenceTo(job)} ${isComing ? 'is yet to be made, or made again' : 'has ended'}, so it was left as it is.`
    const hint = isComing
      ? hintOf('Try again once it has started. To call it off:', commandFor('delete', job))
      : undefined
    if (!selector) throw conflictError(message, hint)
    if (isComing) session.tell(finding('conflict', message, {severity: 'warning', hint}))
  }
  return jobs.filter((each) => !unmade.includes(each))
}
