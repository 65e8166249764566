import {pause} from '../../cluster/cancellation'
import type {Cluster} from '../../cluster/cluster'
import {hasStatus, isPassing} from '../../cluster/errors'
import {backoff} from '../../cluster/timeouts'
import {timeoutError} from '../../contract/command-error'
import {isTerminating, uidOf} from '../../kubernetes/metadata'
import type {KubeObject} from '../../kubernetes/objects'
import {CONFIG_MAP, isKind, SECRET} from '../../kubernetes/resources'
import {isOverQuota} from '../../submission/refusals'
import {isFilesSecret} from '../../submission/shipped-files'
import {mapInParallel} from '../session/concurrency'
import {referenceTo} from '../session/job-names'

/** How long the old job's copy of an object may take to go, or the cluster to come back. */
const HAND_OVER_MS = 20_000

/** Makes the carried objects again, owned by the new job. Of those already there, only trainctl's own are touched. */
export async function handOver(cluster: Cluster, carried: KubeObject[], job: KubeObject): Promise<void> {
  const giveUpAt = Date.now() + HAND_OVER_MS
  await mapInParallel(carried, async (object) => {
    for (let tries = 1; ; tries++) {
      try {
        if (await placeBelonging(cluster, object, job)) return
        const message = `The old job's ${referenceTo(object)} has not gone yet, so the new job's cannot be made.`
        if (Date.now() > giveUpAt) throw timeoutError(message)
      } catch (error) {
        if (!(isPassing(error) || hasStatus(error, 404, 409)) || Date.now() > giveUpAt) throw error
      }
      await pause(Math.min(backoff(tries), 2000), cluster.signal)
    }
  })
}

/** False while a namesake is there that will go with an earlier job. Taking that one for good would lose the object. */
async function placeBelonging(cluster: Cluster, object: KubeObject, job: KubeObject): Promise<boolean> {
  const type = isKind(object, SECRET) ? SECRET : CONFIG_MAP
  const {namespace, name} = object.metadata
  const ownerReferences = [
    {apiVersion: job.apiVersion, kind: job.kind, name: job.metadata.name, uid: uidOf(job), controller: true},
  ]
  const there = await cluster.get(type, namespace, name)
  if (there && isTerminating(there)) return false
  if (!there) await cluster.create(type, {...object, metadata: {...object.metadata, ownerReferences}})
  else if (isFilesSecret(there))
    await cluster.patch(type, namespace, name, {metadata: {uid: uidOf(there), ownerReferences}})
  else return !goesWithPredecessor(there, job)
  return true
}

function goesWithPredecessor({metadata: {ownerReferences = []}}: KubeObject, job: KubeObject): boolean {
  const [owner, ...more] = ownerReferences
  return more.length === 0 && owner?.kind === job.kind && owner.name === job.metadata.name && owner.uid !== uidOf(job)
}

/** Whether the cluster holds each of these again, and for longer than an earlier job of this one's name lasts. */
export async function areInPlace(cluster: Cluster, carried: KubeObject[], job: KubeObject): Promise<boolean> {
  const found = await mapInParallel(carried, (object) =>
    cluster.get(isKind(object, SECRET) ? SECRET : CONFIG_MAP, object.metadata.namespace, object.metadata.name),
  )
  return found.every((there) => there && !isTerminating(there) && !goesWithPredecessor(there, job))
}

/** Proves, before anything is deleted, that the carried objects can be made again. */
export async function checkHandOver(cluster: Cluster, carried: KubeObject[]): Promise<void> {
  await mapInParallel(carried, async (object) => {
    try {
      await cluster.create(isKind(object, SECRET) ? SECRET : CONFIG_MAP, object, {dryRun: true})
    } catch (error) {
      if (!hasStatus(error, 409) && !isOverQuota(error)) throw error
    }
  })
}
