import {LineMasker} from './mask-lines'

const LINES_BEFORE = 2
const LINES_AFTER = 1
const MAX_WIDTH = 160

/** Quotes the lines of one file. */
export class Excerpts {
  private readonly masker: LineMasker

  constructor(private readonly lines: string[]) {
    this.masker = new LineMasker(lines)
  }

  /** `line` counts from 1, and is marked with `>`. */
  around(line: number): string[] {
    const count = this.lines.length - (this.lines.at(-1) === '' ? 1 : 0)
    const first = Math.max(1, line - LINES_BEFORE)
    const last = Math.max(line, Math.min(count, line + LINES_AFTER))
    return Array.from({length: last - first + 1}, (_, index) => {
      const number = first + index
      const label = `${number === line ? '>' : ' '} ${String(number).padStart(String(last).length)} |`
      return `${label} ${printable(this.masker.masked(number - 1))}`.trimEnd()
    })
  }
}

/** Shows what the eye would miss, and keeps control characters away from the terminal. */
function printable(text: string): string {
  const cut = text.length > MAX_WIDTH ? `${text.slice(0, MAX_WIDTH).replace(/\p{Cs}$/u, '')}…` : text
  return cut
    .replaceAll('\t', '→')
    .replace(/[^\P{Zs} ]/gu, '·')
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, '\ufffd')
}
