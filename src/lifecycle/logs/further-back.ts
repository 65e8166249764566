import type {LogLine} from '../../kubernetes/log-line'
import {readLog} from './reading'

export const TAIL_LINES = 200
export const LONG_TAIL_LINES = 5000
export const LONG_TAIL_BYTES = 8 << 20
/** Kept from before an error: its own warnings come just before it. */
const LEAD_IN = 20

/** Dumps and launchers' reports can fill a tail, and push the first error out of it. */
export function needsMore(tail: LogLine[]): boolean {
  return tail.length >= TAIL_LINES && !readLog(tail).isWhole
}

/** What is worth keeping of a long tail: its end, the error that it shows, and where each process stood. */
export function condensed(long: LogLine[]): LogLine[] {
  const {error} = readLog(long)
  const from = (error?.place ?? long.length) - LEAD_IN
  const isKept = ({text}: LogLine, place: number): boolean =>
    place >= long.length - TAIL_LINES ||
    (place >= from && place < from + TAIL_LINES) ||
    (place >= from && /collective operation timeout: |enqueued (NCCL )?work/.test(text.slice(0, 1000)))
  return long.filter(isKept)
}
