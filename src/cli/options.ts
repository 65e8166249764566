import {usageError} from '../contract/command-error'
import {hintOf} from '../contract/hints'
import type {TerminationOptions} from '../operations/delete/wait-terminated'
import type {ContainerChoice} from '../operations/find/choose-ranks'
import {parseReferences} from '../operations/find/job-references'
import type {SubmitOptions} from '../operations/submit/submit'
import type {WaitOptions} from '../operations/wait/wait'
import type {Invocation} from './base-command'
import type {CONTAINER_FLAGS, DELETION_FLAGS, DRY_RUN_FLAGS, LAUNCH_FLAGS, Parsed, WAIT_FLAGS} from './flags'
import {claimIn, refuseIdleSupervisorFlags, supervisorOptionsFrom} from './supervisor-options'

const STUCK_AFTER_MS = 5 * 60_000

/** Each of these means a wait, so that no pipeline goes green for a forgotten `--wait`. */
const IMPLY_WAIT = [
  'until',
  'timeout',
  'queue-timeout',
  'start-timeout',
  'stuck-after',
  'stall-timeout',
  'progress-pattern',
  'fail-fast',
  'logs',
  'artifacts',
  'junit',
  'notify',
  'start-attempts',
  'retries',
  'cleanup',
  'after',
  'max-parallel',
  'supervise',
] as const

/** These show or save something on this machine, which no supervisor can do. */
const NEED_THIS_COMMAND: (typeof IMPLY_WAIT)[number][] = ['until', 'fail-fast', 'logs', 'artifacts', 'junit']

const DELETING_LIMITS = ['timeout', 'queue-timeout', 'start-timeout'] as const

/** Many programs take 0 for no limit, and an unset variable in a script's sum gives it too. */
function refuseZero(name: string, ms: number | undefined, harm: string): void {
  if (ms === 0)
    throw usageError(`--${name} cannot be 0 here, since ${harm}.`, 'Give a time such as 20m, or leave the flag out.')
}

export function containerChoiceFrom({rank, role, container}: Partial<Parsed<typeof CONTAINER_FLAGS>>): ContainerChoice {
  return {ranks: rank === undefined ? undefined : [rank], roles: role === undefined ? undefined : [role], container}
}

export function terminationOptionsFrom(flags: Partial<Parsed<typeof DELETION_FLAGS>>): TerminationOptions {
  return {
    waitTerminated: flags['wait-terminated'] ?? true,
    terminateTimeoutMs: flags['terminate-timeout'],
    forceDeletePods: flags['force-delete-pods'] ?? false,
  }
}

export function waitOptionsFrom({flags, waitLogs}: Invocation<Parsed<typeof WAIT_FLAGS>>): WaitOptions {
  refuseZero('stall-timeout', flags['stall-timeout'], 'every job would count as stalled')
  return {
    goal: {
      until: flags.until ?? 'finished',
      queueTimeoutMs: flags['queue-timeout'],
      startTimeoutMs: flags['start-timeout'],
      stuckAfterMs: flags['stuck-after'] ?? STUCK_AFTER_MS,
      stallTimeoutMs: flags['stall-timeout'],
      strict: flags.strict ?? false,
    },
    progressPattern: flags['progress-pattern'],
    waitLogs,
    failFast: flags['fail-fast'] ?? false,
  }
}

/** `watch --supervise` has only some of the flags of a launch. */
type LaunchFlags = Parsed<typeof WAIT_FLAGS> & Partial<Parsed<typeof LAUNCH_FLAGS>>

function implyingWait(flags: Partial<LaunchFlags>): (typeof IMPLY_WAIT)[number][] {
  return IMPLY_WAIT.filter((name) => flags[name] !== undefined && flags[name] !== false)
}

function asksForWait(flags: Partial<LaunchFlags>): boolean {
  return flags.wait ?? implyingWait(flags).length > 0
}

export function isDryRun({'dry-run': mode = 'none'}: Partial<Parsed<typeof DRY_RUN_FLAGS>>): boolean {
  return mode !== 'none'
}

/** Whether a command that launches jobs also waits for them. */
export function willWait(flags: Omit<Partial<LaunchFlags>, 'output'>): boolean {
  return !isDryRun(flags) && asksForWait(flags)
}

export function refuseEndlessJson({flags, output}: Invocation<{watch?: boolean}>): void {
  if (flags.watch && output.format === 'json')
    throw usageError('--json is one document, and --watch has no end.', 'Use -o jsonl.')
}

function refuseWithoutWait(flags: LaunchFlags): void {
  // --timeout still bounds a command that does not wait for its job.
  const given = implyingWait(flags).filter((name) => name !== 'timeout' && !(name === 'artifacts' && claimIn(flags)))
  const idle = given.find((name) => !flags.supervise || NEED_THIS_COMMAND.includes(name))
  if (!idle) return
  const problem = `--${idle} needs a wait, and --wait=false turns that off.`
  if (idle === 'artifacts')
    throw usageError(problem, 'To have a supervisor save them on a volume, give --supervise --artifacts CLAIM:PATH.')
  if (NEED_THIS_COMMAND.includes(idle)) throw usageError(problem, 'Leave out one of the two.')
  throw usageError(problem, 'To have the cluster see to it with no command running, add --supervise.')
}

/** The limits are the supervisor's. A command that applied them too would give up on a job that is about to be retried. */
function onlyFollowing({goal: {until, stuckAfterMs, strict}, ...wait}: WaitOptions): WaitOptions {
  return {...wait, goal: {until, stuckAfterMs, strict}}
}

export function submitOptionsFrom(invocation: Invocation<LaunchFlags>): Omit<SubmitOptions, 'ifExists'> {
  const {flags} = invocation
  if (!flags.supervise) refuseIdleSupervisorFlags(flags)
  if (flags.wait === false) refuseWithoutWait(flags)
  if ((flags['start-attempts'] ?? 1) > 1 && flags['start-timeout'] === undefined) {
    throw usageError(
      '--start-attempts needs --start-timeout, which says when an attempt has failed.',
      'Add one, as in --start-timeout 10m.',
    )
  }
  if (flags['retry-on'] && flags.retries === undefined)
    throw usageError('--retry-on needs --retries, which says how often.', 'Add one, as in --retries 2.')
  if (flags['retry-on']?.includes('stall') && flags['stall-timeout'] === undefined)
    throw usageError(
      '--retry-on stall needs --stall-timeout, which says what a stall is.',
      'Add one, as in --stall-timeout 20m.',
    )
  if (flags['max-parallel'] && !flags.supervise && (flags.until ?? 'finished') !== 'finished')
    throw usageError(
      '--max-parallel gives a turn when a job has ended, and --until waits for less.',
      'Leave out one of the two.',
    )
  const deletes = (flags.cleanup ?? 'never') !== 'never' || (flags['start-attempts'] ?? 1) > 1
  for (const name of deletes ? DELETING_LIMITS : []) refuseZero(name, flags[name], 'the job would be deleted at once')
  refuseZero('terminate-timeout', flags['terminate-timeout'], 'an old job would be deleted, and no new one made')
  if (flags['dry-run'] === 'client')
    throw usageError(
      'A dry run always asks the server.',
      hintOf('Use --dry-run=server. To check a file with no cluster:', 'trainctl validate --offline -f FILE'),
    )
  const dryRun = isDryRun(flags)
  if (flags.output === 'yaml' && !dryRun)
    throw usageError('-o yaml prints what a dry run would send.', 'Add --dry-run, or use -o json for the result.')
  const waits = asksForWait(flags)
  const asked = waits || flags.supervise ? waitOptionsFrom(invocation) : undefined
  const supervisor = asked && flags.supervise ? supervisorOptionsFrom(invocation, asked) : undefined
  const wait = asked && supervisor ? onlyFollowing(asked) : asked
  return {
    dryRun,
    wait: waits ? wait : undefined,
    supervisor,
    maxParallel: flags['max-parallel'],
    after: flags.after?.flatMap((each) => parseReferences(invocation.session.kinds, [each])),
    strict: flags.strict ?? false,
    preflight: flags.preflight ?? true,
    yes: flags.yes ?? false,
    startAttempts: flags['start-attempts'] ?? 1,
    retries: flags.retries ?? 0,
    retryOn: flags['retry-on'] ?? ['infrastructure'],
    cleanup: flags.cleanup ?? 'never',
    ...terminationOptionsFrom(flags),
    deleteVolumes: flags['delete-volumes'] ?? false,
    carryOver: flags['carry-over'] ?? true,
  }
}
