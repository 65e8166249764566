import {hintOf} from '../../../contract/hints'
import {acceleratorsIn, nameAccelerators} from '../../../kubernetes/accelerators'
import {addAmounts} from '../../../kubernetes/amounts'
import {podRequests} from '../../../kubernetes/requests'
import {formatDuration} from '../../../text/duration'
import {count, listOf} from '../../../text/phrases'
import {parseTime} from '../../../text/time'
import {isFinal} from '../../phase'
import {isActive} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'

/** Most operators leave pods running by default, so this is a warning only where it costs accelerators. */
export function podsOutliveJob({kind, phase, status, ranks, now, command}: Situation): Diagnosis[] {
  if (!isFinal(phase)) return []
  const left = ranks.filter(
    (rank) => isActive(rank) && (rank.pod.spec?.nodeName || rank.pod.status?.phase === 'Running'),
  )
  const [first] = left
  if (!first) return []
  const held = nameAccelerators(
    left.reduce((sum, {pod: {spec}}) => addAmounts(sum, acceleratorsIn(podRequests(spec), spec)), {}),
  )
  const endedAt = parseTime(status.since)
  const dueAt = endedAt === undefined ? undefined : endedAt + (status.lingerSeconds ?? 0) * 1000
  const isPlanned = dueAt !== undefined && status.lingerSeconds !== undefined && now < dueAt
  const s = left.length === 1 ? 's' : ''
  const headline = `${count(left.length, 'pod')} still ${held ? `hold${s} ${held}` : `run${s}`}`
  const ago = endedAt === undefined ? 'has ended' : `ended ${formatDuration(now - endedAt)} ago`
  const plan = isPlanned ? ` The controller removes them in ${formatDuration(dueAt - now)}.` : ''
  return [
    diagnosis('pods-outlive-job', {
      severity: held && !isPlanned ? 'warning' : 'info',
      headline,
      message: `The job ${ago}, and ${headline}: ${listOf(left.map(({name}) => name))}.${plan}`,
      hint: hintOf(
        `${kind.cleanupHint && !isPlanned ? `${kind.cleanupHint} ` : ''}To free them now, along with the job and its logs:`,
        command('delete'),
      ),
      pod: first.pod.metadata.name,
      since: isPlanned ? endedAt : dueAt,
      consequence: true,
    }),
  ]
}
