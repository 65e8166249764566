import {groupsOf} from '../../../../collections/groups'
import {count} from '../../../../text/phrases'
import {parseTime} from '../../../../text/time'
import {isActive, type Rank} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {explaining, placeOf, rankNames} from '../wording'

function restartsAlways({pod}: Rank): boolean {
  return pod.spec?.restartPolicy === 'Always'
}

/** Under restartPolicy Always a rank that finishes is started again, so its pod never succeeds. */
export function endlessRestarts({ranks, eventsAbout}: Situation): Diagnosis[] {
  const trainers = ranks.filter(({helper, deleted}) => !helper && !deleted)
  // One rank that can finish may be all that the job waits for.
  if (!trainers.every(restartsAlways)) return []
  const again = trainers
    .filter((rank) => isActive(rank) && rank.status?.lastState?.terminated?.exitCode === 0)
    .map((rank) => ({rank, events: eventsAbout(rank.pod)}))
  return groupsOf(again, () => '').map((group) => {
    const [{rank}] = group
    const restarts = rank.status?.restartCount ?? 0
    return diagnosis('crash-loop', {
      outlook: 'permanent',
      headline: `${rankNames(group)} finished, and restartPolicy Always starts the training again`,
      message: `${rankNames(group)} exited 0, and restartPolicy Always starts the training again${restarts > 0 ? ` (${count(restarts, 'restart')} so far)` : ''}. Such a pod never succeeds, so neither does the job.`,
      hint: 'Set restartPolicy to Never or OnFailure, then recreate the job from its manifest.',
      ...placeOf(rank, rank.container),
      happenedAt: parseTime(rank.status?.lastState?.terminated?.finishedAt),
      explains: explaining(group, /^BackOff$/),
    })
  })
}
