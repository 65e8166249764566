import {existsSync} from 'node:fs'
import {unlessAborted} from '../base/cancellation'
import {listOf} from '../base/phrases'
import {CommandError, usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {hintOf} from '../contract/hints'
import type {Draft} from '../draft/draft'
import type {LocalFiles} from '../draft/files/shipped-files'
import type {Overrides} from '../draft/overrides'
import type {Kinds} from '../kinds/kinds'
import type {Manifest} from '../manifest/manifest'
import type {Variables} from '../manifest/template'
import type {Session} from '../operations/session/session'
import type {Invocation} from './base-command'
import type {FILE_FLAGS, OVERRIDE_FLAGS, Parsed, VARIABLE_FLAGS} from './flags'
import {isManifestName, refuseMisplacedCommand} from './misplaced-command'

type VariableFlags = Partial<Parsed<typeof VARIABLE_FLAGS>>

export async function variablesFrom(flags: VariableFlags): Promise<Variables> {
  const {readVariables} = await import('../manifest/read/variables')
  return readVariables(flags.var ?? [], flags['var-file'] ?? [], process.env)
}

/** A pipe that never closes must not outlast `--timeout` or a signal. */
export async function readInput(inputs: string[], flags: VariableFlags, {signal}: Session): Promise<Manifest[]> {
  const {readManifests} = await import('../manifest/read/read')
  const variables = flags.var || flags['var-file'] ? await unlessAborted(variablesFrom(flags), signal) : undefined
  return unlessAborted(readManifests(inputs, process.stdin, variables), signal)
}

/** The files and folders on the command line. There is at least one. */
export function inputsFrom(
  command: string,
  {flags, positional, trailing}: Invocation<Parsed<typeof FILE_FLAGS>>,
): string[] {
  const inputs = [...(flags.filename ?? []), ...positional]
  if (inputs.length === 0) {
    throw usageError(
      `${command} needs a manifest.`,
      hintOf('Give a file, a folder, or - for stdin:', `trainctl ${command} -f job.yaml`),
    )
  }
  refuseMisplacedCommand(command, inputs, trailing)
  return inputs
}

/** What the files on the command line hold. */
export async function draftFrom(command: string, invocation: Invocation<Parsed<typeof FILE_FLAGS>>): Promise<Draft> {
  const {flags, session} = invocation
  const inputs = inputsFrom(command, invocation)
  const {draftOf} = await import('../draft/draft')
  const manifests = await readInput(inputs, flags, session)
  if (manifests.length === 0) throw emptyInput(inputs)
  return draftOf(session.kinds, manifests, {namespace: session.namespace})
}

/** Exit 0 with nothing run would pass for success in a pipeline. */
function emptyInput(inputs: string[]): CommandError {
  const names = listOf(inputs.map((input) => (input === '-' ? 'stdin' : input)))
  const hint = 'Check the path, or the command that writes the manifest.'
  return new CommandError(EXIT.invalid, [
    finding('invalid-manifest', `There is no job in ${names}: it is empty.`, {hint}),
  ])
}

/** What the flags, and a command after them, ask to have changed in each job. */
export async function changesFrom(
  flags: Parsed<typeof OVERRIDE_FLAGS>,
  command?: string[],
): Promise<{overrides?: Overrides; files?: LocalFiles}> {
  const {name, image, queue, env, label, replicas, set, time, nodes, gpus, cpu, memory} = flags
  const size = {nodes, gpus, cpu, memory}
  const given = {name, image, queue, env, label, ...size, replicas, set, time, avoidNode: flags['avoid-node'], command}
  const overrides = Object.values(given).some((each) => each !== undefined) ? given : undefined
  return {overrides, files: await filesFrom(flags)}
}

export async function filesFrom(
  {files: folder, 'files-path': mountPath}: {files?: string; 'files-path'?: string},
  isWorkingFolder = false,
): Promise<LocalFiles | undefined> {
  if (mountPath !== undefined && (folder === undefined || !/^\/[^:]+$/.test(mountPath))) {
    throw usageError(
      '--files-path takes an absolute path in the container, and needs --files.',
      'As in --files src --files-path /app.',
    )
  }
  if (folder === undefined) return undefined
  const {readLocalFiles} = await import('../draft/files/local-files')
  return {...readLocalFiles(folder, isWorkingFolder), mountPath}
}

/** Where a word may name a file or a job. A job's name could end like this, and can then be given as `KIND/NAME`. */
export function looksLikeFile(kinds: Kinds, word: string): boolean {
  return (
    /^\.{0,2}[\\/]|[\\/]$/.test(word) ||
    (isManifestName(word) && !(word.includes('/') && kinds.named(word.split('/')[0] ?? '') && !existsSync(word)))
  )
}
