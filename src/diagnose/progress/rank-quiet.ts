import {formatDuration} from '../../base/duration'
import {listOf} from '../../base/phrases'
import {hintOf} from '../../contract/hints'
import type {Rank} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** A pause shorter than this is no silence. */
const SILENCE_MS = 10_000

/**
 * In a hang, the rank at fault stops logging first, and its peers go on or stop together at the next collective.
 * Where most ranks are the quiet ones, the job probably logs from one rank only, and nothing is said.
 */
export function rankQuiet(situation: Situation): Diagnosis[] {
  const {now, command} = situation
  const sorted = lastLogsOf(situation).sort((a, b) => a.at - b.at)
  const [first, second] = sorted
  if (!first || !second) return []
  const timeAt = (place: number): number => sorted.at(place)?.at ?? now
  const gapAt = (place: number): number => timeAt(place) - timeAt(place - 1)
  let split = 1
  for (let place = 2; place < sorted.length; place++) if (gapAt(place) > gapAt(split)) split = place

  const gap = gapAt(split)
  const leastGap = now - timeAt(-1) >= SILENCE_MS ? 1000 : SILENCE_MS
  const standsOut = gap >= leastGap && gap > 3 * (timeAt(-1) - timeAt(split))
  if (!standsOut || split > sorted.length / 2) return []
  const quiet = listOf(sorted.slice(0, split).map(({rank}) => rank.name))
  const peers = sorted.length - split === 1 ? sorted.at(-1)?.rank.name : `the other ${sorted.length - split} ranks`
  const silence = formatDuration(now - timeAt(split - 1))
  const message = `${quiet} went quiet ${silence} ago, ${formatDuration(gap)} before the last line of ${peers}. If the job hangs, look there first.`
  const hint = hintOf('To see where it stopped:', command('logs', '--rank', first.rank.name, '--tail', '20'))
  return [diagnosis('rank-quiet', {headline: message, message, pod: first.rank.pod.metadata.name, hint})]
}

/** This needs every rank's log. A rank that never reported a step, beside one that does, is quiet by design. */
function lastLogsOf({phase, progress: {ranks, inSetup}}: Situation): {rank: Rank; at: number}[] {
  const running = ranks.filter(({log}) => !log.ended)
  if (phase !== 'Running' || inSetup.length > 0 || !running.slice(0, 256).every(({isRead}) => isRead)) return []
  const reporting = running.filter(({pace}) => pace?.step !== undefined)
  return (reporting.length > 0 ? reporting : running).flatMap(({rank, pace}) =>
    pace ? {rank, at: pace.lastOutputAt} : [],
  )
}
