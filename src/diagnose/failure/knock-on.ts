import {uidOf} from '../../kube/api/metadata'
import {isInFixedGroup} from '../peers'
import type {Situation} from '../situation'
import {LONGEST_FUSE_MS} from './deletions'
import {type RankFailure, rankFailureOf} from './first-failure'
import {startOf} from './incidents'
import {type Incident, lastToHappen} from './pod-failure'

/** A rank whose log blames nobody is taken to have died of a peer only this soon after it. */
const PROMPT_MS = 60_000
/** The longest back-off of a Job is six minutes, and the next pod must still start. */
const NEXT_TRY_MS = 8 * 60_000
/** Stamps are whole seconds, and the event of a disruption can trail it. */
const DOUBT_MS = 2000
/** Of a long run of failures, only this many are traced back, and the logs of this many are asked for. */
const [MOST_TRACED, MOST_LOGS] = [512, 12]

/** The disruption that a failure goes back to, if any. */
export type Origins = (failure: Incident) => Incident | undefined

interface Link {
  failed: RankFailure
  origin: Incident
}

/**
 * Traces failures back to disruptions. A disruption takes its peers along, and their new pods, which start out of step,
 * take each other along in turn. An error of a rank's own counts only if it came straight after the disruption, since
 * no table has every framework's words for a lost peer.
 */
export function knockOnOf(situation: Situation, disruptions: Incident[], failures: Incident[]): Origins {
  const [first] = disruptions
  const origins = new Map<string, Incident>()
  const later = failures
    .filter(({disruption, at}) => first && !disruption && at >= first.at - DOUBT_MS)
    .sort((a, b) => a.at - b.at)
    .slice(0, MOST_TRACED)
  for (const {rank, container, previous} of [...later.slice(0, MOST_LOGS / 2), ...later.slice(-MOST_LOGS / 2)])
    situation.logOf(rank, container, previous)

  const chain = disruptions.map((origin): Link => ({failed: rankFailureOf(situation, origin, true), origin}))
  for (const incident of later) {
    const failed = rankFailureOf(situation, incident, true)
    const links = chain.filter((link) => follows(situation, failed, link.failed))
    const origin = lastToHappen(links.map((link) => link.origin))
    if (!origin) continue
    chain.push({failed, origin})
    origins.set(uidOf(incident.rank.pod), origin)
  }
  return (failure) => (failure.disruption ? undefined : origins.get(uidOf(failure.rank.pod)))
}

function follows({roles}: Situation, failed: RankFailure, earlier: RankFailure): boolean {
  const {rank, exit, seenAs, log, at} = failed
  // A node is given up on long after it stops, and its peers notice sooner.
  const doubt = earlier.disruption?.sort === 'node-lost' ? NEXT_TRY_MS : DOUBT_MS
  if (at < earlier.at - doubt) return false
  const startedAt = startOf(failed)
  const wasPeer = startedAt <= earlier.at && rank.name !== earlier.rank.name
  if (seenAs === 'cause') {
    const delay = failed.troubleAt - earlier.at
    const isRaised = log?.error !== undefined && !log.error.signature.meaning && exit?.reason !== 'OOMKilled'
    return wasPeer && isRaised && Boolean(earlier.disruption) && delay >= 0 && delay <= PROMPT_MS
  }
  if (wasPeer) {
    const fuse = seenAs === 'victim' || (!log && isInFixedGroup(rank, roles)) ? LONGEST_FUSE_MS : PROMPT_MS
    return at - earlier.at <= fuse
  }
  if (startedAt - earlier.at > NEXT_TRY_MS) return false
  if (seenAs === 'victim' && log?.error?.blame === 'peer-absent') return true
  const isAlike = exit?.exitCode === earlier.exit?.exitCode && log?.lastLine === earlier.log?.lastLine
  return at - startedAt <= PROMPT_MS && (seenAs === 'victim' || (isAlike && !earlier.disruption))
}
