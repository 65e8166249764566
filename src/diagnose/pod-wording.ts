import {compareNaturally, listOf} from '../base/phrases'
import {uidOf} from '../kube/api/metadata'
import type {KubeEvent} from '../kube/api/objects'
import type {Rank} from './ranks'
import type {Diagnosis} from './situation'

export function rankNames(items: (Rank | {rank: Rank})[]): string {
  const names = [...new Set(items.map((each) => ('rank' in each ? each.rank : each).name))]
  // Only the first few are shown, so only they need an order.
  return listOf([...names.slice(0, 4).sort(compareNaturally), ...names.slice(4)])
}

export function placeOf({pod}: Rank, container?: string): Pick<Diagnosis, 'pod' | 'container' | 'node'> {
  return {pod: pod.metadata.name, container, node: pod.spec?.nodeName}
}

/** Accounts for the events of these pods that have one of these reasons. */
export function explaining(items: {rank: Rank}[], reasons: RegExp): (event: KubeEvent) => boolean {
  const uids = new Set(items.map(({rank}) => uidOf(rank.pod)))
  return ({involvedObject, reason}) => uids.has(involvedObject.uid ?? '') && reasons.test(reason ?? '')
}
