import {highest} from '../../../collections/sums'
import {containerStartTime} from '../../../kubernetes/pods'
import {parseTime} from '../../../text/time'
import {isFinal} from '../../phase'
import {isActive, isUp, ranksAtOnce} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'

export function runningConditionMissing({kind, phase, status, ranks, roles}: Situation): Diagnosis[] {
  if (!kind.reportsRunning || status.conditions.some(({type}) => type === 'Running')) return []
  if (isFinal(phase)) {
    const why =
      phase === 'Succeeded' || ranks.some((rank) => containerStartTime(rank.status) !== undefined)
        ? 'That happens when a job ends before its controller sees it run, or during a restart'
        : 'It may have ended before it started, or before its controller saw it run'
    return [
      diagnosis('running-condition-missing', {
        headline: 'its controller never reported Running',
        message: `The job ended with no Running condition. ${why}. The verdict stands, but a tool that waits for Running would wait for ever.`,
      }),
    ]
  }
  // A controller may count more pods toward Running than a minimum does.
  const up = ranks.filter(isUp)
  const isWhole = up.length === ranks.filter(isActive).length && up.length >= ranksAtOnce(roles)
  if (phase !== 'Running' || up.length === 0 || !isWhole) return []
  const starts = up.map(({status, pod}) => containerStartTime(status) ?? parseTime(pod.status?.startTime) ?? 0)
  return [
    diagnosis('running-condition-missing', {
      severity: 'warning',
      headline: 'its controller has not reported Running',
      message:
        'Every pod runs, and the job has no Running condition. A controller that is not updating the status may miss the end of the job too.',
      hint: `If this lasts, ask an administrator to look at the controller (${kind.operator}).`,
      since: highest(starts, 0),
    }),
  ]
}
