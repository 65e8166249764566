import {isStep} from './activity'
import type {LoggedError} from './errors'
import type {ExitReport} from './launchers'
import {SIGNATURES, signatureNamed} from './signatures'
import {pointsElsewhere, type Signature} from './signatures/signature'
import type {Line} from './untangle'

export interface Classified {
  error: LoggedError
  signature: Signature
  /** The line of the error that the signature matched. */
  statement: Line
  /** The error that ended the process, where this one only gives its reason. */
  explained?: LoggedError
}

/** A log with more errors is judged by its first and its last. It bounds the work on one that repeats itself. */
const MOST_ERRORS = 400
/** The other processes of a pod may finish a step or two after one has died. */
const STEPS_TO_OUTLIVE = 3
/** A process that writes ordinary lines this long after an error, and then fails again, had got over the first. */
const RECOVERY_MS = 10_000
/** A process that dies closes its sockets before it prints why, so its peers' errors can come first. */
const TEARDOWN_MS = 5000
const CRASHES = ['SIGILL', 'SIGBUS', 'SIGFPE', 'SIGKILL', 'SIGSEGV']

/** The error that ended the pod's run. `ordinary` are the lines that show work going on. */
export function decisiveOf(
  all: LoggedError[],
  ordinary: Line[],
  report: ExitReport | undefined,
): Classified | undefined {
  const errors = all.length > MOST_ERRORS ? [...all.slice(0, MOST_ERRORS / 2), ...all.slice(-MOST_ERRORS / 2)] : all
  const classified = errors.filter(({form}) => form !== 'ignored').map(classify)
  const lastFatal = classified.findLast((each) => each.error.form === 'fatal' && isTelling(each))
  const steps = ordinary.filter(({text}) => isStep(text))
  const standing = classified.filter((each) => !isOutlived(each, steps, ordinary, lastFatal))
  const fatal = standing.filter((each) => each.error.form === 'fatal' && each.signature.blame !== 'wrapper')
  const mentions = standing.filter(({error}) => error.form === 'mention')
  const lead =
    killedBy(report, fatal) ??
    firstOf(fatal, report) ??
    fromMentions(mentions, ordinary) ??
    standing.find((each) => !isTelling(each))
  return lead && (explanationOf(lead, standing) ?? lead)
}

function classify(error: LoggedError): Classified {
  for (const signature of SIGNATURES) {
    const isGeneral = signature.id === 'exception' || signature.id === 'error-line'
    if (isGeneral && error.form !== 'mention') break
    const statement = error.statements.find(({text}) => signature.pattern.test(text))
    // What a launcher's exception quotes is the error itself.
    const isQuoting =
      signature.blame === 'wrapper' &&
      statement !== error.last &&
      error.form === 'fatal' &&
      /^[\w.]+: ./.test(error.last.text) &&
      !signature.pattern.test(error.last.text)
    if (statement && !isQuoting) return {error, signature, statement}
  }
  return {error, signature: signatureNamed('exception'), statement: error.last}
}

function isOwn({signature}: Classified): boolean {
  return (signature.blame ?? 'own') === 'own'
}

function isTelling({signature}: Classified): boolean {
  return signature.blame !== 'wrapper'
}

function isOutlived(
  {error, signature}: Classified,
  steps: Line[],
  ordinary: Line[],
  lastFatal: Classified | undefined,
): boolean {
  const [{stream, at = 0}] = error.lines
  const end = error.lines.at(-1)?.place ?? 0
  const isLater = (line: Line): boolean => line.place > end && (line.stream === stream || !line.stream || !stream)
  const later = steps.slice(-50).filter(isLater)
  if (later.length >= STEPS_TO_OUTLIVE || later.some((line) => (line.at ?? 0) - at > 6 * RECOVERY_MS)) return true
  if (!lastFatal || lastFatal.error === error) return false
  const [next] = lastFatal.error.lines
  const between = ordinary.slice(-200).filter((line) => isLater(line) && line.place < next.place)
  // Failed tries to connect are routine while peers start, so any sign of life puts them in the past.
  if (signature.blame === 'peer-absent') return between.length > 0 && lastFatal.signature.blame !== 'peer-absent'
  if (signature.node) return false
  return between.length > 1 && (between.some(({text}) => isStep(text)) || (between.at(-1)?.at ?? 0) - at >= RECOVERY_MS)
}

/** A process that a signal kills writes nothing, or only a dump. Its launcher tells of it. */
function killedBy(report: ExitReport | undefined, fatal: Classified[]): Classified | undefined {
  const [first, ...rest] = report?.lines ?? []
  const signal = report?.signal ?? ''
  if (!report || !first || !CRASHES.includes(signal)) return undefined
  // DeepSpeed kills the rest when one fails, and a process can crash on its way out of an error.
  const isEarlier = (each: Classified): boolean =>
    each.signature.id !== 'native-crash' && (isOwn(each) || (each.statement.globalRank ?? -1) === report.globalRank)
  if (fatal.some(isEarlier)) return undefined
  const signature: Signature = {
    id: signal === 'SIGKILL' ? 'process-killed' : 'native-crash',
    pattern: /SIG[A-Z]+|exitcode/,
    example: '',
    meaning: `lost its training process to ${signal}`,
    advice:
      signal === 'SIGKILL' ? 'SIGKILL often comes from a lack of host memory: check the memory limit.' : undefined,
    failure: signal === 'SIGKILL' ? 'unknown' : 'workload',
    isSymptom: true,
    isPlain: true,
  }
  const dump = fatal.find((each) => each.signature.id === 'native-crash')
  const statement = {...first, globalRank: report.globalRank, localRank: report.localRank}
  return dump
    ? {...dump, signature}
    : {
        error: {form: 'mention', lines: [first, ...rest], statements: [statement], last: statement},
        signature,
        statement,
      }
}

/** What came first brought on the rest. */
function firstOf(fatal: Classified[], report: ExitReport | undefined): Classified | undefined {
  const [first] = fatal
  if (!first) return undefined
  const hardware = fatal.find(({signature}) => signature.node)
  if (hardware || isOwn(first)) return hardware ?? first
  const [{stream, at = 0}] = first.error.lines
  const isCause = (each: Classified): boolean => {
    const [line] = each.error.lines
    if (!isOwn(each) || each.signature.id === 'native-crash') return false
    if (!pointsElsewhere(first.signature.blame) || first.signature.blame === 'peer-absent') return true
    const isAnother = line.stream !== stream && line.stream !== '' && stream !== ''
    const isKnown = Boolean(each.signature.meaning) && !each.signature.isSymptom
    return isKnown || (isAnother && ((line.at ?? 0) - at <= TEARDOWN_MS || line.globalRank === report?.globalRank))
  }
  return fatal.find(isCause) ?? fatal.find(({signature}) => pointsElsewhere(signature.blame)) ?? first
}

/** With no error in a fatal form, as from a script, the last run of error lines ended it. A warning did not. */
function fromMentions(mentions: Classified[], ordinary: Line[]): Classified | undefined {
  const placeOf = ({statement}: Classified): number => statement.place
  const errors = mentions.filter(
    (each) =>
      isTelling(each) &&
      (each.signature.explains ||
        !/\bWARN(ING)?\b|Warning: /.test(each.statement.text) ||
        pointsElsewhere(each.signature.blame)),
  )
  const last = errors.at(-1)
  if (!last) return undefined
  const lastWork = ordinary.filter(({place}) => place < placeOf(last)).at(-2)?.place ?? -1
  const burst = errors.filter((each) => placeOf(each) > lastWork)
  const known = burst.filter(({signature}) => signature.blame !== 'vague')
  const own = known.filter(isOwn)
  const isExcused = known[0] && !isOwn(known[0]) && known[0].signature.blame !== 'peer-absent'
  return (
    own.find(({signature}) => signature.meaning) ?? (isExcused ? known[0] : undefined) ?? own.at(-1) ?? known[0] ?? last
  )
}

/** Drivers and NCCL warn of the real fault, and the exception that follows names only its effect. */
function explanationOf(lead: Classified, standing: Classified[]): Classified | undefined {
  const {signature} = lead
  const isOpen = !isOwn(lead) || signature.isSymptom || signature.id === 'gpu-absent' || signature.id === 'gpu-busy'
  if (!isOpen) return undefined
  const candidates = standing.filter((each) => each !== lead && each.signature.explains && each.signature !== signature)
  const found =
    candidates.find(isOwn) ??
    (isOwn(lead) || signature.explains
      ? undefined
      : candidates.find((each) => each.signature.blame !== 'peer-absent' || signature.blame === 'peer-absent'))
  return found && {...found, explained: lead.error}
}
