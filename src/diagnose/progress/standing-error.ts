import {parseTime} from '../../base/time'
import {logAtHand} from '../../snapshot/snapshot'
import {isStep} from '../logs/activity'
import {type LogError, readLog} from '../logs/reading'
import type {Rank} from '../ranks'
import type {Situation} from '../situation'

/** An error that a running job has logged since its last step, with next to nothing after it. */
export interface StandingError {
  rank: Rank
  error: LogError
  excerpt: string[]
  /** A job does not train on after such an error. Of any other, the log does not tell. */
  isGrave: boolean
}

/** A process that is on its way out still says a few things. */
const MOST_LINES_AFTER = 5
/** The other ranks may finish a step after one has failed, and each node has its own clock. */
const SLACK_MS = 10_000
const OF_THE_GROUP = /NCCL|gloo|c10d|Watchdog|torch\.distributed|coordination service/i

/** Of several, a rank's own error comes before those that it brought on. */
export function standingErrorOf({progress: {ranks, lead}, snapshot}: Situation): StandingError | undefined {
  const ofLead = logAtHand(snapshot, lead?.log)
  const stepAt = parseTime(ofLead?.findLast(({text}) => isStep(text))?.time) ?? 0
  const all = ranks.flatMap(({rank, log}): StandingError[] => {
    const tail = log.ended ? undefined : logAtHand(snapshot, log)
    const {error, excerpt = []} = tail ? readLog(tail) : {}
    if (!error || error.linesAfter > MOST_LINES_AFTER || (error.at ?? 0) < stepAt - SLACK_MS) return []
    return [{rank, error, excerpt, isGrave: isGrave(error)}]
  })
  const weightOf = ({isGrave, error}: StandingError): number => 2 * Number(isGrave) + Number(error.blame === 'own')
  return all.sort((a, b) => weightOf(b) - weightOf(a) || (a.error.at ?? 0) - (b.error.at ?? 0))[0]
}

function isGrave({form, blame, line, signature}: LogError): boolean {
  if (form === 'uncaught' || signature.node === 'certain' || signature.id === 'ib-port-down') return true
  return (blame === 'peer-lost' || blame === 'peer-silent') && (OF_THE_GROUP.test(line) || Boolean(signature.meaning))
}
