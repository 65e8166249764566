import {posix} from 'node:path'
import {type Readable, Writable} from 'node:stream'
import {listOf, oneLine} from '../../base/phrases'
import {clusterError, notFoundError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {finding} from '../../contract/findings'
import {hintOf} from '../../contract/hints'
import type {Assessment} from '../../diagnose/assess'
import {filesMountOf, worksInFiles} from '../../draft/files/files-mount'
import type {ContainerAddress} from '../../kube/client/cluster'
import {ClusterError} from '../../kube/client/errors'
import {type ContainerChoice, inspectOneJob, runningRanks} from '../find/choose-ranks'
import type {Targets} from '../find/find-jobs'
import {type Absent, absentContainers} from '../leased/absent'
import {type PodWords, withLeasedPod} from '../leased/leased-pod'
import {whyScriptFailed} from '../probe/probes'
import {phaseWithTime} from '../session/result-lines'
import {done, type JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {CLAIM_PATH, podOnClaim} from './claim'
import {copyingPod} from './claim-pod'
import {Download} from './download'
import {type Ends, nameOf} from './ends'
import {Ignoring} from './ignoring'
import {lastingMounts, outsideVolume} from './lasting-mounts'
import {CLASH, NO_SUCH_PATH, PARTLY_PLACED, RECEIVE, SCRIPT_NAME, SEND} from './scripts'
import {Tally} from './tally'
import {Upload} from './upload'

/** An exit code above this is that of a process which a signal ended. */
const SIGNALLED = 128

/** A path in a container that runs. */
interface Remote extends ContainerAddress {
  path: string
  /** The name by which the user knows it. */
  label: string
}

const POD_WORDS: PodWords = {
  doing: 'Starting a pod on the volume',
  done: 'Started a pod on the volume',
  purpose: 'mounts the volume for this copy',
  hint: 'If the image is at fault, name one that has sh and tar with --image.',
}

interface CopyOptions {
  ends: Ends
  /** An upload leaves out what `--files` would. */
  ignores?: boolean
}

export interface CopyRequest extends CopyOptions {
  targets: Targets
  choice: ContainerChoice & {image?: string}
}

export interface ClaimCopyRequest extends CopyOptions {
  claim: string
  image?: string
  queue?: string
}

/** Copies to or from a claim, whose paths start at its top. */
export async function cpClaim(
  session: Session,
  {claim, image, queue, ...options}: ClaimCopyRequest,
): Promise<JobsResult> {
  const {direction, remote} = options.ends
  if (remote.split('/').includes('..'))
    throw usageError('A path on a claim cannot have "..".', 'Give it from the top of the claim.')
  const copy = copierFor(session, options)
  const pod = await podOnClaim(session, claim, {image, queue, readOnly: direction === 'down'})
  const place = {path: `${CLAIM_PATH}/${remote.replace(/^\/+/, '')}`, label: `pvc/${claim}:${remote}`}
  session.say(await withLeasedPod(session, pod, POD_WORDS, (address) => copy({...address, ...place})))
  return done()
}

/** Copies to or from a running rank, or else a pod of its own on the job's volume. */
export async function cp(session: Session, {targets, choice, ...options}: CopyRequest): Promise<JobsResult> {
  const {ends} = options
  const copy = copierFor(session, options)
  const assessment = await inspectOneJob(session, targets, 'cp')
  const {report, situation} = assessment
  const {job} = situation.snapshot
  const files = worksInFiles(job) ? filesMountOf(job, situation.kind)?.mountPath : undefined
  const [rank] = runningRanks(assessment, choice)
  let line: string
  if (rank) {
    const address = {
      namespace: report.namespace,
      pod: rank.pod.metadata.name,
      container: choice.container ?? rank.container,
    }
    line = await copy({...address, path: within(files, ends.remote), label: `${ends.remote} in ${rank.name}`})
  } else {
    const candidates = absentContainers(situation, choice)
    const path = within(files ?? candidates[0]?.container.workingDir, ends.remote)
    const absent = candidates.find((each) => posix.isAbsolute(path) && lastingMounts(path, each).length > 0)
    if (!absent) throw outOfReach(assessment, path, candidates[0])
    const mounted = lastingMounts(path, absent)
    const pod = copyingPod(job, absent, mounted, {image: choice.image, readOnly: ends.direction === 'down'})
    line = await withLeasedPod(session, pod, POD_WORDS, (address) =>
      copy({...address, path, label: `${path} of ${report.name}`}),
    )
  }
  session.say(line)
  return done([{report: {...report, exitCode: EXIT.done}, line}])
}

/** Reads what is to be uploaded at once, so that a wrong path is refused before the cluster is asked. */
function copierFor(session: Session, {ends, ignores}: CopyOptions): (remote: Remote) => Promise<string> {
  if (ends.direction === 'down') return (remote) => copyDown(session, remote, ends)
  const ignoring = ignores ? new Ignoring(ends.local) : undefined
  const upload = new Upload(ends.local, ignoring)
  for (const note of ignoring?.notes ?? []) session.tell(note)
  return (remote) => copyUp(session, upload, remote)
}

/** Keeps a last `/` or `/.`, which say how to copy. */
function within(folder: string | undefined, path: string): string {
  return folder && !posix.isAbsolute(path) ? `${folder}/${path}` : path
}

function outOfReach(assessment: Assessment, path: string, absent: Absent | undefined): Error {
  const {report, situation, verdict} = assessment
  const state = `${report.name} is not running there (${phaseWithTime(assessment)})`
  const lasting = (absent?.container.volumeMounts ?? [])
    .map(({mountPath}) => mountPath)
    .filter((each) => absent && lastingMounts(each, absent).length > 0)
  const kept = lasting.length > 0 && `What is under ${listOf(lasting)} can be copied.`
  if (!path.startsWith('/') && kept)
    return usageError(`${state}, so it is not known which folder ${path} is in.`, `Give the whole path. ${kept}`)
  const volume = absent && posix.isAbsolute(path) && outsideVolume(path, absent)
  if (volume)
    return notFoundError(
      `${state}, and cp cannot tell which node or folder of the volume ${volume} holds ${path}.`,
      'The files may still be there. Fetch them from that storage itself, or from a running job that mounts it.',
    )
  if (verdict === undefined)
    return notFoundError(
      `${state}, and ${path} is on no volume claim.`,
      kept || hintOf('To wait for it:', situation.command('watch', '--until', 'running')),
    )
  return notFoundError(
    `${path} was on no volume claim, so it went with the pod when ${report.name} ended.`,
    kept || 'Write results to a volume claim. With run, that is --volume CLAIM:/out.',
  )
}

async function copyDown(session: Session, remote: Remote, {local, remote: asked}: Ends): Promise<string> {
  const {download, tally} = await session.step({doing: 'Copying', done: 'Copied'}, async (step) => {
    const tally = new Tally((text) => step.note(text))
    const download = new Download(local, nameOf(asked), tally)
    try {
      await runScript(session, remote, [SEND], {stdout: download.input})
      local = download.finish()
    } finally {
      download.close()
    }
    step.note(tally.summary)
    return {download, tally}
  })
  warnOfLeftOut(session, 'devices or links that lead out of the folder', download.leftOut)
  return `copied ${remote.label} to ${local} (${tally.summary})`
}

function copyUp(session: Session, upload: Upload, remote: Remote): Promise<string> {
  return session.step({doing: 'Copying', done: 'Copied'}, async (step) => {
    const tally = new Tally((text) => step.note(text))
    const stdout = new Writable({write: (_, __, done) => done()})
    await runScript(session, remote, [RECEIVE, ...upload.arguments], {stdin: upload.open(tally), stdout}).catch(
      (error) => {
        throw upload.failure ?? error
      },
    )
    step.note(tally.summary)
    warnOfLeftOut(session, 'devices, pipes or sockets', upload.leftOut)
    return `copied ${upload.local} to ${remote.label} (${tally.summary})`
  })
}

function warnOfLeftOut(session: Session, sorts: string, names: string[]): void {
  if (names.length > 0) session.tell(finding('files-skipped', `Left out, as ${sorts}: ${listOf(names, 8)}.`))
}

async function runScript(
  session: Session,
  {path, label, ...address}: Remote,
  [script = '', ...more]: string[],
  streams: {stdin?: Readable; stdout: Writable},
): Promise<void> {
  let complaint = ''
  const stderr = new Writable({
    write(chunk: Buffer, _, done) {
      complaint = (complaint + chunk).slice(0, 2000)
      done()
    },
  })
  const command = ['sh', '-c', script, SCRIPT_NAME, path, ...more]
  const cluster = await session.cluster()
  const code = await cluster
    .exec(address, {command, ...streams, stderr, needsEndOfInput: true})
    .catch((error: Error) => {
      if (!(error instanceof ClusterError) || error.hint) throw error
      complaint = whyScriptFailed(error)
      return undefined
    })
  if (code === 0) return
  if (code === NO_SUCH_PATH)
    throw notFoundError(
      `There is no ${label}.`,
      'Check the path. Copy a folder for all that is in it; there are no wildcards.',
    )
  throw clusterError(
    `Cannot copy ${streams.stdin ? 'to ' : ''}${label}: ${oneLine(complaint) || `exit ${code}`}.`,
    streams.stdin ? afterUpload(code) : 'Nothing was kept. If the job was writing there, or has just ended, try again.',
  )
}

/** Says what is at the target after the script ended so. It has no exit code if the connection broke. */
function afterUpload(code: number | undefined): string {
  if (code === CLASH) return 'Nothing was changed. Move that away, or choose another target.'
  if (code === PARTLY_PLACED) return 'Only some of the files are in place. Mend that, and copy again.'
  if (code === undefined) return 'The target has either the whole copy or none of it. Try again.'
  if (code > SIGNALLED) return 'The container was stopped, and only some of the files may be in place. Copy again.'
  return 'Nothing was changed. If the job has just ended, try again.'
}
