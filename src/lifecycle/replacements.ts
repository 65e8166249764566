import {createdAt} from '../kubernetes/metadata'
import {containerStartTime} from '../kubernetes/pods'
import {earliest} from '../text/time'
import {newestRanks, type Rank} from './ranks'
import type {Situation} from './situation'

/** A controller has made all of a job's pods by then, unless something refuses them. */
const MAKING_MS = 120_000

/** A rank whose pod took the place of another while its peers ran on. */
export interface Replacement {
  rank: Rank
  /** When the peers' present runs began. */
  peersStartedAt: number
}

/** Known from the earlier pod, from a second event of making one, or from being far younger than peers that run. */
export function replacementsOf({ranks, roles, snapshot, history}: Situation): Replacement[] {
  const together = new Set(
    roles.filter(({wanted, atOnce, after}) => wanted === atOnce && !after?.length).map(({name}) => name),
  )
  const present = newestRanks(ranks).filter(({role, deleted, helper}) => together.has(role) && !deleted && !helper)
  const peersStartedAt = earliest(present.map(({status}) => containerStartTime(status)))
  if (peersStartedAt === undefined) return []
  const late = present.filter(({pod, index}) => index !== undefined && createdAt(pod) > peersStartedAt)
  if (late.length === 0) return []
  const replaced = new Set(ranks.filter((rank) => createdAt(rank.pod) <= peersStartedAt).map(({name}) => name))
  const wasRefused = snapshot.events.some(({reason}) => /^FailedCreate/.test(reason ?? ''))
  return late
    .filter(
      ({name, pod}) =>
        replaced.has(name) ||
        (history.get(pod.metadata.name)?.timesMade ?? 0) > 1 ||
        (!wasRefused && createdAt(pod) - peersStartedAt > MAKING_MS),
    )
    .map((rank) => ({rank, peersStartedAt}))
}
