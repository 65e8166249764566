import {formatDuration} from '../../base/duration'
import {capitalised, oneLine, sentence} from '../../base/phrases'
import {adviceWith, hintOf} from '../../contract/hints'
import {wordsOf} from '../failure/endings'
import {placeOf} from '../pod-wording'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {figuresKnown, isStalled} from './progress'
import {standingErrorOf} from './standing-error'

/** A launcher may be about to end the pod, or to start its processes again. */
const AFTER_ERROR_MS = 120_000
/** Where a log has no rhythm to go by, a shorter silence is nothing to speak of. */
const WITHOUT_RHYTHM_MS = 600_000
const MOST_QUOTED = 140
const STACKS = 'To see where each rank is:'

interface Silence {
  ms: number
  words: string
  /** It is far longer than the job's rhythm. */
  isUnusual: boolean
  /** The log has told of steps, so it would tell of more. */
  hasSteps: boolean
  /** The rhythm of those steps is known. */
  hasRhythm: boolean
}

/** What the logs say from the last step on: a loop that goes on, an error, or nothing. */
export function stalled(situation: Situation): Diagnosis[] {
  const {phase, progress, now} = situation
  const {lead, quietSince = now, checkedAt = now} = progress
  if (phase !== 'Running' || !lead || progress.inSetup.length > 0) return []
  const hasSteps = figuresKnown(lead.pace) > 0
  const silence: Silence = {
    ms: Math.min(now, checkedAt) - quietSince,
    words: formatDuration(now - quietSince),
    isUnusual: isStalled(progress, now),
    hasSteps,
    hasRhythm: hasSteps && lead.pace.rhythm !== undefined,
  }
  if (silence.hasRhythm && !silence.isUnusual) return []
  const [loop, error] = [inDeadEnd(situation, silence), afterError(situation, silence)]
  const found = [loop, error].find((each) => each?.severity === 'warning') ?? loop ?? error ?? quiet(situation, silence)
  return found ? [found] : []
}

function inDeadEnd({progress: {ranks, quietSince = 0}}: Situation, silence: Silence): Diagnosis | undefined {
  const looping = ranks.filter(({log, pace}) => pace?.deadEnd && !log.ended)
  const {rank, pace} = looping.find((each) => each.pace?.deadEnd?.sureAfterMs) ?? looping[0] ?? {}
  if (!rank || !pace?.deadEnd) return undefined
  const {headline, advice, line, sureAfterMs} = pace.deadEnd
  // A healthy job fails to connect a few times while its peers start, and may then train in silence.
  const goesOn = pace.lastOutputAt - quietSince >= silence.ms / 3
  const isSure = goesOn && sureAfterMs !== undefined && silence.ms >= sureAfterMs
  if (!isSure && !(silence.isUnusual && goesOn) && silence.ms < WITHOUT_RHYTHM_MS / 2) return undefined
  const says = `${rank.name} says: ${sentence(oneLine(line, 300))}`
  return diagnosis('stalled', {
    severity: isSure ? 'warning' : 'info',
    headline: `it has ${isSure ? 'made' : 'logged'} no progress for ${silence.words}: ${goesOn ? headline : oneLine(line, 120)}`,
    message: `For ${silence.words} the job has logged nothing ${isSure ? 'but a dead end' : 'new'}. ${says}`,
    hint: advice,
    ...placeOf(rank),
  })
}

function afterError(situation: Situation, silence: Silence): Diagnosis | undefined {
  if (!silence.isUnusual && silence.ms < WITHOUT_RHYTHM_MS) return undefined
  const {rank, error, excerpt, isGrave} = standingErrorOf(situation) ?? {}
  // Libraries print errors as they load, and a job whose output is buffered then trains in silence.
  if (!rank || !error || (!isGrave && !silence.hasRhythm)) return undefined
  // Before any step, a script may have run a check that failed, and gone on.
  const isOfTraining = silence.hasSteps || (error.form === 'uncaught' && error.globalRank !== undefined)
  const isSure = isGrave && isOfTraining && silence.ms >= AFTER_ERROR_MS
  const what = `${error.line.includes('NCCL') ? 'an NCCL error' : 'an error'} in ${rank.name}`
  const words = `${wordsOf(error, MOST_QUOTED)}${error.frame ? ` (${error.frame})` : ''}`
  const outlook = isSure ? 'Its pods still run, so it probably hangs.' : 'It may have got over that, or it may hang.'
  return diagnosis('stalled', {
    severity: isSure ? 'warning' : 'info',
    headline: `it has been silent for ${silence.words} since ${what}: ${words}`,
    message: `${sentence(`The job has been silent for ${silence.words} since ${what}: ${words}`)} ${outlook}`,
    hint: adviceWith(isGrave ? error.signature.advice : undefined, STACKS, situation.command('stacks')),
    excerpt,
    signature: error.signature.id,
    ...placeOf(rank),
  })
}

function quiet({progress, snapshot, command}: Situation, silence: Silence): Diagnosis | undefined {
  if (!silence.isUnusual) return undefined
  const usualMs = progress.lead?.pace.rhythm?.usualMs ?? 0
  const rhythm = usualMs < 1000 ? 'more than once a second' : `every ${formatDuration(usualMs + 499)}`
  const headline = `no ${snapshot.progressPattern ? 'progress' : 'output'} for ${silence.words}; it printed ${rhythm} before`
  return diagnosis('stalled', {
    headline,
    message: `${capitalised(headline)}. It may be compiling, evaluating or saving a checkpoint, or it may hang.`,
    hint: hintOf(STACKS, command('stacks')),
  })
}
