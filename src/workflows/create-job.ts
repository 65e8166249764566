import {ApiError, ConnectionError, hasStatus} from '../cluster/errors'
import type {KubeObject} from '../kubernetes/objects'
import type {Feed} from '../observe/feed'
import type {Observer} from '../observe/observer'
import type {JobDraft} from '../submission/draft'
import {submissionIdOf} from '../submission/identity'
import {refusalOf} from '../submission/refusals'
import {withAdvice} from './command-errors'
import {pause} from './concurrency'
import {typeOf} from './served-kinds'
import {reportWarnings} from './server-check'
import {commandFor, type Session} from './session'
import {lostTheRace} from './vacancy-errors'

const MOST_TRIES = 4

/**
 * Creates the job exactly once. Where a reply is lost, the submission id tells whether the request landed.
 * `witness` watches the name, for a job that can end and expire before anyone asks.
 */
export async function createJob(
  session: Session,
  draft: JobDraft,
  observer: Observer,
  witness: Feed | undefined,
): Promise<KubeObject> {
  const cluster = await session.cluster()
  const {object} = draft
  const type = await typeOf(cluster, object)
  const isOurs = (job: KubeObject): boolean => submissionIdOf(job) === submissionIdOf(object)
  const listsBefore = witness?.lists
  let sighted: KubeObject | undefined
  const unsubscribe = observer.subscribe((seen) => {
    if (seen?.kind === object.kind && isOurs(seen)) sighted = seen
  })
  try {
    for (let tries = 1; ; tries++) {
      try {
        const created = await cluster.create(type, object)
        reportWarnings(session, draft, created.warnings)
        return created.object
      } catch (error) {
        const refusal = refusalOf(error, draft)
        if (refusal || !(hasStatus(error, 409) || mayHaveLanded(error))) throw refusal ?? error
        const unsure = `The job may have been created. To see:\n  ${commandFor(session, 'describe', object)}`
        if (!hasStatus(error, 409)) await pause(200 * tries, session.signal)
        const live = await cluster
          .get(type, object.metadata.namespace, object.metadata.name)
          .catch((failure: unknown) => {
            throw withAdvice(failure, unsure)
          })
        if (live && isOurs(live)) return live
        if (sighted) return sighted
        if (live) throw lostTheRace(session, object)
        const mayHaveExpired = witness !== undefined && (witness.state !== 'complete' || witness.lists !== listsBefore)
        if (mayHaveExpired && expires(draft))
          throw withAdvice(error, 'The job may have run and been removed by its TTL, so it was not sent again.')
        if (tries === MOST_TRIES) throw error
      }
    }
  } finally {
    unsubscribe()
  }
}

export function expires({kind, object}: JobDraft): boolean {
  return kind.status({job: object, parts: [], pods: []}).expires
}

function mayHaveLanded(error: unknown): boolean {
  return (error instanceof ConnectionError && error.mayHaveLanded) || (error instanceof ApiError && error.status >= 500)
}
