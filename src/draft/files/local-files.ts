import {readFileSync} from 'node:fs'
import {count, listOf, quoted} from '../../base/phrases'
import {sumOf} from '../../base/sums'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, finding} from '../../contract/findings'
import {formatBytes} from '../../kube/api/quantity'
import {archiveOf} from './archive'
import {literalPattern, OWN_IGNORE_FILE} from './ignore-rules'
import {type LocalFiles, SECRET_BYTES, type Shipment} from './shipped-files'
import {type FoundFile, isWithheld, Walk} from './walk'

/** Files that are mounted one by one are each listed in every pod's spec. */
const MOST_MOUNTED = 1000
const MOST_FILES = 20_000
/** The archive is kept in the cluster's own database, which is not made for more. */
const MOST_PACKED = 16 * SECRET_BYTES
const MOST_UNPACKED = 256 * SECRET_BYTES
/** Further files that are held back are listed below the message. */
const MOST_NAMED = 8

interface Chosen {
  files: FoundFile[]
  notes: Finding[]
}

/** Reads a folder, and refuses at once one that cannot be shipped in the way that is expected. */
export function readLocalFiles(folder: string, expectsWorkingFolder = false): LocalFiles {
  const chosen = reading(folder, () => filesIn(folder))
  const made = new Map<boolean, Shipment>()
  const shipment = (isWorkingFolder: boolean): Shipment => {
    const known = made.get(isWorkingFolder) ?? reading(folder, () => shipmentOf(folder, chosen, isWorkingFolder))
    made.set(isWorkingFolder, known)
    return known
  }
  shipment(expectsWorkingFolder)
  return {folder, shipment}
}

function reading<T>(folder: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    if (error instanceof CommandError) throw error
    throw filesError(`--files cannot read ${folder}: ${(error as Error).message}`, {
      hint: 'Give a folder that you may read.',
    })
  }
}

function filesIn(folder: string): Chosen {
  const walk = new Walk(folder, MOST_FILES)
  if (walk.isCutShort) throw tooMuch(folder, walk.found, 'at least ')
  const withheld = new Set(walk.found.filter(isWithheld))
  const files = walk.found.filter((file) => !withheld.has(file))
  const notes = [...gitNotes(walk), ...linkNotes(walk.skippedLinks), ...withheldNotes([...withheld])]
  if (files.length > 0) return {files, notes}
  const hint = `Check the folder, its .gitignore and its ${OWN_IGNORE_FILE}.`
  throw new CommandError(EXIT.invalid, [
    finding('usage', `--files finds no file in ${quoted(folder)}.`, {hint}),
    ...notes,
  ])
}

function shipmentOf(folder: string, {files, notes}: Chosen, isWorkingFolder: boolean): Shipment {
  const told = {fileCount: files.length, notes}
  const bytes = sumOf(files, ({size}) => size)
  // Kubernetes keeps names that start with ".." for itself.
  const canBeMounted =
    bytes <= SECRET_BYTES && files.length <= MOST_MOUNTED && !files.some(({path}) => path.startsWith('..'))
  if (canBeMounted && !isWorkingFolder)
    return {
      ...told,
      content: files.map(({path, source, isExecutable}) => ({path, isExecutable, content: readFileSync(source)})),
    }
  const archive = bytes <= MOST_UNPACKED ? archiveOf(files, MOST_PACKED) : undefined
  if (!archive) throw tooMuch(folder, files)
  return {...told, content: archive}
}

function gitNotes({gitFailure, absentSubmodules}: Walk): Finding[] {
  return [
    gitFailure &&
      finding(
        'git-unavailable',
        `--files goes by .gitignore alone, since it cannot ask git what is tracked or excluded: ${gitFailure}.`,
        {hint: 'To ship what git would, make git ls-files work in that folder.'},
      ),
    absentSubmodules.length > 0 &&
      finding(
        'files-skipped',
        `--files ships nothing of ${count(absentSubmodules.length, 'submodule')} with no files checked out: ${listOf(absentSubmodules)}.`,
        {hint: 'If the job needs them, run git submodule update --init --recursive.'},
      ),
  ].flatMap((note) => note || [])
}

function linkNotes(links: string[]): Finding[] {
  const message = `--files leaves out ${count(links.length, 'link')} that ${links.length === 1 ? 'does' : 'do'} not lead to a shipped file: ${listOf(links)}.`
  return links.length > 0 ? [finding('files-skipped', message, {severity: 'info'})] : []
}

function withheldNotes(files: FoundFile[]): Finding[] {
  const paths = files.map(({path}) => path)
  const [first] = paths
  if (!first) return []
  const message = `--files leaves out ${listOf(paths, MOST_NAMED)}, which may hold credentials.`
  const hint = `To ship one anyway, add a line such as !${literalPattern(first)} to ${OWN_IGNORE_FILE}. It is safer to give the job a Secret.`
  const details = paths.length > MOST_NAMED ? paths.slice(MOST_NAMED - 1) : undefined
  return [finding('files-withheld', message, {hint, details})]
}

function tooMuch(folder: string, files: FoundFile[], bound = ''): CommandError {
  const largest = files.toSorted((a, b) => b.size - a.size).slice(0, 5)
  const limits = `${MOST_FILES} files, ${formatBytes(MOST_UNPACKED)} as they are and ${formatBytes(MOST_PACKED)} once compressed`
  return filesError(
    `${folder} holds ${bound}${formatBytes(sumOf(files, (file) => file.size))} in ${count(files.length, 'file')}, and --files can ship ${limits}. The largest:`,
    {
      details: largest.map((file) => `${formatBytes(file.size).padStart(9)}  ${file.path}`),
      hint: `List what the job does not need in ${OWN_IGNORE_FILE} or .gitignore, and keep data on a volume.`,
    },
  )
}

function filesError(message: string, more: Partial<Finding>): CommandError {
  return new CommandError(EXIT.invalid, [finding('usage', message, more)])
}
