import * as Flags from '@oclif/core/flags'
import {unlessAborted} from '../base/cancellation'
import {CommandError} from '../contract/command-error'
import {EXIT} from '../contract/exit-codes'
import type {Variables} from '../manifest/template'
import type {Session} from '../operations/session/session'
import type {run} from '../operations/submit/run'
import type {SubmitOptions} from '../operations/submit/submit'
import {ownWords} from './argv'
import type {Invocation} from './base-command'
import type {FILE_FLAGS, OVERRIDE_FLAGS, Parsed} from './flags'
import {changesFrom, inputsFrom, variablesFrom} from './input'
import type {CommandResult} from './views/output'

export const SWEEP_FLAGS = {
  sweep: Flags.string({
    summary: 'Make a job for each combination of values; each sets $K, and fills {K} in a command',
    helpValue: 'K=A,B',
    multiple: true,
  }),
  'sweep-file': Flags.string({summary: 'The same for each row of a CSV file, under a row of names', helpValue: 'FILE'}),
}

type SweepFlags = Parsed<typeof SWEEP_FLAGS>

export function isSweep(flags: SweepFlags): boolean {
  return flags.sweep !== undefined || flags['sweep-file'] !== undefined
}

/** A sweep attaches to its own jobs, so that repeating it makes what is missing. Its logs would be too many to read. */
export function withSweepDefaults<Given extends SweepFlags & {logs?: boolean}>(flags: Given, argv: string[]): Given {
  if (!isSweep(flags)) return flags
  // The parsed flags do not tell the default of --if-exists from the same word typed.
  const isChosen = ownWords(argv).some((word) => /^--if-exists(=|$)/.test(word))
  return {...flags, logs: flags.logs ?? false, ...(!isChosen && {'if-exists': 'attach'})}
}

/** The operation that `run` is to call. */
export async function runOrSweep(flags: SweepFlags & {env?: string[]}): Promise<typeof run> {
  if (!isSweep(flags)) return (await import('../operations/submit/run')).run
  const {runSweep} = await import('../operations/sweep/sweep')
  return async (session, request) =>
    runSweep(session, await unlessAborted(combinationsFrom(session, flags), session.signal), request)
}

export async function submitSweepFrom(
  invocation: Invocation<SweepFlags & Parsed<typeof FILE_FLAGS & typeof OVERRIDE_FLAGS>>,
  options: SubmitOptions,
): Promise<CommandResult> {
  const {flags, session} = invocation
  const inputs = inputsFrom('submit', invocation)
  const {readManifestsForEach} = await import('../manifest/read/read')
  const {submitSweep} = await import('../operations/sweep/sweep')
  const combinations = await unlessAborted(combinationsFrom(session, flags), session.signal)
  const variables = await unlessAborted(variablesFrom(flags), session.signal)
  const manifests = await unlessAborted(
    readManifestsForEach(inputs, process.stdin, variables, combinations),
    session.signal,
  )
  return submitSweep(session, combinations, manifests, {...options, ...(await changesFrom(flags))})
}

async function combinationsFrom(
  session: Session,
  flags: SweepFlags & {env?: string[]; var?: string[]; strict?: boolean},
): Promise<Variables[]> {
  const {axisOf, combinationsOf, refuseAlsoGiven} = await import('../draft/sweep/combinations')
  const {underStrict} = await import('../validate/offline/findings')
  const file = flags['sweep-file']
  const read = file === undefined ? undefined : await (await import('../draft/sweep/sweep-file')).readSweepFile(file)
  const doubts = read?.doubts ?? []
  if (flags.strict && doubts.length > 0) throw new CommandError(EXIT.invalid, doubts.map(underStrict))
  for (const each of doubts) session.tell(each)
  const combinations = combinationsOf([...(read ? [read.rows] : []), ...(flags.sweep ?? []).map(axisOf)])
  for (const flag of ['env', 'var'] as const) refuseAlsoGiven(combinations, flag, flags[flag])
  return combinations
}
