import type {Interfaces} from '@oclif/core'
import * as Flags from '@oclif/core/flags'
import type {JobField} from '../contract/job-fields'
import {PHASES} from '../contract/result'
import {UNTIL} from '../goal/goal'
import type {Order} from '../history/figures'
import {RETRY_ON} from '../operations/retry/next-attempt'
import {DEFAULT_IMAGE} from '../supervision/names'
import {duration, durationOrNever, jobFields, phaseAmong, progressPattern, wholeNumberFrom} from './flag-values'
import type {Format} from './views/output'

export function outputFlag(...more: Format[]): Interfaces.OptionFlag<Format | undefined> {
  return Flags.option({options: ['json', 'jsonl', ...more] as Format[]})({
    char: 'o',
    summary: 'Output format',
    helpGroup: 'GLOBAL',
  })
}

const inGlobal = {helpGroup: 'GLOBAL'}

export const GLOBAL_FLAGS = {
  namespace: Flags.string({char: 'n', summary: "Namespace; by default the context's", helpValue: 'NAME', ...inGlobal}),
  context: Flags.string({summary: 'Kubeconfig context', helpValue: 'NAME', ...inGlobal}),
  kubeconfig: Flags.string({
    summary: 'Kubeconfig file, instead of KUBECONFIG or ~/.kube/config',
    helpValue: 'FILE',
    ...inGlobal,
  }),
  as: Flags.string({summary: 'User to impersonate', helpValue: 'USER', ...inGlobal}),
  'as-group': Flags.string({summary: 'Group to impersonate', helpValue: 'GROUP', multiple: true, ...inGlobal}),
  'as-uid': Flags.string({summary: 'UID to impersonate', helpValue: 'UID', ...inGlobal}),
  'request-timeout': duration({summary: 'Limit on one request', ...inGlobal}),
  json: Flags.boolean({summary: 'Print one JSON document, on failure too', ...inGlobal}),
  output: outputFlag(),
  fields: Flags.custom<JobField[]>({parse: async (text) => jobFields(text)})({
    summary: 'In JSON, keep only these fields of each job, such as name,phase,summary',
    helpValue: 'NAMES',
    ...inGlobal,
  }),
  verbose: Flags.boolean({char: 'v', aliases: ['v'], summary: 'Log each request to stderr', ...inGlobal}),
}

export const VARIABLE_FLAGS = {
  var: Flags.string({
    summary: "Fill $K in the manifest; K alone takes the environment's value",
    helpValue: 'K=V',
    multiple: true,
  }),
  'var-file': Flags.string({summary: 'The same, from a file of K=V lines', helpValue: 'FILE', multiple: true}),
}

export const FILE_FLAGS = {
  filename: Flags.string({
    char: 'f',
    summary: 'Manifest: a file, a folder, or - for stdin',
    helpValue: 'FILE',
    multiple: true,
  }),
  ...VARIABLE_FLAGS,
}

export const SELECTION_FLAGS = {
  selector: Flags.string({char: 'l', summary: 'Label selector, as in kubectl', helpValue: 'SELECTOR'}),
  'all-namespaces': Flags.boolean({char: 'A', summary: 'Look in every namespace'}),
}

export const PHASE_FLAGS = {
  phase: phaseAmong(PHASES)({summary: 'Only jobs in this phase, such as Failed', multiple: true, delimiter: ','}),
}

export const RUN_FLAGS = {
  run: Flags.string({summary: 'Take this run from the history, in place of a job', helpValue: 'ID'}),
}

export const SORT_FLAGS = {
  sort: Flags.custom<Order>({
    parse: async (text) => ({key: text.replace(/:(a|de)sc$/, ''), isDescending: text.endsWith(':desc')}),
  })({summary: 'Order the table by a metric or a parameter, lowest first; or write NAME:desc', helpValue: 'NAME'}),
}

export const CONTAINER_FLAGS = {
  rank: Flags.string({
    summary: 'This rank instead of the leader: worker-2, or 2 where there is one role',
    helpValue: 'RANK',
  }),
  role: Flags.string({summary: 'Only ranks of this role', helpValue: 'ROLE'}),
  container: Flags.string({char: 'c', summary: 'This container instead of the training one', helpValue: 'NAME'}),
}

const inWaiting = {helpGroup: 'WAITING'}

export const TIMEOUT_FLAGS = {timeout: duration({summary: 'Limit on the whole command (exit 3)', ...inWaiting})}

export const DRY_RUN_FLAGS = {
  'dry-run': Flags.option({options: ['server', 'client', 'none'] as const})({
    summary: 'Say what would be done, and change nothing; alone, it means server',
  }),
}

const inOverriding = {helpGroup: 'OVERRIDE'}

export const OVERRIDE_FLAGS = {
  name: Flags.string({summary: 'Give the job this name', helpValue: 'NAME', ...inOverriding}),
  image: Flags.string({summary: "Image of each role's training container", helpValue: 'IMAGE', ...inOverriding}),
  env: Flags.string({
    char: 'e',
    summary: "Set a variable in each role's training container",
    helpValue: 'K=V',
    multiple: true,
    ...inOverriding,
  }),
  nodes: Flags.string({summary: 'How many pods train', helpValue: 'N', ...inOverriding}),
  gpus: Flags.string({summary: 'GPUs for each node', helpValue: 'N', ...inOverriding}),
  cpu: Flags.string({summary: 'Cores to request for each node', helpValue: 'N', ...inOverriding}),
  memory: Flags.string({summary: 'Memory for each node, such as 64Gi', helpValue: 'AMOUNT', ...inOverriding}),
  replicas: Flags.string({summary: 'Give a role this many pods', helpValue: 'ROLE=N', multiple: true, ...inOverriding}),
  queue: Flags.string({summary: 'Kueue LocalQueue, or the queue of a Volcano job', helpValue: 'NAME', ...inOverriding}),
  'avoid-node': Flags.string({
    summary: 'Prefer any node to this one',
    helpValue: 'NAME',
    multiple: true,
    ...inOverriding,
  }),
  label: Flags.string({
    summary: 'Label the job, to select it later with -l',
    helpValue: 'K=V',
    multiple: true,
    ...inOverriding,
  }),
  time: Flags.string({summary: 'Fail the job once it has run this long', helpValue: 'DURATION', ...inOverriding}),
  set: Flags.string({
    summary: 'Set any field; a list item goes by [index], [name] or [*]',
    helpValue: 'PATH=VALUE',
    multiple: true,
    ...inOverriding,
  }),
  files: Flags.string({
    summary: 'Ship a folder, up to 16 MiB compressed, into each training container',
    helpValue: 'DIR',
    ...inOverriding,
  }),
  'files-path': Flags.string({
    summary: 'Where the files appear: /mnt/files by default',
    helpValue: 'PATH',
    ...inOverriding,
  }),
}

export const PROGRESS_FLAGS = {
  'progress-pattern': Flags.custom<RegExp>({parse: async (text) => progressPattern(text)})({
    summary: 'Only lines that match are progress; a named group is step, total, epoch, epochs, or else a metric',
    helpValue: 'REGEX',
  }),
}

export const TRUST_FLAGS = {
  'trust-controller': Flags.boolean({
    summary: "Take the controller's word for a success, whatever the pods and logs show",
  }),
}

export const WAIT_FLAGS = {
  until: Flags.option({options: UNTIL})({summary: 'What to wait for: finished by default', ...inWaiting}),
  ...TIMEOUT_FLAGS,
  'queue-timeout': duration({summary: 'Limit on waiting for admission (exit 3)', ...inWaiting}),
  'start-timeout': duration({summary: 'Limit from admission, or creation, to running (exit 3)', ...inWaiting}),
  'stuck-after': durationOrNever({
    summary: 'How long a permanent blocker may last (exit 4): 5m by default, or never',
    ...inWaiting,
  }),
  'stall-timeout': duration({summary: 'Limit on a running job that makes no progress (exit 3)', ...inWaiting}),
  ...PROGRESS_FLAGS,
  ...TRUST_FLAGS,
  logs: Flags.boolean({summary: "Stream every rank's log", ...inWaiting}),
  artifacts: Flags.string({
    summary: 'Save the logs, the report and a dump for describe --from; with --supervise, also CLAIM:PATH',
    helpValue: 'DIR',
    ...inWaiting,
  }),
  notify: Flags.string({
    summary: 'Post a message when a job ends, is retried, stalls or is stuck; or set TRAINCTL_NOTIFY',
    helpValue: 'URL',
    ...inWaiting,
  }),
  junit: Flags.string({summary: 'Write a JUnit report, with one test case per job', helpValue: 'FILE', ...inWaiting}),
  'fail-fast': Flags.boolean({summary: 'With several jobs, end at the first that does not succeed', ...inWaiting}),
  strict: Flags.boolean({
    summary: 'Fail a success that is in any doubt, and any warning before creation',
    ...inWaiting,
  }),
}

const inDeleting = {helpGroup: 'DELETING'}

export const DELETION_FLAGS = {
  'terminate-timeout': duration({
    summary: 'Limit on waiting for old pods: by default their grace period plus 2m',
    ...inDeleting,
  }),
  'wait-terminated': Flags.boolean({
    summary: 'Wait until every old pod is gone (the default)',
    allowNo: true,
    default: true,
    ...inDeleting,
  }),
  'force-delete-pods': Flags.boolean({
    summary: "Remove the job's pods that outstay their grace period; their processes may still run",
    ...inDeleting,
  }),
  yes: Flags.boolean({char: 'y', summary: 'Ask no questions', ...inDeleting}),
  'delete-volumes': Flags.boolean({
    summary: 'Go on although volume claims are deleted with a job',
    ...inDeleting,
  }),
}

export const CHECK_FLAGS = {
  preflight: Flags.boolean({
    summary: "Run trainctl's own checks as well as the server's (the default)",
    allowNo: true,
    default: true,
  }),
}

export const IF_EXISTS = ['fail', 'skip', 'attach', 'recreate'] as const

export const IF_EXISTS_FLAGS = {
  'if-exists': Flags.option({options: IF_EXISTS})({
    summary: 'What to do when the name is taken: fail by default, but attach in a sweep',
    default: 'fail',
  }),
}

const inSupervising = {helpGroup: 'SUPERVISING'}

const SUPERVISE_FLAGS = {
  supervise: Flags.boolean({
    summary: 'Leave the wait, with its limits, retries and cleanup, to a small Job in the cluster',
    allowNo: true,
    ...inSupervising,
  }),
  'supervisor-image': Flags.string({
    summary: `Its image of Node: ${DEFAULT_IMAGE} by default`,
    helpValue: 'IMAGE',
    ...inSupervising,
  }),
  'supervisor-account': Flags.string({
    summary: 'An existing service account for it, in place of one of its own',
    helpValue: 'NAME',
    ...inSupervising,
  }),
}

export const LAUNCH_FLAGS = {
  ...CHECK_FLAGS,
  ...DRY_RUN_FLAGS,
  ...OVERRIDE_FLAGS,
  wait: Flags.boolean({summary: 'Wait for the end; the exit code is the verdict', allowNo: true, ...inWaiting}),
  ...WAIT_FLAGS,
  'start-attempts': wholeNumberFrom(1)({
    summary: 'Recreate a job that misses --start-timeout, up to N tries in all',
    ...inWaiting,
  }),
  retries: wholeNumberFrom(0)({summary: 'Recreate a job that the infrastructure failed, up to N times', ...inWaiting}),
  'retry-on': Flags.option({options: RETRY_ON, multiple: true, delimiter: ','})({
    summary: 'What --retries is for, with commas between; infrastructure unless given',
    ...inWaiting,
  }),
  cleanup: Flags.option({options: ['never', 'on-abort', 'always'] as const})({
    summary: 'Delete the job that this command created; abort is exit 3, 4 or a signal',
    ...inWaiting,
  }),
  'max-parallel': wholeNumberFrom(1)({summary: 'Of several jobs, have at most N unfinished at a time', ...inWaiting}),
  after: Flags.string({
    summary: 'Make the job once this one, or this sweep, has succeeded',
    helpValue: 'JOB',
    multiple: true,
    ...inWaiting,
  }),
  ...SUPERVISE_FLAGS,
  ...DELETION_FLAGS,
  'carry-over': Flags.boolean({
    summary: 'Keep the Secrets and ConfigMaps that the old job owns (the default)',
    allowNo: true,
    default: true,
    ...inDeleting,
  }),
  output: outputFlag('name', 'yaml'),
}

const {wait, retries, cleanup, 'retry-on': retryOn, 'start-attempts': startAttempts} = LAUNCH_FLAGS

/** With these, `watch` hands a job that already runs to a supervisor. */
export const ADOPTION_FLAGS = {
  ...SUPERVISE_FLAGS,
  wait: shown(wait, {summary: 'Follow the job after the hand-over (the default)', ...inSupervising}),
  'start-attempts': shown(startAttempts, inSupervising),
  retries: shown(retries, inSupervising),
  'retry-on': shown(retryOn, inSupervising),
  cleanup: shown(cleanup, {summary: 'Have the supervisor delete the job; abort is exit 3 or 4', ...inSupervising}),
  'force-delete-pods': shown(DELETION_FLAGS['force-delete-pods'], inSupervising),
}

/** A flag of `submit`, as another command's help shows it. */
export function shown<Flag extends object>(
  flag: Flag,
  changes: {summary?: string; helpGroup?: string; allowNo?: true},
): Flag {
  return {...flag, ...changes}
}

export type Parsed<Table> = Interfaces.InferredFlags<Table>
