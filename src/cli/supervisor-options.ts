import {join, posix} from 'node:path'
import {usageError} from '../contract/command-error'
import type {SupervisorOptions} from '../operations/hand-over/orders'
import type {WaitOptions} from '../operations/wait/wait'
import type {Invocation} from './base-command'
import {notifyUrlFrom} from './notify-url'

export interface SupervisorFlags {
  supervise?: boolean
  'supervisor-image'?: string
  'supervisor-account'?: string
}

/** One letter before the colon is a drive on Windows. */
const CLAIM = /^([a-z0-9][-a-z0-9.]*[a-z0-9]):(.*)$/s

/** The claim that `--artifacts` names, if it does. A folder may have a colon in its name, as in a time of day. */
export function claimIn({
  artifacts = '',
  supervise,
}: {
  artifacts?: string
  supervise?: boolean
}): SupervisorOptions['artifacts'] {
  const [, claim, folder = ''] = CLAIM.exec(artifacts) ?? []
  // From the root, no `..` leads out of the claim.
  return claim && (supervise || folder.startsWith('/')) ? {claim, folder: posix.join('/', folder)} : undefined
}

/** `wait` is the wait that the flags ask for, which the supervisor does in this command's place. */
export function supervisorOptionsFrom(
  {flags, root, output}: Invocation<SupervisorFlags>,
  {goal, progressPattern}: WaitOptions,
): SupervisorOptions {
  for (const name of ['supervisor-image', 'supervisor-account'] as const)
    if (flags[name]?.trim() === '') throw usageError(`--${name} is empty.`, 'Give it a value, or leave it out.')
  const url = notifyUrlFrom(flags)
  return {
    image: flags['supervisor-image'],
    account: flags['supervisor-account'],
    program: join(root, 'dist', 'supervisor.cjs.br'),
    goal: {...goal, until: 'finished'},
    progressPattern,
    timeoutMs: flags.timeout,
    notify: url === undefined ? undefined : {url, connectionFlags: output.terminal.out.connectionFlags},
    artifacts: claimIn(flags),
  }
}

/** Without a supervisor these would do nothing, and the job would be left alone in the belief that it has one. */
export function refuseIdleSupervisorFlags(flags: SupervisorFlags & {artifacts?: string}, more: string[] = []): void {
  const given = (name: string): boolean => ![undefined, false].includes((flags as Record<string, never>)[name])
  const named = flags.supervise === false ? [] : ['supervisor-image', 'supervisor-account']
  const idle = [...named, ...more].find(given)
  if (idle) throw usageError(`--${idle} is for a supervisor here.`, 'Add --supervise, or leave the flag out.')
  if (claimIn(flags))
    throw usageError(
      '--artifacts CLAIM:PATH is written by a supervisor.',
      'Add --supervise. For a folder of that name on this machine, put ./ before it.',
    )
}
