import {readFileSync} from 'node:fs'
import {basename} from 'node:path'
import {sumOf} from '../../collections/sums'
import {CommandError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, finding} from '../../contract/findings'
import {formatBytes} from '../../kubernetes/quantity'
import {count, listOf, quoted} from '../../text/phrases'
import {archiveOf} from './archive'
import {OWN_IGNORE_FILE} from './ignore-rules'
import {isPrivate} from './private-files'
import {type LocalFiles, SECRET_BYTES, type Shipment} from './shipped-files'
import {type FoundFile, Walk} from './walk'

/** Files that are mounted one by one are each listed in every pod's spec. */
const MOST_MOUNTED = 1000
const MOST_FILES = 20_000
/** The archive is kept in the cluster's own database, which is not made for more. */
const MOST_PACKED = 16 * SECRET_BYTES
const MOST_UNPACKED = 256 * SECRET_BYTES

/** Reads a folder, and refuses at once one that cannot be shipped in the way that is expected. */
export function readLocalFiles(folder: string, expectsWorkingFolder = false): LocalFiles {
  const walk = reading(folder, () => new Walk(folder, MOST_FILES))
  const made = new Map<boolean, Shipment>()
  const shipment = (isWorkingFolder: boolean): Shipment => {
    const known = made.get(isWorkingFolder) ?? reading(folder, () => shipmentOf(folder, walk, isWorkingFolder))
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

function shipmentOf(folder: string, walk: Walk, isWorkingFolder: boolean): Shipment {
  if (walk.isCutShort) throw tooMuch(folder, walk.found, 'at least ')
  const withheld = new Set(isWorkingFolder ? walk.found.filter(holdsCredentials) : [])
  const files = walk.found.filter((file) => !withheld.has(file))
  if (files.length === 0)
    throw filesError(`--files finds no file in ${quoted(folder)}.`, {
      hint: `Check the folder, its .gitignore and its ${OWN_IGNORE_FILE}.`,
    })
  const told = {fileCount: files.length, notes: [...linkNotes(walk.skippedLinks), ...withheldNotes([...withheld])]}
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

function holdsCredentials({path, source, size, isAskedFor}: FoundFile): boolean {
  if (isAskedFor) return false
  return (
    isPrivate(basename(source), size, () => readFileSync(source, 'latin1')) || isPrivate(basename(path), 0, () => '')
  )
}

function linkNotes(links: string[]): Finding[] {
  const message = `--files leaves out ${count(links.length, 'link')} that ${links.length === 1 ? 'does' : 'do'} not lead to a shipped file: ${listOf(links)}.`
  return links.length > 0 ? [finding('usage', message, {severity: 'info'})] : []
}

function withheldNotes(files: FoundFile[]): Finding[] {
  const [first] = files
  if (!first) return []
  const message = `--files leaves out ${listOf(
    files.map(({path}) => path),
    8,
  )}, which may hold credentials.`
  const hint = `To ship one anyway, add a line such as !${first.path} to ${OWN_IGNORE_FILE}. For variables, use --secret.`
  return [finding('usage', message, {severity: 'info', hint})]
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
