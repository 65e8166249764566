import {count, listOf, sentence} from '../base/phrases'
import {sumOf} from '../base/sums'
import type {Role} from '../kinds/job-kind'
import {isTerminating} from '../kube/api/metadata'
import {hasEnded} from '../kube/api/pods'
import {isChosen, type LogChoice, type LogSource, type RankChoice} from './log-sources'
import {isFinal, podsAreKnown} from './phase'
import {rankNames} from './pod-wording'
import type {Rank} from './ranks'
import {replacementsOf} from './replacements'
import type {Situation} from './situation'

// The ranks that a command has nothing of, so that what it shows of the others is not taken for the whole job.

/** A clause for each role that has fewer pods than ranks: `worker-1 has no pod`. */
export function ranksWithNoPod(situation: Situation, choice: RankChoice = {}): string[] {
  const {roles, snapshot, phase} = situation
  if (!podsAreKnown(snapshot)) return []
  const isOver = isFinal(phase)
  return roles.flatMap((role) => {
    const present = situation.ranks.filter((rank) => rank.role === role.name && !rank.deleted)
    if (choice.roles?.every((name) => name.toLowerCase() !== role.name.toLowerCase())) return []
    const absent = absentOf(role, present)
    const names = absent.filter((rank) => isChosen(rank, choice, situation)).map(({name}) => name)
    if (names.length > 0) {
      const [has, is] = names.length > 1 ? ['have', 'are'] : ['has', 'is']
      return isOver || podsGoneFrom(situation, role) >= absent.length
        ? `the ${names.length > 1 ? 'pods' : 'pod'} of ${listOf(names)} ${is} gone`
        : `${listOf(names)} ${has} no pod`
    }
    if (choice.ranks) return []
    const lacking = (role.after?.length && !isOver ? 0 : role.atOnce) - new Set(present.map(({name}) => name)).size
    if (lacking > 0)
      return `${count(lacking, `${role.name} pod`)} of ${role.atOnce} ${lacking > 1 ? 'are' : 'is'} not there`
    return []
  })
}

/** A clause for the pods that have gone from ranks that have another. */
function earlierPodsGone(situation: Situation, choice: RankChoice): string[] {
  const replaced = replacementsOf(situation)
    .map(({rank}) => rank)
    .filter(
      (rank) =>
        isChosen(rank, choice, situation) &&
        !situation.ranks.some((each) => each !== rank && each.name === rank.name && !each.deleted),
    )
  if (replaced.length > 0) return [`an earlier pod of ${rankNames(replaced)} is gone`]
  if (choice.ranks || choice.roles) return []
  const gone = sumOf(situation.roles, (role) => Math.max(0, podsGoneFrom(situation, role)))
  return gone > 0 ? [`${count(gone, 'earlier pod')} ${gone > 1 ? 'are' : 'is'} gone`] : []
}

/** The controller counts the pods that have ended, whether or not they are still there. */
function podsGoneFrom({status, ranks}: Situation, {name}: Role): number {
  const {succeeded = 0, failed = 0} = status.counters?.get(name) ?? {}
  const isCounted = ({role, pod, deleted}: Rank): boolean =>
    role === name && !deleted && (hasEnded(pod) || isTerminating(pod))
  return succeeded + failed - ranks.filter(isCounted).length
}

/** Says whose logs are not among the `sources` that the choice found, if any. */
export function logsLeftOut(situation: Situation, choice: LogChoice, sources: LogSource[]): string | undefined {
  const absent = ranksWithNoPod(situation, choice)
  const read = new Set(sources.map(({rank}) => rank))
  const isPlain = !choice.failed && choice.runs !== 'previous' && choice.container === undefined
  const unstarted = situation.ranks.filter(
    (rank) => isPlain && !rank.deleted && !read.has(rank.name) && isChosen(rank, choice, situation),
  )
  const clauses = [
    ...(absent.length > 0 ? absent : earlierPodsGone(situation, choice)),
    ...(unstarted.length > 0
      ? [
          `${rankNames(unstarted)} ${isFinal(situation.phase) ? 'never started' : `${unstarted[1] ? 'have' : 'has'} not started`}`,
        ]
      : []),
  ]
  return clauses.length > 0 ? sentence(clauses.join('; ')) : undefined
}

/** Only ranks that are numbered from 0 and all run at once can be named without their pods. */
function absentOf({name, wanted, atOnce}: Role, present: Rank[]): Rank[] {
  const [model] = present
  if (!model || wanted !== atOnce || !present.every(({index}) => /^\d+$/.test(index ?? ''))) return []
  const indexes = new Set(present.map(({index}) => index))
  // Pods that are all there may be numbered in another way.
  if (indexes.size >= wanted) return []
  const pod = {...model.pod, metadata: {name: ''}, spec: undefined}
  return Array.from({length: wanted}, (_, place) => String(place))
    .filter((index) => !indexes.has(index))
    .map((index) => ({...model, pod, index, name: `${name}-${index}`}))
}

/** Says which ranks a look into the pods leaves out, if any. */
export function ranksNotRunning(situation: Situation): string | undefined {
  const running = new Set(
    situation.ranks.filter(({deleted, status}) => !deleted && status?.state?.running).map(({name}) => name),
  )
  const idle = situation.ranks.filter(
    ({name, deleted, status}) => !deleted && !running.has(name) && status?.state?.terminated?.exitCode !== 0,
  )
  const names = [...new Set(idle.map(({name}) => name))]
  const clauses = [
    ...(names.length > 0 ? [`${listOf(names)} ${names.length > 1 ? 'are' : 'is'} not running`] : []),
    ...ranksWithNoPod(situation),
  ]
  return clauses.length > 0 ? sentence(clauses.join('; ')) : undefined
}
