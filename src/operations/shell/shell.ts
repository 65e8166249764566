import {shellLine} from '../../base/shell'
import {notFoundError} from '../../contract/command-error'
import {hintOf} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import type {Rank} from '../../diagnose/ranks'
import {filesMountOf, worksInFiles} from '../../draft/files/files-mount'
import {containerNamed} from '../../kube/api/pods'
import {referencesOf} from '../../kube/api/references'
import {SECRET} from '../../kube/api/resources'
import type {ContainerAddress} from '../../kube/client/cluster'
import {maskCredentials} from '../../masking'
import {type ExecStreams, failureToStart, untilOutputCloses} from '../exec/exec'
import {type ContainerChoice, inspectOneJob, runningRanks} from '../find/choose-ranks'
import type {Targets} from '../find/find-jobs'
import type {Absent} from '../leased/absent'
import {withLeasedPod} from '../leased/leased-pod'
import {done, type JobsResult, lookedAt} from '../session/results'
import type {Session} from '../session/session'
import {enteringNewPod, enteringRank, ownCommandOf} from './entry'
import {modelFor, shellPod, withCulprit} from './shell-pod'

export interface ShellRequest {
  targets: Targets
  choice: ContainerChoice
  /** With none, it is a shell. */
  command: string[]
  /** They are for a new pod. */
  gpus: number
}

/** Runs words in a container, whose name for the user comes first. */
type Enter = (name: string, address: ContainerAddress, words: string[]) => Promise<number>

/** Opens a shell in a running rank, or else in a new pod like that rank's. The exit code is the shell's. */
export async function shell(session: Session, request: ShellRequest, streams: ExecStreams): Promise<JobsResult> {
  const cluster = await session.cluster()
  const assessment = await inspectOneJob(session, request.targets, 'shell', 'full')
  const enter: Enter = (name, address, command) =>
    untilOutputCloses(
      session,
      streams.direct((io) => cluster.exec(address, {...io, command})),
    ).catch((error: Error) => {
      throw failureToStart(error, 'sh', name, assessment.situation) ?? error
    })
  const choice = {...request.choice, ...withCulprit(assessment, request.choice)}
  const [rank] = runningRanks(assessment, choice)
  const exitCode = rank
    ? await inRank(session, assessment, rank, request, enter)
    : await inNewPod(session, assessment, {...request, choice}, enter)
  return {...done([lookedAt({report: {...assessment.report, exitCode}})]), exitCode}
}

function inRank(
  session: Session,
  {report, situation}: Assessment,
  {name, pod, container: training}: Rank,
  {choice: {container = training}, command, gpus}: ShellRequest,
  enter: Enter,
): Promise<number> {
  const {job} = situation.snapshot
  const files = worksInFiles(job) && container === training ? filesMountOf(job, situation.kind)?.mountPath : undefined
  if (gpus > 0) session.say(`${name} runs, so this has its GPUs and --gpus adds none`)
  else if (command.length === 0) session.say(`in ${name}, which is running`)
  const address = {namespace: report.namespace, pod: pod.metadata.name, container}
  return enter(name, address, enteringRank(containerNamed(pod, container), command, files))
}

async function inNewPod(
  session: Session,
  assessment: Assessment,
  {choice, command, gpus}: ShellRequest,
  enter: Enter,
): Promise<number> {
  const {report, situation} = assessment
  const like = modelFor(situation, choice)
  if (!like)
    throw notFoundError(
      `${report.name} has no pod, and no template to make one from.`,
      hintOf('To see how it stands:', situation.command('describe')),
    )
  await requireFiles(session, assessment)
  const words = {
    doing: `Starting a pod like ${like.rank}`,
    done: `Started a pod like ${like.rank}`,
    purpose: `stands in for ${like.rank}, which is not running, until you leave`,
    hint: 'It needs the image, with sh in it, and all that the job mounts.',
  }
  return withLeasedPod(session, shellPod(situation, like, gpus), words, (address) => {
    tellCommand(session, assessment, like)
    return enter('the new pod', address, enteringNewPod(like.container, command))
  })
}

/** A pod that has started keeps its own copy of the files, so they need only be there now. */
async function requireFiles(session: Session, {report, situation}: Assessment): Promise<void> {
  const cluster = await session.cluster()
  const {volume} = filesMountOf(situation.snapshot.job, situation.kind) ?? {}
  const [first] = referencesOf({containers: [], volumes: volume && [volume]})
  // The kubelet can mount a Secret that the user may not read.
  if (!first || (await cluster.get(SECRET, report.namespace, first.name).catch(() => true))) return
  throw notFoundError(
    `The files of ${report.name} are gone: the Secret ${first.name} has been deleted.`,
    hintOf('To ship them again:', situation.command('recreate', '--files', '.')),
  )
}

function tellCommand(session: Session, {situation, verdict}: Assessment, {container}: Absent): void {
  const {masker} = session.secrets
  for (const object of [situation.snapshot.job, ...situation.snapshot.pods]) masker.learn(object)
  const words = ownCommandOf(container).map((word) => masker.text(word))
  const line = words.length > 0 ? maskCredentials(shellLine(...words)) : "the image's own"
  session.say(`${verdict ? 'the command that failed' : "the job's command"}: ${line}`)
}
