import {capitalised, oneLine, sentence, shorten} from '../../base/phrases'
import {formatClock, parseTime} from '../../base/time'
import type {FailureClass} from '../../contract/result'
import type {Pod} from '../../kube/api/objects'
import {restartsOf} from '../../kube/api/pods'
import type {Cause, ControllerStatus, Family} from '../job-kind'
import {CLUSTER_LABEL, DRIVER_ENDS, type RayJob, SUBMISSION_MODES} from './api'

const MOST_LOG_LINES = 12

const FAILURES = new Map<string, [headline: string, failure: FailureClass]>([
  ['AppFailed', ['the Ray driver failed', 'workload']],
  ['SubmissionFailed', ['the job could not be submitted to its Ray cluster', 'unknown']],
  ['JobStatusCheckTimeoutExceeded', ["the Ray dashboard stopped answering KubeRay's checks", 'unknown']],
  [
    'JobDeploymentStatusTransitionGracePeriodExceeded',
    ['the submitter and the Ray job did not end together', 'unknown'],
  ],
])

export function rayStatus(job: RayJob, failedSubmitters: number): ControllerStatus {
  const {spec, status = {}} = job
  const {jobDeploymentStatus: stage, jobStatus: driver, reason, message} = status
  const state = stateOf(job)
  const hasEnded = state === 'succeeded' || state === 'failed' || state === 'refused'
  const notRunningBecause = hasEnded ? undefined : whyNotRunning(stage, driver)
  const deadlines = new Map([
    ['DeadlineExceeded', spec?.activeDeadlineSeconds],
    ['PreRunningDeadlineExceeded', spec?.preRunningDeadlineSeconds],
  ])
  return {
    state,
    reason: reason || (state === 'failed' ? driver : undefined),
    message,
    since: hasEnded ? status.endTime : undefined,
    conditions: [],
    claimsRunning: !hasEnded && !notRunningBecause,
    claimsPods: Boolean(status.rayClusterName || driver) && state !== 'suspended',
    notRunningBecause,
    retriesLeft: hasEnded ? 0 : retriesLeft(job, failedSubmitters),
    restarts: status.failed,
    missedDeadline: state === 'failed' ? deadlines.get(reason ?? '') : undefined,
    // The operator can be set to delete the job along with its cluster.
    expires: Boolean(spec?.shutdownAfterJobFinishes || spec?.deletionStrategy),
    managedBy: spec?.managedBy === 'ray.io/kuberay-operator' ? undefined : spec?.managedBy,
    mayWithholdPods: Boolean(stage),
    cause: state === 'failed' && !deadlines.has(reason ?? '') ? causeOf(job) : undefined,
    lingerSeconds: lingerSeconds(job),
  }
}

function stateOf({spec, status}: RayJob): ControllerStatus['state'] {
  const stage = status?.jobDeploymentStatus
  if (stage === 'ValidationFailed') return 'refused'
  if (stage === 'Failed') return 'failed'
  // Complete is also written for a driver that someone stopped.
  if (stage === 'Complete') return status?.jobStatus === 'SUCCEEDED' ? 'succeeded' : 'failed'
  // KubeRay 1.0 has no Failed, and writes Complete only when it deletes the cluster. Later ones set endTime with those.
  if (stage === 'Running' && status?.endTime && DRIVER_ENDS.includes(status.jobStatus ?? ''))
    return status.jobStatus === 'SUCCEEDED' ? 'succeeded' : 'failed'
  if (spec?.suspend) return 'suspended'
  if (stage === 'Retrying' || (status?.failed && stage !== 'Running')) return 'restarting'
  return stage ? 'active' : 'untouched'
}

function whyNotRunning(stage: string | undefined, driver: string | undefined): string | undefined {
  if (stage === 'Waiting') return 'its Ray cluster is ready, and waits for you to set spec.jobId'
  if (stage !== 'Running') return 'its Ray cluster is not ready yet'
  if (driver === 'PENDING') return 'Ray is setting up the runtime environment of the driver'
  if (!driver) return 'the driver has not been submitted yet'
  if (driver === 'FAILED' || driver === 'STOPPED') return 'the driver has ended badly, and KubeRay has yet to say so'
  return driver === 'RUNNING' || driver === 'SUCCEEDED' ? undefined : `KubeRay gives the driver's state as ${driver}`
}

export function obstacleOf({job: {spec, status}, events = []}: Family<RayJob>): Cause | undefined {
  const event = events.findLast(({reason}) => reason === 'RayClusterNotFound')
  const mode = spec?.submissionMode
  if (event && status?.jobDeploymentStatus === 'Initializing' && !status.rayClusterStatus?.state) {
    const headline = `RayCluster ${spec?.clusterSelector?.[CLUSTER_LABEL]} was not found`
    return {
      code: 'missing-reference',
      // The event outlasts the absence: the cluster may have been made since, and be starting.
      outlook: 'uncertain',
      headline,
      message: `${headline} when KubeRay last looked, and the job's clusterSelector names it.`,
      hint: 'Create that cluster, or correct the name and recreate the job from its manifest.',
      event,
    }
  }
  if (!mode || SUBMISSION_MODES.includes(mode) || status?.jobDeploymentStatus !== 'Running' || status.jobStatus)
    return undefined
  return {
    code: 'invalid-manifest',
    // A later KubeRay may know more modes.
    outlook: 'uncertain',
    headline: `nothing submits the driver under submissionMode ${mode}`,
    message: `The cluster is ready, and no driver has been submitted. KubeRay accepts any submissionMode, and does nothing for one that it does not know, such as ${mode}.`,
    hint: `Set submissionMode to one of ${SUBMISSION_MODES.join(', ')}, and recreate the job from its manifest.`,
  }
}

/** The submitter's errors only follow from a head that did not serve. A head that has crashed shows that itself. */
export function unreadyHead({status}: RayJob, head: Pod | undefined): Cause | undefined {
  const unready = head?.status?.conditions?.find(({type, status}) => type === 'Ready' && status === 'False')
  const since = parseTime(unready?.lastTransitionTime)
  if (!head || since === undefined || since > (parseTime(status?.endTime) ?? 0) || restartsOf(head) > 0)
    return undefined
  if (status?.reason !== 'SubmissionFailed' || status.jobStatus || head.status?.phase !== 'Running') return undefined
  return {
    code: 'container-failed',
    overrules: true,
    failure: 'unknown',
    headline: 'its Ray head was not ready, so the driver was never submitted',
    message: `The Ray head ${head.metadata.name} has not been ready since ${formatClock(since)}, and the submitter used up its retries. The entrypoint never ran.`,
    hint: "Read the head's log, and check its probes and that it has the CPU and memory to start.",
  }
}

/** Ray pods are replaced without limit while the job lasts, but only a new attempt outlives a failed driver. */
function retriesLeft({spec, status}: RayJob, failedSubmitters: number): number {
  const attempts = Math.max(0, (spec?.backoffLimit ?? 0) - (status?.failed ?? 0))
  if (status?.jobDeploymentStatus !== 'Running') return Number.POSITIVE_INFINITY
  const resubmissions = Math.max(0, (spec?.submitterConfig?.backoffLimit ?? 2) - failedSubmitters)
  return status.jobStatus === 'FAILED' ? attempts : attempts + resubmissions
}

function lingerSeconds({spec}: RayJob): number | undefined {
  const delays = (spec?.deletionStrategy?.deletionRules ?? []).map(({condition}) => condition?.ttlSeconds ?? 0)
  return Math.max(spec?.ttlSecondsAfterFinished ?? 0, ...delays) || undefined
}

function failureIn(reason: string, jobStatus: string | undefined): [headline: string, failure: FailureClass] {
  if (jobStatus === 'STOPPED') return ['the Ray job was stopped before it finished', 'unknown']
  if (reason === 'SubmissionFailed' && jobStatus === 'RUNNING')
    return ['the submitter died while the Ray driver ran', 'unknown']
  const known = FAILURES.get(reason || (jobStatus === 'FAILED' ? 'AppFailed' : ''))
  return known ?? ['KubeRay ended the job without a success', 'unknown']
}

function causeOf({status}: RayJob): Cause {
  const {reason = '', jobStatus, message = ''} = status ?? {}
  const [headline, failure] = failureIn(reason, jobStatus)
  // Only a driver that failed proves that the program is at fault.
  const unproven = failure === 'workload' ? 'unknown' : failure
  const [first = '', ...log] = message.trimEnd().split('\n')
  const fields = [reason && `reason ${reason}`, jobStatus && `jobStatus ${jobStatus}`].filter(Boolean).join(', ')
  const lastError = log.findLast((line) => /^[\w.]*(Error|Exception)\b/.test(line))
  return {
    code: 'container-failed',
    // Its retries are refused, since the submission exists already.
    overrules: reason === 'SubmissionFailed' && jobStatus === 'RUNNING',
    failure: jobStatus === 'FAILED' ? 'workload' : unproven,
    headline: lastError ? `${headline}: ${oneLine(lastError, 120)}` : headline,
    message: sentence(
      `${capitalised(headline)}${fields && ` (${fields})`}${first && `: ${oneLine(first).replace(/:$/, '')}`}`,
    ),
    excerpt: log.length > 0 ? log.slice(-MOST_LOG_LINES).map((line) => shorten(line, 400)) : undefined,
  }
}
