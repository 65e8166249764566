import {formatClock, latest, parseTime} from '../../base/time'
import {createdAt, isTerminating, trueCondition} from '../../kube/api/metadata'
import type {Pod} from '../../kube/api/objects'
import {containerStartTime, hasEnded} from '../../kube/api/pods'
import {BATCH_JOB, isKind} from '../../kube/api/resources'
import type {BatchJob} from '../batch/adapter'
import type {HandOver, Turn} from '../hand-over'
import type {Family} from '../job-kind'
import {borrowsCluster, DRIVER_ENDS, hasSubmitterJob, type RayJob, SUBMISSION_MODES} from './api'

/** A RayJob's family, with its pods sorted into those of its cluster and its submitters. */
export interface RayFamily extends Family<RayJob> {
  nodes: Pod[]
  submitters: Pod[]
  /** The pods that its cluster is to have. */
  size: number
}

const STALE = 'status-contradicts-pods'
const RUN_AGAIN = 'Recreate the job. With spec.backoffLimit, a current KubeRay starts such a job again by itself.'

// biome-ignore format: one row per hand-over
export const RAY_HAND_OVERS: HandOver<RayFamily>[] = [
  {when: noCluster, who: 'KubeRay', does: 'makes the Ray cluster and its pods', usualSeconds: 5, limitSeconds: 120},
  {when: clusterReady, who: 'KubeRay', does: 'moves on from a ready cluster', usualSeconds: 10, limitSeconds: 120},
  {when: notSubmitted, who: 'KubeRay', does: 'submits the driver and reads its state', usualSeconds: 30, limitSeconds: 360},
  // Ray itself gives up on a driver that has not started after 15 minutes.
  {when: driverPending, who: 'Ray', does: 'starts the driver or gives up on it', usualSeconds: 900, limitSeconds: 1200},
  {when: submitterEnded, who: 'KubeRay', does: 'ends a job whose submitter has ended', usualSeconds: 30, limitSeconds: 120, code: STALE},
  {when: headReplaced, who: 'KubeRay', does: 'notices that the driver is gone', usualSeconds: 300, limitSeconds: 360, code: STALE},
  {when: driverEnded, who: 'KubeRay', does: 'ends a job whose driver has ended', usualSeconds: 300, limitSeconds: 360, code: STALE},
]

function isIn(stage: string, {job}: RayFamily): boolean {
  return job.status?.jobDeploymentStatus === stage
}

function readySince(pod: Pod): number | undefined {
  return isTerminating(pod) ? undefined : parseTime(trueCondition(pod.status?.conditions, 'Ready')?.lastTransitionTime)
}

function startOf(pod: Pod): number | undefined {
  return containerStartTime(pod.status?.containerStatuses?.find(({name}) => name === pod.spec?.containers?.[0]?.name))
}

export function headOf({nodes}: RayFamily): Pod | undefined {
  return nodes.find(
    (pod) => pod.metadata.labels?.['ray.io/node-type'] === 'head' && !isTerminating(pod) && !hasEnded(pod),
  )
}

/** When the last of its cluster's pods turned ready, if they all are. */
function clusterReadySince({nodes, size}: RayFamily): number | undefined {
  const times = nodes.map(readySince)
  return nodes.length >= size && !times.includes(undefined) ? latest(times) : undefined
}

function hasComplained({events = []}: RayFamily): boolean {
  return events.some(({type, involvedObject}) => type === 'Warning' && involvedObject.kind !== 'Pod')
}

function noCluster(family: RayFamily): Turn | undefined {
  const {job, parts, nodes} = family
  if (!isIn('Initializing', family) || borrowsCluster(job) || nodes.length > 0 || hasComplained(family))
    return undefined
  return {
    headline: 'KubeRay has made no pod of its Ray cluster, and gives no reason',
    since: latest([parseTime(job.status?.startTime), ...parts.map(createdAt)]),
  }
}

function clusterReady(family: RayFamily): Turn | undefined {
  if (!isIn('Initializing', family) || hasComplained(family)) return undefined
  return {headline: 'every Ray pod is ready, and KubeRay still says Initializing', since: clusterReadySince(family)}
}

function notSubmitted(family: RayFamily): Turn | undefined {
  const {job, submitters} = family
  const isKnownMode = SUBMISSION_MODES.includes(job.spec?.submissionMode || 'K8sJobMode')
  if (!isIn('Running', family) || job.status?.jobStatus || !isKnownMode || hasComplained(family)) return undefined
  // A submitter that has not started, or has failed, shows that itself.
  if (submitters.some((pod) => pod.status?.phase !== 'Running')) return undefined
  const readyAt = clusterReadySince(family)
  const isMissing = hasSubmitterJob(job) && submitters.length === 0
  return {
    headline: `its Ray cluster is ready, and ${isMissing ? 'it has no submitter' : 'KubeRay knows of no driver'}`,
    hint: isMissing
      ? undefined
      : "Check that the submitter and KubeRay can reach the head's dashboard, and that a submitter of your own passes $RAY_JOB_SUBMISSION_ID as the id.",
    since: readyAt && latest([readyAt, ...submitters.map(startOf)]),
  }
}

function driverPending(family: RayFamily): Turn | undefined {
  const {job, submitters} = family
  if (!isIn('Running', family) || job.status?.jobStatus !== 'PENDING') return undefined
  return {
    headline: 'Ray has not started the driver',
    hint: 'Check that a node has the resources that the entrypoint asks for, and that its runtime environment can be installed.',
    since: parseTime(job.status.rayJobInfo?.startTime) ?? latest(submitters.map(startOf)),
  }
}

function submitterEndedAt({job, parts}: RayFamily): number | undefined {
  const submitter: BatchJob | undefined = parts.find((part) => isKind(part, BATCH_JOB)) as BatchJob | undefined
  const conditions = hasSubmitterJob(job) ? submitter?.status?.conditions : undefined
  return parseTime((trueCondition(conditions, 'Complete') ?? trueCondition(conditions, 'Failed'))?.lastTransitionTime)
}

/** When a head came up that cannot know the driver, since the driver was submitted to an earlier one. */
function newHeadAt(family: RayFamily): number | undefined {
  const {job, submitters} = family
  const head = headOf(family)
  const headAt = head && (startOf(head) ?? createdAt(head))
  const {annotations} = job.metadata
  const keepsState = job.spec?.rayClusterSpec?.gcsFaultToleranceOptions || annotations?.['ray.io/ft-enabled'] === 'true'
  // A submitter that has ended has submitted all that it will. One that starts later submits the driver anew.
  const isOver = submitterEndedAt(family) !== undefined
  const exits = submitters.map(({status}) => parseTime(status?.containerStatuses?.[0]?.state?.terminated?.finishedAt))
  const submittedBy = parseTime(job.status?.rayJobInfo?.startTime) ?? (isOver ? latest(exits) : undefined)
  if (headAt === undefined || submittedBy === undefined || keepsState || headAt <= submittedBy) return undefined
  return submitters.some((pod) => !hasEnded(pod) && (startOf(pod) ?? headAt) >= headAt) ? undefined : headAt
}

function claimsDriver(family: RayFamily): boolean {
  return isIn('Running', family) && family.job.status?.jobStatus === 'RUNNING'
}

/** The head that knew the driver is gone, nothing will submit it again, and no further attempt is allowed. */
export function hasLostDriver(family: RayFamily): boolean {
  const {spec, status} = family.job
  const hasAttempts = (spec?.backoffLimit ?? 0) > (status?.failed ?? 0)
  return !hasAttempts && submitterEndedAt(family) !== undefined && headReplaced(family) !== undefined
}

function submitterEnded(family: RayFamily): Turn | undefined {
  const {job} = family
  const since = submitterEndedAt(family)
  if (!isIn('Running', family) || since === undefined) return undefined
  const lost = headReplaced(family)
  if (lost) return {...lost, since}
  // Older releases let a submitter of the user's own leave the driver running.
  const {command = [], args = []} = job.spec?.submitterPodTemplate?.spec?.containers?.[0] ?? {}
  const words = [...command, ...args].join(' ')
  if (claimsDriver(family) && words.includes('--no-wait') && !words.includes('--follow')) return undefined
  return {headline: 'its submitter has ended, and KubeRay still says Running', since}
}

function headReplaced(family: RayFamily): Turn | undefined {
  const since = claimsDriver(family) ? newHeadAt(family) : undefined
  if (since === undefined) return undefined
  return {
    headline: 'its Ray head was replaced and the driver is gone, yet KubeRay still says Running',
    state: `The Ray head started anew at ${formatClock(since)}, and a new head knows nothing of the driver.${submitterEndedAt(family) ? ' The submitter has ended, so nothing submits it again.' : ''}`,
    hint: RUN_AGAIN,
    pod: headOf(family)?.metadata.name,
    since,
  }
}

function driverEnded(family: RayFamily): Turn | undefined {
  const {jobStatus = '', rayJobInfo} = family.job.status ?? {}
  if (!isIn('Running', family) || !DRIVER_ENDS.includes(jobStatus)) return undefined
  return {
    headline: `its driver is ${jobStatus}, and KubeRay still says Running`,
    hint: `${jobStatus === 'SUCCEEDED' ? 'The work is done' : 'Nothing more will run'}, so deleting the job only frees its cluster and removes its logs. KubeRay waits for the submitter to end: check whether a sidecar or a hung command keeps that pod running.`,
    since: parseTime(rayJobInfo?.endTime),
  }
}
