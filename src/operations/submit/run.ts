import {CommandError, clusterError, usageError} from '../../contract/command-error'
import {EXIT} from '../../contract/exit-codes'
import {type Finding, finding, isError} from '../../contract/findings'
import {type Draft, draftOf, type JobDraft} from '../../draft/draft'
import {DEFAULT_FILES_PATH} from '../../draft/files/shipped-files'
import {generatedName, unstamped} from '../../draft/identity'
import {overridden} from '../../draft/overridden'
import type {Overrides} from '../../draft/overrides'
import {type Placement, placementByLabel, placementFor} from '../../draft/run/gpu-type'
import {joiningFindings} from '../../draft/run/joining'
import {type RunRequest, runKindOf, runManifests, runPod, type Together} from '../../draft/run/run-manifests'
import {sizeOf} from '../../draft/run/settings'
import {shippedTextOf} from '../../draft/run/shipped-text'
import {trimNode} from '../../kube/api/nodes'
import type {Node} from '../../kube/api/objects'
import {NODE, SECRET} from '../../kube/api/resources'
import {hasStatus} from '../../kube/client/errors'
import {Inventory, keysOf} from '../../validate/live/inventory'
import {Supplies} from '../../validate/offline/supplies'
import type {JobsResult} from '../session/results'
import type {Session} from '../session/session'
import {validate} from '../validate/validate'
import {lookUpTogether} from './run-together'
import {type SubmitOptions, submit} from './submit'

export interface RunOptions extends SubmitOptions {
  /** A dry run that asks no server. */
  offline: boolean
  checksLauncher: boolean
}

export interface RunJobRequest extends RunOptions {
  request: RunRequest
}

/** The job that a command and its settings describe. `applied` are the overrides that it has. */
export async function runDraft(
  session: Session,
  request: RunRequest,
  options: Pick<RunOptions, 'checksLauncher' | 'files'> & {offline?: boolean},
): Promise<{draft: Draft; applied: Overrides}> {
  const {kinds} = session
  const {settings} = request
  const {queue, env, label, set, time, 'avoid-node': avoidNode, namespace, 'gpu-type': type, secret = []} = settings
  const notes = options.checksLauncher ? launcherNotes(request, options) : []
  const lookedUp = {
    placement: type === undefined ? undefined : await placementOf(session, type),
    secretKeys: runKindOf(kinds, settings).namesSecretKeys && (await keysOfSecrets(session, namespace, secret)),
  }
  const applied = {queue, env, label, set, time, avoidNode}
  const written = (asked: RunRequest, together: Together, told: Finding[] = []): Draft =>
    overridden(
      {...draftOf(kinds, runManifests(kinds, asked, {...lookedUp, ...together}), {namespace}), notes: told},
      applied,
    )
  if (options.offline || sizeOf(settings).nodes === 1) return {draft: written(request, {}, notes), applied}
  // A trial has a name of its own, since the job's may be taken.
  const trial = {...request, name: generatedName('trial-')}
  const jobWith = (together: Together): JobDraft => written(trial, together).jobs[0] as JobDraft
  const cluster = await session.cluster()
  // The jobs of a sweep ask the cluster the same questions.
  const inventory = session.once('inventory of run', () => new Inventory(kinds, cluster, new Supplies([])))
  const together = await inventory.once(JSON.stringify({...settings, env: [], label: [], setup: ''}), () =>
    lookUpTogether(inventory, {kinds, settings, pod: runPod(request, lookedUp), jobWith}),
  )
  return {draft: written(request, together, [...notes, ...together.notes]), applied}
}

/** The whole of `run`: it writes a manifest, and submits it. */
export async function run(session: Session, {request, ...options}: RunJobRequest): Promise<JobsResult> {
  return submitWritten(session, await runDraft(session, request, options), options)
}

/** Submits what `run` has written, or for a dry run gives it as a person would keep it. */
export async function submitWritten(
  session: Session,
  {draft, applied}: {draft: Draft; applied: Overrides},
  options: RunOptions,
): Promise<JobsResult> {
  const result = await (options.offline ? validate : submit)(session, {draft, ...options, applied})
  if (!options.dryRun || result.exitCode !== EXIT.done) return result
  const written = draft.jobs.flatMap(({owned, object}) => [...owned, object])
  const message = 'The manifest does not hold the files. To run it, give submit the same --files.'
  if (options.files) session.tell(finding('files-missing', message, {severity: 'info'}))
  return {...result, objects: written.map(unstamped)}
}

/** Refuses a command whose pods would not train as one group. */
function launcherNotes(request: RunRequest, {files}: Pick<RunOptions, 'files'>): Finding[] {
  const read = files ? shippedTextOf(files.folder, files.mountPath ?? DEFAULT_FILES_PATH) : () => undefined
  const findings = joiningFindings(request, read)
  if (findings.some(isError)) throw new CommandError(EXIT.invalid, findings)
  return findings
}

async function placementOf(session: Session, type: string): Promise<Placement> {
  const given = placementByLabel(type)
  if (given) return given
  const cluster = await session.cluster()
  const {items} = await cluster.list<Node>(NODE, {keep: trimNode}).catch((error: unknown) => {
    if (!hasStatus(error, 403)) throw error
    throw clusterError(
      `--gpu-type ${type} is looked up in the nodes' labels, and you may not list nodes.`,
      'Name the label, as in --gpu-type nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3.',
    )
  })
  return placementFor(type, items)
}

async function keysOfSecrets(
  session: Session,
  namespace: string | undefined,
  names: string[],
): Promise<Map<string, string[]>> {
  const keys = new Map<string, string[]>()
  for (const name of names) {
    const cluster = await session.cluster()
    const secret = await cluster.get(SECRET, namespace ?? cluster.namespace, name)
    if (!secret)
      throw usageError(
        `Secret ${name} does not exist, and this kind of job must name its keys.`,
        'Correct the name, or create it first.',
      )
    keys.set(name, keysOf(secret))
  }
  return keys
}
