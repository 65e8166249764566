import type {Hint} from './hints'

export type Severity = 'error' | 'warning' | 'info'

/** Whether waiting helps. Set only on what holds a job back. */
export type Outlook = 'temporary' | 'uncertain' | 'permanent'

type Stage = 'Command' | 'Manifest' | 'Queue' | 'Start' | 'Run' | 'Status'

interface FindingType {
  stage: Stage
  /** The usual severity and outlook. A rule that knows better overrides them. */
  severity: Severity
  outlook?: Outlook
  /** How long the sign must last before it is an alarm. */
  graceSeconds?: number
  /** Until then it is shown as a note. Others are not shown, since their sign is usual for a moment. */
  early?: true
  meaning: string
}

// biome-ignore format: one row per finding
export const FINDING_TYPES = {
  'usage': {stage: 'Command', severity: 'error', meaning: 'The command line is wrong'},
  'invalid-settings': {stage: 'Command', severity: 'error', meaning: 'A `.trainctl.yaml`, a `kinds.yaml` or a file of variables is malformed, or may not be used'},
  'launcher-mismatch': {stage: 'Command', severity: 'error', meaning: 'The command of `run` would not join its pods into one training. A warning or a note where that is not certain'},
  'not-found': {stage: 'Command', severity: 'error', meaning: 'No such job, or it was deleted before it ended'},
  'replaced': {stage: 'Command', severity: 'error', meaning: 'Another job took the name before this one ended'},
  'conflict': {stage: 'Command', severity: 'error', meaning: 'The name is taken, or someone else changed the object first'},
  'timeout': {stage: 'Command', severity: 'error', meaning: 'A time limit of the command passed'},
  'cluster-error': {stage: 'Command', severity: 'error', meaning: 'The cluster is unreachable, or refuses the credentials or the request'},
  'interrupted': {stage: 'Command', severity: 'error', meaning: 'A signal ended the command'},
  'local-error': {stage: 'Command', severity: 'error', meaning: 'A file or folder on this machine cannot be read or written'},
  'internal-error': {stage: 'Command', severity: 'error', meaning: 'A bug in trainctl'},
  'risky-action': {stage: 'Command', severity: 'warning', meaning: 'The command does something that can lose work, as it was asked to'},
  'files-withheld': {stage: 'Command', severity: 'info', meaning: '`--files` leaves out files that may hold credentials'},
  'files-skipped': {stage: 'Command', severity: 'warning', meaning: 'Something in a folder was passed over: a link, a device, an empty submodule, or a file that is no manifest'},
  'git-unavailable': {stage: 'Command', severity: 'warning', meaning: '`--files` cannot ask git what is tracked, and goes by `.gitignore` alone'},
  'files-missing': {stage: 'Command', severity: 'warning', meaning: 'The job was written to run in shipped files, and its manifest does not hold them'},
  'owner-dropped': {stage: 'Command', severity: 'info', meaning: 'An entry of `ownerReferences` is left out, since the object does not belong to that owner'},
  'backup-ignored': {stage: 'Command', severity: 'warning', meaning: "A recreate's backup is left alone, since it is old or may be another cluster's"},
  'job-repaired': {stage: 'Command', severity: 'info', meaning: 'A job that an interrupted command left unfinished has been given the objects that it lacked'},
  'sweep-overlap': {stage: 'Command', severity: 'warning', meaning: 'The jobs of a sweep would all write to the same place, or do not differ'},
  'not-yours': {stage: 'Command', severity: 'warning', meaning: 'A live job that is deleted or replaced was submitted by someone else'},
  'notify-failed': {stage: 'Command', severity: 'warning', meaning: 'A message for `--notify` could not be posted'},
  'supervisor-failed': {stage: 'Command', severity: 'error', meaning: 'A supervisor cannot be made, or did not start its work'},
  'nothing-matched': {stage: 'Command', severity: 'warning', meaning: 'The input holds no job, or a run lacks the metric or parameter to sort by'},

  'invalid-manifest': {stage: 'Manifest', severity: 'error', meaning: 'The manifest cannot be read, or the server or its operator would refuse it'},
  'server-warning': {stage: 'Manifest', severity: 'warning', meaning: 'The API server accepted the object with a warning'},
  'validation-failed': {stage: 'Manifest', severity: 'error', outlook: 'permanent', meaning: 'The controller refused the job after it was created'},
  'name-too-long': {stage: 'Manifest', severity: 'error', meaning: 'The name overflows 63 characters once the controller adds its suffixes'},
  'missing-reference': {stage: 'Manifest', severity: 'error', outlook: 'permanent', graceSeconds: 10, early: true, meaning: 'A Secret, key, ConfigMap, claim or other object that the job names does not exist'},
  'override-incomplete': {stage: 'Manifest', severity: 'warning', meaning: 'A field may still hold the name or the size that a flag has changed'},
  'shm-too-small': {stage: 'Manifest', severity: 'warning', meaning: 'Several GPUs or processes share the default 64 MB /dev/shm'},

  'capacity': {stage: 'Queue', severity: 'info', meaning: 'Whether the job could start now. From `validate` and a dry run'},
  'waiting-for-job': {stage: 'Queue', severity: 'info', outlook: 'temporary', meaning: 'The job is made once those of `--after` have succeeded'},
  'never-made': {stage: 'Queue', severity: 'error', meaning: 'A job of `--after` did not succeed, or the job was refused when its turn came'},
  'waiting-for-quota': {stage: 'Queue', severity: 'info', outlook: 'temporary', meaning: 'The job waits its turn in a queue'},
  'quota-never-fits': {stage: 'Queue', severity: 'error', outlook: 'permanent', meaning: 'The job asks for more than its queue or quota can ever give'},
  'queue-not-found': {stage: 'Queue', severity: 'error', outlook: 'permanent', meaning: 'The queue that the job names does not exist'},
  'queue-inactive': {stage: 'Queue', severity: 'warning', outlook: 'uncertain', meaning: 'The queue is stopped, closed or misconfigured'},
  'flavor-mismatch': {stage: 'Queue', severity: 'error', outlook: 'permanent', meaning: "No flavor of the queue suits the job's tolerations, selectors or topology"},
  'workload-deactivated': {stage: 'Queue', severity: 'error', outlook: 'permanent', meaning: 'Kueue or a policy stopped the job, and it will not return on its own. Only a note where a person did'},
  'preempted': {stage: 'Queue', severity: 'info', outlook: 'temporary', meaning: 'The job lost its place to another and waits again'},
  'topology-gate-stuck': {stage: 'Queue', severity: 'error', outlook: 'permanent', graceSeconds: 30, meaning: 'A pod stays gated although its place in the topology is free'},

  'starting': {stage: 'Start', severity: 'info', outlook: 'uncertain', meaning: 'What the job waits on where nothing is known to be wrong: a node, an image, an init container. A warning after an hour'},
  'controller-silent': {stage: 'Start', severity: 'warning', outlook: 'uncertain', meaning: 'A controller, a queue, a provisioner or a kubelet should have acted by now: see [Hand-overs](#hand-overs)'},
  'controller-wedged': {stage: 'Start', severity: 'error', outlook: 'permanent', graceSeconds: 30, meaning: 'The controller is blocked on this job and must be restarted'},
  'pod-create-rejected': {stage: 'Start', severity: 'error', outlook: 'permanent', graceSeconds: 5, early: true, meaning: "The API server refuses the job's pods"},
  'gang-unschedulable': {stage: 'Start', severity: 'warning', outlook: 'uncertain', graceSeconds: 15, early: true, meaning: 'The pods must be placed together, and do not all fit'},
  'unschedulable': {stage: 'Start', severity: 'warning', outlook: 'uncertain', graceSeconds: 15, early: true, meaning: 'No node takes a pod'},
  'image-pull': {stage: 'Start', severity: 'error', outlook: 'uncertain', meaning: 'An image cannot be pulled'},
  'volume-in-use': {stage: 'Start', severity: 'warning', outlook: 'uncertain', graceSeconds: 15, early: true, meaning: 'A volume that serves one node at a time is held on another, or is to be shared by pods on several'},
  'leftover-pods': {stage: 'Start', severity: 'warning', outlook: 'temporary', meaning: 'Pods of an earlier job of this name still exist'},

  'setting-up': {stage: 'Run', severity: 'info', meaning: 'A pod runs the set-up of `run --setup`, and its command has not started'},
  'setup-failed': {stage: 'Run', severity: 'error', meaning: 'The set-up of `run --setup` failed, so the command never started'},
  'container-failed': {stage: 'Run', severity: 'error', meaning: 'A container, or an init container, exited with an error'},
  'program-failed': {stage: 'Run', severity: 'error', meaning: 'A log file ends in an error. A warning where it does not show that the training failed of it'},
  'cancelled': {stage: 'Run', severity: 'error', meaning: 'A log file says that Slurm cancelled the job, or put it back in its queue'},
  'oom-killed': {stage: 'Run', severity: 'error', meaning: 'A container passed its memory limit'},
  'crash-loop': {stage: 'Run', severity: 'error', outlook: 'uncertain', meaning: 'A container fails each time it is restarted'},
  'evicted': {stage: 'Run', severity: 'error', meaning: 'A pod was evicted, preempted, deleted or rejected by its node'},
  'node-lost': {stage: 'Run', severity: 'error', meaning: "A pod's node stopped answering, or was removed"},
  'rank-replaced': {stage: 'Run', severity: 'warning', meaning: 'One rank got a new pod while its peers ran on, in a job that is not elastic'},
  'deadline-exceeded': {stage: 'Run', severity: 'error', meaning: 'The job or a pod ran past its deadline'},
  'sidecar-blocks-completion': {stage: 'Run', severity: 'error', outlook: 'permanent', graceSeconds: 30, meaning: 'Training has ended, and another container keeps the pod running'},
  'stalled': {stage: 'Run', severity: 'info', meaning: "No rank has made progress for far longer than the job's rhythm. A warning where the log only repeats a dead end, or ends in an error that a job does not get over"},
  'progress-hidden': {stage: 'Run', severity: 'info', meaning: "The job's progress bar prints nothing to a log"},
  'pattern-unmatched': {stage: 'Run', severity: 'warning', meaning: '`--progress-pattern` has matched no line within `--stall-timeout`, so any line counts as progress'},
  'loss-not-finite': {stage: 'Run', severity: 'warning', meaning: 'The loss has turned NaN or infinite, and stays so'},
  'gpu-unused': {stage: 'Run', severity: 'warning', meaning: 'A pod holds a GPU, and its log says that it trains on the CPU. A note where the log leaves that open'},
  'rdma-unused': {stage: 'Run', severity: 'warning', meaning: 'A pod has RDMA devices and NCCL sends over TCP, or `run` cannot ask for those of the nodes'},
  'rank-stuck': {stage: 'Run', severity: 'warning', meaning: 'One process does not move, and the others wait for it. From `stacks` and `--stall-timeout`'},
  'rank-slow': {stage: 'Run', severity: 'warning', meaning: 'One process moves, and the others always wait for it. From `stacks`'},
  'no-rank-stands-out': {stage: 'Run', severity: 'info', meaning: 'The processes are all alike, or all moving. From `stacks`'},
  'usage-outlier': {stage: 'Run', severity: 'warning', meaning: "A rank's GPU or memory differs from the rest, or shows a fault. From `top`"},
  'sample-incomplete': {stage: 'Run', severity: 'info', meaning: 'Some ranks did not answer, or gave no Python stacks. From `stacks` and `top`'},

  'running-condition-missing': {stage: 'Status', severity: 'info', graceSeconds: 30, meaning: 'The controller never reported Running'},
  'status-contradicts-pods': {stage: 'Status', severity: 'warning', graceSeconds: 30, meaning: "The job's status and its pods tell different stories. An error where that is all that shows why a job failed"},
  'warning-event': {stage: 'Status', severity: 'warning', meaning: 'A Warning event that no other finding explains'},
  'own-status': {stage: 'Status', severity: 'info', meaning: 'What an owner of another kind says of itself. A warning where its words tell of a fault'},
  'pod-stuck-terminating': {stage: 'Status', severity: 'warning', outlook: 'uncertain', graceSeconds: 30, meaning: 'A pod is still there well after its grace period'},
  'pods-outlive-job': {stage: 'Status', severity: 'warning', graceSeconds: 30, meaning: 'The job has ended, and its pods still run'},
  'unsupervised': {stage: 'Status', severity: 'warning', meaning: 'The job was handed to a supervisor, and none is at work for it'},
  'rank-quiet': {stage: 'Status', severity: 'info', meaning: 'A rank stopped logging before its peers'},
  'source-missing': {stage: 'Status', severity: 'info', meaning: 'A log, or something else that would add to the report, could not be read'},
  'access-limited': {stage: 'Status', severity: 'info', meaning: 'Your account may not read something that would add to the report'},
} as const satisfies Record<string, FindingType>

export type FindingCode = keyof typeof FINDING_TYPES

export interface Finding {
  code: FindingCode
  severity: Severity
  /** What happened, to what, with the numbers. Whole sentences. */
  message: string
  hint?: Hint
  outlook?: Outlook
  /** Rows of figures shown under the message, already aligned. */
  details?: string[]
  /** Quoted lines: the end of a log, or the manifest around `line`. */
  excerpt?: string[]
  pod?: string
  container?: string
  node?: string
  /** The id of the known error that the log shows. */
  signature?: string
  /** The process, as PyTorch numbers it in the job and in its pod. */
  globalRank?: number
  localRank?: number
  file?: string
  line?: number
  field?: string
}

export function findingType(code: FindingCode): FindingType {
  return FINDING_TYPES[code]
}

export function finding(code: FindingCode, message: string, more: Partial<Finding> = {}): Finding {
  const {severity, outlook} = findingType(code)
  return {code, severity, message, ...(outlook && {outlook}), ...more}
}

const SEVERITY_ORDER: Record<Severity, number> = {error: 0, warning: 1, info: 2}

export function bySeverity(a: Finding, b: Finding): number {
  return SEVERITY_ORDER[a.severity] - SEVERITY_ORDER[b.severity]
}

export function isError({severity = 'error'}: {severity?: Severity}): boolean {
  return severity === 'error'
}
