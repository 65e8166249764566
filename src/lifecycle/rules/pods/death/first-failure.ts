import {type Group, groupsOf} from '../../../../collections/groups'
import type {LogLine} from '../../../../kubernetes/log-line'
import {uidOf} from '../../../../kubernetes/metadata'
import {containerStartTime, containerStatus} from '../../../../kubernetes/pods'
import {earliest} from '../../../../text/time'
import {type LogReading, readLog} from '../../../logs/reading'
import {pointsElsewhere} from '../../../logs/signatures/signature'
import type {Rank} from '../../../ranks'
import {newestRanks, ranksAtOnce} from '../../../ranks'
import type {Situation} from '../../../situation'
import {logKey} from '../../../snapshot'
import {gonePods} from '../gone-pods'
import {inContext} from './context'
import type {Incident} from './pod-failure'

/** An incident with what its log adds. */
export interface Suspect extends Incident {
  log?: LogReading
  /** `cause`: it failed by itself. `victim`: it blames a peer. `unclear`: nothing says which. */
  suspectedAs: 'cause' | 'unclear' | 'victim'
  /** When its trouble began: finer and often earlier than its exit. */
  troubleAt: number
}

export interface Inquest {
  /** Ranks that failed first, in one way. */
  first: Group<Suspect>
  /** Ranks that failed by themselves in other ways. */
  others: Group<Suspect>[]
  followers: Suspect[]
  /** Where every failed rank blames a peer: the one rank that they name, or that made no complaint. */
  absentee?: Rank
  /** Ranks that had started, and have not failed or succeeded. */
  bystanders: Rank[]
}

/** Read at first. While they show no cause the rest are read too, up to `ALL_LOGS`. */
const MOST_LOGS = 24
const ALL_LOGS = 1024
/** The kubelet sends these as if they were the log, once it has removed the container. */
const NO_LOG = /^(unable to retrieve container logs|failed to (try resolving symlinks|open log file))/
/** A process that is killed can take this long to be seen to have exited. */
const TEARDOWN_MS = 5000
const CRASH_EXITS = new Set([132, 135, 136, 137, 139])

export function inquestOf(situation: Situation, incidents: Incident[]): Inquest | undefined {
  const failed = new Set(incidents.map(({rank}) => rank.name))
  const newest = newestRanks(situation.ranks)
  const bystanders = newest.filter(
    ({name, pod, status}) => !failed.has(name) && containerStartTime(status) && pod.status?.phase !== 'Succeeded',
  )
  const hasPeers = ranksAtOnce(situation.roles) > 1 || failed.size > 1
  const suspects = incidents.map((incident) => suspectOf(situation, incident, hasPeers))
  const accused = accusedBy(suspects, newest)
  askForLogs(situation, suspects, bystanders, accused)

  const isOpenCase = suspects.length > 0 && suspects.every(({suspectedAs}) => suspectedAs === 'victim')
  if (isOpenCase) suspects.push(...unwinding(situation, bystanders, suspects))
  const [lead] = suspects.sort(byPrecedence(suspects))
  if (!lead) return undefined
  if (lead.suspectedAs === 'victim') {
    const named = bystanders.filter((rank) => accused.has(rank))
    const absent = [...bystanders, ...gonePods(situation).map(({rank}) => rank)]
    const [absentee, ...more] = named.length > 0 ? named : absent
    return {
      first: [lead, ...suspects.slice(1)],
      others: [],
      followers: [],
      bystanders,
      absentee: more[0] ? undefined : absentee,
    }
  }
  // With nothing but exit times to go by, only ranks that exited together failed in the same way.
  const isLike = (each: Suspect): boolean =>
    mannerOf(each) === mannerOf(lead) &&
    (each.suspectedAs === 'cause' || Boolean(each.log?.lastLine) || each.at - lead.at <= 1000 || !each.rank.index)
  const rest = suspects.slice(1)
  const unlike = rest.filter((each) => !isLike(each))
  return {
    first: [lead, ...rest.filter(isLike)],
    bystanders,
    others: groupsOf(
      unlike.filter(({suspectedAs}) => suspectedAs === 'cause'),
      mannerOf,
    ),
    followers: unlike.filter(({suspectedAs}) => suspectedAs !== 'cause'),
  }
}

/** The same for ranks that failed alike, whatever numbers their messages hold. */
function mannerOf({disruption, run, log, container, suspectedAs, rank}: Suspect): string {
  if (disruption) return `${disruption.sort} ${disruption.sort === 'node-lost' ? rank.pod.spec?.nodeName : ''}`
  if (run?.reason === 'OOMKilled') return `${container} OOMKilled`
  const words = log?.error?.signature.meaning ?? log?.error?.line ?? log?.lastLine ?? ''
  return `${suspectedAs} ${container} ${run?.exitCode} ${words.replace(/\d+/g, '0')}`
}

function byPrecedence(suspects: Suspect[]): (a: Suspect, b: Suspect) => number {
  const exits = new Map(
    groupsOf(suspects, ({run}) => `${run?.exitCode}`).map((all) => [all[0].run?.exitCode, all.length]),
  )
  const timeOf = ({suspectedAs, troubleAt, run, disruption}: Suspect): number => {
    // A node is given up on long after it stops, and its peers notice sooner.
    if (disruption?.sort === 'node-lost') return troubleAt - 60_000
    if (suspectedAs === 'cause')
      return troubleAt - (run?.exitCode === 137 && run.reason !== 'OOMKilled' ? 1500 : TEARDOWN_MS)
    // Followers tend to exit alike, so the odd one out wins a near tie.
    return exits.get(run?.exitCode) === 1 && run?.exitCode !== 1 && run?.exitCode !== 143 ? troubleAt - 1500 : troubleAt
  }
  return (a, b) => Number(a.suspectedAs === 'victim') - Number(b.suspectedAs === 'victim') || timeOf(a) - timeOf(b)
}

export function suspectOf(situation: Situation, incident: Incident, hasPeers: boolean): Suspect {
  const {run, disruption, at, container} = incident
  if (disruption) return {...incident, suspectedAs: 'cause', troubleAt: at}
  const tail = tailOf(situation, incident)
  const whole = tail && inContext(readLog(tail), incident)
  const isKilled = run?.reason === 'OOMKilled' || CRASH_EXITS.has(run?.exitCode ?? 0)
  // A process that went on working after an error did not die of it.
  const log = whole?.error && isKilled && whole.error.linesAfter > 2 ? withoutError(whole, tail) : whole
  const blame = log?.error?.blame
  const troubleAt = log?.error?.at ?? Math.max(at, log?.lastAt ?? 0)
  const isWaiter = container !== incident.rank.container && /^init-pytorch$|^wait/.test(container)
  const suspectedAs =
    run?.reason === 'OOMKilled' || isStartError(incident)
      ? 'cause'
      : hasPeers && (pointsElsewhere(blame) || isWaiter)
        ? 'victim'
        : isKilled || blame === 'own'
          ? 'cause'
          : 'unclear'
  return {...incident, log, suspectedAs, troubleAt}
}

export function isStartError({run}: Incident): boolean {
  return run?.reason === 'StartError' || run?.reason === 'ContainerCannotRun'
}

function withoutError({error, ...reading}: LogReading, tail: LogLine[] = []): LogReading {
  return {...reading, excerpt: readLog(tail.slice(-Math.min(5, error?.linesAfter ?? 1))).excerpt}
}

/** Reads what is at hand, and asks for nothing. A pod that is gone may have left only an earlier run's log. */
function tailOf({snapshot}: Situation, incident: Incident): LogLine[] | undefined {
  const {rank, container, previous, run} = incident
  const status = containerStatus(rank.pod, container)
  const last = (status?.restartCount ?? 0) - (previous && !status?.state?.waiting ? 1 : 0)
  for (const attempt of incident.likeFailures > 1 ? [last, last - 1] : [last]) {
    const tail = snapshot.logs[logKey({podUid: uidOf(rank.pod), container, attempt})]
    if (tail?.length && !NO_LOG.test(tail[0]?.text ?? '')) return tail
  }
  if (!run?.message || isStartError(incident) || run.reason === 'ContainerStatusUnknown') return undefined
  return run.message.split('\n').map((text) => ({time: '', text}))
}

/** Gloo and NCCL give the address of the peer that they lost. */
function accusedBy(suspects: Suspect[], ranks: Rank[]): Set<Rank> {
  const addresses = new Set(
    suspects.flatMap(
      ({suspectedAs, log}) => (suspectedAs === 'victim' && log?.error?.line.match(/\d+(\.\d+){3}/g)) || [],
    ),
  )
  return new Set(ranks.filter(({pod}) => addresses.has(pod.status?.podIP ?? '')))
}

/** Most promising first: ranks that others name, sure causes, then the first and the last to exit in turn. */
function askForLogs({logOf, phase}: Situation, suspects: Suspect[], bystanders: Rank[], accused: Set<Rank>): void {
  const byExit = suspects
    .filter((each) => each.run && !each.rank.deleted && !isStartError(each))
    .sort((a, b) => a.at - b.at)
  const ends = byExit.slice(0, MOST_LOGS).flatMap((each, place) => [each, byExit.at(-1 - place) ?? each])
  const asked = new Set([
    ...byExit.filter(({rank}) => accused.has(rank)).slice(0, MOST_LOGS / 3),
    ...byExit.filter(({suspectedAs}) => suspectedAs === 'cause').slice(0, MOST_LOGS / 3),
    ...ends,
  ])
  const isSolved = suspects.length === 0 || suspects.some(({suspectedAs}) => suspectedAs === 'cause')
  const peers = isSolved
    ? []
    : [...new Set([...bystanders.filter((rank) => accused.has(rank)), ...bystanders])].slice(0, 6)
  for (const {rank, container, previous} of [...asked].slice(0, MOST_LOGS - peers.length))
    logOf(rank, container, previous)
  for (const rank of peers) logOf(rank)
  if (isSolved) return
  for (const {rank, container, previous} of byExit.slice(0, ALL_LOGS)) logOf(rank, container, previous)
  // The logs of ranks that still run would have to be read again and again.
  if (phase === 'Failed') for (const rank of bystanders.slice(0, Math.max(0, ALL_LOGS - byExit.length))) logOf(rank)
}

/** Ranks that logged an error of their own before their peers lost them, and were still on their way out. */
function unwinding(situation: Situation, bystanders: Rank[], victims: Suspect[]): Suspect[] {
  const lostAt = earliest(victims.map(({troubleAt}) => troubleAt)) ?? 0
  return bystanders.flatMap((rank): Suspect[] => {
    const events = situation.eventsAbout(rank.pod)
    const incident = {
      rank,
      events,
      container: rank.container,
      previous: false,
      at: lostAt,
      failures: 1,
      likeFailures: 1,
    }
    const suspect = suspectOf(situation, incident, true)
    const isCause = suspect.suspectedAs === 'cause' && (suspect.log?.error?.linesAfter ?? 0) <= 5
    return isCause && suspect.troubleAt <= lostAt + TEARDOWN_MS ? [{...suspect, at: suspect.troubleAt}] : []
  })
}
