import {listOf} from '../../base/phrases'
import {parseTime} from '../../base/time'
import {isError} from '../../contract/findings'
import {type Hint, hintOf} from '../../contract/hints'
import {containerStartTime} from '../../kube/api/pods'
import {type LogRequest, logAtHand, logRequest} from '../../snapshot/snapshot'
import {isFinal} from '../phase'
import {placeOf} from '../pod-wording'
import {newestRanks, type Rank} from '../ranks'
import {type Diagnosis, diagnosis, type Situation} from '../situation'
import {againstSuccess, countedFailures, disproofOf, failureWords} from './disproof'
import {hasExitedZero, shellOf} from './false-exit'
import {type Fate, fatesOf, type RankFate} from './fates'
import {isStillTraining} from './last-ranks'

const WORST_FIRST: Fate[] = ['failed', 'cut off', 'unfinished']

/** A disproved success always says that its controller disagrees. That is the cause too, where no pod gives one. */
export function disprovedSuccess(situation: Situation, found: Diagnosis[]): Diagnosis[] {
  const {disproof} = situation
  if (!disproof) return []
  const {headline, message, hint = initLogOf(situation)} = disproof
  if (!found.some((each) => isError(each) && !each.consequence))
    return [diagnosis('status-contradicts-pods', {headline, message, hint, severity: 'error', failure: 'workload'})]
  return [
    diagnosis('status-contradicts-pods', {
      severity: 'info',
      headline: 'the controller calls the job Succeeded',
      message,
      hint: "--trust-controller takes the controller's word.",
    }),
  ]
}

/** A rank that never began may still be in an init container, whose log says what it waits for. */
function initLogOf({ranks, command}: Situation): Hint | undefined {
  for (const {name, pod, status, deleted} of ranks) {
    const init = pod.status?.initContainerStatuses?.findLast(
      ({state, lastState}) => state?.running ?? lastState?.terminated,
    )
    if (init && !deleted && containerStartTime(status) === undefined)
      return hintOf(
        `${name} is still in init container ${init.name}. To read its log:`,
        command('logs', '--rank', name, '-c', init.name),
      )
  }
  return undefined
}

/** What casts doubt on a success that stands: the job's policy tolerates it, or it proves nothing. */
export function doubtedSuccess(situation: Situation): Diagnosis[] {
  const {phase, status, snapshot} = situation
  if (phase !== 'Succeeded') return []
  const doubt = (snapshot.trustsController ? disproofOf(situation) : undefined) ?? status.doubt
  const fates = fatesOf(situation)
  const worst = WORST_FIRST.map((each) => fates.filter(({fate}) => fate === each)).find((some) => some.length > 0)
  if (!doubt && worst) return ofRanks(situation, worst)
  const {headline, message, hint} = doubt ?? countedFailures(situation, true) ?? {}
  return headline && message ? [diagnosis('status-contradicts-pods', {headline, message, hint})] : []
}

function ofRanks(situation: Situation, fates: RankFate[]): Diagnosis[] {
  const [first] = fates
  if (!first) return []
  const {rank, fate} = first
  const ranks = fates.map((each) => each.rank)
  const headline = fate === 'failed' ? failureWords(fates) : unfinishedWords(situation, fate, ranks)
  const why = fate === 'failed' ? "The job's own policy allows that" : 'It does not wait for every rank'
  return [
    diagnosis('status-contradicts-pods', {
      headline,
      message: `${againstSuccess(headline).message} ${why}, so check that the results are whole.`,
      hint: rank.deleted ? undefined : hintOf('To read the log:', situation.command('logs', '--rank', rank.name)),
      ...placeOf(rank, rank.container),
      since: fate === 'unfinished' ? parseTime(situation.status.since) : undefined,
    }),
  ]
}

function unfinishedWords(situation: Situation, fate: Fate, ranks: Rank[]): string {
  const names = listOf(ranks.map(({name}) => name))
  const [was, has, is] = ranks.length === 1 ? ['was', 'has', 'is'] : ['were', 'have', 'are']
  if (fate === 'cut off') return `${names} ${was} cut off before finishing`
  if (isStillTraining(situation)) return `${names} ${is} still training`
  return containerStartTime(ranks[0]?.status) ? `${names} ${has} not finished` : `${names} never started`
}

/** No more can be read in the second that these logs get. */
const MOST_LOGS = 256

/** The logs of the ranks whose exit 0 came from a shell, the leader's first. */
export function verdictLogsOf(situation: Situation): LogRequest[] {
  const {ranks, snapshot, phase, disproof} = situation
  if (snapshot.trustsController || (phase !== 'Running' && !isFinal(phase)) || disproof?.incidents[0]?.disruption)
    return []
  return newestRanks(ranks)
    .filter((rank) => hasExitedZero(rank) && !rank.helper && !rank.deleted && shellOf(situation, rank))
    .sort((a, b) => Number(b.leader) - Number(a.leader))
    .slice(0, MOST_LOGS)
    .flatMap((rank) => logRequest(rank, rank.container, false) ?? [])
}

/** A success that a shell reported stands without its log, and the user is told that it went unchecked. */
export function uncheckedSuccess(situation: Situation): Diagnosis[] {
  const logs = situation.phase === 'Succeeded' ? verdictLogsOf(situation) : []
  if (logs.length === 0 || logs.some((each) => logAtHand(situation.snapshot, each))) return []
  return [
    diagnosis('access-limited', {
      headline: 'its log was not read, and its shell could hide a failure',
      message: 'The exit 0 came from a shell that could hide a failure, and the log could not be read to check it.',
      hint: 'Start the script with set -eo pipefail, so that the exit code can be trusted.',
    }),
  ]
}
