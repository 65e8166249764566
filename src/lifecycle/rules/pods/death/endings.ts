import type {FindingCode} from '../../../../contract/findings'
import type {FailureClass} from '../../../../contract/result'
import {lastSeen} from '../../../../kubernetes/events'
import {containerNamed, isStopSignal} from '../../../../kubernetes/pods'
import {formatDuration} from '../../../../text/duration'
import {oneLine, sentence} from '../../../../text/phrases'
import type {LogError} from '../../../logs/reading'
import {containerOfEvent} from '../gone-pods'
import type {Disruption} from './disruptions'
import {isStartError, type Suspect} from './first-failure'

/** How a rank ended, in words. */
export interface RankEnding {
  code: FindingCode
  /** Follows the name of one rank or of several: `ran out of memory (limit 8Gi)`. */
  verb: string
  /** Whole sentences that add to it. */
  more?: string
  advice?: string
  failure: FailureClass
  nodeFault?: 'likely'
}

// biome-ignore format: one row per exit code
const EXITS: Record<number, {name: string; more?: string; failure?: FailureClass}> = {
  126: {name: 'command not executable', more: 'A shell exits 126 when it finds the command and may not run it.'},
  127: {name: 'command not found', more: 'A shell exits 127 when the command, or a library that it needs, is not in the image.'},
  129: {name: 'SIGHUP', failure: 'unknown'},
  130: {name: 'SIGINT', failure: 'unknown'},
  132: {name: 'SIGILL', more: "The program used an instruction that the node's processor lacks."},
  134: {name: 'SIGABRT', more: 'The program aborted itself, as native code does on a failed check.'},
  135: {name: 'SIGBUS', more: 'In training this often means that /dev/shm is full.'},
  136: {name: 'SIGFPE'},
  137: {name: 'SIGKILL', more: 'The kubelet did not record an OOM kill, so what sent the signal is not known.', failure: 'unknown'},
  139: {name: 'SIGSEGV', more: 'Native code crashed with a segmentation fault.'},
  141: {name: 'SIGPIPE'},
  143: {name: 'SIGTERM', more: 'Something asked the process to stop.', failure: 'unknown'},
}

/** From a failed probe to the exit: the usual grace period, and as much again. */
const KILL_DELAY_MS = 60_000

const MOST_QUOTED = 140
/** What NCCL, glog and C++ put before the message. */
const LOGGER_PREFIX = /^.{0,160}?NCCL WARN |^\[?[EF]\d{3,4} [^\]]{1,120}\] |^what\(\): +|^\S+\.cu:\d+: /

const RUN_AGAIN = 'Nothing points to a fault in the job, so a new run may succeed.'

// biome-ignore format: one row per sort of disruption
const DISRUPTIONS: Record<Disruption['sort'], (node: string, deadline: string) => RankEnding> = {
  'node-lost': (node) => ({code: 'node-lost', verb: `lost contact with ${node}`, more: 'The node stopped answering or was removed, so what the pod last reported may no longer be true.', advice: RUN_AGAIN, failure: 'infrastructure', nodeFault: 'likely'}),
  shutdown: (node) => ({code: 'node-lost', verb: `stopped when ${node} shut down`, advice: RUN_AGAIN, failure: 'infrastructure'}),
  evicted: (node) => ({code: 'evicted', verb: `got evicted from ${node}`, advice: 'A node that runs short evicts first the pods that use more than they request. Check the requests, and run it again.', failure: 'infrastructure'}),
  overused: () => ({code: 'evicted', verb: 'got evicted for passing a local storage limit', advice: 'Write less to local disk, or raise the ephemeral-storage limit or the sizeLimit of the volume.', failure: 'workload'}),
  drained: (node) => ({code: 'evicted', verb: `got evicted from ${node} on request, as in a drain`, advice: RUN_AGAIN, failure: 'infrastructure'}),
  preempted: () => ({code: 'evicted', verb: 'got preempted by a pod of higher priority', advice: 'Run it again, with a higher priorityClassName if you may.', failure: 'infrastructure'}),
  rejected: (node) => ({code: 'evicted', verb: `got rejected by ${node}`, advice: 'If the pod template sets nodeName, remove it. Otherwise the node changed after scheduling, and a new run may succeed.', failure: 'infrastructure'}),
  deadline: (_, deadline) => ({code: 'deadline-exceeded', verb: `ran past the pod deadline${deadline}`, advice: 'Raise activeDeadlineSeconds in the pod template, or remove it.', failure: 'workload'}),
  deleted: () => ({code: 'evicted', verb: 'got deleted or evicted while the job ran', more: "Nothing shows that the job's controller did it.", advice: RUN_AGAIN, failure: 'infrastructure'}),
}

export function rankEndingOf(suspect: Suspect): RankEnding {
  const {rank, run, disruption, log} = suspect
  const {spec} = rank.pod
  if (disruption) {
    const deadline = spec?.activeDeadlineSeconds ? ` of ${formatDuration(spec.activeDeadlineSeconds * 1000)}` : ''
    const ending = DISRUPTIONS[disruption.sort](spec?.nodeName ? `node ${spec.nodeName}` : 'its node', deadline)
    const words = disruption.words && `The cluster says: ${sentence(oneLine(disruption.words))}`
    return {...ending, more: [ending.more, words].filter(Boolean).join(' ')}
  }
  if (run?.reason === 'OOMKilled') return outOfMemory(suspect)
  if (isStartError(suspect)) return startError(run?.message ?? '')
  const code = 'container-failed'
  if (run?.reason === 'ContainerStatusUnknown' || run?.reason === 'Unknown')
    return {
      code,
      verb: `vanished from the node (${run.reason})`,
      more: 'The kubelet lost track of the container, as after a restart of the node, and made up its exit code.',
      advice: RUN_AGAIN,
      failure: 'infrastructure',
    }

  const check = log?.error ? undefined : failedCheck(suspect)
  if (check) return check
  const exit = EXITS[run?.exitCode ?? 0]
  const exited = run ? `exited ${run.exitCode}${exit ? ` (${exit.name})` : ''}` : 'ended with an error'
  const {signature, blame, frame} = log?.error ?? {}
  const quoted = log?.error && blame !== 'wrapper' && !signature?.isPlain ? `: ${wordsOf(log.error)}` : ''
  return {
    code,
    verb: `${signature?.meaning ?? exited}${quoted}${frame ? ` (${frame})` : ''}`,
    more: signature?.meaning ? undefined : exit?.more,
    advice: signature?.advice,
    failure:
      signature?.failure ??
      (blame === 'own' ? 'workload' : blame && blame !== 'wrapper' ? 'unknown' : (exit?.failure ?? 'workload')),
  }
}

/** The line, or where it is long the part of it that matters. */
function wordsOf({line, phrase}: LogError): string {
  const bare = withoutSourcePath(line).replace(LOGGER_PREFIX, '')
  const end = bare.indexOf(phrase) + Math.min(phrase.length, MOST_QUOTED / 2)
  const from = end > MOST_QUOTED - 20 ? bare.lastIndexOf(' ', bare.indexOf(phrase) - 20) + 1 : 0
  return `${from > 0 ? '...' : ''}${oneLine(bare.slice(from), MOST_QUOTED)}`
}

/** The kubelet itself stops a container whose probe or hook fails. */
function failedCheck({run, events, container, at}: Suspect): RankEnding | undefined {
  if (!run || !isStopSignal(run.exitCode)) return undefined
  const event = events.findLast(
    (each) =>
      (containerOfEvent(each) ?? container) === container &&
      (each.reason === 'FailedPostStartHook' || /^(Liveness|Startup) probe failed/.test(each.message ?? '')) &&
      lastSeen(each) >= at - KILL_DELAY_MS,
  )
  if (!event) return undefined
  const what = /^\w+ probe/.exec(event.message ?? '')?.[0].toLowerCase() ?? 'postStart hook'
  return {
    code: 'container-failed',
    verb: `got killed for a failed ${what} (exit ${run.exitCode})`,
    more: `The kubelet says: ${sentence(oneLine(event.message ?? '').replace(/:$/, ''))}`,
    advice: `Correct the ${what}, or give it more time.`,
    failure: 'workload',
  }
}

/** Gloo starts its messages with the path that it was built at. */
export function withoutSourcePath(line: string): string {
  return line.replace(/\[\S+\.(cc|cpp|h):\d+\] /, '')
}

function outOfMemory({rank: {pod}, container}: Suspect): RankEnding {
  const limit = containerNamed(pod, container)?.resources?.limits?.memory ?? pod.spec?.resources?.limits?.memory
  const hasMemoryVolume = pod.spec?.volumes?.some(({emptyDir}) => emptyDir?.medium === 'Memory')
  return {
    code: 'oom-killed',
    verb: `ran out of memory (${limit ? `limit ${limit}` : 'no limit set'})`,
    more: limit
      ? `The limit is on host memory, not GPU memory${hasMemoryVolume ? ', and files in memory volumes such as /dev/shm count toward it' : ''}.`
      : 'With no limit of its own, it was killed because the node ran out.',
    advice: limit
      ? 'Use less memory, or raise the limit.'
      : 'Request the memory that it needs, so that it gets a node that has it.',
    failure: 'workload',
  }
}

function startError(message: string): RankEnding {
  const [, program, why = ''] = /exec: "([^"]*)": (.*)/.exec(message) ?? []
  const fault = /not found|no such file/.test(why) ? 'is not in the image' : 'cannot be executed'
  const words = oneLine(message.replace(/^.*(unable to start container process|during container init): /s, ''))
  const isDevice = /nvidia-container|\bCDI\b|device error/i.test(message)
  return {
    code: 'container-failed',
    verb:
      program === undefined
        ? `could not be started: ${oneLine(words, 120)}`
        : `could not be started: ${program} ${fault}`,
    more: `The runtime says: ${sentence(words || 'nothing more')}`,
    advice: program?.includes(' ')
      ? 'Give the command as a list, with one item for each word.'
      : isDevice
        ? "Show this to an administrator: the node's GPU runtime is at fault, or does not suit the image."
        : "Correct the container's command, mounts or image.",
    failure: isDevice ? 'unknown' : 'workload',
  }
}
