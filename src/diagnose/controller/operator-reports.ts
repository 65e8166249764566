import {parseTime} from '../../base/time'
import {hintOf, joinHints} from '../../contract/hints'
import {firstSeen} from '../../kube/api/events'
import {isTerminating} from '../../kube/api/metadata'
import {podsAreKnown} from '../phase'
import {hasFailedPod} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** The controller's own reason for failing the job. A pod that shows a cause still leads. */
export function operatorFailure({phase, status: {cause}, ranks}: Situation): Diagnosis[] {
  if (phase !== 'Failed' || !cause) return []
  const {overrules, ...words} = cause
  const consequence = !overrules && ranks.some(({pod}) => pod.status?.phase === 'Failed')
  // The pod's own finding says the same, and names the rank.
  if (cause.code === 'evicted' && ranks.some(({pod}) => pod.status?.reason === 'Evicted')) return []
  const isQuoted = ({message}: {message?: string}): boolean =>
    message !== undefined && message !== '' && cause.message.includes(message.slice(0, 80))
  return [diagnosis(cause.code, {...words, severity: 'error', outlook: undefined, consequence, explains: isQuoted})]
}

export function operatorObstacle({phase, status: {obstacle}}: Situation): Diagnosis[] {
  if ((phase !== 'Pending' && phase !== 'Running') || !obstacle) return []
  const {event, ...words} = obstacle
  return [
    diagnosis(obstacle.code, {
      ...words,
      since: event ? firstSeen(event) : words.since,
      explains: ({reason}) => event !== undefined && reason === event.reason,
    }),
  ]
}

export function controllerWedged({status, snapshot, phase}: Situation): Diagnosis[] {
  const hasPods = snapshot.pods.length + snapshot.leftovers.length > 0
  if (!status.wedged || hasPods || !podsAreKnown(snapshot) || phase === 'Terminating') return []
  return [diagnosis('controller-wedged', {...status.wedged, since: parseTime(status.since)})]
}

export function haltedByPolicy({phase, status, ranks, command}: Situation): Diagnosis[] {
  if (phase !== 'Suspended' || !status.haltedByPolicy) return []
  const {certain, ...words} = status.haltedByPolicy
  const failed = ranks.find((rank) => hasFailedPod(rank) && !isTerminating(rank.pod))
  const look = failed ? hintOf(`To see why ${failed.name} failed:`, command('logs', '--rank', failed.name)) : undefined
  return [
    diagnosis('workload-deactivated', {
      ...words,
      pod: failed?.pod.metadata.name,
      hint: joinHints(look, hintOf('Mend the cause, then run it again:', command('recreate'))),
      happenedAt: parseTime(status.since),
      ...(!certain && {severity: 'warning', outlook: 'uncertain'}),
    }),
  ]
}
