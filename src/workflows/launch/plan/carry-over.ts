import {uniqueBy} from '../../../collections/groups'
import {clusterError, usageError} from '../../../contract/command-error'
import type {Family, JobKind} from '../../../kinds/job-kind'
import {inNamespace} from '../../../kubernetes/metadata'
import type {KubeObject} from '../../../kubernetes/objects'
import {type Reference, referencesOf} from '../../../kubernetes/references'
import {isKind, SERVICE, VOLUME_CLAIM} from '../../../kubernetes/resources'
import type {Manifest} from '../../../manifest/manifest'
import type {JobDraft} from '../../../submission/draft'
import {goesWith, isSameObject, ownerless} from '../../../submission/ownership'
import {uses} from '../../../submission/uses'
import {listOf} from '../../../text/phrases'
import {claimsGoingWith} from '../../remove/owned-claims'
import {referenceTo} from '../../session/job-names'
import type {Session} from '../../session/session'
import type {Named, Predecessors} from './predecessors'

export interface CarryOverOptions {
  deleteVolumes: boolean
  carryOver: boolean
}

export interface CarryOver {
  /** What the cluster will delete along with the old job. */
  goesWithOld: KubeObject[]
  /** Copies of those that the new job may need. */
  copies: KubeObject[]
}

/** Finds what would be lost with a job, and stops unless all of it can be kept or was given up. */
export async function carryOverFrom(
  session: Session,
  predecessors: Predecessors,
  family: Family,
  {kind, object}: JobDraft,
  companions: Manifest[],
  options: CarryOverOptions,
): Promise<CarryOver> {
  const {job: old} = family
  const remade = kind.dependents(object)
  const references = podReferences({...family, job: object}, kind).filter(
    (use) => use.kind !== VOLUME_CLAIM.kind && !remade.some((each) => each.kind === use.kind && each.name === use.name),
  )
  const [[claims = {names: [], objects: []}], {objects, forbidden}] = await Promise.all([
    claimsGoingWith(session, [family]),
    predecessors.ownedAround(old, kind, references),
  ])
  const needed = forbidden.find((use) => !use.optional && !isSupplied(use, object, companions))
  if (needed && options.carryOver) {
    throw clusterError(
      `The job uses ${needed.kind} ${needed.name}, which you may not read. If ${referenceTo(old)} owns it, deleting the job would destroy it, so nothing was changed.`,
      'Ask for the right to get it. If you know that the job does not own it, add --no-carry-over.',
    )
  }
  if (claims.names.length > 0 && !options.deleteVolumes) {
    throw usageError(
      `Deleting ${referenceTo(old)} would delete the volume ${claims.names.length === 1 ? 'claim' : 'claims'} ${listOf(claims.names)}, with any checkpoints there. Nothing was changed.`,
      'Copy out what you need, then add --delete-volumes.',
    )
  }
  const owned = objects.filter((each) => goesWith(each, old))
  const copies = options.carryOver ? owned.map((each) => ownerless(each, old)) : []
  return {goesWithOld: [...owned, ...claims.objects], copies}
}

/** What a job is to own besides its files. `earlier` are from a backup and from the old job; the last of a name wins. */
export function carriedBy(job: JobDraft, earlier: KubeObject[], companions: Manifest[]): KubeObject[] {
  const {object, files} = job
  const own = job.owned
    .map((each) => inNamespace(each, object.metadata.namespace))
    .filter((each) => isKind(each, SERVICE) || uses(object, each))
  return uniqueBy([...earlier, ...own], ({kind, metadata}) => `${kind} ${metadata.name}`).filter(
    (each) =>
      !isSupplied({kind: each.kind, name: each.metadata.name}, object, companions) &&
      !files?.objects.some((other) => isSameObject(each, other)),
  )
}

function isSupplied({kind, name}: Named, job: KubeObject, companions: Manifest[]): boolean {
  return companions.some(
    ({object}) =>
      object.kind === kind && object.metadata.name === name && object.metadata.namespace === job.metadata.namespace,
  )
}

function podReferences(family: Family, kind: JobKind): Reference[] {
  const specs = [...kind.templates(family.job).map(({template}) => template.spec), ...(kind.podSpecs?.(family) ?? [])]
  const all = specs.flatMap(referencesOf)
  // Where one use is optional and another is not, the required one must come last to win.
  const requiredLast = all.sort((a, b) => Number(b.optional) - Number(a.optional))
  return uniqueBy(requiredLast, ({kind, name}) => `${kind}/${name}`)
}
