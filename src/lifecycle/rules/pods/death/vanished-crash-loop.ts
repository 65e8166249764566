import {hintOf} from '../../../../contract/hints'
import {lastSeen} from '../../../../kubernetes/events'
import {oneLine, sentence} from '../../../../text/phrases'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {containerOfEvent, gonePods} from '../gone-pods'
import {rankNames} from '../wording'

/** A controller that gives up on a restarting pod deletes it, and leaves nothing but the kubelet's events. */
export function vanishedCrashLoop(situation: Situation): Diagnosis[] {
  const looping = gonePods(situation).flatMap(({rank, events}) => {
    const backOff = events.findLast(({message}) => message?.startsWith('Back-off restarting failed container'))
    return backOff ? [{rank, backOff}] : []
  })
  const [first] = looping
  if (!first) return []
  const container = containerOfEvent(first.backOff)
  const what = `${container ? `container ${container} of ` : ''}${rankNames(looping)}`
  return [
    diagnosis('crash-loop', {
      headline: `${what} kept crashing, and the controller has deleted the pod`,
      message: `The job's controller has deleted the pod, and with it the exit code and the log of ${what}, which kept crashing. The kubelet said: ${sentence(oneLine(first.backOff.message ?? '').replace(/ in pod .*/, ''))}`,
      hint: hintOf(
        'With restartPolicy: Never, failed pods stay. A wait also keeps what it sees:',
        situation.command('recreate', '--wait'),
      ),
      outlook: undefined,
      pod: first.rank.pod.metadata.name,
      container,
      happenedAt: lastSeen(first.backOff),
      failure: 'workload',
    }),
  ]
}
