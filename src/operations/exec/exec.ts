import type {Writable} from 'node:stream'
import {unlessAborted} from '../../base/cancellation'
import {mapInParallel} from '../../base/parallel'
import {listOf} from '../../base/phrases'
import {CommandError, notFoundError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import {ranksWithNoPod} from '../../diagnose/absent-ranks'
import type {Rank} from '../../diagnose/ranks'
import type {Situation} from '../../diagnose/situation'
import type {ExecOptions} from '../../kube/client/cluster'
import {type ContainerChoice, chooseRunningRanks, inspectOneJob} from '../find/choose-ranks'
import type {Targets} from '../find/find-jobs'
import {MOST_EXECS} from '../probe/probes'
import {asCommandError} from '../session/command-errors'
import {done, type JobsResult, lookedAt} from '../session/results'
import type {Session} from '../session/session'

/** A pod's status lags its container by a second or so. The kubelet, the API server and the runtime each have their words. */
const HAS_ENDED = /container not found \(|in a completed pod|pod does not exist|pods "[^"]+" not found|CONTAINER_EXITED/

/** Connects a command to the user. */
export interface ExecStreams {
  /** Gives a command in one rank its streams as they are. */
  direct<T>(execIn: (streams: Omit<ExecOptions, 'command'>) => Promise<T>): Promise<T>
  /** Puts the rank's name before each line, for a command in several ranks. Closing a stream flushes its last line. */
  prefixed(rank: string, all: string[]): {stdout: Writable; stderr: Writable; close(): Promise<void>}
}

export interface ExecRequest {
  targets: Targets
  choice: ContainerChoice & {all: boolean}
  command: string[]
}

/** Runs a command in the leader, in the chosen rank, or in all. The exit code is the command's: of several, the first non-zero. */
export async function exec(
  session: Session,
  {targets, choice, command}: ExecRequest,
  streams: ExecStreams,
): Promise<JobsResult> {
  const cluster = await session.cluster()
  const assessment = await inspectOneJob(session, targets, 'exec')
  const {report, situation} = assessment
  const ranks = chooseRunningRanks(assessment, choice)
  const execIn = ({name, pod, container}: Rank, io: Omit<ExecOptions, 'command'>): Promise<number> =>
    cluster
      .exec(
        {namespace: report.namespace, pod: pod.metadata.name, container: choice.container ?? container},
        {...io, command},
      )
      .catch((error: Error) => {
        throw failureToStart(error, command[0] ?? '', name, situation) ?? error
      })
  const runPrefixed = async (rank: Rank): Promise<number> => {
    session.outputClosed.throwIfAborted()
    const {close, ...io} = streams.prefixed(
      rank.name,
      ranks.map(({name}) => name),
    )
    const outcome = await execIn(rank, io).catch(asCommandError)
    await close()
    session.signal.throwIfAborted()
    if (outcome !== EXIT.done) session.say(typeof outcome === 'number' ? `exit ${outcome}` : outcome.message, rank.name)
    return typeof outcome === 'number' ? outcome : outcome.exitCode
  }
  const [first] = ranks
  const entered = new Set(ranks.map(({name}) => name))
  const leftOut = [...new Set(situation.ranks.map(({name}) => name))].filter((name) => !entered.has(name))
  const absent = choice.all ? ranksWithNoPod(situation, choice) : []
  if (absent.length > 0) session.say(`left out: ${absent.join('; ')}`)
  if (choice.all && !choice.ranks && !choice.roles && leftOut.length > 0)
    session.say(`not running, so left out: ${listOf(leftOut)}`)
  const leader = situation.ranks.find((rank) => rank.leader && !entered.has(rank.name))
  if (!choice.all && !choice.ranks && !choice.roles && leader)
    session.say(`${leader.name} is not running, so this is ${first.name}`)
  if (choice.all && ranks.length > MOST_EXECS)
    session.say(`running in ${MOST_EXECS} of ${ranks.length} ranks at a time; the rest start as those end`)
  const running = choice.all
    ? mapInParallel(ranks, runPrefixed, MOST_EXECS)
    : Promise.all([streams.direct((io) => execIn(first, io))])
  const codes = await untilOutputCloses(session, running)
  const exitCode = codes.find((code) => code !== EXIT.done) ?? EXIT.done
  return {...done([lookedAt({report: {...report, exitCode}})]), exitCode}
}

/** With no reader, as after `| head`, a command such as `tail -f` would run for ever. */
export function untilOutputCloses<T>({outputClosed}: Session, running: Promise<T>): Promise<T> {
  return unlessAborted(running, outputClosed).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EPIPE' ? new CommandError(EXIT.outputClosed, []) : error
  })
}

/** The cluster reports these as its own internal errors. A shell gives a bad program 127 or 126, and so does trainctl. */
export function failureToStart(
  {message}: Error,
  program: string,
  rank: string,
  situation: Situation,
): CommandError | undefined {
  if (HAS_ENDED.test(message))
    return notFoundError(
      `${rank} ended before the command could start.`,
      hintOf('To see how the job stands:', situation.command('describe')),
    )
  const [, missing, forbidden] =
    /exec: ".*": .*?(?:(not found|no such file)|(permission denied|is a directory))/.exec(message) ?? []
  if (!missing && !forbidden) return undefined
  const text = missing
    ? `There is no program "${program}" in ${rank}.`
    : `"${program}" cannot be run in ${rank}: ${forbidden}.`
  const hint = 'The command runs with no shell. For pipes, variables or built-ins, write: -- sh -c "COMMAND"'
  return new CommandError(missing ? 127 : 126, [finding('usage', text, {hint})])
}
