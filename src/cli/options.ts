import {once} from 'node:events'
import {existsSync} from 'node:fs'
import {CommandError, usageError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import {finding} from '../contract/findings'
import {PHASES, type Phase} from '../contract/result'
import {kindNamed} from '../kinds/registry'
import type {Manifest} from '../manifest/manifest'
import type {Draft, DraftOptions} from '../submission/draft'
import {listOf} from '../text/phrases'
import type {Targets} from '../workflows/find-jobs'
import {parseReferences, referencesIn} from '../workflows/job-references'
import type {Session} from '../workflows/session'
import type {SubmitOptions} from '../workflows/submit'
import type {VacateOptions} from '../workflows/vacate'
import type {WaitOptions} from '../workflows/wait'
import type {Invocation} from './base-command'
import type {
  DELETION_FLAGS,
  FILE_FLAGS,
  GLOBAL_FLAGS,
  LAUNCH_FLAGS,
  OVERRIDE_FLAGS,
  Parsed,
  SELECTION_FLAGS,
  WAIT_FLAGS,
} from './flags'

const STUCK_AFTER_MS = 5 * 60_000

/** Each of these means a wait, so that no pipeline goes green for a forgotten `--wait`. */
const IMPLY_WAIT = [
  'until',
  'timeout',
  'queue-timeout',
  'start-timeout',
  'stuck-after',
  'fail-fast',
  'logs',
  'artifacts',
  'junit',
  'start-attempts',
  'cleanup',
] as const

/** A pipe that never closes must not outlast `--timeout` or a signal. */
async function readInput(inputs: string[], {signal}: Session): Promise<Manifest[]> {
  const {readManifests} = await import('../manifest/read')
  const aborted = once(signal, 'abort').then(() => Promise.reject(signal.reason))
  return Promise.race([readManifests(inputs, process.stdin), aborted])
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
      `Give a file, a folder, or - for stdin:\n  trainctl ${command} -f job.yaml`,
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
  const {attachFiles} = await import('../workflows/job-files')
  await attachFiles(session, draft, {folder: flags.files, mountPath: flags['files-path']}, isRecreate)
  return draft
}

export function phasesFrom(words: string[] | undefined): Phase[] | undefined {
  return words
    ?.flatMap((word) => word.split(','))
    .map((word) => {
      const phase = PHASES.find((each) => each.toLowerCase() === word.toLowerCase())
      if (phase) return phase
      throw usageError(`"${word}" is not a phase.`, `The phases are ${listOf([...PHASES], PHASES.length)}.`)
    })
}

/** A name that could be in any namespace is too loose a way to point at something that will be changed. */
export async function targetsToChange(
  command: string,
  {flags, positional, session}: Invocation<TargetFlags & {phase?: string[]}>,
): Promise<Targets> {
  const targets = await targetsFrom(command, positional, flags, session)
  if (targets.selector === undefined && (targets.allNamespaces || flags.phase)) {
    throw usageError(
      `With ${command}, ${flags.phase ? '--phase' : '-A'} goes only with a selector.`,
      'Add -l, or name the job and its namespace.',
    )
  }
  return targets
}

export function vacateOptionsFrom(flags: Parsed<typeof DELETION_FLAGS>): VacateOptions {
  return {
    waitTerminated: flags['wait-terminated'],
    terminateTimeoutMs: flags['terminate-timeout'],
    forceDeletePods: flags['force-delete-pods'] ?? false,
  }
}

/** Where a word may name a file or a job. A job's name could end like this, and can then be given as `KIND/NAME`. */
export function looksLikeFile(word: string): boolean {
  return (
    word === '-' ||
    /^\.{0,2}[\\/]|[\\/]$/.test(word) ||
    (/\.(ya?ml|json)$/i.test(word) && !(word.includes('/') && kindNamed(word.split('/')[0] ?? '') && !existsSync(word)))
  )
}

type TargetFlags = Partial<Parsed<typeof FILE_FLAGS & typeof SELECTION_FLAGS & Pick<typeof GLOBAL_FLAGS, 'namespace'>>>

/** The jobs meant by names, by `-f` or by `-l`: exactly one of the three. */
export async function targetsFrom(
  command: string,
  words: string[],
  flags: TargetFlags,
  session: Session,
): Promise<Targets> {
  const {filename = [], selector, namespace} = flags
  const allNamespaces = flags['all-namespaces'] ?? false
  // An unset shell variable must not select every job.
  if (selector?.trim() === '') throw usageError('The selector is empty.', 'Give one, as in -l sweep=lr.')
  const kind = selector && words.length === 1 ? kindNamed(words[0] ?? '') : undefined
  const ways = [words.length > 0 && !kind, filename.length > 0, selector !== undefined].filter(Boolean).length
  if (ways === 0)
    throw usageError(
      `${command} needs a job.`,
      `Name it, or its manifest with ${command === 'logs' ? '--filename' : '-f'} FILE:\n  trainctl ${command} NAME\nTo see the jobs:\n  trainctl list`,
    )
  if (ways > 1)
    throw usageError(
      'Jobs are chosen by name, by -f or by -l, and only one of those.',
      `To see examples:\n  trainctl ${command} --help`,
    )
  if (selector) return {references: [], selector, kinds: kind && [kind], allNamespaces}
  return {
    references: words.length > 0 ? parseReferences(words) : referencesIn(await readInput(filename, session), namespace),
    allNamespaces,
  }
}

export function waitOptionsFrom({flags, companion}: Invocation<Parsed<typeof WAIT_FLAGS>>): WaitOptions {
  return {
    goal: {
      until: flags.until ?? 'finished',
      queueTimeoutMs: flags['queue-timeout'],
      startTimeoutMs: flags['start-timeout'],
      stuckAfterMs: flags['stuck-after'] ?? STUCK_AFTER_MS,
      strict: flags.strict ?? false,
    },
    companion,
    failFast: flags['fail-fast'] ?? false,
  }
}

export function submitOptionsFrom(
  invocation: Invocation<Parsed<typeof LAUNCH_FLAGS>>,
  ifExists: SubmitOptions['ifExists'],
): SubmitOptions {
  const {flags} = invocation
  const implying = IMPLY_WAIT.filter((name) => flags[name] !== undefined && flags[name] !== false)
  // --timeout still bounds a command that does not wait for its job.
  const idle = flags.wait === false ? implying.find((name) => name !== 'timeout') : undefined
  if (idle) throw usageError(`--${idle} needs a wait, and --wait=false turns that off.`, 'Leave out one of the two.')
  if ((flags['start-attempts'] ?? 1) > 1 && flags['start-timeout'] === undefined) {
    throw usageError(
      '--start-attempts needs --start-timeout, which says when an attempt has failed.',
      'Add one, as in --start-timeout 10m.',
    )
  }
  if (flags['dry-run'] === 'client')
    throw usageError(
      'A dry run always asks the server.',
      'Use --dry-run=server. To check a file with no cluster:\n  trainctl validate --offline -f FILE',
    )
  const dryRun = flags['dry-run'] === 'server'
  if (flags.output === 'yaml' && !dryRun)
    throw usageError('-o yaml prints what a dry run would send.', 'Add --dry-run, or use -o json for the result.')
  return {
    ifExists,
    dryRun,
    wait: (flags.wait ?? implying.length > 0) ? waitOptionsFrom(invocation) : undefined,
    strict: flags.strict ?? false,
    preflight: flags.preflight,
    yes: flags.yes ?? false,
    startAttempts: flags['start-attempts'] ?? 1,
    cleanup: flags.cleanup ?? 'never',
    ...vacateOptionsFrom(flags),
    deleteVolumes: flags['delete-volumes'] ?? false,
    carryOver: flags['carry-over'],
  }
}
