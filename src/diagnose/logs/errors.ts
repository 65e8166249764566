import {groupsOf} from '../../base/groups'
import {isStep} from './activity'
import {FRAME, type Frame, frameIn, isCleanUp, isTopOfProcess} from './frames'
import {isLaunchers} from './launchers'
import type {Line} from './untangle'

/** One error, however many lines it takes. */
export interface LoggedError {
  /** `ignored`: Python reported it and went on, as it does at exit. `mention`: a line that may only be a warning. */
  form: 'fatal' | 'ignored' | 'mention'
  /** Its form shows that a process died of it. Any other may have been caught and printed. */
  isUncaught: boolean
  /** All of its lines, frames included. */
  lines: [Line, ...Line[]]
  /** The exceptions of a chain, the first one first. One that is quoted follows the one that quotes it. */
  raised: Raised[]
}

/** One exception, or one message of native code. */
export interface Raised {
  line: Line
  /** The lines that its message may go on in. */
  more: Line[]
  /** The innermost is last. */
  frames: Frame[]
  /** Its message is another exception's traceback, which says the same better. */
  isWrapper?: true
  /** Several processes wrote their tracebacks at once, so its lines are in no order. */
  isTangled?: true
}

const TRACEBACK = /^\s{0,24}Traceback \(most recent call last\)/
const CHAINED = /^\s{0,24}(During handling of the above exception|The above exception was the direct cause)/
const IGNORED = /^(Exception ignored |Error in atexit|Error in sys\.excepthook|--- Logging error ---)/
/** Hydra prints this before an uncaught exception, whose outer frames it leaves out. */
const HYDRA = /^Error executing job with overrides/
const EXCEPTION = /^([a-z_][\w.]{0,200}\.)?([A-Z]\w{0,100})?(Error|Exception|Interrupt)(\(\w{1,100}\))?(: |:?$)/
/** Right after a traceback's frames, any dotted or capitalised name may be an exception. */
const ANY_NAME = /^(?=[\w.]{0,200}[A-Z.])[A-Za-z_][\w.<>]{0,200}\w(\([\w.]{1,100}\))?(: |:?$)/
/** What C++, glog, the interpreter and Go write as a process dies. */
const DYING =
  /^terminate called |^ {0,4}what\(\): |^Fatal Python error: |^F\d{4} |^[\d :.-]{20,30}: F |^panic: |Process group watchdog thread terminated with exception|Watchdog caught collective operation timeout|raised the following async exception/
/** Such a line says only that the real message is on the next one. */
const PREAMBLE = /^terminate called after/
/** A message with such a line goes on with the traceback of another exception. */
const QUOTES = /:\s*$|^Original\s*$|RayTaskError|ray::\S/
export const NCCL_WARNING = 'NCCL WARN '
const THREAD = /^(Current thread|Thread) 0x/
const NOT_A_STATEMENT = /^[\s"^~]*$|^\s{0,4}frame #\d|^Exception raised from |^Extension modules: |^Original\s*$/
/** The start of another writer's entry, which is no part of the message before it. */
const RECORD =
  /^\[?(\d{4}-\d\d-\d\d|\d\d\/\d\d\/\d{4} |[IWEF]\d{3,4} |(DEBUG|INFO|WARNING|ERROR)\b)|^\S{1,100}:\d+:\d+ \[\d+\] |^\+ |^wandb: |^\S{1,400}:\d+: \w{0,40}Warning: |^Exception in thread |^Original exception was:|^Process [\w-]{1,60}(:\d{1,6})*:$|^Set the environment variable HYDRA/

/** Lines of other writers that may come between a traceback's last frame and its exception. */
const MOST_LINES_BETWEEN = 20
/** Frames with no head may be a stack that was only printed, so their exception must be close. */
const MOST_LINES_AFTER_HEADLESS = 3
const MOST_CONTINUED = 12
const CONTINUES_MS = 1000

/** Each process's errors, in the order that they began. `isNotable` picks the single lines that are worth a mention. */
export function errorsIn(lines: Line[], isNotable: (text: string) => boolean): LoggedError[] {
  return groupsOf(lines, ({stream}) => stream)
    .flatMap((stream) => new StreamParser(stream, isNotable).errors())
    .sort((a, b) => a.lines[0].place - b.lines[0].place)
}

export function mentionOf(line: Line, lines: LoggedError['lines'] = [line]): LoggedError {
  return {form: 'mention', isUncaught: false, lines, raised: [{line, more: [], frames: []}]}
}

/** The exception that the error ends in. */
export function lastOf({raised, lines}: LoggedError): Raised {
  return raised.at(-1) ?? {line: lines[0], more: [], frames: []}
}

class StreamParser {
  private next = 0
  /** What the lines before say of the errors that come next, one for each process. */
  private announced: ('ignored' | 'uncaught')[] = []

  constructor(
    private readonly lines: Line[],
    private readonly isNotable: (text: string) => boolean,
  ) {}

  errors(): LoggedError[] {
    const errors: LoggedError[] = []
    for (let line = this.lines[0]; line; line = this.lines[this.next]) {
      const error = this.readError(line)
      if (error) errors.push(error)
    }
    return errors
  }

  private readError(line: Line): LoggedError | undefined {
    const {text} = line
    const error: LoggedError = {form: 'fatal', isUncaught: false, lines: [line], raised: []}
    const isHydras = HYDRA.test(this.lines[this.next - 1]?.text ?? '') && !this.isTracebackNear()
    if (TRACEBACK.test(text) || FRAME.test(text)) this.readChain(error)
    else {
      this.next++
      if (IGNORED.test(text) || HYDRA.test(text)) {
        if (this.isTracebackNear()) this.announced.push(HYDRA.test(text) ? 'uncaught' : 'ignored')
        return undefined
      }
      const isDying = DYING.test(text) || (isHydras && text !== '')
      if (!isDying && !EXCEPTION.test(text))
        return !NOT_A_STATEMENT.test(text) && (isLaunchers(text) || text.includes(NCCL_WARNING) || this.isNotable(text))
          ? mentionOf(line)
          : undefined
      error.isUncaught = isDying
      this.readMessage(error, {line, more: [], frames: []})
      this.readLinks(error)
    }
    if (error.raised.length === 0) return undefined
    const announced = this.announced.shift()
    if (announced === 'ignored') error.form = 'ignored'
    error.isUncaught ||= announced === 'uncaught'
    error.lines = [...new Set(error.lines)] as LoggedError['lines']
    return error
  }

  private isTracebackNear(): boolean {
    return this.lines.slice(this.next, this.next + 10).some(({text}) => TRACEBACK.test(text))
  }

  private readChain(error: LoggedError): void {
    if (this.readTraceback(error)) this.readLinks(error)
  }

  private readLinks(error: LoggedError): void {
    while (this.takeChainLink(error) && this.readTraceback(error));
  }

  private readTraceback(error: LoggedError): boolean {
    const isCut = this.next === 0 && !TRACEBACK.test(this.lines[0]?.text ?? '')
    const raised = this.readFrames(error)
    if (!raised) return false
    const [top] = raised.frames
    error.isUncaught ||= isCut || (top !== undefined && isTopOfProcess(top))
    error.form = top && isCleanUp(top) ? 'ignored' : 'fatal'
    this.readMessage(error, raised)
    return true
  }

  /** Reads up to the exception that ends the frames. Processes that share a stream can have written in between. */
  private readFrames(error: LoggedError): Raised | undefined {
    const isHeadless = FRAME.test(this.lines[this.next]?.text ?? '')
    const most = isHeadless ? MOST_LINES_AFTER_HEADLESS : MOST_LINES_BETWEEN
    const frames: Frame[] = []
    let [heads, between, end] = [0, 0, this.next + 1]
    for (let line = this.lines[this.next]; line && between < most; line = this.lines[this.next]) {
      const isHead = TRACEBACK.test(line.text)
      if (isHead && isHeadless) break
      const frame = frameIn(line.text)
      const isException = !frame && this.isException(line.text, !isHeadless && (frames.length === 0 || between === 0))
      this.next++
      if (isException) {
        error.lines.push(line)
        // Each process prints the same frames, so the order in which they first come is that of the stack.
        return heads > 1 ? {line, more: [], frames: firstOfEach(frames), isTangled: true} : {line, more: [], frames}
      }
      if (frame) frames.push(frame)
      if (isHead) heads++
      if (frame || isHead) between = 0
      if (frame || isHead || /^\s|^$/.test(line.text)) error.lines.push(line)
      else between++
      if (between === 0) end = this.next
    }
    // No exception came, so the lines after the frames are read again as ordinary ones.
    this.next = end
    return undefined
  }

  private isException(text: string, mayHaveAnyName: boolean): boolean {
    // A line of source cannot be a name, a colon and words.
    if (/^\s/.test(text)) return EXCEPTION.test(text.trimStart()) && /: \S/.test(text)
    if (EXCEPTION.test(text)) return true
    if (!mayHaveAnyName || !ANY_NAME.test(text) || RECORD.test(text)) return false
    // `Loss: 0.3` from another process is followed by the rest of the traceback.
    const after = this.lines[this.next + 1]?.text ?? ''
    return /^\w+\.|^[A-Z][a-z]+[A-Z]/.test(text) || !(FRAME.test(after) || EXCEPTION.test(after))
  }

  private readMessage(error: LoggedError, first: Raised): void {
    let raised = first
    error.raised.push(raised)
    for (let line = this.lines[this.next]; line && raised.more.length < MOST_CONTINUED; line = this.lines[this.next]) {
      const {text, at = 0} = line
      if (at - (first.line.at ?? at) > CONTINUES_MS) return
      if (THREAD.test(text)) {
        raised.frames = this.readThreads(error)
        continue
      }
      if (TRACEBACK.test(text) || FRAME.test(text)) {
        const said = (raised.more.findLast((each) => !/^ {4}/.test(each.text)) ?? raised.line).text
        if (!QUOTES.test(said) && !/^Original\s*$/.test(this.lines[this.next - 1]?.text ?? '')) return
        const inner = this.readFrames(error)
        if (!inner) continue
        raised.isWrapper = true
        raised = inner
        error.raised.push(inner)
        continue
      }
      const isAwaited = PREAMBLE.test(raised.line.text) && /^\s*what\(\)/.test(text)
      const isNew = [CHAINED, IGNORED, HYDRA, RECORD, EXCEPTION, DYING].some((start) => start.test(text))
      const isAnnounced = raised.more.length === 0 && /\w \w.*:\s*$/.test(raised.line.text) && EXCEPTION.test(text)
      if ((isNew || isLaunchers(text) || (isStep(text) && !/^\s/.test(text))) && !isAwaited && !isAnnounced) return
      this.next++
      error.lines.push(line)
      if (isAwaited) raised.line = line
      else if (!NOT_A_STATEMENT.test(text)) raised.more.push(line)
    }
  }

  /** A fault dump has each thread's innermost frame first, and the main thread last. The one that crashed counts most. */
  private readThreads(error: LoggedError): Frame[] {
    const [crashed, others]: [Frame[], Frame[][]] = [[], []]
    let thread: Frame[] = []
    for (let line = this.lines[this.next]; line; line = this.lines[++this.next]) {
      if (line.text.startsWith('Current thread')) thread = crashed
      else if (THREAD.test(line.text)) thread = others[others.push([]) - 1] ?? []
      else if (!/^\s|^$/.test(line.text)) break
      const frame = frameIn(line.text)
      if (frame) thread.push(frame)
      error.lines.push(line)
    }
    return [...others, crashed].flatMap((frames) => frames.reverse())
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

function firstOfEach(frames: Frame[]): Frame[] {
  return groupsOf(frames, ({file, line}) => `${file}:${line}`).map(([first]) => first)
}
