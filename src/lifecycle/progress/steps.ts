import {isRecord} from '../../kubernetes/fields'

/** What one line of a trainer's log says of how far it is. */
export interface StepReport {
  step?: number
  total?: number
  metrics: Record<string, number>
  /** As a bar gives it. */
  stepsPerSecond?: number
  /** The step and the total are those of one epoch. */
  isWithinEpoch?: boolean
}

const LONGEST = 4000
const MOST_METRICS = 12
const NUMBER = String.raw`[-+]?(?:\d{1,20}(?:\.\d{1,20})?(?:e[-+]?\d{1,3})?|\.\d{1,20}|nan|inf(?:inity)?)`
const COUNT = String.raw`\d{1,3}(?:,\d{3}){1,4}|\d{1,12}`
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours and Keras's backspaces sit between the figures
const CONTROL = /\u001b\[[0-9;?]{0,40}[A-Za-z]|\u0008/g

const TQDM =
  /(?<label>[^|\]]{0,60}?)\d{1,3}%\|[^|]{0,300}\| {1,9}(?<step>\d{1,12})\/(?<total>\d{1,12}) \[(?<rest>[^\]]{0,600})\]/
const KERAS = /^ {0,9}(?<step>\d{1,12})\/(?<total>\d{1,12}) (?:\[[=>.]{1,100}\]|━{1,100})(?<rest>.{0,600})/
const WORDED = new RegExp(
  String.raw`(?<![a-z])(?<!(?:warmup|save|eval|max|total|logging|accumulation)[ _])(?:global_step|step|iter(?:ation)?)['"]?[\s:=#[]{1,12}(?<step>${COUNT})(?![\d.]\d|%)(?:\s{0,9}(?:\/|of)\s{0,12}(?<total>${COUNT}))?`,
  'i',
)
/** Bars that count something other than training steps. */
const OTHER_WORK =
  /load|download|fetch|map\b|filter|token|generat|eval|valid|test|sanity|predict|sav|writ|resolv|extract|compil|captur|index/i
const NAMED = new RegExp(
  String.raw`(?<![\w/])((?:lm |grad |learning |train |val )?[a-z][\w/]{0,30})['"]? ?[:=] {0,12}['"]?(${NUMBER})(?![\w:/-]|\.\d)`,
  'gi',
)
const SPACED = new RegExp(
  String.raw`\b((?:(?:train|val|eval)[_ ])?(?:loss|lr|acc|accuracy|ppl|grad_norm|reward|epoch)) (${NUMBER})(?![\w:/-]|\.\d)`,
  'gi',
)
const STEP_KEY = /^(global_step|step|iter|iteration|current_steps)$/i
const TOTAL_KEY = /^(total|total_steps|max_steps|num_steps)$/i
const NO_METRIC = /^(v_num|rank|pid|ts|time|timestamp|eta|line(no)?|iterations|size|samples|scale|info|py)$/i

/** A progress bar redraws itself within one line, so a line can hold many reports. The last few count. */
export function reportsIn(text: string, pattern?: RegExp): StepReport[] {
  const states = text
    .slice(-LONGEST)
    .replace(CONTROL, '')
    .split('\r')
    .filter((part) => part.trim())
  return states.slice(-3).flatMap((state) => (pattern ? byPattern(state, pattern) : byFormat(state)) ?? [])
}

function byPattern(text: string, pattern: RegExp): StepReport | undefined {
  const match = pattern.exec(text)
  if (!match) return undefined
  const {step, total, ...rest} = match.groups ?? {}
  const metrics = Object.entries(rest).filter(([, value]) => new RegExp(`^${NUMBER}$`, 'i').test(value ?? ''))
  return {
    step: countOf(step),
    total: countOf(total),
    metrics: Object.fromEntries(metrics.map(([name, value]) => [name, numberOf(value)])),
  }
}

function byFormat(text: string): StepReport | undefined {
  if (!/\d/.test(text)) return undefined
  const bar = text.includes('%|') ? TQDM.exec(text) : undefined
  if (bar) {
    const {label = '', step, total, rest = ''} = bar.groups ?? {}
    if (OTHER_WORK.test(label) || /B\/s|examples\/s/.test(rest)) return undefined
    // Hugging Face writes its dict behind the bar.
    const metrics = metricsIn(
      `${label.replace(/: *$/, '')} ${rest.split(', ').slice(2).join(', ')} ${text.slice(bar.index + bar[0].length)}`,
    )
    const [, speed, isPerStep] = /([\d.]{1,12}) ?(?:(s\/\w)|\w{1,9}\/s)/.exec(rest) ?? []
    const stepsPerSecond = (isPerStep ? 1 / Number(speed) : Number(speed)) || undefined
    return {step: countOf(step), total: countOf(total), metrics, stepsPerSecond, isWithinEpoch: /epoch/i.test(label)}
  }
  const keras = KERAS.exec(text)?.groups
  if (keras)
    return {
      step: countOf(keras.step),
      total: countOf(keras.total),
      metrics: metricsIn(keras.rest ?? ''),
      isWithinEpoch: true,
    }
  const record = text.includes('{"') ? ofJson(text.slice(text.indexOf('{"'))) : undefined
  if (record) return record
  const worded = WORDED.exec(text)?.groups
  if (!worded) return /\{'loss': /.test(text) ? {metrics: metricsIn(text)} : undefined
  if (/checkpoint|sav(ed|ing)|resum/i.test(text) && !/loss/i.test(text)) return undefined
  return {step: countOf(worded.step), total: countOf(worded.total), metrics: metricsIn(text)}
}

function ofJson(text: string): StepReport | undefined {
  let record: unknown
  try {
    // Python writes these bare, which is no JSON.
    record = JSON.parse(text.replace(/: ?(NaN|-?Infinity)\b/g, ':"$1"'))
  } catch {
    return undefined
  }
  const numbers = Object.entries(isRecord(record) ? record : {}).flatMap(([name, value]): [string, number][] =>
    typeof value === 'number' || /^(nan|-?inf(inity)?)$/i.test(String(value)) ? [[name, numberOf(String(value))]] : [],
  )
  const figureOf = (key: RegExp): number | undefined => numbers.find(([name]) => key.test(name))?.[1]
  const metrics = kept(numbers)
  return figureOf(STEP_KEY) === undefined && lossIn(metrics) === undefined
    ? undefined
    : {step: figureOf(STEP_KEY), total: figureOf(TOTAL_KEY), metrics}
}

function metricsIn(text: string): Record<string, number> {
  const pairs = [...text.matchAll(NAMED), ...text.matchAll(SPACED)]
  return kept(pairs.map(([, name = '', value = '']) => [name.toLowerCase().replace(/ /g, '_'), numberOf(value)]))
}

function kept(pairs: [string, number][]): Record<string, number> {
  const isMetric = ([name]: [string, number]): boolean =>
    ![STEP_KEY, TOTAL_KEY, NO_METRIC].some((key) => key.test(name))
  return Object.fromEntries(pairs.filter(isMetric).slice(0, MOST_METRICS))
}

/** The training loss, under any of its usual names. */
export function lossIn(metrics: Record<string, number>): number | undefined {
  return (
    metrics.loss ?? Object.entries(metrics).find(([name]) => /^(lm|train(ing)?|total)[_/]loss(_step)?$/.test(name))?.[1]
  )
}

function countOf(digits: string | undefined): number | undefined {
  const count = Number(digits?.replaceAll(',', ''))
  return Number.isFinite(count) ? count : undefined
}

function numberOf(text: string): number {
  return Number(text.replace(/inf(inity)?/i, 'Infinity'))
}
