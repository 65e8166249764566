import {mapInParallel} from '../../base/parallel'
import type {CommandError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {submitterOf} from '../../contract/submitter'
import type {Draft, JobDraft} from '../../draft/draft'
import {signed} from '../../draft/identity'
import type {Problem} from '../../kinds/checks/kind-checks'
import type {Kinds} from '../../kinds/kinds'
import {inNamespace} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {isKind, NAMESPACE} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {ApiError, hasStatus} from '../../kube/client/errors'
import type {Manifest} from '../../manifest/manifest'
import {redactor} from '../../masking'
import type {ServerAnswer} from '../../validate/live/reconcile'
import {
  blamesManifest,
  fitsWithoutPredecessor,
  isMissingNamespace,
  isNotAllowed,
  isOverQuota,
  refusalOf,
} from '../../validate/refusal/refusals'
import {locateWarning, refusedFields} from '../../validate/refusal/server-refusal'
import {typeOf} from '../find/served-kinds'
import {asCommandError} from '../session/command-errors'
import type {Session} from '../session/session'
import {CATCH_UP_MS, despiteQuotaLag} from './quota-lag'

/** Gives each object its namespace, or none where its kind has none. A kind that the cluster lacks is exit 7. */
export async function placeInCluster(kinds: Kinds, cluster: Cluster, draft: Draft): Promise<Draft> {
  const place = async <T extends Manifest>(manifest: T): Promise<T> => {
    const {object} = manifest
    const {namespaced} = await typeOf(cluster, object, kinds.of(object))
    const namespace = namespaced ? (object.metadata.namespace ?? cluster.namespace) : undefined
    return {...manifest, object: inNamespace(object, namespace)}
  }
  // Only the dry run of a job waits for the user's name, and reports a failure to get it.
  if (!draft.jobs.every(isHandedOn)) cluster.user().catch(() => undefined)
  return {
    ...draft,
    jobs: await mapInParallel(draft.jobs, place),
    companions: await mapInParallel(draft.companions, place),
  }
}

/** The job as it is sent, which names its submitter. */
export async function withSubmitter(cluster: Cluster, job: JobDraft): Promise<JobDraft> {
  return isHandedOn(job) ? job : {...job, object: signed(job.object, await cluster.user())}
}

/** A supervisor makes a job, or its next attempt, for someone else. Whoever copies a job submits it anew. */
function isHandedOn({original, replaces, object}: JobDraft): boolean {
  return !original && (replaces !== undefined || submitterOf(object) !== undefined)
}

/** A strict dry run of one object. What says nothing of the object, such as a lost connection, is thrown. */
export async function askServer(
  kinds: Kinds,
  cluster: Cluster,
  manifest: Manifest,
  draft: Draft,
  predecessor: () => Promise<KubeObject | undefined>,
): Promise<ServerAnswer> {
  const {object} = manifest
  try {
    return {outcome: 'accepted', refused: [], ...(await dryRun(cluster, object, isJob(manifest)))}
  } catch (error) {
    if (!(error instanceof ApiError)) throw error
    const answer = {warnings: error.warnings, refused: []}
    if (isMissingNamespace(error) && bringsNamespace(draft, manifest))
      return {...answer, outcome: 'deferred', refused: await checkElsewhere(cluster, manifest)}
    if (willPass(kinds, error, manifest, draft, await predecessor())) return {...answer, outcome: 'deferred'}
    if (blamesManifest(error)) return {...answer, outcome: 'refused', refused: fieldsIn(error, object)}
    if (isNotAllowed(error)) return {...answer, outcome: 'forbidden', obstacle: asCommandError(error)}
    const obstacle = refusalOrThrow(error, manifest)
    if (isMissingNamespace(error)) return {...answer, outcome: 'no-namespace', obstacle}
    return {...answer, outcome: isOverQuota(error) ? 'over-quota' : 'refused', obstacle}
  }
}

/** Repeats a dry run that was deferred, once what stood in its way has been made or deleted. */
export async function checkAgain(session: Session, manifest: Manifest): Promise<void> {
  const ask = async (): ReturnType<typeof dryRun> => dryRun(await session.cluster(), manifest.object, isJob(manifest))
  const mayClear = (error: unknown): boolean =>
    isOverQuota(error) || (error instanceof ApiError && NOT_YET.test(error.message))
  const {warnings} = await despiteQuotaLag(CATCH_UP_MS, session.signal, ask, mayClear).catch((error: unknown) => {
    throw refusalOrThrow(error, manifest)
  })
  reportWarnings(session, manifest, warnings)
}

/** Passes on what the dry run has not said already. */
export function reportWarnings(session: Session, manifest: Manifest, warnings: string[]): void {
  for (const text of warnings) {
    const place = locateWarning(manifest, text)
    const warning = finding('server-warning', redactor(manifest.object)(text), {...place, excerpt: undefined})
    session.tell(warning, ({field}) => /fractional byte/.test(text) && field === place.field)
  }
}

function isJob(manifest: Manifest): boolean {
  return 'kind' in manifest
}

async function dryRun(
  cluster: Cluster,
  object: KubeObject,
  isCreated: boolean,
): Promise<{object?: KubeObject; warnings: string[]}> {
  const type = await typeOf(cluster, object)
  try {
    return await cluster[isCreated ? 'create' : 'apply'](type, object, {dryRun: true})
  } catch (error) {
    // The server looks at the name last, so this answer means that all else is in order.
    if (!hasStatus(error, 409) || error.reason !== 'AlreadyExists') throw error
    return {warnings: error.warnings}
  }
}

function fieldsIn({message, details}: ApiError, object: KubeObject): Problem[] {
  return refusedFields(object, {message, causes: details.causes})
}

function refusalOrThrow(error: unknown, manifest: Manifest): CommandError {
  const refusal = refusalOf(error, manifest)
  if (refusal) return refusal
  throw error
}

function bringsNamespace({companions}: Draft, {object}: Manifest): boolean {
  return companions.some(
    (each) => isKind(each.object, NAMESPACE) && each.object.metadata.name === object.metadata.namespace,
  )
}

/** The fields of an object bound for a namespace that is yet to be made can be checked in any other. */
async function checkElsewhere(cluster: Cluster, manifest: Manifest): Promise<Problem[]> {
  const {object} = manifest
  try {
    await dryRun(cluster, inNamespace(object, 'default'), isJob(manifest))
    return []
  } catch (error) {
    const isAboutFields = hasStatus(error, 400, 422, 500) && !/denied|immutable/.test(error.message)
    return isAboutFields && blamesManifest(error) ? fieldsIn(error, object) : []
  }
}

const NOT_YET =
  /not found|does not exist|doesn't exist|unable to find|must be created|no \w+ with name|status is|already exists/i

/** Whether the refusal is over the job that this command replaces, or over a companion that it is yet to make. */
function willPass(
  kinds: Kinds,
  error: ApiError,
  {object}: Manifest,
  {companions}: Draft,
  predecessor: KubeObject | undefined,
): boolean {
  if (error.status === 401) return false
  if (isOverQuota(error)) return predecessor !== undefined && fitsWithoutPredecessor(error)
  const words = new Set(error.message.split(/[^\w.-]+/).map((word) => word.replace(/\.$/, '')))
  const names = (name: string): boolean => words.has(name)
  const claims = (predecessor && kinds.of(predecessor)?.ownedClaims(predecessor)) ?? []
  if (/denied/.test(error.message) && claims.some(names)) return true
  const isOnlyFault = (error.details.causes?.length ?? 0) <= 1
  // Any message may have the object's own name, so a companion of that name counts only with its kind.
  const isMeant = ({object: other}: Manifest): boolean =>
    other !== object &&
    names(other.metadata.name) &&
    (other.metadata.name !== object.metadata.name || error.message.includes(other.kind))
  return isOnlyFault && NOT_YET.test(error.message) && companions.some(isMeant)
}
