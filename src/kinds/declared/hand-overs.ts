import {latest, parseTime} from '../../base/time'
import {lastSeen} from '../../kube/api/events'
import {createdAt} from '../../kube/api/metadata'
import type {Awaited} from '../hand-over'
import type {Family} from '../job-kind'
import {lastExitAmong} from '../pod-tally'

const STAMP = /^\d{4}-\d\d-\d\dT/
const DEEPEST = 4

/** A workflow that runs no pod waits for its controller, which starts the next step or ends it. */
export function nextStep({job, pods, events = []}: Family, operator: string): Awaited {
  const state = pods.length > 0 ? 'all its pods have ended' : 'it has no pods'
  return {
    who: 'its controller',
    does: 'starts the next step, or ends the job,',
    usualSeconds: 30,
    limitSeconds: 600,
    code: 'status-contradicts-pods',
    headline: `${state}, and its controller has neither gone on nor ended it`,
    state: `The controller says that the job runs, but ${state}.`,
    hint: askAbout(operator),
    since: latest([createdAt(job), lastExitAmong(pods), ...events.map(lastSeen), lastStampIn(job.status)]),
  }
}

/** A kind whose roles are declared needs their pods, whatever stage its status names. */
export function firstPod({job, parts, events = []}: Family, operator: string): Awaited {
  return {
    who: 'its controller',
    does: 'makes the first pod, or says why it cannot,',
    usualSeconds: 60,
    limitSeconds: 600,
    headline: 'it has no pod, and its controller has stopped acting on it',
    hint: askAbout(operator),
    since: latest([...[job, ...parts].map(createdAt), ...events.map(lastSeen), lastStampIn(job.status)]),
  }
}

function askAbout(operator: string): string {
  return `Ask an administrator whether the controller (${operator}) runs, and what it logs about the job.`
}

/** Pods may be deleted as they end, so the status can have the only record of the last step. */
export function lastStampIn(value: unknown, depth = DEEPEST): number | undefined {
  if (typeof value === 'string') return STAMP.test(value) ? parseTime(value) : undefined
  if (typeof value !== 'object' || value === null || depth === 0) return undefined
  return latest(Object.values(value).map((child) => lastStampIn(child, depth - 1)))
}
