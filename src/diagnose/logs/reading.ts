import {remembered} from '../../base/remembered'
import type {LogLine} from '../../kube/api/log-line'
import {frameOf, messageOf, type RelatedError, relatedTo} from './account'
import {isNoise, isStep} from './activity'
import {isNotable, isTelling} from './classify'
import {type Collective, collectivesIn, worldSizeIn} from './collectives'
import {type Decision, decisionOf} from './decisive'
import {errorsIn, lastOf} from './errors'
import {excerptOf, quoted} from './excerpt'
import {type ExitReport, exitReportIn} from './launchers'
import {withDetails} from './signatures'
import {givenNcclLines} from './signatures/nccl'
import type {Blame, Signature} from './signatures/signature'
import {type Line, type Process, untangle} from './untangle'

/** What the end of a log says of how its process ended. */
export interface LogReading {
  error?: LogError
  /** The lines that hold the error, or else the last few. */
  excerpt: string[]
  lastLine: string
  lastAt: number | undefined
  collectives: Collective[]
  /** How many processes the job has, where the log says so. */
  worldSize?: number
  /** The indexes of the log lines that hold the errors which the run did not get over. */
  errorPlaces: number[]
  /** It has a line from before the trouble began, so no earlier line can be the cause. */
  isWhole: boolean
}

export interface LogError extends Process {
  signature: Signature
  blame: Blame
  line: string
  /** The part of the line that the signature matched. */
  phrase: string
  at: number | undefined
  /** The index of the log line that it begins on. */
  place: number
  /** `uncaught`: a process died of it. `fatal`: it may have been caught. `mention`: it may only be a warning. */
  form: 'uncaught' | 'fatal' | 'mention'
  /** A launcher has told of a failed process since. */
  isReported: boolean
  /** Ordinary lines after it. Many suggest that the process got over it. */
  linesAfter: number
  /** The innermost frame in the user's own code: `train.py:88`. */
  frame?: string
  related: RelatedError[]
}

export const readLog = remembered((log: LogLine[]): LogReading => read(untangle(log)))

function read(lines: Line[]): LogReading {
  const errors = errorsIn(lines, isNotable)
  const inErrors = new Set(errors.flatMap((each) => each.lines))
  const ordinary = lines.filter((line) => !inErrors.has(line) && !isNoise(line.text))
  const report = exitReportIn(lines)
  const decision = decisionOf(errors, ordinary, report)
  const {decisive, standing = []} = decision ?? {}
  const troubleAt = decisive?.error.lines[0].place ?? Number.POSITIVE_INFINITY
  // The other processes go on while the one that a launcher reports prints its error and exits.
  const mayHideMore = decisive && !isTelling(decisive)
  const evidence = [decisive?.error, decisive?.explained, ...standing.map((each) => each.error)]
  const error = decision && errorOf(decision, ordinary, report)
  return {
    ...(error && {error: {...error, signature: givenNcclLines(error.signature, lines)}}),
    excerpt: excerptOf(decisive, lines),
    lastLine: quoted(lines.findLast(({text}) => text.trim())?.text ?? ''),
    lastAt: lines.at(-1)?.at,
    collectives: collectivesIn(lines),
    worldSize: worldSizeIn(lines),
    errorPlaces: [...new Set(evidence.flatMap((each) => each?.lines.map(({place}) => place) ?? []))],
    isWhole: !mayHideMore && ordinary.some(({place, text}) => place < troubleAt && isStep(text)),
  }
}

function errorOf(decision: Decision, ordinary: Line[], lastReport: ExitReport | undefined): LogError {
  const {error, signature, raised, statement, explained = error} = decision.decisive
  const line = messageOf(raised, statement)
  const [first] = error.lines
  const end = Math.max(error.lines.at(-1)?.place ?? 0, explained.lines.at(-1)?.place ?? 0)
  const report = lastReport?.lines.some(({place}) => place >= first.place) ? lastReport : undefined
  const form = explained.form === 'fatal' ? 'fatal' : 'mention'
  return {
    signature: withDetails(
      signature,
      error.lines.map(({text}) => text),
    ),
    blame: signature.blame ?? 'own',
    line,
    phrase: signature.pattern.exec(line)?.[0] ?? line,
    at: first.at,
    place: first.place,
    form: explained.isUncaught ? 'uncaught' : form,
    isReported: report !== undefined,
    linesAfter: report ? 0 : ordinary.filter(({place}) => place > end).length,
    frame: frameOf(decision),
    related: relatedTo(decision, ordinary),
    ...processOf([statement, lastOf(explained).line], report),
  }
}

/** A launcher's report fills in what the lines leave open, unless it is about another process. */
function processOf(lines: Line[], report: ExitReport | undefined): Process {
  const globalRank = lines.map((line) => line.globalRank).find((rank) => rank !== undefined)
  const localRank = lines.map((line) => line.localRank).find((rank) => rank !== undefined)
  const [itsGlobal, itsLocal] = [report?.globalRank, report?.localRank]
  // The ranks of a pod are in a row, so one pair tells them all.
  const offset = itsGlobal !== undefined && itsLocal !== undefined ? itsGlobal - itsLocal : undefined
  if (globalRank === undefined && localRank === undefined) return {globalRank: itsGlobal, localRank: itsLocal}
  if (offset === undefined) return {globalRank, localRank}
  return globalRank === undefined
    ? {globalRank: offset + (localRank ?? 0), localRank}
    : {globalRank, localRank: globalRank >= offset ? globalRank - offset : localRank}
}
