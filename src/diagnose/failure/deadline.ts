import {formatDuration} from '../../base/duration'
import {wholeOf} from '../../base/gist'
import {sentence} from '../../base/phrases'
import {earliest, parseTime, secondsAfter} from '../../base/time'
import type {FailureClass} from '../../contract/result'
import {isInteractive} from '../../kinds/interactive'
import {isPodDeadlineEvent} from '../../kinds/pod-deadline'
import {firstSeen} from '../../kube/api/events'
import {containerStartTime} from '../../kube/api/pods'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** The job's own deadline. `trouble` is the first error of its pods, which may have kept it from running. */
export function deadlineExceeded(situation: Situation, trouble: Diagnosis | undefined): Diagnosis[] {
  const {phase, status, ranks} = situation
  if (phase !== 'Failed' || (status.missedDeadline === undefined && status.reason !== 'DeadlineExceeded')) return []
  if (isInteractive(situation.snapshot.job)) return [leaseOver()]
  const obstacle = trouble && !followsFromDeadline(trouble, situation) ? trouble : undefined
  const seconds = status.missedDeadline
  const passed = `its deadline${seconds ? ` of ${formatDuration(seconds * 1000)}` : ''} passed`
  const startedAt = earliest(ranks.map((rank) => containerStartTime(rank.status)))
  const endedAt = parseTime(status.since)
  const ran = startedAt && endedAt && !obstacle ? ` Its ranks had run for ${formatDuration(endedAt - startedAt)}.` : ''
  const words = status.message ? ` The controller says: ${sentence(wholeOf(status.message))}` : ''
  return [
    diagnosis('deadline-exceeded', {
      headline: obstacle ? `${passed} while it was held up: ${obstacle.headline}` : passed,
      message: `The job was stopped when ${passed}${seconds && seconds >= 60 ? ` (${seconds} seconds)` : ''}.${ran}${obstacle ? ` Until then it was held up: ${sentence(obstacle.headline)}` : ''}${words}`,
      hint: obstacle
        ? 'Mend what held it up: a longer deadline alone may not help.'
        : 'Raise --time or activeDeadlineSeconds, or make the job faster. Time spent waiting for nodes and images may count too.',
      failure: failureOf(obstacle),
      explains: ({reason}) => reason === 'DeadlineExceeded',
    }),
  ]
}

/** The deadline of an interactive job is a lease, which its command renews until `--time` is up. */
function leaseOver(): Diagnosis {
  return diagnosis('deadline-exceeded', {
    headline: 'its user had gone, or its time was up',
    message: 'An interactive job is stopped when its run -it command has gone, or when its --time has passed.',
    hint: 'For a job that goes on without you, leave out -it.',
    failure: 'workload',
    explains: ({reason}) => reason === 'DeadlineExceeded',
  })
}

/** A job that has used up its time is not given as much again by default, whatever held it up. */
function failureOf(obstacle: Diagnosis | undefined): FailureClass {
  return !obstacle || obstacle.failure === 'workload' ? 'workload' : 'unknown'
}

/** Pods reach their own deadlines one by one, and the first to be stopped takes its peers along. */
function followsFromDeadline({code, happenedAt}: Diagnosis, {ranks, snapshot}: Situation): boolean {
  if (code === 'deadline-exceeded') return true
  const firstDueAt = earliest([
    ...ranks.map(({pod}) => secondsAfter(pod.status?.startTime, pod.spec?.activeDeadlineSeconds)),
    ...snapshot.events.filter(isPodDeadlineEvent).map(firstSeen),
  ])
  return happenedAt !== undefined && firstDueAt !== undefined && happenedAt >= firstDueAt
}
