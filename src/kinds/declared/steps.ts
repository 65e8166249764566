import {groupBy} from '../../base/groups'
import {latest} from '../../base/time'
import {createdAt, isTerminating, trueCondition} from '../../kube/api/metadata'
import type {Pod} from '../../kube/api/objects'
import {hasEnded} from '../../kube/api/pods'
import type {Family, Role} from '../job-kind'
import {lastExitAmong} from '../pod-tally'

/** Such a step runs because the work is over, however that ended. */
const AFTERMATH = /(^|-)(onexit|hooks|finally)(-|$)/

/** The step that a pod is an attempt of: `train` for `pipeline[1].train(2)`. */
export function stepOf(pod: Pod, key: string, jobName: string): string | undefined {
  const written = pod.metadata.annotations?.[key] ?? pod.metadata.labels?.[key]
  if (written === undefined) return undefined
  const own = written.startsWith(jobName) ? written.slice(jobName.length).replace(/^(?=\w)/, jobName) : written
  const words = own.replace(/\[\d+\]|\(\d+\)/g, '').toLowerCase()
  return words.match(/[a-z\d]+/g)?.join('-') ?? 'main'
}

/** Each step is a role of one rank, however often it was tried. They are in the order that they began in. */
export function stepRoles({job, pods}: Family, key: string, hasFailed: boolean): Role[] {
  const nameOf = (pod: Pod): string | undefined => stepOf(pod, key, job.metadata.name)
  const steps = groupBy(
    pods.toSorted((a, b) => createdAt(a) - createdAt(b)),
    nameOf,
  )
  // In a workflow that has failed, only a later failure shows that an earlier one was not what ended it.
  const sequels = [...steps].flatMap(([name = '', attempts]) =>
    AFTERMATH.test(name) || (hasFailed && attempts.at(-1)?.status?.phase !== 'Failed') ? [] : attempts[0],
  )
  const lastBegunAt = latest(sequels.map(createdAt)) ?? 0
  return [...steps].flatMap(([name, attempts]) => {
    if (name === undefined) return []
    const neededNow = Number(attempts.some((pod) => !hasEnded(pod) && !isTerminating(pod)))
    const isPassed = attempts.every((pod) => endedBefore(pod, lastBegunAt))
    return {name, wanted: 1, atOnce: neededNow, neededNow, helper: false, fixedGroup: false, isPassed}
  })
}

/** How many of a role's pods the cluster stopped before another was made, which may have been their retry. */
export function retriedAmong(pods: Pod[]): number {
  const lastMadeAt = latest(pods.map(createdAt)) ?? 0
  const wasStopped = ({status}: Pod): boolean =>
    Boolean(status?.reason ?? trueCondition(status?.conditions, 'DisruptionTarget'))
  return pods.filter((pod) => wasStopped(pod) && endedBefore(pod, lastMadeAt)).length
}

function endedBefore(pod: Pod, time: number): boolean {
  return hasEnded(pod) && createdAt(pod) < time && (lastExitAmong([pod]) ?? 0) <= time
}
