import type {Cluster} from '../../cluster/cluster'
import {hasStatus} from '../../cluster/errors'
import {uniqueBy} from '../../collections/groups'
import {clusterError, usageError} from '../../contract/command-error'
import type {Family, JobKind} from '../../kinds/job-kind'
import {dropKeys} from '../../kubernetes/fields'
import {isOwnedBy, uidOf, withoutServerFields} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import {type Reference, referencesOf} from '../../kubernetes/references'
import {CONFIG_MAP, SECRET, VOLUME_CLAIM} from '../../kubernetes/resources'
import type {Manifest} from '../../manifest/manifest'
import type {JobDraft} from '../../submission/draft'
import {listOf} from '../../text/phrases'
import {mapInParallel} from '../session/concurrency'
import {referenceTo} from '../session/job-names'
import type {Session} from '../session/session'

export interface Belongings {
  /** What the cluster will delete along with the old job. */
  doomed: KubeObject[]
  /** Copies of those that the new job needs and nothing else will make. */
  carried: KubeObject[]
}

export interface BelongingsOptions {
  deleteVolumes: boolean
  carryOver: boolean
}

/** Finds what would be lost with a job, and stops unless all of it can be kept or was given up. */
export async function belongingsOf(
  session: Session,
  family: Family,
  next: JobDraft,
  companions: Manifest[],
  options: BelongingsOptions,
): Promise<Belongings> {
  const cluster = await session.cluster()
  const {job: old} = family
  const remade = next.kind.dependents(next.object)
  const references = podReferences({...family, job: next.object}, next.kind).filter(
    ({kind, name}) => !remade.some((each) => each.kind === kind && each.name === name),
  )
  const isSupplied = ({kind, name}: {kind: string; name: string}): boolean =>
    companions.some(
      ({object}) =>
        object.kind === kind && object.metadata.name === name && object.metadata.namespace === old.metadata.namespace,
    )
  const [claims, settings] = await Promise.all([
    doomedClaims(session, family, next.kind),
    mapInParallel(
      references.filter(({kind}) => kind !== VOLUME_CLAIM.kind),
      (reference) => read(cluster, old, reference, options.carryOver && !reference.optional && !isSupplied(reference)),
    ),
  ])
  if (claims.names.length > 0 && !options.deleteVolumes) {
    throw usageError(
      `Deleting ${referenceTo(old)} would delete the volume ${claims.names.length === 1 ? 'claim' : 'claims'} ${listOf(claims.names)}, with any checkpoints there. Nothing was changed.`,
      'Copy out what you need, then add --delete-volumes.',
    )
  }
  const owned = settings.flatMap((object) => (object && goesWith(object, old) ? object : []))
  const carried = options.carryOver ? owned.filter(({kind, metadata}) => !isSupplied({kind, name: metadata.name})) : []
  return {doomed: [...owned, ...claims.objects], carried: carried.map(ownerless)}
}

function podReferences(family: Family, kind: JobKind): Reference[] {
  const specs = [...kind.templates(family.job).map(({template}) => template.spec), ...(kind.podSpecs?.(family) ?? [])]
  const all = specs.flatMap(referencesOf)
  // Where one use is optional and another is not, the required one must come last to win.
  const requiredLast = all.sort((a, b) => Number(b.optional) - Number(a.optional))
  return uniqueBy(requiredLast, ({kind, name}) => `${kind}/${name}`)
}

async function read(
  cluster: Cluster,
  job: KubeObject,
  {kind, name}: Reference,
  isNeeded: boolean,
): Promise<KubeObject | undefined> {
  try {
    return await cluster.get(kind === SECRET.kind ? SECRET : CONFIG_MAP, job.metadata.namespace, name)
  } catch (error) {
    if (!hasStatus(error, 403)) throw error
    if (!isNeeded) return undefined
    const message = `The job uses ${kind} ${name}, which you may not read. If ${referenceTo(job)} owns it, deleting the job would destroy it, so nothing was changed.`
    const hint = 'Ask for the right to get it. If you know that the job does not own it, add --no-carry-over.'
    throw clusterError(message, hint)
  }
}

async function doomedClaims(
  session: Session,
  {job, parts}: Family,
  kind: JobKind,
): Promise<{names: string[]; objects: KubeObject[]}> {
  const cluster = await session.cluster()
  try {
    const keep = (claim: KubeObject): KubeObject | undefined =>
      [job, ...parts].some((owner) => goesWith(claim, owner)) ? claim : undefined
    const {items} = await cluster.list(VOLUME_CLAIM, {namespace: job.metadata.namespace, keep})
    return {names: items.map((claim) => claim.metadata.name), objects: items}
  } catch (error) {
    if (!hasStatus(error, 403)) throw error
    return {names: kind.ownedClaims(job, parts), objects: []}
  }
}

function goesWith(object: KubeObject, job: KubeObject): boolean {
  return isOwnedBy(object, uidOf(job)) && object.metadata.ownerReferences?.length === 1
}

function ownerless(object: KubeObject): KubeObject {
  const copy = withoutServerFields(object)
  dropKeys(copy, ['metadata'], ['ownerReferences', 'finalizers'])
  return copy
}
