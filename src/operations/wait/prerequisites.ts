import {childController, pause} from '../../base/cancellation'
import {uniqueBy} from '../../base/groups'
import {mapInParallel} from '../../base/parallel'
import {listOf} from '../../base/phrases'
import {highest} from '../../base/sums'
import {CommandError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {attemptNumberOf} from '../../draft/attempt-number'
import {stemsFrom, submissionIdOf} from '../../draft/identity'
import {placeIn} from '../../draft/sweep/sweep-draft'
import {pauseAfterFailures} from '../../goal/back-off'
import type {Goal} from '../../goal/goal'
import {kindAndName} from '../../kinds/kind-names'
import {SWEEP_LABEL, SWEEP_SIZE} from '../../kinds/sweep-marks'
import {isTerminating, namespaceOf, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {isPassing} from '../../kube/client/errors'
import {Observer} from '../../observe/observer'
import {isAttemptOf, type Prerequisite} from '../../supervision/record'
import type {JobReference} from '../find/job-references'
import {notFound} from '../find/not-found'
import {type KnownJob, lookForKnownJobs} from '../find/recorded-jobs'
import {commandFor, referenceTo} from '../session/job-names'
import type {JobResult} from '../session/results'
import type {Session} from '../session/session'
import {refuseEndlessWait} from './endless-wait'
import {samplerFor, WaitGroup} from './wait'
import {resultOfWait, type Waited} from './waited'

/** Only its own end decides, since a job that is stuck may yet be mended. */
const ITS_END: Goal = {until: 'finished', stuckAfterMs: Number.POSITIVE_INFINITY, strict: false}

/** A command that retries with no supervisor leaves no record. It is given this long beyond its pause, and for old pods. */
const [SLACK_MS, OLD_PODS_MS] = [15_000, 150_000]

type Follow = (job: KnownJob) => Promise<Waited>

const AGAIN_MS = 5000
const LONGEST_LABEL = 63

/** Finds the jobs of `--after`, which are in the namespace of the jobs that follow them. */
export async function findPrerequisites(
  session: Session,
  references: JobReference[],
  followers: KubeObject[],
): Promise<KnownJob[]> {
  if (references.length === 0) return []
  const [namespace, other] = new Set(followers.map(namespaceOf))
  if (other) throw usageError('--after needs all the jobs in one namespace.', 'Submit them one namespace at a time.')
  const placed = references.map((each) => ({...each, namespace}))
  const {found, missing} = await lookForKnownJobs(session, {references: placed, allNamespaces: false})
  const sweeps = await mapInParallel(missing, (each) => sweepNamed(session, each))
  const jobs = uniqueBy([...found, ...sweeps.flat()], ({job}) => referenceTo(job))
  jobs.forEach(refuseEndlessWait)
  for (const {job, supervision} of jobs) {
    const awaited = (supervision?.record.after ?? []).filter(({hasSucceeded}) => !hasSucceeded)
    const names = [referenceTo(job), ...awaited.map(kindAndName)]
    const itself = followers.find((each) => names.includes(referenceTo(each)))
    if (itself) throw usageError(`${referenceTo(itself)} would wait for itself.`, 'Give the new job another name.')
  }
  return jobs
}

/** A name that no job has may be a sweep's. Its jobs count only if all are known, or it could pass half done. */
async function sweepNamed(session: Session, reference: JobReference): Promise<KnownJob[]> {
  const {name, kind, namespace} = reference
  const targets = {references: [], selector: `${SWEEP_LABEL}=${name}`, allNamespaces: false}
  const there = session.part(session.signal, namespace)
  const {found} = kind || name.length > LONGEST_LABEL ? {found: []} : await lookForKnownJobs(there, targets)
  if (found.length === 0) throw await notFound(session, reference)
  const size = highest(
    found.map(({job}) => Number(job.metadata.annotations?.[SWEEP_SIZE]) || 0),
    0,
  )
  // A copy under another name keeps the label, and does not stand in for a job that is missing.
  const members = found.filter(({job}) => (placeIn({name}, job.metadata.name) ?? size) < size).length
  if (members >= size) return found
  throw usageError(
    `Only ${members} of the ${size} jobs of the sweep ${name} are in the cluster, so its end cannot be waited for.`,
    'Run the sweep with --supervise, which records the jobs that wait their turn.',
  )
}

export function prerequisiteOf({job, supervision}: KnownJob): Prerequisite {
  const {apiVersion, kind, metadata} = job
  const submissionId = submissionIdOf(supervision?.record.job ?? job)
  return {apiVersion, kind, name: metadata.name, uid: uidOf(job), submissionId}
}

/** Returns once each has succeeded. The first that does not ends the wait with exit 1. */
export async function awaitPrerequisites(
  session: Session,
  followers: KubeObject[],
  after: Prerequisite[],
  onSuccess: (now: Prerequisite[]) => Promise<void>,
): Promise<void> {
  const over = childController(session.signal)
  // What becomes of these jobs is no news of this command's own.
  const quiet = session.part(over.signal)
  const open = after.filter(({hasSucceeded}) => !hasSucceeded)
  const what = listOf(open.map(kindAndName))
  const namespace = followers[0] ? namespaceOf(followers[0]) : ''
  const cluster = await quiet.cluster()
  const observer = new Observer(cluster, 'live', open.length)
  const shared = {sampler: samplerFor(quiet, cluster, open.length)}
  const follow: Follow = (job) => new WaitGroup(quiet, observer, [job], {goal: ITS_END, failFast: false, shared}).run()
  let now = after
  try {
    await session.step({doing: `Waiting for ${what}`, done: `Waited for ${what}`}, async (step) => {
      step.note(`waiting for ${what} to succeed`, true)
      quiet.listen((event) => {
        const {name, phase, summary} = (event.type === 'progress' && event.jobs[0]?.assessment.report) || {}
        if (name) step.note(`${name} is ${phase}: ${summary}`)
      })
      const all = await mapInParallel(open, async (each) => ({each, known: await lookFor(quiet, namespace, each)}))
      const awaitOne = async ({each, known}: (typeof all)[number]): Promise<void> => {
        const last = await lastResultOf(quiet, namespace, each, known, follow)
        if (last?.report.exitCode !== EXIT.done) {
          // The others need not be waited for.
          over.abort(neverMade(followers, {...each, metadata: {name: each.name, namespace}}, last))
          throw over.signal.reason
        }
        now = now.map((one) => (one === each ? {...one, hasSucceeded: true} : one))
        await onSuccess(now)
      }
      // A record keeps its job's end. Any other job could end and go unseen, so all of those are followed at once.
      const recorded = all.filter(({known}) => known?.supervision)
      const others = all.filter(({known}) => !known?.supervision)
      await Promise.all([mapInParallel(recorded, awaitOne), ...others.map(awaitOne)])
    })
  } finally {
    observer.stop()
    over.abort()
  }
}

/** `undefined` for a job that went before its end was seen. */
async function lastResultOf(
  session: Session,
  namespace: string,
  wanted: Prerequisite,
  first: KnownJob | undefined,
  follow: Follow,
): Promise<JobResult | undefined> {
  let last: JobResult | undefined
  for (let known = first; known; ) {
    const {exitCode, jobs, errors} = await follow(known)
    session.signal.throwIfAborted()
    // Not seeing a job is no word on it.
    if (exitCode >= EXIT.cluster) throw new CommandError(exitCode, errors)
    last = jobs[0] && resultOfWait(jobs[0])
    if (!last || exitCode === EXIT.done || last.report.supervisor) break
    known = await nextAttemptOf(session, namespace, wanted, last)
  }
  return last
}

async function lookFor(session: Session, namespace: string, wanted: Prerequisite): Promise<KnownJob | undefined> {
  const references = [{name: wanted.name, namespace, kind: session.kinds.asJob(wanted)}]
  const isIt = ({job, supervision}: KnownJob): boolean =>
    uidOf(job) === wanted.uid ||
    stemsFrom(supervision?.record.job ?? job, wanted.submissionId) ||
    (supervision !== undefined && isAttemptOf(supervision.record, wanted.uid))
  for (;;) {
    try {
      return (await lookForKnownJobs(session, {references, allNamespaces: false})).found.find(isIt)
    } catch (error) {
      if (!isPassing(error)) throw error
      await pause(AGAIN_MS, session.signal)
    }
  }
}

/** Stays for as long as a command that was given `--retries` could take to make the next attempt. */
async function nextAttemptOf(
  session: Session,
  namespace: string,
  wanted: Prerequisite,
  {report, assessment}: JobResult,
): Promise<KnownJob | undefined> {
  if (!assessment || !wanted.submissionId || report.failure === 'workload') return undefined
  const attempt = attemptNumberOf(assessment.situation.snapshot.job, assessment.situation.kind)
  const wasDeleted = report.exitCode === EXIT.notFound
  if (attempt === undefined && !wasDeleted) return undefined
  const pauseMs = wasDeleted ? 0 : pauseAfterFailures(attempt ?? 1)
  let giveUpAt = Date.now() + pauseMs + SLACK_MS
  for (let wasThere = true; Date.now() < giveUpAt; await pause(1000, session.signal)) {
    const known = await lookFor(session, namespace, wanted)
    if (known && uidOf(known.job) !== report.uid) return known
    const isLeaving = known ? isTerminating(known.job) : wasThere
    if (isLeaving) giveUpAt = Date.now() + (attempt === undefined ? SLACK_MS : OLD_PODS_MS)
    wasThere = known !== undefined
  }
  return undefined
}

/** Down a chain, the first job's cause is enough. */
function lineOf({report, line}: JobResult): string {
  return report.findings[0]?.code === 'never-made'
    ? `${kindAndName(report)} was never made`
    : line.replace(/; exit \d+$/, '')
}

function neverMade(followers: KubeObject[], awaited: KubeObject, last: JobResult | undefined): CommandError {
  const why = last ? lineOf(last) : `${referenceTo(awaited)} went before it was seen to end`
  const message = `${listOf(followers.map(referenceTo))} ${followers.length === 1 ? 'is' : 'are'} never made, since ${why}.`
  const hint = last && hintOf('To see why:', commandFor('describe', awaited))
  return new CommandError(EXIT.jobFailed, [finding('never-made', message, {hint})])
}
