/** One drawing of a progress bar. */
export interface Bar {
  label: string
  count: number
  total?: number
  /** What follows the count: times, the speed and metrics. */
  rest: string
  perSecond?: number
  /** Keras draws a bar for each epoch, and the same one for a prediction. */
  isKeras: boolean
}

const LONGEST_LABEL = 400
const KERAS = /(?<![\w/])(?<count>\d{1,12})\/(?<total>\d{1,12}|\?|--) (?:\[[=>.]{1,100}\]|━{1,100}|(?=- \d+s - ))/
const SHAPES = [
  // tqdm, with a total and without one.
  /\d{1,3}%\|[^|]{0,300}\| {0,9}(?<count>\d{1,12})\/(?<total>\d{1,12}|\?|--)/,
  /(?<![\w/.])(?<count>\d{1,12})\/(?<total>\d{1,12}|\?|--)(?= \[\d+:\d\d)/,
  /(?<![\w/.])(?<count>\d{1,12})(?:it|batch|steps?)(?= \[\d+:\d\d)/,
  // Rich and Ultralytics.
  /(?:\d{1,3}% )?[━─╸╺]{5,200} {1,9}(?:\d{1,3}% {1,9})?(?<count>\d{1,12})\/(?<total>\d{1,12}|\?|--)/,
  KERAS,
]
const DRAWN = /%\||\[\d+:\d\d[<,]|[━─]{5}|\[[=>.]{5}|\d - \d+s - /
/** tqdm ends no line, so whatever is printed next stands right behind its bracket. */
export const BAR_END = /\[\d[\d:]{3,9}[<,](?:[^[\]]|\[[^[\]]{0,80}\]){0,600}\]/g

export function barIn(text: string): Bar | undefined {
  if (!DRAWN.test(text)) return undefined
  for (const shape of SHAPES) {
    const match = shape.exec(text)
    if (!match) continue
    const rest = text.slice(match.index + match[0].length)
    return {
      label: text.slice(Math.max(0, match.index - LONGEST_LABEL), match.index).replace(/[:\s]+$/, ''),
      count: Number(match.groups?.count),
      total: Number(match.groups?.total) || undefined,
      rest,
      perSecond: speedIn(rest),
      isKeras: shape === KERAS,
    }
  }
  return undefined
}

const SPEED = /([\d.]{1,12}) ?(?:(s|ms|us)\/[a-z]|[a-z]{1,9}\/s\b)/i
const PER_SECOND: Record<string, number> = {s: 1, ms: 1e3, us: 1e6}

function speedIn(rest: string): number | undefined {
  const [, figure, unit] = SPEED.exec(rest) ?? []
  const speed = unit ? (PER_SECOND[unit] ?? 0) / Number(figure) : Number(figure)
  return speed > 0 && Number.isFinite(speed) ? speed : undefined
}

/** A line's drawings. Where another stream's line came between two pieces of a bar, the first is only the rest of one. */
export function drawingsIn(text: string): string[] {
  const drawings = text.split('\r')
  const [first = '', second = ''] = drawings
  const isCut = second.includes('%|') && !first.includes('%|') && DRAWN.test(first.slice(0, LONGEST_LABEL))
  return isCut ? drawings.slice(1) : drawings
}

const TRAINING = /train|epoch|tun(e|ing)|learning|fitting|optimi[sz]|\b(steps?|iter\w*)\b/i
const OTHER_WORK =
  /(?<![a-z])(\w{2,}ing|(down|up)?load|fetch|map|filter|parse|shards?|files?|cache|embed\w*|features?|inference|predict\w*|batches:|prompts)(?![a-z])|\.[a-z]\w{1,11}$/i
const EVALUATION = /(?<![a-z])(val|valid\w*|eval\w*|test\w*|dev|sanity|predict\w*|mAP\S*)(?![a-z])/i

/** Whether its label or its unit says that it counts something other than training. */
export function countsOtherWork({label, rest}: Bar, hasLoss: boolean): boolean {
  // A label may hold the last evaluation's metrics.
  const words = label.replace(/[\w/]*[_ ]?(loss|acc\w*)\s*[:=]?\s*[-\d.]+/gi, '')
  if (EVALUATION.test(words) && !/^\W*train/i.test(words)) return true
  if (hasLoss) return false
  if (/B\/s|\b(examples|files?|shards?|ba|url|obj)\/s|s\/(file|shard)/.test(rest)) return true
  const other = OTHER_WORK.exec(
    words.replace(/\w*(train|tun|learn|fitt|optimi[sz])ing|running(?= (epoch|train))/gi, 'train'),
  )
  return other !== null && !/(epoch|step|iter\w*)\W{1,3}\d/i.test(words.slice(0, other.index))
}

export function saysTraining({label}: Bar): boolean {
  return TRAINING.test(label)
}

/** The largest piece in which a runtime writes a line, in bytes. */
const PIECE = 16_384
const ELAPSED = /\[(?:(\d{1,4}):)?(\d\d):(\d\d)[<,]/g

/** A long line has the time of its first piece. The bar's own clock tells how long it went on after that, at least. */
export function drawnForMs(text: string): number {
  if (text.length < PIECE / 3 || !text.includes('\r')) return 0
  const {read} = new TextEncoder().encodeInto(text, new Uint8Array(PIECE))
  const secondsIn = (part: string): number[] =>
    [...part.matchAll(ELAPSED)].map(
      ([, hours = 0, minutes, seconds]) => 3600 * +hours + 60 * Number(minutes) + Number(seconds),
    )
  const clock = secondsIn(text.slice(read))
  // A bar of the next epoch starts its clock again.
  const start = clock.findLastIndex((seconds, place) => seconds < (clock[place - 1] ?? 0))
  return 1000 * ((clock.at(-1) ?? 0) - (clock[Math.max(0, start)] ?? 0))
}
