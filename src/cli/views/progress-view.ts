import {formatDuration} from '../../base/duration'
import {sumOf} from '../../base/sums'
import {parseTime} from '../../base/time'
import type {ProgressReport} from '../../contract/result'
import type {Assessment} from '../../diagnose/assess'
import {isUsualLoss} from '../../diagnose/progress/steps'
import {namesBesideLoss} from '../../diagnose/progress/words'
import {fitLine} from '../terminal/layout'
import type {Screen} from '../terminal/terminal'
import {metricText} from './brief-progress'

const BARS = '▁▂▃▄▅▆▇█'
const WIDTH = 12

/** The loss, the rate and the last line of a job that runs. A `chart`, even an empty one, replaces the sparkline. */
export function progressView(screen: Screen, assessment: Assessment, chart?: string[]): string[] {
  const {progress, phase} = assessment.report
  if (!progress || phase !== 'Running') return []
  const figures = progressFigures(assessment, !chart).join('      ')
  return [
    fitLine(screen, `  ${figures.replace(/^loss (?! )/, 'loss   ')}`),
    ...(chart ?? []),
    ...(progress.lastLine ? [screen.paint('dim', fitLine(screen, `  | ${progress.lastLine}`))] : []),
  ]
}

export function progressFigures({report: {progress}, situation}: Assessment, isDrawn: boolean): string[] {
  if (!progress) return []
  const {losses = [], lossName = 'loss'} = situation.progress.lead?.pace ?? {}
  const {lastOutputAt, metrics} = progress
  const loss = losses.at(-1) ?? metrics.loss ?? undefined
  return [
    loss !== undefined &&
      ['loss', isDrawn && sparkline(losses), metricText(loss), !isUsualLoss(lossName) && `(${lossName})`]
        .filter(Boolean)
        .join(isDrawn ? '  ' : ' '),
    ...namesBesideLoss(metrics, lossName, situation.snapshot.progressPattern).map(
      (name) => `${name} ${metricText(metrics[name])}`,
    ),
    rateWords(progress),
    `last output ${formatDuration(Math.max(0, situation.now - (parseTime(lastOutputAt) ?? 0)))} ago`,
  ].filter((each) => typeof each === 'string')
}

export function rateWords({
  stepsPerSecond: rate,
  counts,
}: Pick<ProgressReport, 'stepsPerSecond' | 'counts'>): string | undefined {
  const unit = counts === 'epochs' ? 'epoch' : 'step'
  if (!rate) return undefined
  return rate >= 1 ? `${rate.toFixed(1)} ${unit}s/s` : `${(1 / rate).toFixed(1)} s/${unit}`
}

function sparkline(losses: number[]): string {
  const finite = losses.filter(Number.isFinite)
  if (finite.length < 3) return ''
  const size = Math.ceil(finite.length / WIDTH)
  const means = Array.from({length: Math.ceil(finite.length / size)}, (_, place) => {
    const part = finite.slice(place * size, (place + 1) * size)
    return sumOf(part, Number) / part.length
  })
  const [least, most] = [Math.min(...means), Math.max(...means)]
  return means.map((mean) => BARS[Math.round(((mean - least) / (most - least || 1)) * (BARS.length - 1))]).join('')
}
