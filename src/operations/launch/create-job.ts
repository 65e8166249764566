import {pause} from '../../base/cancellation'
import {type Hint, hintOf} from '../../contract/hints'
import type {JobDraft} from '../../draft/draft'
import {submissionIdOf} from '../../draft/identity'
import type {KubeObject} from '../../kube/api/objects'
import {fieldSelectorOf, queryFor} from '../../kube/api/query'
import {ApiError, ConnectionError, hasStatus, isPassing} from '../../kube/client/errors'
import {backoff} from '../../kube/client/timeouts'
import {refusalOf} from '../../validate/refusal/refusals'
import {lostTheRace} from '../delete/termination-errors'
import {typeOf} from '../find/served-kinds'
import {withAdvice} from '../session/command-errors'
import {commandFor} from '../session/job-names'
import type {Session} from '../session/session'
import {despiteQuotaLag} from '../validate/quota-lag'
import {reportWarnings} from '../validate/server-check'

const MOST_TRIES = 4

/** How long after a create its fate is asked for again. With the last request, that keeps a dead server to 30 s. */
const INQUIRY_MS = 15_000

/** A command that was going to wait anyway can sit out a restart of the API server. */
const INQUIRY_BEFORE_WAIT_MS = 300_000

export interface CreateOptions {
  willWait: boolean
  quotaLagMs: number
  /** Told whether the job may exist without that being known, since the command can be cut short at any moment. */
  onDoubt(isInDoubt: boolean): void
}

/** Creates the job exactly once. Where a reply is lost, the submission id tells whether the request landed. */
export async function createJob(session: Session, draft: JobDraft, options: CreateOptions): Promise<KubeObject> {
  const cluster = await session.cluster()
  const {object} = draft
  const {namespace, name} = object.metadata
  const type = await typeOf(cluster, object)
  const isOurs = (job: KubeObject): boolean => submissionIdOf(job) === submissionIdOf(object)
  // A job with a TTL can end and be removed before anyone asks. Then only a replay of the name's changes shows that it was there.
  const selection = {namespace, fieldSelector: fieldSelectorOf(queryFor(type, {name}))}
  const changesSince = expires(draft) ? await cluster.mark(type, selection).catch(refusedLater) : async () => []
  let wasUnsure = false
  for (let tries = 1; ; tries++) {
    const giveUpAt = Date.now() + (options.willWait ? INQUIRY_BEFORE_WAIT_MS : INQUIRY_MS)
    try {
      options.onDoubt(true)
      const created = await despiteQuotaLag(options.quotaLagMs, session.signal, () => cluster.create(type, object))
      reportWarnings(session, draft, created.warnings)
      return created.object
    } catch (error) {
      session.signal.throwIfAborted()
      const refusal = refusalOf(error, draft)
      wasUnsure ||= !refusal && mayHaveLanded(error)
      options.onDoubt(wasUnsure)
      // Nobody is there to run a wait again, least of all between two attempts.
      const isWorthRepeating = options.willWait && isPassing(error)
      if (refusal || !(hasStatus(error, 409) || wasUnsure || isWorthRepeating)) throw refusal ?? error
      await pause(hasStatus(error, 409) ? 0 : 200 * tries, session.signal)
      const inquire = <T>(ask: () => Promise<T>, advice: Hint): Promise<T> =>
        persist(session, name, giveUpAt, ask).catch((failure: unknown) => {
          throw withAdvice(hasStatus(failure, 403, 410) ? error : failure, advice)
        })
      const live = await inquire(
        () => cluster.get(type, namespace, name),
        hintOf('To see whether the job was created:', commandFor('describe', object)),
      )
      if (live && isOurs(live)) return live
      const past = wasUnsure
        ? await inquire(changesSince, 'The job may have run and been removed by its TTL, so it was not sent again.')
        : []
      const sighted = past.findLast(isOurs)
      if (sighted) return sighted
      options.onDoubt(false)
      if (live) throw lostTheRace(object)
      if (tries === MOST_TRIES) throw error
    }
  }
}

/** Without the right to list there is no replay, which matters only if a reply is lost. */
function refusedLater(error: unknown): () => Promise<KubeObject[]> {
  if (!hasStatus(error, 403)) throw error
  return () => Promise.reject(error)
}

async function persist<T>(session: Session, name: string, giveUpAt: number, ask: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await ask()
    } catch (error) {
      if (!isPassing(error) || hasStatus(error, 410) || Date.now() > giveUpAt) throw error
      if (failures === 1) session.say(`reconnecting, to learn if it was created: ${(error as Error).message}`, name)
      await pause(Math.min(backoff(failures), 3000), session.signal)
    }
  }
}

function expires({kind, object}: JobDraft): boolean {
  return kind.status({job: object, parts: [], pods: []}).expires
}

function mayHaveLanded(error: unknown): boolean {
  return (error instanceof ConnectionError && error.mayHaveLanded) || (error instanceof ApiError && error.status >= 500)
}
