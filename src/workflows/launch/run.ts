import {hasStatus} from '../../cluster/errors'
import {clusterError, usageError} from '../../contract/command-error'
import {finding} from '../../contract/findings'
import {trimNode} from '../../kubernetes/nodes'
import type {Node} from '../../kubernetes/objects'
import {NODE, SECRET} from '../../kubernetes/resources'
import {keysOf} from '../../preflight/live/inventory'
import {draftOf} from '../../submission/draft'
import {unstamped} from '../../submission/identity'
import {overridden} from '../../submission/overridden'
import {type Placement, placementByLabel, placementFor} from '../../submission/run/gpu-type'
import {type RunRequest, runKindOf, runManifests} from '../../submission/run/run-manifests'
import {validate} from '../check/validate'
import type {Session} from '../session/session'
import {type SubmitOptions, submit} from './submit'

export interface RunOptions extends SubmitOptions {
  /** A dry run that asks no server. */
  offline: boolean
}

/** The whole of `run`: it writes a manifest, and submits it. */
export async function run(session: Session, request: RunRequest, options: RunOptions): Promise<number> {
  const {settings} = request
  const {queue, env, label, set, 'avoid-node': avoidNode, namespace, 'gpu-type': type, secret = []} = settings
  const lookedUp = {
    placement: type === undefined ? undefined : await placementOf(session, type),
    secretKeys: runKindOf(settings).namesSecretKeys && (await keysOfSecrets(session, namespace, secret)),
  }
  const applied = {queue, env, label, set, avoidNode}
  const draft = overridden(draftOf(runManifests(request, lookedUp), {namespace}), applied)
  const exitCode = await (options.offline ? validate : submit)(session, draft, {...options, applied})
  if (!options.dryRun) return exitCode
  const written = draft.jobs.flatMap(({owned, object}) => [...owned, object])
  session.ledger.objects.splice(0, Number.POSITIVE_INFINITY, ...written.map(unstamped))
  const message = 'The manifest does not hold the files. To run it, give submit the same --files.'
  if (options.files) session.ledger.add(finding('usage', message, {severity: 'info'}))
  return exitCode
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
