import {pause} from '../../base/cancellation'
import {mapInParallel} from '../../base/parallel'
import {listOf} from '../../base/phrases'
import {parseTime} from '../../base/time'
import {clusterError} from '../../contract/command-error'
import {valueAt} from '../../kube/api/fields'
import {createdAt, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {BATCH_JOB, SECRET} from '../../kube/api/resources'
import type {Access, Cluster} from '../../kube/client/cluster'
import {READY} from '../../supervision/manifests'
import {ordersName} from '../../supervision/names'
import type {Orders} from '../hand-over/orders'

const WEEK_SECONDS = 7 * 24 * 3600

/** A new binding takes a moment to reach every API server. */
const GRANT_MS = 10_000

/** This is time to exit, or for a command that has dismissed it to take the job's objects back. */
const LAST_SECONDS = 60

/** The supervisor's dealings with its own Job, whose deadline and time to live say when all of it goes. */
export class OwnJob {
  private constructor(
    private readonly cluster: Cluster,
    readonly object: KubeObject,
  ) {}

  /** Refuses the work unless the account may do all that it takes. */
  static async open(cluster: Cluster, {namespace, name, needs}: Orders): Promise<OwnJob> {
    const read = (): Promise<KubeObject | undefined> => cluster.get(BATCH_JOB, namespace, name)
    const known = await read().catch(() => undefined)
    if (known?.metadata.annotations?.[READY]) return new OwnJob(cluster, known)
    await checkNeeds(cluster, needs)
    const job = await read()
    if (!job) throw clusterError(`job/${name} has been deleted.`)
    return new OwnJob(cluster, job)
  }

  /** It has taken a job over, in this process or an earlier one. */
  get hasServed(): boolean {
    return valueAt(this.object, ['spec', 'ttlSecondsAfterFinished']) !== 0
  }

  /** An earlier process said that it was ready, so the command may have gone on while none was there. */
  get isRestarted(): boolean {
    return Boolean(this.object.metadata.annotations?.[READY])
  }

  sayReady(): Promise<void> {
    return this.patch({}, {[READY]: 'true'})
  }

  stayForTheJob(): Promise<void> {
    return this.patch({activeDeadlineSeconds: null, ttlSecondsAfterFinished: WEEK_SECONDS})
  }

  /** Its record is gone, so there is nothing to keep. */
  goSoon(): Promise<void> {
    return this.patch({ttlSecondsAfterFinished: LAST_SECONDS})
  }

  /** Gives up its account, program and orders. No pod can start without them, so a deadline ends the Job if this one dies. */
  async retire(): Promise<void> {
    const {cluster, object} = this
    const {namespace, name} = object.metadata
    const startedAt = parseTime(valueAt(object, ['status', 'startTime']) as string) ?? createdAt(object)
    await this.patch({activeDeadlineSeconds: Math.ceil((cluster.now() - startedAt) / 1000) + LAST_SECONDS})
    const orders = await cluster.get(SECRET, namespace, ordersName(name))
    if (orders)
      await cluster.delete(SECRET, namespace, ordersName(name), {uid: uidOf(orders), propagation: 'Background'})
  }

  private async patch(spec: object, annotations?: Record<string, string>): Promise<void> {
    const {namespace, name, uid} = this.object.metadata
    await this.cluster.patch(BATCH_JOB, namespace, name, {metadata: {uid, annotations}, spec})
  }
}

async function checkNeeds(cluster: Cluster, needs: Access[]): Promise<void> {
  let lacking = needs
  for (const giveUpAt = Date.now() + GRANT_MS; ; await pause(200, cluster.signal)) {
    const answers = await mapInParallel(lacking, (each) => cluster.allows(each))
    lacking = lacking.filter((_, place) => answers[place] === false)
    if (lacking.length === 0) return
    if (Date.now() >= giveUpAt) break
  }
  const rights = lacking.map(
    ({verb, type, subresource}) => `${verb} ${[type.plural, subresource ?? []].flat().join('/')}`,
  )
  throw clusterError(`The supervisor's account may not ${listOf([...new Set(rights)], 20)}.`)
}
