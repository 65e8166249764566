import {sentence} from '../../base/phrases'
import type {LogReport} from '../../contract/result'
import {maskCredentials} from '../../masking'
import {readLog} from '../logs/reading'
import {lossNotFiniteIn} from '../progress/loss-not-finite'
import {figuresKnown, reportedMetrics} from '../progress/progress'
import {placeOf, placeWords} from '../progress/words'
import {type Diagnosis, diagnosis, toFinding} from '../situation'
import {causesOf, inOrder, placeIn} from './causes'
import type {LogFile} from './log-file'
import {type Trouble, troubleIn} from './trouble'

export interface FilesAssessment {
  report: LogReport
  /** The report's findings, in the same order. */
  diagnoses: Diagnosis[]
  /** Which of the metrics is the training loss. */
  lossName?: string
}

/** Judges the logs of one run, with nothing else to go by. */
export function assessFiles(logs: LogFile[], files: string[]): FilesAssessment {
  const troubles = inOrder(
    logs.flatMap((each) => troubleIn(each) ?? []),
    logs,
  )
  const stopped = logs.find(({stop}) => stop && stop.code !== 'cancelled') ?? logs.find(({stop}) => stop)
  const isStopFirst = stopped !== undefined && !precedes(troubles[0], stopped)
  // What the ranks say as they are stopped is no news.
  const causes = causesOf(isStopFirst ? troubles.filter(isOwnException) : troubles, logs)
  // More time or memory would not have helped a program that had already failed.
  const stops = stopped ? stopOf(stopped).map((each) => (isStopFirst ? each : {...each, hint: undefined})) : []
  const [first, later] = isStopFirst ? [stops, causes] : [causes, stops]
  const lead = logs.toSorted((a, b) => figuresKnown(b.standing) - figuresKnown(a.standing))[0]
  const diagnoses = [
    ...first,
    ...later.map((each) => ({...each, consequence: each.severity === 'error'})),
    ...(lead ? lossNotFiniteIn(lead.standing.losses, logs[1] && lead.name) : []),
  ]
  const cause = diagnoses[0]?.severity === 'error' ? diagnoses[0] : undefined
  const ending = isStopFirst && cause?.code !== 'oom-killed' ? 'stopped' : 'failed'
  const progress = lead && progressOf(lead)
  return {
    diagnoses,
    lossName: lead?.standing.lossName,
    report: {
      files,
      ending: cause ? ending : null,
      failure: cause ? (cause.failure ?? 'unknown') : null,
      summary: cause?.headline ?? summaryOf(logs, progress ? placeWords(progress) : '', diagnoses[0]),
      findings: diagnoses.map(toFinding),
      progress: progress ?? null,
      curves: withoutCredentialNames(lead?.curves ?? {}),
    },
  }
}

/** The program had failed by itself, or hung, before Slurm ended it. */
function precedes(trouble: Trouble | undefined, {stop}: LogFile): boolean {
  if (!trouble?.isProven || !stop) return false
  return isOwnException(trouble) || stop.yieldsTo.includes(trouble.log.error.blame)
}

function isOwnException({log: {error}}: Trouble): boolean {
  return error.blame === 'own' && error.form === 'uncaught' && !error.signature.isSymptom
}

function stopOf(source: LogFile): Diagnosis[] {
  if (!source.stop) return []
  const {code, words, advice, failure, line} = source.stop
  const excerpt = readLog([line]).excerpt
  return [
    diagnosis(code, {
      headline: words,
      message: sentence(words),
      hint: advice,
      excerpt,
      failure,
      ...placeIn(source, line.line),
    }),
  ]
}

function summaryOf(logs: LogFile[], place: string, warning: Diagnosis | undefined): string {
  const ends = logs.length > 1 ? 'the logs end' : 'the log ends'
  if (warning) return place ? `${ends} at ${place}, and ${warning.headline}` : warning.headline
  return place
    ? `${ends} at ${place}, with no sign of a failure`
    : `${ends} with no sign of a failure, and no step was found`
}

function progressOf({standing, lines}: LogFile): LogReport['progress'] {
  const place = placeOf(standing)
  const metrics = withoutCredentialNames(reportedMetrics(standing.metrics))
  if (!placeWords(place) && Object.keys(metrics).length === 0) return null
  return {...place, metrics, stepsPerSecond: standing.stepsPerSecond ?? null, lastLine: readLog(lines).lastLine}
}

/** A setting such as `password=1234` looks like a metric. */
function withoutCredentialNames<T>(byName: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(byName).filter(([name]) => maskCredentials(`${name}=1`) === `${name}=1`))
}
