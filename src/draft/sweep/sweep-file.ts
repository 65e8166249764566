import {CsvError, type Info, parse} from 'csv-parse/sync'
import {count, quoted} from '../../base/phrases'
import {codePoint} from '../../base/yaml-slips'
import {type Finding, finding} from '../../contract/findings'
import {fileError, readFlagFile} from '../../manifest/read/flag-file'
import {type Axis, PARAMETER_NAME} from './combinations'

const LAYOUT = 'The first row names the parameters, as in LR,BS. Each row below it is one job.'

/** Nobody means these in a value: a space that is none, a control character, or a digit that programs do not read. */
const UNSEEN = /[^\P{Zs} ]|[^\P{Cc}\t\n]|[\u200b\uff10-\uff19]/u
const NUMBER_WITH_COMMA = /^-?\d[\d.]*,\d+(E[-+]?\d+)?$/i

export interface SweepFile {
  rows: Axis
  /** These are about what was taken as it is written, and may not be meant so. */
  doubts: Finding[]
}

interface Row {
  cells: string[]
  line: number
}

export async function readSweepFile(file: string): Promise<SweepFile> {
  return parseSweepFile(await readFlagFile(file, 'Give --sweep-file a CSV file.'), file)
}

export function parseSweepFile(text: string, file: string): SweepFile {
  const [header, ...rows] = rowsOf(text, file)
  if (!header || rows.length === 0) throw fileError(file, header?.line, 'This file has no combination.', LAYOUT)
  const names = header.cells.map((cell) => cell.trim())
  for (const [place, name] of names.entries()) {
    if (name === '') continue
    if (!PARAMETER_NAME.test(name)) {
      const message = `${quoted(name)} cannot name a parameter: a name has letters, digits and "_", and no digit first.`
      throw fileError(file, header.line, message, LAYOUT)
    }
    if (names.indexOf(name) < place) throw fileError(file, header.line, `Two columns are named ${name}.`, 'Rename one.')
  }
  const combinations = rows.map(({cells, line}) => {
    for (const cell of cells) refuseUnseen(cell, file, line)
    const stray = cells.findIndex((cell, place) => cell !== '' && !names[place])
    if (stray >= 0) {
      const hint = `${LAYOUT} Put a value that holds a comma in double quotes.`
      throw fileError(file, line, `Column ${stray + 1} has a value here, and no name in line ${header.line}.`, hint)
    }
    const wanted = names.findLastIndex(Boolean) + 1
    if (cells.length < wanted) {
      const message = `This row has ${count(cells.length, 'value')}, and the first has ${count(wanted, 'name')}.`
      throw fileError(file, line, message, 'Give each column a value, or leave its cell empty.')
    }
    return new Map(names.flatMap((name, place) => (name ? [[name, cells[place] ?? '']] : [])))
  })
  return {rows: combinations, doubts: doubtsOf(rows, names.filter(Boolean).length, file)}
}

function refuseUnseen(cell: string, file: string, line: number): void {
  const [unseen] = UNSEEN.exec(cell) ?? []
  if (!unseen) return
  const message = `${quoted(cell)} holds ${codePoint(unseen)}, which a program would not read as a plain space or digit.`
  throw fileError(file, line, message, 'Type the value again, or format its column as text.')
}

/** Each doubt is told once, at its first row. */
function doubtsOf(rows: Row[], columns: number, file: string): Finding[] {
  const doubt = (line: number, message: string, hint: string): Finding =>
    finding('invalid-settings', message, {severity: 'warning', hint, file, line})
  const cells = rows.flatMap(({cells, line}) => cells.map((cell) => ({cell, line})))
  const number = cells.find(({cell}) => NUMBER_WITH_COMMA.test(cell))
  const padded = cells.find(({cell}) => cell !== cell.trim())
  const filled = ({cells}: Row): number => cells.filter(Boolean).length
  const [odd, ...others] = rows.filter((row) => filled(row) < columns)
  const isStray = odd && others.length === 0 && rows.length > 2 && filled(odd) <= columns / 2
  return [
    number &&
      doubt(
        number.line,
        `${quoted(number.cell)} is passed on with its comma.`,
        'If it is one number, write it as 0.001 or 1024.',
      ),
    padded &&
      doubt(
        padded.line,
        `${quoted(padded.cell)} is passed on with the space around it.`,
        'If that is a slip, take it out.',
      ),
    isStray &&
      doubt(
        odd.line,
        'This row alone has empty cells, and it makes a job too.',
        'If it holds totals or units, take it out.',
      ),
  ].flatMap((each) => each || [])
}

function rowsOf(text: string, file: string): Row[] {
  // A name holds no separator, so the first one in the row of names is the file's. Excel may name it in a line above.
  const [, declared] = /^"?sep=(.)"?[\r\n]/.exec(text) ?? []
  const delimiter = declared ?? /[,;\t|]/.exec(/^.*\w.*/m.exec(text)?.[0] ?? '')?.[0] ?? ','
  try {
    const records = parse(text.replace(/\r\n?/g, '\n'), {
      delimiter,
      from_line: declared ? 2 : 1,
      info: true,
      trim: true,
      relax_column_count: true,
      relax_quotes: true,
      skip_records_with_empty_values: true,
    }) as unknown as {record: string[]; info: Info}[]
    return records.map(({record, info}) => ({cells: record, line: info.lines}))
  } catch (error) {
    if (!(error instanceof CsvError)) throw error
    const hint = 'Close each quote, and double a quote that is part of a value.'
    throw fileError(file, Number(error.lines), 'The quotes here are not those of a CSV file.', hint)
  }
}
