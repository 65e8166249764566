import type {Cluster} from '../cluster/cluster'
import {ApiError, hasStatus} from '../cluster/errors'
import {CommandError} from '../contract/command-error'
import {combineExitCodes, EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {kindOf} from '../kinds/registry'
import type {KubeObject} from '../kubernetes/objects'
import {isKind, NAMESPACE} from '../kubernetes/resources'
import type {Manifest} from '../manifest/manifest'
import {locateWarning} from '../manifest/server-refusal'
import type {Draft} from '../submission/draft'
import {fitsWithoutPredecessor, isMissingNamespace, isOverQuota, refusalOf} from '../submission/refusals'
import {mapInParallel, pause} from './concurrency'
import {typeOf} from './served-kinds'
import type {Session} from './session'

/** A quota's count and a webhook's cache trail the change that lifts their refusal. */
const CATCH_UP_MS = 20_000

/** Gives each object its namespace, or none where its kind has none. A kind that the cluster lacks is exit 7. */
export async function placeInCluster(cluster: Cluster, {jobs, companions}: Draft): Promise<void> {
  for (const {object} of [...jobs, ...companions]) {
    const {namespaced} = await typeOf(cluster, object, kindOf(object))
    object.metadata.namespace = namespaced ? (object.metadata.namespace ?? cluster.namespace) : undefined
  }
}

/**
 * A strict dry run of everything, with all refusals reported at once.
 * Returns what was refused only for a cause that this command will remove, to check again then.
 */
export async function checkOnServer(
  session: Session,
  draft: Draft,
  predecessorOf: (job: Manifest) => KubeObject | undefined,
): Promise<Manifest[]> {
  const deferred: Manifest[] = []
  const refusals = await mapInParallel([...draft.companions, ...draft.jobs], async (manifest) => {
    try {
      await dryRun(session, manifest)
      return []
    } catch (error) {
      if (isMissingNamespace(error) && bringsNamespace(draft, manifest)) {
        deferred.push(manifest)
        return checkElsewhere(session, manifest)
      }
      if (!willPass(error, manifest, draft, predecessorOf(manifest))) return [refusalOrThrow(error, manifest)]
      deferred.push(manifest)
      return []
    }
  })
  const errors = refusals.flat()
  if (errors.length === 0) return deferred
  const codes = errors.map(({exitCode}) => exitCode)
  throw new CommandError(
    codes.includes(EXIT.invalid) ? EXIT.invalid : combineExitCodes(codes),
    errors.flatMap(({findings}) => findings),
  )
}

export async function checkAgain(session: Session, manifest: Manifest): Promise<void> {
  const giveUpAt = Date.now() + CATCH_UP_MS
  for (let delay = 50; ; delay = Math.min(1000, delay * 2)) {
    try {
      return await dryRun(session, manifest)
    } catch (error) {
      const mayClear = isOverQuota(error) || (error instanceof ApiError && NOT_YET.test(error.message))
      if (!mayClear || Date.now() > giveUpAt) throw refusalOrThrow(error, manifest)
    }
    await pause(delay, session.signal)
  }
}

export function reportWarnings(session: Session, manifest: Manifest, warnings: string[]): void {
  for (const text of warnings)
    session.ledger.add(finding('server-warning', text, {...locateWarning(manifest, text), excerpt: undefined}))
}

async function dryRun(session: Session, manifest: Manifest): Promise<void> {
  const cluster = await session.cluster()
  const {object} = manifest
  const type = await typeOf(cluster, object)
  try {
    const {warnings} = await cluster[kindOf(object) ? 'create' : 'apply'](type, object, {dryRun: true})
    reportWarnings(session, manifest, warnings)
  } catch (error) {
    // The server looks at the name last, so this answer means that all else is in order.
    if (!hasStatus(error, 409) || error.reason !== 'AlreadyExists') throw error
    reportWarnings(session, manifest, error.warnings)
  }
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
async function checkElsewhere(session: Session, manifest: Manifest): Promise<CommandError[]> {
  const {object} = manifest
  try {
    await dryRun(session, {...manifest, object: {...object, metadata: {...object.metadata, namespace: 'default'}}})
    return []
  } catch (error) {
    const isAboutFields = hasStatus(error, 400, 422, 500) && !/denied|immutable/.test(error.message)
    const refusal = isAboutFields ? refusalOf(error, manifest) : undefined
    return refusal ? [refusal] : []
  }
}

const NOT_YET =
  /not found|does not exist|doesn't exist|unable to find|must be created|no \w+ with name|status is|already exists/i

function willPass(
  error: unknown,
  {object}: Manifest,
  {companions}: Draft,
  predecessor: KubeObject | undefined,
): boolean {
  if (!(error instanceof ApiError) || error.status === 401) return false
  if (isOverQuota(error)) return predecessor !== undefined && fitsWithoutPredecessor(error)
  const words = new Set(error.message.split(/[^\w.-]+/).map((word) => word.replace(/\.$/, '')))
  const names = (name: string): boolean => words.has(name)
  const claims = (predecessor && kindOf(predecessor)?.ownedClaims(predecessor)) ?? []
  if (/denied/.test(error.message) && claims.some(names)) return true
  const others = companions.filter(
    (each) => each.object !== object && each.object.metadata.name !== object.metadata.name,
  )
  const isOnlyFault = (error.details.causes?.length ?? 0) <= 1
  const namesake = companions.some(
    (each) =>
      each.object !== object && error.message.includes(`${each.object.kind}`) && names(each.object.metadata.name),
  )
  return (
    isOnlyFault && NOT_YET.test(error.message) && (namesake || others.some((each) => names(each.object.metadata.name)))
  )
}
