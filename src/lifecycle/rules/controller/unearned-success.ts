import {hintOf} from '../../../contract/hints'
import {isTerminating} from '../../../kubernetes/metadata'
import {containerStartTime, gracePeriodMs, hasEnded, isStopSignal} from '../../../kubernetes/pods'
import {count, listOf, withReason} from '../../../text/phrases'
import {parseTime} from '../../../text/time'
import type {Rank} from '../../ranks'
import {newestRanks} from '../../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../../situation'
import {podsInEvents, stoppedAt} from '../pods/gone-pods'

/** `unfinished` may yet turn out well: ranks seldom end in the same second as the one that decides. */
type Fate = 'failed' | 'cut off' | 'unfinished'

const FATES: Fate[] = ['failed', 'cut off', 'unfinished']

/** Some controllers call a job a success on the word of one pod. This hears the others. */
export function unearnedSuccess(situation: Situation): Diagnosis[] {
  const {phase, status, command} = situation
  if (phase !== 'Succeeded') return []
  if (status.doubt)
    return [diagnosis('status-contradicts-pods', {hint: hintOf('To run it:', command('recreate')), ...status.doubt})]
  if (ranNothing(situation))
    return [
      diagnosis('status-contradicts-pods', {
        headline: 'it asked for no training pod, so nothing ran',
        message: 'The controller calls the job Succeeded, but it asked for no training pod, so nothing ran.',
        hint: 'Set its completions or replicas to 1 or more.',
      }),
    ]

  const fates = fatesOf(situation)
  const fate = FATES.find((each) => fates.some(([, its]) => its === each))
  const ranks = fates.filter(([, its]) => its === fate).map(([rank]) => rank)
  const [first] = ranks
  if (!fate || !first) return countedFailures(situation)
  const headline = `${listOf(ranks.map(({name}) => name))} ${wordsFor(fate, first, ranks.length)}`
  return [
    diagnosis('status-contradicts-pods', {
      headline,
      message: `The controller calls the job Succeeded, but ${headline}. It does not wait for every rank, so check that the results are whole.`,
      hint: first.deleted ? undefined : hintOf('To read the log:', command('logs', '--rank', first.name)),
      pod: first.pod.metadata.name,
      container: first.container,
      node: first.pod.spec?.nodeName,
      since: fate === 'unfinished' ? parseTime(status.since) : undefined,
    }),
  ]
}

/** A job that was scaled to nothing after it had run still shows a pod, or counts one. */
function ranNothing({roles, ranks, status}: Situation): boolean {
  const training = roles.filter(({helper}) => !helper)
  return (
    training.length > 0 &&
    training.every(({name, wanted}) => wanted === 0 && !status.counters?.get(name)?.succeeded) &&
    ranks.every(({helper}) => helper)
  )
}

/** Where a role's pods are gone or unseen, the status may still count one that failed. */
function countedFailures({roles, ranks, status}: Situation): Diagnosis[] {
  const lost = roles.flatMap(({name, expectedTo}) => {
    const failed = status.counters?.get(name)?.failed
    return failed && expectedTo === 'finish' && ranks.every(({role}) => role !== name)
      ? count(failed, `${name} pod`)
      : []
  })
  if (lost.length === 0) return []
  const headline = `its status counts ${listOf(lost)} as failed`
  const message = `The controller calls the job Succeeded, but ${headline}. Check that the results are whole.`
  return [diagnosis('status-contradicts-pods', {headline, message})]
}

/** Whether a training rank of a job that is called Succeeded has yet to show how it ends. */
export function hasUnsettledRanks(situation: Situation): boolean {
  return situation.phase === 'Succeeded' && fatesOf(situation).some(([, fate]) => fate === 'unfinished')
}

/** Pods that the controller removed before anyone looked. The kubelet's event shows that one was still running. */
function goneRanks(situation: Situation): Rank[] {
  const {roles, history, ranks, status} = situation
  const endedAt = parseTime(status.since)
  if (endedAt === undefined || history.size === 0 || !roles.some(({expectedTo}) => expectedTo === 'finish')) return []
  const present = new Set(ranks.map(({name}) => name))
  return podsInEvents(situation)
    .filter(({rank, events}) => {
      const isLost = !rank.status && (stoppedAt(events) ?? 0) >= endedAt
      return isLost && !present.has(rank.name) && roles.find(({name}) => name === rank.role)?.expectedTo === 'finish'
    })
    .map(({rank}) => rank)
}

function fatesOf(situation: Situation): [Rank, Fate][] {
  const {roles, ranks, status, snapshot} = situation
  const byName = new Map(roles.map((role) => [role.name, role]))
  const endedAt = parseTime(status.since) ?? Number.POSITIVE_INFINITY
  const jobDeletedAt = parseTime(snapshot.job.metadata.deletionTimestamp)
  return [...newestRanks(ranks), ...goneRanks(situation)].flatMap((rank): [Rank, Fate][] => {
    const role = byName.get(rank.role)
    // A pod past the count was scaled away.
    if (!role?.expectedTo || Number(rank.index) >= role.wanted) return []
    const fate = fateOf(rank)
    if (!fate || (jobDeletedAt !== undefined && fate === 'unfinished')) return []
    if (role.expectedTo === 'finish-if-started' && containerStartTime(rank.status) === undefined) return []
    const failedFirst = fate === 'failed' && (parseTime(lastRun(rank)?.finishedAt) ?? 0) <= endedAt
    return role.expectedTo !== 'not-fail' || failedFirst ? [[rank, fate]] : []
  })
}

function lastRun({status}: Rank): NonNullable<NonNullable<Rank['status']>['state']>['terminated'] {
  return status?.state?.terminated ?? (status?.state?.waiting && status.lastState?.terminated)
}

function fateOf(rank: Rank): Fate | undefined {
  const {pod, deleted} = rank
  const run = lastRun(rank)
  if (run ? run.exitCode === 0 : pod.status?.phase === 'Succeeded') return undefined
  if (!run && !hasEnded(pod)) return deleted ? 'cut off' : 'unfinished'
  if (!deleted && !isTerminating(pod)) return 'failed'
  const askedAt = (parseTime(pod.metadata.deletionTimestamp) ?? 0) - gracePeriodMs(pod)
  const wasSignalled = !run || isStopSignal(run.exitCode)
  return wasSignalled && (parseTime(run?.finishedAt) ?? askedAt) >= askedAt ? 'cut off' : 'failed'
}

function wordsFor(fate: Fate, first: Rank, many: number): string {
  const run = lastRun(first)
  const [was, has] = many === 1 ? ['was', 'has'] : ['were', 'have']
  if (fate === 'cut off') return `${was} cut off before finishing`
  if (fate === 'unfinished') return containerStartTime(first.status) ? `${has} not finished` : 'never started'
  const reason = run?.reason === 'OOMKilled' ? 'out of memory' : run ? `exit ${run.exitCode}` : first.pod.status?.reason
  return withReason('failed', reason)
}
