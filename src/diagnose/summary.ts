import {formatDuration} from '../base/duration'
import {count} from '../base/phrases'
import {sumOf} from '../base/sums'
import type {ProgressReport} from '../contract/result'
import {isFinal, podsAreKnown} from './phase'
import {placeWords} from './progress/words'
import {isUp, type Rank} from './ranks'
import type {Diagnosis, Situation} from './situation'

/** One clause that follows the phase: the cause where something is wrong, else how far the job is. */
export function summaryOf(
  situation: Situation,
  diagnoses: Diagnosis[],
  ready: {up: number; of: number},
  steps: ProgressReport | null,
): string {
  const {phase} = situation
  const [cause] = diagnoses
  const progress = stateOf(situation, ready)
  const isAlarm = cause !== undefined && cause.severity !== 'info'
  if (phase === 'Terminating') return cause?.isOverdue ? cause.headline : progress
  if (phase === 'Succeeded' || phase === 'Running') {
    const place = diagnoses.some(({code}) => code === 'setting-up') ? ', in set-up' : steps && stepWords(steps)
    const soFar = phase === 'Running' && place ? progress + place : progress
    const trouble = troubleOf(diagnoses)
    return trouble ? `${soFar}, but ${trouble.headline}` : soFar
  }
  if (isAlarm) return cause.headline
  const reason = isFinal(phase) ? undefined : diagnoses.find(({outlook}) => outlook)
  if (!reason) return progress
  return reason.code === 'starting' && situation.ranks.length > 0 && ready.up < ready.of
    ? `${progress}; ${reason.headline}`
    : reason.headline
}

function stepWords(progress: ProgressReport): string {
  const left = progress.secondsLeft ? `about ${formatDuration(progress.secondsLeft * 1000)} left` : ''
  return [placeWords(progress), left].map((words) => words && `, ${words}`).join('')
}

/** What is wrong with a job: an alarm, or else a stall, which is only a note. */
export function troubleOf(diagnoses: Diagnosis[]): Diagnosis | undefined {
  return diagnoses.find(({severity}) => severity !== 'info') ?? diagnoses.find(({code}) => code === 'stalled')
}

function stateOf(
  {phase, snapshot, status, admission, roles, ranks}: Situation,
  {up, of}: {up: number; of: number},
): string {
  const training = roles.filter(({helper}) => !helper)
  const wanted = sumOf(training, (role) => role.wanted)
  // A pod's phase trails its container's exit by a second or two, and a verdict can come in between.
  const hasFinished = ({pod, status: own}: Rank): boolean =>
    pod.status?.phase === 'Succeeded' || (phase === 'Succeeded' && own?.state?.terminated?.exitCode === 0)
  const done = ranks.filter((rank) => !rank.helper && hasFinished(rank)).length
  const busy = ranks.filter((rank) => !rank.helper && isUp(rank) && !hasFinished(rank)).length
  const soFar = done > 0 ? `; ${done} of ${wanted} finished` : ''
  switch (phase) {
    case 'Succeeded':
      return done > 0
        ? `${done < wanted ? `${done} of ` : ''}${count(Math.max(done, wanted), 'rank')} finished${busy > 0 ? `, ${busy} still running` : ''}`
        : 'the job completed'
    case 'Failed':
      return status.message ?? 'the job failed'
    case 'Terminating':
      if (snapshot.gone) return `${snapshot.gone} before it ended`
      return podsAreKnown(snapshot) ? `being deleted; ${count(snapshot.pods.length, 'pod')} left` : 'being deleted'
    case 'Queued':
      return `waiting for queue ${admission?.queue} to admit it`
    case 'Idle':
      return ranks.length === 0 ? 'no pod of it was found' : `none of its pods runs${soFar}`
    case 'Suspended':
      return 'it runs no pods until it is resumed'
    default:
      if (status.managedBy && ranks.length === 0) return `managed by ${status.managedBy}`
      if (!podsAreKnown(snapshot)) return "going by the job's status alone"
      if (phase === 'Running')
        return up === 0 && done > 0 ? `${done} of ${wanted} finished` : `${up} of ${count(of, 'rank')}${soFar}`
      if (up >= of && up > 0 && status.notRunningBecause) return status.notRunningBecause
      if (ranks.length === 0)
        return wanted + of === 0 || roles.every(({atOnce}) => atOnce === 0) ? 'it asks for no pods' : 'waiting for pods'
      return `${up} of ${count(of, 'rank')} started${soFar}`
  }
}
