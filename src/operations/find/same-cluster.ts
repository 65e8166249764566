import {quoted} from '../../base/phrases'
import {shellLine} from '../../base/shell'
import {usageError} from '../../contract/command-error'
import {hintOf, joinHints} from '../../contract/hints'
import type {RunReport} from '../../contract/history'
import type {RunSummary} from '../../history/record'
import {EVENT} from '../../kube/api/resources'
import type {Cluster} from '../../kube/client/cluster'
import {unlessForbidden} from '../../kube/client/errors'
import type {Session} from '../session/session'

type Here = Pick<Cluster, 'server' | 'context' | 'identity'>

/** It sends nothing. A record of version 1 has no ID, so behind a shared URL its context has to tell. */
export function ranIn({server, context, identity}: Here, run: RunReport): boolean {
  if (run.clusterId !== null) return run.clusterId === identity.id
  return run.server === server && (!identity.isUrlShared || run.context === context)
}

/** No two clusters give out the same UID, so an event about one proves that the job was here. */
export async function remembersJob(cluster: Cluster, namespace: string | undefined, uid: string): Promise<boolean> {
  const events = await cluster
    .list(EVENT, {namespace, fieldSelector: `involvedObject.uid=${uid}`})
    .catch(unlessForbidden)
  return Boolean(events?.items.length)
}

/** A run starts again where it ran, or in the cluster that `--context` names. */
export async function refuseOtherCluster(session: Session, {run, namespace, uid}: RunSummary): Promise<void> {
  if (session.isContextChosen) return
  const cluster = await session.cluster()
  const {isCertain, isUrlShared} = cluster.identity
  const seemsHere = ranIn(cluster, run)
  // A gateway may serve many clusters under one URL and authority, each with a context of its own.
  const isSure = run.context === cluster.context && (run.clusterId === null ? !isUrlShared : isCertain)
  if ((seemsHere && isSure) || (await remembersJob(cluster, namespace, uid))) return
  const place = ({server, context}: Here | RunReport): string => `${server} (context ${quoted(context)})`
  const again = (context: string): string => shellLine('trainctl', 'recreate', '--run', run.id, '--context', context)
  const here = hintOf('To start it in the current cluster:', again(cluster.context))
  throw usageError(
    `Run ${run.id} ran on ${place(run)}. The current cluster, ${place(cluster)}, ${seemsHere ? 'may be' : 'is'} another, so nothing was started.`,
    run.context === cluster.context ? here : joinHints(hintOf('To start it where it ran:', again(run.context)), here),
  )
}
