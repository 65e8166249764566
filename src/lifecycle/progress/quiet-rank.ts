import {formatDuration} from '../../text/duration'
import {listOf} from '../../text/phrases'

export interface LastLog {
  rank: string
  lastLogAt: number
}

export interface QuietRanks {
  ranks: string[]
  message: string
}

/** A pause shorter than this is no silence. */
const SILENCE_MS = 10_000

/**
 * In a hang, the rank at fault stops logging first, and its peers go on or stop together at the next collective.
 * Where most ranks are the quiet ones, the job probably logs from one rank only, and nothing is said.
 */
export function quietRanks(logs: LastLog[], now: number): QuietRanks | undefined {
  const sorted = logs.toSorted((a, b) => a.lastLogAt - b.lastLogAt)
  const timeAt = (place: number): number => sorted.at(place)?.lastLogAt ?? now
  const gapAt = (place: number): number => timeAt(place) - timeAt(place - 1)
  if (sorted.length < 2) return undefined
  let split = 1
  for (let place = 2; place < sorted.length; place++) if (gapAt(place) > gapAt(split)) split = place

  const gap = gapAt(split)
  const peersSilence = Math.max(0, now - timeAt(-1))
  const leastGap = peersSilence >= SILENCE_MS ? 1000 : SILENCE_MS
  const standsOut = gap >= leastGap && gap > 3 * (timeAt(-1) - timeAt(split))
  if (!standsOut || split > sorted.length / 2) return undefined
  const ranks = sorted.slice(0, split).map(({rank}) => rank)
  const peers = sorted.length - split === 1 ? sorted.at(-1)?.rank : `the other ${sorted.length - split} ranks`
  const silence = formatDuration(now - timeAt(split - 1))
  return {
    ranks,
    message: `${listOf(ranks)} went quiet ${silence} ago, ${formatDuration(gap)} before the last line of ${peers}. If the job hangs, look there first.`,
  }
}
