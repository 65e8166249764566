import type {LogLine} from '../../kube/api/log-line'
import {isSetupLine} from '../logs/setup'
import {BAR_END, type Bar, barIn, countsOtherWork, drawingsIn, saysTraining} from './bars'
import {countersIn, isCounterName} from './counters'
import {type Figure, figuresIn, isNumber, numberOf, splitIn} from './figures'

/** What one line of a trainer's log says of how far it is. */
export interface StepReport {
  step?: number
  total?: number
  /** As the log numbers it, from 0 or from 1. */
  epoch?: number
  epochs?: number
  /** The epoch is an amount that is done, such as Hugging Face's 0.25, and not the number of the present one. */
  isEpochAmount?: boolean
  /** Lightning numbers its epochs from 0, and gives the number of the last as their total. */
  isLightning?: boolean
  metrics: Record<string, number>
  /** The speed as a progress bar gives it. */
  stepsPerSecond?: number
  /** Whether the step and the total are those of one epoch. It is absent where the line alone does not tell. */
  isWithinEpoch?: boolean
  /** Its bar is drawn below another, as an evaluation's is. So are all bars under `run`. */
  isNested?: boolean
  /** What gave the step. A `training` bar has a label that says so. */
  form?: 'bar' | 'training bar' | 'words' | 'pattern'
}

const LONGEST = 4000
const MOST_METRICS = 24
/** How many of a line's drawings are read at its end, and how many before that. */
const [LAST_STATES, EARLIER_STATES] = [4, 8]
// biome-ignore lint/suspicious/noControlCharactersInRegex: colours and Keras's backspaces sit between the figures
const CONTROL = /\u001b\[[0-9;?]{0,40}[A-Za-z]|\u0008+/g
const CURSOR_UP = '\u001b[A'
const TELLING = /loss|epo|\bep\b|step|it(er|r|\b)|batch|update|episode|round|val|test|dev|cost|\d\/\d|\dit/i
/** Lines that quote settings or code, or that name the step of a checkpoint. */
const SETTINGS =
  /Namespace\(|Arguments\(|Config\(|^\s*File "|^\+* ?(python|torchrun|deepspeed|accelerate)\S* |\s--\w+[ =].*\s--\w/
const OF_A_CHECKPOINT = /checkpoint|sav(e|ed|ing)\b|resum|restor|load(ed|ing)\b|early.?stop|improve/i

/** Metrics that are known by name, and so need no colon. */
const KNOWN =
  /loss|(^|[_/])(lr|learning_rate|acc(uracy)?(@?\d)?|ppl|perplexity|g?norm|reward|return|f1|auc|m?iou|dice|map|bleu|wer|cer|psnr|ssim|r?mse|mae|nll|bp[bc]|prec(ision)?(@\d)?|recall|top-?\d|cost)$/
const NO_METRIC =
  /(^|_)(v_num|rank|pid|ts|time|timestamp|eta|line(no)?|size|samples|seed|info|gpu|cuda)$|\.py$|^((loss_)?scale|train|trainer)$/
/** These are the same whichever data is read. */
const OF_NO_SPLIT = /^(lr|learning_rate|grad_norm)$/
const HELD_OUT =
  /(^|[_/.-])(v|val|valid|validation|eval|evaluation|test|testing|dev|best|min|lowest)([_/.-]|loss|acc|\d|$)/
const LOSSES = [
  /^loss$/,
  /^((tr|trn|train|training|lm|total|tot)[_/.-]?){1,2}loss(es)?(_step)?$|^loss(es)?[_/.-](train|total|all)$/,
  /^((train|training|avg\.?|average|mean|running|batch|step|epoch|current|cur|smoothed|ema)[_/.-]?){1,3}(loss|cost)$|^(train_)?loss[_/](avg|mean|epoch|value)$|^cost$/,
]
const NO_LOSS = /scal(e|er|ing)|weight|coef|lambda|factor|ratio|time|type|std|alpha|norm/

/** A progress bar redraws itself within one line, so a line can hold many reports. The last few count, and a sample of the rest. */
export function reportsIn(text: string, pattern?: RegExp): StepReport[] {
  if (isSetupLine(text)) return []
  const all = drawingsIn(text).filter((part) => /\d|nan|inf/i.test(part) || (pattern && part.trim()))
  const stride = Math.ceil(all.length / EARLIER_STATES)
  return all
    .filter((_, place) => place % stride === 0 || place >= all.length - LAST_STATES)
    .flatMap((drawn) => {
      const state = withoutControls(drawn.slice(-LONGEST))
      if (pattern) return byPattern(state, pattern) ?? []
      if (!TELLING.test(state)) return []
      const parts = state.replace(BAR_END, '$&\r').split('\r').slice(-LAST_STATES)
      const reports = parts.flatMap((part) => byFormat(part) ?? [])
      return drawn.includes(CURSOR_UP) ? reports.map((report) => ({...report, isNested: true})) : reports
    })
}

const parsed = new WeakMap<LogLine, {pattern?: RegExp; reports: StepReport[]}>()

/** A log that is followed is read again at each new line, so its old lines are parsed only once. */
export function reportsOf(line: LogLine, pattern?: RegExp): StepReport[] {
  const known = parsed.get(line)
  if (known && known.pattern === pattern) return known.reports
  const reports = reportsIn(line.text, pattern)
  parsed.set(line, {pattern, reports})
  return reports
}

export function withoutControls(text: string): string {
  return text.replace(CONTROL, '')
}

function byPattern(text: string, pattern: RegExp): StepReport | undefined {
  const match = pattern.exec(text)
  if (!match) return undefined
  const {step, total, epoch, epochs, ...metrics} = Object.fromEntries(
    Object.entries(match.groups ?? {}).flatMap(([name, value = '']) =>
      isNumber(value) ? [[name, numberOf(value)]] : [],
    ),
  )
  const isEpochAmount = epoch !== undefined && !Number.isInteger(epoch)
  return {step, total, epoch, epochs, isEpochAmount, metrics, form: 'pattern'}
}

function byFormat(text: string): StepReport | undefined {
  const bar = barIn(text)
  if (bar) return ofBar(bar)
  // The rest of a bar that was cut, or one that counts bytes.
  if (text.includes('%|') || SETTINGS.test(text)) return undefined
  const figures = figuresIn(text)
  const hasAnyLoss = figures.some((each) => isMetric(each) && /loss|cost/.test(each.name))
  const {step, epoch, isGlobal} = countersIn(figures, hasAnyLoss)
  const metrics = metricsOf(figures, [step, epoch])
  const hasLoss = lossNameIn(metrics) !== undefined
  // Lightning names the present step as it saves.
  if (!(hasLoss && (step || epoch)) && OF_A_CHECKPOINT.test(text) && !/^Epoch \d+, global step/.test(text))
    return undefined
  const isOfEvaluation = step?.split !== undefined && step.split !== 'train' && !hasLoss
  const names = Object.keys(metrics)
  if (!step && !epoch && !hasLoss && !names.some((name) => isHeldOut(name) && KNOWN.test(name))) return undefined
  const ofEpoch = epoch?.split === 'best' && !hasLoss ? {} : epochOf(epoch)
  // The loss of one batch of an evaluation says little.
  if (isOfEvaluation && step.of !== undefined && step.value < step.of - 1) return undefined
  if (!step || isOfEvaluation) return {...ofEpoch, metrics}
  return {step: step.value, total: step.of, ...ofEpoch, metrics, form: 'words', ...(isGlobal && {isWithinEpoch: false})}
}

function ofBar(bar: Bar): StepReport | undefined {
  const label = figuresIn(bar.label)
  const rest = figuresIn(bar.rest)
  const counters = countersIn([...label, ...rest], false)
  // Ultralytics starts its label with the epoch, and no word.
  const epoch = counters.epoch ?? label.find(({name, of}, place) => place === 0 && !name && of !== undefined)
  const metrics = metricsOf([...label, ...rest], [epoch, counters.step])
  const hasLoss = lossNameIn(metrics) !== undefined
  if (countsOtherWork(bar, hasLoss) || (bar.isKeras && !hasLoss)) return undefined
  const isOfEpochs = /epoch\/s|s\/epoch/.test(bar.rest) && !bar.isKeras
  const namesEpochs = /epochs?( progress)?$/i.test(bar.label) && !epoch
  const isSameCount = epoch?.of !== undefined && epoch.of === bar.total && Math.abs(epoch.value - bar.count) <= 1
  if (isOfEpochs || namesEpochs || isSameCount)
    return {epoch: bar.count, epochs: bar.total, isEpochAmount: true, metrics}
  return {
    step: bar.count,
    total: bar.total,
    ...epochOf(epoch),
    metrics,
    isLightning: bar.rest.includes('v_num') || undefined,
    stepsPerSecond: bar.perSecond,
    isWithinEpoch: bar.isKeras || (epoch?.isCount && !rest.some(({before}) => before === epoch.before)) || undefined,
    form: saysTraining(bar) || epoch || splitIn(bar.label) === 'train' ? 'training bar' : 'bar',
  }
}

function epochOf(epoch: Figure | undefined): Pick<StepReport, 'epoch' | 'epochs' | 'isEpochAmount'> {
  if (!epoch || !(epoch.value >= 0 && epoch.value <= (epoch.of ?? 1e9))) return {}
  return {epoch: epoch.value, epochs: epoch.of, ...(!epoch.isCount && {isEpochAmount: true})}
}

function isMetric({name, isAssigned, isCount, of, before, after}: Figure): boolean {
  // A logger names the host, the module and the line that wrote.
  if (isCount && /\w[.-]\w+(:\w+)?:$/.test(before.slice(-60))) return false
  if (!name || of !== undefined || /^[kKMBG]\b/.test(after) || NO_METRIC.test(name) || isCounterName(name)) return false
  return isAssigned || KNOWN.test(name)
}

/** A metric behind a word such as `Validation` gets that word into its name. The first value of a name counts. */
function metricsOf(figures: Figure[], counters: (Figure | undefined)[]): Record<string, number> {
  const metrics = new Map<string, number>()
  for (const figure of figures) {
    if (!isMetric(figure) || counters.some((each) => each?.before === figure.before)) continue
    const {split = 'train', value} = figure
    const isOwn = split === 'train' || isHeldOut(figure.name) || /^train/.test(figure.name)
    const name = isOwn || OF_NO_SPLIT.test(figure.name) ? figure.name : `${split}_${figure.name}`
    if (!metrics.has(name)) metrics.set(name, value)
  }
  const known = [...metrics].sort(([a], [b]) => Number(KNOWN.test(b)) - Number(KNOWN.test(a)))
  return Object.fromEntries(metrics.size > MOST_METRICS ? known.slice(0, MOST_METRICS) : metrics)
}

/** Whether a metric is one of an evaluation. */
export function isHeldOut(name: string): boolean {
  return HELD_OUT.test(name)
}

export function isUsualLoss(name: string): boolean {
  return LOSSES.some((usual) => usual.test(name))
}

/** The name of the training loss: one of the usual ones, or else the first of its parts. */
export function lossNameIn(metrics: Record<string, unknown>): string | undefined {
  const names = Object.keys(metrics).filter((name) => /loss|cost/.test(name))
  for (const usual of LOSSES) {
    const name = names.find((each) => usual.test(each))
    if (name) return name
  }
  return names.find((name) => name.includes('loss') && !isHeldOut(name) && !NO_LOSS.test(name))
}

/** `loss` stands for each run's training loss, whatever the run calls it. Any other `wanted` name changes nothing. */
export function withLossAs<T>(wanted: string | undefined, metrics: Record<string, T>): Record<string, T> {
  const own = wanted?.toLowerCase() === 'loss' ? lossNameIn(metrics) : undefined
  return Object.fromEntries(Object.entries(metrics).map(([name, value]) => [name === own ? 'loss' : name, value]))
}

export function lossIn(metrics: Record<string, number>): number | undefined {
  const name = lossNameIn(metrics)
  return name === undefined ? undefined : metrics[name]
}
