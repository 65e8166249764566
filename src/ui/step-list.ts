import {Listr, ListrLogger, ProcessOutput} from 'listr2'
import {formatDuration} from '../text/duration'
import {shorten} from '../text/phrases'
import type {Step, StepTitles} from '../workflows/session/reporter'
import {clean} from './clean-text'
import type {StepCanvas} from './step-canvas'
import type {Screen, Style} from './terminal'

const TITLE_WIDTH = 38
const TIME_WIDTH = 7
const ICON_AND_MARGIN = 6
const WIDEST = 110
const REDRAW_MS = 250

/** Draws one step with listr2, and leaves its last state on the screen.  */
export async function drawStep<T>(
  screen: Screen,
  titles: StepTitles,
  canvas: StepCanvas,
  run: (step: Step) => Promise<T>,
): Promise<T> {
  const startedAt = Date.now()
  let note = ''
  let outcome: {value: T} | {error: unknown} | undefined
  const line = (title: string): string => {
    const elapsed = Date.now() - startedAt
    const time = elapsed < 10_000 ? `${(elapsed / 1000).toFixed(1)}s` : formatDuration(elapsed)
    // listr2 wraps at stdout's width, wherever it draws.
    const room = Math.max(
      20,
      Math.min(screen.width, process.stdout.columns || 80, WIDEST) - TIME_WIDTH - ICON_AND_MARGIN,
    )
    const text = stepText(title, note, room).padEnd(room)
    return text.slice(0, title.length) + screen.paint('dim', text.slice(title.length) + time.padStart(TIME_WIDTH))
  }
  const task = async (_: unknown, handle: {title: string}): Promise<void> => {
    const timer = setInterval(() => (handle.title = line(titles.doing)), REDRAW_MS)
    try {
      outcome = {value: await run({note: (text) => (note = text)})}
      handle.title = line(titles.done)
    } catch (error) {
      outcome = {error}
      handle.title = line(titles.doing)
      throw error
    } finally {
      clearInterval(timer)
    }
  }
  const paint =
    (style: Style) =>
    (text = ''): string =>
      screen.paint(style, text)
  const output = canvas.open()
  await new Listr([{title: line(titles.doing), task}], {
    exitOnError: false,
    forceTTY: true,
    registerSignalListeners: false,
    rendererOptions: {
      showErrorMessage: false,
      color: {PENDING: paint('cyan'), COMPLETED: paint('green'), FAILED: paint('red')},
      logger: new ListrLogger({useIcons: false, processOutput: new ProcessOutput(output, output, {dump: []})}),
    },
  }).run()
  if (outcome && 'value' in outcome) return outcome.value
  throw outcome?.error
}

/** A note that does not fit gives up its column, then its last clauses, and only then is cut. */
export function stepText(title: string, note: string, room: number): string {
  const texts = [note, note.replace(/(; |(?<=\w) \().*/, '')].flatMap((words) =>
    [title.padEnd(TITLE_WIDTH), title].map((lead) => clean(`${lead}  ${words}`.trimEnd())),
  )
  return texts.find(({length}) => length <= room) ?? shorten(texts.at(-1) ?? '', room)
}
