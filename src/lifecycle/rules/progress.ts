import {hintOf} from '../../contract/hints'
import {formatDuration} from '../../text/duration'
import {count, oneLine, sentence} from '../../text/phrases'
import {isStalled, type RankPace} from '../progress/progress'
import {quietRanks} from '../progress/quiet-rank'
import {type Diagnosis, diagnosis, type Rule, type Situation} from '../situation'
import {placeOf} from './pods/wording'

/** Mixed precision overflows for a step or two, and recovers. */
const FEWEST_BAD_LOSSES = 3
/** An autoscaler may still be bringing the node, or DNS the name. */
const DEAD_END_MS = 120_000

function stalled({phase, progress, now, command, snapshot}: Situation): Diagnosis[] {
  const {lead, quietSince = now, ranks} = progress
  if (phase !== 'Running' || !lead) return []
  const silence = formatDuration(now - quietSince)
  const {rank, pace: {deadEnd} = {}} = ranks.find(({pace}) => pace?.deadEnd) ?? lead
  if (deadEnd && now - quietSince >= DEAD_END_MS)
    return [
      diagnosis('stalled', {
        severity: 'warning',
        headline: `it has made no progress for ${silence}: ${deadEnd.headline}`,
        message: `For ${silence} the job has logged nothing but a dead end. ${rank.name} says: ${sentence(oneLine(deadEnd.line, 300))}`,
        hint: deadEnd.advice,
        ...placeOf(rank),
      }),
    ]
  if (!isStalled(progress, now)) return []
  const usualMs = lead.pace.rhythm?.usualMs ?? 0
  const rhythm = usualMs < 1000 ? 'more than once a second' : `every ${formatDuration(usualMs + 499)}`
  const headline = `no ${snapshot.progressPattern ? 'progress' : 'output'} for ${silence}; it printed ${rhythm} before`
  return [
    diagnosis('stalled', {
      headline,
      message: `${headline.replace(/^n/, 'N')}. It may be compiling, evaluating or saving a checkpoint, or it may hang.`,
      hint: hintOf('To see where each rank is:', command('stacks')),
    }),
  ]
}

/** Only with every rank's log at hand. One that never reported a step, beside one that does, is quiet by design. */
function rankQuiet({phase, progress: {ranks}, now, command}: Situation): Diagnosis[] {
  const running = ranks.filter(({log}) => !log.ended)
  if (phase !== 'Running' || !running.slice(0, 256).every(({isRead}) => isRead)) return []
  const reports = ({pace}: RankPace): boolean => pace?.step !== undefined
  const writers = running.some(reports) ? running.filter(reports) : running
  const quiet = quietRanks(
    writers.flatMap(({rank, pace}) => (pace ? {rank: rank.name, lastLogAt: pace.lastOutputAt} : [])),
    now,
  )
  const {rank} = writers.find((each) => each.rank.name === quiet?.ranks[0]) ?? {}
  if (!quiet || !rank) return []
  const hint = hintOf('To see where it stopped:', command('logs', '--rank', rank.name, '--tail', '20'))
  return [diagnosis('rank-quiet', {headline: quiet.message, message: quiet.message, pod: rank.pod.metadata.name, hint})]
}

function lossNotFinite({phase, progress: {lead}}: Situation): Diagnosis[] {
  if (!lead || (phase !== 'Running' && phase !== 'Succeeded')) return []
  const {losses} = lead.pace
  const bad = losses.length - 1 - losses.findLastIndex(Number.isFinite)
  if (bad < FEWEST_BAD_LOSSES) return []
  const what = Number.isNaN(losses.at(-1)) ? 'NaN' : 'infinite'
  return [
    diagnosis('loss-not-finite', {
      headline: `the loss is ${what}`,
      message: `The loss of ${lead.rank.name} has been ${what} in its last ${count(bad, 'report')}, so the model is no longer learning.`,
      hint: 'Look at the learning rate, the precision and the data, and resume from a checkpoint before it.',
      ...placeOf(lead.rank),
    }),
  ]
}

export const PROGRESS_RULES: Rule[] = [lossNotFinite, stalled, rankQuiet]
