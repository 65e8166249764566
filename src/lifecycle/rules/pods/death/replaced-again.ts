import {groupsOf} from '../../../../collections/groups'
import {sumOf} from '../../../../collections/sums'
import {hintOf} from '../../../../contract/hints'
import {createdAt} from '../../../../kubernetes/metadata'
import {formatDuration} from '../../../../text/duration'
import {count} from '../../../../text/phrases'
import {earliest, latest, parseTime} from '../../../../text/time'
import type {PodHistory} from '../../../pod-history'
import {isActive} from '../../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../../situation'
import {LONG_RUN_MS} from './incidents'

const LOOP_AFTER = 3

interface Loop {
  times: number
  from: number
  to: number
  /** Comes before `5 times in 2m`. */
  what: string
}

/** A controller that deletes each failed pod leaves a loop that no pod shows. `deaths` is what the pods do show. */
export function withReplacementLoop(situation: Situation, deaths: Diagnosis[]): Diagnosis[] {
  const {now, command} = situation
  const loop = [...loopsOfPods(situation), ...loopOfJob(situation)].find(({times, from, to}) => {
    const period = (to - from) / times
    // A try that has lasted well past the others is a recovery.
    return times >= LOOP_AFTER && period < LONG_RUN_MS && now - to < 2 * period + 60_000
  })
  const [lead, ...rest] = deaths
  if (!loop || (lead?.severity === 'error' && lead.code !== 'container-failed') || lead?.outlook === 'permanent')
    return deaths
  const words = `${loop.what} ${count(loop.times, 'time')} in ${formatDuration(Math.max(1000, loop.to - loop.from))}`
  const message = `${words.replace(/^(its?|the|a) /, (word) => word[0]?.toUpperCase() + word.slice(1))}.`
  if (lead?.code === 'container-failed' && lead.outlook)
    return [{...lead, code: 'crash-loop', severity: 'error', message: `${lead.message} ${message}`}, ...rest]
  const hint = hintOf(
    'The failed pods are gone, and their logs with them. A wait keeps what it sees:',
    command('watch', '--logs'),
  )
  return [diagnosis('crash-loop', {headline: words, message, hint, failure: 'unknown'}), ...deaths]
}

function loopsOfPods({history, snapshot, ranks}: Situation): Loop[] {
  const failed = [...history.values()].filter(
    ({hadFailed, exit, timesMade}) => hadFailed || (exit?.code && timesMade > 1),
  )
  // Pods that stand in for each other differ by a random suffix, or not at all.
  const stemOf = ({name, hadFailed}: PodHistory): string => (hadFailed ? name.replace(/-[a-z0-9]{5}$/, '') : name)
  return groupsOf(failed, stemOf).map((group) => {
    const [first] = group
    const stem = stemOf(first)
    const peers = first.hadFailed
      ? ranks.filter((rank) => isActive(rank) && rank.pod.metadata.name.startsWith(stem))
      : []
    const who = peers[0] ? `a ${peers[0].role} pod` : stem.replace(`${snapshot.job.metadata.name}-`, '')
    // Ten pods that fail together have failed once.
    const failures = sumOf(group, ({hadFailed, timesMade}) => (hadFailed ? 1 : timesMade - 1))
    const width = peers.filter(({pod}) => createdAt(pod) >= (first.deletedAt ?? 0)).length
    return {
      times: Math.floor(failures / Math.max(1, width)),
      from: earliest(group.map(({firstMadeAt, deletedAt}) => firstMadeAt ?? deletedAt)) ?? 0,
      to: latest(group.flatMap(({lastMadeAt, deletedAt}) => [lastMadeAt, deletedAt])) ?? 0,
      what: `${who} has ${first.exit ? `exited ${first.exit.code}` : 'failed'} and been replaced`,
    }
  })
}

function loopOfJob({status, snapshot, admission, ranks, now}: Situation): Loop[] {
  if (!status.restarts) return []
  const from = parseTime(admission?.since) ?? createdAt(snapshot.job)
  const to = earliest(ranks.filter(isActive).map(({pod}) => createdAt(pod))) ?? now
  return to > from ? [{times: status.restarts, from, to, what: 'it has failed and been restarted'}] : []
}
