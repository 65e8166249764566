import stringWidth from 'string-width'

const ESCAPE = '\u001b'
const TOKEN = new RegExp(`${ESCAPE}\\[([?\\d;]*)([A-Za-z])|${ESCAPE}\\][^\u0007]*\u0007|[^]`, 'gu')

/** What a terminal shows, scrollback included, after this output: enough of one for spinners and redrawn frames. */
export function renderScreen(output: string, {columns, rows}: {columns: number; rows: number}) {
  const lines: string[][] = [[]]
  let [row, column] = [0, 0]
  const top = () => Math.max(0, lines.length - rows)
  const moveTo = (toRow: number, toColumn: number) => {
    ;[row, column] = [Math.max(top(), toRow), Math.max(0, toColumn)]
    while (lines.length <= row) lines.push([])
  }

  for (const [token, parameter, action] of output.matchAll(TOKEN)) {
    const count = Number(parameter) || 1
    if (action === 'A') moveTo(row - count, column)
    else if (action === 'B') moveTo(row + count, column)
    else if (action === 'C') moveTo(row, column + count)
    else if (action === 'D') moveTo(row, column - count)
    else if (action === 'E') moveTo(row + count, 0)
    else if (action === 'F') moveTo(row - count, 0)
    else if (action === 'G') moveTo(row, count - 1)
    else if (action === 'K') lines[row]?.splice(parameter === '2' ? 0 : column)
    else if (action === 'J') {
      lines[row]?.splice(column)
      for (const below of lines.slice(row + 1)) below.splice(0)
    } else if (token === '\r') moveTo(row, 0)
    else if (token === '\n') moveTo(row + 1, column)
    else if (token >= ' ') {
      const width = token < '\u007f' ? 1 : stringWidth(token)
      if (column + width > columns) moveTo(row + 1, 0)
      const line = lines[row] as string[]
      line[column] = token
      if (width === 2) line[column + 1] = ''
      column += width
    }
  }
  const text = lines.map((line) => Array.from(line, (cell) => cell ?? ' ').join(''))
  return text.join('\n').replace(/ +$/gm, '').trimEnd()
}
