// biome-ignore-all lint/suspicious/noControlCharactersInRegex: it reads colour codes
import {PassThrough} from 'node:stream'
import {fileURLToPath} from 'node:url'
import {kindOf} from '../../../src/kinds/registry'
import {assess} from '../../../src/lifecycle/assess'
import {readRecording} from '../../../src/store/dump-files'
import {describeView} from '../../../src/ui/job-view'
import {Screen} from '../../../src/ui/terminal'

const DUMP = 'examples/dumps/out-of-memory'
const COLUMNS = 100
const [CELL_WIDTH, LINE_HEIGHT, MARGIN] = [8.45, 19, 16]
const FILLS = {31: '#ff7b72', 32: '#7ee787', 33: '#e3b341', 34: '#79c0ff', 35: '#d2a8ff', 36: '#76e3ea'}

/** The README's picture: what `describe` draws for the bundled dump, as SVG. */
export async function screenshot() {
  const {dumps} = await readRecording(fileURLToPath(new URL(`../../../${DUMP}`, import.meta.url)))
  const [{savedAt, snapshots}] = dumps
  const terminal = new Screen(Object.assign(new PassThrough(), {isTTY: true, columns: COLUMNS}), {})
  const assessment = assess(snapshots[0], kindOf(snapshots[0].job), Date.parse(savedAt))
  const lines = [
    `$ trainctl describe --from ${DUMP}`,
    ...describeView(terminal, assessment, `from ${DUMP}, as of ${savedAt}`, false),
  ]
  const [width, height] = [COLUMNS * CELL_WIDTH + 2 * MARGIN, lines.length * LINE_HEIGHT + 2 * MARGIN]
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${Math.ceil(width)} ${height}" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3">`,
    '<title>trainctl describe names the rank that ran out of memory</title>',
    '<rect width="100%" height="100%" rx="8" fill="#0d1117"/>',
    ...lines.map(
      (line, row) =>
        `<text xml:space="preserve" x="${MARGIN}" y="${MARGIN + (row + 0.75) * LINE_HEIGHT}">${spansOf(line)}</text>`,
    ),
    '</svg>\n',
  ].join('\n')
}

function spansOf(line: string) {
  let [fill, weight] = ['', '']
  return line.replace(/\x1b\[(\d+)m|[^\x1b]+/g, (text, code) => {
    if (code === undefined) {
      // Viewers disagree on whether to keep runs of ordinary spaces.
      const escaped = text.replace(/[&<> ]/g, (character) =>
        character === ' ' ? '\u00a0' : `&#${character.charCodeAt(0)};`,
      )
      return `<tspan${fill}${weight}>${escaped}</tspan>`
    }
    if (FILLS[code] || code === '39') fill = FILLS[code] ? ` fill="${FILLS[code]}"` : ''
    else weight = {1: ' font-weight="bold"', 2: ' fill-opacity="0.65"'}[code] ?? ''
    return ''
  })
}
