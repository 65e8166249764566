import type {Assessment} from '../lifecycle/assess'
import {formatDuration} from '../text/duration'
import {parseTime} from '../text/time'
import {fitLine} from './layout'
import type {Screen} from './terminal'

const BARS = '▁▂▃▄▅▆▇█'
const WIDTH = 12

/** The loss, the rate and the last line of a job that runs. */
export function progressView(screen: Screen, assessment: Assessment): string[] {
  const {progress, phase} = assessment.report
  if (!progress || phase !== 'Running') return []
  return [
    fitLine(screen, `  ${progressFigures(assessment, true).join('      ')}`),
    screen.paint('dim', fitLine(screen, `  | ${progress.lastLine}`)),
  ]
}

export function progressFigures({report: {progress}, situation}: Assessment, isDrawn: boolean): string[] {
  if (!progress) return []
  const {losses = []} = situation.progress.lead?.pace ?? {}
  const {stepsPerSecond: rate, lastOutputAt} = progress
  const loss = losses.at(-1)
  return [
    loss !== undefined &&
      ['loss', isDrawn && sparkline(losses), Number(loss.toPrecision(4)).toString()]
        .filter(Boolean)
        .join(isDrawn ? '  ' : ' '),
    rate && (rate >= 1 ? `${rate.toFixed(1)} steps/s` : `${(1 / rate).toFixed(1)} s/step`),
    `last output ${formatDuration(Math.max(0, situation.now - (parseTime(lastOutputAt) ?? 0)))} ago`,
  ].filter((each) => typeof each === 'string')
}

function sparkline(losses: number[]): string {
  const finite = losses.filter(Number.isFinite)
  if (finite.length < 3) return ''
  const size = Math.ceil(finite.length / WIDTH)
  const means = Array.from({length: Math.ceil(finite.length / size)}, (_, place) => {
    const part = finite.slice(place * size, (place + 1) * size)
    return part.reduce((sum, each) => sum + each, 0) / part.length
  })
  const [least, most] = [Math.min(...means), Math.max(...means)]
  return means.map((mean) => BARS[Math.round(((mean - least) / (most - least || 1)) * (BARS.length - 1))]).join('')
}
