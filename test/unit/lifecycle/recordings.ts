// Replays what a real cluster did to a Job named `train`. docs/verification.md says how the recordings were made.
import {readdirSync, readFileSync} from 'node:fs'
import {batchJob} from '../../../src/kinds/batch/adapter'
import {assess} from '../../../src/lifecycle/assess'
import {snapshotOf} from '../../../src/lifecycle/family'
import {ObjectIndex} from '../../../src/lifecycle/object-index'
import {recordedSubjects} from '../../../src/lifecycle/recorded'

const FOLDER = new URL('../../fixtures/pods/', import.meta.url)
const SOURCES = {Pod: 'complete', Event: 'complete', Node: 'complete'} as const

export const RECORDINGS = readdirSync(FOLDER).map((file) => file.replace('.jsonl', ''))

function patched(target, patch) {
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch
  const changes = Object.entries(patch).map(([key, value]) => [
    key,
    value === null ? undefined : patched(target?.[key], value),
  ])
  return {...target, ...Object.fromEntries(changes)}
}

/** The cluster after each line of a recording: a merge patch to an object, a log tail, or only a time. */
function* statesOf(name: string) {
  const index = new ObjectIndex()
  const objects = new Map()
  let logs = {}
  for (const line of readFileSync(new URL(`${name}.jsonl`, FOLDER), 'utf8')
    .trim()
    .split('\n')) {
    const {time, uid, patch, deleted, log, lines} = JSON.parse(line)
    if (log) logs = {...logs, [log]: lines.map(([time, text]) => ({time, text}))}
    if (patch) {
      objects.set(uid, patched(objects.get(uid), patch))
      index.put(objects.get(uid))
    }
    if (deleted) index.markDeleted(uid)
    const live = [...objects.values()].filter((object) => !index.isDeleted(object))
    const job = live.find(({kind}) => kind === 'Job')
    if (job) yield {job, index, live, logs, now: Date.parse(time)}
  }
}

/** What a wait makes of every moment. It remembers deleted pods and their logs. */
export function whileWaiting(name: string) {
  return Array.from(statesOf(name), ({job, index, live, logs, now}) =>
    assess({...snapshotOf(job, batchJob, index), context: live, logs, sources: SOURCES}, batchJob, now),
  )
}

/** What a describe makes of the end, once deleted pods have gone. `without` leaves out kinds of object, or `logs`. */
export function afterwards(name: string, without: string[] = []) {
  const {live, logs, now} = [...statesOf(name)].at(-1)
  const isLeaving = ({kind, metadata}) => kind === 'Pod' && metadata.deletionTimestamp && !metadata.finalizers
  const context = live.filter((object) => !without.includes(object.kind) && !isLeaving(object))
  const [{snapshot}] = recordedSubjects(context)
  return assess({...snapshot, context, logs: without.includes('logs') ? {} : logs}, batchJob, now)
}

/** Every object of a recording in its last state, deleted ones too. */
export function lastObjects(name: string) {
  const objects = new Map()
  for (const {live} of statesOf(name)) for (const object of live) objects.set(object.metadata.uid, object)
  return [...objects.values()]
}
