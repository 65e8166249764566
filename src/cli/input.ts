import {existsSync} from 'node:fs'
import {unlessAborted} from '../cluster/cancellation'
import {CommandError, usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {hintOf} from '../contract/hints'
import {kindNamed} from '../kinds/registry'
import type {Manifest} from '../manifest/manifest'
import type {Draft, DraftOptions} from '../submission/draft'
import {listOf} from '../text/phrases'
import type {Session} from '../workflows/session/session'
import type {Invocation} from './base-command'
import type {FILE_FLAGS, OVERRIDE_FLAGS, Parsed} from './flags'

/** A pipe that never closes must not outlast `--timeout` or a signal. */
export async function readInput(inputs: string[], {signal}: Session): Promise<Manifest[]> {
  const {readManifests} = await import('../manifest/read/read')
  return unlessAborted(readManifests(inputs, process.stdin), signal)
}

/** What the files on the command line hold, ready to send. */
export async function draftFrom(
  command: string,
  {flags, positional, session}: Invocation<Parsed<typeof FILE_FLAGS & typeof OVERRIDE_FLAGS>>,
  isRecreate = false,
): Promise<Draft> {
  const inputs = [...(flags.filename ?? []), ...positional]
  if (inputs.length === 0) {
    throw usageError(
      `${command} needs a manifest.`,
      hintOf('Give a file, a folder, or - for stdin:', `trainctl ${command} -f job.yaml`),
    )
  }
  const {draftOf} = await import('../submission/draft')
  const manifests = await readInput(inputs, session)
  if (manifests.length === 0) throw emptyInput(inputs)
  return finishDraft(
    draftOf(manifests, {namespace: session.namespace, edit: await editFrom(flags)}),
    flags,
    session,
    isRecreate,
  )
}

/** Exit 0 with nothing run would pass for success in a pipeline. */
function emptyInput(inputs: string[]): CommandError {
  const names = listOf(inputs.map((input) => (input === '-' ? 'stdin' : input)))
  const hint = 'Check the path, or the command that writes the manifest.'
  return new CommandError(EXIT.invalid, [
    finding('invalid-manifest', `There is no job in ${names}: it is empty.`, {hint}),
  ])
}

export async function editFrom(flags: Parsed<typeof OVERRIDE_FLAGS>): Promise<DraftOptions['edit']> {
  const {name, image, queue, env, label, replicas, set} = flags
  if ([name, image, queue, env, label, replicas, set].every((each) => each === undefined)) return undefined
  const {applyOverrides} = await import('../submission/overrides')
  return (job, kind) => applyOverrides(job, kind, flags)
}

/** What can be done only once every job has its name. */
export async function finishDraft(
  draft: Draft,
  flags: Parsed<typeof OVERRIDE_FLAGS>,
  session: Session,
  isRecreate: boolean,
): Promise<Draft> {
  if (flags.name !== undefined && draft.jobs.length > 1)
    throw usageError(`--name gives one name, and there are ${draft.jobs.length} jobs.`, 'Give one job at a time.')
  if (!isRecreate && flags.files === undefined && flags['files-path'] === undefined) return draft
  const {attachFiles} = await import('../workflows/launch/job-files')
  await attachFiles(session, draft, {folder: flags.files, mountPath: flags['files-path']}, isRecreate)
  return draft
}

/** Where a word may name a file or a job. A job's name could end like this, and can then be given as `KIND/NAME`. */
export function looksLikeFile(word: string): boolean {
  return (
    word === '-' ||
    /^\.{0,2}[\\/]|[\\/]$/.test(word) ||
    (/\.(ya?ml|json)$/i.test(word) && !(word.includes('/') && kindNamed(word.split('/')[0] ?? '') && !existsSync(word)))
  )
}
