import {pause} from '../../base/cancellation'
import {formatDuration} from '../../base/duration'
import {CommandError, clusterError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {isUp} from '../../diagnose/ranks'
import {namespaceOf, uidOf} from '../../kube/api/metadata'
import type {KubeObject} from '../../kube/api/objects'
import {BATCH_JOB, NODE} from '../../kube/api/resources'
import type {Cluster, ContainerAddress} from '../../kube/client/cluster'
import {hasStatus} from '../../kube/client/errors'
import {Observer} from '../../observe/observer'
import type {Step, StepTitles} from '../session/events'
import type {Session} from '../session/session'
import {track} from '../session/tracking'
import {holdLease, mayHoldLease} from './lease'
import {ARCHITECTURE, type LeasedPod, leasedJob} from './leased-job'

const START_MS = 15 * 60_000
/** A blocker that will not pass by itself is believed after this long. */
const BLOCKED_MS = 15_000
const REMOVE_MS = 10_000

/** What the user is told about the pod. */
export interface PodWords extends StepTitles {
  /** It follows the Job's name, as in `mounts the volume`. */
  purpose: string
  /** What to do if the pod cannot start. */
  hint: string
}

/** Runs the work in the pod of a Job made for it, which goes away however this command ends. */
export async function withLeasedPod<T>(
  session: Session,
  pod: LeasedPod,
  {purpose, hint, ...titles}: PodWords,
  work: (address: ContainerAddress) => Promise<T>,
): Promise<T> {
  const cluster = await session.cluster()
  const job = await create(cluster, pod)
  const release = holdLease(cluster, job)
  try {
    session.emit({type: 'step-did', text: `job/${job.metadata.name} ${purpose}`})
    return await work(await session.step(titles, (step) => started(session, job, step, hint)))
  } finally {
    release()
    const last = await session.lastResort(REMOVE_MS)
    await remove(last, job).catch(() => undefined)
    last.close()
  }
}

async function create(cluster: Cluster, pod: LeasedPod): Promise<KubeObject> {
  const {nodeName} = pod.like.spec
  const refusal = (why: string): Error =>
    clusterError(
      `${pod.command} needs a pod of its own here, and ${why}.`,
      'It takes the rights to create, patch and delete batch Jobs.',
    )
  const [node, mayHold] = await Promise.all([
    // Few users may read nodes, and the pod can do without.
    nodeName ? cluster.get(NODE, undefined, nodeName).catch(() => undefined) : undefined,
    mayHoldLease(cluster, namespaceOf(pod.subject)),
  ])
  if (!mayHold) throw refusal('you may not patch the Job that would hold it')
  const wanted = leasedJob(pod, node?.metadata.labels?.[ARCHITECTURE])
  const {object} = await cluster.create(BATCH_JOB, wanted).catch((error: unknown) => {
    throw hasStatus(error, 403) ? refusal(`that was refused: ${error.message}`) : error
  })
  return object
}

async function started(session: Session, job: KubeObject, step: Step, hint: string): Promise<ContainerAddress> {
  const cluster = await session.cluster()
  const kind = session.kinds.asOwner(job)
  let isAdvised = false
  for (const startedAt = Date.now(); ; ) {
    const waited = Date.now() - startedAt
    await pause(Math.min(2000, 200 + waited / 10), session.signal)
    const {report, situation, verdict} = await track(
      session,
      new Observer(cluster, 'once'),
      {kind, job},
      'full',
    ).settle()
    const rank = situation.ranks.find(isUp)
    const {summary, findings, phase} = report
    step.note(rank ? '' : summary)
    if (rank) return {namespace: namespaceOf(job), pod: rank.pod.metadata.name, container: rank.container}
    // A registry that cannot be reached may come back, so the wait goes on, but the user may know better.
    if (!isAdvised && findings[0]?.code === 'image-pull') {
      isAdvised = true
      session.say(hint)
    }
    const isBlocked = findings.some(({outlook}) => outlook === 'permanent') && waited > BLOCKED_MS
    const hasEnded = verdict !== undefined
    if (!isBlocked && !hasEnded && waited < START_MS) continue
    const message = `The pod of job/${job.metadata.name} did not start in ${formatDuration(waited)}: ${summary}.`
    const unstarted = isBlocked ? EXIT.stuck : EXIT.timeout
    const code = hasEnded ? EXIT.cluster : unstarted
    throw new CommandError(code, [
      finding('cluster-error', message, {
        hint: phase === 'Queued' ? 'Try again when its queue has room.' : hint,
        details: findings[0] && [findings[0].message],
      }),
    ])
  }
}

/** It waits, since the next job may need the claim to itself. If any of this fails, the deadline sees to it. */
async function remove(cluster: Cluster, job: KubeObject): Promise<void> {
  const [namespace, {name}] = [namespaceOf(job), job.metadata]
  await cluster.delete(BATCH_JOB, namespace, name, {uid: uidOf(job), propagation: 'Foreground'})
  while (await cluster.get(BATCH_JOB, namespace, name)) await pause(100, cluster.signal)
}
