import {pause} from '../../base/cancellation'
import {mapInParallel} from '../../base/parallel'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {hasVerdict} from '../../diagnose/phase'
import {isMadeFrom, type JobDraft} from '../../draft/draft'
import {SUSPENDED} from '../../goal/reason-to-keep'
import type {KubeObject} from '../../kube/api/objects'
import type {Cluster} from '../../kube/client/cluster'
import {isPassing} from '../../kube/client/errors'
import {isKeptForClaims} from '../delete/claim-loss'
import {deleteJob} from '../delete/delete-job'
import {namesakeOf} from '../find/served-kinds'
import type {Cleanup} from '../hand-over/orders'
import {commandFor, jobKey, referenceTo} from '../session/job-names'
import type {Session} from '../session/session'
import {liveJobOf} from '../session/tracking'
import {judgeAgain} from '../wait/judge-again'
import type {Waited, WaitedJob} from '../wait/waited'

const ABORTS: (number | null)[] = [EXIT.timeout, EXIT.stuck, EXIT.hungUp, EXIT.interrupted, EXIT.terminated]

/** CI systems follow a signal with a kill, some within 7 s. */
const AFTER_SIGNAL_MS = 4000
const OTHERWISE_MS = 25_000
const AGAIN_MS = 2000

interface CleanupOptions {
  policy: Cleanup
  keepsClaims: boolean
  /** Nobody is there to try again, so an outage is sat out for this long. */
  patienceMs?: number
}

/** The last attempt that was sent for one name, and how its wait ended if it had one. */
interface Made {
  draft: JobDraft
  waited?: WaitedJob
}

/**
 * Deletes, as `--cleanup` asks, jobs that were made from the `sent` drafts. The submission id proves which those are.
 * Returns the keys of the jobs that it has deleted, or found to have ended.
 */
export async function cleanUp(
  session: Session,
  sent: JobDraft[],
  {exitCode, jobs}: Waited,
  options: CleanupOptions,
): Promise<string[]> {
  const {policy, patienceMs = 0} = options
  // The wait for an earlier attempt says nothing of the job that has taken its name.
  const waitFor = (draft: JobDraft): WaitedJob | undefined =>
    jobs.find(({assessment}) => isMadeFrom(assessment.situation.snapshot.job, draft))
  const lastSent = new Map(sent.map((draft) => [jobKey(draft.object), draft]))
  const due = [...lastSent.values()]
    .map((draft): Made => ({draft, waited: waitFor(draft)}))
    .filter(({waited}) => isCleanedUp(policy, waited ? waited.exitCode : exitCode))
  if (due.length === 0) return []
  const cluster = await session.lastResort(exitCode > 128 ? AFTER_SIGNAL_MS : OTHERWISE_MS + patienceMs)
  const giveUpAt = Date.now() + patienceMs
  const persist = (made: Made): Promise<boolean> =>
    cleanUpOne(session, cluster, made, options).catch(async (error: unknown) => {
      if (!isPassing(error) || Date.now() >= giveUpAt) throw error
      await pause(AGAIN_MS, cluster.signal)
      return persist(made)
    })
  const over = await mapInParallel(due, async (made) => {
    const {object} = made.draft
    try {
      return (await persist(made)) ? [jobKey(object)] : []
    } catch (error) {
      const message = `--cleanup could not delete ${referenceTo(object)}: ${(error as Error).message}`
      session.tell(
        finding('cluster-error', message, {
          severity: 'warning',
          hint: hintOf('To delete it:', commandFor('delete', object)),
        }),
      )
      return []
    }
  })
  cluster.close()
  return over.flat()
}

export function isCleanedUp(policy: Cleanup, exitCode: number | null): boolean {
  return policy === 'always' || (policy === 'on-abort' && ABORTS.includes(exitCode))
}

/** Returns whether the job is now known to be over. */
async function cleanUpOne(
  session: Session,
  cluster: Cluster,
  made: Made,
  {policy, keepsClaims}: CleanupOptions,
): Promise<boolean> {
  const {kind, object} = made.draft
  const {name} = object.metadata
  const assessment = made.waited?.assessment
  const job = await namesakeOf(cluster, object)
  if (!job || !isMadeFrom(job, made.draft)) return false
  // The job may have ended since the wait last saw it. And some verdicts are only in an event, or are taken back.
  const hasEnded = hasVerdict(kind.status({job, parts: [], pods: []})) || assessment?.verdict !== undefined
  const whyKept = policy === 'on-abort' && (hasEnded ? 'it has ended' : await whyKeep(session, cluster, made, job))
  if (whyKept) {
    session.say(`kept, since ${whyKept} (--cleanup ${policy})`, name)
    return hasEnded
  }
  if (keepsClaims && (await isKeptForClaims(session, cluster, job, assessment?.situation.snapshot))) return false
  await deleteJob(cluster, {kind, job})
  if (!hasEnded && assessment) session.emit({type: 'seen', assessment, isDeleted: true})
  session.say(`deleted (--cleanup ${policy})`, name)
  return true
}

/** A signal or `--timeout` rests on nothing about the job, and leaves little time, so most jobs need no further request. */
async function whyKeep(
  session: Session,
  cluster: Cluster,
  {draft: {kind, object}, waited}: Made,
  job: KubeObject,
): Promise<string | undefined> {
  const isSuspended = (each: KubeObject): boolean => kind.status({job: each, parts: [], pods: []}).state === 'suspended'
  const grounds = waited?.grounds
  if (!grounds && !isSuspended(job)) return undefined
  const whyKept = await judgeAgain(
    session,
    cluster,
    grounds ? liveJobOf(grounds.assessment) : {kind, job},
    grounds ?? {},
  )
  // Nobody has stepped in where the manifest asked for that, and the job has never been let go.
  const isAsSubmitted = isSuspended(object) && job.metadata.generation === 1
  return whyKept === SUSPENDED && isAsSubmitted ? undefined : whyKept
}
