import {gistOf, wholeOf} from '../../base/gist'
import {count, listOf, sentence} from '../../base/phrases'
import {sumOf} from '../../base/sums'
import {earliest} from '../../base/time'
import {administratorsKubectl, hintOf} from '../../contract/hints'
import {lastSeen} from '../../kube/api/events'
import {valueAt} from '../../kube/api/fields'
import {uidOf} from '../../kube/api/metadata'
import type {Condition, KubeEvent, Pod} from '../../kube/api/objects'
import {hasEnded} from '../../kube/api/pods'
import {isKind} from '../../kube/api/resources'
import {VOLCANO_GROUP} from '../../queues/gangs/api'
import type {Cause, ControllerStatus, Explanation, Family} from '../job-kind'
import {isPodDeadlineEvent, ranPastDeadline} from '../pod-deadline'
import {countInPhase, hasFailedForGood, lastExitAmong} from '../pod-tally'
import type {VolcanoJob} from './api'
import {
  actionOnFailure,
  completesJob,
  gangSize,
  maxRetry,
  policiesOf,
  reactsTo,
  type Task,
  taskNameOf,
  taskRoles,
  tasksOf,
} from './tasks'

/** Completing and Terminating are irreversible, and one pod on a lost node can make them last for ever. */
const STATES = new Map<string, ControllerStatus['state']>([
  ['Restarting', 'restarting'],
  ['Aborting', 'suspended'],
  ['Aborted', 'suspended'],
  ['Completing', 'succeeded'],
  ['Completed', 'succeeded'],
  ['Terminating', 'failed'],
  ['Terminated', 'failed'],
  ['Failed', 'failed'],
])

export function volcanoStatus(family: Family<VolcanoJob>): ControllerStatus {
  const {job} = family
  const {state: {phase, message} = {}, pending = 0, running = 0, succeeded = 0, failed = 0} = job.status ?? {}
  const state = phase ? (STATES.get(phase) ?? 'active') : 'untouched'
  const cause = state === 'failed' ? causeOf(family) : undefined
  return {
    state,
    reason: state === 'failed' || state === 'suspended' ? phase : undefined,
    message: message || cause?.headline,
    since: enteredAt(job),
    conditions: conditionsOf(job),
    claimsRunning: phase === 'Running',
    claimsPods: phase === 'Running' || pending + running + succeeded + failed > 0,
    counters: new Map(
      Object.entries(job.status?.taskStatusCount ?? {}).map(([task, each]) => {
        const {Pending, Running, Succeeded, Failed} = each?.phase ?? {}
        return [task, {pending: Pending, running: Running, succeeded: Succeeded, failed: Failed}]
      }),
    ),
    retriesLeft: state === 'failed' || state === 'suspended' ? 0 : retriesLeft(family),
    restarts: job.status?.retryCount,
    missedDeadline: state === 'failed' ? missedDeadlineOf(family) : undefined,
    expires: job.spec?.ttlSecondsAfterFinished !== undefined,
    mayWithholdPods: phase === 'Pending',
    haltedByPolicy: state === 'suspended' ? haltedByPolicy(family) : undefined,
    wedged: phase === 'Pending' ? wedgeOf(family) : undefined,
    failing: failuresOf(family).some(({action}) => action === 'TerminateJob' || action === 'AbortJob'),
    doomed: phase === 'Running' && isDoomed(family),
    cause,
    obstacle: phase === 'Running' ? unstoppedHelpers(family) : undefined,
  }
}

/** Volcano has only its pods' deadlines. A peer may fail first, and then only an event tells of the pod that was stopped. */
function missedDeadlineOf({job, pods, events = []}: Family<VolcanoJob>): number | undefined {
  const late = pods.find(ranPastDeadline)
  if (late) return late.spec?.activeDeadlineSeconds
  // After a restart, the event may be about an earlier try.
  if (job.status?.retryCount || !events.some(isPodDeadlineEvent)) return undefined
  return earliest(tasksOf(job).map(({template}) => template?.spec?.activeDeadlineSeconds))
}

/** Volcano waits for every pod unless a policy says otherwise. Only names and commands show that a task never ends. */
function unstoppedHelpers(family: Family<VolcanoJob>): Cause | undefined {
  const {job, pods} = family
  if (job.spec?.minSuccess !== undefined || tasksOf(job).some((task) => completesJob(job, task))) return undefined
  const roles = taskRoles(family)
  const helpers = roles.filter(({helper}) => helper).map(({name}) => name)
  const training = pods.filter((pod) => !helpers.includes(taskNameOf(pod, job)))
  const wanted = sumOf(roles, (role) => (role.helper ? 0 : role.wanted))
  if (wanted === 0 || countInPhase(training, 'Succeeded') < wanted || pods.every(hasEnded)) return undefined
  return {
    code: 'status-contradicts-pods',
    outlook: 'uncertain',
    headline: `training has finished, and task ${listOf(helpers)} keeps it running`,
    message: `Training has finished, but task ${listOf(helpers)} still runs, and no policy ends the job before every pod has ended.`,
    hint: 'Give the task that trains the policy {event: TaskCompleted, action: CompleteJob}. Delete this job once you have its results.',
    since: lastExitAmong(training),
  }
}

/** The state's own time moves whenever a counter does, so the list of phases comes first. */
function enteredAt({status}: VolcanoJob): string | undefined {
  const phases = status?.conditions ?? []
  const phase = status?.state?.phase ?? ''
  const state = STATES.get(phase)
  if (!state) return status?.state?.lastTransitionTime
  const before = phases.findLastIndex((entry) => STATES.get(entry.status ?? '') !== state)
  return phases[before + 1]?.lastTransitionTime ?? status?.state?.lastTransitionTime
}

/** One condition for each phase that the job has been in. Only the present one is True. */
function conditionsOf({status}: VolcanoJob): Condition[] {
  const {phase, lastTransitionTime} = status?.state ?? {}
  const times = new Map<string, string | undefined>()
  for (const entry of status?.conditions ?? []) if (entry.status) times.set(entry.status, entry.lastTransitionTime)
  if (phase && !times.has(phase)) times.set(phase, lastTransitionTime)
  return [...times].map(([type, time]) => ({type, status: type === phase ? 'True' : 'False', lastTransitionTime: time}))
}

/** Each pod that failed by itself, with its task and what the policies do about it. */
function failuresOf({job, pods}: Family<VolcanoJob>): {pod: Pod; task?: Task; action?: string}[] {
  const tasks = new Map(tasksOf(job).map((task) => [task.name, task]))
  return pods.filter(hasFailedForGood).map((pod) => {
    const task = tasks.get(taskNameOf(pod, job))
    return {pod, task, action: actionOnFailure(job, task, pod)}
  })
}

function retriesLeft(family: Family<VolcanoJob>): number {
  const {job} = family
  const tasks = tasksOf(job)
  const failures = failuresOf(family)
  const restartsInPlace = tasks.some(({template}) => template?.spec?.restartPolicy !== 'Never')
  const watchesRestarts = tasks.some((task) => policiesOf(job, task).some((policy) => reactsTo(policy, 'TaskFailed')))
  if (failures.length === 0 && restartsInPlace && !watchesRestarts) return Number.POSITIVE_INFINITY
  const actions =
    failures.length > 0
      ? failures.map(({action}) => action)
      : tasks.flatMap((task) => policiesOf(job, task).map(({action}) => action))
  if (job.status?.state?.phase !== 'Restarting' && !actions.some((action) => action?.startsWith('Restart'))) return 0
  // The restart that reaches the limit fails the job instead. One that is under way is counted already.
  const underWay = job.status?.state?.phase === 'Restarting' ? 0 : 1
  return Math.max(0, maxRetry(job) - (job.status?.retryCount ?? 0) - underWay)
}

/** Too many pods have failed for good, and Volcano will say so only when the last of the others ends. */
function isDoomed(family: Family<VolcanoJob>): boolean {
  const {job} = family
  const tasks = tasksOf(job)
  const failures = failuresOf(family)
  if (failures.length === 0 || failures.some(({action}) => action)) return false
  const left = (task: Task): number => task.replicas - failures.filter((each) => each.task?.name === task.name).length
  if (tasks.some((task) => completesJob(job, task) && left(task) === task.replicas)) return false
  const possible = sumOf(tasks, left)
  if (job.spec?.minSuccess) return possible < job.spec.minSuccess
  const minimumsCount = gangSize(job, tasks) >= sumOf(tasks, (task) => task.minAvailable)
  return possible < gangSize(job, tasks) || (minimumsCount && tasks.some((task) => left(task) < task.minAvailable))
}

function eventsOf({job, events = []}: Family<VolcanoJob>): KubeEvent[] {
  return events.filter(({involvedObject}) => involvedObject.uid === uidOf(job))
}

/** The status is the same whoever aborted the job. A person's command leaves an event, and a policy needs a trigger. */
function haltedByPolicy(family: Family<VolcanoJob>): ControllerStatus['haltedByPolicy'] {
  const {job} = family
  const policies = tasksOf(job).flatMap((task) => policiesOf(job, task))
  if (!policies.some(({action}) => action === 'AbortJob')) return undefined
  const trigger = failuresOf(family).find(({action}) => action === 'AbortJob')
  const events = eventsOf(family)
  const command = events.findLast(({reason}) => reason === 'CommandIssued')
  if (!trigger && command?.message?.includes('AbortJob')) return undefined
  const acted = events.findLast(({reason, message}) => reason === 'ExecuteAction' && message?.includes('AbortJob'))
  const certain = trigger !== undefined || (acted !== undefined && (!command || lastSeen(acted) >= lastSeen(command)))
  const exitCode = trigger?.pod.status?.containerStatuses?.[0]?.state?.terminated?.exitCode
  const after = trigger ? ` after pod ${trigger.pod.metadata.name} ${exitCode ? `exited ${exitCode}` : 'failed'}` : ''
  return {
    certain,
    headline: certain
      ? `its AbortJob policy stopped it${after}`
      : 'it was aborted, by its AbortJob policy or by a person',
    message: `${certain ? `The job's AbortJob policy stopped it${after}` : 'The job was aborted, by its AbortJob policy or by a person'}. Volcano never restarts an aborted job by itself.`,
  }
}

/**
 * Volcano before 1.14 counts a pod as unknown when an older pod has its name. A restart clears that count, and then
 * the sign is a gang that was admitted and got no pods, under the PodGroup name that Volcano used before 1.6.
 * The scheduler counts the older pods that were still going as Releasing.
 */
function wedgeOf(family: Family<VolcanoJob>): Explanation | undefined {
  const {job, parts} = family
  const {unknown = 0, retryCount = 0} = job.status ?? {}
  const hasOrder = tasksOf(job).some(({dependsOn}) => dependsOn)
  const isAdmitted = parts.some(
    (part) =>
      isKind(part, VOLCANO_GROUP) &&
      part.metadata.name === job.metadata.name &&
      valueAt(part, ['status', 'phase']) === 'Inqueue',
  )
  const sawOldPods = eventsOf(family).some(({message}) => /\d+ Releasing/.test(message ?? ''))
  const isMarked = unknown > 0 ? hasOrder || retryCount > 0 : hasOrder && isAdmitted && (retryCount > 0 || sawOldPods)
  if (!isMarked || eventsOf(family).some(({reason = ''}) => /^(FailedCreate|PVCError|PluginError)$/.test(reason)))
    return undefined
  const signs = [
    ...(unknown > 0 ? [`counts ${count(unknown, 'pod')} as unknown`] : ['has admitted the job']),
    ...(retryCount > 0 ? [`has used ${count(retryCount, 'retry', 'retries')}`] : []),
  ]
  return {
    headline: "Volcano's controller is blocked on this job and must be restarted",
    message: `Volcano ${listOf(signs)}, yet no pod exists. Before Volcano 1.8, the controller blocks for good when a job with dependsOn is created while an earlier job's pods still terminate.`,
    hint: hintOf(
      'Creating the job again does not help, and other Volcano jobs may be stalled too. Ask an administrator to restart the controller, and to upgrade to Volcano 1.8 or later. In a default installation:',
      administratorsKubectl('rollout', 'restart', 'deployment/volcano-controllers', '-n', 'volcano-system'),
    ),
  }
}

function causeOf(family: Family<VolcanoJob>): Cause | undefined {
  const {job} = family
  const events = eventsOf(family)
  if (events.some(({message}) => message?.includes('retry limit reached'))) {
    const error = events.findLast(({type, reason}) => type === 'Warning' && reason !== 'PodGroupPending')
    const words = wholeOf((error ?? events.findLast(({reason}) => reason === 'ExecuteAction'))?.message ?? '')
    return {
      code: /pvc \S+ is not found/i.test(words) ? 'missing-reference' : 'pod-create-rejected',
      failure: 'workload',
      headline: `Volcano gave up setting the job up: ${gistOf(words, 120)}`,
      message: `Volcano kept failing to set the job up, and terminated it at its retry limit: ${sentence(words)}`,
    }
  }
  if (job.status?.state?.phase !== 'Failed') {
    const trigger = failuresOf(family).find(({action}) => action === 'TerminateJob')
    const headline = trigger
      ? `its TerminateJob policy ended it after pod ${trigger.pod.metadata.name} failed`
      : 'a TerminateJob policy or command ended it, or Volcano gave up on it'
    return {code: 'container-failed', failure: 'unknown', headline, message: `The job was terminated: ${headline}.`}
  }
  if ((job.status.retryCount ?? 0) < maxRetry(job)) return undefined
  return {
    code: 'container-failed',
    failure: 'unknown',
    headline: `it used up its retries (maxRetry ${maxRetry(job)})`,
    message: `Volcano failed the job when retryCount reached maxRetry (${maxRetry(job)}). Each restart by a policy counts, and so does each resume.`,
    hint: 'If the job was suspended and resumed that often, raise spec.maxRetry and recreate it. Otherwise, mend what made a policy restart it.',
  }
}
