import {onFirstUse, remembered} from '../../base/remembered'
import type {LogLine} from '../../kube/api/log-line'
import {isNoise, isStep} from '../logs/activity'
import {errorsIn, type LoggedError, lastOf} from '../logs/errors'
import {FRAME} from '../logs/frames'
import {type Line, untangle} from '../logs/untangle'
import {paceOf} from '../progress/pace'
import type {Standing} from '../progress/reader'
import {reportsIn} from '../progress/steps'
import type {Shell} from './hiding-shell'

// These tell whether a log proves that a program died although its shell exited 0. In doubt the answer is no.

/** A line that is written only as a program dies. */
interface Death {
  line: Line
  /** Native code also crashes while a program that has done its work shuts down. */
  mayBeAtExit: boolean
}

const shellWords = onFirstUse(() => {
  const signal = 'Killed|Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception'
  const trainer = String.raw`\S{0,200}(python[\d.]{0,6}|torchrun|accelerate|deepspeed|mpirun|\.py|\.sh|train\w{0,40})`
  return {
    // What dash, busybox and bash say of a child that a signal ended.
    signalled: new RegExp(
      String.raw`^(${signal})( \(core dumped\))?$|^\S{1,200}: line \d{1,6}: +\d{1,9} (${signal})\b`,
    ),
    notStarted: new RegExp(
      String.raw`^\S{1,200}: (line )?(\d{1,6}: )?${trainer}: ((command )?not found|No such file or directory|Permission denied)$` +
        `|^${trainer}: (can't open file |No module named |error: )`,
    ),
  }
})
const NATIVE_CRASH = /^terminate called |^Fatal Python error: (Segmentation fault|Aborted|Bus error)|^panic: |^F\d{4} /
const LAUNCHER_REPORT =
  /ChildFailedError: ?$|exits with return code = -?[1-9]|^mpirun (detected that one or more processes exited|noticed that process rank)|^Set the environment variable HYDRA_FULL_ERROR/
/** An uncaught exception's traceback starts at the top of the program. A caught one starts where it was caught. */
const TOP_FRAME = /, in (<module>|_run_module_as_main)$/
const CANNOT_COMPILE = /^(Syntax|Indentation|Tab)Error: /
/** What trackers and Ray's client print as the program exits. */
const FAREWELL = /^(COMET |\[neptune\]|swanlab|ClearML)|View (run|experiment) |\bSUCC\b/
const FINISHED =
  /\btraining (has |is )?(finished|complete|done|ended)|(finished|completed|done) training|'train_runtime'|`Trainer\.fit` stopped/i

const DONE = /^(all )?(done|finished)\W{0,3}$/i

/** Output that went through a pipe can trail an error that was written after it. */
const OUT_OF_ORDER_MS = 250
/** A log with more lines after an error does not end in it. */
const MOST_LINES_AFTER = 20
/** A container that lived on for longer went on working, silently. Commands after the program may take more. */
const [LONGEST_EXIT_MS, LONGEST_AFTERWARDS_MS] = [2 * 60_000, 15 * 60_000]

const read = remembered((log: LogLine[]): {lines: Line[]; death: Death | undefined} => {
  const lines = untangle(log)
  return {lines, death: lastDeathIn(lines)}
})

/** A program died at this line or after it, and no training followed. */
export function showsDeath(log: LogLine[], from: number): boolean {
  const {death} = read(log)
  return death !== undefined && death.line.place >= from && !trainsOn(log, death.line)
}

/** The log ends in the error that its program died of. */
export function endsInDeath(log: LogLine[], shell: Shell, endedAt: number | undefined): boolean {
  const {lines, death} = read(log)
  if (!death) return false
  const {place, at} = death.line
  const before = log.slice(0, place + 1)
  const isFinished = hasFinished(before)
  if (death.mayBeAtExit && isFinished) return false
  if (at && endedAt && endedAt - at > (shell.goesOn ? LONGEST_AFTERWARDS_MS : LONGEST_EXIT_MS)) return false
  if (trainsOn(log, death.line)) return false
  const after = lines.filter((line) => line.place > place && isOrdinary(line.text))
  const later = after.filter((line) => isLater(line, death.line))
  if (shell.goesOn) return later.length <= MOST_LINES_AFTER
  // Nothing but the program can have written these.
  return later.length === 0 && !after.some(({text}) => isFinished || FINISHED.test(text) || DONE.test(text))
}

/**
 * The kubelet says that the kernel killed some process of the container for its memory. This tells whether the log
 * shows that it was only a child, which the training outlived.
 */
export function outlivedKill(log: LogLine[], shell: Shell): boolean {
  const {lines, death} = read(log)
  if (death) return trainsOn(log, death.line) || (!/Killed/.test(death.line.text) && hasFinished(log))
  const reachedEnd = hasReachedEnd(paceOf(log))
  if (reachedEnd !== undefined) return reachedEnd
  const mention = lines.findLast(({text}) => /\bkilled\b|SIGKILL|(code|status|returncode)\W{1,3}(-9|137)\b/i.test(text))
  if (mention && lines.some(({place, text}) => place > mention.place && isStep(text))) return true
  // The shell would have said so, had its own child been killed.
  return shell.mayBeSilent ? !shell.goesOn && hasFinished(log) : lines.length > 1
}

function lastDeathIn(lines: Line[]): Death | undefined {
  const {signalled, notStarted} = shellWords()
  const error = errorsIn(lines, () => false).findLast(isUncaught)
  const uncaught = error && lastOf(error).line
  const stated = lines.findLast(({text}, place) => {
    const isUncompiled = CANNOT_COMPILE.test(text) && /^\s+\^/.test(lines[place - 1]?.text ?? '')
    return isUncompiled || notStarted.test(text) || LAUNCHER_REPORT.test(text)
  })
  const crash = lines.findLast(({text}) => signalled.test(text) || NATIVE_CRASH.test(text))
  const deaths = [uncaught, stated].flatMap((line) => (line ? {line, mayBeAtExit: false} : []))
  if (crash)
    deaths.push({line: crash, mayBeAtExit: !/Killed/.test(crash.text) && !deaths.some(({line}) => isNear(line, crash))})
  return deaths.sort((a, b) => a.line.place - b.line.place).at(-1)
}

function isNear(first: Line, second: Line): boolean {
  return second.place - first.place <= MOST_LINES_AFTER
}

function isUncaught({form, lines}: LoggedError): boolean {
  const start = lines.findLastIndex(({text}) => text.startsWith('Traceback '))
  // Each link of a chain has a traceback of its own, and only the last one's reached the top.
  const outermost = [start, 0].map((from) => lines.slice(from).find(({text}) => FRAME.test(text))?.text ?? '')
  const isChain = lines.some(({text}) => /^(During handling|The above exception)/.test(text))
  return form === 'fatal' && start >= 0 && TOP_FRAME.test((isChain ? outermost[0] : outermost[1]) ?? '')
}

/** New steps came after this line. A bar that is closed draws its last state again, which is no new step. */
function trainsOn(log: LogLine[], line: Line): boolean {
  const reached = log
    .slice(0, line.place + 1)
    .flatMap(({text}) => reportsIn(text))
    .findLast(({step}) => step !== undefined)?.step
  const later = read(log).lines.filter(({place, text}) => place > line.place && !isNoise(text.trimStart()))
  const rawAfter = log.slice(line.place + 1)
  const reports = rawAfter
    .flatMap(({text}) => reportsIn(text))
    .filter(({step}) => step !== reached || step === undefined)
  if (reports.some(({step = 0, total}) => total !== undefined && step >= total - 1)) return true
  const steps = later.filter((each) => isStep(each.text) && isLater(each, line))
  return new Set(steps.map(({text}) => text.replace(/\[[^\]]*\]/g, ''))).size > 1
}

function isLater({at}: Line, {at: errorAt}: Line): boolean {
  return at === undefined || errorAt === undefined || at - errorAt > OUT_OF_ORDER_MS
}

function isOrdinary(text: string): boolean {
  return !isNoise(text) && !isStep(text) && !FAREWELL.test(text) && !/^\S+ FAILED$|^-{10}/.test(text)
}

/** Whether the log reached its last step, or says that the training is over. */
export function hasFinished(log: LogLine[], standing: Standing | undefined = paceOf(log)): boolean {
  const last = log.findLastIndex(({text}) => reportsIn(text).some(({step}) => step !== undefined))
  if (hasReachedEnd(standing)) return true
  return log.slice(Math.max(0, last)).some(({text}) => FINISHED.test(text.slice(0, 1000)))
}

/** The end of an epoch is not the end, and with no number of epochs nothing tells. Some programs count their steps from 0. */
function hasReachedEnd(standing: Standing | undefined): boolean | undefined {
  const {step = 0, total, isWithinEpoch, countsEpochs, epoch = 0, epochs} = standing ?? {}
  if (total === undefined) return undefined
  if (step < total - 1) return false
  if (!isWithinEpoch && !countsEpochs) return true
  if (epochs !== undefined && epoch !== epochs - 1) return epoch >= epochs
  return undefined
}
