import {formatDuration} from '../../base/duration'
import {latest, parseTime} from '../../base/time'
import {hintOf} from '../../contract/hints'
import {containerStartTime} from '../../kube/api/pods'
import {podCondition} from '../pod-fields'
import {placeOf, rankNames} from '../pod-wording'
import {isUp} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** Loading a model takes minutes. A Deployment itself allows this long for progress. */
const [NOTE_MS, ALARM_MS] = [60_000, 600_000]

/** What never ends is there to serve, and a pod that is not ready gets no requests. */
export function neverReady({kind, phase, ranks, now, command}: Situation): Diagnosis[] {
  if (kind.noVerdict !== 'never-ends' || phase !== 'Running') return []
  const unready = ranks.flatMap((rank) => {
    const ready = podCondition(rank.pod, 'Ready')
    const isServing = isUp(rank) && (rank.pod.spec?.restartPolicy ?? 'Always') === 'Always'
    const since = latest([parseTime(ready?.lastTransitionTime), containerStartTime(rank.status)]) ?? now
    return isServing && ready?.status === 'False' && now - since >= NOTE_MS ? {rank, since} : []
  })
  if (!unready[0]) return []
  const {rank} = unready[0]
  const lasted = now - (latest(unready.map(({since}) => since)) ?? now)
  const verbs = unready[1] ? 'run and have' : 'runs and has'
  const headline = `${rankNames(unready)} ${verbs} not been ready for ${formatDuration(lasted)}`
  return [
    diagnosis('starting', {
      severity: unready.some(({since}) => now - since >= ALARM_MS) ? 'warning' : 'info',
      headline,
      message: `${headline}. A Service sends no request to such a pod.`,
      hint: hintOf(
        'It may still be loading. If not, check the port and the path of its probes. To read its log:',
        command('logs', '--rank', rank.name),
      ),
      consequence: true,
      ...placeOf(rank),
    }),
  ]
}
