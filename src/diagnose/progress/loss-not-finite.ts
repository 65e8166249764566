import {count} from '../../base/phrases'
import {placeOf} from '../pod-wording'
import {type Diagnosis, diagnosis, type Situation} from '../situation'

/** Mixed precision overflows for a step or two, and recovers. */
const FEWEST_BAD_LOSSES = 3

export function lossNotFinite({phase, progress: {lead}}: Situation): Diagnosis[] {
  if (!lead || (phase !== 'Running' && phase !== 'Succeeded')) return []
  return lossNotFiniteIn(lead.pace.losses, lead.rank.name).map((each) => ({...each, ...placeOf(lead.rank)}))
}

export function lossNotFiniteIn(losses: number[], writer?: string): Diagnosis[] {
  const bad = losses.length - 1 - losses.findLastIndex(Number.isFinite)
  if (bad < FEWEST_BAD_LOSSES) return []
  const what = Number.isNaN(losses.at(-1)) ? 'NaN' : 'infinite'
  return [
    diagnosis('loss-not-finite', {
      headline: `the loss is ${what}`,
      message: `The loss${writer ? ` of ${writer}` : ''} has been ${what} in its last ${count(bad, 'report')}, so the model is no longer learning.`,
      hint: 'Look at the learning rate, the precision and the data, and resume from a checkpoint before it.',
    }),
  ]
}
