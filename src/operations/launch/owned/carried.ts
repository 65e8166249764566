import {mapInParallel} from '../../../base/parallel'
import {clusterError, conflictError} from '../../../contract/command-error'
import {isCopy, type JobDraft} from '../../../draft/draft'
import {isNamedLike, isSameObject, ownersOf} from '../../../draft/ownership'
import type {KubeObject} from '../../../kube/api/objects'
import {referencesOf} from '../../../kube/api/references'
import {isKind, SERVICE} from '../../../kube/api/resources'
import type {Cluster} from '../../../kube/client/cluster'
import {isPassing} from '../../../kube/client/errors'
import {referenceTo} from '../../session/job-names'
import type {Session} from '../../session/session'
import {makeEarly, ownAfterEarly, removeUnused} from './early'
import {coreTypeOf, isOurs, tryOut} from './own'
import type {OwnedObjects} from './owned-objects'

/**
 * What a job takes over from its predecessor or copies from its original. What a pod would start without is made before
 * the job, given the rights to hand it over and to take it back. The rest is made after the job, which owns it at once.
 */
export function carriedObjects(session: Session, cluster: Cluster, job: JobDraft, objects: KubeObject[]): OwnedObjects {
  const early: KubeObject[] = []
  const found = new Map<KubeObject, KubeObject>()
  const may = async (verb: string, object: KubeObject): Promise<boolean> => {
    const {namespace, name} = object.metadata
    const type = coreTypeOf(object)
    // Most accounts have a right for a whole namespace, so one answer serves every job of a sweep.
    const forAnyName = session.once(`right to ${verb} ${object.kind} in ${namespace}`, () =>
      cluster.allows({verb, type, namespace}).catch(() => undefined),
    )
    if (await forAnyName) return true
    return (await cluster.allows({verb, type, namespace, name})) !== false
  }
  const checkOne = async (object: KubeObject): Promise<void> => {
    const [there, rights] = await Promise.all([
      tryOut(cluster, object),
      Promise.all(isWaitedFor(object, job) ? [false] : [may('patch', object), may('delete', object)]),
    ])
    if (rights.every(Boolean)) early.push(object)
    if (!there || ownersOf(there).some((owner) => isNamedLike(owner, job.object))) return
    if (!isOurs(there)) refuseNamesake(job, object)
    else if (!(await may('patch', object)))
      throw clusterError(
        `${referenceTo(object)} exists and has to be given to ${referenceTo(job.object)}, and you may not patch it.`,
        'Ask for that right, or give the job another name.',
      )
  }
  const makeOne = (object: KubeObject, lagMs: number): Promise<unknown> =>
    makeEarly(cluster, object, job.object, lagMs).then(
      (there) => found.set(object, there),
      (error: unknown) => {
        // It is tried again after the job, with more patience.
        if (!isPassing(error)) throw error
      },
    )
  return {
    objects,
    check: async () => void (await mapInParallel(objects, checkOne)),
    beforeCreate: async (lagMs) => void (await mapInParallel(early, (object) => makeOne(object, lagMs))),
    afterCreate: (live) => ownAfterEarly(cluster, objects, found, live),
    rollBack: async () => void (await mapInParallel(early, (object) => removeUnused(session, object, job.object))),
  }
}

/** A pod waits for a Secret or a ConfigMap that it requires, and for nothing else. */
function isWaitedFor(object: KubeObject, {kind, object: job}: JobDraft): boolean {
  const references = kind.templates(job).flatMap(({template}) => referencesOf(template.spec))
  const isOptional = references.some(
    (each) => each.optional && each.kind === object.kind && each.name === object.metadata.name,
  )
  return !isKind(object, SERVICE) && !isOptional
}

/** The job would run with someone else's object in place of its own. */
function refuseNamesake(job: JobDraft, object: KubeObject): void {
  if (!(isCopy(job) || !job.original) || !job.owned.some((each) => isSameObject(each, object))) return
  const message = `${referenceTo(job.object)} needs a ${referenceTo(object)} of its own, and that name is taken.`
  throw conflictError(message, 'Give the job another name.')
}
