import {onFirstUse} from '../../base/remembered'
import type {Line, Process} from './untangle'

/** What a launcher says of the first of its processes to fail. */
export interface ExitReport extends Process {
  /** The signal that killed it, such as `SIGSEGV`. */
  signal?: string
  /** Where it ran, for a launcher that starts processes in other pods. */
  host?: string
  lines: [Line, ...Line[]]
}

/** Each signal's number, and what shells and srun call it. */
const SIGNALS: [name: string, number: string, words: string][] = [
  ['SIGHUP', '1', 'Hangup'],
  ['SIGINT', '2', 'Interrupt'],
  ['SIGILL', '4', 'Illegal instruction'],
  ['SIGABRT', '6', 'Aborted'],
  ['SIGBUS', '7', 'Bus error'],
  ['SIGFPE', '8', 'Floating point exception'],
  ['SIGKILL', '9', 'Killed'],
  ['SIGSEGV', '11', 'Segmentation fault'],
  ['SIGTERM', '15', 'Terminated'],
]

function signalWords(): string {
  return SIGNALS.map(([, , words]) => words).join('|')
}

/** These match reports of one line. torchrun prints two, and this is the shorter. accelerate prints torchrun's. */
const oneLineReports = onFirstUse(() => [
  /failed \(exitcode: (?:-(?<signal>\d{1,2})|\d{1,3})\) local_rank: (?<local>\d{1,3})/,
  /exits with return code = (?:-(?<signal>\d{1,2})|\d{1,3})/,
  /noticed that process rank (?<global>\d{1,6}) with PID \d{1,9} on node (?<host>[\w-]{1,200})\S{0,200} exited on signal (?<signal>\d{1,2})/,
  /^\s{0,4}Process name: \[\[\d{1,9},\d{1,3}\],(?<global>\d{1,6})\]/,
  /process (?<local>\d{1,3}) terminated with (?:signal (?<signal>SIG[A-Z]{3,6})|exit code \d)/,
  /-- Process (?<local>\d{1,3}) terminated with the following error/,
  /Main process received (?<signal>SIG[A-Z]{3,6}), exiting/,
  /Child process with PID \d{1,9} terminated with code (?:-(?<signal>\d{1,2})|\d)/,
  /^(?=.{0,300}Command '\[.{0,200}(?:python|torchrun|deepspeed|accelerate)).*(?:returned non-zero exit status \d|died with <Signals\.(?<signal>SIG[A-Z]{3,6}))/,
  new RegExp(
    String.raw`^srun: error: \S{1,200}: tasks? [\d,-]{1,200}: (?:(?<signal>${signalWords()})|Exited with exit code)`,
  ),
  new RegExp(
    String.raw`^(?:\S{1,200}: line \d{1,6}: +\d{1,9} )?(?<signal>${signalWords()})(?: +\(core dumped\)|$| {2})`,
  ),
])
const mayReport = onFirstUse(() => new RegExp(`[Ee]xit|[Pp]rocess|[Ss]ignal|${signalWords()}`))

/** What else launchers write when a process of theirs has failed. None of it says why. */
const AFTERMATH =
  /ChildFailedError|Process(Exited|Raised)Exception|TrainingFailedError|TuneError|WorkerGroupError|^\s{0,4}error_file: |To enable traceback see|^\s{0,4}(traceback|exitcode) {1,3}: |^(mpirun|mpiexec|prterun) (detected|noticed) that|Sending process \d{1,9} closing signal|Killing subprocess \d|^srun: (Terminating|Job step aborted|Force Terminated)|^ERROR conda\.cli\.main_run|^make(\[\d\])?: \*\*\* /

/** Whether the line is a launcher's word that a process has ended. */
export function isLaunchers(text: string): boolean {
  return AFTERMATH.test(text) || groupsIn(text) !== undefined
}

function groupsIn(text: string): Record<string, string | undefined> | undefined {
  const match = mayReport().test(text)
    ? oneLineReports()
        .map((each) => each.exec(text))
        .find(Boolean)
    : undefined
  return match ? (match.groups ?? {}) : undefined
}

/** The last report. Of launchers that run inside each other, the inner one knows more. */
export function exitReportIn(lines: Line[]): ExitReport | undefined {
  const reports = lines.flatMap((line) => {
    const groups = groupsIn(line.text)
    return groups ? [reportOf(groups, [line])] : []
  })
  const last =
    // A launcher stops the rest when one has failed.
    reports.findLast(
      (each) => each.signal !== 'SIGTERM' && (each.signal ?? each.globalRank ?? each.localRank) !== undefined,
    ) ??
    reports.findLast(({signal}) => !signal) ??
    reports.at(-1)
  const start = lines.findLastIndex(({text}) => text.startsWith('Root Cause (first observed failure)'))
  const head = lines[start]
  if (!head) return last
  const block = lines
    .slice(start + 1, start + 9)
    .filter(({text}) => !/^(=|\[\d+\]:|\s*error_file|\s*traceback : To enable)/.test(text))
  const text = block.map((line) => line.text).join('\n')
  const groups = {
    .../rank {0,9}: (?<global>\d+) \(local_rank: (?<local>\d+)\)/.exec(text)?.groups,
    .../exitcode {0,9}: -(?<signal>\d+)/.exec(text)?.groups,
  }
  const short = reports.findLast(({lines: [{place}], localRank}) => place < head.place && localRank !== undefined)
  return reportOf(groups, short ? [...short.lines, head, ...block] : [head, ...block])
}

function reportOf(
  {global, local, signal, host}: Record<string, string | undefined>,
  lines: ExitReport['lines'],
): ExitReport {
  const numberOf = (digits: string | undefined): number | undefined =>
    digits === undefined ? undefined : Number(digits)
  const name = SIGNALS.find((names) => names.includes(signal ?? ''))?.[0]
  return {globalRank: numberOf(global), localRank: numberOf(local), signal: name, host, lines}
}
