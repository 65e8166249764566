import {createReadStream, existsSync, realpathSync, statSync} from 'node:fs'
import {dirname, isAbsolute, join, relative, resolve, sep} from 'node:path'
import {isMap, isScalar, isSeq, LineCounter, parseDocument, visit} from 'yaml'
import {listOf, quoted} from '../../base/phrases'
import {shellLine} from '../../base/shell'
import {alternatives, didYouMean, nearest} from '../../base/suggestions'
import {slipIn, tabIndentIn} from '../../base/yaml-slips'
import {CommandError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, finding} from '../../contract/findings'
import {hintOf, joinHints} from '../../contract/hints'
import type {Kinds} from '../../kinds/kinds'
import {nearestFolderWith} from '../../local/folders'
import {readUpTo} from '../../manifest/read/bounded-read'
import {decodeText} from '../../manifest/read/decode'
import {fileError} from '../../manifest/read/flag-file'
import {LIST_SETTINGS, merged, problemWith, type RunSettings, type Setting, SINGLE_SETTINGS} from './settings'
import {SAFE_DIRECTORY, untrustedPart} from './trust'

const NAME = '.trainctl.yaml'
const MOST_BYTES = 64 * 1024
const SETTINGS: readonly string[] = [...SINGLE_SETTINGS, ...LIST_SETTINGS]
const CONNECTION = /^(context|kubeconfig|as|as-group|as-uid|server|token|user)$/

/** The defaults of the nearest `.trainctl.yaml`, with a profile's laid over them. */
export async function readSettingsFile(
  kinds: Kinds,
  from: string,
  profile: string | undefined,
): Promise<{file?: string; settings: RunSettings}> {
  const folder = nearestFolderWith(NAME, from)
  if (!folder && profile !== undefined)
    throw usageError(
      `--profile ${profile} needs a ${NAME}, and there is none here or above.`,
      'Write one, with the profile under "profiles:".',
    )
  if (!folder) return {settings: {}}
  const path = join(folder, NAME)
  const file = relative(from, path)
  requireTrust(path)
  const {defaults, profiles} = parseSettings(kinds, await textOf(path, file), file)
  const chosen = profile === undefined ? {} : profiles.get(profile)
  if (!chosen)
    throw usageError(
      `${file} has no profile ${quoted(profile)}.`,
      alternatives(profile ?? '', [...profiles.keys()]) || 'Add it under "profiles:".',
    )
  const settings = merged(defaults, chosen)
  return {
    file,
    settings: {...settings, files: settings.files && folderWithin(folder, settings.files, file, from)},
  }
}

/** The file chooses the image, the command and the Secrets of a job that runs with the caller's rights. */
function requireTrust(path: string): void {
  const part = untrustedPart(path, {uid: process.geteuid?.(), env: process.env})
  if (!part) return
  const subject = part.path === path ? path : `The folder of ${path}`
  throw invalid([
    finding(
      'invalid-settings',
      `${subject} belongs to another user (uid ${part.owner}), so its settings are not trusted. They could change the command and attach your Secrets.`,
      {
        hint: joinHints(
          hintOf('If you trust that user:', `export ${SAFE_DIRECTORY}=${shellLine(dirname(path))}`),
          `Otherwise work in a folder of your own, and put a ${NAME} there. It may be empty.`,
        ),
      },
    ),
  ])
}

async function textOf(path: string, file: string): Promise<string> {
  const bytes = statSync(path).isFile() && (await readUpTo(MOST_BYTES, createReadStream(path)).catch(() => undefined))
  if (bytes) return decodeText(bytes, file)
  throw fileError(file, undefined, 'This is no readable file of at most 64 KiB.', 'Mend it, or move it away.')
}

/** A file that came with someone's repository must not send off other folders. */
function folderWithin(root: string, written: string, file: string, from: string): string {
  const folder = resolve(root, written)
  const inside = existsSync(folder) ? relative(realpathSync(root), realpathSync(folder)) : relative(root, folder)
  if (inside.split(sep)[0] !== '..' && !isAbsolute(inside)) return relative(from, folder) || '.'
  const message = `files names a folder outside the one that holds ${NAME}.`
  throw fileError(file, undefined, message, 'Give that folder with --files.')
}

/** Every value is read as text, as a flag's is. */
export function parseSettings(
  kinds: Kinds,
  text: string,
  file: string,
): {defaults: RunSettings; profiles: Map<string, RunSettings>} {
  const lineCounter = new LineCounter()
  const lines = text.split(/\r\n?|\n/)
  const document = parseDocument(lines.join('\n'), {schema: 'failsafe', lineCounter, prettyErrors: false})
  const problems: Finding[] = []
  const report = (place: unknown, message: string, hint: string): [] => {
    const offset = typeof place === 'number' ? place : ((place as {range?: number[]} | null)?.range?.[0] ?? 0)
    const {line} = lineCounter.linePos(offset)
    const written = lines[line - 1] ?? ''
    const cause = tabIndentIn(written) ?? slipIn(written) ?? {message, hint}
    problems.push(finding('invalid-settings', cause.message, {file, line, hint: cause.hint}))
    return []
  }
  const [error] = document.errors
  if (error)
    report(
      error.pos[0],
      `This is not valid YAML: ${error.code.toLowerCase().replaceAll('_', ' ')}.`,
      'Check the indentation and the quotes here.',
    )
  else
    visit(document, {
      Alias: (_, node) => void report(node, `${NAME} takes no aliases.`, 'Put what profiles share at the top level.'),
    })
  if (problems.length > 0) throw invalid(problems.slice(0, 1))

  const entriesOf = (node: unknown, what: string): {name: string; key: unknown; value: unknown}[] => {
    if (node === null || (isScalar(node) && node.value === '')) return []
    if (!isMap(node)) return report(node, `${what} must be "key: value" lines.`, 'As in "image: pytorch/pytorch".')
    return node.items.map(({key, value}) => ({name: String(key), key, value}))
  }
  const checked = (setting: Setting, node: unknown, prefix = ''): string[] => {
    if (!isScalar(node))
      return report(node, `${setting} takes a plain value here.`, 'Write it on one line, in quotes if it has brackets.')
    const value = prefix + node.value
    const problem = problemWith(kinds, setting, value)
    return problem
      ? report(node, `${setting} cannot be ${problem.mayBeShown ? quoted(value) : 'that'}.`, problem.hint)
      : [value]
  }
  const valuesOf = (setting: Setting, node: unknown): string[] => {
    const joint = setting === 'volume' ? ':' : '='
    if (isMap(node)) return node.items.flatMap(({key, value}) => checked(setting, value, `${key}${joint}`))
    return (isSeq(node) ? node.items : [node]).flatMap((item) => checked(setting, item))
  }
  const settingsOf = (entries: ReturnType<typeof entriesOf>): RunSettings =>
    Object.fromEntries(
      entries.flatMap(({name, key, value}): [string, unknown][] => {
        if (!SETTINGS.includes(name)) return report(key, `There is no setting ${quoted(name)}.`, adviceOn(name))
        const isList = (LIST_SETTINGS as readonly string[]).includes(name)
        return [[name, isList ? valuesOf(name as Setting, value) : checked(name as Setting, value)[0]]]
      }),
    )
  const top = entriesOf(document.contents, 'The file')
  const defaults = settingsOf(top.filter(({name}) => name !== 'profiles'))
  const named = entriesOf(top.find(({name}) => name === 'profiles')?.value ?? null, 'profiles')
  const profiles = new Map(named.map(({name, value}) => [name, settingsOf(entriesOf(value, 'A profile'))]))
  if (problems.length > 0) throw invalid(problems.slice(0, 20))
  return {defaults, profiles}
}

function adviceOn(key: string): string {
  const keys = [...SETTINGS, 'profiles']
  if (CONNECTION.test(key)) return 'A file cannot choose the cluster or the credentials. Use --context or --kubeconfig.'
  if (key === 'notify') return 'The URL is a secret, and this file gets shared. Use --notify or TRAINCTL_NOTIFY.'
  return (
    didYouMean(keys.find((each) => each === `${key}s`) ?? nearest(key, keys)) ||
    `The settings are ${listOf([...SETTINGS], SETTINGS.length)}.`
  )
}

function invalid(findings: Finding[]): CommandError {
  return new CommandError(EXIT.invalid, findings)
}
