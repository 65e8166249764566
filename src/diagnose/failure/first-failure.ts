import {type Group, groupsOf} from '../../base/groups'
import {earliest} from '../../base/time'
import {isMissingLog, type LogLine} from '../../kube/api/log-line'
import {uidOf} from '../../kube/api/metadata'
import {containerStartTime, containerStatus, isStopSignal} from '../../kube/api/pods'
import {logAtHand, logKey, logRequest} from '../../snapshot/snapshot'
import {gonePods} from '../gone-pods'
import {type LogReading, readLog} from '../logs/reading'
import {endsInSetup} from '../logs/setup'
import {pointsElsewhere} from '../logs/signatures/signature'
import {newestRanks, type Rank, ranksAtOnce} from '../ranks'
import type {Situation} from '../situation'
import {inContext} from './in-context'
import {type Incident, incidentAt} from './pod-failure'

/** An incident with what its log adds. */
export interface RankFailure extends Incident {
  log?: LogReading
  /** Its log was read, and is empty. */
  isSilent?: boolean
  /** Its log ends in the output of its set-up. */
  isInSetup?: boolean
  /** `cause`: it failed by itself. `victim`: it blames a peer. `unclear`: nothing says which. */
  seenAs: 'cause' | 'unclear' | 'victim'
  /** When its trouble began: finer and often earlier than its exit. */
  troubleAt: number
}

export interface FailureOrder {
  /** Ranks that failed first, in one way. */
  first: Group<RankFailure>
  /** Ranks that failed by themselves in other ways. */
  others: Group<RankFailure>[]
  followers: RankFailure[]
  /** The one rank that the others name or that logged no error. It is set only where every failed rank blames a peer. */
  silentRank?: Rank
  /** Ranks that had started, and have not failed or succeeded. */
  survivors: Rank[]
}

export const MOST_OTHER_CAUSES = 3
/** This many logs are read at first. If they show no cause the rest are read too, up to `ALL_LOGS`. */
const MOST_LOGS = 24
const ALL_LOGS = 1024
/** A process that is killed can take this long to be seen to have exited. */
const TEARDOWN_MS = 5000
const CRASH_EXITS = new Set([132, 135, 136, 137, 139])
/** A rank that has lost a peer exits with an exception, or is told to stop. */
const USUAL_FOLLOWER_EXITS = new Set<number | undefined>([1, 143])
const NEAR_TIE_MS = 1500

export function orderFailures(situation: Situation, incidents: Incident[]): FailureOrder | undefined {
  const failed = new Set(incidents.map(({rank}) => rank.name))
  const newest = newestRanks(situation.ranks)
  const survivors = newest.filter(
    ({name, pod, status}) => !failed.has(name) && containerStartTime(status) && pod.status?.phase !== 'Succeeded',
  )
  const hasPeers = ranksAtOnce(situation.roles) > 1 || failed.size > 1
  const failedRanks = incidents.map((incident) => rankFailureOf(situation, incident, hasPeers))
  const namedPeers = peersNamedBy(failedRanks, newest)
  askForLogs(situation, failedRanks, survivors, namedPeers)

  const allAreVictims = failedRanks.length > 0 && failedRanks.every(({seenAs}) => seenAs === 'victim')
  if (allAreVictims) failedRanks.push(...unwinding(situation, survivors, failedRanks))
  const [lead] = failedRanks.sort(byPrecedence(failedRanks))
  if (!lead) return undefined
  if (lead.seenAs === 'victim') {
    const named = survivors.filter((rank) => namedPeers.has(rank))
    const absent = [...survivors, ...gonePods(situation).map(({rank}) => rank)]
    const [silentRank, ...more] = named.length > 0 ? named : absent
    return {
      first: [lead, ...failedRanks.slice(1)],
      others: [],
      followers: [],
      survivors,
      silentRank: more[0] ? undefined : silentRank,
    }
  }
  // With nothing but exit times to go by, only ranks that exited together failed in the same way.
  const isLike = (each: RankFailure): boolean =>
    mannerOf(each) === mannerOf(lead) &&
    (each.seenAs === 'cause' || Boolean(each.log?.lastLine) || each.at - lead.at <= 1000 || !each.rank.index)
  const rest = failedRanks.slice(1)
  const unlike = rest.filter((each) => !isLike(each))
  return {
    first: [lead, ...rest.filter(isLike)],
    survivors,
    others: groupsOf(
      unlike.filter(({seenAs}) => seenAs === 'cause'),
      mannerOf,
    ),
    followers: unlike.filter(({seenAs}) => seenAs !== 'cause'),
  }
}

/** Gives ranks that failed alike one key, whatever numbers their messages hold. */
function mannerOf({disruption, exit, log, container, seenAs, rank}: RankFailure): string {
  if (disruption) return `${disruption.sort} ${disruption.sort === 'node-lost' ? rank.pod.spec?.nodeName : ''}`
  if (exit?.reason === 'OOMKilled') return `${container} OOMKilled`
  return `${seenAs} ${container} ${exit?.exitCode} ${mannerOfLog(log)}`
}

export function mannerOfLog(log: LogReading | undefined): string {
  return (log?.error?.signature.meaning ?? log?.error?.line ?? log?.lastLine ?? '').replace(/\d+/g, '0')
}

/** What decides which rank failed first. A plain log file has no exit and no disruption. */
export type Precedence = Pick<RankFailure, 'seenAs' | 'troubleAt' | 'exit' | 'disruption'>

export function byPrecedence(failedRanks: Precedence[]): (a: Precedence, b: Precedence) => number {
  const exits = new Map(
    groupsOf(failedRanks, ({exit}) => `${exit?.exitCode}`).map((all) => [all[0].exit?.exitCode, all.length]),
  )
  const timeOf = ({seenAs, troubleAt, exit, disruption}: Precedence): number => {
    // A node is given up on long after it stops, and its peers notice sooner.
    if (disruption?.sort === 'node-lost') return troubleAt - 60_000
    if (seenAs === 'cause')
      return troubleAt - (exit?.exitCode === 137 && exit.reason !== 'OOMKilled' ? NEAR_TIE_MS : TEARDOWN_MS)
    // Followers tend to exit alike, so the odd one out wins a near tie.
    const isOdd = exits.get(exit?.exitCode) === 1 && !USUAL_FOLLOWER_EXITS.has(exit?.exitCode)
    return isOdd ? troubleAt - NEAR_TIE_MS : troubleAt
  }
  return (a, b) => Number(a.seenAs === 'victim') - Number(b.seenAs === 'victim') || timeOf(a) - timeOf(b)
}

export function rankFailureOf(situation: Situation, incident: Incident, hasPeers: boolean): RankFailure {
  const {exit, disruption, at, container} = incident
  if (disruption) return {...incident, seenAs: 'cause', troubleAt: at}
  const tail = tailOf(situation, incident)
  const whole = tail && inContext(readLog(tail), incident)
  const isKilled = exit?.reason === 'OOMKilled' || CRASH_EXITS.has(exit?.exitCode ?? 0)
  // A process that went on working after an error did not die of it.
  const log = whole?.error && isKilled && whole.error.linesAfter > 2 ? withoutError(whole, tail) : whole
  const blame = log?.error?.blame
  const troubleAt = log?.error?.at ?? Math.max(at, log?.lastAt ?? 0)
  const request = logRequest(incident.rank, container, incident.previous)
  const isSilent = !tail && logAtHand(situation.snapshot, request)?.length === 0
  const isWaiter = container !== incident.rank.container && /^init-pytorch$|^wait/.test(container)
  const isInSetup = endsInSetup(tail)
  const as = (seenAs: RankFailure['seenAs']): RankFailure => ({
    ...incident,
    log,
    isSilent,
    isInSetup,
    seenAs,
    troubleAt,
  })
  if (exit?.reason === 'OOMKilled' || isStartError(incident) || failedOfSetup({exit, isInSetup})) return as('cause')
  if (hasPeers && (pointsElsewhere(blame) || isWaiter)) return as('victim')
  return as(isKilled || blame === 'own' ? 'cause' : 'unclear')
}

/** A signal that ends a set-up is not its fault. */
export function failedOfSetup({exit, isInSetup}: Pick<RankFailure, 'exit' | 'isInSetup'>): boolean {
  return Boolean(isInSetup) && !isStopSignal(exit?.exitCode)
}

export function isStartError({exit}: Incident): boolean {
  return exit?.reason === 'StartError' || exit?.reason === 'ContainerCannotRun'
}

function withoutError({error, ...reading}: LogReading, tail: LogLine[] = []): LogReading {
  return {...reading, excerpt: readLog(tail.slice(-Math.min(5, error?.linesAfter ?? 1))).excerpt}
}

/** Gives the log that is at hand, and asks for none. A pod that is gone may have left only an earlier instance's log. */
function tailOf({snapshot}: Situation, incident: Incident): LogLine[] | undefined {
  const {rank, container, previous, exit} = incident
  const status = containerStatus(rank.pod, container)
  const last = (status?.restartCount ?? 0) - (previous && !status?.state?.waiting ? 1 : 0)
  for (const instance of incident.likeFailures > 1 ? [last, last - 1] : [last]) {
    const tail = snapshot.logs[logKey({podUid: uidOf(rank.pod), container, instance})]
    if (tail?.length && !isMissingLog(tail)) return tail
  }
  if (!exit?.message || isStartError(incident) || exit.reason === 'ContainerStatusUnknown') return undefined
  return exit.message.split('\n').map((text) => ({time: '', text}))
}

/** Gloo and NCCL give the address of the peer that they lost. */
function peersNamedBy(failedRanks: RankFailure[], ranks: Rank[]): Set<Rank> {
  const addresses = new Set(
    failedRanks.flatMap(({seenAs, log}) => (seenAs === 'victim' && log?.error?.line.match(/\d+(\.\d+){3}/g)) || []),
  )
  return new Set(ranks.filter(({pod}) => addresses.has(pod.status?.podIP ?? '')))
}

/** Asks for the likeliest logs first: ranks that others name, sure causes, then the first and last to exit in turn. */
function askForLogs(
  {logOf, phase}: Situation,
  failedRanks: RankFailure[],
  survivors: Rank[],
  namedPeers: Set<Rank>,
): void {
  const byExit = failedRanks
    .filter((each) => each.exit && !each.rank.deleted && !isStartError(each))
    .sort((a, b) => a.at - b.at)
  const ends = byExit.slice(0, MOST_LOGS).flatMap((each, place) => [each, byExit.at(-1 - place) ?? each])
  const asked = new Set([
    ...byExit.filter(({rank}) => namedPeers.has(rank)).slice(0, MOST_LOGS / 3),
    ...byExit.filter(({seenAs}) => seenAs === 'cause').slice(0, MOST_LOGS / 3),
    ...ends,
  ])
  const hasCause = failedRanks.length === 0 || failedRanks.some(({seenAs}) => seenAs === 'cause')
  const peers = hasCause
    ? []
    : [...new Set([...survivors.filter((rank) => namedPeers.has(rank)), ...survivors])].slice(0, 6)
  for (const {rank, container, previous} of [...asked].slice(0, MOST_LOGS - peers.length))
    logOf(rank, container, previous)
  for (const rank of peers) logOf(rank)
  if (hasCause) return
  for (const {rank, container, previous} of byExit.slice(0, ALL_LOGS)) logOf(rank, container, previous)
  // The logs of ranks that still run would have to be read again and again.
  if (phase === 'Failed') for (const rank of survivors.slice(0, Math.max(0, ALL_LOGS - byExit.length))) logOf(rank)
}

/** Ranks that logged an error of their own before their peers lost them, and were still on their way out. */
function unwinding(situation: Situation, survivors: Rank[], victims: RankFailure[]): RankFailure[] {
  const lostAt = earliest(victims.map(({troubleAt}) => troubleAt)) ?? 0
  return survivors.flatMap((rank): RankFailure[] => {
    const incident = incidentAt(lostAt, {rank, events: situation.eventsAbout(rank.pod)})
    const failed = rankFailureOf(situation, incident, true)
    const isCause = failed.seenAs === 'cause' && (failed.log?.error?.linesAfter ?? 0) <= 5
    return isCause && failed.troubleAt <= lostAt + TEARDOWN_MS ? [{...failed, at: failed.troubleAt}] : []
  })
}
