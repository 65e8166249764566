import {formatDuration} from '../../base/duration'
import {gistOf, isChain, wholeOf} from '../../base/gist'
import {oneLine, sentence, sentences, withReason} from '../../base/phrases'
import type {FindingCode} from '../../contract/findings'
import type {FailureClass} from '../../contract/result'
import {prefixesOf} from '../../kinds/command-prefix'
import {hasOnlyEntrypoint} from '../../kinds/entrypoint-prefix'
import {SETUP_STARTED} from '../../kinds/setup-prefix'
import {firstSeen, lastSeen} from '../../kube/api/events'
import type {KubeEvent} from '../../kube/api/objects'
import {containerNamed, isStopSignal} from '../../kube/api/pods'
import {containerOfEvent, isFailedProbe} from '../events'
import type {RelatedError} from '../logs/account'
import {unheardOf, unheardWords} from '../logs/collectives'
import type {LogError, LogReading} from '../logs/reading'
import {culpritIn} from '../statements/culprits'
import type {Disruption} from './disruptions'
import {failedOfSetup, isStartError, type RankFailure} from './first-failure'
import {evictionAdvice, evictionClause, isOveruse, rejectionAdvice, rejectionClause} from './node-refusals'
import type {Incident} from './pod-failure'

/** How a rank ended, in words. */
export interface RankEnding {
  code: FindingCode
  /** The words that follow the name of one rank or of several: `ran out of memory (limit 8Gi)`. */
  verb: string
  /** The same for the finding's message, which has room for more of a long error. */
  wholeVerb?: string
  /** The cluster's reason, where the verb does not hold it. It follows the verb in a headline. */
  clause?: string
  /** Whole sentences that add to it. */
  more?: string
  advice?: string
  /** The advice keeps it from happening again, so it is worth giving to a job that has recovered. */
  hasCure?: boolean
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

/** A container exits within this time of a failed probe. It is twice the usual grace period. */
const KILL_DELAY_MS = 60_000

const [MOST_QUOTED, MOST_QUOTED_IN_FULL] = [140, 400]
/** What NCCL, glog and C++ put before the message. */
const LOGGER_PREFIX = /^.{0,160}?NCCL WARN |^\[?[EF]\d{3,4} [^\]]{1,120}\] |^what\(\): +|^\S+\.cu:\d+: /

export const RUN_AGAIN = 'Nothing points to a fault in the job, so a new run may succeed.'

const DRAIN_ADVICE =
  'A PodDisruptionBudget with maxUnavailable: 0 makes a drain wait for the job. Otherwise, save checkpoints.'

/** The words that a row may use. `from` is ` from node gpu-1`, or nothing. */
interface Circumstances extends Pick<Disruption, 'by' | 'why'> {
  node: string
  from: string
  deadline: string
  /** What the cluster says of it. */
  words: string
}

// biome-ignore format: one row per sort of disruption
const DISRUPTIONS: Record<Disruption['sort'], (circumstances: Circumstances) => RankEnding> = {
  'node-lost': ({node}) => ({code: 'node-lost', verb: `lost contact with ${node}`, more: 'The node stopped answering or was removed, so what the pod last reported may no longer be true.', advice: RUN_AGAIN, failure: 'infrastructure', nodeFault: 'likely'}),
  shutdown: ({node}) => ({code: 'node-lost', verb: `stopped when ${node} shut down`, advice: `${RUN_AGAIN} A spot node can shut down at any time, so save checkpoints there.`, failure: 'infrastructure'}),
  evicted: ({node, words}) => ({code: 'evicted', verb: `got evicted from ${node}`, clause: evictionClause(words), advice: evictionAdvice(words), hasCure: isOveruse(words), failure: 'infrastructure'}),
  overused: () => ({code: 'evicted', verb: 'got evicted for passing a local storage limit', advice: 'Write less to local disk, or raise the ephemeral-storage limit or the sizeLimit of the volume.', failure: 'workload'}),
  drained: ({from, by, why}) => ({code: 'evicted', verb: `got evicted${from} ${by ? `by ${by}` : 'on request'}${why ? ` (${why})` : ''}${by || why ? '' : ', as in a drain'}`, advice: by ? `Nothing points to a fault in the job. Ask an administrator how to keep ${by} from its pods.` : `${RUN_AGAIN} ${DRAIN_ADVICE}`, failure: 'infrastructure'}),
  tainted: ({node}) => ({code: 'evicted', verb: `got evicted by the taint manager, for a NoExecute taint on ${node}`, advice: `${RUN_AGAIN} A toleration with tolerationSeconds lets a pod sit out a short taint.`, failure: 'infrastructure'}),
  preempted: ({by}) => ({code: 'evicted', verb: `got preempted by ${by ?? 'a pod of higher priority'}`, advice: by ? "Use a higher priority if you may, or stay within what the job's queue is guaranteed." : 'Run it again, with a higher priorityClassName if you may.', failure: 'infrastructure'}),
  rejected: ({node, words}) => withCulprit({code: 'evicted', verb: `got rejected by ${node}`, clause: rejectionClause(words), advice: rejectionAdvice(words), failure: 'infrastructure'}, words),
  deadline: ({deadline}) => ({code: 'deadline-exceeded', verb: `ran past the pod deadline${deadline}`, advice: 'Raise activeDeadlineSeconds in the pod template, or remove it.', failure: 'workload'}),
  deleted: () => ({code: 'evicted', verb: 'got deleted or evicted while the job ran', more: "Nothing shows that the job's controller did it.", advice: RUN_AGAIN, failure: 'infrastructure'}),
}

function withCulprit(ending: RankEnding, words: string): RankEnding {
  const culprit = culpritIn(words)
  if (!culprit) return ending
  const fault = culprit.isNodeFault && ({failure: 'infrastructure', nodeFault: 'likely', hasCure: true} as const)
  return {...ending, verb: `${ending.verb}: ${culprit.gist}`, clause: undefined, advice: culprit.advice, ...fault}
}

/** Without `namesNode`, the words hold for the same disruption on any node. */
export function disruptionEndingOf({rank, events, disruption}: Incident, namesNode = true): RankEnding {
  const {sort = 'deleted', words, by, why, advice} = disruption ?? {}
  const {spec} = rank.pod
  // Of a pod that is gone, only the kubelet's events tell where it ran.
  const name = namesNode && (spec?.nodeName ?? events.find(({reason}) => reason === 'Killing')?.source?.host)
  const deadline = spec?.activeDeadlineSeconds ? ` of ${formatDuration(spec.activeDeadlineSeconds * 1000)}` : ''
  const node = name ? `node ${name}` : 'its node'
  const ending = DISRUPTIONS[sort]({node, from: name ? ` from ${node}` : '', deadline, by, why, words: words ?? ''})
  const quote = words && `The cluster says: ${sentence(wholeOf(words))}`
  return {
    ...ending,
    more: sentences(ending.more, quote),
    advice: advice ?? ending.advice,
    hasCure: Boolean(advice) || ending.hasCure,
  }
}

export function rankEndingOf(failed: RankFailure): RankEnding {
  const ending = plainEndingOf(failed)
  if (!failed.isBehindShell) return ending
  return {
    ...ending,
    more: sentences(ending.more, 'The shell that ran the program exited 0 all the same.'),
    advice: sentences(ending.advice, 'With set -eo pipefail, a shell passes a failure on.'),
  }
}

function plainEndingOf(failed: RankFailure): RankEnding {
  const {exit, disruption, log} = failed
  if (disruption) return disruptionEndingOf(failed)
  if (exit?.reason === 'OOMKilled') return outOfMemory(failed)
  if (isStartError(failed)) return withShellAdvice(startError(exit?.message ?? ''), failed)
  if (exit?.reason === 'ContainerStatusUnknown' || exit?.reason === 'Unknown')
    return {
      code: 'container-failed',
      verb: `vanished from the node (${exit.reason})`,
      more: 'The kubelet lost track of the container, as after a restart of the node, and made up its exit code.',
      advice: RUN_AGAIN,
      failure: 'infrastructure',
    }

  if (failedOfSetup(failed)) return setupFailure(failed)
  const check = log?.error ? undefined : (failedCheck(failed) ?? lostSandbox(failed))
  if (check) return check
  const ending = errorEndingOf(log, exit?.exitCode)
  return {...ending, advice: ending.advice ?? (exit?.exitCode === 137 ? afterSilentKill(failed) : undefined)}
}

/** What the error means in a training, and the advice for it there, may not hold in a set-up. */
function setupFailure({exit, log}: RankFailure): RankEnding {
  const exited = exit ? withReason(` with exit ${exit.exitCode}`, EXITS[exit.exitCode]?.name) : ''
  const verbOf = (most: number): string => {
    const words = log?.error ? wordsOf(log.error, most) : oneLine(log?.lastLine ?? '', most)
    return `failed in its set-up${exited}${words && words !== SETUP_STARTED ? `: ${words}` : ''}`
  }
  return {
    code: 'setup-failed',
    verb: verbOf(MOST_QUOTED),
    wholeVerb: verbOf(MOST_QUOTED_IN_FULL),
    more: 'The command never started.',
    advice: 'Correct --setup, or what it needs, and run the job again.',
    failure: 'workload',
  }
}

/** The ending that a log and an exit code tell of. `otherwise` is the verb where neither has more to say. */
export function errorEndingOf(
  log: LogReading | undefined,
  exitCode?: number,
  otherwise = 'ended with an error',
): RankEnding {
  const known = EXITS[exitCode ?? 0]
  const exited = exitCode ? withReason(`exited ${exitCode}`, known?.name) : otherwise
  const {error} = log ?? {}
  const {signature, blame, frame} = error ?? {}
  // Where the container died of the same signal as its process, the exit code says so already.
  const meaning = signature?.meaning?.endsWith(`process to ${known?.name}`) ? undefined : signature?.meaning
  const verbOf = (most: number): string => {
    const quoted = error && blame !== 'wrapper' && !signature?.isPlain ? `: ${wordsOf(error, most)}` : ''
    return withFrame(`${meaning ?? exited}${quoted}`, frame)
  }
  const unheard = blame === 'peer-silent' && log ? unheardOf(log.collectives, log.worldSize) : undefined
  return {
    code: 'container-failed',
    verb: verbOf(MOST_QUOTED),
    wholeVerb: verbOf(MOST_QUOTED_IN_FULL),
    more: sentences(
      ...(error?.related.map(relatedWords) ?? []),
      unheard === undefined ? !meaning && known?.more : unheardWords(unheard),
    ),
    advice: signature?.advice ?? (error && culpritIn(error.line)?.advice),
    failure: signature?.failure ?? failureClassOf(blame, known?.failure),
  }
}

function failureClassOf(blame: LogError['blame'] | undefined, ofExitCode: FailureClass = 'workload'): FailureClass {
  if (blame === 'own') return 'workload'
  return blame && blame !== 'wrapper' ? 'unknown' : ofExitCode
}

/** The line, or where it is long the part of it that matters. */
export function wordsOf({line, phrase, signature}: LogError, most: number): string {
  const bare = withoutSourcePath(messageIn(line)).replace(LOGGER_PREFIX, '')
  // A Go program's error is a chain, which ends in its cause.
  if (messageIn(line) !== line || (bare.length > most && isChain(bare) && !signature.meaning)) return gistOf(bare, most)
  const end = bare.indexOf(phrase) + Math.min(phrase.length, most / 2)
  const from = end > most - 20 ? bare.lastIndexOf(' ', bare.indexOf(phrase) - 20) + 1 : 0
  return `${from > 0 ? '...' : ''}${oneLine(bare.slice(from), most)}`
}

/** Go programs log fields, of which one holds the message, with its quotes escaped. */
function messageIn(line: string): string {
  const quoted = /^(?:time|ts|level)=.{0,200}?\bmsg="((?:[^"\\]|\\.){1,2000})"/.exec(line)?.[1]
  return quoted?.replace(/\\(["\\])/g, '$1') ?? line
}

function withFrame(words: string, frame: string | undefined): string {
  return frame ? `${words} (${frame})` : words
}

function relatedWords({relation, line, frame}: RelatedError): string {
  const lead = {origin: 'It began as', outcome: 'It ended in', earlier: 'Just before it, the log says'}[relation]
  return sentence(`${lead}: ${withFrame(oneLine(withoutSourcePath(line), 200), frame)}`)
}

/** The kubelet itself stops a container whose probe or hook fails. */
function failedCheck({exit, events, container, at, isBehindShell}: RankFailure): RankEnding | undefined {
  if (!exit || isBehindShell || (exit.exitCode !== 0 && !isStopSignal(exit.exitCode))) return undefined
  const event = events.findLast(
    (each) =>
      (containerOfEvent(each) ?? container) === container &&
      (each.reason === 'FailedPostStartHook' || isFailedProbe(each)) &&
      lastSeen(each) >= at - KILL_DELAY_MS,
  )
  if (!event) return undefined
  const what = /^\w+ probe/.exec(event.message ?? '')?.[0].toLowerCase() ?? 'postStart hook'
  return {
    code: 'container-failed',
    verb: `got killed for a failed ${what} (exit ${exit.exitCode})`,
    more: `The kubelet says: ${sentence(wholeOf(event.message ?? '').replace(/:$/, ''))}`,
    advice: `Correct the ${what}, or give it more time.`,
    failure: 'workload',
  }
}

/** It also stops the containers of a pod whose sandbox has died or lost its network. */
function lostSandbox({exit, events, at}: RankFailure): RankEnding | undefined {
  const isLoss = (event: KubeEvent): boolean =>
    event.reason === 'SandboxChanged' && lastSeen(event) >= at - KILL_DELAY_MS && firstSeen(event) <= at + 5000
  if (!isStopSignal(exit?.exitCode) || !events.some(isLoss)) return undefined
  return {
    code: 'container-failed',
    verb: `got killed when its pod's sandbox was lost (exit ${exit?.exitCode})`,
    more: "That happens when the node's runtime or network plugin restarts, or when the kernel kills the sandbox for want of memory.",
    advice: 'A new run may succeed. If it happens again, raise the memory limit, or have the node looked at.',
    failure: 'unknown',
  }
}

/** Gloo starts its messages with the path that it was built at. */
export function withoutSourcePath(line: string): string {
  return line.replace(/\[\S+\.(cc|cpp|h):\d+\] /, '')
}

export function memoryLimitOf({rank: {pod}, container}: RankFailure) {
  return containerNamed(pod, container)?.resources?.limits?.memory ?? pod.spec?.resources?.limits?.memory
}

/** The runtime records no OOM kill where the kernel took a child process, or where it missed the event. */
function afterSilentKill(failed: RankFailure): string | undefined {
  if (failed.events.some(({reason}) => reason === 'Killing')) return undefined
  const limit = memoryLimitOf(failed)
  const remedy = limit ? `try a limit above ${limit}` : 'request the memory that it needs'
  return `A kill for want of memory is the usual reason, and is not always recorded, so ${remedy}.`
}

function outOfMemory(failed: RankFailure): RankEnding {
  const {pod} = failed.rank
  const limit = memoryLimitOf(failed)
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

/** The runtime also fails for reasons of its own, and then nothing in the job is to be corrected. */
const START_REMEDIES: [RegExp, string][] = [
  [/exec: "|exec format error/, "Correct the container's command or its image."],
  [/OOM-killed|memory limit too low/, "Raise the container's memory limit: it is too low for the container to start."],
  [/error mounting|mount (src|callback)/, "Check the container's volumeMounts, and what the image has at those paths."],
  [/chdir to cwd/, "Correct the container's workingDir, or the user that it runs as."],
  [/argument list too long/, "Shorten the container's arguments or variables."],
]

/** Each layer of the runtime puts its own words before the error. */
const START_WRAPPERS = /^.*((unable to start container process|during container init): |(?=nvidia-container-cli: ))/s

/** `run` starts a shell that the user never wrote. */
function withShellAdvice(ending: RankEnding, {rank, container, exit}: RankFailure): RankEnding {
  const prefixes = prefixesOf(containerNamed(rank.pod, container)?.command ?? [])
  return hasOnlyEntrypoint(prefixes) && exit?.message?.includes('exec: "sh"')
    ? {...ending, advice: 'For an image with no shell, give run --entrypoint none.'}
    : ending
}

function startError(message: string): RankEnding {
  const [, program, why = ''] = /exec: "([^"]*)": (.*)/.exec(message) ?? []
  const fault = /not found|no such file/.test(why) ? 'is not in the image' : 'cannot be executed'
  const words = wholeOf(message.replace(START_WRAPPERS, '').replace(/(\\+[n"]|")+: unknown$/, ''))
  const isDevice = /nvidia-container|\bCDI\b|device error/i.test(message)
  const remedy = isDevice
    ? "Show this to an administrator: the node's GPU runtime is at fault, or does not suit the image."
    : (START_REMEDIES.find(([pattern]) => pattern.test(message))?.[1] ?? culpritIn(message)?.advice)
  return {
    code: 'container-failed',
    verb:
      program === undefined ? `could not be started: ${gistOf(words)}` : `could not be started: ${program} ${fault}`,
    more: `The runtime says: ${sentence(words || 'nothing more')}`,
    advice: program?.includes(' ') ? 'Give the command as a list, with one item for each word.' : remedy,
    failure: isDevice ? 'unknown' : 'workload',
  }
}
