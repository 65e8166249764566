import {groupBy} from '../../collections/groups'
import {isStep} from './activity'
import type {Line} from './untangle'

/** One error, however many lines it takes. */
export interface LoggedError {
  /** `ignored`: Python reported it and went on, as it does at exit. `mention`: a line that may only be a warning. */
  form: 'fatal' | 'ignored' | 'mention'
  /** All of its lines, frames included. */
  lines: [Line, ...Line[]]
  /** What it says: each exception of a chain, the first one first, with the lines that go on from it. */
  statements: Line[]
  /** The statement to quote where no other is known to matter. */
  last: Line
}

const TRACEBACK = /^Traceback \(most recent call last\)/
const CHAINED = /^(During handling of the above exception|The above exception was the direct cause)/
const IGNORED = /^(Exception ignored |Error in atexit|--- Logging error ---)/
/** After a traceback any dotted name will do. By itself it must sound like an exception. */
const AFTER_FRAMES = /^[A-Za-z_][\w.]{0,200}(\([\w.]{1,100}\))?(: |:?$)/
const EXCEPTION = /^([a-z_][\w.]{0,200}\.)?([A-Z]\w{0,100})?(Error|Exception|Interrupt)(\(\w{1,100}\))?(: |:?$)/
/** What C++, glog, the interpreter, Go and a shell write as a process dies. */
const DYING =
  /^terminate called |^ {0,4}what\(\): |^Fatal Python error: |^F\d{4} |^[\d :.-]{20,30}: F |^panic: |Process group watchdog thread terminated with exception|Watchdog caught collective operation timeout|raised the following async exception|^Error executing job with overrides/
/** Says only that the real message is on the next line. */
const PREAMBLE = /^terminate called after|^Error executing job with overrides/
export const FRAME = /^\s{1,12}File "(?<file>[^"]{1,400})", line (?<line>\d{1,7})/
const NOT_A_STATEMENT =
  /^\s*$|^\s{1,12}File "|^\s{0,4}frame #\d|^Exception raised from |^(Current thread|Thread) 0x|^Extension modules: /
/** The start of another logger's record, which is no part of the message before it. */
const RECORD = /^\[?(\d{4}-\d\d-\d\d|[IWEF]\d{3,4} |(DEBUG|INFO|WARNING|ERROR)\b)|^\S{1,100}:\d+:\d+ \[\d+\] |^\+ /

/** Lines of other writers that may come between a traceback's last frame and its exception. */
const MOST_STRAYS = 20
const MOST_CONTINUED = 12
const CONTINUES_MS = 1000

/** Each process's errors, in the order that they began. `isNotable` picks the single lines that are worth a mention. */
export function errorsIn(lines: Line[], isNotable: (text: string) => boolean): LoggedError[] {
  return [...groupBy(lines, ({stream}) => stream).values()]
    .flatMap((stream) => new StreamParser(stream, isNotable).errors())
    .sort((a, b) => a.lines[0].place - b.lines[0].place)
}

class StreamParser {
  private next = 0

  constructor(
    private readonly lines: Line[],
    private readonly isNotable: (text: string) => boolean,
  ) {}

  errors(): LoggedError[] {
    const errors: LoggedError[] = []
    for (let line = this.lines[0]; line; line = this.lines[this.next]) {
      const before = this.lines[this.next++ - 1]?.text ?? ''
      const error: LoggedError = {
        form: IGNORED.test(before) ? 'ignored' : 'fatal',
        lines: [line],
        statements: [],
        last: line,
      }
      if (TRACEBACK.test(line.text)) this.readChain(error)
      else if (EXCEPTION.test(line.text) || DYING.test(line.text)) this.readMessage(error, line)
      else if (/^\s{2,}\S/.test(line.text) && FRAME.test(before)) continue
      else if (!NOT_A_STATEMENT.test(line.text) && this.isNotable(line.text))
        Object.assign(error, {form: 'mention', statements: [line]})
      if (error.statements.length > 0) errors.push(error)
    }
    return errors
  }

  private readChain(error: LoggedError): void {
    do {
      const exception = this.readFrames(error)
      if (!exception) return
      this.readMessage(error, exception)
    } while (this.takeChainLink(error))
  }

  /** Returns the exception that ends them. Processes that share a stream can have written their frames in between. */
  private readFrames(error: LoggedError): Line | undefined {
    const start = this.next
    for (let strays = 0; strays < MOST_STRAYS; ) {
      const line = this.lines[this.next++]
      if (!line) break
      const isFrame = /^\s|^$/.test(line.text) || /^(Original )?Traceback /.test(line.text)
      const isException =
        !isFrame &&
        AFTER_FRAMES.test(line.text) &&
        !RECORD.test(line.text) &&
        /[A-Z.]/.test(line.text.split(':')[0] ?? '')
      if (isFrame || isException) error.lines.push(line)
      if (isException) return line
      if (!isFrame) strays++
    }
    // No exception came, so the strays are lines in their own right.
    this.next = Math.max(start, this.next - MOST_STRAYS)
    return undefined
  }

  private readMessage(error: LoggedError, first: Line): void {
    error.statements.push(first)
    error.last = first
    for (let said = 0, line = this.lines[this.next]; line && said < MOST_CONTINUED; line = this.lines[this.next]) {
      const {text, at = 0} = line
      const isAwaited = PREAMBLE.test(error.last.text) && !TRACEBACK.test(text)
      const isNew = [TRACEBACK, CHAINED, IGNORED, RECORD, EXCEPTION, DYING].some((start) => start.test(text))
      // A data loader and Ray quote their worker's whole traceback, whose exception is the real one.
      const isQuoted =
        (/^(Original )?Traceback /.test(text) || FRAME.test(text)) &&
        /Caught \w+ in |RayTaskError|terminated with the following error/.test(
          error.statements.map((each) => each.text).join(),
        )
      if (isQuoted) {
        const inner = this.readFrames(error)
        if (!inner) return
        error.statements.push(inner)
        error.last = inner
        said++
        continue
      }
      if (((isNew || (isStep(text) && !/^\s/.test(text))) && !isAwaited) || at - (first.at ?? at) > CONTINUES_MS) return
      this.next++
      error.lines.push(line)
      const isSourceLine = /^\s{4}/.test(text) && FRAME.test(error.lines.at(-2)?.text ?? '')
      if (NOT_A_STATEMENT.test(text) || isSourceLine) continue
      error.statements.push(line)
      said++
      if (isAwaited) error.last = line
    }
  }

  private takeChainLink(error: LoggedError): boolean {
    const ahead = this.lines.slice(this.next, this.next + 4)
    const link = ahead.findIndex(({text}) => text.trim() !== '')
    if (!CHAINED.test(ahead[link]?.text ?? '')) return false
    error.lines.push(...ahead.slice(0, link + 1))
    this.next += link + 1
    return true
  }
}
