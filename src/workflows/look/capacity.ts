import {capacityReports, holderReport, nodeReports, unknownCapacity} from '../../capacity/accelerators'
import {holdersOf, nodeUseOf} from '../../capacity/use'
import {hasStatus} from '../../cluster/errors'
import {groupsOf} from '../../collections/groups'
import type {CapacityResult, QueueReport} from '../../contract/capacity'
import {finding} from '../../contract/findings'
import {acceleratorType} from '../../kubernetes/accelerators'
import {byScarcity} from '../../kubernetes/amounts'
import {trimNode} from '../../kubernetes/nodes'
import type {Node} from '../../kubernetes/objects'
import {NODE, RESOURCE_QUOTA} from '../../kubernetes/resources'
import {readClusterUse} from '../../observe/cluster-use'
import {Inventory} from '../../preflight/live/inventory'
import {queueReports} from '../../preflight/live/queues'
import {quotaReports, type ResourceQuota} from '../../preflight/live/resource-quota'
import {suppliesOf} from '../../preflight/offline/offline'
import {listOf} from '../../text/phrases'
import type {Session} from '../session/session'

export async function capacity(session: Session): Promise<CapacityResult> {
  const cluster = await session.cluster()
  const namespace = session.namespace ?? cluster.namespace
  const inventory = new Inventory(cluster, suppliesOf({jobs: [], companions: [], notes: []}))
  const [listing, whole, queues, quotas] = await Promise.all([
    cluster.list<Node>(NODE, {keep: trimNode}).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error
    }),
    readClusterUse(cluster),
    queueReports(inventory, namespace),
    inventory.list<ResourceQuota>(RESOURCE_QUOTA, namespace),
  ])
  const seen = whole ?? (await readClusterUse(cluster, namespace))
  const holders = seen
    ? holdersOf(
        seen.occupants.filter(({node}) => node),
        seen.parents,
      )
    : []
  const rows = scarcestRows([...queues, ...quotaReports(quotas ?? [])])
  const nodes = nodeReports(listing?.items ?? [], whole && nodeUseOf(whole.occupants))
  const named = [
    ...holders.flatMap(({amounts}) => Object.keys(amounts)),
    ...rows.flatMap(({resource}) => resource ?? []),
  ]

  const unread = [...(listing ? [] : ['nodes']), ...(whole ? [] : ['the pods of every namespace']), ...inventory.unread]
  const unknown =
    !listing || !whole ? ', so what is free is unknown' : ", so some queues' figures are unknown or missing"
  const scope = whole ? '' : ` Only the holders in namespace ${namespace} are shown.`
  if (unread.length > 0)
    session.ledger.add(finding('access-limited', `You may not list ${listOf(unread, 10)}${unknown}.${scope}`))
  for (const note of inventory.notes.filter(({code}) => code !== 'access-limited')) session.ledger.add(note)
  return {
    capacity: listing ? capacityReports(nodes) : [...new Set(named)].filter(acceleratorType).map(unknownCapacity),
    holders: holders.map(holderReport),
    queues: rows,
    nodes,
  }
}

/** A queue's accelerators, or else the one resource that people would think of first. */
function scarcestRows(rows: QueueReport[]): QueueReport[] {
  return groupsOf(rows, ({system, name}) => `${system} ${name}`).flatMap((group) => {
    const [first] = group.flatMap(({resource}) => resource ?? []).sort(byScarcity)
    return group.filter(({resource}) => resource === (first ?? null) || acceleratorType(resource ?? ''))
  })
}
