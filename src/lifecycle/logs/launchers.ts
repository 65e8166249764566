import type {Line, Process} from './untangle'

/** What a launcher says of the first of its processes to fail. */
export interface ExitReport extends Process {
  /** The signal that killed it, such as `SIGSEGV`. */
  signal?: string
  lines: Line[]
}

const SIGNALS: Record<string, string> = {
  4: 'SIGILL',
  6: 'SIGABRT',
  7: 'SIGBUS',
  8: 'SIGFPE',
  9: 'SIGKILL',
  11: 'SIGSEGV',
  15: 'SIGTERM',
}

/** Reports of one line. torchrun's own is the shortest of its two, and accelerate's is torchrun's. */
const ONE_LINE = [
  /failed \(exitcode: (?:-(?<signal>\d{1,2})|\d{1,3})\) local_rank: (?<local>\d{1,3})/,
  /exits with return code = (?:-(?<signal>\d{1,2})|\d{1,3})/,
  /noticed that process rank (?<global>\d{1,6}) with PID \d{1,9} on node \S{1,200} exited on signal (?<signal>\d{1,2})/,
  /^\s{0,4}Process name: \[\[\d{1,9},\d{1,3}\],(?<global>\d{1,6})\]/,
  /process (?<local>\d{1,3}) terminated with signal (?<name>SIG[A-Z]{3,6})/,
  /-- Process (?<local>\d{1,3}) terminated with the following error/,
  /returned non-zero exit status \d|died with <Signals\.(?<name>SIG[A-Z]{3,6})/,
]

export function exitReportIn(lines: Line[]): ExitReport | undefined {
  const reports = lines.flatMap((line) => {
    const match =
      /exit|Process|signal|Signals/.test(line.text) && ONE_LINE.map((each) => each.exec(line.text)).find(Boolean)
    return match ? [reportOf(match.groups ?? {}, [line])] : []
  })
  const last = reports.findLast(({signal, globalRank, localRank}) => (signal ?? globalRank ?? localRank) !== undefined)
  const start = lines.findLastIndex(({text}) => text.startsWith('Root Cause (first observed failure)'))
  if (start < 0) return last ?? reports.at(-1)
  const block = lines
    .slice(start, start + 9)
    .filter(({text}) => !/^(=|\[\d+\]:|\s*error_file|\s*traceback : To enable)/.test(text))
  const text = block.map((line) => line.text).join('\n')
  const groups = {
    .../rank {0,9}: (?<global>\d+) \(local_rank: (?<local>\d+)\)/.exec(text)?.groups,
    .../exitcode {0,9}: -(?<signal>\d+)/.exec(text)?.groups,
  }
  return reportOf(groups, [...(last?.lines ?? []), ...block])
}

function reportOf({global, local, signal = '', name}: Record<string, string | undefined>, lines: Line[]): ExitReport {
  const numberOf = (digits: string | undefined): number | undefined =>
    digits === undefined ? undefined : Number(digits)
  return {globalRank: numberOf(global), localRank: numberOf(local), signal: name ?? SIGNALS[signal], lines}
}
