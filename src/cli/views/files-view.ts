import {listOf, sentence} from '../../base/phrases'
import type {FilesAssessment} from '../../diagnose/files/assess-files'
import {namesBesideLoss, placeWords} from '../../diagnose/progress/words'
import type {Diagnosis} from '../../diagnose/situation'
import {clean, cleanLogLine} from '../terminal/clean-text'
import {fitLine, paragraphs, wrap} from '../terminal/layout'
import type {Screen, Style} from '../terminal/terminal'
import {metricText} from './brief-progress'
import {lossWords, nanWords, smallChart} from './chart'
import {findingBlock} from './finding-view'
import {rateWords} from './progress-view'

const HEADINGS: Record<string, [string, Style]> = {
  failed: ['Failed', 'red'],
  stopped: ['Stopped', 'red'],
  none: ['No verdict', 'bold'],
}

/** The screen of `describe` for log files. */
export function filesView(screen: Screen, assessment: FilesAssessment, pattern?: RegExp): string[] {
  const {report, diagnoses} = assessment
  const [heading = '', style = 'bold'] = HEADINGS[report.ending ?? 'none'] ?? []
  const [first = '', ...rest] = wrap(screen, sentence(`${heading}: ${report.summary}`))
  return paragraphs([
    [screen.paint('bold', clean(listOf(report.files)))],
    [screen.paint(style, screen.paint('bold', heading)) + first.slice(heading.length), ...rest],
    ...diagnoses.map((each, place) => blockOf(screen, each, place === 0 && report.ending !== null)),
    progressLines(screen, assessment, pattern),
  ])
}

/** A finding that has a file is drawn as one about a manifest, so its place goes beside the title here. */
function blockOf(screen: Screen, {file, line, ...found}: Diagnosis, isCause: boolean): string[] {
  const later = found.consequence ? 'Consequence' : undefined
  const [title, ...rest] = findingBlock(screen, found, isCause ? 'Cause' : later)
  const place = file && line !== undefined ? screen.paint('dim', clean(`   ${file}:${line}`)) : ''
  return [`${title}${place}`, ...rest]
}

function progressLines(screen: Screen, {report, lossName = 'loss'}: FilesAssessment, pattern?: RegExp): string[] {
  const {progress, curves, ending} = report
  if (!progress) return []
  const {metrics, lastLine} = progress
  const points = curves[lossName] ?? []
  const figures = [
    lossName in metrics && lossWords(metrics[lossName], lossName),
    ...namesBesideLoss(metrics, lossName, pattern).map((name) => `${name} ${metricText(metrics[name])}`),
    rateWords(progress),
    nanWords(points),
  ].filter(Boolean)
  const place = placeWords(progress)
  return [
    ...(ending && place ? wrap(screen, `It had reached ${place}.`) : []),
    ...(figures.length > 0 ? [fitLine(screen, `  ${figures.join('      ')}`)] : []),
    ...smallChart(screen, points),
    ...(ending ? [] : [screen.paint('dim', fitLine(screen, `  | ${cleanLogLine(lastLine)}`))]),
  ]
}
