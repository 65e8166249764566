import {count, listOf, withReason} from '../../base/phrases'
import {formatTime, latest, parseTime} from '../../base/time'
import {hintOf} from '../../contract/hints'
import type {Explanation, Role} from '../../kinds/job-kind'
import {containerStartTime} from '../../kube/api/pods'
import type {Incident} from '../failure/pod-failure'
import {lastExit} from '../ranks'
import type {Situation} from '../situation'
import {hasExitedZero} from './false-exit'
import {fatesOf, type RankFate} from './fates'

/** What proves that a job's work was cut short, although its controller calls it a success. */
export interface Disproof extends Explanation {
  /** How its ranks failed. Empty where no pod tells. */
  incidents: Incident[]
}

/** The same situation, as that of a failed job if its success is disproved. */
export function withSuccessChecked(situation: Situation): Situation {
  const isChecked = situation.phase === 'Succeeded' && !situation.snapshot.trustsController
  const disproof = isChecked ? disproofOf(situation) : undefined
  if (!disproof) return situation
  const endedAt = latest([parseTime(situation.status.since), ...disproof.incidents.map(({at}) => at)])
  const since = endedAt === undefined ? undefined : formatTime(endedAt)
  return {
    ...situation,
    phase: 'Failed',
    disproof,
    status: {...situation.status, since, reason: undefined, message: undefined},
  }
}

export function disproofOf(situation: Situation): Disproof | undefined {
  const {status, command} = situation
  if (status.doubt && !status.doubt.isTolerated)
    return {hint: hintOf('To run it:', command('recreate')), ...status.doubt, incidents: []}
  const lost = lostRanks(situation)
  if (lost.length > 0) return ofRanks(situation, lost)
  const explanation = ranNothing(situation) ?? countedFailures(situation)
  return explanation && {...explanation, incidents: []}
}

/** The failed ranks, if they are more than the job's own policy can do without. */
function lostRanks(situation: Situation): RankFate[] {
  const fates = fatesOf(situation)
  const failed = fates.filter(({fate}) => fate === 'failed')
  if (failed.length === 0) return []
  const finished = fates.filter(({fate}) => fate === 'finished')
  // Whatever the policy, some rank must have earned the success that a false exit 0 was taken for.
  if (finished.length === 0 && failed.some(({rank}) => hasExitedZero(rank))) return failed
  const lacks = (role: Role): number => {
    const [bad = 0, good = 0] = [failed, finished].map((some) => some.filter((each) => each.role === role).length)
    // A pod with no index has a name of its own, so only the count tells that another took its place.
    return Math.min(bad, role.wanted - good)
  }
  const short = new Set(situation.roles.filter((role) => lacks(role) > (role.mayLose ?? 0)))
  return failed.filter(({role}) => short.has(role))
}

function ofRanks({command}: Situation, lost: RankFate[]): Disproof {
  const readable = lost.find(({rank}) => !rank.deleted && containerStartTime(rank.status) !== undefined)
  return {
    ...againstSuccess(failureWords(lost)),
    hint: readable && hintOf('To read the log:', command('logs', '--rank', readable.rank.name)),
    incidents: lost.flatMap(({incident}) => incident ?? []),
  }
}

/** `worker-1 and worker-2 failed (exit 1)`. The first rank stands for the rest. */
export function failureWords(failed: RankFate[]): string {
  const names = listOf(failed.map(({rank}) => rank.name))
  const [first] = failed
  if (!first) return names
  const {rank, incident} = first
  const exit = lastExit(rank)
  if (incident?.isBehindShell) return `${names} crashed behind a shell that exited 0`
  if (hasExitedZero(rank) || incident?.disruption) return `${names} got stopped before finishing`
  if (!exit && !incident && !rank.pod.status?.reason) return `${names} never started`
  if (exit?.reason === 'OOMKilled') return `${names} failed (out of memory)`
  return `${names} ${withReason('failed', exit ? `exit ${exit.exitCode}` : rank.pod.status?.reason)}`
}

/** A job that was scaled to nothing after it had run still shows a pod, or counts one. */
function ranNothing({roles, ranks, status}: Situation): Explanation | undefined {
  const training = roles.filter(({helper}) => !helper)
  const isEmpty = training.every(({name, wanted}) => wanted === 0 && !status.counters?.get(name)?.succeeded)
  if (training.length === 0 || !isEmpty || ranks.some(({helper}) => !helper)) return undefined
  return {
    ...againstSuccess('it asked for no training pod, so nothing ran'),
    hint: 'Set its completions or replicas to 1 or more.',
  }
}

/** Where a role's pods are gone or unseen, the status may still count one that failed. */
export function countedFailures({roles, ranks, status}: Situation, tolerated = false): Explanation | undefined {
  const lost = roles.flatMap(({name, expectedTo, mayLose = 0}) => {
    const failed = status.counters?.get(name)?.failed ?? 0
    const isUnseen = expectedTo === 'finish' && ranks.every(({role}) => role !== name)
    return isUnseen && failed > (tolerated ? 0 : mayLose) ? count(failed, `${name} pod`) : []
  })
  return lost.length > 0 ? againstSuccess(`its status counts ${listOf(lost)} as failed`) : undefined
}

export function againstSuccess(headline: string): Explanation {
  return {headline, message: `The controller calls the job Succeeded, but ${headline}.`}
}
