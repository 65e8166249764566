import {uidOf} from '../../../kubernetes/metadata'
import type {Container, KubeEvent, Pod} from '../../../kubernetes/objects'
import {compareNaturally, listOf} from '../../../text/phrases'
import type {Rank} from '../../ranks'
import type {Diagnosis} from '../../situation'

export type Group<T> = [T, ...T[]]

/** Items that share a key, in the order first met. */
export function groupsOf<T>(items: T[], keyOf: (item: T) => string): Group<T>[] {
  const groups = new Map<string, Group<T>>()
  for (const item of items) {
    const key = keyOf(item)
    if (!groups.get(key)?.push(item)) groups.set(key, [item])
  }
  return [...groups.values()]
}

export function rankNames(items: {rank: Rank}[]): string {
  const names = [...new Set(items.map(({rank}) => rank.name))]
  // Only the first few are shown, so only they need an order.
  return listOf([...names.slice(0, 4).sort(compareNaturally), ...names.slice(4)])
}

export function placeOf({pod}: Rank, container?: string): Pick<Diagnosis, 'pod' | 'container' | 'node'> {
  return {pod: pod.metadata.name, container, node: pod.spec?.nodeName}
}

export function containerNamed({spec}: Pod, name: string | undefined): Container | undefined {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])].find((container) => container.name === name)
}

/** Accounts for the events of these pods that have one of these reasons. */
export function explaining(items: {rank: Rank}[], reasons: RegExp): (event: KubeEvent) => boolean {
  const uids = new Set(items.map(({rank}) => uidOf(rank.pod)))
  return ({involvedObject, reason}) => uids.has(involvedObject.uid ?? '') && reasons.test(reason ?? '')
}

/** Not `Math.min(...times)`, which overflows the stack on a long list. */
export function earliest(times: (number | undefined)[]): number | undefined {
  return times.reduce((least, time) => (time === undefined ? least : Math.min(least ?? time, time)), undefined)
}

export function latest(times: (number | undefined)[]): number | undefined {
  return times.reduce((most, time) => (time === undefined ? most : Math.max(most ?? time, time)), undefined)
}
